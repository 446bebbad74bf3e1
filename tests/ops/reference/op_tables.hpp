#pragma once

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>

#include "ops/reference/tensor.hpp"

/// A reference for each row of the tables in lib/kernels, by name. The cases are generated from those tables,
/// so a row that is missing here fails the tests.
namespace trainer::test::reference {

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double phi(double x) { return (1 + std::erf(x / std::numbers::sqrt2)) / 2; }
inline double between(double x, double low, double high) { return x > low && x < high ? 1 : 0; }

struct ValueAndSlope {
  double value;
  double slope;
};

inline ValueAndSlope gelu_tanh(double x) {
  const double k = std::sqrt(2 / std::numbers::pi);
  const double t = std::tanh(k * (x + 0.044715 * x * x * x));
  return {x * (1 + t) / 2, (1 + t) / 2 + x * (1 - t * t) * k * (1 + 3 * 0.044715 * x * x) / 2};
}

struct UnaryReference {
  /// The slope is a function of what the op saves for the backward pass: its input, unless a comment says
  /// otherwise.
  ValueAndSlope (*at)(double x, double a);
  bool needs_positive = false;
};

// NOLINTBEGIN(misc-unused-parameters,readability-function-cognitive-complexity)
#define AT(...) [](double x, [[maybe_unused]] double a) { return ValueAndSlope{__VA_ARGS__}; }
inline const std::map<std::string_view, UnaryReference> unary_references{
    {"relu", {AT(std::max(x, 0.0), between(x, 0, INFINITY))}},
    {"leaky_relu", {AT(x > 0 ? x : a * x, x > 0 ? 1 : a)}},
    {"gelu", {AT(x * phi(x), phi(x) + x * std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi))}},
    {"silu", {AT(x * sigmoid(x), sigmoid(x) + x * sigmoid(x) * sigmoid(-x))}},
    {"sigmoid", {AT(sigmoid(x), sigmoid(x) * sigmoid(-x))}},
    {"tanh", {AT(std::tanh(x), 1 / std::pow(std::cosh(x), 2))}},
    {"relu6", {AT(std::clamp(x, 0.0, 6.0), between(x, 0, 6))}},
    {"hardsigmoid", {AT(std::clamp(x / 6 + 0.5, 0.0, 1.0), between(x, -3, 3) / 6)}},
    {"hardswish",
     {AT(x * std::clamp(x / 6 + 0.5, 0.0, 1.0), x >= 3 ? 1 : between(x, -3, 3) * (2 * x + 3) / 6)}},
    {"elu", {AT(x > 0 ? x : a * (std::exp(x) - 1), x > 0 ? 1 : a * std::exp(x))}},
    {"softsign", {AT(x / (1 + std::abs(x)), std::pow(1 + std::abs(x), -2))}},
    {"scale", {AT(a * x, a)}},
    {"gelu_tanh", {AT(gelu_tanh(x))}},
    {"add_scalar", {AT(x + a, 1)}},
    {"exp", {AT(std::exp(x), x)}},                                  // In the slope, x is the output.
    {"rsqrt", {AT(std::pow(x, -0.5), -std::pow(x, 3) / 2), true}},  // In the slope, x is the output.
    {"sqrt", {AT(std::sqrt(x), 0.5 / x), true}},                    // The slope is of the output.
    {"log", {AT(std::log(x), 1 / x), true}},
    {"log1p", {AT(std::log(1 + x), 1 / (1 + x)), true}},
    {"pow", {AT(std::pow(x, a), a* std::pow(x, a) / x), true}},
    {"abs", {AT(std::abs(x), between(x, 0, INFINITY) - between(x, -INFINITY, 0))}},
    {"sin", {AT(std::sin(x), std::cos(x))}},
    {"cos", {AT(std::cos(x), -std::sin(x))}},
    {"erf", {AT(std::erf(x), 2 / std::sqrt(std::numbers::pi) * std::exp(-x * x))}},
    {"softplus", {AT(std::log(1 + std::exp(x)), sigmoid(x))}},
    {"floor", {AT(std::floor(x), 0)}},
    {"round", {AT(x - std::remainder(x, 1), 0)}},
    {"expm1", {AT(std::exp(x) - 1, 1 + x)}},  // The slope is of the output.
    {"atan", {AT(std::atan2(x, 1), std::pow(std::cos(std::atan(x)), 2))}},
    {"clamp_min", {AT(std::max(x, a), 1 - between(x, -INFINITY, a))}},
    {"clamp_max", {AT(std::min(x, a), 1 - between(x, a, INFINITY))}},
};
#undef AT

#define OF(...) [](double a, double b) { return static_cast<double>(__VA_ARGS__); }
inline const std::map<std::string_view, double (*)(double, double)> binary_references{
    {"add", OF(a + b)},
    {"sub", OF(a - b)},
    {"mul", OF(a* b)},
    {"div", OF(a / b)},
    {"floor_div", OF(b == 0 ? 0 : std::floor(a / b))},
    {"maximum", OF(std::max(a, b))},
    {"minimum", OF(std::min(a, b))},
    {"masked", OF(b == 0 ? 0 : a)},
    {"eq", OF(a == b)},
    {"lt", OF(a < b)},
    {"le", OF(a <= b)},
    {"logical_and", OF(a* b != 0)},
    {"logical_or", OF(std::abs(a) + std::abs(b) > 0)},
};
#undef OF
// NOLINTEND(misc-unused-parameters,readability-function-cognitive-complexity)

using Terms = std::vector<double>;

inline double sum_of(const Terms& terms) {
  return static_cast<double>(std::accumulate(terms.begin(), terms.end(), 0.0L));
}

inline const std::map<std::string_view, double (*)(const Terms&)> reduce_references{
    {"sum", sum_of},
    {"mean", [](const Terms& terms) { return sum_of(terms) / static_cast<double>(terms.size()); }},
    {"amax", [](const Terms& terms) { return *std::max_element(terms.begin(), terms.end()); }},
    {"amin", [](const Terms& terms) { return *std::min_element(terms.begin(), terms.end()); }},
};

}  // namespace trainer::test::reference
