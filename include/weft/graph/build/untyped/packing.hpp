// Lays weights out in strips of columns, and reads them back. Products see through the reading, and never carry it out.
//
// The last axis of the weights has their columns, and the others together their rows. Since the strips are padded, each
// form comes with an *outline*: an array without elements, whose shape is 0 and then that of the weights.
#pragma once

#include <cstdint>

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/build/untyped/gather.hpp"
#include "weft/graph/build/untyped/pad.hpp"
#include "weft/graph/build/untyped/reductions.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/rounding.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(not_weights, shapes, "weights must have from 2 to 7 axes.");
WEFT_DETAIL_MISTAKE(fields_do_not_fit, shapes,
                    "the fields of these weights do not fit together. Make them with pack or quantize (-1 is dyn).");

/// The extents of the packed forms of some weights. Files depend on them.
struct Strips {
  static constexpr Index width = 64;
  static constexpr Index block = 32;  // the rows that share a scale
  static constexpr Index fields = 8;  // the rows of 4 bits that share a word

  Sizes& sizes;
  Extents shape;
  Size rows = sizes.product(leading_axes(shape, shape.rank - 1));
  Size columns = shape[shape.rank - 1];
  Size count = sizes.divide(sizes.add(columns, sizes.constant(width - 1)), width);
  Size blocks = sizes.divide(sizes.add(rows, sizes.constant(block - 1)), block);

  static constexpr Strips outlined_by(Value outline) {
    return {outline.sizes(), splice_axes(outline.shape(), 0, 1, {})};
  }

  [[nodiscard]] constexpr Size lanes() const { return sizes.constant(width); }
  [[nodiscard]] constexpr Extents of_blocks(Index depth) const {
    return {count, blocks, sizes.constant(depth), lanes()};
  }

  /// Stacks `f(strip, number)` for each strip, which has the shape [`depth`, width], with zeros beyond the weights. One
  /// strip at a time, so that nothing is as large as the weights but the result.
  template <class F>
  [[nodiscard]] constexpr Value map(Value weights, Size depth, DType type, const Extents& result, F f) const {
    Builder& builder = *weights.builder;
    const Value matrix = reshape(weights, {rows, columns});
    const Value blank = builder.constant(type, 0, result);
    LoopBuilder loop(builder, count);
    const Value all = loop.carry(blank);
    const Size first = sizes.multiply(loop.iteration(), lanes());
    const Size some =
        sizes.multiply(count, lanes()) == columns ? lanes() : sizes.minimum(lanes(), sizes.subtract(columns, first));
    Value strip = part_along(matrix, 1, first, some);
    if (const Extents whole{depth, lanes()}; whole != strip.shape())
      strip = update(builder.constant(weights.dtype(), 0, whole), IndexMap::identity(2), strip);
    const Value made = f(strip, loop.iteration());
    loop.next(all, update(all, row_of_stack(loop.iteration(), made.rank()), made));
    loop.close();
    return loop.result(all);
  }

  /// The same for strips of the shape [blocks, rows of a block, width], in float.
  template <class F>
  [[nodiscard]] constexpr Value map_blocks(Value weights, DType type, const Extents& result, F f) const {
    return map(weights, sizes.multiply(blocks, sizes.constant(block)), type, result, [&](Value strip, Size number) {
      return f(cast(reshape(strip, {blocks, sizes.constant(block), lanes()}), DType::f32, true), number);
    });
  }

  /// The weights, from [strips, rows..., width].
  [[nodiscard]] constexpr Value join(Value strips) const {
    const int last = strips.rank() - 1;
    const Value moved = move_axis(strips, 0, last - 1);
    const Size depth = sizes.product(leading_axes(moved.shape(), last - 1));
    const Value padded = reshape(moved, {depth, sizes.multiply(count, lanes())});
    return reshape(view(padded, IndexMap::identity(2), {rows, columns}), shape);
  }

