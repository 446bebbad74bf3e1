#include "cpu/simd/kernels.hpp"

#include <algorithm>

#include "base/instruction_set.hpp"

// AVX2 and AVX-512 must both be compiled, and no newer target, even under -march=native.
#if defined(__x86_64__)
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (HWY_AVX3 - 1)
#endif

// Highway reads this file, and with it the .inl.hpp files, once for each of its targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
#include "cpu/simd/vector.inl.hpp"
// The headers below depend on the one above.
#include "cpu/simd/multiply.inl.hpp"
#include "cpu/simd/pack.inl.hpp"
#include "cpu/simd/pool.inl.hpp"
#include "cpu/simd/stacks.inl.hpp"
#include "cpu/simd/winograd.inl.hpp"

namespace trainer::cpu::simd::HWY_NAMESPACE {
constexpr Kernels table{lanes,    panel_width,       multiply,   multiply_by_column, pack,        pack_strip,
                        max_pool, max_pool_gradient, max_unpool, winograd<3>,        winograd<5>, stacks};
}  // namespace trainer::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace trainer::cpu::simd {

const Kernels* kernels() {
  switch (instruction_set()) {
    case InstructionSet::avx512: return HWY_CHOOSE_AVX3(table);
    case InstructionSet::avx2: return HWY_CHOOSE_AVX2(table);
    case InstructionSet::baseline: break;
  }
  return nullptr;
}

const Kernels& kernels_for(int64_t columns) {
  const Kernels* narrow = HWY_CHOOSE_AVX2(table);
  return narrow != nullptr && columns <= narrow->lanes ? *narrow : *kernels();
}

}  // namespace trainer::cpu::simd
#endif
