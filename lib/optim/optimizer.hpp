#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/sharding.hpp"
#include "optim/settings.hpp"

namespace trainer::optim {

struct Clipping {
  float value = graph::no_limit;
  float norm = graph::no_limit;
};

/// The gradients and optimizer state of all parameters that are trained at some point, in flat buffers that
/// have the layout of the weights. A rank steps the pieces that it owns.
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

  Optimizer(const Settings& settings, const std::vector<Parameter>& parameters, graph::Sharding& sharding);

  const std::vector<Trained>& trained() const { return trained_; }
  graph::BufferId gradient_buffer() const { return gradients_; }
  /// Whether PyTorch keeps `step` in its state.
  bool stores_steps(const Trained& entry) const {
    return kind_ != kernels::Optimizer::sgd && !entry.parameter.uses_muon;
  }

  /// Adds the check for non-finite gradients, the clipping, and the step of the parameters that are not
  /// frozen in `epoch`. Returns the gradient status.
  graph::Value add_update(int64_t epoch, const Clipping& clipping, graph::Value loss,
                          graph::Value has_targets, graph::Value unscale, graph::Value lr_factor) const;

 private:
  /// One for each parameter that is not frozen in `epoch`, even if this rank has no piece of it.
  std::vector<graph::Segment> segments(int64_t epoch, bool with_muon) const;
  graph::Value add_squares(int64_t epoch, float clip_value, graph::Value unscale) const;
  void add_muon(int64_t epoch, float clip_value, graph::Value status, graph::Value lr_factor) const;
  void share_weights(int64_t epoch, graph::Graph& graph) const;

  kernels::Optimizer kind_;
  std::optional<MuonSettings> muon_;
  const graph::Sharding& sharding_;
  std::vector<Trained> trained_;
  graph::BufferId weights_;
  graph::BufferId gradients_;
  graph::Variable counters_;
  std::vector<graph::BufferId> state_;
};

}  // namespace trainer::optim
