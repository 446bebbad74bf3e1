#pragma once

#include "runtime/backend.hpp"

namespace trainer::test {

/// The one function that ties these tests to a backend.
std::unique_ptr<runtime::Backend> make_backend_under_test();

}  // namespace trainer::test