  /// `field`, provided that it has this shape.
  static constexpr Value checked(const char* operation, Value field, const Extents& expected) {
    Checker check(operation, field);
    if (!check.require(field.rank() == expected.rank, fields_do_not_fit))
      return field.builder->constant(field.dtype(), 0, expected);
    const Check complaint{.operation = operation,
                          .problem = "a field of the weights has shape {}, but their own shape calls for {}",
                          .shown = {field.shape(), expected},
                          .mistake = &fields_do_not_fit};
    for (int axis = 0; axis < expected.rank; ++axis) field = expect_extent(field, axis, expected[axis], complaint);
    return field;
  }
  [[nodiscard]] constexpr Value checked_strips(Value strips) const {
    return checked("unpack", strips, {count, rows, lanes()});
  }
  [[nodiscard]] constexpr Value checked_scales(Value scales) const {
    return checked("dequantize", scales, {count, blocks, lanes()});
  }
  [[nodiscard]] constexpr Value checked_codes(Value codes) const {
    Checker check("dequantize", codes);
    check.accepts(codes.dtype() == DType::i8 || codes.dtype() == DType::i32);
    return checked("dequantize", codes, of_blocks(codes.dtype() == DType::i8 ? block : block / fields));
  }
};

/// The signed 4 bits of `words` that have `shifts` bits above them.
constexpr Value nibbles_of(Value words, Value shifts) {
  return call<prim::RightShift>(call<prim::LeftShift>(words, shifts), 28);
}

/// The bits above each field of a word, along the last axis but one of `shape`.
constexpr Value nibble_shifts(Builder& builder, const Extents& shape) {
  const Value each = cast(builder.iota({shape[shape.rank - 2]}, 0), DType::i32) * 4;
  return insert_axes(each, ~(1 << (shape.rank - 2)), shape);
}

/// The whole numbers of this many bits that are nearest to `x / scale`.
constexpr Value levels_of(Value x, Value scale, int bits) {
  const Value nearest = call<prim::Rint>(where(scale == 0, 0, x / scale));
  return call<prim::Minimum>(call<prim::Maximum>(nearest, bits == 4 ? -8 : -127), bits == 4 ? 7 : 127);
}

/// Where some rows or some columns of a matrix of weights lie.
struct Picks {
  Value row, column;

  constexpr Picks(Value outline, Value indices, int axis) {
    Builder& builder = *outline.builder;
    const Extents matrix = Strips::outlined_by(outline).shape;
    // Gathering zeros raises the error for an index out of range.
    const Value zero = builder.constant(DType::i64, 0);
    const Value checked = untyped::gather(insert_axes(zero, 1, {matrix[axis]}), indices, 0) + as_positions(indices);
    const Value chosen = where(checked < 0, checked + builder.value_of(matrix[axis]), checked);
    const Extents shape = splice_axes(matrix, axis, 1, indices.shape());
    const int other = axis == 0 ? shape.rank - 1 : 0;
    (axis == 0 ? row : column) = insert_axes(chosen, 1 << other, shape);
    (axis == 0 ? column : row) = builder.iota(shape, other);
  }

  /// From a field in which so many rows share an element.
  [[nodiscard]] constexpr Value from(Value field, Index rows_in_element) const {
    Sizes& sizes = field.sizes();
    const Value strip = field.builder->value_of(sizes.product(splice_axes(field.shape(), 0, 1, {})));
    const Value whole = column / Strips::width;
    const Value at = whole * strip + row / rows_in_element * Strips::width + (column - whole * Strips::width);
    return gather_along(reshape(field, {sizes.product(field.shape())}), 0, at);
  }
};

