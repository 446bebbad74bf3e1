#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/parallel_for.hpp"
#include "data/dataset.hpp"

namespace trainer::data {
namespace {

bool is_ignored(float target, const TargetRule& rule) {
  return rule.ignore_index && target == static_cast<float>(*rule.ignore_index);
}

bool follows(float target, const TargetRule& rule) {
  if (rule.is_whole && target != std::floor(target)) return false;
  if (rule.classes == 0)
    return std::isfinite(target) && target >= rule.values.low && target <= rule.values.high;
  return is_ignored(target, rule) || (target >= 0 && target < static_cast<float>(rule.classes) &&
                                      target == static_cast<float>(static_cast<int64_t>(target)));
}

std::string describe_bad_target(float target, const TargetRule& rule) {
  if (rule.classes > 0) {
    return fmt::format("the label {} is not one of the model's {} classes, 0 to {}", target, rule.classes,
                       rule.classes - 1);
  }
  if (!std::isfinite(target)) return fmt::format("the target is {}", target);
  if (rule.is_whole && target != std::floor(target))
    return fmt::format("the target is {}, but the loss was exported with integers", target);
  return fmt::format("the target {} is not between {} and {}", target, rule.values.low, rule.values.high);
}

/// What the probabilities of some position add up to, if that is not 1.
std::optional<double> find_wrong_sum(const Image& target) {
  std::vector<float> planes(target.values.size());
  target.copy_as_planes(planes.data());
  const size_t positions = planes.size() / target.shape.at(0);
  std::vector<double> sums(positions);
  for (size_t i = 0; i < planes.size(); ++i) sums[i % positions] += planes[i];
  const auto wrong = std::ranges::find_if_not(sums, is_one);
  return wrong == sums.end() ? std::nullopt : std::optional(*wrong);
}

std::span<const uint32_t> rows_of(const Indices& rows, const Part& part) {
  const size_t first = rows.size() * part.index / part.count;
  return std::span(rows).subspan(first, rows.size() * (part.index + 1) / part.count - first);
}

}  // namespace

std::vector<std::pair<uint32_t, std::string>> Selection::find_unreadable(const Part& part) const {
  const std::span<const uint32_t> own = rows_of(rows, part);
  std::vector<std::pair<uint32_t, std::string>> found;
  std::mutex mutex;
  parallel_for_dynamic(std::ssize(own), decoding_cost, part.threads, [&](int64_t i) {
    try {
      for (size_t input = 0; input < usage.inputs.size(); ++input) source->read_input(input, own[i]).image();
      for (size_t target = 0; target < usage.targets.size(); ++target) source->read_target(target, own[i]);
    } catch (const formats::UnreadableImage& error) {
      const std::scoped_lock lock(mutex);
      found.emplace_back(own[i], error.what());
    }
  });
  std::sort(found.begin(), found.end());
  return found;
}

std::optional<std::string> find_non_finite(Input& values, const Source& source, size_t input, int64_t row) {
  for (const float value : values.image().values) {
    if (!std::isfinite(value))
      return fmt::format("{}: an input is {}", source.locate_input(input, row), value);
  }
  return std::nullopt;
}

TargetSummary Dataset::check(const Part& part) const {
  const std::span<const uint32_t> rows = rows_of(selection_.rows, part);
  std::atomic<bool> has_foreground = false;
  std::atomic<bool> has_ignored = false;
  constexpr int64_t most_token_rows = 10'000;
  const int64_t stride = predicts_tokens() ? 1 + std::ssize(rows) / most_token_rows : 1;
  parallel_for(ceil_div(std::ssize(rows), stride), BatchSpec{.targets = spec_.targets}.sample_bytes(),
               part.threads, [&](int64_t begin, int64_t end) {
                 for (int64_t i = begin * stride; i < end * stride; i += stride) {
                   const TargetSummary found = check_targets(rows[i]);
                   if (found.has_foreground && !has_foreground) has_foreground = true;
                   if (found.has_ignored && !has_ignored) has_ignored = true;
                   check_inputs(rows[i]);
                 }
               });
  return {has_foreground, has_ignored};
}

// Not all integers have a rule of their own: an exported model may take a mask, say.
void Dataset::require_id_rules() const {
  if (!has_rules_ &&
      std::any_of(spec_.inputs.begin(), spec_.inputs.end(), std::mem_fn(&TensorSpec::holds_ids)))
    throw std::logic_error("ids would be loaded unchecked");
}

void Dataset::check_ids(const Input& input, const IdRule& rule, uint32_t row) const {
  const auto bad = std::find_if(input.ids().begin(), input.ids().end(),
                                [&](int64_t id) { return id < 0 || id >= rule.num_embeddings; });
  if (bad == input.ids().end()) return;
  refuse("{}: the id {} is outside the table of {}, whose num_embeddings allows 0 to {}",
         source().locate_input(rule.input, row), *bad, rule.layer, rule.num_embeddings - 1);
}

void Dataset::check_target(const Image& target, const TargetRule& rule, uint32_t row) const {
  const auto bad = std::find_if_not(target.values.begin(), target.values.end(),
                                    [&](float value) { return follows(value, rule); });
  if (const auto sum = rule.sums_to_one ? find_wrong_sum(target) : std::nullopt) {
    selection_.place.refuse(
        fmt::format("{}: the target should be a probability for each class, but adds up to {:g}; several "
                    "labels need bce_with_logits, and logits need kl_div with log_target",
                    source().locate_target(rule.target, row), *sum));
  }
  if (bad == target.values.end()) return;
  const bool is_mask_file = decodes_images() && target.shape.size() == 2;
  const std::string& name = usage().targets[rule.target].name;
  selection_.place.refuse(
      fmt::format("{}: {}{}{}", source().locate_target(rule.target, row), describe_bad_target(*bad, rule),
                  name == default_target ? "" : fmt::format(" (in the target {})", name),
                  is_mask_file ? "; mask_values turns a mask's values into classes" : ""));
}

TargetSummary Dataset::check_targets(uint32_t row) const {
  TargetSummary summary;
  for (const TargetRule& rule : rules_.targets) {
    // A mask file is read with its image, so that their sizes are compared.
    Sample sample;
    if (decodes_images() && spec_.targets[rule.target].shape.size() == 2) read_untransformed(row, sample);
    const Image target = sample.targets.empty() ? source().read_target(rule.target, row)
                                                : std::move(sample.targets[rule.target].image);
    check_target(target, rule, row);
    for (const float value : target.values) {
      summary.has_ignored |= is_ignored(value, rule);
      summary.has_foreground |= value != 0 && !is_ignored(value, rule);
    }
  }
  return summary;
}

void Dataset::check_inputs(uint32_t row) const {
  for (const IdRule& rule : rules_.ids) check_ids(source().read_input(rule.input, row), rule, row);
  if (source().storage() != Source::Storage::floats) return;
  for (size_t i = 0; i < spec_.inputs.size(); ++i) {
    if (spec_.inputs[i].holds_ids()) continue;
    Input input = source().read_input(i, row);
    if (const auto error = find_non_finite(input, source(), i, row)) selection_.place.refuse(*error);
  }
}

void Dataset::check_one_shape() const {
  if (text_ != nullptr) return;
  constexpr int64_t tries = 8;
  Sample sample;
  for (int64_t i = 1; i < tries; ++i) {
    const int64_t index = size() * i / tries;
    const uint32_t row = selection_.rows[index];
    explain_failure(row, [&] {
      read_untransformed(row, sample);
      transform({0, row}, sample);
    });
    if (!has_shapes(sample, spec_)) refuse_other_shape(sample, index);
  }
}

}  // namespace trainer::data
