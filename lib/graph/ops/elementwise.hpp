#pragma once

#include "graph/ops/common.hpp"
#include "kernels/op_tables.hpp"
#include "kernels/random.hpp"

namespace trainer::graph {

/// An element-wise function from the table in kernels/unary_ops.inc.
struct Unary {
  using Kind = kernels::Unary;
  static constexpr std::string_view name = "unary";
  static constexpr auto layouts = any_shared_layout;
  static constexpr bool overwrites_input = true;
  Kind kind = Kind::relu;
  float parameter = 0;  ///< Called `a` in the table.

  static Types infer(const Types& in);
  void gradient(Backward& b) const;
};

/// (dy, saved), where the table's `saved` column says whether that is the forward input or output.
struct UnaryGrad {
  static constexpr std::string_view name = "unary_grad";
  static constexpr auto layouts = any_shared_layout;
  static constexpr bool overwrites_input = true;
  Unary forward;

  static Types infer(const Types& in) { return {in[0]}; }
};

/// An element-wise function from the table in kernels/binary_ops.inc. Both inputs have the same rank and
/// dtype, and an axis of size 1 broadcasts.
struct Binary {
  using Kind = kernels::Binary;
  static constexpr std::string_view name = "binary";
  static constexpr auto layouts = any_shared_layout;
  static constexpr bool overwrites_input = true;
  Kind kind = Kind::add;

  Types infer(const Types& in) const;
  void gradient(Backward& backward) const;
};

/// Floats round to the nearest, or towards zero if they become integers. Half precision converts only to and
/// from fp32.
struct Cast {
  static constexpr std::string_view name = "cast";
  static constexpr auto layouts = any_shared_layout;
  DType dtype = DType::f32;

  Types infer(const Types& in) const { return {in[0].with_dtype(dtype)}; }
  static void gradient(Backward& b);
};

/// (x, limit): clamps x to [-limit, limit], for a scalar limit. Infinities become NaN, so that an overflow is
/// not hidden.
struct Clamp {
  static constexpr std::string_view name = "clamp";
  static constexpr auto layouts = any_shared_layout;
  static constexpr bool overwrites_input = true;

  static Types infer(const Types& in) { return {in[0]}; }
};

/// (x, position), where position is two i64: the step, and the first sample's index in the update. The
/// backward pass regenerates the mask instead of storing it. Random numbers go to a sample's elements in
/// channels-last order. Saved runs depend on that order, so the layout is fixed here and not left to the
/// compiler.
struct Dropout {
  static constexpr std::string_view name = "dropout";
  static constexpr auto layouts = all_channels_last;
  static constexpr bool overwrites_input = true;
  float p = 0;
  uint64_t seed = 0;
  uint32_t stream = 0;

  PORTABLE float gain() const { return p < 1 ? 1 / (1 - p) : 0; }
  PORTABLE kernels::RandomKey key(const int64_t* position, int64_t sample) const {
    return {seed, kernels::RandomUse::dropout, stream, static_cast<uint32_t>(position[0]),
            static_cast<uint32_t>(position[1] + sample)};
  }

  static Types infer(const Types& in) { return {in[0]}; }
  void gradient(Backward& b) const;
};

/// Random numbers in [0, 1), a row for each sample. Its input and its keys are those of a dropout's position.
struct Uniform {
  static constexpr std::string_view name = "uniform";
  int64_t samples = 0;
  int64_t per_sample = 0;
  uint64_t seed = 0;
  uint32_t stream = 0;

  PORTABLE float draw(const int64_t* position, int64_t sample, int64_t element) const {
    const auto words = kernels::random_block(Dropout{0, seed, stream}.key(position, sample),
                                             static_cast<uint32_t>(element / kernels::words_per_block));
    return kernels::to_uniform(words[element % kernels::words_per_block]);
  }

  Types infer(const Types& /*in*/) const { return {{{samples, per_sample}}}; }
};

}  // namespace trainer::graph
