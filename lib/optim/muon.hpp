#pragma once

#include "graph/functional.hpp"
#include "optim/settings.hpp"

namespace trainer::optim {

/// What the steps of one update share.
struct MuonUpdate {
  MuonSettings settings;
  graph::Value status;  ///< A GradientStatus.
  graph::Value lr_factor;
  float clip_value;

  /// Adds torch.optim.Muon's step of one matrix. It changes nothing unless the status accepts the update.
  void add_step(const Parameter& parameter, const graph::Variable& gradient, const graph::Variable& momentum,
                const graph::Variable& steps) const;
};

}  // namespace trainer::optim
