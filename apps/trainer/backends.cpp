#include "backends.hpp"

#include <algorithm>

#include "base/host.hpp"
#include "base/log.hpp"
#include "comm/threads.hpp"
#include "cpu/backend.hpp"
#include "launch/child.hpp"

namespace trainer::app {
namespace {

constexpr const char* visibility_variable = "CUDA_VISIBLE_DEVICES";

const runtime::GpuModule& gpu_module() { return runtime::load_gpu_module(runtime::gpu_module_path()); }

/// A host without a driver, or with its GPUs hidden, is clearly meant to use the CPU, so it needs no warning.
bool expects_gpus() {
  const auto visible = host::environment(visibility_variable);
  return !(visible && (visible->empty() || visible->starts_with('-'))) && runtime::has_gpu_driver();
}

int count_gpus() {
  try {
    return expects_gpus() ? gpu_module().count_devices() : 0;
  } catch (const std::runtime_error&) {
    return 0;
  }
}

/// Collective.
bool all_have_gpus(comm::Communicator& world) {
  const std::string no_gpus = "there is no NVIDIA driver or no visible GPU";
  const Strings obstacles = world.gather(expects_gpus() ? gpu_obstacle(world).value_or("") : no_gpus);
  const auto first =
      std::find_if(obstacles.begin(), obstacles.end(), [](const auto& text) { return !text.empty(); });
  if (first == obstacles.end()) return true;
  if (std::count(obstacles.begin(), obstacles.end(), no_gpus) < world.size())
    log::warning("running on the CPU, because rank {} has no usable GPU: {}", first - obstacles.begin(),
                 *first);
  return false;
}

}  // namespace

sweep::Accelerators gpus_for(std::span<const runtime::DeviceSettings> trials) {
  if (std::none_of(trials.begin(), trials.end(), [](const auto& trial) { return trial.allows_gpu; }))
    return {};
  constexpr int killed = 128;
  const int count = launch::Child(count_gpus).wait();
  const auto visible = host::environment(visibility_variable);
  sweep::Accelerators gpus{visibility_variable};
  for (int i = 0; i < count && count < killed; ++i)
    gpus.names.push_back(visible ? split(*visible, ',').at(i) : std::to_string(i));
  return gpus;
}

std::optional<std::string> gpu_obstacle(const comm::Communicator& world) {
  try {
    gpu_module().choose_device(world.rank_on_host());
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

std::unique_ptr<runtime::Backend> choose_backend(const runtime::DeviceSettings& settings,
                                                 comm::Communicator& world) {
  const int threads = comm::choose_threads(world, settings.threads);
  if (settings.requires_gpu) {
    world.together([&] {
      if (const auto obstacle = gpu_obstacle(world))
        settings.requires_gpu->refuse("no usable GPU: " + *obstacle);
    });
  }
  std::unique_ptr<runtime::Backend> backend;
  if (settings.requires_gpu || (settings.allows_gpu && all_have_gpus(world))) {
    backend = gpu_module().make_backend(world, threads, settings.gpu);
  } else {
    world.together([&] { backend = cpu::make_backend(world, threads); });
  }
  backend->set_host_evaluator(cpu::evaluate);
  return backend;
}

}  // namespace trainer::app
