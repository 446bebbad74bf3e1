#pragma once

#include "compiler/compile.hpp"
#include "ops/backend_under_test.hpp"
#include "ops/trial.hpp"
#include "support/checks.hpp"

namespace trainer::test {

/// A trial on the backend, with NaN wherever it may not rely on what memory holds.
class Runner {
 public:
  /// The usual number of threads is odd, so that work does not divide evenly.
  Runner(const Trial& trial, const compiler::Options& options, int threads = 3);

  std::vector<Numbers> run(const reference::Tensors& initial);
  /// Twice, because a GPU replays a graph from the second run on.
  void check_against_reference(const reference::Tensors& initial, double tolerance);

 private:
  const Trial& trial_;
  std::unique_ptr<runtime::Backend> backend_;
  std::unique_ptr<runtime::Program> program_;
  std::unique_ptr<runtime::Program> poison_;
};

}  // namespace trainer::test
