#include "runtime/traffic.hpp"

namespace trainer::runtime {

Traffic traffic_of(const Plan& plan) {
  Traffic traffic;
  for (const graph::Node& node : plan.graph.nodes()) {
    if (const auto* sum = node.as<graph::StartReduce>()) {
      traffic.bytes += 2 * sum->bucket.type.bytes();
    } else if (node.as<graph::AllReduce>() != nullptr) {
      traffic.bytes += 2 * plan.graph.type(node.inputs[0]).bytes();
    } else if (const auto* scatter = node.as<graph::StartReduceScatter>()) {
      traffic.shards.emplace_back(scatter->shard.buffer, scatter->shard.offset);
      traffic.bytes += plan.graph.type(node.inputs[0]).bytes();
    } else if (node.as<graph::StartGather>() != nullptr) {
      const Location& shard = plan.locations[node.inputs[0]];
      traffic.shards.emplace_back(shard.buffer.value(), shard.offset);
      traffic.bytes += plan.graph.type(node.outputs[0]).bytes();
    }
  }
  return traffic;
}

}  // namespace trainer::runtime
