#pragma once

#include "formats/safetensors.hpp"
#include "harness/project.hpp"

namespace trainer::test {

/// A run that real PyTorch made (tests/fixtures/make_fixtures.py), set up for the trainer to repeat.
class Fixture : public Project {
 public:
  /// With `classes` 0 the targets are values.
  Fixture(const std::string& name, const Shape& inputs, const Shape& targets, int classes);

  /// Losses, gradient norms, weights, running statistics, optimizer state and the final evaluation.
  void check_matches(const Run& run) const;
  void check_on_one_to_four_ranks();
  /// In half precision the losses and gradient norms must still follow PyTorch's exact ones.
  void check_in_half_precision(int ranks);

 private:
  Shape shape_of(const std::string& key) const;
  Numbers initial_value(const std::string& key) const;
  void check_tensor(const std::string& key, const Numbers& actual) const;

  formats::SafetensorsFile expected_;
};

}  // namespace trainer::test
