#include <algorithm>
#include <map>

#include "compiler/passes.hpp"

namespace trainer::compiler {
namespace {

using namespace graph;

/// A tensor that is zero but for some slices along one axis.
struct Slices {
  struct Part {
    ValueId value;
    int64_t end;
  };

  size_t axis = 0;
  std::map<int64_t, Part> by_start;

  bool is_zero_in(int64_t start, int64_t end) const {
    const auto next = by_start.lower_bound(end);
    return next == by_start.begin() || std::prev(next)->second.end <= start;
  }

  /// Takes the other's slices, unless any overlap.
  bool absorb(Slices& other) {
    const bool fits = axis == other.axis && std::ranges::all_of(other.by_start, [&](const auto& entry) {
                        return is_zero_in(entry.first, entry.second.end);
                      });
    if (fits) by_start.merge(other.by_start);
    return fits;
  }
};

/// The concats, and the sums of concats that fill each other's zeros. A term of such a sum is left out.
std::map<ValueId, Slices> find_slices(const Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  const std::vector<size_t> producers = graph.producers();
  std::map<ValueId, Slices> found;
  for (const Node& node : graph.nodes()) {
    if (const auto* op = node.as<Concat>()) {
      Slices& slices = found[node.outputs[0]] = {op->axis};
      int64_t start = 0;
      for (const ValueId part : node.inputs) {
        const int64_t end = start + graph.type(part).shape[op->axis];
        if (end > start && graph.nodes()[producers[part]].as<Zeros>() == nullptr)
          slices.by_start[start] = {part, end};
        start = end;
      }
    }
    const auto is_term = [&](ValueId id) {
      return uses[id] == 1 && found.contains(id) && graph.type(id).shape == graph.type(node.outputs[0]).shape;
    };
    const auto* sum = node.as<Binary>();
    if (sum == nullptr || sum->kind != Binary::Kind::add || !std::ranges::all_of(node.inputs, is_term))
      continue;
    const auto [fewer, more] =
        std::ranges::minmax(node.inputs, {}, [&](ValueId id) { return found[id].by_start.size(); });
    if (!found[more].absorb(found[fewer])) continue;
    found[node.outputs[0]] = std::move(found[more]);
    for (const ValueId term : node.inputs) found.erase(term);
  }
  return found;
}

ValueIds parts_with_zeros(Graph& graph, const Slices& slices, const TensorType& whole) {
  ValueIds parts;
  int64_t filled = 0;
  const auto fill_up_to = [&](int64_t position) {
    TensorType gap{whole.shape, whole.dtype};
    gap.shape[slices.axis] = position - filled;
    if (position > filled) parts.push_back(graph.add(Zeros{{gap}})[0].id());
  };
  for (const auto& [start, part] : slices.by_start) {
    fill_up_to(start);
    parts.push_back(part.value);
    filled = part.end;
  }
  fill_up_to(whole.shape[slices.axis]);
  return parts;
}

}  // namespace

void merge_slice_gradients(Graph& graph) {
  const std::map<ValueId, Slices> found = find_slices(graph);
  for (Node& node : std::exchange(graph.nodes(), {})) {
    graph.continue_from(node);
    const auto sum = node.as<Binary>() != nullptr ? found.find(node.outputs[0]) : found.end();
    if (sum != found.end() && graph.type(sum->first).elements() > 0) {
      node.op = Concat{sum->second.axis};
      node.inputs = parts_with_zeros(graph, sum->second, graph.type(sum->first));
    }
    graph.nodes().push_back(std::move(node));
  }
}

}  // namespace trainer::compiler
