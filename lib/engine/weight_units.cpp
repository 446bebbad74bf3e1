#include "engine/weight_units.hpp"

#include <algorithm>

#include "compiler/blocks.hpp"

namespace trainer::engine {
namespace {

struct PlacedTensor {
  /// Whether it is never trained, its block, and its frozen epochs. The tensors of a unit agree on all three.
  std::tuple<bool, size_t, int64_t> kind;
  size_t first_load;
  const nn::Tensor* tensor;
};

std::vector<PlacedTensor> place_tensors(const nn::Tensors& tensors,
                                        const std::vector<optim::Parameter>& trained,
                                        const graph::Graph& forward) {
  std::map<std::pair<graph::BufferId, size_t>, size_t> loads;
  for (size_t index = 0; index < forward.nodes().size(); ++index) {
    if (const auto* load = forward.nodes()[index].as<graph::Load>())
      loads.try_emplace({load->variable.buffer, load->variable.offset}, index);
  }
  std::map<std::string, int64_t> frozen_epochs;
  for (const optim::Parameter& parameter : trained) frozen_epochs[parameter.name] = parameter.frozen_epochs;
  const std::vector<size_t> blocks = compiler::find_blocks(forward);
  std::vector<PlacedTensor> placed;
  for (const nn::Tensor& tensor : tensors.all()) {
    if (tensor.is_tied) continue;
    const auto load = loads.find({tensor.variable.buffer, tensor.variable.offset});
    const size_t index = load != loads.end() ? load->second : SIZE_MAX;
    const bool is_trained = frozen_epochs.contains(tensor.name);
    placed.push_back({{!is_trained, index < blocks.size() ? blocks[index] : SIZE_MAX,
                       is_trained ? frozen_epochs.at(tensor.name) : 0},
                      index,
                      &tensor});
  }
  std::ranges::stable_sort(placed, {},
                           [](const PlacedTensor& one) { return std::pair(one.kind, one.first_load); });
  return placed;
}

}  // namespace

std::vector<Strings> group_into_units(const nn::Tensors& tensors,
                                      const std::vector<optim::Parameter>& trained,
                                      const graph::Graph& forward) {
  const std::vector<PlacedTensor> placed = place_tensors(tensors, trained, forward);
  size_t all_bytes = 0;
  for (const PlacedTensor& one : placed) all_bytes += one.tensor->variable.type.bytes();
  std::vector<Strings> units;
  size_t matrix_bytes = 0;
  for (size_t i = 0; i < placed.size(); ++i) {
    const TensorType& type = placed[i].tensor->variable.type;
    // A bias or a norm stays with the matrix next to it.
    const size_t bytes = type.rank() > 1 ? type.bytes() : 0;
    const bool is_full =
        bytes > 0 && matrix_bytes > 0 && matrix_bytes + bytes > all_bytes / graph::Sharding::unit_share;
    if (i == 0 || placed[i].kind != placed[i - 1].kind || is_full) {
      units.emplace_back();
      matrix_bytes = 0;
    }
    units.back().push_back(placed[i].tensor->name);
    matrix_bytes += bytes;
  }
  return units;
}

}  // namespace trainer::engine
