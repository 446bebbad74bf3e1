#include "settings/usage.hpp"

namespace trainer {

data::Usage usage_of(const Settings& settings) {
  const Strings& targets = settings.data.target_names();
  std::map<std::string, const nn::Loss*> first_readers;
  for (const nn::Loss& loss : settings.losses) {
    if (targets.empty() && !loss.names_target()) settings.data.refuse_missing_targets("train");
    const std::optional<std::string> name = loss.data_target(targets);
    if (!name) continue;
    const nn::Loss& first = *first_readers.emplace(*name, &loss).first->second;
    if (first.takes_labels() != loss.takes_labels()) {
      loss.place().refuse(fmt::format(
          "it has the same target as {}, so both must take class labels, as cross_entropy does, or neither",
          first.place().path));
    }
  }
  data::Usage usage{.inputs = settings.model.input_usage(settings.data.input_names()),
                    .convolves = settings.model.has_convolutions()};
  for (const std::string& name : targets) {
    if (!first_readers.contains(name)) continue;
    const nn::Loss& loss = *first_readers.at(name);
    usage.targets.push_back({name, loss.target_kind(), static_cast<float>(loss.ignore_index().value_or(0))});
  }
  return usage;
}

std::vector<Shape> output_shapes(const Settings& settings, const data::Dataset& dataset) {
  graph::Storage storage;
  nn::Tensors tensors(storage);
  graph::Graph graph;
  nn::Trace trace(graph, tensors,
                  {.samples_per_row = dataset.text() != nullptr ? dataset.text()->samples_per_row() : 0});
  for (const data::TensorSpec& input : dataset.spec().inputs)
    trace.inputs.emplace_back(input.name,
                              graph.load(storage.add(storage.add_buffer("batches"), input.batched(1))));
  const graph::Value model_output = settings.model.apply(trace);
  std::vector<Shape> shapes;
  shapes.reserve(settings.losses.size());
  for (const nn::Loss& loss : settings.losses)
    shapes.push_back(without_batch(loss.select_output(trace, model_output).shape()));
  return shapes;
}

std::optional<size_t> target_position(const Settings& settings, const nn::Loss& loss,
                                      const data::Usage& usage) {
  const std::optional<std::string> name = loss.data_target(settings.data.target_names());
  if (!name) return std::nullopt;
  return std::ranges::find(usage.targets, *name, &data::TargetUsage::name) - usage.targets.begin();
}

void recognise_probabilities(const Settings& settings, data::Dataset& dataset) {
  if (dataset.text() != nullptr || settings.data.has_masks()) return;
  for (size_t i = 0; i < settings.losses.size(); ++i) {
    const auto position = target_position(settings, settings.losses[i], dataset.usage());
    if (!position || !settings.losses[i].takes_probabilities_too()) continue;
    const data::TensorSpec& target = dataset.spec().targets[*position];
    if (target.holds_classes() && element_count(target.shape) > 1 &&
        target.shape == output_shapes(settings, dataset)[i])
      dataset.read_as_probabilities(*position);
  }
}

}  // namespace trainer
