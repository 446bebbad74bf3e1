#include "interop/to_onnx.hpp"

#include <algorithm>

#include "compiler/passes.hpp"
#include "interop/onnx_ops.hpp"

namespace trainer::interop {
namespace {

/// The model's graph for one batch size, in primitive ops.
struct Traced {
  Traced(const TraceModel& trace_model, int64_t batch_size) {
    nn::Trace trace(graph, tensors, {});
    signature = trace_model(trace, storage, batch_size);
    compiler::decompose(graph);
  }

  /// For each value, whether an output is computed from it.
  std::vector<bool> needed_values() const {
    graph::ValueIds outputs;
    for (const auto& [name, value] : signature.outputs) outputs.push_back(value.id());
    return graph.ancestors(outputs);
  }

  graph::Storage storage;
  nn::Tensors tensors{storage};
  graph::Graph graph;
  Signature signature;
};

/// Adds the entries of the state_dict as the graph loads them.
class Initializers {
 public:
  Initializers(const nn::Tensors& declared, const formats::NamedTensors& values, formats::OnnxModel& model)
      : values_(values), model_(model) {
    for (const nn::Tensor& tensor : declared.all())
      declared_[{tensor.variable.buffer, tensor.variable.offset}] = &tensor;
  }

  std::string name_of(const graph::Variable& variable) {
    const auto declared = declared_.find({variable.buffer, variable.offset});
    if (declared == declared_.end())
      throw std::logic_error("a variable that is no input and no weight has no ONNX form");
    const nn::Tensor& tensor = *declared->second;
    const auto value = values_.find(tensor.name);
    if (value == values_.end()) refuse("the checkpoint lacks {}", tensor.name);
    if (value->second.type.shape != tensor.shape()) {
      refuse("{} is {}, but an input of this size needs it to be {}", tensor.name,
             to_string(value->second.type.shape), to_string(tensor.shape()));
    }
    return added_.insert(tensor.name).second ? model_.add_tensor(tensor.name, value->second) : tensor.name;
  }

 private:
  std::map<std::pair<graph::BufferId, size_t>, const nn::Tensor*> declared_;
  const formats::NamedTensors& values_;
  std::set<std::string> added_;
  formats::OnnxModel& model_;
};

}  // namespace

void write_onnx(const Path& path, const TraceModel& trace_model, const formats::NamedTensors& tensors,
                const formats::Metadata& metadata) {
  // Shapes are static in our graphs. The sizes that differ between two traces are those that follow the
  // batch.
  const Traced traced(trace_model, BatchSizes::first);
  const Traced other(trace_model, BatchSizes::second);
  const auto is_same_step = [](const graph::Node& a, const graph::Node& b) {
    return a.op.index() == b.op.index() && a.inputs == b.inputs;
  };
  if (!std::equal(traced.graph.nodes().begin(), traced.graph.nodes().end(), other.graph.nodes().begin(),
                  other.graph.nodes().end(), is_same_step))
    refuse("the model's steps depend on the batch size, which ONNX cannot express");

  formats::OnnxModel model;
  Initializers initializers(traced.tensors, tensors, model);
  Strings names(traced.graph.value_count());
  for (const auto& [name, value] : traced.signature.inputs) {
    model.add_input(name, value.type());
    names[value.id()] = name;
  }
  const OnnxTranslation translation{
      traced.graph, other.graph, traced.graph.producers(), names, traced.signature.inputs.at(0).first, model};
  const std::vector<bool> needed = traced.needed_values();
  for (const graph::Node& node : traced.graph.nodes()) {
    const bool is_needed =
        std::ranges::any_of(node.outputs, [&](graph::ValueId id) -> bool { return needed[id]; });
    if (!is_needed || !names[node.outputs[0]].empty()) continue;
    const auto* load = node.as<graph::Load>();
    names[node.outputs[0]] = load != nullptr ? initializers.name_of(load->variable) : translation.add(node);
  }
  for (const auto& [name, value] : traced.signature.outputs)
    model.add_output(name, names[value.id()], value.type());
  model.write(path, metadata);
}

}  // namespace trainer::interop
