#include "backends.hpp"

#include "comm/binding.hpp"
#include "cpu/backend.hpp"
#include "train/settings.hpp"

namespace trainer::app {

std::unique_ptr<runtime::Backend> choose_backend(const train::DeviceSettings& settings,
                                                 comm::Communicator& world) {
  const int threads = comm::choose_threads(world, settings.threads);
  std::unique_ptr<runtime::Backend> backend;
  world.together([&] {
    if (settings.requires_gpu) settings.requires_gpu->refuse("this build has no CUDA backend; use auto");
    backend = cpu::make_backend(world, threads);
  });
  return backend;
}

}  // namespace trainer::app
