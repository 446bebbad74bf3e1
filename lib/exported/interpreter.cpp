#include "exported/interpreter.hpp"

#include "exported/operators.hpp"
#include "exported/state.hpp"

namespace trainer::exported {
namespace {

using Node = ExportedProgram::Node;

bool fits(const Shape& shape, const ExportedProgram::Tensor& recorded) {
  if (shape.size() != recorded.shape.size()) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!recorded.is_dynamic[axis] && shape[axis] != recorded.shape[axis]) return false;
  }
  return true;
}

Value as_argument(Value value, const ExportedProgram::Port& port, const ExportedProgram::Tensor& recorded) {
  // The data gives one value for each sample as Nx1.
  if (recorded.shape.size() == 1 && rank_of(value) == 2 && value.shape()[1] == 1) value = squeeze(value, {1});
  require(fits(value.shape(), recorded), "it was exported with {} as {}, but gets {}", port.name,
          describe(recorded), to_string(value.shape()));
  if (is_floating(recorded.dtype)) return to_floating(value);
  require(recorded.dtype == DType::boolean || !is_floating(value.type().dtype),
          "it takes {} as integers, but gets floats", port.name);
  return cast(value, recorded.dtype);
}

/// Follows which modules the nodes are in, and records each as it ends.
class ModuleRecorder {
 public:
  explicit ModuleRecorder(const nn::Scope& scope) : scope_(scope) {}

  void enter(const std::vector<ExportedProgram::Module>& modules) {
    size_t shared = 0;
    while (shared < std::min(open_.size(), modules.size()) && open_[shared].path == modules[shared].path)
      ++shared;
    for (; open_.size() > shared; open_.pop_back()) scope_.record(open_.back().path, open_.back().type, last);
    open_ = modules;
  }

  Value last;

 private:
  const nn::Scope& scope_;
  std::vector<ExportedProgram::Module> open_;
};

/// A batch norm's counter is advanced with its running statistics, once the update is accepted.
bool counts_batches(const Call& call, const Node& node) {
  return node.target == "aten.add_.Tensor" &&
         call.traced_self()->origin().state.ends_with("num_batches_tracked");
}

Results apply_operator(Frame& frame, const Node& node) {
  const Call call(frame, node);
  if (counts_batches(call, node)) return call.traced_self();
  const auto [apply, is_in_place] = find_operator(node.target);
  Results results = (*apply)(call);
  bool is_view = false;
  for (Binding& result : results) {
    auto* tensor = std::get_if<TracedTensor::Pointer>(&result);
    if (tensor == nullptr) continue;
    const auto as_seen = [&](const TracedTensor::Pointer& whole) {
      return node.has_gradient ? whole : TracedTensor::view_of(whole, detached_view());
    };
    if (is_in_place) {
      as_seen(call.traced_self())->assign((*tensor)->value());
      *tensor = call.traced_self();
    } else {
      is_view = !node.arguments.empty() && call.is_tensor(node.arguments[0].first) &&
                (*tensor)->shares_memory_with(*call.traced_self());
      *tensor = as_seen(*tensor);
    }
  }
  frame.draws.follow(node, is_view);
  return results;
}

/// The archive records each tensor's shape and kind, which catches an operator that we have misread.
void check_result(const Frame& frame, const std::string& name, const Binding& result) {
  const auto recorded = frame.program.tensors.find(name);
  const auto* tensor = std::get_if<TracedTensor::Pointer>(&result);
  require((tensor != nullptr) == (recorded != frame.program.tensors.end()),
          "its result is not of the kind that the archive says");
  if (tensor == nullptr) return;
  const TensorType& type = (*tensor)->value().type();
  require(fits(type.shape, recorded->second), "it gives {}, but gave {} when it was exported",
          to_string(type.shape), describe(recorded->second));
  require((is_floating(type.dtype) ? DType::f32 : type.dtype) == recorded->second.dtype,
          "it is not supported for this dtype");
}

void run_node(Frame& frame, const Node& node, ModuleRecorder& modules) {
  graph::Graph& graph = frame.scope.trace().graph;
  const std::string module = node.modules.empty() ? "" : node.modules.back().path;
  graph.enter_scope(module.empty() ? frame.scope.path() : dotted(frame.scope.path(), module));
  try {
    const Results results = apply_operator(frame, node);
    for (size_t i = std::min(node.results.size(), results.size()); i-- > 0;) {
      if (node.results[i].empty()) continue;
      check_result(frame, node.results[i], results[i]);
      frame.bindings[node.results[i]] = results[i];
      const auto* tensor = std::get_if<TracedTensor::Pointer>(&results[i]);
      if (tensor == nullptr) continue;
      modules.enter(node.modules);
      modules.last = (*tensor)->value();
    }
    constexpr size_t max_nodes = 2'000'000;
    require(graph.nodes().size() <= max_nodes, "the graph grows past the limit of {} ops", max_nodes);
  } catch (const ShapeError& error) {
    throw ShapeError(
        fmt::format("{}{}: {}", node.target, module.empty() ? "" : " in " + module, error.what()));
  }
}

}  // namespace

std::string describe(const ExportedProgram::Tensor& tensor) {
  Strings sizes;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
    sizes.push_back(!tensor.is_dynamic[axis] ? std::to_string(tensor.shape[axis]) : axis == 0 ? "N" : "?");
  return sizes.empty() ? "scalar" : join(sizes, "x");
}

Values interpret(const ExportedProgram& program, const nn::Scope& scope, const Values& arguments) {
  Frame frame{program, scope, arguments.at(0).shape().at(0),
              scope.is_training() && (scope.lora() != nullptr || !is_wholly_frozen(program, scope))};
  bind_state(frame);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const ExportedProgram::Port& port = program.inputs[i];
    frame.bindings[port.value] =
        TracedTensor::of(as_argument(arguments[i], port, program.tensors.at(port.value)), {.is_input = true});
  }
  ModuleRecorder modules(scope);
  for (const Node& node : program.nodes) {
    frame.scope = node.allows_half ? scope : scope.without_half();
    run_node(frame, node, modules);
  }
  modules.enter({});
  if (frame.draws.made_mask()) {
    scope.trace().warnings.insert(
        "the exported model draws a random mask. In evaluation the mask takes its likelier value, and any "
        "scaling that goes with it stays on; multiply by the floats of torch.bernoulli to get their mean");
  }
  Values results;
  for (const ExportedProgram::Port& port : program.outputs)
    results.push_back(std::get<TracedTensor::Pointer>(frame.binding(port.value))->value());
  return results;
}

}  // namespace trainer::exported
