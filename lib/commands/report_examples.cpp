#include "commands/report_examples.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/names.hpp"
#include "commands/predictor.hpp"
#include "commands/thumbnails.hpp"
#include "engine/datasets.hpp"
#include "predict/columns.hpp"
#include "predict/masks.hpp"
#include "state/checkpoint_folder.hpp"

namespace trainer::commands {
namespace {

using report::Examples;

bool has_one_value_per_class(const predict::Head& head) {
  return !head.shape.empty() && element_count(head.shape) == head.shape[0];
}

/// Its id, or else the last two parts of its path.
std::string short_name(const data::Dataset& dataset, int64_t index) {
  const data::Source::Name name = dataset.name(index);
  const Path path = name.shown;
  return name.id.value_or(dataset.decodes_images() ? path.parent_path().filename() / path.filename()
                                                   : path.filename());
}

/// Collects the examples as a split goes by.
class ExampleCollector {
 public:
  ExampleCollector(const Settings& settings, const data::Dataset& dataset,
                   const std::vector<predict::Head>& heads, Examples& examples)
      : settings_(settings), dataset_(dataset), heads_(heads), examples_(examples) {
    constexpr int64_t max_scores = 20'000'000;
    for (const predict::Head& head : heads) {
      std::vector<Examples::Ranking>& classes =
          examples.heads.emplace_back(Examples::Head{head.name}).classes;
      if (!head.has_label || head.task == nn::Task::regression || !has_one_value_per_class(head) ||
          head.shape[0] * dataset.size() > max_scores)
        continue;
      // Of two classes only class 1 is ranked.
      const bool is_yes_or_no = head.shape[0] == (head.task == nn::Task::classification ? 2 : 1);
      for (int64_t c = is_yes_or_no ? 1 : 0; c < (is_yes_or_no ? 2 : head.shape[0]); ++c)
        classes.push_back({name_of(head, c)});
    }
  }

  void add(int64_t index, const predict::Prediction& prediction, const data::Batch& batch, int64_t position) {
    constexpr size_t most_worst = 16;
    constexpr int64_t most_masks = 6;
    for (size_t i = 0; i < heads_.size(); ++i)
      add_scores(heads_[i], prediction.outputs[i].values, prediction.labels[i], examples_.heads[i].classes);
    if (index % ceil_div(dataset_.size(), most_masks) == 0) add_masks(index, prediction, batch, position);
    std::vector<Examples::Scored>& worst = examples_.worst;
    const auto place =
        std::ranges::upper_bound(worst, prediction.loss, std::greater(), &Examples::Scored::loss);
    if (std::isnan(prediction.loss) || (worst.size() == most_worst && place == worst.end())) return;
    worst.insert(place, describe(index, prediction, batch, position));
    if (worst.size() > most_worst) worst.pop_back();
  }

 private:
  static void add_scores(const predict::Head& head, std::span<const float> logits,
                         std::span<const float> label, std::vector<Examples::Ranking>& classes) {
    if (classes.empty()) return;
    if (head.task == nn::Task::binary_classification) {
      for (size_t c = 0; c < classes.size(); ++c) classes[c].scores.emplace_back(logits[c], label[c] > 0.5F);
      return;
    }
    const auto truth = static_cast<size_t>(
        label.size() == 1 ? std::lround(label[0]) : std::ranges::max_element(label) - label.begin());
    if (truth >= logits.size()) return;
    if (classes.size() == 1) return void(classes[0].scores.emplace_back(logits[1] - logits[0], truth == 1));
    const std::vector<float> probabilities = probabilities_of(head, logits);
    for (size_t c = 0; c < classes.size(); ++c) classes[c].scores.emplace_back(probabilities[c], truth == c);
  }

  void add_masks(int64_t index, const predict::Prediction& prediction, const data::Batch& batch,
                 int64_t position) {
    for (size_t i = 0; i < heads_.size() && find_picture(batch.spec); ++i) {
      if (!gives_masks(heads_[i])) continue;
      const formats::Mask mask = mask_of(prediction.outputs[i]);
      const std::span<const float> truth = prediction.labels[i];
      if (truth.size() != mask.values.size()) continue;
      const Shape shape{mask.height, mask.width};
      examples_.masks.push_back({short_name(dataset_, index),
                                 {thumbnail_of_input(dataset_, batch, position),
                                  thumbnail_of_mask({shape, {truth.begin(), truth.end()}}),
                                  thumbnail_of_mask({shape, {mask.values.begin(), mask.values.end()}})}});
    }
  }