namespace untyped {

/// `weights`, or after a mistake, something of their kind.
constexpr Value checked_weights(const char* operation, Value weights) {
  Checker check(operation, weights);
  check.accepts(is_floating(weights.dtype()));
  check.require(weights.rank() >= 2 && weights.rank() < max_rank, not_weights);
  return check.failed ? weights.builder->constant(DType::f32, 0, {Sizes::one, Sizes::one}) : weights;
}

constexpr Value outline(Value weights) {
  const Extents shape =
      weights.rank() >= 2 && weights.rank() < max_rank ? weights.shape() : Extents{Sizes::one, Sizes::one};
  return weights.builder->constant(DType::boolean, 0, stacked(Sizes::zero, shape));
}

constexpr Value pack(Value weights) {
  weights = checked_weights("pack", weights);
  const Strips strips{weights.sizes(), weights.shape()};
  return strips.map(weights, strips.rows, weights.dtype(), {strips.count, strips.rows, strips.lanes()},
                    [](Value strip, Size /*number*/) { return strip; });
}

constexpr Value unpack(Value packed, Value outline) {
  const Strips strips = Strips::outlined_by(outline);
  return strips.join(strips.checked_strips(packed));
}

constexpr Value gather_packed(Value packed, Value outline, Value indices, int axis) {
  return Picks(outline, indices, axis).from(Strips::outlined_by(outline).checked_strips(packed), 1);
}

/// For each block and column of a strip. With 8 bits, the largest magnitude becomes 127. With 4, the largest weight
/// becomes about -8, and of ten scales that do so, the one with the least squared error wins.
constexpr Value scales_of_strip(Value x, int bits) {
  const auto rounded = [](Value scale) { return cast(scale, DType::bf16, true); };
  if (bits == 8) return rounded(max(call<prim::Abs>(x), {1}, false) / 127);

  const Value most = max(x, {1}, false);
  const Value least = min(x, {1}, false);
  const Value extreme = where(most < -least, least, most);
  const auto candidate = [&](Value largest, Value number) {
    return rounded(largest / (cast(number, DType::f32) * -0.25 - 7));
  };
  const Extents each = splice_axes(extreme.shape(), 1, 0, {x.sizes().constant(10)});
  const Extents all = splice_axes(each, 2, 0, {x.shape()[1]});
  const Value scale = insert_axes(widen(candidate(insert_axes(extreme, 2, each), x.builder->iota(each, 1))), 4, all);
  const Value wanted = insert_axes(x, 2, all);
  const Value error = levels_of(wanted, scale, bits) * scale - wanted;
  return candidate(extreme, argmin(reduce_sum(error * error, 4), {1}, false));
}

constexpr Value quantization_scales(Value weights, int bits) {
  weights = detach(checked_weights("quantize", weights));
  const Strips strips{weights.sizes(), weights.shape()};
  return strips.map_blocks(weights, DType::bf16, {strips.count, strips.blocks, strips.lanes()},
                           [bits](Value x, Size /*number*/) { return scales_of_strip(x, bits); });
}

constexpr Value quantization_codes(Value weights, Value scales, int bits) {
  weights = detach(checked_weights("quantize", weights));
  const Strips strips{weights.sizes(), weights.shape()};
  scales = strips.checked_scales(scales);
  const Extents result = strips.of_blocks(bits == 8 ? Strips::block : Strips::block / Strips::fields);
  return strips.map_blocks(weights, bits == 8 ? DType::i8 : DType::i32, result, [&](Value x, Size number) {
    const Value own = view(scales, row_of_stack(number, 2), {strips.blocks, strips.lanes()});
    const Value levels = levels_of(x, insert_axes(widen(own), 2, x.shape()), bits);
    if (bits == 8) return cast(levels, DType::i8);
    const Extents shape{result[1], result[2], x.sizes().constant(Strips::fields), result[3]};
    const Value fields = call<prim::BitwiseAnd>(detail::reshape(cast(levels, DType::i32), shape), 15);
    return reduce_sum(call<prim::LeftShift>(fields, 28 - nibble_shifts(*x.builder, shape)), 4);
  });
}

constexpr Value dequantize(Value codes, Value scales, Value outline) {
  const Strips strips = Strips::outlined_by(outline);
  codes = strips.checked_codes(codes);
  if (codes.dtype() != DType::i8) {
    const Extents shape = splice_axes(codes.shape(), 3, 0, {codes.sizes().constant(Strips::fields)});
    codes = nibbles_of(insert_axes(cast(codes, DType::i32), 8, shape), nibble_shifts(*codes.builder, shape));
  }
  const int within_block = codes.rank() == 4 ? 4 : 12;
  const Value wide = cast(strips.checked_scales(scales), DType::f32);
  return strips.join(cast(codes, DType::f32) * insert_axes(wide, within_block, codes.shape()));
}

constexpr Value gather_quantized(Value codes, Value scales, Value outline, Value indices, int axis) {
  const Strips strips = Strips::outlined_by(outline);
  const Picks picks(outline, indices, axis);
  const bool has_nibbles = codes.dtype() == DType::i32;
  Value levels = picks.from(strips.checked_codes(codes), has_nibbles ? Strips::fields : 1);
  if (has_nibbles) levels = nibbles_of(levels, cast(call<prim::BitwiseAnd>(picks.row, 7), DType::i32) * 4);
  return cast(levels, DType::f32) * cast(picks.from(strips.checked_scales(scales), Strips::block), DType::f32);
}

}  // namespace untyped
}  // namespace weft::detail
