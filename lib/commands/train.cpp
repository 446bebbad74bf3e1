#include "base/log.hpp"
#include "commands/commands.hpp"
#include "commands/run_setup.hpp"
#include "run/mlflow_run.hpp"
#include "train/loop.hpp"
#include "train/overview.hpp"

namespace trainer::commands {
namespace {

state::TrainerState broadcast_state(const state::Checkpoint* on_first_rank, comm::Communicator& world) {
  std::string json = to_json(on_first_rank != nullptr ? on_first_rank->state : state::TrainerState());
  world.broadcast(json);
  return *state::parse_trainer_state(json);
}

void refuse_weights_in_output_dir(const engine::Job& job) {
  for (const auto& [prefix, file] : job.train_step->model_info().weights_files) {
    if (!file.location().repository().empty()) continue;
    const auto directory = state::run_directory_of(file.location().path());
    if (directory && same_file(*directory, job.settings().output_dir))
      file.place().refuse(
          "this run would replace the checkpoint that it starts from; set another output_dir");
  }
}

nn::LazyTensors open_weights_files(const engine::Job& job) {
  nn::LazyTensors given = nn::open_weights(job.train_step->model_info().weights_files, job.model.tensors);
  refuse_weights_in_output_dir(job);
  return given;
}

void check_bases(const engine::Job& job, const state::Bases& recorded) {
  state::read_bases(job.model.tensors, recorded,
                    [](const nn::Tensor& /*tensor*/, const HostTensor& /*value*/) {});
}

/// For a dry run: reads the weights files, but keeps nothing.
void check_weights_files(const engine::Job& job) {
  for (const auto& [name, read] : open_weights_files(job)) read();
  check_bases(job, {});
}

/// Collective: starts from the checkpoint or the weights files. Only the first rank has the checkpoint, and
/// gets the result.
state::Bases load_state(const engine::Job& job, const state::Checkpoint* checkpoint) {
  const state::StateDict state_dict = job.model.state_dict(&job.train_step->optimizer());
  state::Bases bases;
  state_dict.on_first([&] {
    checkpoint != nullptr ? state_dict.load(checkpoint->file)
                          : state_dict.initialize(open_weights_files(job), job.settings().seed);
    bases = state_dict.load_bases(checkpoint != nullptr ? checkpoint->run_metadata.bases : state::Bases());
  });
  return bases;
}

void show_dry_run(engine::Job& job, const train::TrainingPlan& plan, const state::Checkpoint* checkpoint) {
  if (checkpoint != nullptr) job.model.state_dict().check(checkpoint->file);
  checkpoint != nullptr ? check_bases(job, checkpoint->run_metadata.bases) : check_weights_files(job);
  Strings lines = train::overview(job, plan);
  if (plan.ranks != job.model.world.size())
    lines.emplace_back("note: the threads are those of one rank alone on this host");
  log::result(fmt::format("{}\n{}\n", train::layer_and_tensor_tables(job), join(lines, "\n")));
}

void report_finished(const Settings& settings, const std::string& summary) {
  log::info("the run in {} has finished", settings.output_dir.string());
  log::result(summary + "\n");
  if (settings.log.mlflow) run::catch_up_mlflow(*settings.log.mlflow, settings.output_dir);
}

}  // namespace

ExitStatus train(const TrainRequest& request, comm::Communicator& world, const MakeBackend& make_backend) {
  const Stopwatch since_launch;
  const int ranks = request.ranks.value_or(world.size());
  std::optional<RunSetup> setup;
  bool nothing_to_do = request.print_config;
  world.on_first([&] {
    setup.emplace(request, ranks);
    if (request.print_config) {
      log::result(setup->run_metadata().config);
    } else if (setup->finished_summary() && !request.dry_run) {
      report_finished(setup->configured().settings, *setup->finished_summary());
      nothing_to_do = true;
    }
  });
  if (world.broadcast(nothing_to_do)) return ExitStatus::finished;

  const Settings settings = run::broadcast_settings(setup ? &setup->configured() : nullptr, world);
  const state::Checkpoint* checkpoint = setup && setup->checkpoint() ? &*setup->checkpoint() : nullptr;
  const state::TrainerState state = broadcast_state(checkpoint, world);
  const std::unique_ptr<runtime::Backend> backend = make_backend(settings.device, world);
  if (request.profile) backend->start_profile();
  engine::Job job(settings, settings.data.names(), engine::Job::Training{ranks, request.ranks.has_value()},
                  engine::broadcast_metadata(setup ? &setup->run_metadata().dataset : nullptr, world), world,
                  *backend);
  std::optional<train::TrainingPlan> plan;
  world.together([&] {
    plan.emplace(job, state, ranks).since_launch = since_launch;
    if (request.pause_after) plan->pause_epoch = plan->warmup_epochs + *request.pause_after;
  });

  if (request.dry_run) {
    world.on_first([&] { show_dry_run(job, *plan, checkpoint); });
    return ExitStatus::finished;
  }

  state::Bases bases = load_state(job, checkpoint);
  run::RunDirectory* directory = nullptr;
  world.on_first([&] {
    for (const std::string& line : train::overview(job, *plan)) log::info("{}", line);
    if (checkpoint != nullptr)
      log::info("resuming from {} at step {}", checkpoint->file.path().string(), state.step);
    directory = &setup->begin(job.settings().train.batch_size);
  });
  state::RunMetadata run_metadata = setup ? setup->run_metadata() : state::RunMetadata();
  run_metadata.dataset = job.metadata;
  run_metadata.bases = std::move(bases);
  return train::run_loop(job, *plan, state, world, directory, std::move(run_metadata));
}

void dry_run_silently(const Settings& settings, formats::DataVersion version, const optim::Monitor& monitor,
                      int ranks, comm::Communicator& world, const MakeBackend& make_backend) {
  const std::unique_ptr<runtime::Backend> backend = make_backend(settings.device, world);
  engine::Job job(settings, settings.data.names(), engine::Job::Training{ranks}, {.version = version}, world,
                  *backend);
  world.together([&] {
    train::check_monitor(monitor, job);
    std::ignore = train::TrainingPlan(job, {}, ranks);
    check_weights_files(job);
  });
}

std::string default_metric(const Settings& settings, formats::DataVersion version, int ranks,
                           comm::Communicator& world, const MakeBackend& make_backend) {
  const std::unique_ptr<runtime::Backend> backend = make_backend(settings.device, world);
  const engine::Job job(settings, settings.data.names(), engine::Job::Training{ranks}, {.version = version},
                        world, *backend);
  return job.evaluators.at("val").default_metric();
}

}  // namespace trainer::commands
