#include <algorithm>

#include "interop/onnx_ops.hpp"

namespace trainer::interop {

bool OnnxTranslation::follows_batch(graph::ValueId id, size_t axis) const {
  return graph.type(id).shape[axis] != other_graph.type(id).shape[axis];
}

bool OnnxTranslation::follows_image(graph::ValueId id, size_t axis) const {
  return std::ranges::any_of(resized_graphs, [&](const graph::Graph* resized) {
    return resized->type(id).shape[axis] != graph.type(id).shape[axis];
  });
}

std::optional<std::string> OnnxTranslation::find_size(graph::ValueId id, size_t axis) const {
  if (!follows_batch(id, axis) && !follows_image(id, axis))
    return model.add_integers({graph.type(id).shape[axis]});
  std::vector<const graph::Graph*> all = resized_graphs;
  all.insert(all.end(), {&graph, &other_graph});
  for (graph::ValueId earlier = 0; earlier < names.size(); ++earlier) {
    const auto rank = static_cast<int64_t>(names[earlier].empty() ? 0 : graph.type(earlier).rank());
    for (int64_t own = 0; own < rank; ++own) {
      const auto is_alike = [&](const graph::Graph* trace) {
        return trace->type(earlier).shape[own] == trace->type(id).shape[axis];
      };
      if (std::ranges::all_of(all, is_alike))
        return model.add_node("Shape", {names[earlier]}, {{"start", own}, {"end", own + 1}});
    }
  }
  return std::nullopt;
}

}  // namespace trainer::interop
