#include "interop/to_onnx.hpp"

#include <algorithm>
#include <list>

#include "base/log.hpp"
#include "compiler/passes.hpp"
#include "interop/onnx_ops.hpp"

namespace trainer::interop {
namespace {

/// The model's graph for one size of input, in primitive ops.
struct Traced {
  Traced(const TraceModel& trace_model, const InputSize& size) {
    nn::Trace trace(graph, tensors, {});
    signature = trace_model(trace, storage, size);
    compiler::decompose(graph);
  }

  /// For each value, whether an output is computed from it.
  std::vector<bool> needed_values() const {
    graph::ValueIds outputs;
    for (const auto& [name, value] : signature.outputs) outputs.push_back(value.id());
    return graph.ancestors(outputs);
  }

  bool has_steps_of(const Traced& other) const {
    return std::ranges::equal(graph.nodes(), other.graph.nodes(),
                              [](const graph::Node& a, const graph::Node& b) {
                                return a.op.index() == b.op.index() && a.inputs == b.inputs;
                              });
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

/// The model at other heights and widths. Odd sizes tell apart values that are only alike at even ones, but a
/// model need not take them.
std::list<Traced> trace_other_sizes(const TraceModel& trace_model, const Traced& usual) {
  std::list<Traced> traces;
  bool has_warned = false;
  for (const graph::Extent margin : {graph::Extent{0, 0}, {33, 7}, {2, 70}, {63, 31}, {20, 44}}) {
    try {
      traces.emplace_back(trace_model, InputSize{BatchSizes::first, {2, 3}, margin});
    } catch (const InputError& error) {
      if (traces.empty()) refuse("--dynamic-size: the model takes no other size of image: {}", error.what());
      if (!std::exchange(has_warned, true))
        log::warning("--dynamic-size: the model does not take every size of image: {}", error.what());
      continue;
    }
    if (!traces.back().has_steps_of(usual))
      refuse("--dynamic-size: the model's steps depend on the size of the image; use --size");
    for (size_t i = 0; i < usual.tensors.all().size(); ++i) {
      const nn::Tensor& tensor = usual.tensors.all()[i];
      if (tensor.shape() != traces.back().tensors.all()[i].shape())
        refuse(
            "--dynamic-size: the shape of {} depends on the size of the image; pool before the flatten, or "
            "use --size",
            tensor.name);
    }
  }
  return traces;
}

/// A name for each axis whose size is open; empty for the others.
Strings open_axes(const OnnxTranslation& translation, const std::string& name, graph::Value value) {
  Strings names(value.type().rank());
  for (size_t axis = 1; axis < names.size(); ++axis) {
    if (!translation.follows_image(value.id(), axis)) continue;
    names[axis] = names.size() == 4 && axis > 1 ? name + (axis == 2 ? "_height" : "_width")
                                                : fmt::format("{}_{}", name, axis);
  }
  return names;
}

}  // namespace

void write_onnx(const Path& path, const TraceModel& trace_model, const formats::NamedTensors& tensors,
                const formats::Metadata& metadata, bool any_image_size) {
  // Shapes are static in our graphs. The sizes that differ between two traces are those that follow the
  // batch, or the image.
  const Traced traced(trace_model, {BatchSizes::first});
  const Traced other(trace_model, {BatchSizes::second});
  if (!traced.has_steps_of(other))
    refuse("the model's steps depend on the batch size, which ONNX cannot express");
  const std::list<Traced> resized =
      any_image_size ? trace_other_sizes(trace_model, traced) : std::list<Traced>();

  formats::OnnxModel model;
  Initializers initializers(traced.tensors, tensors, model);
  Strings names(traced.graph.value_count());
  OnnxTranslation translation{
      traced.graph, other.graph, traced.graph.producers(), names, traced.signature.inputs.at(0).first, model};
  for (const Traced& one : resized) translation.resized_graphs.push_back(&one.graph);
  for (const auto& [name, value] : traced.signature.inputs) {
    model.add_input(name, value.type(), open_axes(translation, name, value));
    names[value.id()] = name;
  }
  const std::vector<bool> needed = traced.needed_values();
  for (const graph::Node& node : traced.graph.nodes()) {
    const bool is_needed =
        std::ranges::any_of(node.outputs, [&](graph::ValueId id) -> bool { return needed[id]; });
    if (!is_needed || !names[node.outputs[0]].empty()) continue;
    const auto* load = node.as<graph::Load>();
    names[node.outputs[0]] = load != nullptr ? initializers.name_of(load->variable) : translation.add(node);
  }
  for (const auto& [name, value] : traced.signature.outputs)
    model.add_output(name, names[value.id()], value.type(), open_axes(translation, name, value));
  model.write(path, metadata);
}

}  // namespace trainer::interop
