#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "optim/settings.hpp"

namespace trainer::optim {

struct Clipping {
  float value = graph::no_limit;
  float norm = graph::no_limit;
};

/// The gradients and optimizer state of all parameters that are trained at some point, in flat buffers that
/// have the same layout.
class Optimizer {
 public:
  struct Slot {
    std::string name;  ///< As in PyTorch, such as `exp_avg`.
    graph::Variable variable;
  };

  struct Trained {
    Parameter parameter;
    graph::Variable gradient;
    graph::Variable steps;  ///< How many updates it has had, as i64.
    std::vector<Slot> slots;
  };

  Optimizer(const Settings& settings, const std::vector<Parameter>& parameters, graph::Storage& storage);

  const std::vector<Trained>& trained() const { return trained_; }
  graph::BufferId gradient_buffer() const { return gradients_.buffer; }
  /// Whether PyTorch keeps `step` in its state.
  bool stores_steps(const Trained& entry) const {
    return kind_ != kernels::Optimizer::sgd && !entry.parameter.uses_muon;
  }

  /// Adds the check for non-finite gradients, the clipping, and the step of the parameters that are not
  /// frozen in `epoch`. Returns the gradient status.
  graph::Value add_update(int64_t epoch, const Clipping& clipping, graph::Value loss,
                          graph::Value has_targets, graph::Value unscale, graph::Value lr_factor) const;

 private:
  kernels::Optimizer kind_;
  std::optional<MuonSettings> muon_;
  std::vector<Trained> trained_;
  graph::Variable weights_;
  graph::Variable gradients_;
  graph::Variable counters_;
  std::vector<graph::Variable> state_;
};

}  // namespace trainer::optim
