#include "ops/backend_under_test.hpp"
#include "base/host.hpp"
#include "cpu/backend.hpp"
#include "runtime/gpu_module.hpp"

namespace trainer::test {

std::unique_ptr<runtime::Backend> make_backend_under_test(int threads) {
  static comm::Communicator world;

  if (const auto path = host::environment("TRAINER_TEST_MODULE")) {
    const Path file = *path;
    const runtime::GpuModule& module = runtime::load_gpu_module(file);
    module.choose_device(0);
    return module.make_backend(world, threads, {.replay_graphs = true});
  }
  return cpu::make_backend(world, threads);
}

}  // namespace trainer::test
