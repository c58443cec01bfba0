// ONNX's operators on quantised tensors.
#pragma once

#include "weft/onnx/operators/elementwise.hpp"
#include "weft/onnx/operators/products.hpp"
#include "weft/onnx/operators/windows.hpp"

namespace weft::detail::onnx {

/// A scale or a zero point in a shape that broadcasts to that of the first input: it is one number, or has one for each
/// position along an axis, or one for each block along it.
inline Value spread_parameter(const Call& c, Value parameter) {
  const Value x = c[0];
  const Index block = c.integer("block_size", 0);
  if (block == 0 && count_of(parameter, 0, parameter.rank()).is(1)) return reshape(parameter, {});
  const int axis = c.axis(1, x.rank());
  if (block == 0) return broadcast_to(along(parameter, axis, x.rank()), x.shape());
  if (parameter.rank() != x.rank()) fail("the scales of blocks must have the rank of the input");
  const Value blocks = c.positions(extent(x, axis)) / c.positive("block_size");
  return broadcast_to(gather_along(parameter, axis, blocks), x.shape());
}

/// Rounds, adds the zero point and saturates.
inline Value quantized(Value steps, Value zero_point) {
  const DType type = zero_point.dtype();
  if (!is_integer(type) || bytes_of(type) > 2)
    fail(std::string("quantising to ") + name_of(type) + " is not supported");
  const auto limit = [](Bits bits) { return static_cast<double>(from_bits<Index>(bits)); };
  const Value shifted = plus(call<prim::Rint>(steps), cast(zero_point, steps.dtype()));
  return cast(clamped(shifted, limit(lowest(type)), limit(highest(type))), type);
}

inline Value quantize_linear(const Call& c) {
  const Value zero_point = c.has(2) ? spread_parameter(c, c[2]) : c.filled(c.dtype("output_dtype", DType::u8), 0, {});
  const DType type = c.dtype("precision", is_floating(c[1].dtype()) ? c[1].dtype() : DType::f32);
  return quantized(widen(apply<prim::Divide>(cast(c[0], type), cast(spread_parameter(c, c[1]), type))), zero_point);
}

inline Value dequantize_linear(const Call& c) {
  const Value scale = spread_parameter(c, c.floats(1));
  Value x = cast(c[0], scale.dtype());
  if (c.has(2)) x = x - cast(spread_parameter(c, c[2]), scale.dtype());
  return cast(x * scale, c.dtype("output_dtype", c[1].dtype()));
}

inline Results dynamic_quantize_linear(const Call& c) {
  const Value x = c.floats(0);
  const Value least =
      call<prim::Minimum>(reduce(x, all_axes(x.rank()), op_info<prim::Minimum, 2>, highest(x.dtype())), 0);
  const Value most =
      call<prim::Maximum>(reduce(x, all_axes(x.rank()), op_info<prim::Maximum, 2>, lowest(x.dtype())), 0);
  const Value scale = where(most == least, 1, (most - least) / 255);
  const Value zero_point = quantized(-least / scale, c.filled(DType::u8, 0, {}));
  return {quantized(x / scale, zero_point), scale, zero_point};
}

/// An input that is one number, or a vector along `axis` of an operand, or else broadcasts with it as it is.
inline Value parameter_along(const Call& c, std::size_t input, int axis, int rank) {
  const Value x = c[input];
  if (count_of(x, 0, x.rank()).is(1)) return reshape(x, {});
  return x.rank() == 1 && axis >= 0 && rank > 1 ? along(x, axis, rank) : x;
}

/// An input of 8-bit integers less its zero point. Doubles sum their products exactly, and have kernels for windows.
inline Value centred(const Call& c, std::size_t input, std::size_t zero_point, int axis) {
  const Value x = cast(c.indices(input), DType::f64);
  if (!c.has(zero_point)) return x;
  return x - broadcast_to(cast(parameter_along(c, zero_point, axis, x.rank()), DType::f64), x.shape());
}

/// The bytes are multiplied as they are, by the kernels for them, and the zero points are taken off afterwards.
inline Value integer_product(const Call& c, std::size_t a, std::size_t a_zero, std::size_t b, std::size_t b_zero) {
  const auto widened = [&](Value x) {
    if (x.dtype() != DType::i8 && x.dtype() != DType::u8) fail("its operands must be of 8 bits");
    return cast(x, DType::i32);
  };
  const Value left = widened(c.ranked(a, 2));
  const Value right = widened(c.ranked(b, 2));
  const auto zero_point = [&](std::size_t input, int axis) {
    return c.has(input) ? widened(parameter_along(c, input, axis, left.rank())) : c.filled(DType::i32, 0, {});
  };
  const Value left_zero = zero_point(a_zero, left.rank() - 2);
  const Value right_zero = zero_point(b_zero, none);
  const auto sums = [](Value x, int axis) { return with_unit_axis(reduce_sum(x, 1 << axis), axis); };
  const Value depth = c.value(extent(left, left.rank() - 1), DType::i32);
  const Value by_row = apply<prim::Subtract>(left_zero * depth, sums(left, left.rank() - 1));
  const Value by_column = times(-left_zero, sums(right, right.rank() - 2));
  return plus(plus(multiply_matrices(left, right), by_column), times(by_row, right_zero));
}

/// Inputs 1, 4 and 6 are the scales of the operands and of the result, and 7 is its zero point.
inline Value requantized(const Call& c, Value sums, int row_axis, int column_axis) {
  const auto scale = [&](std::size_t input, int axis) { return widen(parameter_along(c, input, axis, sums.rank())); };
  const Value factor = apply<prim::Divide>(times(scale(1, row_axis), scale(4, column_axis)), scale(6, row_axis));
  return quantized(times(cast(sums, DType::f64), cast(factor, DType::f64)),
                   parameter_along(c, 7, row_axis, sums.rank()));
}

inline void add_quantization(Operators& all) {
  all.insert({{"DequantizeLinear", {dequantize_linear}},
              {"DynamicQuantizeLinear", {dynamic_quantize_linear}},
              {"QuantizeLinear", {quantize_linear}}});
  all["ConvInteger"] = {[](const Call& c) {
    return channels_first(cast(convolved(c, centred(c, 0, 2, none), centred(c, 1, 3, 0)), DType::i32));
  }};
  all["MatMulInteger"] = {[](const Call& c) { return integer_product(c, 0, 2, 1, 3); }};
  all["QLinearConv"] = {[](const Call& c) {
    const Value sums = convolved(c, centred(c, 0, 2, none), centred(c, 3, 5, 0));
    return channels_first(requantized(c, c.has(8) ? plus(sums, cast(c[8], DType::f64)) : sums, none, none));
  }};
  all["QLinearMatMul"] = {[](const Call& c) {
    const Value sums = integer_product(c, 0, 2, 3, 5);
    return requantized(c, sums, sums.rank() - 2, none);
  }};
}

}  // namespace weft::detail::onnx
