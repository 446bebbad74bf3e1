#include "runtime/profile.hpp"

namespace trainer::runtime {

void Profile::begin_update() {
  constexpr size_t enough_spans = 50'000;
  if (++updates_begun_ == 2) {
    for (auto& [activity, total] : totals_) total = {};
    updates_.second = {};
    spans_.clear();
  }
  keeps_spans_ = spans_.size() < enough_spans;
  is_in_update_ = true;
  update_start_ = clock_.seconds();
}

void Profile::end_update() {
  record(updates_, update_start_);
  is_in_update_ = false;
}

void Profile::record(Entry& entry, double start) {
  const double seconds = clock_.seconds() - start;
  ++entry.second.calls;
  entry.second.seconds += seconds;
  if (keeps_spans_) spans_.push_back({&entry.first, start, seconds});
}

}  // namespace trainer::runtime
