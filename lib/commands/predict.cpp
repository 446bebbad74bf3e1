#include <algorithm>
#include <numeric>

#include "base/log.hpp"
#include "commands/predict_inputs.hpp"
#include "commands/predictor.hpp"
#include "engine/datasets.hpp"
#include "predict/predictions.hpp"

namespace trainer::commands {
namespace {

using Files = data::Unlabelled::Files;

/// The losses whose outputs are written: the one that --head names, or all heads for a table, or else the
/// first.
std::vector<size_t> choose_heads(const PredictRequest& request, const std::vector<nn::Loss>& losses) {
  std::vector<size_t> heads = nn::heads_of(losses);
  Strings names;
  for (const size_t head : heads) {
    if (losses[head].name().empty()) continue;
    if (losses[head].name() == request.head) return {head};
    names.push_back(losses[head].name());
  }
  if (request.head) refuse("--head: no loss is named {}; {}", *request.head, suggest(*request.head, names));
  if (heads.size() == 1 || request.layer || predict::Predictions::holds_several_heads(request.output))
    return heads;
  log::info("{} gets the output of the first loss; --head chooses among {}", request.output.string(),
            join(names));
  return {heads[0]};
}

/// Collective.
void predict_all(Predictor& predictor, predict::Predictions& predictions, comm::Communicator& world) {
  int64_t written = 0;
  Strings own;
  predictor.run([&](int64_t index, const predict::Prediction& prediction, const data::Batch& /*batch*/,
                    int64_t /*position*/) { own.push_back(predictions.encode(index, prediction)); },
                [&] {
                  const Strings all = world.concatenate(std::exchange(own, {}));
                  world.on_first([&] {
                    for (const std::string& encoded : all) predictions.write(written++, encoded);
                  });
                });
}

data::Selection select_all(const data::SourcePointer& inputs, const data::Usage& usage,
                           const data::Splits& splits) {
  data::Selection all{.source = inputs,
                      .rows = data::Indices(inputs->size()),
                      .usage = usage,
                      .transforms = splits.transforms_of(splits.exemplar()),
                      .skip_key = splits.skip_key(splits.exemplar())};
  std::iota(all.rows.begin(), all.rows.end(), 0);
  return all;
}

data::Unlabelled::Options reading_options(const PredictRequest& request, const TrainedModel& trained) {
  const data::Splits& splits = trained.settings().data;
  std::optional<formats::AxisOrder> layout = request.layout;
  for (const std::string& split : {splits.exemplar(), std::string("train")}) {
    if (!layout) layout = splits.source_of(split).layout;
  }
  return {request.decimal, layout, splits.standardizes() && !trained.metadata().means.empty(),
          splits.missing(splits.exemplar()), splits.source_of("train").date_order};
}

void refuse_replacing_inputs(const std::vector<Path>& paths, const Path& output,
                             const TrainedModel& trained) {
  for (const Path& path : paths) {
    if (same_file(formats::file_of_array(path), output))
      refuse("--output {} is one of the inputs", output.string());
  }
  trained.configured().refuse_replacing_input(output);
}

/// Collective: finds the images among the files.
void list_images(std::vector<Files>& inputs, const Path& output, const TrainedModel& trained,
                 comm::Communicator& world) {
  for (Files& files : inputs) {
    files.images = engine::broadcast_listing(
        [&] {
          refuse_replacing_inputs(files.paths, output, trained);
          return data::Unlabelled::list(files, trained.metadata());
        },
        world);
  }
}

/// Collective.
data::SourcePointer open_files(const PredictRequest& request, const NamedPaths& named,
                               const TrainedModel& trained, const data::Usage& usage, int threads,
                               comm::Communicator& world) {
  std::vector<Files> files;
  world.together([&] { files = assign_paths(request.inputs, named, usage.inputs); });
  list_images(files, request.output, trained, world);
  std::shared_ptr<data::Unlabelled> inputs;
  world.together([&] {
    inputs = std::make_shared<data::Unlabelled>(std::move(files), trained.metadata(),
                                                reading_options(request, trained));
  });
  const data::Splits& splits = trained.settings().data;
  if (splits.skips_unreadable(splits.exemplar())) {
    data::Selection readable = select_all(inputs, usage, splits);
    engine::drop_unreadable(readable, "the inputs", world, threads);
    inputs->keep(readable.rows);
  }
  return inputs;
}

/// Collective. One file of text gives all of the model's inputs.
data::SourcePointer open_texts(const PredictRequest& request, const NamedPaths& named,
                               const TrainedModel& trained, const data::Usage& usage,
                               comm::Communicator& world) {
  world.on_first([&] {
    if (request.inputs.empty() || !named.empty()) refuse("give a file of text, with no NAME= before it");
    refuse_replacing_inputs(request.inputs, request.output, trained);
  });
  data::SourcePointer inputs;
  world.together([&] {
    inputs = trained.settings().data.source_of("train").open_text(request.inputs, usage,
                                                                  trained.metadata().classifies_text);
  });
  return inputs;
}

/// Collective.
data::Dataset open_inputs(const PredictRequest& request, const NamedPaths& named, const TrainedModel& trained,
                          int threads, comm::Communicator& world) {
  const Settings& settings = trained.settings();
  settings.data.compare_with_train(settings.data.exemplar());
  data::Usage usage;
  world.together([&] { usage.inputs = settings.model.input_usage(settings.data.input_names()); });
  const data::SourcePointer inputs = settings.data.source_of("train").open_text
                                         ? open_texts(request, named, trained, usage, world)
                                         : open_files(request, named, trained, usage, threads, world);
  std::optional<data::Dataset> dataset;
  world.together([&] { dataset.emplace(select_all(inputs, usage, settings.data), settings.seed); });
  return std::move(*dataset);
}

/// Collective.
data::Dataset open_split(const PredictRequest& request, const NamedPaths& named, const TrainedModel& trained,
                         int threads, comm::Communicator& world) {
  const std::string& split = request.split.value();
  world.on_first([&] {
    if (!request.inputs.empty() || !named.empty()) refuse("give inputs or --split, not both");
    require_split(trained.settings().data, split);
    refuse_replacing_inputs({}, request.output, trained);
  });
  data::DatasetMetadata metadata = trained.metadata();
  data::Dataset dataset =
      std::move(engine::open_datasets(trained.settings(), {split}, metadata, world, threads).at(split));
  world.on_first([&] {
    if (dataset.predicts_tokens())
      refuse("--split is for models that predict a label; a language model has eval and generate");
    if (dataset.text() != nullptr && dataset.text()->samples_per_row() > 0)
      refuse("--split needs one sample in each row; add data.{}.packing=false",
             trained.settings().data.owner_of(split));
  });
  return dataset;
}

/// Empty if no sample has an id.
std::string id_column_of(const data::Dataset& dataset, const data::DatasetMetadata& metadata) {
  for (int64_t index = 0; !metadata.id_column.empty() && index < dataset.size(); ++index) {
    if (dataset.name(index).id) return metadata.id_column;
  }
  return "";
}

}  // namespace

void predict(const PredictRequest& request, comm::Communicator& world, const MakeBackend& make_backend) {
  const Stopwatch stopwatch;
  // Only the checkpoint can tell NAME=FILE from KEY=VALUE.
  std::optional<state::Checkpoint> checkpoint = TrainedModel::open(request, world);
  const data::TensorSpecs trained_on =
      engine::broadcast_metadata(checkpoint ? &checkpoint->run_metadata.dataset : nullptr, world).inputs;
  UseRequest use = static_cast<const UseRequest&>(request);
  NamedPaths named;
  world.together([&] { named = take_named_paths(use.overrides, trained_on); });
  const TrainedModel trained(use, std::move(checkpoint), world);
  const Settings& settings = trained.settings();
  Predictor::Options options{.layer = request.layer, .split = request.split};
  world.together([&] { options.heads = choose_heads(request, settings.losses); });
  const std::unique_ptr<runtime::Backend> backend = make_backend(settings.device, world);
  data::Dataset dataset = (request.split ? open_split : open_inputs)(request, named, trained,
                                                                     backend->loader_threads(true), world);
  Predictor predictor(trained, *backend, dataset, std::move(options), world);
  const predict::Predictions::Subject subject{request.output,
                                              dataset,
                                              predictor.heads(),
                                              id_column_of(dataset, trained.metadata()),
                                              request.split.has_value(),
                                              request.keeps_own_size};
  std::unique_ptr<predict::Predictions> predictions;
  world.together([&] { predictions = predict::Predictions::choose(subject); });
  world.on_first([&] { predictions->begin(); });
  predict_all(predictor, *predictions, world);
  world.on_first([&] { predictions->finish(); });
  log::info("wrote {} to {} in {}", count_of(dataset.size(), "prediction"), request.output.string(),
            format_duration(stopwatch.seconds()));
}

}  // namespace trainer::commands