  Examples::Scored describe(int64_t index, const predict::Prediction& prediction, const data::Batch& batch,
                            int64_t position) const {
    Strings labels;
    Strings predictions;
    for (size_t i = 0; i < heads_.size(); ++i) {
      if (!heads_[i].has_label || !has_one_value_per_class(heads_[i])) continue;
      labels.push_back(describe_label(heads_[i], prediction.labels[i]));
      predictions.push_back(describe_output(heads_[i], prediction.outputs[i].values));
    }
    Examples::Scored sample{short_name(dataset_, index), join(labels, "; "), join(predictions, "; "),
                            prediction.loss};
    if (find_picture(batch.spec)) sample.image = thumbnail_of_input(dataset_, batch, position);
    if (dataset_.text() != nullptr && settings_.tokenizer) {
      const std::vector<int64_t> ids =
          dataset_.source().read_input(0, dataset_.selection().rows[index]).ids();
      sample.content = composed(
          settings_.tokenizer->tokenizer().decode(std::vector<tokenizer::Id>(ids.begin(), ids.end())));
    }
    return sample;
  }

  const Settings& settings_;
  const data::Dataset& dataset_;
  const std::vector<predict::Head>& heads_;
  Examples& examples_;
};

std::vector<Examples::Strip> augment_some(data::Dataset& train) {
  constexpr int64_t samples = 4;
  constexpr int64_t epochs = 5;
  const bool is_augmented = std::ranges::any_of(
      train.selection().transforms,
      [](const data::TransformStep& step) { return step.unaugmented != data::Unaugmented::same; });
  if (!is_augmented || !find_picture(train.spec())) return {};
  train.enforce({});
  train.thin_out(samples);
  std::vector<Examples::Strip> strips;
  for (uint32_t index = 0; index < train.size(); ++index) {
    Examples::Strip& strip = strips.emplace_back(Examples::Strip{short_name(train, index)});
    for (int64_t epoch = 0; epoch < epochs; ++epoch)
      strip.images.push_back(thumbnail_of_input(train, train.load(std::array{index}, epoch), 0));
  }
  return strips;
}

void score_split(const TrainedModel& trained, const std::string& split, data::Dataset& dataset,
                 runtime::Backend& backend, comm::Communicator& world, Examples& examples) {
  // Rows of numbers take next to no time, but an image or a text may take a tenth of a second.
  const bool is_quick =
      dataset.text() == nullptr && std::ranges::none_of(dataset.spec().inputs, &data::TensorSpec::is_image);
  const int64_t all = dataset.size();
  dataset.thin_out(is_quick ? 100'000 : 1'000);
  Predictor predictor(trained, backend, dataset,
                      {.heads = nn::heads_of(trained.settings().losses), .split = split}, world);
  ExampleCollector collector(trained.settings(), dataset, predictor.heads(), examples);
  predictor.run(std::bind_front(&ExampleCollector::add, &collector));
  examples.note = fmt::format(
      "These come from the weights of step {}, on {} of data.{}.", trained.checkpoint().state.step,
      dataset.size() == all ? "all " + count_of(all, "sample")
                            : fmt::format("{} of the {} samples", dataset.size(), all),
      split);
}

Examples gather(const Path& run_directory, comm::Communicator& world, const MakeBackend& make_backend) {
  // The report may be made on another machine than the run.
  const TrainedModel trained(UseRequest{run_directory,
                                        {"device=auto", "threads=auto", "distributed.backend=auto"},
                                        false,
                                        exists(state::CheckpointFolder(run_directory).best())},
                             world);
  const Settings& settings = trained.settings();
  const std::string split = settings.data.exemplar();
  const std::unique_ptr<runtime::Backend> backend = make_backend(settings.device, world);
  data::DatasetMetadata metadata = trained.metadata();
  Examples examples;
  if (settings.data.source_of("train").max_length && !metadata.classifies_text) return examples;
  Strings splits{split};
  if (split != "train" && !settings.data.transforms_of("train").empty())
    splits.insert(splits.begin(), "train");
  engine::Datasets datasets =
      engine::open_datasets(settings, splits, metadata, world, backend->loader_threads(true));
  data::Dataset& scored = datasets.at(split);
  if (scored.text() == nullptr || scored.text()->samples_per_row() == 0)
    score_split(trained, split, scored, *backend, world, examples);
  if (datasets.contains("train")) examples.augmented = augment_some(datasets.at("train"));
  return examples;
}

}  // namespace

Examples gather_examples(const Path& run_directory, comm::Communicator& world,
                         const MakeBackend& make_backend) {
  if (state::CheckpointFolder(run_directory).is_empty()) return {};
  std::string cause;
  {
    const log::Silence silence;
    try {
      return gather(run_directory, world, make_backend);
    } catch (const SharedFailure&) {
      cause = silence.error();
    } catch (const InputError& error) {
      cause = error.what();
    }
  }
  log::warning("the report shows no samples: {}", cause);
  return {.note = "No samples are shown: " + cause};
}

}  // namespace trainer::commands
