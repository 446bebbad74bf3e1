#include "command_line.hpp"

#include "base/contains.hpp"
#include "base/log.hpp"
#include "doctor.hpp"
#include "options.hpp"
#include "schema/schema.hpp"
#include "unknown_flags.hpp"
#include "version.hpp"

namespace trainer::app {
namespace {

void add_doctor(CLI::App& root, Command& command) {
  CLI::App& app =
      add_command(root, "doctor", "Shows the libraries, the devices, and where each rank would run",
                  "mpirun -np 2 trainer doctor");
  add_launch_options(app, command);
  app.callback([&command] {
    command.run = [](comm::Communicator& world) {
      doctor(world);
      return ExitStatus::finished;
    };
  });
}

void add_schema(CLI::App& root, Command& command) {
  CLI::App& app = add_command(root, "schema", "Prints the config's JSON Schema, for editors",
                              "trainer schema > trainer.schema.json");
  const CLI::Option* markdown =
      app.add_flag("--markdown")->description("Prints a reference of the keys instead");
  app.callback([markdown, &command] {
    const auto write = markdown->empty() ? schema::json_schema : schema::markdown_reference;
    command.run = on_first_rank([write] { log::result(write()); });
  });
}

void name_default_command(Strings& arguments, const CLI::App& root) {
  Strings commands;
  for (const CLI::App* app : root.get_subcommands({})) commands.push_back(app->get_name());
  const std::string first = arguments.empty() ? "-" : arguments[0];
  if (first == "-h" || first == "--help" || contains(commands, first)) return;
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

Command::Collective on_first_rank(std::function<void()> work) {
  return [work = std::move(work)](comm::Communicator& world) {
    world.on_first(work);
    return ExitStatus::finished;
  };
}

CLI::App& add_command(CLI::App& root, const char* name, const char* purpose, const std::string& example) {
  return *root.add_subcommand(name, purpose)->footer("Example:\n  " + example);
}

CLI::Option* add_configs(CLI::App& app, std::vector<Path>& configs) {
  return app.add_option("-c,--config", configs, "A YAML config; later ones go on top")
      ->allow_extra_args(false)
      ->type_name("FILE");
}

void add_decimal(CLI::App& app, std::optional<formats::Decimal>& decimal) {
  const auto set = [&decimal](const std::string& mark) {
    decimal = mark == "comma" ? formats::Decimal::comma : formats::Decimal::point;
  };
  app.add_option_function<std::string>("--decimal", set, "For a table whose numbers leave it open")
      ->check(CLI::IsMember({"point", "comma"}));
}

void add_overrides(CLI::App& app, Strings& overrides) {
  app.add_option("SETTING", overrides, "KEY=VALUE, such as optimizer.lr=3e-4")->type_name("");
}

void add_quiet(CLI::App& app, Command& command) {
  app.add_flag("-q,--quiet", command.quiet, "Shows only warnings and errors");
}

void add_launch_options(CLI::App& app, Command& command) {
  app.add_option("--ranks", command.ranks, "Starts this many ranks through mpirun")
      ->check(CLI::Range(1, max_ranks).description(""))
      ->type_name("N");
  add_quiet(app, command);
}

Command parse_command_line(Strings arguments) {
  Command command;
  CLI::App root("Trains neural networks from a YAML config.", "trainer");
  root.require_subcommand(1);
  add_training_commands(root, command);
  add_checkpoint_commands(root, command);
  add_doctor(root, command);
  add_schema(root, command);
  // The default command is `train`.
  root.get_subcommand("train")->add_flag_callback(
      "--version", [] { throw CLI::CallForVersion(); }, "Shows the version, commit, backends and libraries");
  try {
    name_default_command(arguments, root);
    refuse_unknown_flags(arguments, root);
    std::reverse(arguments.begin(), arguments.end());
    root.parse(arguments);
    return command;
  } catch (const CLI::CallForHelp&) {
    return {on_first_rank([text = help(root)] { log::result(text); })};
  } catch (const CLI::CallForVersion&) {
    return {on_first_rank([] { log::result(version()); })};
  } catch (const std::runtime_error& error) {
    return {on_first_rank([message = std::string(error.what())] { throw InputError(message); })};
  }
}

}  // namespace trainer::app
