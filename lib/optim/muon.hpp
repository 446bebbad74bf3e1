#pragma once

#include "graph/functional.hpp"
#include "graph/sharding.hpp"
#include "optim/settings.hpp"

namespace trainer::optim {

/// torch.optim.Muon's steps in one update. They change no weight and no state unless the status accepts it.
class MuonUpdate {
 public:
  /// `status` is a GradientStatus.
  MuonUpdate(const MuonSettings& settings, const graph::Sharding& sharding, graph::Value status,
             graph::Value lr_factor, float clip_value);

  /// Moves this rank's piece of the momentum, and leaves the step's direction in place of the gradient.
  void add_direction(const Parameter& parameter, const graph::Variable& gradient,
                     const graph::Variable& momentum) const;
  /// Steps this rank's piece of a matrix along the whole matrix's orthogonalized direction. Call it once all
  /// directions are added.
  void add_step(const Parameter& parameter, const graph::Variable& direction, const graph::Variable& steps);

 private:
  graph::Value field(size_t offset) const;
  graph::Value if_accepted(graph::Value change) const;
  graph::Value load_whole(const graph::Variable& variable);

  const MuonSettings& settings_;
  const graph::Sharding& sharding_;
  graph::Value status_;
  graph::Value accepted_;
  graph::Value lr_factor_;
  float clip_value_;
  std::map<size_t, graph::Value> gathered_;  ///< By the unit's offset.
};

}  // namespace trainer::optim
