#pragma once

#include <CLI/CLI.hpp>

#include "command_line.hpp"

/// What the commands have in common, and the functions that add each to the command line.
namespace trainer::app {

inline constexpr int max_ranks = 1 << 16;

Command::Collective on_first_rank(std::function<void()> work);
CLI::App& add_command(CLI::App& root, const char* name, const char* purpose, const std::string& example);
CLI::Option* add_configs(CLI::App& app, std::vector<Path>& configs);
void add_decimal(CLI::App& app, std::optional<formats::Decimal>& decimal);
void add_overrides(CLI::App& app, Strings& overrides);
void add_quiet(CLI::App& app, Command& command);
void add_launch_options(CLI::App& app, Command& command);

/// init, train, sweep and report.
void add_training_commands(CLI::App& root, Command& command);
/// eval, predict, generate, export and inspect.
void add_checkpoint_commands(CLI::App& root, Command& command);

}  // namespace trainer::app
