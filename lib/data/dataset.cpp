#include "data/dataset.hpp"

#include <fmt/core.h>

#include <cmath>
#include "base/in_parts.hpp"

namespace trainer::data {
namespace {

Planes blank(const Shape& shape) { return {shape, std::vector<float>(element_count(shape))}; }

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

}  // namespace

Dataset::Dataset(config::Place place, std::shared_ptr<const Source> source, Indices rows,
                 std::vector<Transform> transforms, uint64_t seed, float target_padding)
    : place_(std::move(place)),
      source_(std::move(source)),
      rows_(std::move(rows)),
      transforms_(std::move(transforms)),
      seed_(seed),
      target_padding_(target_padding) {
  const Sample first = read(rows_.at(0), 0);
  input_shape_ = first.input.shape;
  target_shape_ = first.target.shape;
}

Sample Dataset::read(uint32_t row, std::optional<int64_t> epoch) const {
  Sample sample{blank(source_->input_shape()), blank(source_->target_shape()), target_padding_};
  source_->read_input(row, sample.input.values.data());
  source_->read_target(row, sample.target.values.data());
  for (uint32_t site = 0; site < transforms_.size(); ++site) {
    kernels::RandomStream random(
        {seed_, kernels::RandomUse::transform, site, static_cast<uint32_t>(epoch.value_or(0)), row});
    transforms_[site](sample, epoch ? &random : nullptr);
  }
  return sample;
}

Batch Dataset::take_spare() const {
  const std::scoped_lock lock(spares_->mutex);
  if (spares_->batches.empty()) return {};
  Batch batch = std::move(spares_->batches.back());
  spares_->batches.pop_back();
  return batch;
}

void Dataset::recycle(Batch batch) const {
  const std::scoped_lock lock(spares_->mutex);
  spares_->batches.push_back(std::move(batch));
}

Batch Dataset::load(std::span<const uint32_t> indices, std::optional<int64_t> epoch, int threads) const {
  const int64_t values = element_count(input_shape_);
  const int64_t targets = element_count(target_shape_);
  Batch batch = take_spare();
  batch.size = std::ssize(indices);
  batch.inputs.resize(batch.size * values);
  batch.targets.resize(batch.size * targets);
  in_parts(batch.size, values * sizeof(float), threads, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const Sample sample = read(rows_[indices[i]], epoch);
      transpose(sample.input.values.data(), input_shape_[0], values / input_shape_[0],
                &batch.inputs[i * values]);
      std::copy_n(sample.target.values.data(), targets, &batch.targets[i * targets]);
    }
  });
  return batch;
}

void Dataset::check(const TargetRule& rule, int part, int parts) const {
  Planes input = blank(source_->input_shape());
  Planes target = blank(source_->target_shape());
  for (int64_t index = size() * part / parts; index < size() * (part + 1) / parts; ++index) {
    const uint32_t row = rows_[index];
    source_->read_target(row, target.values.data());
    for (const float value : target.values) {
      if (const auto complaint = complain_of(value, rule))
        place_.refuse(fmt::format("{}: {}", source_->locate_target(row), *complaint));
    }
    if (!source_->stores_float_inputs()) continue;
    source_->read_input(row, input.values.data());
    for (const float value : input.values) {
      if (!std::isfinite(value))
        place_.refuse(fmt::format("{}: an input is {}", source_->locate_input(row), value));
    }
  }
}

}  // namespace trainer::data
