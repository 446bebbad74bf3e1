#include "data/text/text_source.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "base/error.hpp"
#include "data/text/inputs.hpp"

namespace trainer::data {
namespace {

/// Multiples of 16, and from 128 on four lengths to each doubling.
int64_t padded_length(int64_t length) {
  return round_up(
      length, std::max<int64_t>(16, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(length))) / 4));
}

}  // namespace

TextSource::TextSource(std::shared_ptr<const TokenSamples> samples, std::vector<float> labels, Usage usage,
                       const Options& options)
    : samples_(std::move(samples)),
      labels_(std::make_shared<const std::vector<float>>(std::move(labels))),
      usage_(std::move(usage)),
      options_(options) {}

Indices TextSource::samples_in(int64_t row) const {
  if (row_ends_.empty()) return {static_cast<uint32_t>(row)};
  return {&members_[row == 0 ? 0 : row_ends_[row - 1]], members_.data() + row_ends_[row]};
}

uint32_t TextSource::longest_of(const Indices& rows) const {
  std::pair<int64_t, uint32_t> longest;
  for (const uint32_t row : rows) {
    int64_t length = 0;
    for (const uint32_t sample : samples_in(row)) length += samples_->length(sample);
    if (length > longest.first) longest = {length, row};
    if (length == options_.max_length) break;
  }
  return longest.second;
}

int64_t TextSource::pad(std::span<Sample> batch) const {
  int64_t tokens = 0;
  int64_t longest = 0;
  for (const Sample& sample : batch) {
    tokens += sample.inputs[0].shape()[0];
    longest = std::max(longest, sample.inputs[0].shape()[0]);
  }
  const int64_t length =
      options_.has_fixed_length ? options_.max_length : std::min(options_.max_length, padded_length(longest));
  for (Sample& sample : batch) {
    for (Input& input : sample.inputs) {
      std::vector<int64_t> ids = input.ids();
      ids.resize(length);
      input = Input({length}, std::move(ids));
    }
    if (!predicts_tokens()) continue;
    for (Target& target : sample.targets) {
      target.image.shape = {length};
      target.image.values.resize(length, target.padding);
    }
  }
  return tokens;
}

// Each sample goes to the row that it fills best, in the order of the file.
std::shared_ptr<TextSource> TextSource::packed(Indices& rows) const {
  if (!options_.packs) return nullptr;
  std::vector<Indices> packs;
  std::multimap<int64_t, size_t> by_room;
  for (const uint32_t sample : rows) {
    const int64_t length = samples_->length(sample);
    auto best = by_room.lower_bound(length);
    if (best == by_room.end()) {
      best = by_room.emplace(options_.max_length, packs.size());
      packs.emplace_back();
    }
    const auto [room, pack] = *best;
    by_room.erase(best);
    packs[pack].push_back(sample);
    if (room > length) by_room.emplace(room - length, pack);
  }
  const auto result = std::make_shared<TextSource>(*this);
  for (const Indices& pack : packs) {
    result->members_.insert(result->members_.end(), pack.begin(), pack.end());
    result->row_ends_.push_back(result->members_.size());
    result->most_in_row_ = std::max(result->most_in_row_, std::ssize(pack));
  }
  rows.resize(packs.size());
  std::iota(rows.begin(), rows.end(), 0);
  return result;
}

Input TextSource::read_input(size_t input, int64_t row) const {
  const std::string& name = usage_.inputs[input].name;
  std::vector<int64_t> values;
  int64_t number = 0;
  for (const uint32_t index : samples_in(row)) {
    std::vector<int64_t> own(samples_->length(index), ++number);
    if (name == position_ids) std::iota(own.begin(), own.end(), 0);
    if (name == input_ids) own = samples_->read(index).ids;
    if (name == token_type_ids) own = samples_->read(index).types;
    values.insert(values.end(), own.begin(), own.end());
  }
  const Shape shape{std::ssize(values)};
  return {shape, std::move(values)};
}

Image TextSource::read_target(size_t target, int64_t row) const {
  const float ignored = usage_.targets[target].padding;
  std::vector<float> values;
  for (const uint32_t index : samples_in(row)) {
    if (!predicts_tokens()) {
      values.push_back((*labels_)[index]);
      continue;
    }
    for (const int64_t id : samples_->read(index).next)
      values.push_back(id == TokenSample::no_target ? ignored : static_cast<float>(id));
  }
  if (samples_per_row() > 0) values.resize(samples_per_row(), ignored);
  return {{std::ssize(values)}, std::move(values)};
}

std::string TextSource::locate_input(size_t /*input*/, int64_t row) const {
  const Indices members = samples_in(row);
  return samples_->locate(members[0]) + (members.size() > 1 ? ", or a sample that is packed with it" : "");
}

}  // namespace trainer::data
