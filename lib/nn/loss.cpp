#include "nn/loss.hpp"

#include <algorithm>
#include <cctype>

#include "base/contains.hpp"

namespace trainer::nn {
namespace {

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
    : place_(value.place()), criterion_(parse_criterion(value.section(), has_masks, parse_custom)) {
  const config::Section keys = value.section();
  if (const auto name = keys.find("name")) name_ = parse_loss_name(*name);
  if (const auto target = keys.find("target")) target_.emplace(*target);
  if (const auto output = keys.find("output")) output_.emplace(*output);
  if (const auto weight = keys.find("loss_weight")) weight_ = weight->number(config::non_negative);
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
  if (takes_labels()) {
    reference.place.refuse(
        fmt::format("{} takes class labels from the data's targets; for an input or a layer, use mse, l1 or "
                    "bce_with_logits, or kl_div for a teacher's logits",
                    type()));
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
  check_classes(without_batch(output.shape()));
  return graph::reshape(cast(detach(target), DType::f32), output.shape());
}

void Loss::check_fit(const TensorType& output, const data::TensorSpec& target) const {
  if (!has_metrics()) return;
  const Shape sample = without_batch(output.shape);
  const Shape wanted = target.holds_classes() && !sample.empty() ? without_batch(sample) : sample;
  if (squeezed(wanted) != squeezed(target.shape)) {
    place_.refuse(fmt::format("the output is {}, which needs {} of {}, but the data's are {}",
                              per_sample(sample), target.holds_classes() ? "class labels" : "targets",
                              per_sample(wanted), per_sample(target.shape)));
  }
  check_classes(sample);
}

void Loss::check_classes(const Shape& sample) const {
  if (task() != Task::classification) return;
  if (sample.empty() || sample[0] < 2)
    place_.refuse(fmt::format("{} needs two or more outputs; for one, use bce_with_logits or mse", type()));
  if (const auto& weights = criterion_.class_weights; !weights.empty() && std::ssize(weights) != sample[0])
    place_.refuse(
        fmt::format("class_weights has {} values, but the output has {} classes", weights.size(), sample[0]));
}

Value Loss::terms_of(Trace& trace, Value output, const Target& target) const {
  const bool has_own_form = !target.is_from_data && criterion_.terms_for_layer;
  return (has_own_form ? criterion_.terms_for_layer : criterion_.terms)(trace, output, target.values);
}

Value Loss::sums_by_sample(Trace& trace, Value output, const Target& target) const {
  const Value terms = terms_of(trace, output, target);
  const int64_t samples = terms.shape()[0];
  return graph::reshape(sum_to(terms, with_batch(samples, Shape(terms.type().rank() - 1, 1))), {samples});
}

Value Loss::sum(Trace& trace, Value output, const Target& target) const {
  const bool has_labels = !is_floating(target.values.type().dtype);
  if (criterion_.fused && has_labels == takes_labels())
    return emit(*criterion_.fused,
                {output, has_labels ? target.values : graph::reshape(target.values, output.shape())});
  return reduce(graph::Reduce::Kind::sum, sums_by_sample(trace, output, target), {0});
}

std::pair<Value, Value> Loss::sum_over_tokens(Value output, Value targets) const {
  const auto* op = criterion_.fused ? std::get_if<graph::CrossEntropy>(&*criterion_.fused) : nullptr;
  if (op == nullptr) place_.refuse("the targets are the next tokens, which need cross_entropy");
  const Shape& shape = output.shape();
  if (shape.size() != 3 || Shape{shape[0], shape[1]} != targets.shape()) {
    place_.refuse(
        fmt::format("the targets are the next tokens, so the output must be {}x(vocabulary), but it is {}",
                    per_sample(without_batch(targets.shape())), per_sample(without_batch(shape))));
  }
  check_classes({shape[2]});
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

double Loss::divisor(int64_t samples, const Shape& output, int64_t values,
                     std::optional<std::span<const float>> labels) const {
  const int64_t classes = output.empty() ? 1 : output[0];
  switch (criterion_.divisor) {
    case Criterion::Divisor::values: return static_cast<double>(values);
    case Criterion::Divisor::samples: return static_cast<double>(samples);
    case Criterion::Divisor::samples_and_classes: return static_cast<double>(samples * classes);
    case Criterion::Divisor::labels: break;
  }
  if (!labels) return static_cast<double>(values) / static_cast<double>(classes);
  const std::vector<float>& weights = criterion_.class_weights;
  const int32_t ignored = ignore_index().value();
  double total = 0;
  for (const float target : *labels) {
    const auto label = static_cast<int32_t>(target);
    if (label != ignored) total += weights.empty() ? 1 : weights[label];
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
