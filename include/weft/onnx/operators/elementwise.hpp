// ONNX's operators that work element by element.
#pragma once

#include <cfloat>
#include <limits>
#include <numbers>

#include "weft/graph/build/untyped/formulas.hpp"
#include "weft/onnx/call.hpp"
#include "weft/ops/elementwise.hpp"

namespace weft::detail::onnx {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

// These are pointers, since nvcc does not take a template's name for a function within nested braces.
template <class Op>
inline constexpr auto unary = +[](const Call& c) -> Value { return apply<Op>(c[0]); };
template <class Op>
inline constexpr auto binary = +[](const Call& c) -> Value { return apply<Op>(c[0], c[1]); };

template <class Op>
Value folded(const Call& c) {
  Value total = widen(c[0]);
  for (std::size_t i = 1; i < c.inputs.size(); ++i) total = apply<Op>(total, widen(c[i]));
  return total;
}

/// An operator whose result is a formula of its first input, which holds floats.
inline Operator formula(Value (*of)(const Call&, Value), Index since = 1) {
  return {[of](const Call& c) { return c.rounded(of(c, c.floats(0))); }, since};
}

inline Value clamped(Value x, double low, double high) {
  return call<prim::Minimum>(call<prim::Maximum>(x, low), high);
}

/// These formulas reach 0 for large negative inputs. The subnormal numbers that more exact ones give there would slow
/// the next matrix product down several times.
inline Value gelu(const Call& c, Value x) {
  constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Value step = c.choice("approximate", {"none", "tanh"}) == "tanh"
                         ? call<prim::Tanh>(x * (slope * 0.044715 * (x * x) + slope))
                         : call<prim::Erf>(x * (1 / std::numbers::sqrt2));
  return x * (step * 0.5 + 0.5);
}

inline Value swish(const Call& c, Value x) { return x * call<prim::Sigmoid>(x * c.number("alpha", 1)); }

/// The logarithm of a sum of exponentials. In a softmax the greatest of these is 1, beside which the rest would be
/// lost.
inline Value log_of_sum(Value terms, int axes) {
  const Value ones = cast(terms == 1, terms.dtype());
  const Value rest = reduce_sum(terms - ones, axes);
  const Value count = reduce_sum(ones, axes);
  return where(count == 0, call<prim::Log>(rest), call<prim::Log1p>(rest + (count - 1)));
}

/// ONNX's function for `LogSoftmax` ends with `Exp`, `ReduceSum` and `Log`, and must be as accurate as the operator.
inline Value logarithm(const Call& c) {
  const Node kept = unrounded(c[0]).node();
  const Node sum = kept.kind == Kind::view ? c.builder.graph[kept.operands[0]] : kept;
  if (kept.kind != Kind::view || sum.kind != Kind::reduce || sum.op_id != op_id<prim::Add>) return unary<prim::Log>(c);
  Value terms{&c.builder, sum.operands[0]};
  if (terms.node().kind == Kind::cast && is_storage_only(c.builder.graph[terms.node().operands[0]].dtype))
    terms = unrounded({&c.builder, terms.node().operands[0]});
  if (terms.node().op_id != op_id<prim::Exp>) return unary<prim::Log>(c);
  const IndexMap map = c.builder.graph.map_of(kept);
  return c.rounded(view(log_of_sum(terms, sum.axes()), map, kept.shape));
}

/// The exponent may have another type than the base.
inline Value power(const Call& c) {
  const Value base = widen(c[0]);
  const DType type = is_floating(base.dtype()) || !is_floating(c[1].dtype()) ? base.dtype() : DType::f64;
  const Value exponent = c[1].node().kind == Kind::constant && c[1].rank() == 0 && is_floating(type)
                             ? convert_number(c[1], type)
                             : cast(c[1], type);
  return c.rounded(apply<prim::Pow>(cast(base, type), exponent));
}

inline Value clip(const Call& c) {
  Value x = c[0];
  if (c.opset < 11) return c.rounded(clamped(c.floats(0), c.number("min", -FLT_MAX), c.number("max", FLT_MAX)));
  if (c.has(1)) x = apply<prim::Maximum>(x, c.single(1));
  return c.has(2) ? apply<prim::Minimum>(x, c.single(2)) : x;
}

inline Value is_infinite(const Call& c) {
  const Value x = c.floats(0);
  const bool negative = c.flag("detect_negative", true);
  if (c.flag("detect_positive", true)) return negative ? call<prim::IsInf>(x) : x == infinity;
  return negative ? x == -infinity : c.builder.constant(DType::boolean, 0, x.shape());
}

inline Results dropout(const Call& c) {
  if (c.has(2)) {
    const Integer drops = c.has(1) ? integers_in(cast(c.single(1), DType::boolean))[0] : 1;
    c.require(both(c.scalar(2), drops) == 0, "random dropout in training mode is not supported");
  }
  const DType mask = c.opset < 10 ? c[0].dtype() : DType::boolean;
  return {c[0], c.builder.constant(mask, number_as(mask, 1), c[0].shape())};
}

inline Value bit_cast(const Call& c) {
  const DType from = c[0].dtype();
  const DType to = supported_dtype(c.integer("to"));
  if (bytes_of(from) != bytes_of(to)) fail("the types differ in their width");
  if (from != to && (is_floating(from) || is_floating(to))) fail("a floating type is not supported");
  return cast(c[0], to);
}

inline void add_arithmetic(Operators& all) {
  using namespace prim;
  all.insert({
      {"Abs", {unary<Abs>}},
      {"Acos", {unary<Arccos>}},
      {"Acosh", {unary<Arccosh>}},
      {"Add", {binary<Add>, 7}},
      {"And", {binary<LogicalAnd>, 7}},
      {"Asin", {unary<Arcsin>}},
      {"Asinh", {unary<Arcsinh>}},
      {"Atan", {unary<Arctan>}},
      {"Atanh", {unary<Arctanh>}},
      {"BitCast", {bit_cast}},
      {"BitwiseAnd", {binary<BitwiseAnd>}},
      {"BitwiseNot", {unary<Invert>}},
      {"BitwiseOr", {binary<BitwiseOr>}},
      {"BitwiseXor", {binary<BitwiseXor>}},
      {"Ceil", {unary<Ceil>}},
      {"Clip", {clip, 6}},
      {"Cos", {unary<Cos>}},
      {"Cosh", {unary<Cosh>}},
      {"Div", {binary<Divide>, 7}},
      {"Dropout", {dropout, 7}},
      {"Equal", {binary<Equal>, 7}},
      {"Erf", {unary<Erf>}},
      {"Exp", {unary<Exp>}},
      {"Expm1", {unary<Expm1>}},
      {"Floor", {unary<Floor>}},
      {"Greater", {binary<Greater>, 7}},
      {"GreaterOrEqual", {binary<GreaterEqual>}},
      {"IsInf", {is_infinite}},
      {"IsNaN", {unary<IsNan>}},
      {"Less", {binary<Less>, 7}},
      {"LessOrEqual", {binary<LessEqual>}},
      {"Log", {logarithm}},
      {"Log1p", {unary<Log1p>}},
      {"Mul", {binary<Multiply>, 7}},
      {"Neg", {unary<Negative>}},
      {"Not", {unary<LogicalNot>}},
      {"Or", {binary<LogicalOr>, 7}},
      {"Pow", {power, 7}},
      {"Reciprocal", {unary<composite::Reciprocal>}},
      {"Round", {unary<Rint>}},
      {"Sign", {unary<Sign>}},
      {"Sin", {unary<Sin>}},
      {"Sinh", {unary<Sinh>}},
      {"Sqrt", {unary<Sqrt>}},
      {"Sub", {binary<Subtract>, 7}},
      {"Tan", {unary<Tan>}},
      {"Xor", {binary<LogicalXor>, 7}},
  });
  all["BitShift"] = {[](const Call& c) {
    return c.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? binary<LeftShift>(c) : binary<RightShift>(c);
  }};
  all["Cast"] = {[](const Call& c) { return cast(c[0], supported_dtype(c.integer("to")), true); }, 6};
  all["CastLike"] = {[](const Call& c) { return cast(c[0], c[1].dtype(), true); }};
  all["Max"] = {[](const Call& c) { return c.rounded(folded<Maximum>(c)); }};
  all["Mean"] = {[](const Call& c) { return c.rounded(folded<Add>(c) / c.inputs.size()); }};
  all["Min"] = {[](const Call& c) { return c.rounded(folded<Minimum>(c)); }};
  all["Mod"] = {[](const Call& c) { return c.flag("fmod") ? binary<Fmod>(c) : binary<Mod>(c); }};
  all["Sum"] = {[](const Call& c) { return c.rounded(folded<Add>(c)); }};
  all["Where"] = {[](const Call& c) { return select(c[0], c[1], c[2]); }};
}

inline void add_activations(Operators& all) {
  using namespace prim;
  all["Celu"] = formula([](const Call& c, Value x) {
    return where(x > 0, x, c.number("alpha", 1) * call<Expm1>(x / c.number("alpha", 1)));
  });
  all["Elu"] = formula([](const Call& c, Value x) { return where(x < 0, c.number("alpha", 1) * call<Expm1>(x), x); });
  all["GeGLU"] = formula([](const Call& c, Value x) { return gelu(c, x) * c.with_shape(c.floats(1), extents(x)); });
  all["Gelu"] = formula(gelu);
  all["HardSigmoid"] = formula(
      [](const Call& c, Value x) { return clamped(c.number("alpha", 0.2F) * x + c.number("beta", 0.5F), 0, 1); });
  all["HardSwish"] = formula([](const Call&, Value x) { return x * clamped(x * (1.0 / 6) + 0.5, 0, 1); });
  all["LeakyRelu"] = formula([](const Call& c, Value x) { return where(x < 0, c.number("alpha", 0.01F) * x, x); });
  all["Mish"] = formula([](const Call&, Value x) { return x * call<Tanh>(call<Softplus>(x)); });
  all["PRelu"] = {[](const Call& c) { return select(c[0] < 0, times(c[0], c[1]), c[0]); }, 7};
  all["Relu"] = {unary<Relu>};
  all["Selu"] = formula(
      [](const Call& c, Value x) {
        return c.number("gamma", 1.05070102F) * where(x > 0, x, c.number("alpha", 1.67326319F) * call<Expm1>(x));
      },
      6);
  all["Shrink"] = {[](const Call& c) {
    const Value x = is_floating(c[0].dtype()) ? widen(c[0]) : cast(c[0], DType::f64);
    const double edge = c.number("lambd", 0.5F);
    return c.rounded(where(x < -edge, x + c.number("bias", 0), where(x > edge, x - c.number("bias", 0), 0)));
  }};
  all["Sigmoid"] = {unary<Sigmoid>};
  all["Softplus"] = {unary<Softplus>};
  all["Softsign"] = {unary<composite::Softsign>};
  all["SwiGLU"] = formula([](const Call& c, Value x) { return swish(c, x) * c.with_shape(c.floats(1), extents(x)); });
  all["Swish"] = formula(swish);
  all["Tanh"] = {unary<Tanh>};
  all["ThresholdedRelu"] = formula([](const Call& c, Value x) { return where(x > c.number("alpha", 1), x, 0); });
}

}  // namespace weft::detail::onnx
