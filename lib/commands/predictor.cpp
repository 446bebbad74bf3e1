#include "commands/predictor.hpp"

#include <algorithm>

namespace trainer::commands {

Predictor::Predictor(const TrainedModel& trained, runtime::Backend& backend, data::Dataset& dataset,
                     Options options, comm::Communicator& world)
    : trained_(trained),
      options_(std::move(options)),
      world_(world),
      model_(trained.settings(), backend, world) {
  std::optional<nn::Reference> layer;
  if (options_.layer) {
    layer.emplace("--layer", *options_.layer);
    options_.heads = {trained.settings().losses.size()};
  }
  world.together([&] {
    using enum engine::BatchFeeder::Purpose;
    const auto& split = options_.split;
    inference_
        .emplace(model_, dataset, split ? "data." + *split : "the inputs", split ? evaluation : prediction,
                 engine::Inference::Readback{options_.heads, split.has_value(), layer})
        .prepare();
    dataset.enforce(inference_->rules());
  });
  trained.load_into(model_, dataset.spec().inputs);
  for (const size_t head : options_.heads) heads_.push_back(describe(head));
}

// `loss.output` can pick another layer's output, whose values are features, not logits.
bool Predictor::gives_trained_output(size_t loss) const {
  if (options_.layer) return false;
  const run::ResolvedConfig stored = run::stored_config(trained_.checkpoint(), 1);
  graph::Graph graph;
  engine::Forward forward = inference_->feeder().forward(graph, inference_->feeder().spec(1), {});
  const graph::Value model_output = forward.trace.calls.back().output;
  return std::ranges::any_of(stored.settings.losses, [&](const nn::Loss& other) {
    return other.select_output(forward.trace, model_output).id() == forward.losses[loss].output.id();
  });
}

predict::Head Predictor::describe(size_t loss) const {
  const Settings& settings = trained_.settings();
  bool is_trained = false;
  world_.on_first([&] { is_trained = gives_trained_output(loss); });
  predict::Head head{.name = options_.layer ? "" : settings.losses[loss].name(),
                     .shape = inference_->output_shape(loss)};
  if (!world_.broadcast(is_trained)) return head;
  head.task = settings.losses[loss].task();
  head.has_label = options_.split && settings.losses[loss].has_metrics();
  world_.together([&] {
    const Strings& targets = settings.data.target_names();
    if (targets.empty()) return;
    if (const auto target = settings.losses[loss].data_target(targets))
      head.target = trained_.metadata().target(*target);
  });
  return head;
}

predict::Prediction Predictor::pick(const data::Batch& batch, const engine::Inference::Result& result,
                                    int64_t position) const {
  predict::Prediction prediction{.loss = static_cast<float>(engine::Inference::loss_of(result, position)),
                                 .placement = batch.placements[position]};
  for (size_t i = 0; i < heads_.size(); ++i) {
    const size_t loss = options_.heads[i];
    prediction.outputs.push_back(predict::Output::of_sample(result[loss].output, position));
    std::span<const float>& label = prediction.labels.emplace_back();
    if (!heads_[i].has_label) continue;
    const auto target = inference_->feeder().target_of(loss);
    const std::span<const float> all =
        target ? std::span(batch.targets[*target].values) : result[loss].target.as<float>();
    label = all.subspan(position * (all.size() / batch.size()), all.size() / batch.size());
  }
  return prediction;
}

void Predictor::run(const Visit& visit, const std::function<void()>& after_round) {
  // A split is transformed as in an evaluation.
  const std::optional<int64_t> epoch =
      options_.split.value_or("train") == "train" ? std::nullopt : std::optional(0);
  for (engine::Inference::Pass pass(*inference_, "predict", epoch, world_); !pass.is_over(); after_round()) {
    pass.run_round([&](int64_t first, const data::Batch& batch, const engine::Inference::Result& result) {
      for (int64_t i = 0; i < batch.size(); ++i) visit(first + i, pick(batch, result, i), batch, i);
    });
  }
}

}  // namespace trainer::commands
