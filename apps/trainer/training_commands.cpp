#include "backends.hpp"
#include "base/log.hpp"
#include "commands/commands.hpp"
#include "init/init.hpp"
#include "launch/launcher.hpp"
#include "options.hpp"
#include "sweep/sweep.hpp"

namespace trainer::app {
namespace {

void check(const commands::TrainRequest& request) {
  if (request.configs.empty() && request.resume_auto)
    refuse("--resume auto needs --config, to know output_dir");
  if (request.configs.empty() && !request.resume)
    refuse("give --config FILE or --resume PATH; see trainer --help");
  if (request.resume_auto && request.overwrite) refuse("--resume auto and --overwrite exclude each other");
}

void add_train(CLI::App& root, Command& command) {
  CLI::App& app = add_command(root, "train", "Trains a model (the default command)",
                              "trainer --config configs/fashion_mnist.yaml optimizer.lr=1e-3 --ranks 2");
  const auto request = std::make_shared<commands::TrainRequest>();
  add_configs(app, request->configs);
  add_overrides(app, request->overrides);
  const auto resume = [request](const std::string& path) {
    request->resume_auto = path == "auto";
    if (!request->resume_auto) request->resume = path;
  };
  app.add_option_function<std::string>(
         "--resume", resume,
         "Goes on from a checkpoint or run directory; auto: from output_dir, if it has begun")
      ->type_name("PATH|auto");
  app.add_flag("--overwrite", request->overwrite, "Replaces the run in output_dir");
  app.add_flag("--dry-run", request->dry_run, "Checks everything and shows the plan, without training");
  app.add_flag("--print-config", request->print_config, "Prints the resolved config");
  app.add_flag("--profile", request->profile, "Times every op, and writes profile.json to the run directory");
  app.add_option("--pause-after", request->pause_after,
                 "Saves and exits 75 at the first validation this many epochs past the warm-up")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->type_name("EPOCHS");
  app.add_option("--data-version", request->data_version,
                 "Makes a new run read its files as an earlier release did")
      ->check(CLI::Range(1, static_cast<int>(formats::DataVersion::latest)).description(""))
      ->type_name("N");
  add_launch_options(app, command);
  app.callback([request, &command] {
    check(*request);
    if (request->only_shows()) request->ranks = std::exchange(command.ranks, std::nullopt);
    command.can_stop = !request->only_shows();
    command.run = [request](comm::Communicator& world) {
      return commands::train(*request, world, choose_backend);
    };
  });
}

sweep::Hooks sweep_hooks() {
  return {.dry_run = [](auto&&... arguments) { commands::dry_run_silently(arguments..., choose_backend); },
          .default_metric =
              [](auto&&... arguments) { return commands::default_metric(arguments..., choose_backend); },
          .find_accelerators = gpus_for};
}

void add_sweep(CLI::App& root, Command& command) {
  constexpr int max_jobs = 512;
  CLI::App& app =
      add_command(root, "sweep", "Searches for the best settings",
                  "trainer sweep --config small.yaml --grid optimizer.lr=1e-3,3e-3,1e-2 --jobs 2");
  const auto request = std::make_shared<sweep::Request>();
  add_configs(app, request->configs);
  add_overrides(app, request->overrides);
  app.add_option("--grid", request->grids, "Adds a parameter with these values")
      ->allow_extra_args(false)
      ->type_name("KEY=A,B,C");
  app.add_option("--ranks", request->ranks, "The ranks of each trial")
      ->check(CLI::Range(1, max_ranks).description(""))
      ->type_name("N");
  app.add_option("--jobs", request->jobs, "Trials side by side, each on its own cores or GPUs")
      ->check(CLI::Range(1, max_jobs).description(""))
      ->type_name("N");
  CLI::Option* resume = app.add_option("--resume", "Goes on with the sweep in output_dir, if it has begun")
                            ->expected(0, 1)
                            ->type_name("auto");
  app.add_flag("--overwrite", request->overwrite, "Replaces the sweep in output_dir")->excludes(resume);
  app.add_flag("--dry-run", request->dry_run, "Checks the trials and lists them, without training");
  add_quiet(app, command);
  app.callback([request, resume, &command] {
    if (!resume->empty() && (request->configs.empty() || resume->results() != Strings{"auto"}))
      refuse(
          "a sweep's --resume takes no directory; repeat the sweep's own command, with --resume auto, as in: "
          "trainer sweep --config FILE --resume auto");
    if (request->configs.empty()) refuse("--config is required; it gives the settings that all trials share");
    if (launch::may_join_job())
      refuse("a sweep starts its own ranks; run it without a launcher, and with --ranks N");
    request->resume = !resume->empty();
    command.run_alone = [request] { return sweep::run(*request, sweep_hooks()); };
  });
}

void add_report(CLI::App& root, Command& command) {
  CLI::App& app = add_command(root, "report", "Draws a run or a sweep as one HTML file, or compares runs",
                              "trainer report runs/fashion_mnist");
  const auto request = std::make_shared<commands::ReportRequest>();
  app.add_option("DIRECTORY", request->directories, "A run's or a sweep's output_dir, or several runs'")
      ->required()
      ->type_name("");
  app.add_option("-o,--output", request->output, "By default report.html in the directory")
      ->type_name("FILE");
  app.add_flag_callback(
      "--no-samples", [request] { request->shows_samples = false; },
      "Leaves out what needs the model to run on the data");
  app.callback([request, &command] {
    command.run = [request](comm::Communicator& world) {
      commands::write_report(*request, world, choose_backend);
      return ExitStatus::finished;
    };
  });
}

void add_init(CLI::App& root, Command& command) {
  CLI::App& app = add_command(root, "init", "Writes a config for a table, a folder of images, or text",
                              "trainer init customers.csv --target churned --output churn.yaml");
  const auto request = std::make_shared<init::Request>();
  app.add_option("DATA", request->data, "A CSV, JSON Lines or text file, or a folder")
      ->required()
      ->type_name("");
  app.add_option("--target", request->target,
                 "The column to predict; by default target or label, or else the last")
      ->type_name("COLUMN");
  app.add_option("-o,--output", request->output, "The config to write; by default it is printed")
      ->type_name("FILE");
  app.add_option("--task", request->task, "For a target of numbers")
      ->check(CLI::IsMember({"classification", "regression"}));
  app.add_option("--text", request->text_column, "Learns from the words in this column alone")
      ->type_name("COLUMN");
  app.add_option("--date-order", request->date_order, "For a table whose dates leave it open")
      ->check(CLI::IsMember(formats::date_order_names));
  add_decimal(app, request->decimal);
  app.add_flag("--from-scratch", request->from_scratch,
               "Starts from random weights, with nothing to download");
  app.add_flag("--overwrite", request->overwrite, "Replaces the output file");
  add_quiet(app, command);
  app.callback(
      [request, &command] { command.run = on_first_rank([request] { init::write_config(*request); }); });
}

}  // namespace

void add_training_commands(CLI::App& root, Command& command) {
  add_init(root, command);
  add_train(root, command);
  add_sweep(root, command);
  add_report(root, command);
}

}  // namespace trainer::app
