#include "exported/state.hpp"

namespace trainer::exported {
namespace {

/// What operators do with a parameter decides its layout, and whether `kind: norm` matches it.
struct Uses {
  std::set<std::string> filters;
  std::set<std::string> of_norms;
  std::set<std::string> biases;
  std::set<std::string> running_statistics;
  /// The paths of modules such as LlamaRMSNorm, which are made of plain arithmetic.
  std::set<std::string> norm_modules;

  explicit Uses(const ExportedProgram& program) {
    for (const ExportedProgram::Node& node : program.nodes) {
      if (!node.modules.empty() && node.modules.back().type.find("Norm") != std::string::npos)
        norm_modules.insert(node.modules.back().path);
      for (const auto& [key, argument] : node.arguments) {
        if (key == "bias") biases.insert(argument.text);
        if (key.starts_with("running_")) running_statistics.insert(argument.text);
        if (key == "weight" && node.target.starts_with("aten.conv") &&
            node.target.find("3d") == std::string::npos)
          filters.insert(argument.text);
        if ((key == "weight" || key == "bias") && node.target.ends_with("_norm.default"))
          of_norms.insert(argument.text);
      }
    }
  }

  nn::Role role_of(const ExportedProgram::State& state, const TensorType& type) const {
    const std::string own_name = split(state.name, '.').back();
    if (!state.is_parameter || !is_floating(type.dtype)) {
      const bool changes = running_statistics.contains(state.value) || own_name == "num_batches_tracked";
      return changes ? nn::Role::statistic : nn::Role::fixed;
    }
    const bool is_bias = biases.contains(state.value) || own_name == "bias" ||
                         own_name.starts_with("bias_") || own_name.ends_with("_bias");
    const bool is_in_norm = norm_modules.contains(state.name.substr(0, state.name.rfind('.'))) &&
                            squeezed(type.shape).size() <= 1;
    if (is_in_norm || of_norms.contains(state.value))
      return is_bias ? nn::Role::norm_bias : nn::Role::norm_weight;
    return is_bias ? nn::Role::bias : nn::Role::weight;
  }
};

}  // namespace

void bind_state(Frame& frame) {
  const nn::Scope& scope = frame.scope;
  graph::Graph& graph = scope.trace().graph;
  const Uses uses(frame.program);
  std::map<std::string, TracedTensor::Pointer> by_name;
  for (const ExportedProgram::State& state : frame.program.state) {
    if (state.constant) {
      // The program outlives every graph that is traced from it.
      const std::shared_ptr<const HostTensor> values(std::shared_ptr<const HostTensor>(), &*state.constant);
      frame.bindings[state.value] = TracedTensor::of(graph.add(graph::Constant{values})[0], {state.name});
      continue;
    }
    if (!state.tied_to.empty()) {
      frame.bindings[state.value] = by_name.at(state.tied_to);
      scope.trace().tensors.tie(dotted(scope.tensor_prefix(), state.name), *frame.state.at(state.tied_to));
      frame.state[state.name] = frame.state.at(state.tied_to);
      by_name[state.name] = by_name.at(state.tied_to);
      continue;
    }
    const ExportedProgram::Tensor& recorded = frame.program.tensors.at(state.value);
    // Masks are stored as integers, which load_state_dict converts back.
    TensorType type{recorded.shape, is_floating(recorded.dtype) ? DType::f32 : DType::i64};
    if (uses.filters.contains(state.value)) type = type.channels_last();
    const nn::Role role = uses.role_of(state, type);
    const nn::Tensor& tensor = scope.declare(state.name, role, type, {});
    Value value =
        tensor.is_parameter() ? scope.parameter(state.name, role, type, {}) : graph.load(tensor.variable);
    if (tensor.is_parameter() && !state.requires_grad) value = detach(value);
    frame.state[state.name] = &tensor;
    frame.bindings[state.value] = by_name[state.name] =
        TracedTensor::of(cast(value, recorded.dtype), {state.name});
  }
}

bool is_wholly_frozen(const ExportedProgram& program, const nn::Scope& scope) {
  bool has_frozen = false;
  for (const ExportedProgram::State& state : program.state) {
    if (!state.is_parameter || !state.tied_to.empty()) continue;
    const bool is_frozen = scope.trace().mode.frozen.contains(dotted(scope.tensor_prefix(), state.name));
    if (state.requires_grad && !is_frozen) return false;
    has_frozen |= is_frozen;
  }
  return has_frozen;
}

}  // namespace trainer::exported
