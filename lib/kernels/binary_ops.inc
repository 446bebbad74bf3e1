// The element-wise functions of two tensors, which broadcast. Both are floats, i64 or booleans.
//
// BINARY(name, result, value, gradient of a, gradient of b, ONNX)
//   result      `same` for the operands' dtype, `floats` if the operands must also be floats, or `boolean`.
//   value       an expression of the elements `a` and `b`. As in PyTorch, NaN must pass through.
//   gradients   graph expressions of the tensors `a`, `b`, the result `y` and its gradient `dy`.
//   ONNX        floor_div's is for integers, since ONNX's Mod is not defined on floats.

BINARY(add,         same,    a + b,                       dy,                     dy,                     "Add(a, b)")
BINARY(sub,         same,    a - b,                       dy,                     -dy,                    "Sub(a, b)")
BINARY(mul,         same,    a * b,                       dy * b,                 dy * a,                 "Mul(a, b)")
BINARY(div,         floats,  a / b,                       dy / b,                 -dy * y / b,            "Div(a, b)")
BINARY(floor_div,   same,    floor_quotient(a, b),        dy * 0,                 dy * 0,                 "Div(Sub(a, Mod(a, b)), b)")
BINARY(maximum,     same,    a > b || is_nan(a) ? a : b,  dy * heaviside(a, b),   dy * heaviside(b, a),   "Max(a, b)")
BINARY(minimum,     same,    a < b || is_nan(a) ? a : b,  dy * heaviside(b, a),   dy * heaviside(a, b),   "Min(a, b)")
BINARY(masked,      same,    b != 0 ? a : 0,              binary(kind, dy, b),    dy * 0,                 "Where(Cast(b, to=BOOL), a, Sub(b, b))")
BINARY(eq,          boolean, a == b,                      none,                   none,                   "Equal(a, b)")
BINARY(lt,          boolean, a < b,                       none,                   none,                   "Less(a, b)")
BINARY(le,          boolean, a <= b,                      none,                   none,                   "LessOrEqual(a, b)")
BINARY(logical_and, boolean, a != 0 && b != 0,            none,                   none,                   "And(Cast(a, to=BOOL), Cast(b, to=BOOL))")
BINARY(logical_or,  boolean, a != 0 || b != 0,            none,                   none,                   "Or(Cast(a, to=BOOL), Cast(b, to=BOOL))")
