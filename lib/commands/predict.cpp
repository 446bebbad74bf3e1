#include <algorithm>
#include <numeric>

#include "base/log.hpp"
#include "commands/predict_inputs.hpp"
#include "commands/trained_model.hpp"
#include "engine/datasets.hpp"
#include "engine/inference.hpp"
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
  if (heads.size() == 1 || predict::Predictions::holds_several_heads(request.output)) return heads;
  log::info("{} gets the output of the first loss; --head chooses among {}", request.output.string(),
            join(names));
  return {heads[0]};
}

void predict_all(engine::Inference& inference, const std::vector<size_t>& heads,
                 predict::Predictions& predictions, comm::Communicator& world) {
  int64_t written = 0;
  for (engine::Inference::Pass pass(inference, "predict", std::nullopt, world); !pass.is_over();) {
    Strings own;
    pass.run_round([&](int64_t first, const data::Batch& batch, const engine::Inference::Result& result) {
      for (int64_t i = 0; i < batch.size(); ++i) {
        predict::Outputs outputs;
        for (const size_t head : heads) outputs.push_back(predict::Output::of_sample(result[head].output, i));
        own.push_back(predictions.encode(first + i, outputs));
      }
    });
    const Strings all = world.concatenate(own);
    world.on_first([&] {
      for (const std::string& encoded : all) predictions.write(written++, encoded);
    });
  }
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
  return {request.decimal, layout, splits.standardizes() && !trained.metadata().means.empty()};
}

/// Whether a loss was trained on the output that this head gives. `loss.output` can pick another layer's,
/// whose values are features, not logits.
bool gives_trained_output(size_t head, const TrainedModel& trained, const engine::Inference& inference) {
  const run::ResolvedConfig stored = run::stored_config(trained.checkpoint(), 1);
  graph::Graph graph;
  engine::Forward forward = inference.feeder().forward(graph, inference.feeder().spec(1), {});
  const graph::Value model_output = forward.trace.calls.back().output;
  return std::any_of(stored.settings.losses.begin(), stored.settings.losses.end(), [&](const nn::Loss& loss) {
    return loss.select_output(forward.trace, model_output).id() == forward.losses[head].output.id();
  });
}

/// Collective.
predict::Head describe_head(size_t head, const TrainedModel& trained, const engine::Inference& inference,
                            comm::Communicator& world) {
  const nn::Loss& loss = trained.settings().losses[head];
  bool is_trained = false;
  world.on_first([&] { is_trained = gives_trained_output(head, trained, inference); });
  predict::Head described{.name = loss.name(), .shape = inference.output_shape(head)};
  if (!world.broadcast(is_trained)) return described;
  described.task = loss.task();
  world.together([&] {
    const Strings& targets = trained.settings().data.target_names();
    if (targets.empty()) return;
    if (const auto target = loss.data_target(targets)) described.target = trained.metadata().target(*target);
  });
  return described;
}

void refuse_replacing_inputs(const std::vector<Path>& paths, const Path& output,
                             const TrainedModel& trained) {
  for (const Path& path : paths) {
    if (same_file(path, output)) refuse("--output {} is one of the inputs", output.string());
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
  settings.data.compare_with_train(settings.data.exemplar());

  data::Usage usage;
  std::vector<size_t> heads;
  world.together([&] {
    usage.inputs = settings.model.input_usage(settings.data.input_names());
    heads = choose_heads(request, settings.losses);
  });
  const std::unique_ptr<runtime::Backend> backend = make_backend(settings.device, world);
  engine::DeviceModel model(settings, *backend);
  const data::SourcePointer inputs =
      settings.data.source_of("train").open_text
          ? open_texts(request, named, trained, usage, world)
          : open_files(request, named, trained, usage, backend->loader_threads(true), world);

  std::optional<data::Dataset> dataset;
  std::optional<engine::Inference> inference;
  world.together([&] {
    dataset.emplace(select_all(inputs, usage, settings.data), settings.seed);
    inference.emplace(model, *dataset, "the inputs", engine::BatchFeeder::Purpose::prediction, heads)
        .prepare();
    dataset->enforce(inference->rules());
  });
  trained.load_into(model, dataset->spec().inputs);
  predict::Predictions::Subject subject{request.output, *inputs};
  for (const size_t head : heads) subject.heads.push_back(describe_head(head, trained, *inference, world));
  std::unique_ptr<predict::Predictions> predictions;
  world.together([&] { predictions = predict::Predictions::choose(subject); });
  world.on_first([&] { predictions->begin(); });
  predict_all(*inference, heads, *predictions, world);
  world.on_first([&] { predictions->finish(); });
  log::info("wrote {} to {} in {}", count_of(inputs->size(), "prediction"), request.output.string(),
            format_duration(stopwatch.seconds()));
}

}  // namespace trainer::commands
