#include "engine/memory_plan.hpp"

#include <algorithm>
#include <set>

namespace trainer::engine {
namespace {

std::vector<const BatchFeeder*> feeders_of(const Steps& steps) {
  std::vector<const BatchFeeder*> feeders;
  if (steps.train_step) feeders.push_back(&steps.train_step->feeder());
  for (const auto& [split, evaluator] : steps.evaluators) feeders.push_back(&evaluator.inference.feeder());
  return feeders;
}

size_t update_bytes(const Steps& steps) {
  if (!steps.train_step) return 0;
  const UpdateSettings& update = steps.settings().train;
  const data::Dataset& train = steps.train_step->feeder().dataset();
  const int64_t samples = std::min(
      train.size(), ceil_div(update.micro_batches, steps.model.sharding.ranks()) * update.batch_size);
  return 2 * samples * train.spec().sample_bytes();
}

/// The first rank loads whole tensors, before it has used `unused_bytes`. It saves them in bands, unless they
/// must be rearranged.
size_t tensor_in_transit(const nn::Tensors& tensors, size_t unused_bytes) {
  size_t largest = 0;
  for (const nn::Tensor& tensor : tensors.all()) {
    const size_t bytes = tensor.variable.type.bytes();
    largest =
        std::max(largest, tensor.variable.type.lies_as({}) ? bytes - std::min(bytes, unused_bytes) : bytes);
  }
  return largest;
}

}  // namespace

void Budget::add(const std::string& purpose, size_t bytes) {
  auto part =
      std::find_if(parts_.begin(), parts_.end(), [&](const auto& entry) { return entry.first == purpose; });
  if (part == parts_.end()) part = parts_.emplace(part, purpose, 0);
  part->second += static_cast<double>(bytes);
}

double Budget::total() const {
  double bytes = 0;
  for (const auto& part : parts_) bytes += part.second;
  return bytes;
}

std::string Budget::to_string() const {
  Strings parts;
  for (const auto& [purpose, bytes] : parts_) {
    if (bytes > 0) parts.push_back(fmt::format("{} {}", purpose, format_bytes(bytes)));
  }
  return fmt::format("{} ({})", format_bytes(total()), join(parts));
}

size_t largest_arena(std::span<const runtime::Plan> plans) {
  size_t bytes = 0;
  for (const runtime::Plan& plan : plans) bytes = std::max(bytes, plan.arena_bytes);
  return bytes;
}

MemoryPlan plan_memory(const Steps& steps, size_t arena_bytes, size_t workspace_bytes) {
  const DeviceModel& model = steps.model;
  const bool separate = model.backend.device_memory().has_value();
  MemoryPlan plan{.update_bytes = update_bytes(steps)};
  Budget& device = separate ? plan.device : plan.host;
  for (const graph::Storage::Buffer& buffer : model.storage.buffers()) {
    if (!buffer.streamed) device.add(buffer.purpose, buffer.bytes);
  }
  device.add("activations", arena_bytes);
  device.add("workspace", workspace_bytes);
  std::set<const data::Source*> sources;
  for (const BatchFeeder* feeder : feeders_of(steps)) {
    const size_t bytes = feeder->largest_batch() * feeder->dataset().spec().sample_bytes();
    device.add("batches", separate ? 2 * bytes : bytes);
    if (separate) plan.host.add("batches", 2 * bytes);
    // Holdouts share train's source.
    const data::Source& source = feeder->dataset().source();
    if (sources.insert(&source).second) plan.host.add("data", source.resident_bytes());
  }
  plan.host.add("batches", plan.update_bytes);
  size_t unused_bytes = arena_bytes;
  if (steps.train_step)
    unused_bytes += model.sharding.held(steps.train_step->optimizer().gradient_buffer()).type.bytes();
  plan.host.add("loading and saving", tensor_in_transit(model.tensors, separate ? 0 : unused_bytes));
  plan.host.add("program", program_bytes);
  return plan;
}

size_t checkpoint_bytes(const Steps& steps) {
  size_t bytes = 0;
  for (const nn::Tensor& tensor : steps.model.tensors.all()) {
    if (!tensor.lora.base) bytes += (steps.model.average ? 2 : 1) * tensor.variable.type.bytes();
  }
  for (const auto& entry : steps.train_step->optimizer().trained())
    bytes += entry.slots.size() * entry.gradient.type.bytes();
  return bytes;
}

}  // namespace trainer::engine
