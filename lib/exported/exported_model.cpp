#include "exported/exported_model.hpp"

#include <algorithm>

#include "exported/interpreter.hpp"
#include "exported/operators.hpp"

namespace trainer::exported {
namespace {

/// Each with a module that uses it.
Strings unsupported_operators(const ExportedProgram& program) {
  std::map<std::string, std::string> users;
  for (const ExportedProgram::Node& node : program.nodes) {
    if (find_operator(node.target).apply == nullptr)
      users.try_emplace(node.target, node.modules.empty() ? "the model itself" : node.modules.back().path);
  }
  Strings lines;
  for (const auto& [target, module] : users) lines.push_back(fmt::format("{} (in {})", target, module));
  return lines;
}

void check_batch_is_dynamic(const ExportedProgram& program, const config::Place& place) {
  if (program.inputs.empty() || program.outputs.empty())
    place.refuse("the model must take and return tensors");
  for (const ExportedProgram::Port& port : program.inputs) {
    const ExportedProgram::Tensor& tensor = program.tensors.at(port.value);
    if (!tensor.shape.empty() && tensor.is_dynamic[0]) continue;
    place.refuse(
        fmt::format("the batch size of {} is fixed, at {}. Export it with an example of two or more samples, "
                    "and a dynamic first axis for each "
                    "input:\n  program = torch.export.export(model.train(), (example,), dynamic_shapes=({{0: "
                    "torch.export.Dim.AUTO}},))",
                    port.name, describe(tensor)));
  }
}

/// Whether it has batch norms or dropout, and none of them was in training mode.
bool was_exported_in_eval_mode(const ExportedProgram& program) {
  bool has_flags = false;
  for (const ExportedProgram::Node& node : program.nodes) {
    for (const auto& [key, argument] : node.arguments) {
      if (key != "train" && key != "training") continue;
      if (argument.integer != 0) return false;
      has_flags = true;
    }
  }
  return has_flags;
}

Values arguments_by_name(const ExportedProgram& program, const nn::Trace& trace) {
  Values arguments;
  for (const ExportedProgram::Port& port : program.inputs) {
    const auto found = std::find_if(trace.inputs.begin(), trace.inputs.end(),
                                    [&](const auto& input) { return input.first == port.name; });
    require(found != trace.inputs.end(),
            "it takes {}, but the data's inputs are {}; give them those names, or list what it should read "
            "in inputs",
            port.name, join(nn::input_names(trace)));
    arguments.push_back(found->second);
  }
  return arguments;
}

constexpr auto loss_tasks = std::to_array<config::Option<std::optional<nn::Task>>>({
    {"multiclass", nn::Task::classification},
    {"binary", nn::Task::binary_classification},
    {"regression", nn::Task::regression},
    {"none", std::nullopt},
});

/// Floats of the output's shape could be probabilities or measurements, so only labels tell the task.
std::optional<nn::Task> task_by_shapes(const ExportedProgram::Tensor& output,
                                       const ExportedProgram::Tensor& target) {
  const Shape sample = without_batch(output.shape);
  const bool has_labels = target.dtype == DType::i64 && !sample.empty() && sample[0] > 1 &&
                          squeezed(without_batch(sample)) == squeezed(without_batch(target.shape));
  return has_labels ? std::optional(nn::Task::classification) : std::nullopt;
}

/// Axes of size 1 come and go on the way from the data, so they are put where the example had them.
Value as_recorded(Value value, const ExportedProgram::Tensor& recorded) {
  const Shape sample = without_batch(recorded.shape);
  if (squeezed(without_batch(value.shape())) == squeezed(sample))
    value = reshape(value, with_batch(value.shape()[0], sample));
  return cast(value, recorded.dtype);
}

}  // namespace

ExportedModel::ExportedModel(const config::Section& keys) : file_(keys.require("path")) {
  const config::Value path = keys.require("path");
  const hub::Location& file = file_.location();
  const auto read_graph = [&] { return formats::read_exported_graph(file.fetch()); };
  try {
    program_ = std::make_shared<const ExportedProgram>(
        formats::parse_exported_graph(path.attachment(file.name(), read_graph), file.name()));
  } catch (const InputError& error) {
    path.refuse(error.what());
  }
  if (const Strings missing = unsupported_operators(*program_); !missing.empty())
    path.refuse(fmt::format("these operators are not supported:\n  {}", join(missing, "\n  ")));
  check_batch_is_dynamic(*program_, path.place());
}

std::vector<std::pair<std::string, ExportedProgram::Tensor>> ExportedModel::arguments() const {
  std::vector<std::pair<std::string, ExportedProgram::Tensor>> found;
  for (const ExportedProgram::Port& port : program_->inputs)
    found.emplace_back(port.name, program_->tensors.at(port.value));
  return found;
}

bool ExportedModel::has_convolutions() const {
  return std::any_of(program_->nodes.begin(), program_->nodes.end(),
                     [](const auto& node) { return node.target.starts_with("aten.conv2d"); });
}

nn::Layer ExportedModel::as_layer() const {
  const auto apply = [program = program_, file = file_, warns = was_exported_in_eval_mode(*program_)](
                         const nn::Scope& scope, const Values& given) {
    const size_t count = program->inputs.size();
    require(given.size() == count || given.size() <= 1, "it takes {}, not {}",
            count_of(static_cast<int64_t>(count), "input"), given.size());
    scope.start_from_unless_replaced(file);
    if (warns) {
      scope.trace().warnings.insert(
          fmt::format("{}: the model was exported in eval mode, so dropout is off and batch norm "
                      "keeps its statistics; export model.train() to train them",
                      file.place().to_string()));
    }
    const Values results = interpret(
        *program, scope, given.size() == count ? given : arguments_by_name(*program, scope.trace()));
    // A lone result has no name of its own, and 0 would hide the first module of an nn.Sequential.
    for (size_t i = 0; i < results.size(); ++i) {
      if (results.size() > 1 || program->outputs[i].name != "0")
        scope.record(program->outputs[i].name, "result", results[i]);
    }
    return results[0];
  };
  return {.type = "exported", .apply = apply, .needs_input = false};
}

nn::CustomLoss ExportedModel::as_loss(const config::Section& keys) const {
  const config::Place& place = file_.place();
  if (program_->inputs.size() != 2 || program_->outputs.size() != 1 ||
      program_->tensors.at(program_->outputs[0].value).shape.size() != 1)
    place.refuse("a loss must take an output and a target, and return one value for each sample");
  for (const ExportedProgram::State& state : program_->state) {
    if (!state.constant)
      place.refuse(
          fmt::format("a loss cannot hold the parameter or buffer {}; make it a plain tensor, or a buffer "
                      "with persistent=False",
                      state.name));
  }
  const ExportedProgram::Tensor& output_example = program_->tensors.at(program_->inputs[0].value);
  const ExportedProgram::Tensor& target_example = program_->tensors.at(program_->inputs[1].value);
  const auto losses = [program = program_, place, output_example, target_example](
                          nn::Trace& trace, Value output, Value target) {
    // The loss's modules are no layers of the model, so it gets a trace of its own, on the same graph.
    nn::Trace own(trace.graph, trace.tensors, trace.mode);
    own.mode.precision = graph::Precision::fp32;
    own.dropout_streams = trace.dropout_streams;
    try {
      const Value result =
          interpret(*program, nn::Scope(own),
                    {as_recorded(output, output_example), as_recorded(target, target_example)})[0];
      require(result.shape()[0] == output.shape()[0], "it must return one value for each sample");
      trace.warnings.merge(own.warnings);
      trace.dropout_streams = own.dropout_streams;
      return cast(result, DType::f32);
    } catch (const ShapeError& error) {
      place.refuse(error.what());
    }
  };
  const auto task = keys.find("task");
  return {losses, task ? task->choice(loss_tasks).value : task_by_shapes(output_example, target_example),
          !is_floating(target_example.dtype)};
}

std::string describe_archive(const Path& path) {
  const ExportedProgram program =
      formats::parse_exported_graph(formats::read_exported_graph(path), path.string());
  const auto row = [&](const std::string& kind, const std::string& name, const std::string& value,
                       const std::string& remark = "") {
    const ExportedProgram::Tensor& tensor = program.tensors.at(value);
    const char* dtype = is_floating(tensor.dtype)        ? "float"
                        : tensor.dtype == DType::boolean ? "bool"
                                                         : "integer";
    return Strings{kind, name, describe(tensor), dtype, remark};
  };
  std::vector<Strings> rows;
  rows.reserve(program.inputs.size() + program.outputs.size() + program.state.size());
  for (const ExportedProgram::Port& port : program.inputs)
    rows.push_back(row("input", port.name, port.value));
  for (const ExportedProgram::Port& port : program.outputs)
    rows.push_back(row("output", port.name, port.value));
  int64_t values = 0;
  for (const ExportedProgram::State& state : program.state) {
    if (state.constant) continue;
    const bool is_fixed = state.is_parameter && !state.requires_grad;
    rows.push_back(row(state.is_parameter ? "parameter" : "buffer", state.name, state.value,
                       !state.tied_to.empty() ? "tied to " + state.tied_to
                       : is_fixed             ? "requires_grad=False"
                                              : ""));
    if (state.is_parameter && state.tied_to.empty())
      values += element_count(program.tensors.at(state.value).shape);
  }
  const Strings missing = unsupported_operators(program);
  return fmt::format("{}\n{} and {}\nunsupported operators:{}\n", format_table(rows),
                     count_of(values, "parameter"), count_of(std::ssize(program.nodes), "operator call"),
                     missing.empty() ? " none" : "\n  " + join(missing, "\n  "));
}

}  // namespace trainer::exported
