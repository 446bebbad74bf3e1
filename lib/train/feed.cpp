#include "train/feed.hpp"

#include <algorithm>

namespace trainer::train {
namespace {

bool has_targets(const data::Layout& layout) { return element_count(layout.target) > 0; }

}  // namespace

Feed::Feed(Network& network, const data::Dataset& dataset, int64_t batch_size, bool partners)
    : network_(network),
      dataset_(dataset),
      largest_batch_(std::min(batch_size, dataset.size())),
      inputs_(network.storage.add_buffer("batches", true)),
      targets_(network.storage.add_buffer("batches", true)) {
  if (!partners) return;
  partners_ = {network.storage.add_buffer("batches", true), network.storage.add(network.exchange, {{1}}),
               network.storage.add(network.exchange, {{1}})};
}

graph::Variable Feed::inputs(const data::Layout& layout) const {
  return network_.storage.fit(inputs_, {channels_last(with_batch(layout.size, layout.input))});
}

graph::Variable Feed::targets(graph::BufferId buffer, const data::Layout& layout) const {
  const bool classes = network_.settings.losses[0].task() == model::Task::classification;
  return network_.storage.fit(
      buffer, {{layout.size, element_count(layout.target)}, classes ? DType::i32 : DType::f32});
}

Forward Feed::forward(graph::Graph& graph, const data::Layout& layout, model::Mode mode) const {
  mode.precision = network_.settings.train.precision;
  Forward result{{graph, network_.tensors, std::move(mode)}};
  const graph::Value output = network_.settings.model.apply(result.trace, graph.load(inputs(layout)));
  for (const model::Loss& loss : network_.settings.losses) {
    const graph::Value judged = result.outputs.emplace_back(loss.judged_output(result.trace, output));
    if (!has_targets(layout)) continue;
    loss.check_fit(judged.type(), layout.target);
    graph::Value sum = loss.sum(judged, graph.load(targets(targets_, layout)));
    if (partners_) {
      const graph::Value own = sum * graph.load(partners_->own_share);
      const graph::Value other = loss.sum(judged, graph.load(targets(partners_->targets, layout)));
      sum = own + other * graph.load(partners_->other_share);
    }
    result.loss_sums.push_back(sum);
  }
  return result;
}

void Feed::write(const data::Batch& batch) {
  if (batch.size == 0) return;
  network_.backend.write(inputs(batch), std::as_bytes(std::span(batch.inputs)));
  if (has_targets(batch)) write_targets(targets(targets_, batch), batch.targets);
  if (!partners_) return;
  write_targets(targets(partners_->targets, batch), batch.partner_targets);
  network_.backend.set(partners_->own_share, batch.own_share);
  network_.backend.set(partners_->other_share, 1 - batch.own_share);
}

void Feed::write_targets(const graph::Variable& variable, const std::vector<float>& values) {
  if (variable.type.dtype == DType::f32)
    return network_.backend.write(variable, std::as_bytes(std::span(values)));
  classes_.assign(values.begin(), values.end());
  network_.backend.write(variable, std::as_bytes(std::span(classes_)));
}

data::TargetRule Feed::target_rule(const graph::Values& outputs) const {
  const std::vector<model::Loss>& losses = network_.settings.losses;
  data::TargetRule rule{.ignore_index = losses[0].ignore_index()};
  for (size_t i = 0; i < losses.size(); ++i) {
    const int64_t classes = outputs[i].type().channels();
    if (losses[i].task() == model::Task::classification)
      rule.classes = i == 0 ? classes : std::min(rule.classes, classes);
    if (losses[i].task() == model::Task::binary_classification) rule.values = config::zero_to_one;
  }
  return rule;
}

}  // namespace trainer::train
