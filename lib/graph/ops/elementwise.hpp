#pragma once

#include "graph/ops/common.hpp"
#include "kernels/activations.hpp"
#include "kernels/random.hpp"

namespace trainer::graph {

/// Two inputs of one rank; an axis of size 1 broadcasts.
struct Binary {
  enum class Kind { add, multiply };
  static constexpr std::string_view name = "binary";
  static constexpr bool overwrites_input = true;
  Kind kind = Kind::add;

  static Types infer(const Types& in);
  void gradient(Backward& b) const;
};

/// Between fp32 and a half precision.
struct Cast {
  static constexpr std::string_view name = "cast";
  DType dtype = DType::f32;

  Types infer(const Types& in) const { return {{in[0].shape, dtype}}; }
  static void gradient(Backward& b);
};

struct Scale {
  static constexpr std::string_view name = "scale";
  static constexpr bool overwrites_input = true;
  float factor = 1;

  static Types infer(const Types& in) { return {in[0]}; }
  void gradient(Backward& b) const;
};

/// (x, limit): x, kept within the scalar `limit` of zero. What is not finite becomes NaN, so overflow shows.
struct Clamp {
  static constexpr std::string_view name = "clamp";
  static constexpr bool overwrites_input = true;

  static Types infer(const Types& in) { return {in[0]}; }
};

struct Activation {
  using Kind = kernels::Activation;
  static constexpr std::string_view name = "activation";
  static constexpr bool overwrites_input = true;
  Kind kind = Kind::relu;
  float negative_slope = 0;

  static Types infer(const Types& in) { return {in[0]}; }
  void gradient(Backward& b) const;
};

/// (dy, x). For relu, y does as well as x.
struct ActivationGrad {
  static constexpr std::string_view name = "activation_grad";
  static constexpr bool overwrites_input = true;
  Activation forward;

  static Types infer(const Types& in) { return {in[0]}; }
};

/// (x, position), where position is two i64: the step, and the first sample's index in the update.
/// The mask is drawn again for the gradient, not stored.
struct Dropout {
  static constexpr std::string_view name = "dropout";
  static constexpr bool overwrites_input = true;
  float p = 0;
  uint64_t seed = 0;
  uint32_t site = 0;

  PORTABLE float gain() const { return p < 1 ? 1 / (1 - p) : 0; }
  PORTABLE kernels::RandomKey key(const int64_t* position, int64_t sample) const {
    return {seed, kernels::RandomUse::dropout, site, static_cast<uint32_t>(position[0]),
            static_cast<uint32_t>(position[1] + sample)};
  }

  static Types infer(const Types& in) { return {in[0]}; }
  void gradient(Backward& b) const;
};

}  // namespace trainer::graph
