#include "command_line.hpp"

#include <CLI/CLI.hpp>

#include "backends.hpp"
#include "base/log.hpp"
#include "doctor.hpp"

namespace trainer::app {
namespace {

constexpr int max_ranks = 1 << 16;
constexpr const char* override_help = "Sets one key, such as optimizer.lr=3e-4";
constexpr const char* quiet_help = "Shows only warnings and errors";
constexpr const char* checkpoint_help = "A checkpoint file, or a run directory for its newest intact one";

Command on_first_rank(std::function<void()> work) {
  return {[work = std::move(work)](comm::Communicator& world) {
    world.on_first(work);
    return ExitStatus::finished;
  }};
}

void add_launch_options(CLI::App& app, Command& command) {
  app.add_option("--ranks", command.ranks, "Starts this many ranks through mpirun")
      ->check(CLI::Range(1, max_ranks).description(""))
      ->type_name("N");
  app.add_flag("-q,--quiet", command.quiet, quiet_help);
}

void check(const train::TrainRequest& request) {
  if (request.configs.empty() && request.resume_auto)
    refuse("--resume auto needs --config, to know output_dir");
  if (request.configs.empty() && !request.resume)
    refuse("give --config FILE or --resume PATH; see trainer --help");
  if (request.resume_auto && request.overwrite) refuse("--resume auto and --overwrite exclude each other");
}

void add_train(CLI::App& root, Command& command) {
  CLI::App& app = *root.add_subcommand("train", "Trains a model (the default command)");
  app.footer("Example:\n  mpirun -np 2 trainer --config configs/fashion_mnist.yaml optimizer.lr=1e-3");
  const auto request = std::make_shared<train::TrainRequest>();
  app.add_option("-c,--config", request->configs, "A YAML config; later ones go on top")
      ->allow_extra_args(false)
      ->type_name("FILE");
  app.add_option("KEY=VALUE", request->overrides, override_help)->type_name("");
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
  add_launch_options(app, command);
  app.callback([request, &command] {
    check(*request);
    if (request->only_shows()) request->ranks = std::exchange(command.ranks, std::nullopt);
    command.can_stop = !request->only_shows();
    command.run = [request](comm::Communicator& world) {
      return train::train(*request, world, choose_backend);
    };
  });
}

void add_use_options(CLI::App& app, train::UseRequest& request) {
  app.add_option("CHECKPOINT", request.checkpoint, checkpoint_help)->required()->type_name("");
  app.add_flag("--no-ema", request.no_ema, "Uses the trained weights, not their moving average");
}

void add_eval(CLI::App& root, Command& command) {
  CLI::App& app = *root.add_subcommand("eval", "Scores a checkpoint, as one JSON object");
  app.footer("Example:\n  trainer eval runs/fashion_mnist --split test");
  const auto request = std::make_shared<train::EvalRequest>();
  add_use_options(app, *request);
  app.add_option("KEY=VALUE", request->overrides, override_help)->type_name("");
  app.add_option("--split", request->split, "The data to score (val)")
      ->check(CLI::IsMember({"val", "test", "train"}));
  add_launch_options(app, command);
  app.callback([request, &command] {
    command.run = [request](comm::Communicator& world) {
      train::evaluate(*request, world, choose_backend);
      return ExitStatus::finished;
    };
  });
}

bool is_override(const std::string& word) {
  std::error_code missing;
  return word.find('=') < word.find('/') && !std::filesystem::exists(word, missing);
}

void add_predict(CLI::App& root, Command& command) {
  CLI::App& app = *root.add_subcommand("predict", "Runs a checkpoint on new images, tables or arrays");
  app.footer("Example:\n  trainer predict runs/pets photos/ --output predictions.csv");
  const auto request = std::make_shared<train::PredictRequest>();
  const auto words = std::make_shared<Strings>();
  add_use_options(app, *request);
  app.add_option("INPUT", *words, "An image, a folder of images, or a CSV, npy or idx file; or KEY=VALUE")
      ->required()
      ->type_name("");
  app.add_option("-o,--output", request->output, "A .csv or .npy file, or a folder for masks")
      ->required()
      ->type_name("PATH");
  const auto set_decimal = [request](const std::string& mark) {
    request->decimal = mark == "comma" ? formats::Decimal::comma : formats::Decimal::point;
  };
  app.add_option_function<std::string>("--decimal", set_decimal, "For a table whose numbers leave it open")
      ->check(CLI::IsMember({"point", "comma"}));
  add_launch_options(app, command);
  app.callback([request, words, &command] {
    for (const std::string& word : *words)
      is_override(word) ? request->overrides.push_back(word) : request->inputs.push_back(word);
    if (request->inputs.empty()) refuse("give an INPUT; see trainer predict --help");
    command.run = [request](comm::Communicator& world) {
      train::predict(*request, world, choose_backend);
      return ExitStatus::finished;
    };
  });
}

void add_export(CLI::App& root, Command& command) {
  constexpr int64_t max_side = 1 << 14;
  CLI::App& app = *root.add_subcommand("export", "Writes a checkpoint's model for PyTorch, or as ONNX");
  app.footer("Example:\n  trainer export runs/pets --output pets.onnx");
  const auto request = std::make_shared<train::ExportRequest>();
  add_use_options(app, *request);
  app.add_option("KEY=VALUE", request->overrides, override_help)->type_name("");
  app.add_option("-o,--output", request->output, "A .safetensors or .onnx file")
      ->required()
      ->type_name("FILE");
  app.add_option("--size", request->size, "The size of ONNX's images, in place of val's")
      ->expected(1, 2)
      ->check(CLI::Range(int64_t{1}, max_side).description(""))
      ->type_name("HEIGHT [WIDTH]");
  app.add_flag("-q,--quiet", command.quiet, quiet_help);
  app.callback(
      [request, &command] { command.run = on_first_rank([request] { train::export_model(*request); }).run; });
}

void add_inspect(CLI::App& root, Command& command) {
  CLI::App& app =
      *root.add_subcommand("inspect", "Verifies a checkpoint, and lists its progress, tensors and config");
  app.footer("Example:\n  trainer inspect runs/fashion_mnist/checkpoints/best.safetensors");
  const auto checkpoint = std::make_shared<Path>();
  app.add_option("CHECKPOINT", *checkpoint, checkpoint_help)->required()->type_name("");
  app.callback(
      [checkpoint, &command] { command = on_first_rank([checkpoint] { train::inspect(*checkpoint); }); });
}

void add_doctor(CLI::App& root, Command& command) {
  CLI::App& app =
      *root.add_subcommand("doctor", "Shows the libraries, the devices, and where each rank would run");
  app.footer("Example:\n  mpirun -np 2 trainer doctor");
  add_launch_options(app, command);
  app.callback([&command] {
    command.run = [](comm::Communicator& world) {
      doctor(world);
      return ExitStatus::finished;
    };
  });
}

void name_default_command(Strings& arguments, const CLI::App& root) {
  Strings commands;
  for (const CLI::App* app : root.get_subcommands({})) commands.push_back(app->get_name());
  const std::string first = arguments.empty() ? "-" : arguments[0];
  if (first == "-h" || first == "--help" || std::count(commands.begin(), commands.end(), first) > 0) return;
  if (!first.starts_with('-') && first.find('=') == std::string::npos) {
    const bool is_config = first.ends_with(".yaml") || first.ends_with(".yml");
    refuse("unknown command {}; {}", first,
           is_config ? fmt::format("did you mean --config {}?", first) : suggest(first, commands));
  }
  arguments.insert(arguments.begin(), "train");
}

std::string help(const CLI::App& root) {
  return root.get_subcommands().empty() ? root.help() + "\n" + root.get_subcommand("train")->help("trainer")
                                        : root.help();
}

}  // namespace

Command parse_command_line(Strings arguments) {
  Command command;
  CLI::App root("Trains neural networks from a YAML config.", "trainer");
  root.set_version_flag("--version", "trainer " TRAINER_VERSION);
  root.require_subcommand(1);
  add_train(root, command);
  add_eval(root, command);
  add_predict(root, command);
  add_export(root, command);
  add_inspect(root, command);
  add_doctor(root, command);
  root.get_subcommand("train")->set_version_flag("--version", root.version());
  try {
    name_default_command(arguments, root);
    std::reverse(arguments.begin(), arguments.end());
    root.parse(arguments);
    return command;
  } catch (const CLI::CallForHelp&) {
    return on_first_rank([text = help(root)] { log::result(text); });
  } catch (const CLI::CallForVersion&) {
    return on_first_rank([text = root.version()] { log::result(text + "\n"); });
  } catch (const std::runtime_error& error) {
    return on_first_rank([message = std::string(error.what())] { throw InputError(message); });
  }
}

}  // namespace trainer::app
