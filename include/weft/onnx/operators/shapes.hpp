// ONNX's operators that make tensors, or change their shapes.
#pragma once

#include "weft/graph/build/untyped/fill.hpp"
#include "weft/graph/build/untyped/join.hpp"
#include "weft/graph/build/untyped/tile.hpp"
#include "weft/onnx/operators/axes.hpp"

namespace weft::detail::onnx {

inline Value joined(const Values& parts, int axis, bool is_new = false) {
  Vector<Argument> operands;
  for (const Value part : parts) operands.push(part);
  return parts.size() == 1 && !is_new ? parts[0] : join({axis, is_new}, operands);
}

inline Value vector_of(const Call& c, const Integers& integers) {
  Values parts;
  for (const Integer each : integers) parts.push_back(c.value(each));
  return parts.empty() ? c.filled(DType::i64, 0, {0}) : joined(parts, 0, true);
}

/// A shape that the model has computed.
inline Extents valid_shape(const Call& c, const Integers& shape) {
  for (const Integer length : shape) c.require(length >= 0, "an extent is negative");
  return shape_of(c.builder, shape);
}

inline Value constant(const Call& c) {
  if (c.attributes.size() != 1) fail("it needs exactly one attribute");
  const auto& [name, value] = c.attributes[0];
  if (value->tensor != nullptr) return c.builder.tensor(*value->tensor);
  if (name.starts_with("value_int")) return c.builder.tensor(value->integers, name == "value_ints");
  if (name.starts_with("value_float")) return c.builder.tensor(value->numbers, name == "value_floats");
  fail("the attribute " + in_quotes(name) + " is not supported");
}

inline Value constant_of_shape(const Call& c) {
  const Attribute* const value = c.find("value");
  const Node fill = value != nullptr && value->tensor != nullptr ? c.builder.tensor(*value->tensor).node()
                                                                 : constant_node(DType::f32, 0, {});
  if (fill.kind != Kind::constant) fail("its value must have one element");
  return c.builder.constant(fill.dtype, fill.value(), valid_shape(c, integers_in(c[0])));
}

inline Value shape(const Call& c) {
  const Index rank = c[0].rank();
  const auto bound = [&](Index given) { return std::clamp<Index>(given < 0 ? given + rank : given, 0, rank); };
  Integers lengths;
  for (Index axis = bound(c.integer("start", 0)); axis < bound(c.integer("end", rank)); ++axis)
    lengths.push_back(extent(c[0], static_cast<int>(axis)));
  return vector_of(c, lengths);
}

inline Value reshape_by_input(const Call& c) {
  const Value x = c[0];
  Integers wanted = integers_in(c[1]);
  if (wanted.size() > max_rank) fail_at_limit("a tensor has at most ", max_rank, " axes");
  Integer others = 1;
  Integer inferred = 0;
  for (int axis = 0; Integer & length : wanted) {
    // An extent of another tensor means itself, also where it is 0.
    if (!c.flag("allowzero") && axis < x.rank() && (length.known() || !(length >= 0).is(1)))
      length = choose(length == 0, extent(x, axis), length);
    others = others * choose(length == -1, 1, length);
    inferred = inferred + (length == -1);
    ++axis;
  }
  c.require(inferred <= 1, "more than one extent is -1");
  const Integer rest = inferred.is(0) ? 0 : count_of(x, 0, x.rank()) / others;
  for (Integer& length : wanted) length = choose(length == -1, rest, length);
  return reshape(x, valid_shape(c, wanted));
}

inline Value flatten(const Call& c) {
  const int rank = c[0].rank();
  const int axis = c.integer("axis", 1) == rank ? rank : c.axis(1, rank);
  return reshaped(c[0], {count_of(c[0], 0, axis), count_of(c[0], axis, rank)});
}

inline Value squeeze(const Call& c) {
  const Value x = c[0];
  if (!c.has(1) && c.find("axes") == nullptr) {
    for (const Integer length : extents(x))
      if (!length.known()) c.require(length != 1, "without axes, a dynamic extent of 1 is not supported");
    return untyped::squeeze(x, {});
  }
  const AxisSet axes(c, c.settings(1, "axes"), x.rank());
  Value checked = x;
  for (int axis = 0; axis < x.rank(); ++axis)
    if (axes.has(axis).is(1)) checked = c.with_length(checked, axis, 1);
  return axes.removed_from(checked);
}

inline Value unsqueeze(const Call& c) {
  const Integers axes = c.settings(1, "axes");
  return AxisSet(c, axes, c[0].rank() + static_cast<int>(axes.size())).added_to(c[0]);
}

inline Value transpose(const Call& c) {
  Vector<int> order;
  for (const Index axis : c.list("perm")) order.push(axis_within(axis, c[0].rank()));
  return untyped::transpose(c[0], order);
}

inline Value concat(const Call& c) {
  Values parts;
  for (std::size_t i = 0; i < c.inputs.size(); ++i) parts.push_back(c[i]);
  return joined(parts, axis_within(c.integer("axis"), c[0].rank()));
}

inline Values split_into(const Call& c, int axis, const Integers& lengths) {
  Values parts;
  Integer start = 0;
  for (const Integer length : lengths) {
    c.require(length >= 0, "a part's length is negative");
    parts.push_back(part_of(c[0], axis, start, length));
    start = start + length;
  }
  c.require(start == extent(c[0], axis), "the parts do not add up to the axis's extent");
  return parts;
}

inline Results split(const Call& c) {
  const int axis = c.axis(0, c[0].rank());
  Integers lengths = c.settings(1, "split");
  if (const Index count = std::ssize(c.outputs); lengths.empty() && count > 0) {
    const Integer whole = extent(c[0], axis);
    const bool is_even = c.opset < 18 || (whole / count * count == whole).is(1);
    const Integer length = is_even ? whole / count : (whole + (count - 1)) / count;
    for (Index i = 0; i < count; ++i)
      lengths.push_back(is_even ? length : maximum(minimum(length, whole - length * i), 0));
  }
  return split_into(c, axis, lengths);
}

inline Value expand(const Call& c) {
  return broadcast_to(c[0], broadcast_shape(c.builder, c[0].shape(), valid_shape(c, integers_in(c[1]))));
}

inline Value tile(const Call& c) {
  const Extents repeats = valid_shape(c, integers_in(c[1]));
  if (repeats.rank != c[0].rank()) fail("it needs one count for each axis");
  return untyped::tile(c[0], repeats);
}

inline Value range(const Call& c) {
  if (is_floating(c[0].dtype())) {
    const auto bound = [&](std::size_t i) { return cast(c.single(i), DType::f64); };
    const Value steps = call<prim::Ceil>((bound(1) - bound(0)) / bound(2));
    c.require(integers_in(call<prim::IsFinite>(steps))[0], "the bounds must be finite, and the step must not be 0");
    const Value terms = cast(c.positions(maximum(integers_in(cast(steps, DType::i64))[0], 0)), DType::f64);
    return c.rounded(terms * bound(2) + bound(0));
  }
  const Integer step = c.scalar(2);
  c.require(step != 0, "the step must not be 0");
  const Integer sign = choose(step > 0, 1, -1);
  const Integer count = maximum((c.scalar(1) - c.scalar(0)) * sign + step * sign - 1, 0) / (step * sign);
  return c.rounded(c.positions(count) * c.value(step) + c.value(c.scalar(0)));
}

/// For the last two axes of `x`: how far each element is to the right of the diagonal.
inline Value diagonal_of(Value x) {
  const Extents matrix = pick_axes(x.shape(), 3 << (x.rank() - 2));
  const Value column = x.builder->iota(matrix, 1);
  return column - x.builder->iota(matrix, 0);
}

inline Value triangle(const Call& c) {
  const Value x = c.ranked(0, 2);
  const Value k = c.value(c.has(1) ? c.scalar(1) : 0);
  return where(c.flag("upper", true) ? diagonal_of(x) >= k : diagonal_of(x) <= k, x, 0);
}

inline Value move_blocks(const Call& c, bool to_space) {
  const Value x = c.ranked(0, 4, 4);
  const Index block = c.positive("blocksize");
  const bool depth_first = c.choice("mode", {"DCR", "CRD"}) == "DCR";
  const Integers n = extents(x);
  if (to_space) {
    const Integer depth = n[1] / (block * block);
    const Value parts = depth_first ? permute(reshaped(x, {n[0], block, block, depth, n[2], n[3]}), {0, 3, 4, 1, 5, 2})
                                    : permute(reshaped(x, {n[0], depth, block, block, n[2], n[3]}), {0, 1, 4, 2, 5, 3});
    return reshaped(parts, {n[0], depth, n[2] * block, n[3] * block});
  }
  const Value parts = reshaped(x, {n[0], n[1], n[2] / block, block, n[3] / block, block});
  return reshaped(depth_first ? permute(parts, {0, 3, 5, 1, 2, 4}) : permute(parts, {0, 1, 3, 5, 2, 4}),
                  {n[0], n[1] * block * block, n[2] / block, n[3] / block});
}

inline void add_shapes(Operators& all) {
  all.insert({
      {"Concat", {concat, 4}},
      {"Constant", {constant}},
      {"ConstantOfShape", {constant_of_shape}},
      {"Expand", {expand}},
      {"Flatten", {flatten}},
      {"Range", {range}},
      {"Reshape", {reshape_by_input, 5}},
      {"Shape", {shape}},
      {"Split", {split, 2}},
      {"Squeeze", {squeeze}},
      {"Tile", {tile, 6}},
      {"Transpose", {transpose}},
      {"Trilu", {triangle}},
      {"Unsqueeze", {unsqueeze}},
  });
  all["DepthToSpace"] = {[](const Call& c) { return move_blocks(c, true); }};
  all["EyeLike"] = {[](const Call& c) {
    return cast(diagonal_of(c.ranked(0, 2, 2)) == c.integer("k", 0), c.dtype("dtype", c[0].dtype()));
  }};
  all["Identity"] = {.build = [](const Call& c) { return c[0]; }, .takes_sequences = true};
  all["Size"] = {[](const Call& c) { return c.value(count_of(c[0], 0, c[0].rank())); }};
  all["SpaceToDepth"] = {[](const Call& c) { return move_blocks(c, false); }};
}

}  // namespace weft::detail::onnx
