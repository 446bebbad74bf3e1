#include "cpu/backend.hpp"
#include "ops/backend_under_test.hpp"

namespace trainer::test {

std::unique_ptr<runtime::Backend> make_backend_under_test() {
  static comm::Communicator world;
  // An odd number, so that work does not divide evenly.
  constexpr int threads = 3;
  return cpu::make_backend(world, threads);
}

}  // namespace trainer::test
