#pragma once

#include <optional>

#include "config/reader.hpp"

namespace trainer::optim {

/// Multiplies the loss so that small fp16 gradients survive, with the policy of PyTorch's GradScaler.
class LossScale {
 public:
  /// What checkpoints keep.
  struct State {
    double dynamic = 65536;
    int64_t clean_updates = 0;  ///< Since `dynamic` last changed.
    int64_t overflows = 0;      ///< In a row.
    int64_t bad_losses = 0;     ///< In a row.
  };

  /// Dynamic, unless the config gives a number.
  LossScale() = default;
  explicit LossScale(const config::Value& value);

  double value(const State& state) const { return fixed_.value_or(state.dynamic); }

  /// Follows an update. False once so many in a row were not finite that skipping will not help.
  bool observe(bool finite, bool loss_is_finite, State& state) const;

 private:
  std::optional<double> fixed_;
};

}  // namespace trainer::optim
