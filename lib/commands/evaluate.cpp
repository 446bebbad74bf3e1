#include "base/log.hpp"
#include "commands/commands.hpp"
#include "commands/trained_model.hpp"
#include "config/yaml.hpp"
#include "engine/job.hpp"
#include "run/evaluation_record.hpp"

namespace trainer::commands {
namespace {

/// Collective. `state` and `is_average` matter on the first rank only.
void score(engine::Job& job, const std::string& split, const state::TrainerState& state, bool is_average,
           comm::Communicator& world) {
  const metrics::Evaluation evaluation = job.evaluators.at(split).run(job.metadata).value();
  world.on_first([&] {
    for (const metrics::ClassReport& report : evaluation.class_reports)
      log::info("{}", format_classes(report));
    for (const std::string& warning : evaluation.warnings) log::warning("{}", warning);
    log::result(to_json(run::record_of(evaluation, split, state, is_average)) + "\n");
  });
}

void evaluate_checkpoint(const EvalRequest& request, comm::Communicator& world,
                         const MakeBackend& make_backend) {
  const TrainedModel trained(request, world);
  world.on_first([&] { require_split(trained.settings().data, request.split); });
  const std::unique_ptr<runtime::Backend> backend = make_backend(trained.settings().device, world);
  engine::Job job(trained.settings(), {request.split}, std::nullopt, trained.metadata(), world, *backend);
  trained.load_into(job.model, job.datasets.at(request.split).spec().inputs);
  score(job, request.split, world.is_first() ? trained.checkpoint().state : state::TrainerState(),
        trained.uses_average(), world);
}

/// A config that is only scored needs no keys for training.
config::Node tree_for_scoring(const EvalRequest& request) {
  config::Node tree = new_layers(request.configs, request.overrides).resolve();
  const config::Node stand_ins =
      config::parse_yaml("{output_dir: ., optimizer: {type: sgd}, train: {steps: 1, batch_size: 32}}", {});
  for (const config::Node& block : stand_ins.children) {
    config::Node* given = tree.find(block.key);
    if (given == nullptr) given = &tree.set(block.key, block);
    for (const config::Node& key : block.children) {
      if (given->is_map() && given->find(key.key) == nullptr &&
          (key.key != "steps" || given->find("epochs") == nullptr))
        given->set(key.key, key);
    }
  }
  return tree;
}

void evaluate_config(const EvalRequest& request, comm::Communicator& world, const MakeBackend& make_backend) {
  std::optional<run::ResolvedConfig> configured;
  world.on_first([&] {
    require_split(configured.emplace(tree_for_scoring(request), world.size()).settings.data, request.split);
  });
  const Settings settings = run::broadcast_settings(configured ? &*configured : nullptr, world);
  const std::unique_ptr<runtime::Backend> backend = make_backend(settings.device, world);
  // Classes, categories and means come from train.
  data::DatasetMetadata metadata;
  if (settings.data.owner_of(request.split) != "train")
    engine::open_datasets(settings, {"train"}, metadata, world, backend->loader_threads(true));
  engine::Job job(settings, {request.split}, std::nullopt, std::move(metadata), world, *backend);
  const nn::WeightsFiles& files = job.evaluators.at(request.split).inference.weights_files();
  if (files.empty()) log::warning("the model has no weights file, so this scores its random initial weights");
  const state::StateDict state_dict = job.model.state_dict();
  state_dict.on_first([&] {
    state_dict.initialize(nn::open_weights(files, job.model.tensors), settings.seed);
    state_dict.load_bases({});
  });
  score(job, request.split, {}, false, world);
}

}  // namespace

void evaluate(const EvalRequest& request, comm::Communicator& world, const MakeBackend& make_backend) {
  (request.configs.empty() ? evaluate_checkpoint : evaluate_config)(request, world, make_backend);
}

}  // namespace trainer::commands
