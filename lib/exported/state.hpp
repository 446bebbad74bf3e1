#pragma once

#include "exported/call.hpp"

namespace trainer::exported {

/// Declares the program's parameters and buffers in the frame's scope, under their state_dict names, and
/// binds them and its constants.
void bind_state(Frame& frame);

/// Whether param groups freeze some parameter, and leave none that could be trained.
bool is_wholly_frozen(const ExportedProgram& program, const nn::Scope& scope);

}  // namespace trainer::exported
