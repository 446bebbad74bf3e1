#include "engine/memory_plan.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/host.hpp"
#include "engine/job.hpp"

namespace trainer::engine {
namespace {

/// A rank's samples for the current update, and for the one being prefetched.
size_t update_bytes(const Job& job) {
  const UpdateSettings& update = job.settings().train;
  const data::Dataset& train = job.datasets.at("train");
  const int64_t samples =
      std::min(train.size(), ceil_div(update.micro_batches, *job.training_ranks) * update.batch_size);
  return 2 * samples * train.spec().sample_bytes();
}

void add_training_on_host(const Job& job, const comm::Communicator& world, Budget& host) {
  host.add("batches", update_bytes(job));
  if (!world.is_first()) return;
  for (const nn::Tensor& tensor : job.model.tensors.all()) {
    if (!tensor.lora.base)
      host.add("checkpoint copy", (job.model.average ? 2 : 1) * tensor.variable.type.bytes());
  }
  for (const auto& entry : job.train_step->optimizer().trained())
    host.add("checkpoint copy", entry.slots.size() * entry.gradient.type.bytes());
}

/// The plan that the job would have if no batch had more than `most_rows` samples.
MemoryPlan plan_with(const Job& job, const comm::Communicator& world, int64_t most_rows,
                     std::optional<size_t> known_arena = std::nullopt) {
  const bool separate = job.model.backend.device_memory().has_value();
  MemoryPlan plan;
  Budget& device = separate ? plan.device : plan.host;
  for (const graph::Storage::Buffer& buffer : job.model.storage.buffers()) {
    if (!buffer.streamed) device.add(buffer.purpose, buffer.bytes);
  }
  const auto add_user = [&](const auto& user) {
    const int64_t rows = std::min(most_rows, user.feeder().largest_batch());
    const size_t bytes = rows * user.feeder().dataset().spec().sample_bytes();
    device.add("batches", separate ? 2 * bytes : bytes);
    if (separate) plan.host.add("batches", 2 * bytes);
    plan.arena_bytes = known_arena ? *known_arena : std::max(plan.arena_bytes, user.arena_bytes(rows));
  };
  if (job.train_step) add_user(*job.train_step);
  for (const auto& [split, evaluator] : job.evaluators) add_user(evaluator.inference);
  device.add("activations", plan.arena_bytes);
  device.add("workspace", job.model.backend.workspace_bytes());
  std::set<const data::Source*> sources;
  for (const auto& [split, dataset] : job.datasets) {
    // Holdouts share train's source.
    if (sources.insert(&dataset.source()).second) plan.host.add("data", dataset.source().resident_bytes());
  }
  if (job.train_step) add_training_on_host(job, world, plan.host);
  return plan;
}

/// Names the largest batch that fits. It divides the global batch, so the updates can stay as they are.
std::string advise(const Job& job, const comm::Communicator& world, Budget MemoryPlan::*budget,
                   double limit) {
  const UpdateSettings& update = job.settings().train;
  int64_t fits = 0;
  for (int64_t too_large = std::max(update.batch_size, job.settings().eval.batch_size);
       too_large - fits > 1;) {
    const int64_t rows = (fits + too_large) / 2;
    ((plan_with(job, world, rows).*budget).total() <= limit ? fits : too_large) = rows;
  }
  if (fits == 0) {
    const bool update_is_too_large =
        job.train_step && budget == &MemoryPlan::host &&
        plan_with(job, world, 1).host.total() - static_cast<double>(update_bytes(job)) <= limit;
    return update_is_too_large ? "each rank holds its share of two updates, so lower train.global_batch_size"
                               : "no batch_size would fit";
  }
  if (!job.train_step || fits >= update.batch_size) return fmt::format("eval.batch_size={} would fit", fits);
  const int64_t global = update.batch_size * update.micro_batches;
  while (global % fits != 0) --fits;
  const bool eval_is_own =
      job.settings().eval.batch_size != update.batch_size && job.settings().eval.batch_size > fits;
  return fmt::format(
      "train.batch_size={}{} would fit, and train.global_batch_size={} keeps the size of an update", fits,
      eval_is_own ? fmt::format(" with eval.batch_size={}", fits) : "", global);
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

MemoryPlan plan_memory(const Job& job, comm::Communicator& world, std::optional<size_t> arena_bytes) {
  MemoryPlan plan;
  world.together([&] { plan = plan_with(job, world, INT64_MAX, arena_bytes); });
  std::array<double, 2> on_host{plan.host.total(), 1};
  world.sum_on_host(on_host);
  world.together([&] {
    const auto device_limit = static_cast<double>(job.model.backend.device_memory().value_or(0));
    if (plan.device.total() > device_limit) {
      refuse("the run does not fit in GPU memory: it needs {}, but {} is free; {}", plan.device.to_string(),
             format_bytes(device_limit), advise(job, world, &MemoryPlan::device, device_limit));
    }
    const auto limit = static_cast<double>(host::memory_limit());
    if (const auto own_limit = static_cast<double>(host::process_memory_limit());
        own_limit < limit && plan.host.total() > own_limit) {
      refuse("the run does not fit in memory: it needs {}, but ulimit allows a process {}; {}",
             plan.host.to_string(), format_bytes(own_limit),
             advise(job, world, &MemoryPlan::host, own_limit));
    }
    if (on_host[0] <= limit) return;
    const std::string all_ranks =
        fmt::format(", {} for this host's {} ranks", format_bytes(on_host[0]), on_host[1]);
    const double own_part = limit * plan.host.total() / on_host[0];
    refuse("the run does not fit in memory: it needs {}{}, but there is {}; {}", plan.host.to_string(),
           on_host[1] > 1 ? all_ranks : "", format_bytes(limit),
           advise(job, world, &MemoryPlan::host, own_part));
  });
  return plan;
}

}  // namespace trainer::engine
