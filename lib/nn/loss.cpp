#include "nn/loss.hpp"

#include <algorithm>
#include <cctype>

#include "base/contains.hpp"
#include "data/batch.hpp"

namespace trainer::nn {
namespace {

using kernels::Distance;

constexpr auto loss_types = std::to_array<config::Option<std::optional<Distance>>>({
    {"cross_entropy", std::nullopt},
    {"mse", Distance::squared},
    {"l1", Distance::absolute},
    {"bce_with_logits", Distance::logistic},
    {"exported", std::nullopt},
});

int32_t parse_ignore_index(const config::Section& keys, bool has_masks) {
  // Targets travel as floats, which hold whole numbers up to here.
  constexpr int64_t max_label = 1 << 24;
  return static_cast<int32_t>(
      keys.get_or("ignore_index", has_masks ? "255" : "-100").integer(-max_label, max_label));
}

graph::CrossEntropy parse_cross_entropy(const config::Section& keys, bool has_masks) {
  graph::CrossEntropy op;
  op.label_smoothing = static_cast<float>(keys.get("label_smoothing").number(config::zero_to_one));
  op.ignore_index = parse_ignore_index(keys, has_masks);
  if (const auto weights = keys.find("class_weights")) {
    for (const double weight : weights->numbers(config::non_negative))
      op.class_weights.push_back(static_cast<float>(weight));
  }
  return op;
}

/// It becomes part of metrics' names, of a table's columns and of an ONNX output.
std::string parse_loss_name(const config::Value& value) {
  std::string name = value.text();
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c > 127;
  };
  if (name.empty() || !std::all_of(name.begin(), name.end(), is_allowed))
    value.refuse("a loss's name is made of letters, digits, _ and -");
  return name;
}

std::string per_sample(const Shape& shape) { return shape.empty() ? "N" : "Nx" + to_string(shape); }

/// The node of the linear layer that gives `logits`, if that is how they are made, with no bias.
const graph::Node* find_output_product(Value logits) {
  const graph::Graph& graph = logits.graph();
  const std::vector<size_t> producers = graph.producers();
  const graph::Node* node = &graph.nodes()[producers[logits.id()]];
  while (node->as<graph::Reshape>() != nullptr) node = &graph.nodes()[producers[node->inputs[0]]];
  const auto* product = node->as<graph::MatMul>();
  const bool is_linear =
      product != nullptr && product->transpose_b && !product->transpose_a && node->inputs.size() == 2;
  return is_linear && graph.type(node->outputs[0]).rank() == 2 &&
                 graph.type(node->outputs[0]).shape[1] == logits.shape()[2]
             ? node
             : nullptr;
}

/// A teacher is not put in evaluation mode, as a PyTorch script would do by hand.
void warn_of_noisy_target(Trace& trace, Value target, Value output, const Reference& reference) {
  const std::vector<bool> in_target = trace.graph.ancestors({target.id()});
  const std::vector<bool> in_output = trace.graph.ancestors({output.id()});
  for (const graph::Node& node : trace.graph.nodes()) {
    if (node.as<graph::Dropout>() == nullptr || !in_target[node.outputs[0]] || in_output[node.outputs[0]])
      continue;
    trace.warnings.insert(
        fmt::format("{}: the dropout in {} makes this target noisy in training; set its probability to 0",
                    reference.place.to_string(), node.scope));
  }
}

}  // namespace

Loss::Loss(const config::Value& value, bool has_masks, const ParseCustomLoss& parse_custom)
    : place_(value.place()) {
  const config::Section keys = value.section();
  const auto& [type, distance] = keys.get("type").choice(loss_types);
  if (type == "exported") {
    op_ = parse_custom(keys);
    if (task() == Task::classification) ignore_index_ = parse_ignore_index(keys, has_masks);
  } else if (distance) {
    op_ = graph::PointwiseLoss{*distance};
  } else {
    ignore_index_ = op_.emplace<graph::CrossEntropy>(parse_cross_entropy(keys, has_masks)).ignore_index;
  }
  if (const auto name = keys.find("name")) name_ = parse_loss_name(*name);
  if (const auto target = keys.find("target")) target_.emplace(*target);
  if (const auto output = keys.find("output")) output_.emplace(*output);
  if (const auto weight = keys.find("loss_weight")) weight_ = weight->number(config::non_negative);
}

Task Loss::task() const {
  if (const auto* custom = std::get_if<CustomLoss>(&op_)) return custom->task.value_or(Task::regression);
  const auto* distance = std::get_if<graph::PointwiseLoss>(&op_);
  if (distance == nullptr) return Task::classification;
  return distance->kind == Distance::logistic ? Task::binary_classification : Task::regression;
}

bool Loss::has_metrics() const {
  const auto* custom = std::get_if<CustomLoss>(&op_);
  return custom == nullptr || custom->task;
}

bool Loss::takes_integers() const {
  const auto* custom = std::get_if<CustomLoss>(&op_);
  return custom != nullptr && custom->takes_integers;
}

std::optional<std::string> Loss::data_target(const Strings& targets) const {
  if (target_) return contains(targets, target_->name) ? std::optional(target_->name) : std::nullopt;
  if (targets.size() != 1)
    place_.refuse(fmt::format("the data has several targets, so name one in target: {}", join(targets)));
  return targets[0];
}

std::optional<size_t> Loss::input_target(const Strings& targets, const Strings& inputs) const {
  if (!target_ || contains(targets, target_->name)) return std::nullopt;
  if (target_->name == data::default_input && inputs.size() == 1) return 0;
  const auto found = std::find(inputs.begin(), inputs.end(), target_->name);
  return found == inputs.end() ? std::nullopt : std::optional<size_t>(found - inputs.begin());
}

