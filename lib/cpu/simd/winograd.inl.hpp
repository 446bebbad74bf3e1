// Winograd's transforms. A spectrum holds a polynomial's values at 0, +p, -p, +q, -q and infinity.
namespace trainer::cpu::simd::HWY_NAMESPACE {

// These points give several times less rounding error than the usual 1 and 2, and their powers are exact in
// fp32.
constexpr float p = 0.6875F;
constexpr float q = 1.4375F;
// For each point, 1 over the product of its distances to the other finite ones.
constexpr float weight_0 = 1 / (p * p * q * q);
constexpr float weight_p = 1 / (2 * p * p * (p * p - q * q));
constexpr float weight_q = 1 / (2 * q * q * (q * q - p * p));

HWY_INLINE Vector times(float factor, Vector x) { return splat(factor) * x; }
HWY_INLINE Vector times(float factor, Vector x, Vector plus) { return hn::MulAdd(splat(factor), x, plus); }

HWY_INLINE void at_both_signs(float point, Vector even, Vector odd, Vector* values) {
  values[0] = hn::MulAdd(splat(point), odd, even);
  values[1] = hn::NegMulAdd(splat(point), odd, even);
}

struct InputRule {
  static constexpr int from = 6;
  static constexpr int to = 6;
  static HWY_INLINE void apply(const Vector* x, Vector* y) {
    y[0] = times(p * p * q * q, x[0], times(-p * p - q * q, x[2], x[4]));
    at_both_signs(p, times(-q * q, x[2], x[4]), times(-q * q, x[1], x[3]), y + 1);
    at_both_signs(q, times(-p * p, x[2], x[4]), times(-p * p, x[1], x[3]), y + 3);
    y[5] = times(p * p * q * q, x[1], times(-p * p - q * q, x[3], x[5]));
  }
};

/// The points' weights go with the filters, and not with the tiles.
struct Weights {
  float at_0 = 1;
  float at_p = 1;
  float at_q = 1;
};
template <bool is_filter>
constexpr Weights weights_of = is_filter ? Weights{weight_0, weight_p, weight_q} : Weights{};

/// The sum of x[first + 2i] times square^i.
template <int count, int first>
HWY_INLINE Vector every_other(float square, const Vector* x) {
  if constexpr (first + 2 < count) {
    return times(square, every_other<count, first + 2>(square, x), x[first]);
  } else {
    return x[first];
  }
}

/// Evaluates a polynomial of `count` coefficients: a filter, or the gradient of a tile.
template <int count, bool is_filter>
struct EvaluationRule {
  static constexpr int from = count;
  static constexpr int to = 6;
  static HWY_INLINE void apply(const Vector* x, Vector* y) {
    constexpr Weights weights = weights_of<is_filter>;
    y[0] = times(weights.at_0, x[0]);
    at_both_signs(weights.at_p * p, times(weights.at_p, every_other<count, 0>(p * p, x)),
                  every_other<count, 1>(p * p, x), y + 1);
    at_both_signs(weights.at_q * q, times(weights.at_q, every_other<count, 0>(q * q, x)),
                  every_other<count, 1>(q * q, x), y + 3);
    y[5] = x[count - 1];
  }
};

/// The transpose of EvaluationRule. It gives a tile, or the gradient of a filter.
template <int count, bool is_filter>
struct TransposedRule {
  static constexpr int from = 6;
  static constexpr int to = count;
  static HWY_INLINE void apply(const Vector* x, Vector* y) {
    const Vector of_p[] = {x[1] + x[2], x[1] - x[2]};
    const Vector of_q[] = {x[3] + x[4], x[3] - x[4]};
    Weights powers = weights_of<is_filter>;
#pragma GCC unroll 5
    for (int i = 0; i < count; ++i, powers.at_p *= p, powers.at_q *= q)
      y[i] = times(powers.at_p, of_p[i % 2], times(powers.at_q, of_q[i % 2]));
    y[0] = times(powers.at_0, x[0], y[0]);
    y[count - 1] += x[5];
  }
};

/// Applies the rule down the columns and then along the rows, to one vector of channels.
template <class Rule, bool is_whole, bool has_bias>
HWY_INLINE void transform_vector(const float* const* from, float* const* to, int64_t at, int64_t count,
                                 const float* bias) {
  Vector middle[Rule::to][Rule::from];
  Vector x[Rule::from];
  Vector y[Rule::to];
#pragma GCC unroll 6
  for (int column = 0; column < Rule::from; ++column) {
#pragma GCC unroll 6
    for (int row = 0; row < Rule::from; ++row) x[row] = load(from[row * Rule::from + column] + at);
    Rule::apply(x, y);
#pragma GCC unroll 6
    for (int row = 0; row < Rule::to; ++row) middle[row][column] = y[row];
  }
#pragma GCC unroll 6
  for (int row = 0; row < Rule::to; ++row) {
    Rule::apply(middle[row], y);
#pragma GCC unroll 6
    for (int column = 0; column < Rule::to; ++column) {
      if constexpr (has_bias) y[column] += load(bias + at);
      store_up_to(y[column], to[row * Rule::to + column] + at, is_whole ? lanes : count - at);
    }
  }
}

template <class Rule, bool has_bias = false>
void transform(const float* const* from, float* const* to, int64_t count, const float* bias) {
  int64_t at = 0;
  for (; at + lanes <= count; at += lanes) transform_vector<Rule, true, has_bias>(from, to, at, count, bias);
  if (at == count) return;
  // Storing some channels twice is quicker than storing part of a vector.
  if (count > lanes) return transform_vector<Rule, true, has_bias>(from, to, count - lanes, count, bias);
  transform_vector<Rule, false, has_bias>(from, to, at, count, bias);
}

template <class Rule>
void transform_output(const float* const* from, float* const* to, int64_t count, const float* bias) {
  (bias != nullptr ? transform<Rule, true> : transform<Rule>)(from, to, count, bias);
}

template <int filter_size, int tile_size = 7 - filter_size>
constexpr WinogradTransforms winograd{transform<InputRule>, transform<EvaluationRule<filter_size, true>>,
                                      transform_output<TransposedRule<tile_size, false>>,
                                      transform<EvaluationRule<tile_size, false>>,
                                      transform<TransposedRule<filter_size, true>>};

}  // namespace trainer::cpu::simd::HWY_NAMESPACE
