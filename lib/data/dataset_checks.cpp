#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/in_parts.hpp"
#include "data/dataset.hpp"

namespace trainer::data {
namespace {

std::optional<std::string> complain_of(float target, const TargetRule& rule) {
  if (rule.classes > 0) {
    const bool is_class =
        target >= 0 && target < static_cast<float>(rule.classes) && target == std::floor(target);
    if (is_class || (rule.ignore_index && target == static_cast<float>(*rule.ignore_index)))
      return std::nullopt;
    return fmt::format("the label {} is not one of the model's {} classes, 0 to {}", target, rule.classes,
                       rule.classes - 1);
  }
  if (!std::isfinite(target)) return fmt::format("the target is {}", target);
  if (target >= rule.values.low && target <= rule.values.high) return std::nullopt;
  return fmt::format("the target {} is not between {} and {}", target, rule.values.low, rule.values.high);
}

std::span<const uint32_t> share_of(const Indices& rows, const Part& part) {
  const size_t first = rows.size() * part.index / part.count;
  return std::span(rows).subspan(first, rows.size() * (part.index + 1) / part.count - first);
}

}  // namespace

std::vector<std::pair<uint32_t, std::string>> Selection::find_unreadable(const Part& part) const {
  const std::span<const uint32_t> own = share_of(rows, part);
  std::vector<std::pair<uint32_t, std::string>> found;
  std::mutex mutex;
  in_turn(std::ssize(own), decoding_cost, part.threads, [&](int64_t i) {
    try {
      source->read_input(own[i]).grid();
      source->read_target(own[i]);
    } catch (const formats::UnreadableImage& error) {
      const std::scoped_lock lock(mutex);
      found.emplace_back(own[i], error.what());
    }
  });
  std::sort(found.begin(), found.end());
  return found;
}

bool Dataset::check(const TargetRule& rule, const Part& part) const {
  const std::span<const uint32_t> rows = share_of(selection_.rows, part);
  std::atomic<bool> has_other = false;
  in_parts(std::ssize(rows), element_count(layout_.target) * sizeof(float), part.threads,
           [&](int64_t begin, int64_t end) {
             for (int64_t i = begin; i < end; ++i) {
               if (check_row(rows[i], rule) && !has_other) has_other = true;
             }
           });
  return has_other;
}

bool Dataset::check_row(uint32_t row, const TargetRule& rule) const {
  const Source& source = *selection_.source;
  const bool has_mask_file = decodes_images() && layout_.target.size() == 2;
  const Grid target = has_mask_file ? read_untransformed(row).target : source.read_target(row);
  bool has_other = false;
  for (const float value : target.values) {
    if (const auto complaint = complain_of(value, rule))
      selection_.place.refuse(fmt::format("{}: {}", source.locate_target(row), *complaint));
    has_other |= value != 0 && value != static_cast<float>(rule.ignore_index.value_or(0));
  }
  if (source.storage() != Source::Storage::floats) return has_other;
  Input input = source.read_input(row);
  if (const auto complaint = source.complain_of(input, row)) selection_.place.refuse(*complaint);
  return has_other;
}

void Dataset::check_one_layout() const {
  constexpr int64_t tries = 8;
  for (int64_t i = 1; i < tries; ++i) load(std::array{static_cast<uint32_t>(size() * i / tries)}, 0);
}

}  // namespace trainer::data
