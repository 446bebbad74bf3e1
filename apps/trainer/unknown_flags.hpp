#pragma once

#include <CLI/CLI.hpp>

#include "base/text.hpp"

namespace trainer::app {

/// Refuses a flag that the command lacks, and says which flag or setting was probably meant. The first
/// argument is the command.
void refuse_unknown_flags(const Strings& arguments, const CLI::App& root);

}  // namespace trainer::app
