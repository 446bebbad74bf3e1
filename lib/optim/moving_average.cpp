#include "optim/moving_average.hpp"

#include <cmath>

#include "base/log.hpp"
#include "base/text.hpp"

namespace trainer::optim {

double AverageDecay::at(int64_t step) const {
  return warms_up ? std::min(limit, 1 - std::pow(1 + static_cast<double>(step), -2.0 / 3)) : limit;
}

MovingAverage::MovingAverage(const std::vector<graph::BufferId>& buffers, graph::Sharding& sharding)
    : sharding_(sharding) {
  for (const graph::BufferId buffer : buffers) {
    if (sharding.held(buffer).type.elements() > 0)
      shadows_[buffer] = sharding.add_mirror("moving average", buffer);
  }
}

graph::Variable MovingAverage::of(graph::Variable variable) const {
  if (shadows_.contains(variable.buffer)) variable.buffer = shadows_.at(variable.buffer);
  return variable;
}

void MovingAverage::substitute_into(graph::Graph& graph) const {
  for (graph::Node& node : graph.nodes()) {
    if (auto* load = std::get_if<graph::Load>(&node.op)) load->variable = of(load->variable);
  }
}

void MovingAverage::add_update(graph::Value status, graph::Value intake) const {
  graph::Graph& graph = status.graph();
  for (const auto& [buffer, shadow] : shadows_) {
    for (const graph::Unit& unit : sharding_.units_of(buffer)) {
      const graph::Variable average = sharding_.unit_of(of(unit.whole)).own;
      graph.add(graph::UpdateEma{}, {graph.load(average), graph.load(unit.own), status, intake});
    }
  }
}

void warn_of_young_average(const AverageDecay& decay, int64_t updates) {
  constexpr double harmless_weight = 0.05;
  const double initial_weight = std::pow(decay.limit, static_cast<double>(updates));
  if (decay.warms_up || initial_weight <= harmless_weight) return;
  log::warning(
      "with train.ema_decay {}, the moving average is still {:.0f}% the initial weights after {}, and it is "
      "what gets scored and exported; lower ema_decay, set ema_warmup, or pass --no-ema to eval, predict and "
      "export",
      decay.limit, 100 * initial_weight, count_of(updates, "update"));
}

}  // namespace trainer::optim
