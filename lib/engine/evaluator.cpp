#include "engine/evaluator.hpp"

namespace trainer::engine {
namespace {

/// With `any_size`, outputs have the size of each sample's image, so a regression pools their pixels.
metrics::Task task_of(const nn::Loss& loss, const Shape& sample, bool any_size) {
  if (!loss.has_metrics()) return {metrics::Task::Kind::unknown, element_count(sample)};
  switch (loss.task()) {
    case nn::Task::classification: return metrics::Task::multiclass(sample, loss.ignore_index().value_or(-1));
    case nn::Task::binary_classification: return metrics::Task::multilabel(sample);
    case nn::Task::regression: break;
  }
  return metrics::Task::regression(any_size ? Shape() : sample);
}

std::string warn_of_only_prediction(const std::string& split, const std::string& class_name,
                                    const metrics::Head& head) {
  const bool has_class_weights = head.task.kind == metrics::Task::Kind::multiclass;
  return fmt::format(
      "every prediction{} on data.{} is class {}, so its accuracy is just that class's share; train for "
      "longer{}",
      head.name.empty() ? "" : " of " + head.name, split, class_name,
      fmt::format(", or give rare classes more weight with {}.{}: balanced", dotted("loss", head.name),
                  has_class_weights ? "class_weights" : "pos_weight"));
}

}  // namespace

Evaluator::Evaluator(DeviceModel& model, const std::string& split, const data::Dataset& dataset)
    : inference(model, dataset, "data." + split, BatchFeeder::Purpose::evaluation,
                {nn::heads_of(model.settings.losses)}),
      settings_(model.settings),
      split_(split),
      world_(model.world),
      loss_of_head_(nn::heads_of(settings_.losses)) {
  for (const size_t i : loss_of_head_) {
    const nn::Loss& loss = settings_.losses[i];
    const bool any_size =
        inference.feeder().target_of(i) ? settings_.data.has_masks() : dataset.decodes_images();
    const Shape& output = inference.output_shape(i);
    const bool is_language = inference.feeder().target_of(i) && dataset.predicts_tokens();
    heads_.push_back({loss.name(), is_language ? metrics::Task{metrics::Task::Kind::language, output.back()}
                                               : task_of(loss, output, any_size)});
  }
  check_requests(settings_.eval.metrics, heads_);
  // A split that is too large for a metric is refused now, not after an epoch of training.
  new_scorers();
}

std::vector<metrics::Scorer> Evaluator::new_scorers() const {
  std::vector<metrics::Scorer> scorers;
  scorers.reserve(heads_.size());
  for (const metrics::Head& head : heads_)
    scorers.emplace_back(head, settings_.eval.metrics, inference.feeder().dataset().size());
  return scorers;
}

Strings Evaluator::metric_names() const {
  Strings names{"loss"};
  for (const metrics::Head& head : heads_) {
    if (!head.name.empty()) names.push_back(dotted(head.name, "loss"));
    for (std::string& name : available_metrics(head)) names.push_back(std::move(name));
  }
  return names;
}

std::string Evaluator::default_metric() const {
  return heads_.size() == 1 || heads_[0].name.empty() ? default_monitor(heads_[0]) : "loss";
}

std::optional<metrics::Evaluation> Evaluator::run(const data::DatasetMetadata& metadata,
                                                  const std::function<bool()>& should_stop) {
  // The train split is evaluated without its augmentation. Other splits get theirs, with the same draws each
  // time.
  Inference::Pass pass(inference, split_, split_ == "train" ? std::nullopt : std::optional<int64_t>(0),
                       world_);
  std::vector<metrics::Scorer> scorers = new_scorers();
  Totals totals(2 * settings_.losses.size());
  while (!pass.is_over()) {
    if (should_stop()) return std::nullopt;
    // A batch is summed on its own first, so that it adds the same term whichever rank has it.
    Totals of_batch(totals.size());
    pass.run_round([&](int64_t /*first*/, const data::Batch& batch, const Inference::Result& result) {
      add_batch(batch, result, scorers, of_batch);
    });
    for (size_t i = 0; i < totals.size(); ++i) totals[i] += of_batch[i];
    if (!settings_.train.reproducible) continue;
    // As in training, the batches are then added in order, with the total so far on the first rank.
    for (metrics::Scorer& scorer : scorers) scorer.reduce_to_first(world_);
    world_.sum(std::span(totals));
    if (!world_.is_first()) totals.assign(totals.size(), 0);
  }
  world_.sum(std::span(totals));

  metrics::Evaluation evaluation{inference.feeder().dataset().size(), {{"loss", total_loss(totals)}}};
  for (size_t head = 0; head < heads_.size(); ++head) {
    const size_t i = loss_of_head_[head];
    if (!heads_[head].name.empty())
      evaluation.metrics.emplace_back(dotted(heads_[head].name, "loss"), totals[2 * i] / totals[2 * i + 1]);
    add_results(head, scorers[head].compute(world_), metadata, evaluation);
  }
  return evaluation;
}

void Evaluator::add_batch(const data::Batch& batch, const Inference::Result& result,
                          std::vector<metrics::Scorer>& scorers, Totals& totals) const {
  for (size_t head = 0; head < heads_.size(); ++head) {
    const Inference::LossResult& loss = result[loss_of_head_[head]];
    const auto target = inference.feeder().target_of(loss_of_head_[head]);
    std::span<const float> targets =
        target ? std::span(batch.targets[*target].values) : loss.target.as<float>();
    std::vector<float> labels;
    if (const metrics::Task& task = heads_[head].task;
        task.kind == metrics::Task::Kind::multiclass &&
        !(target && batch.spec.targets[*target].holds_classes()))
      targets = labels = metrics::likeliest_classes(targets, batch.size(), task.outputs);
    scorers[head].update({batch.size(), loss.output.as<float>(), targets, loss.token_sums});
  }
  for (size_t i = 0; i < result.size(); ++i) {
    totals[2 * i] += result[i].sum;
    totals[2 * i + 1] += result[i].divisor;
  }
}

// As in training, a loss without a single valid target adds nothing. If none has one, there is no total.
double Evaluator::total_loss(const Totals& totals) const {
  std::optional<double> total;
  for (size_t i = 0; i < settings_.losses.size(); ++i) {
    if (totals[2 * i + 1] > 0)
      total = total.value_or(0) + settings_.losses[i].weight() * totals[2 * i] / totals[2 * i + 1];
  }
  return total.value_or(NAN);
}

void Evaluator::add_results(size_t head, metrics::Scorer::Result result,
                            const data::DatasetMetadata& metadata, metrics::Evaluation& evaluation) const {
  const auto position = inference.feeder().target_of(loss_of_head_[head]);
  const data::TargetMetadata target =
      position ? metadata.target(inference.feeder().dataset().spec().targets[*position].name)
               : data::TargetMetadata();
  evaluation.metrics.insert(evaluation.metrics.end(), result.metrics.begin(), result.metrics.end());
  if (const auto only = result.only_prediction)
    evaluation.warnings.push_back(warn_of_only_prediction(split_, target.class_name(*only), heads_[head]));
  if (!result.class_report) return;
  auto& classes = evaluation.class_reports.emplace_back(std::move(*result.class_report)).classes;
  for (size_t i = 0; i < std::min(classes.size(), target.classes.size()); ++i)
    classes[i].name = target.classes[i];
}

}  // namespace trainer::engine
