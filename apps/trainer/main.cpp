#include "base/log.hpp"
#include "comm/binding.hpp"
#include "comm/launcher.hpp"
#include "command_line.hpp"

namespace trainer::app {
namespace {

ExitStatus run_on_ranks(const Command& command) {
  comm::Communicator world;
  log::show_from(!world.is_first() ? log::Level::error
                 : command.quiet   ? log::Level::warning
                                   : log::Level::info);
  try {
    world.on_first([&] {
      if (command.ranks.value_or(world.size()) == world.size()) return;
      refuse("--ranks is {}, but the launcher started {}; use one or the other", *command.ranks,
             world.size());
    });
    return command.run(world);
  } catch (const comm::SharedFailure& failure) {
    return failure.status();
  } catch (const std::exception& error) {
    log::error(world.size() > 1 ? fmt::format("rank {}: {}", world.rank(), error.what()) : error.what());
    if (world.size() > 1) comm::Communicator::abort(exit_status_of(error));
    return exit_status_of(error);
  }
}

ExitStatus run(const Strings& arguments) {
  const Command command = parse_command_line(arguments);
  if (command.ranks.value_or(1) > 1 && !comm::may_join_job()) comm::start_ranks(*command.ranks, arguments);
  // OpenMP counts its processors once, as the program loads.
  if (comm::widen_default_binding()) comm::restart(arguments);
  return run_on_ranks(command);
}

}  // namespace
}  // namespace trainer::app

int main(int argc, char** argv) {
  try {
    return static_cast<int>(trainer::app::run({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    trainer::log::error(error.what());
    return static_cast<int>(trainer::exit_status_of(error));
  }
}
