#include "compiler/blocks.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>

namespace trainer::compiler {
namespace {

using namespace graph;

bool is_product(const Node& node) {
  return node.as<MatMul>() != nullptr || node.as<Conv>() != nullptr || node.as<ConvInputGrad>() != nullptr ||
         node.as<Embedding>() != nullptr || node.as<LinearCrossEntropy>() != nullptr;
}

std::string_view parent_scope(std::string_view scope) {
  const size_t dot = scope.rfind('.');
  return scope.substr(0, dot == std::string_view::npos ? 0 : dot);
}

bool is_numbered(std::string_view scope) {
  return scope.substr(scope.rfind('.') + 1).find_first_not_of("0123456789") == std::string_view::npos;
}

/// For each node, the scope of the repeated layer that it lies in, or an empty one.
std::vector<std::string_view> find_repeated_layers(std::span<const Node> nodes) {
  std::map<std::string_view, int> products;
  std::map<std::string_view, int> members;
  for (const Node& node : nodes) {
    if (!is_product(node)) continue;
    for (std::string_view scope = node.scope; !scope.empty(); scope = parent_scope(scope)) {
      if (is_numbered(scope) && ++products[scope] == 2) ++members[parent_scope(scope)];
    }
  }
  std::vector<std::string_view> layers;
  layers.reserve(nodes.size());
  for (const Node& node : nodes) {
    std::string_view scope = node.scope;
    while (!scope.empty() && (products[scope] < 2 || members[parent_scope(scope)] < 2))
      scope = parent_scope(scope);
    layers.push_back(scope);
  }
  return layers;
}

/// Where the layer of the product at `index` begins, so that its weights and casts go with it.
size_t start_of_layer(std::span<const Node> nodes, size_t index) {
  const std::string& scope = nodes[index].scope;
  while (index > 0 && nodes[index - 1].scope == scope && !is_product(nodes[index - 1])) --index;
  return index;
}

}  // namespace

std::vector<size_t> find_blocks(const Graph& graph) {
  const std::span nodes(graph.nodes().begin(), std::ranges::find_if(graph.nodes(), [](const Node& node) {
                          return node.stage != Stage::forward;
                        }));
  const std::vector<std::string_view> layers = find_repeated_layers(nodes);
  std::vector<size_t> starts(nodes.size());
  bool is_first = true;
  for (size_t begin = 0, end = 0; begin < nodes.size(); begin = end) {
    std::vector<size_t> products;
    for (; end < nodes.size() && layers[end] == layers[begin]; ++end) {
      if (is_product(nodes[end])) products.push_back(end);
    }
    // A stretch without a product, such as a residual add, stays with the block before it.
    if (products.empty()) continue;
    if (!std::exchange(is_first, false)) starts[begin] = 1;
    if (!layers[begin].empty()) continue;
    const auto length = static_cast<size_t>(std::ceil(std::sqrt(products.size())));
    for (size_t i = length; i < products.size(); i += length) starts[start_of_layer(nodes, products[i])] = 1;
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

}  // namespace trainer::compiler
