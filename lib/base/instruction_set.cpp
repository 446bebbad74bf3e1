#include "base/instruction_set.hpp"

#include <hwy/targets.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace trainer {
namespace {

const Strings& names() {
  static const Strings all{"baseline", "avx2", "avx512"};
  return all;
}

InstructionSet choose() {
  const auto limit = host::environment("TRAINER_MAX_ISA");
  if (!limit) return widest_instruction_set();
  const auto found = std::find(names().begin(), names().end(), lowercase(*limit));
  if (found == names().end())
    refuse("TRAINER_MAX_ISA: unknown value \"{}\"; {}", *limit, suggest(*limit, names()));
  return std::min(widest_instruction_set(), static_cast<InstructionSet>(found - names().begin()));
}

}  // namespace

InstructionSet widest_instruction_set() {
  if ((hwy::SupportedTargets() & HWY_AVX3) != 0) return InstructionSet::avx512;
  if ((hwy::SupportedTargets() & HWY_AVX2) != 0) return InstructionSet::avx2;
  return InstructionSet::baseline;
}

InstructionSet instruction_set() {
  static const InstructionSet chosen = choose();
  return chosen;
}

std::string_view name_of(InstructionSet set) { return names()[static_cast<size_t>(set)]; }

}  // namespace trainer
