#include "sweep/sweep.hpp"

#include <algorithm>

#include "base/host.hpp"
#include "base/log.hpp"
#include "base/progress_bar.hpp"
#include "config/yaml.hpp"
#include "launch/child.hpp"
#include "launch/signals.hpp"
#include "run/mlflow_run.hpp"
#include "state/checkpoint_folder.hpp"
#include "sweep/folds.hpp"
#include "sweep/results.hpp"
#include "sweep/scheduler.hpp"

namespace trainer::sweep {
namespace {

/// Dry-runs each trial, and reports the first one that fails.
void dry_run_silently(const Study& study, const std::vector<Point>& points, int ranks, const Hooks& hooks) {
  comm::Communicator world;
  ProgressBar bar(10);
  // Parse all configs before opening any data, since that is fast.
  for (const bool opens_data : {false, true}) {
    for (size_t i = 0; i < points.size(); ++i) {
      if (launch::stop_is_requested()) throw SharedFailure(ExitStatus::stopped);
      bar.update([&] {
        return Status{"checking trials", static_cast<double>(i) / static_cast<double>(points.size())};
      });
      study.with_point(points[i], [&] {
        std::optional<run::ResolvedConfig> trial;
        world.together([&] {
          trial = study.configure(points[i], ranks);
          trial->refuse_inputs_under(Directory(study.directory()).trials());
        });
        if (opens_data)
          hooks.dry_run(trial->settings, study.data_version(), study.settings().metric, ranks, world);
      });
    }
  }
}

void check_trials(const Study& study, const std::optional<State>& state, int ranks, const Hooks& hooks) {
  std::vector<Point> points = study.points_to_check();
  for (const Trial& trial : state ? state->trials : std::vector<Trial>()) {
    if (!std::isnan(trial.score)) std::erase(points, trial.point);
  }
  launch::do_in_child([&] { dry_run_silently(study, points, ranks, hooks); });
}

std::string describe(const Study& study, const Request& request) {
  constexpr std::array methods{"grid", "random", "TPE"};
  const SweepSettings& settings = study.settings();
  return fmt::format("sweep: {} search of {} for the {} {}{}; {} at a time, on {}{}",
                     methods.at(static_cast<size_t>(settings.search.method)),
                     count_of(settings.search.trials, "trial"),
                     settings.metric.maximizes() ? "highest" : "lowest", settings.metric.name(),
                     settings.pruner ? ", pruned by ASHA" : "", request.jobs, count_of(request.ranks, "rank"),
                     request.jobs > 1 ? " each" : "");
}

/// The saved state, if this launch resumes an earlier one.
std::optional<State> earlier_state(const Study& study, const Directory& directory, const Request& request) {
  directory.check();
  if (!directory.holds_sweep() || request.overwrite) return std::nullopt;
  if (!request.resume) {
    const std::string obstacle = fmt::format(
        "{} already holds a sweep; continue it with --resume auto, replace it with --overwrite, or set "
        "another output_dir",
        directory.name().string());
    if (!request.dry_run) refuse("{}", obstacle);
    log::warning("{}", obstacle);
    return std::nullopt;
  }
  State state = directory.read();
  study.refuse_changes_since(state);
  return state;
}

/// Writes best.yaml from the trial's saved config, because this launch may use other threads or another
/// device.
void write_best(const Directory& directory, const State& state, size_t index) {
  const Trial& trial = state.trials[index];
  const std::string heading =
      fmt::format("# Trial {}, with {} {}. For the same bits: trainer --config best.yaml --ranks {}{}\n",
                  trial_name(index), state.metric, trial.score, trial.ranks,
                  state.data_version == formats::DataVersion::latest
                      ? ""
                      : fmt::format(" --data-version {}", static_cast<int>(state.data_version)));
  const Path file = directory.trial(index) / run::run_files::config;
  config::Node tree =
      run::configure_from_text(read_file(file), file, {"train.max_time=null"}, trial.ranks, {}).tree;
  tree.set_text("output_dir", directory.name_of_best_run());
  directory.use([&] { write_atomically(directory.best_config(), {heading, config::to_yaml(tree)}); });
  const Path checkpoint = state::CheckpointFolder(directory.name_of_trial(index)).best();
  log::info("trial {} is the best; its config is {}, and its model {}", trial_name(index),
            (directory.name() / directory.best_config().filename()).string(),
            (exists(checkpoint) ? checkpoint : directory.name_of_trial(index)).string());
}

ExitStatus report_results(const Directory& directory, const State& state) {
  const std::optional<size_t> best = state.best();
  if (best) write_best(directory, state, *best);
  if (!state.is_complete) log::info("the sweep has stopped; the same command with --resume auto goes on");
  if (!state.ranking().empty()) log::result(format_table(ranked_rows(state)));
  if (const std::vector<Strings> rows = fold_rows(state); !rows.empty())
    log::result("\n" + format_table(rows));
  if (!state.is_complete) return ExitStatus::stopped;
  if (best) return ExitStatus::finished;
  log::error("no trial finished with a score");
  const auto has_diverged = [](const Trial& trial) { return trial.status == Trial::Status::diverged; };
  return std::all_of(state.trials.begin(), state.trials.end(), has_diverged) ? ExitStatus::diverged
                                                                             : ExitStatus::failed;
}

/// The rest of the definition has the first trial's values, which would mislead as the whole sweep's.
std::string sweep_block(const State& state) {
  config::Node tree = config::parse_yaml(state.definition, {});
  tree.children.remove_if([](const config::Node& block) { return block.key != "sweep"; });
  return config::to_yaml(tree);
}

/// What the sweep itself needs from the settings of its trials.
struct TrialNeeds {
  std::optional<MlflowSettings> mlflow;
  std::vector<runtime::DeviceSettings> devices;
};

TrialNeeds find_needs(const Study& study, int ranks) {
  TrialNeeds needs;
  for (const Point& point : study.points_to_check()) {
    const Settings settings = study.configure(point, ranks).settings;
    if (needs.devices.empty()) needs.mlflow = settings.log.mlflow;
    if (settings.log.mlflow != needs.mlflow)
      refuse("log.mlflow must be the same for all trials, which are children of one run");
    needs.devices.push_back(settings.device);
  }
  return needs;
}

void finish_in_mlflow(run::MlflowRun& mlflow, const State& state, ExitStatus status) {
  using enum run::Summary::Status;
  state::Row row{.split = "best",
                 .step = std::ranges::count(state.trials, Trial::Status::finished, &Trial::status)};
  if (const auto settings = cross_validations(state); !settings.empty()) {
    row.metrics = {{state.metric + ".mean", settings[0].mean},
                   {state.metric + ".std", settings[0].deviation}};
  } else if (const auto best = state.best()) {
    row.metrics = {{state.metric, state.trials[*best].score}};
  }
  mlflow.log(row);
  mlflow.finish(status == ExitStatus::finished  ? finished
                : status == ExitStatus::stopped ? stopped
                                                : diverged);
}

/// The part of a launch that runs while the directory is locked.
ExitStatus run_locked(const Study& study, const Directory& directory, const Request& request,
                      const Hooks& hooks) {
  std::optional<State> state = earlier_state(study, directory, request);
  if (!state) {
    directory.clear();
    state = study.new_state(request.ranks);
  }
  state->is_complete = false;
  directory.write(*state);
  std::optional<run::MlflowRun> mlflow;
  const auto [server, devices] = find_needs(study, request.ranks);
  if (server) mlflow.emplace(*server, directory.name(), sweep_block(*state));
  const std::vector<Slot> slots = divide_host(request.jobs, request.ranks, hooks.find_accelerators(devices));
  state->is_complete = run_trials(study, directory, slots, request.ranks, *state);
  directory.write(*state);
  const ExitStatus status = report_results(directory, *state);
  for (size_t index = 0; server && index < state->trials.size(); ++index) {
    if (!run::catch_up_mlflow(*server, directory.trial(index))) break;
  }
  if (mlflow) finish_in_mlflow(*mlflow, *state, status);
  return status;
}

}  // namespace

ExitStatus run(const Request& request, const Hooks& hooks) {
  log::drop_repeated_warnings();
  // Cache the path now, so that trials still start if the executable is rebuilt.
  host::own_executable();
  launch::catch_stop_signals();
  const Study study(request, hooks);
  Directory directory(study.directory());
  // The state is read here without the lock, because the checks must not write anything. It is read again
  // once the directory is locked.
  const std::optional<State> state = earlier_state(study, directory, request);
  log::info("{}", describe(study, request));
  check_trials(study, state, request.ranks, hooks);
  if (request.dry_run) {
    const std::vector<Point> points = study.points_to_check();
    for (int64_t i = 0; i < study.settings().search.random_trials; ++i)
      log::result(fmt::format("{}  {}\n", trial_name(i), describe(study.settings().search.space, points[i])));
    return ExitStatus::finished;
  }
  directory.lock();
  ExitStatus status{};
  directory.use([&] { status = run_locked(study, directory, request, hooks); });
  return status;
}

}  // namespace trainer::sweep
