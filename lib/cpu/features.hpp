#pragma once

#include <string>

/// What this processor and this oneDNN can do.
namespace trainer::cpu {

bool has_native_bf16();

void limit_onednn_to_instruction_set();
std::string onednn_version();

}  // namespace trainer::cpu
