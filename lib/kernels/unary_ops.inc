// The element-wise functions of one tensor. One row defines the kernels of both backends, the gradient rule,
// the ONNX form, and the layer type for configs.
//
// UNARY(name, use, saved, value, derivative, ONNX)
//   use         `layer` makes the name a layer type. `layer_with("key")` also reads `a` from that key.
//   saved       what the backward pass keeps and passes to the derivative as `x`: the input, the output, or nothing.
//   value       an expression of the element `x` and the parameter `a`. As in PyTorch, NaN must pass through.
//   ONNX        nested operators of set 17. `name=a` is an attribute.

UNARY(relu,        layer,                        output,  relu(x),                              x > 0 ? 1.0F : 0,                              "Relu(x)")
UNARY(leaky_relu,  layer_with("negative_slope"), input,   x < 0 ? x * a : x,                    x > 0 ? 1 : a,                                 "LeakyRelu(x, alpha=a)")
UNARY(gelu,        layer,                        input,   x * normal_cdf(x),                    normal_cdf(x) + x * normal_pdf(x),             "Mul(Mul(x, 0.5), Add(Erf(Mul(x, 0.70710678)), 1))")
UNARY(silu,        layer,                        input,   x * sigmoid(x),                       sigmoid(x) * (1 + x * (1 - sigmoid(x))),       "Mul(x, Sigmoid(x))")
UNARY(sigmoid,     layer,                        input,   sigmoid(x),                           sigmoid(x) * (1 - sigmoid(x)),                 "Sigmoid(x)")
UNARY(tanh,        layer,                        input,   inline_tanh(x),                       1 - inline_tanh(x) * inline_tanh(x),           "Tanh(x)")
UNARY(relu6,       layer,                        input,   clamp(x, 0, 6),                       x > 0 && x < 6 ? 1.0F : 0,                     "Clip(x, 0, 6)")
UNARY(hardsigmoid, layer,                        input,   clamp(x + 3, 0, 6) / 6,               x > -3 && x < 3 ? 1.0F / 6 : 0,                "HardSigmoid(x, alpha=0.16666667, beta=0.5)")
UNARY(hardswish,   layer,                        input,   x * clamp(x + 3, 0, 6) / 6,           x <= -3 ? 0 : (x < 3 ? x / 3 + 0.5F : 1),      "HardSwish(x)")
UNARY(elu,         layer_with("alpha"),          input,   x > 0 ? x : a * std::expm1(x),        x > 0 ? 1 : a * std::exp(x),                   "Elu(x, alpha=a)")
UNARY(softsign,    layer,                        input,   x / (1 + std::abs(x)),                1 / ((1 + std::abs(x)) * (1 + std::abs(x))),   "Softsign(x)")
UNARY(scale,       layer_with("factor"),         nothing, x * a,                                a,                                             "Mul(x, a)")
UNARY(gelu_tanh,   internal,                     input,   x * tanh_cdf(x),                      tanh_cdf(x) + x * tanh_pdf(x),                 "Mul(Mul(x, 0.5), Add(Tanh(Mul(Add(x, Mul(Pow(x, 3), 0.044715)), 0.79788456)), 1))")
UNARY(add_scalar,  internal,                     nothing, x + a,                                1,                                             "Add(x, a)")
UNARY(exp,         internal,                     output,  std::exp(x),                          x,                                             "Exp(x)")
UNARY(rsqrt,       internal,                     output,  1 / std::sqrt(x),                     -x * x * x / 2,                                "Reciprocal(Sqrt(x))")
UNARY(sqrt,        internal,                     output,  std::sqrt(x),                         1 / (2 * x),                                   "Sqrt(x)")
UNARY(log,         internal,                     input,   std::log(x),                          1 / x,                                         "Log(x)")
UNARY(log1p,       internal,                     input,   std::log1p(x),                        1 / (1 + x),                                   "Log(Add(x, 1))")
UNARY(pow,         internal,                     input,   std::pow(x, a),                       a * std::pow(x, a - 1),                        "Pow(x, a)")
UNARY(abs,         internal,                     input,   std::abs(x),                          x > 0 ? 1.0F : (x < 0 ? -1.0F : 0),            "Abs(x)")
UNARY(sin,         internal,                     input,   std::sin(x),                          std::cos(x),                                   "Sin(x)")
UNARY(cos,         internal,                     input,   std::cos(x),                          -std::sin(x),                                  "Cos(x)")
UNARY(erf,         internal,                     input,   std::erf(x),                          2 * std::numbers::inv_sqrtpi_v<float> * std::exp(-x * x), "Erf(x)")
UNARY(softplus,    internal,                     input,   x > 20 ? x : std::log1p(std::exp(x)), sigmoid(x),                                    "Softplus(x)")
UNARY(floor,       internal,                     nothing, std::floor(x),                        0,                                             "Floor(x)")
UNARY(round,       internal,                     nothing, std::rint(x),                         0,                                             "Round(x)")
UNARY(expm1,       internal,                     output,  std::expm1(x),                        x + 1,                                         "Sub(Exp(x), 1)")
UNARY(atan,        internal,                     input,   std::atan(x),                         1 / (1 + x * x),                               "Atan(x)")
UNARY(clamp_min,   internal,                     input,   x < a ? a : x,                        x >= a ? 1.0F : 0,                             "Max(x, a)")
UNARY(clamp_max,   internal,                     input,   x > a ? a : x,                        x <= a ? 1.0F : 0,                             "Min(x, a)")
