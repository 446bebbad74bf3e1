#include "cpu/instruction_set.hpp"

#include <dnnl.h>

#include <hwy/targets.h>
#include <algorithm>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace trainer::cpu {
namespace {

const Strings& names() {
  static const Strings all{"baseline", "avx2", "avx512"};
  return all;
}

InstructionSet widest_supported() {
  if ((hwy::SupportedTargets() & HWY_AVX3) != 0) return InstructionSet::avx512;
  if ((hwy::SupportedTargets() & HWY_AVX2) != 0) return InstructionSet::avx2;
  return InstructionSet::baseline;
}

InstructionSet choose() {
  const auto limit = host::environment("TRAINER_MAX_ISA");
  if (!limit) return widest_supported();
  const auto found = std::find(names().begin(), names().end(), lowercase(*limit));
  if (found == names().end())
    refuse("TRAINER_MAX_ISA: unknown value \"{}\"; {}", *limit, suggest(*limit, names()));
  return std::min(widest_supported(), static_cast<InstructionSet>(found - names().begin()));
}

}  // namespace

InstructionSet instruction_set() {
  static const InstructionSet chosen = choose();
  return chosen;
}

std::string_view name_of(InstructionSet set) { return names()[static_cast<size_t>(set)]; }

bool has_native_bf16() {
#if defined(__x86_64__)
  return instruction_set() == InstructionSet::avx512 && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

// oneDNN takes a limit once, before its first primitive, and ignores it after that.
void limit_onednn_to_instruction_set() {
  if (instruction_set() == widest_supported()) return;
  dnnl_set_max_cpu_isa(instruction_set() == InstructionSet::avx2 ? dnnl_cpu_isa_avx2 : dnnl_cpu_isa_sse41);
}

std::string onednn_version() {
  const dnnl_version_t* version = dnnl_version();
  return fmt::format("{}.{}.{}", version->major, version->minor, version->patch);
}

}  // namespace trainer::cpu
