#include <cmath>

#include "exported/operators.hpp"

namespace trainer::exported {
namespace {

/// A row of the unary table, whose parameter is the argument `key`.
Operator unary_row(Unary kind, std::string_view key = "", double fallback = 0) {
  return [=](const Call& call) {
    return unary(kind, call.self(), static_cast<float>(key.empty() ? 0 : call.real(key, fallback)));
  };
}

Operator of_self(Value (*function)(Value)) {
  return [function](const Call& call) { return function(call.self()); };
}

/// A function of `self` and `other`, which may be a number.
Operator of_both(Value (*function)(Value, Value)) {
  return [function](const Call& call) { return function(call.self(), call.operand("other", call.self())); };
}

template <Binary kind>
Value in_order(Value a, Value b) {
  return binary(kind, a, b);
}

template <Binary kind>
Value swapped(Value a, Value b) {
  return binary(kind, b, a);
}

/// Floats meet a number in one pass, through the unary table.
bool has_scalar_form(const Call& call) {
  return !call.is_tensor("other") && is_floating(call.self().type().dtype);
}

Value times(Value x, Number factor) {
  const bool makes_integers = x.type().dtype == DType::boolean && factor.dtype != DType::boolean;
  if (factor.value == 1 && factor.dtype != DType::f32 && !makes_integers) return x;
  if (is_floating(x.type().dtype)) return x * static_cast<float>(factor.value);
  return x * full(x.graph(), {}, factor.value, factor.dtype);
}

/// The default is True, which changes no dtype.
Number alpha_of(const Call& call) {
  return call.has("alpha") ? call.number("alpha") : Number{1, DType::boolean};
}

Value aten_add(const Call& call) {
  if (!has_scalar_form(call)) return call.self() + times(call.operand("other", call.self()), alpha_of(call));
  return call.self() + static_cast<float>(call.number("other").value * alpha_of(call).value);
}

Value aten_sub(const Call& call) {
  if (has_scalar_form(call))
    return call.self() + static_cast<float>(-call.number("other").value * alpha_of(call).value);
  return call.self() - times(call.operand("other", call.self()), alpha_of(call));
}

Value aten_mul(const Call& call) {
  return call.is_tensor("other") ? call.self() * call.tensor("other")
                                 : times(call.self(), call.number("other"));
}

/// `floor(rand + p)` is a common way to write a Bernoulli draw, so in evaluation it gives its mean too.
Value aten_floor(const Call& call) {
  const Value x = call.self();
  if (!call.frame.training && call.is_self_drawn(Draws::Kind::uniform)) return x + -0.5F;
  return is_floating(x.type().dtype) ? unary(Unary::floor, x) : x;
}

/// A mask has no room for the mean of a Bernoulli draw, so it is made from the likelier value.
Value self_for_mask(const Call& call) {
  const bool is_mean = !call.frame.training && call.is_self_drawn(Draws::Kind::bernoulli);
  return is_mean && !is_floating(call.recorded_result().dtype) ? unary(Unary::round, call.self())
                                                               : call.self();
}

Operator comparison(Value (*function)(Value, Value)) {
  return [function](const Call& call) {
    return function(self_for_mask(call), call.operand("other", call.self()));
  };
}

Value is_nan(Value x) { return logical_not(binary(Binary::eq, x, x)); }

Value infinity(Value like) { return full(like.graph(), {}, -minus_infinity, DType::f32); }

Value aten_nan_to_num(const Call& call) {
  const Value x = call.self();
  const double largest = largest_finite(x.type().dtype);
  const auto number = [&](double value) { return full(call.graph(), {}, value, x.type().dtype); };
  const Value low =
      where(binary(Binary::eq, x, number(minus_infinity)), number(call.real("neginf", -largest)), x);
  const Value high =
      where(binary(Binary::eq, x, number(-minus_infinity)), number(call.real("posinf", largest)), low);
  return where(is_nan(x), number(call.real("nan", 0)), high);
}

Value floor_divide(Value a, Value b) {
  const bool has_floats = is_floating(a.type().dtype) || is_floating(b.type().dtype);
  return has_floats ? unary(Unary::floor, a / b) : binary(Binary::floor_div, a, b);
}

Value aten_div(const Call& call) {
  const Value other = call.operand("other", call.self());
  const std::string rounding = call.text("rounding_mode");
  require(rounding.empty() || rounding == "floor", "the rounding mode {} is not supported", rounding);
  return rounding.empty() ? call.self() / other : floor_divide(call.self(), other);
}

Value aten_pow(const Call& call) {
  const Value x = call.self();
  const double exponent = call.number("exponent").value;
  if (exponent == 2) return x * x;
  if (exponent == 0) return full_like(x, 1);
  return cast(unary(Unary::pow, x, static_cast<float>(exponent)),
              is_floating(x.type().dtype) ? x.type().dtype : call.recorded_result().dtype);
}

/// x to the y.
Value power(Value x, Value y) {
  const auto number = [&](double value) { return full(x.graph(), {}, value, DType::f32); };
  const auto is_whole = [](Value value) { return binary(Binary::eq, unary(Unary::floor, value), value); };
  const Value sign_if_negative = nan_unless(is_whole(y), where(is_whole(y * 0.5F), number(1), number(-1)));
  const Value sign = where(binary(Binary::lt, x, number(0)), sign_if_negative, number(1));
  const Value result = sign * unary(Unary::exp, y * log_or(unary(Unary::abs, x), 0));
  return binary(Binary::masked, result,
                cast(binary(Binary::logical_or, x, logical_not(y)), result.type().dtype));
}

Value aten_clamp(const Call& call) {
  Value x = call.self();
  for (const auto& [key, by_number, by_tensor] :
       {std::tuple("min", Unary::clamp_min, Binary::maximum), {"max", Unary::clamp_max, Binary::minimum}}) {
    if (!call.has(key)) continue;
    x = is_floating(x.type().dtype) && !call.is_tensor(key)
            ? unary(by_number, x, static_cast<float>(call.number(key).value))
            : binary(by_tensor, x, call.operand(key, x));
  }
  return x;
}

Value aten_hardtanh(const Call& call) {
  const auto low = static_cast<float>(call.real("min_val", -1));
  const auto high = static_cast<float>(call.real("max_val", 1));
  if (low == 0 && high == 6) return unary(Unary::relu6, call.self());
  return unary(Unary::clamp_max, unary(Unary::clamp_min, call.self(), low), high);
}

Value aten_softplus(const Call& call) {
  require(call.real("threshold", 20) == 20, "only the default threshold is supported");
  const auto beta = static_cast<float>(call.real("beta", 1));
  return beta == 1 ? unary(Unary::softplus, call.self())
                   : unary(Unary::softplus, call.self() * beta) * (1 / beta);
}

Value aten_elu(const Call& call) {
  require(call.real("scale", 1) == 1 && call.real("input_scale", 1) == 1, "only alpha is supported");
  return unary(Unary::elu, call.self(), static_cast<float>(call.real("alpha", 1)));
}

Value aten_celu(const Call& call) {
  const auto alpha = static_cast<float>(call.real("alpha", 1));
  return unary(Unary::elu, call.self() * (1 / alpha), 1) * alpha;
}

Value aten_logit(const Call& call) {
  Value x = call.self();
  if (call.has("eps")) {
    const auto eps = static_cast<float>(call.number("eps").value);
    x = unary(Unary::clamp_max, unary(Unary::clamp_min, x, eps), 1 - eps);
  }
  return unary(Unary::log, x) - unary(Unary::log1p, -x);
}

Value aten_threshold(const Call& call) {
  const Value x = call.self();
  return where(binary(Binary::le, x, call.operand("threshold", x)), call.operand("value", x), x);
}

Value aten_prelu(const Call& call) {
  const Value x = call.self();
  Shape shape(rank_of(x), 1);
  if (shape.size() > 1) shape[1] = call.tensor("weight").type().elements();
  return unary(Unary::relu, x) + reshape(call.tensor("weight"), shape) * unary(Unary::clamp_max, x, 0);
}

Value aten_glu(const Call& call) {
  const size_t axis = axis_of(call.integer("dim", -1), rank_of(call.self()));
  const int64_t half = call.self().shape()[axis] / 2;
  return narrow(call.self(), axis, 0, half) * unary(Unary::sigmoid, narrow(call.self(), axis, half, half));
}

Value aten_where(const Call& call) {
  const Value condition = call.tensor("condition");
  const Value like = call.is_tensor("self")    ? call.tensor("self")
                     : call.is_tensor("other") ? call.tensor("other")
                                               : condition;
  return where(condition, call.operand("self", like), call.operand("other", like));
}

Value aten_masked_fill(const Call& call) {
  const Value x = call.self();
  const DType dtype = x.type().dtype;
  if (call.is_tensor("value")) return where(call.tensor("mask"), cast(call.tensor("value"), dtype), x);
  // fp32's finfo.min would round to -inf in half precision, and a row that is wholly masked would give NaN.
  const double value = call.number("value").value;
  const double largest = std::isfinite(value) ? largest_finite(dtype) : HUGE_VAL;
  return where(call.tensor("mask"), full(call.graph(), {}, std::clamp(value, -largest, largest), dtype), x);
}

/// Bitwise operators on masks. Those on integers are not supported.
Operator on_booleans(Binary kind) {
  return [kind](const Call& call) {
    require(call.recorded_result().dtype == DType::boolean, "it is supported only on booleans");
    return call.has("other") ? binary(kind, call.self(), call.operand("other", call.self()))
                             : logical_not(call.self());
  };
}

/// A cast to the dtype that a tensor has already is the tensor itself, in PyTorch too.
Results aten_to(const Call& call) {
  const DType own = call.self().type().dtype;
  const DType wanted =
      call.is_tensor("other") ? call.tensor("other").type().dtype : call.recorded_result().dtype;
  // A move between devices must not undo mixed precision.
  const bool keeps_dtype = own == wanted || (!call.has("dtype") && !call.has("other"));
  if (!keeps_dtype) return cast(self_for_mask(call), wanted);
  if (!call.flag("copy")) return call.traced_self();
  return TracedTensor::of(call.self(), {.is_input = call.traced_self()->is_whole_input()});
}

}  // namespace

OperatorRows elementwise_operators() {
  return {
      {"relu", unary_row(Unary::relu)},
      {"relu6", unary_row(Unary::relu6)},
      {"leaky_relu", unary_row(Unary::leaky_relu, "negative_slope", 0.01)},
      {"silu", unary_row(Unary::silu)},
      {"sigmoid special_expit", unary_row(Unary::sigmoid)},
      {"tanh", unary_row(Unary::tanh)},
      {"hardswish", unary_row(Unary::hardswish)},
      {"hardsigmoid", unary_row(Unary::hardsigmoid)},
      {"exp", in_fp32(unary_row(Unary::exp))},
      {"log", in_fp32(unary_row(Unary::log))},
      {"log1p", in_fp32(unary_row(Unary::log1p))},
      {"sqrt", unary_row(Unary::sqrt)},
      {"rsqrt", in_fp32(unary_row(Unary::rsqrt))},
      {"sin", unary_row(Unary::sin)},
      {"cos", unary_row(Unary::cos)},
      {"erf", unary_row(Unary::erf)},
      {"expm1", in_fp32(unary_row(Unary::expm1))},
      {"atan", unary_row(Unary::atan)},
      {"tan", in_fp32(of_self([](Value x) { return unary(Unary::sin, x) / unary(Unary::cos, x); }))},
      {"asin", in_fp32(of_self(
                   [](Value x) { return unary(Unary::atan, x * unary(Unary::rsqrt, (x + 1) * (-x + 1))); }))},
      {"acos", in_fp32(of_self(
                   [](Value x) { return unary(Unary::atan, unary(Unary::sqrt, (-x + 1) / (x + 1))) * 2; }))},
      {"sinh",
       in_fp32(of_self([](Value x) { return (unary(Unary::expm1, x) - unary(Unary::expm1, -x)) * 0.5F; }))},
      {"cosh",
       in_fp32(of_self([](Value x) { return (unary(Unary::exp, x) + unary(Unary::exp, -x)) * 0.5F; }))},
      {"floor", aten_floor},
      {"ceil", of_self([](Value x) { return is_floating(x.type().dtype) ? -unary(Unary::floor, -x) : x; })},
      {"round", of_self([](Value x) { return is_floating(x.type().dtype) ? unary(Unary::round, x) : x; })},
      {"isnan", of_self(is_nan)},
      {"isinf", of_self([](Value x) { return binary(Binary::eq, unary(Unary::abs, x), infinity(x)); })},
      {"isfinite", of_self([](Value x) { return binary(Binary::lt, unary(Unary::abs, x), infinity(x)); })},
      {"nan_to_num", aten_nan_to_num},
      {"abs absolute", of_self([](Value x) { return cast(unary(Unary::abs, x), x.type().dtype); })},
      {"neg negative", of_self([](Value x) { return times(x, {-1}); })},
      {"square", in_fp32(of_self([](Value x) { return x * x; }))},
      {"reciprocal", in_fp32(of_self([](Value x) { return unary(Unary::pow, x, -1); }))},
      {"log2", in_fp32(of_self([](Value x) { return unary(Unary::log, x) * std::numbers::log2e_v<float>; }))},
      {"log10",
       in_fp32(of_self([](Value x) { return unary(Unary::log, x) * std::numbers::log10e_v<float>; }))},
      {"exp2", in_fp32(of_self([](Value x) { return unary(Unary::exp, x * std::numbers::ln2_v<float>); }))},
      {"logit", in_fp32(aten_logit)},
      {"mish", of_self([](Value x) { return x * unary(Unary::tanh, unary(Unary::softplus, x)); })},
      {"log_sigmoid", of_self([](Value x) { return -unary(Unary::softplus, -x); })},
      {"selu", of_self([](Value x) { return unary(Unary::elu, x, 1.6732632F) * 1.050701F; })},
      {"sign", of_self([](Value x) {
         const auto step = [x](Value a, Value b) { return cast(binary(Binary::lt, a, b), x.type().dtype); };
         return step(full_like(x, 0), x) - step(x, full_like(x, 0));
       })},
      {"gelu",
       [](const Call& call) {
         return unary(call.text("approximate") == "tanh" ? Unary::gelu_tanh : Unary::gelu, call.self());
       }},
      {"elu", aten_elu},
      {"celu", aten_celu},
      {"threshold", aten_threshold},
      {"softplus", in_fp32(aten_softplus)},
      {"hardtanh", aten_hardtanh},
      {"prelu", aten_prelu},
      {"glu", aten_glu},
      {"clamp clip clamp_min clamp_max clamp.Tensor clamp_min.Tensor clamp_max.Tensor", aten_clamp},

      {"add.Tensor add.Scalar", aten_add},
      {"sub.Tensor sub.Scalar subtract.Tensor", aten_sub},
      {"rsub.Tensor rsub.Scalar",
       [](const Call& call) {
         return call.operand("other", call.self()) - times(call.self(), alpha_of(call));
       }},
      {"mul.Tensor mul.Scalar multiply.Tensor", aten_mul},
      {"div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode divide.Tensor true_divide.Tensor", aten_div},
      {"floor_divide", of_both(floor_divide)},
      {"remainder.Tensor remainder.Scalar",
       of_both([](Value a, Value b) { return a - b * floor_divide(a, b); })},
      {"pow.Tensor_Scalar", in_fp32(aten_pow)},
      {"pow.Scalar", in_fp32([](const Call& call) {
         return power(call.operand("self", to_floating(call.tensor("exponent"))), call.tensor("exponent"));
       })},
      {"pow.Tensor_Tensor",
       in_fp32([](const Call& call) { return power(call.self(), call.tensor("exponent")); })},
      {"lerp.Tensor lerp.Scalar",
       [](const Call& call) {
         return call.self() + (call.tensor("end") - call.self()) * call.operand("weight", call.self());
       }},
      {"maximum max.other", of_both(in_order<Binary::maximum>)},
      {"minimum min.other", of_both(in_order<Binary::minimum>)},
      {"addcmul",
       [](const Call& call) {
         return call.self() + times(call.tensor("tensor1") * call.tensor("tensor2"),
                                    call.has("value") ? call.number("value") : Number{1});
       }},

      {"eq.Tensor eq.Scalar", comparison(in_order<Binary::eq>)},
      {"ne.Tensor ne.Scalar",
       comparison([](Value a, Value b) { return logical_not(binary(Binary::eq, a, b)); })},
      {"lt.Tensor lt.Scalar", comparison(in_order<Binary::lt>)},
      {"le.Tensor le.Scalar", comparison(in_order<Binary::le>)},
      {"gt.Tensor gt.Scalar", comparison(swapped<Binary::lt>)},
      {"ge.Tensor ge.Scalar", comparison(swapped<Binary::le>)},
      {"logical_not", [](const Call& call) { return logical_not(self_for_mask(call)); }},
      {"logical_and", of_both(in_order<Binary::logical_and>)},
      {"logical_or", of_both(in_order<Binary::logical_or>)},
      {"__and__.Tensor bitwise_and.Tensor bitwise_not", on_booleans(Binary::logical_and)},
      {"__or__.Tensor bitwise_or.Tensor", on_booleans(Binary::logical_or)},
      {"logical_xor __xor__.Tensor bitwise_xor.Tensor",
       [](const Call& call) {
         require(call.recorded_result().dtype == DType::boolean, "it is supported only on booleans");
         return binary(Binary::eq, logical_not(call.self()), cast(call.tensor("other"), DType::boolean));
       }},
      {"where.self where.ScalarSelf where.ScalarOther where.Scalar", aten_where},
      {"masked_fill.Scalar masked_fill.Tensor", aten_masked_fill},
      {"to.dtype to.dtype_layout to.device to.other type_as", aten_to},
      {"_to_copy", [](const Call& call) { return cast(self_for_mask(call), call.recorded_result().dtype); }},
  };
}

}  // namespace trainer::exported
