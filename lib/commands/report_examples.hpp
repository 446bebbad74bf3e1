#pragma once

#include "commands/commands.hpp"
#include "report/examples.hpp"

namespace trainer::commands {

/// Runs a run's best checkpoint, or else its newest, on its data. `world` must have one rank. A report needs
/// neither the checkpoints nor the data, so a failure only gives a warning, and a note in place of the
/// examples.
report::Examples gather_examples(const Path& run_directory, comm::Communicator& world,
                                 const MakeBackend& make_backend);

}  // namespace trainer::commands
