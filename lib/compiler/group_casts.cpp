#include <algorithm>
#include <numeric>

#include "compiler/passes.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;

/// Where each node should run: at the place of a node, and among those that go there, in order of `turn`.
struct Place {
  size_t node;
  int turn = 0;

  auto operator<=>(const Place&) const = default;
};

/// The casts of a group's weights run at the first of them.
void hoist_weight_casts(const Graph& graph, size_t group_bytes, std::vector<Place>& places) {
  const std::vector<size_t> producers = graph.producers();
  size_t first = 0;
  size_t bytes = group_bytes;
  for (size_t index = 0; index < places.size(); ++index) {
    const Node& node = graph.nodes()[index];
    if (node.stage != Stage::forward || node.as<Cast>() == nullptr || !is_half(node.as<Cast>()->dtype))
      continue;
    const size_t source = producers[node.inputs[0]];
    if (graph.nodes()[source].as<Load>() == nullptr) continue;
    if (bytes >= group_bytes) {
      first = index;
      bytes = 0;
    }
    bytes += graph.type(node.inputs[0]).bytes();
    places[index].node = first;
    places[source].node = std::min(places[source].node, first);
  }
}

/// The casts of a group's gradients run at the last of their stores. The stores between them wait too, since
/// the buckets need stores to keep their order.
void sink_gradient_casts(const Graph& graph, size_t group_bytes, std::vector<Place>& places) {
  const std::vector<size_t> producers = graph.producers();
  const std::vector<int> uses = graph.use_counts();
  std::vector<size_t> group;
  size_t bytes = 0;
  const auto close_group = [&] {
    for (const size_t member : group) places[member].node = group.back();
    group.clear();
    bytes = 0;
  };
  for (size_t index = 0; index < places.size(); ++index) {
    const Node& node = graph.nodes()[index];
    // Ranks with different batches make different groups, but must start their collectives in one order.
    if (node.as<AllReduce>() != nullptr || node.as<StartGather>() != nullptr) close_group();
    if (node.stage != Stage::backward || node.as<Store>() == nullptr) continue;
    const size_t source = producers[node.inputs[0]];
    const Node& cast = graph.nodes()[source];
    if (cast.stage == Stage::backward && cast.as<Cast>() != nullptr && uses[node.inputs[0]] == 1)
      group.push_back(source);
    if (group.empty()) continue;
    group.push_back(index);
    places[index].turn = 1;
    bytes += graph.type(node.inputs[0]).bytes();
    if (bytes >= group_bytes) close_group();
  }
  close_group();
}

}  // namespace

void group_casts(Graph& graph, size_t group_bytes) {
  std::vector<Place> places(graph.nodes().size());
  for (size_t index = 0; index < places.size(); ++index) places[index].node = index;
  hoist_weight_casts(graph, group_bytes, places);
  sink_gradient_casts(graph, group_bytes, places);
  std::vector<size_t> order(places.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return places[index]; });
  std::vector<Node> nodes = std::exchange(graph.nodes(), {});
  for (const size_t index : order) graph.nodes().push_back(std::move(nodes[index]));
}

}  // namespace trainer::compiler
