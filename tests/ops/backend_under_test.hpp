#pragma once

#include "runtime/backend.hpp"

namespace trainer::test {

/// The CPU, or the CUDA module that TRAINER_TEST_MODULE names.
std::unique_ptr<runtime::Backend> make_backend_under_test(int threads);

}  // namespace trainer::test
