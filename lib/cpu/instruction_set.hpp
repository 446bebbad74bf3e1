#pragma once

#include <string>
#include <string_view>

namespace trainer::cpu {

enum class InstructionSet { baseline, avx2, avx512 };

/// The widest that this processor has, or the narrower one that TRAINER_MAX_ISA names.
InstructionSet instruction_set();
std::string_view name_of(InstructionSet set);

bool has_native_bf16();

void limit_onednn_to_instruction_set();
std::string onednn_version();

}  // namespace trainer::cpu
