#include "train/network.hpp"

#include <algorithm>

namespace trainer::train {

Feed::Feed(Network& network, const data::Dataset& dataset, int64_t batch_size)
    : network_(network), dataset_(dataset) {
  const int64_t rows = std::min(batch_size, dataset.size());
  const bool classes = network.settings.losses[0].task() == model::Task::classification;
  inputs_ = network.storage.add(network.batches, {channels_last(with_batch(rows, dataset.input_shape()))});
  targets_ = network.storage.add(
      network.batches, {{rows, element_count(dataset.target_shape())}, classes ? DType::i32 : DType::f32});
}

Forward Feed::forward(graph::Graph& graph, int64_t batch_size, model::Mode mode) const {
  mode.precision = network_.settings.train.precision;
  Forward result{{graph, network_.tensors, std::move(mode)}};
  const graph::Value output =
      network_.settings.model.apply(result.trace, graph.load(inputs_.with_rows(batch_size)));
  const graph::Value targets = graph.load(targets_.with_rows(batch_size));
  for (const model::Loss& loss : network_.settings.losses) {
    const graph::Value judged = result.outputs.emplace_back(loss.judged_output(result.trace, output));
    loss.check_fit(judged.type(), dataset_.target_shape());
    result.loss_sums.push_back(loss.sum(judged, targets));
  }
  return result;
}

void Feed::write(const data::Batch& batch) {
  network_.backend.write(inputs_.with_rows(batch.size), std::as_bytes(std::span(batch.inputs)));
  auto targets = std::as_bytes(std::span(batch.targets));
  if (targets_.type.dtype == DType::i32) {
    classes_.assign(batch.targets.begin(), batch.targets.end());
    targets = std::as_bytes(std::span(classes_));
  }
  network_.backend.write(targets_.with_rows(batch.size), targets);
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
