#include "engine/batch_feeder.hpp"

#include <algorithm>

#include "settings/usage.hpp"

namespace trainer::engine {
namespace {

/// Losses that agree on a target and its ignore_index share one rule, so that its labels are checked once.
void add_rule(std::vector<data::TargetRule>& rules, const data::TargetRule& rule) {
  const auto same = std::find_if(rules.begin(), rules.end(), [&](const data::TargetRule& other) {
    return other.target == rule.target && other.ignore_index == rule.ignore_index;
  });
  if (same == rules.end()) return rules.push_back(rule);
  same->classes = std::min(same->classes, rule.classes);
  same->is_whole |= rule.is_whole;
  same->sums_to_one |= rule.sums_to_one;
  same->values = {std::max(same->values.low, rule.values.low), std::min(same->values.high, rule.values.high)};
}

}  // namespace

BatchFeeder::BatchFeeder(DeviceModel& model, const data::Dataset& dataset, int64_t batch_size,
                         Purpose purpose)
    : model_(model),
      dataset_(dataset),
      largest_batch_(std::min(batch_size, dataset.size())),
      purpose_(purpose) {
  const data::BatchSpec& spec = dataset.spec();
  const auto new_buffer = [&] { return model.storage.add_buffer("batches", true); };
  const auto new_number = [&] { return model.storage.add(model.exchange, {{1}}); };
  std::generate_n(std::back_inserter(inputs_), spec.inputs.size(), new_buffer);
  for (const data::TensorSpec& target : spec.targets) {
    targets_.push_back({new_buffer()});
    if (purpose == Purpose::training && model.settings.train.mixing.is_on() && target.holds_classes())
      targets_.back().partner = {new_buffer(), new_number(), new_number()};
  }
  for (const nn::Loss& loss : model.settings.losses)
    target_of_loss_.push_back(purpose == Purpose::prediction
                                  ? std::nullopt
                                  : target_position(model.settings, loss, dataset.usage()));
}

graph::Variable BatchFeeder::input_variable(size_t input, const data::BatchSpec& spec) const {
  return model_.storage.fit(inputs_[input], spec.inputs[input].batched(spec.size));
}

graph::Variable BatchFeeder::target_variable(graph::BufferId buffer, size_t target,
                                             const data::BatchSpec& spec) const {
  const data::TensorSpec& tensor = spec.targets[target];
  return model_.storage.fit(buffer, {with_batch(spec.size, tensor.shape), tensor.dtype});
}

Forward BatchFeeder::forward(graph::Graph& graph, const data::BatchSpec& spec, nn::Mode mode) const {
  const Settings& settings = model_.settings;
  mode.precision = settings.train.precision;
  mode.optimize = settings.train.optimize;
  if (const data::TextSource* text = dataset_.text()) mode.samples_per_row = text->samples_per_row();
  Forward result{{graph, model_.tensors, std::move(mode)}};
  for (size_t i = 0; i < inputs_.size(); ++i)
    result.trace.inputs.emplace_back(spec.inputs[i].name, graph.load(input_variable(i, spec)));
  const graph::Value model_output = settings.model.apply(result.trace);
  for (size_t i = 0; i < settings.losses.size(); ++i) {
    const nn::Loss& loss = settings.losses[i];
    Forward::Loss& traced = result.losses.emplace_back();
    traced.output = loss.select_output(result.trace, model_output);
    if (purpose_ == Purpose::prediction) continue;
    if (const auto target = target_of(i); target && dataset_.predicts_tokens()) {
      std::tie(traced.sum, traced.token_statistics) = loss.sum_over_tokens(
          traced.output, graph.load(target_variable(targets_[*target].values, *target, spec)));
    } else if (target) {
      compare_with_data(result.trace, loss, *target, spec, traced);
    } else {
      if (loss.task() == nn::Task::classification && dataset_.text() != nullptr &&
          traced.output.type().rank() == 3)
        loss.place().refuse(loss.type() +
                            " has its classes on axis 1, so it cannot compare a language model's logits");
      traced.target = {loss.select_target(result.trace, traced.output, settings.data.target_names()), false};
      traced.sum = loss.sum(result.trace, traced.output, *traced.target);
    }
  }
  return result;
}

void BatchFeeder::compare_with_data(nn::Trace& trace, const nn::Loss& loss, size_t target,
                                    const data::BatchSpec& spec, Forward::Loss& traced) const {
  graph::Graph& graph = trace.graph;
  loss.check_fit(traced.output.type(), spec.targets[target]);
  traced.target = {graph.load(target_variable(targets_[target].values, target, spec))};
  traced.sum = loss.sum(trace, traced.output, *traced.target);
  const std::optional<Partner>& partner = targets_[target].partner;
  if (!partner) return;
  const graph::Value own = *traced.sum * graph.load(partner->own_weight);
  const graph::Value other =
      loss.sum(trace, traced.output, {graph.load(target_variable(partner->labels, target, spec))});
  traced.sum = own + other * graph.load(partner->other_weight);
}

void BatchFeeder::write(const data::Batch& batch) {
  if (batch.size() == 0) return;
  for (size_t i = 0; i < inputs_.size(); ++i)
    model_.backend.write(input_variable(i, batch.spec), batch.inputs[i].data);
  for (size_t i = 0; i < targets_.size(); ++i) {
    const data::TargetBatch& target = batch.targets[i];
    write_target(target_variable(targets_[i].values, i, batch.spec), target.values);
    const std::optional<Partner>& partner = targets_[i].partner;
    if (!partner) continue;
    write_target(target_variable(partner->labels, i, batch.spec), target.partner_values);
    model_.backend.set(partner->own_weight, target.own_weight);
    model_.backend.set(partner->other_weight, 1 - target.own_weight);
  }
}

void BatchFeeder::write_target(const graph::Variable& variable, const std::vector<float>& values) {
  if (variable.type.dtype == DType::f32)
    return model_.backend.write(variable, std::as_bytes(std::span(values)));
  labels_.assign(values.begin(), values.end());
  model_.backend.write(variable, std::as_bytes(std::span(labels_)));
}

double BatchFeeder::divisor(size_t loss, const data::Batch& batch, const Shape& output, int64_t first,
                            int64_t count) const {
  if (count == 0) return 0;
  const auto target = target_of(loss);
  const int64_t per_sample = element_count(target ? batch.spec.targets[*target].shape : output);
  std::optional<std::span<const float>> labels;
  if (target && batch.spec.targets[*target].holds_classes())
    labels = std::span(batch.targets[*target].values).subspan(first * per_sample, count * per_sample);
  return model_.settings.losses[loss].divisor(count, output, count * per_sample, labels);
}

double BatchFeeder::count_targets(size_t loss, const data::Batch& batch) const {
  const std::vector<float>& labels = batch.targets[target_of(loss).value()].values;
  const auto ignored = static_cast<float>(model_.settings.losses[loss].ignore_index().value());
  return static_cast<double>(std::ssize(labels) - std::ranges::count(labels, ignored));
}

data::Rules BatchFeeder::rules(const Forward& forward) const {
  data::Rules rules{.ids = id_rules(forward.trace)};
  for (size_t i = 0; i < target_of_loss_.size(); ++i) {
    const auto target = target_of(i);
    if (!target) continue;
    const nn::Loss& loss = model_.settings.losses[i];
    data::TargetRule rule{
        .target = *target, .ignore_index = loss.ignore_index(), .is_whole = loss.takes_integers()};
    rule.sums_to_one = dataset_.usage().targets[*target].kind == data::TargetUsage::Kind::probabilities;
    if (dataset_.spec().targets[*target].holds_classes())
      rule.classes = forward.losses[i].output.shape()[dataset_.predicts_tokens() ? 2 : 1];
    if (rule.sums_to_one || loss.task() == nn::Task::binary_classification) rule.values = config::zero_to_one;
    add_rule(rules.targets, rule);
  }
  return rules;
}

std::vector<data::IdRule> BatchFeeder::id_rules(const nn::Trace& trace) const {
  std::vector<data::IdRule> rules;
  for (size_t input = 0; input < trace.inputs.size(); ++input) {
    const nn::Trace::IdUse* smallest = nullptr;
    for (const nn::Trace::IdUse& use : trace.id_uses) {
      if (!trace.graph.ancestors({use.ids.id()})[trace.inputs[input].second.id()]) continue;
      if (smallest == nullptr || use.num_embeddings < smallest->num_embeddings) smallest = &use;
    }
    if (smallest == nullptr) continue;
    const std::string place = model_.settings.model.place_of(smallest->path).to_string();
    rules.push_back(
        {input, smallest->num_embeddings,
         fmt::format("the embedding {}({})", smallest->path.empty() ? "" : smallest->path + " ", place)});
  }
  return rules;
}

}  // namespace trainer::engine