Value Loss::select_output(Trace& trace, Value model_output) const {
  return output_ ? output_->output_within(Scope(trace)) : model_output;
}

Value Loss::select_target(Trace& trace, Value output, const Strings& data_targets) const {
  const Reference& reference = target_.value();
  const std::optional<size_t> input = input_target(data_targets, input_names(trace));
  if (!input && reference.name == data::default_input) reference.refuse_as_ambiguous(trace);
  const Value target =
      input ? trace.inputs[*input].second : reference.value_within(Scope(trace), data_targets);
  if (task() == Task::classification) {
    reference.place.refuse(
        "cross_entropy takes class labels from the data's targets; for an input or a layer, use mse, l1 or "
        "bce_with_logits");
  }
  if (target.type().dtype == DType::i64)
    reference.place.refuse(
        fmt::format("{} holds the ids for an embedding, which cannot be a target", reference.name));
  if (target.id() == output.id())
    reference.place.refuse(
        fmt::format("{} is also this loss's output, so there is nothing to learn", reference.name));
  warn_of_noisy_target(trace, target, output, reference);
  if (!has_metrics()) return cast(detach(target), DType::f32);
  if (squeezed(without_batch(output.shape())) != squeezed(without_batch(target.shape()))) {
    place_.refuse(fmt::format("the output is {}, but its target, {}, is {}",
                              per_sample(without_batch(output.shape())), reference.name,
                              per_sample(without_batch(target.shape()))));
  }
  return graph::reshape(cast(detach(target), DType::f32), output.shape());
}

void Loss::check_fit(const TensorType& output, const Shape& target) const {
  if (!has_metrics()) return;
  const Shape sample = without_batch(output.shape);
  const bool takes_classes = task() == Task::classification;
  const Shape wanted = takes_classes && !sample.empty() ? without_batch(sample) : sample;
  if (squeezed(wanted) != squeezed(target)) {
    place_.refuse(fmt::format("the output is {}, which needs {} of {}, but the data's are {}",
                              per_sample(sample), takes_classes ? "class labels" : "targets",
                              per_sample(wanted), per_sample(target)));
  }
  if (takes_classes && (sample.empty() || sample[0] < 2))
    place_.refuse("cross_entropy needs two or more outputs; for one, use bce_with_logits or mse");
  const auto* op = std::get_if<graph::CrossEntropy>(&op_);
  if (op != nullptr && !op->class_weights.empty() && std::ssize(op->class_weights) != sample[0]) {
    place_.refuse(fmt::format("class_weights has {} values, but the output has {} classes",
                              op->class_weights.size(), sample[0]));
  }
}

Value Loss::sum(Trace& trace, Value output, Value targets) const {
  if (const auto* custom = std::get_if<CustomLoss>(&op_))
    return reduce(graph::Reduce::Kind::sum, custom->of_each_sample(trace, output, targets), {0});
  if (const auto* op = std::get_if<graph::CrossEntropy>(&op_)) return emit(*op, {output, targets});
  return emit(std::get<graph::PointwiseLoss>(op_), {output, graph::reshape(targets, output.shape())});
}

std::pair<Value, Value> Loss::sum_over_tokens(Value output, Value targets) const {
  const auto* op = std::get_if<graph::CrossEntropy>(&op_);
  if (op == nullptr) place_.refuse("the targets are the next tokens, which need cross_entropy");
  const Shape& shape = output.shape();
  if (shape.size() != 3 || Shape{shape[0], shape[1]} != targets.shape()) {
    place_.refuse(
        fmt::format("the targets are the next tokens, so the output must be {}x(vocabulary), but it is {}",
                    per_sample(without_batch(targets.shape())), per_sample(without_batch(shape))));
  }
  check_fit({{shape[0], shape[2]}}, {});
  graph::Graph& graph = output.graph();
  targets = graph::reshape(targets, {shape[0] * shape[1]});
  if (const graph::Node* product = find_output_product(output);
      product != nullptr && op->class_weights.empty()) {
    const graph::LinearCrossEntropy fused{op->label_smoothing, op->ignore_index,
                                          product->as<graph::MatMul>()->tf32};
    const Values results =
        graph.add(fused, {{graph, product->inputs[0]}, {graph, product->inputs[1]}, targets});
    return {results[0], results[1]};
  }
  const Value logits = graph::reshape(output, {shape[0] * shape[1], shape[2]});
  return {emit(*op, {logits, targets}), token_statistics(logits, targets, op->ignore_index)};
}

double Loss::divisor(std::span<const float> targets) const {
  const auto* op = std::get_if<graph::CrossEntropy>(&op_);
  if (op == nullptr) return static_cast<double>(targets.size());
  double total = 0;
  for (const float target : targets) {
    const auto label = static_cast<int32_t>(target);
    if (label != op->ignore_index) total += op->class_weights.empty() ? 1 : op->class_weights[label];
  }
  return total;
}

std::vector<Loss> parse_losses(const config::Value& value, bool has_masks,
                               const ParseCustomLoss& parse_custom) {
  std::vector<Loss> losses;
  std::set<std::string> names;
  for (const config::Value& item : value.items()) {
    const std::string& name = losses.emplace_back(item, has_masks, parse_custom).name();
    if (!name.empty() && !names.insert(name).second)
      item.refuse(fmt::format("an earlier loss is also named {}", name));
  }
  if (losses.empty()) value.refuse("must not be empty");
  return losses;
}

std::vector<size_t> heads_of(const std::vector<Loss>& losses) {
  std::vector<size_t> heads;
  for (size_t i = 0; i < losses.size(); ++i) {
    if (i == 0 || !losses[i].name().empty()) heads.push_back(i);
  }
  return heads;
}

}  // namespace trainer::nn
