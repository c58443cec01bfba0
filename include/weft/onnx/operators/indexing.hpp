// ONNX's operators that read or write at positions that a tensor holds.
#pragma once

#include "weft/graph/build/untyped/gather.hpp"
#include "weft/graph/build/untyped/order.hpp"
#include "weft/graph/build/untyped/selection.hpp"
#include "weft/graph/build/untyped/slice.hpp"
#include "weft/onnx/operators/control.hpp"
#include "weft/onnx/operators/shapes.hpp"

namespace weft::detail::onnx {

/// Indices counted from the front. One that is out of range is an error.
inline Value checked_indices(const Call& c, Value indices, Integer length) {
  return gather_along(c.positions(length), 0, indices);
}

inline Value gather_slices(const Call& c) {
  const int axis = c.axis(0, c[0].rank());
  const Node index = c[1].node();
  if (index.kind != Kind::constant || index.shape.rank != 0 || index.dtype != DType::i64)
    return untyped::gather(c[0], c[1], axis);
  const Integer position = wrapped(from_bits<Index>(index.value()), extent(c[0], axis));
  c.require(both(position >= 0, position < extent(c[0], axis)), "the index is out of range");
  return without_axes(part_of(c[0], axis, position, 1), 1 << axis);
}

/// The second input, with an index along `axis` for each of some elements of the first.
inline Value element_indices(const Call& c, int axis) {
  const Value indices = c.indices(1, c[0].rank(), c[0].rank());
  for (int other = 0; other < indices.rank(); ++other)
    if (other != axis) c.require(extent(indices, other) <= extent(c[0], other), "the indices are larger than the data");
  return indices;
}

/// The first input as rows, and the row that each tuple of the second input names.
struct Rows {
  Value data, ids;
  Integers row_shape;

  Rows(const Call& c, Index batch_axes) {
    const Value x = c[0];
    const Value tuples = c.indices(1, 1);
    const int last = tuples.rank() - 1;
    const Index length = extent(tuples, last).known().value_or(dyn);
    if (length == dyn) fail("indices with a dynamic last extent are not supported");
    if (batch_axes < 0 || batch_axes > last || length > x.rank() - batch_axes)
      fail("the indices do not fit the rank of the data");
    const auto first = static_cast<int>(batch_axes);
    const auto end = static_cast<int>(batch_axes + length);
    ids = c.builder.constant(DType::i64, 0, leading_axes(tuples.shape(), last));
    for (int axis = 0; axis < end; ++axis) {
      if (axis < first) c.require(extent(tuples, axis) == extent(x, axis), "the batch axes differ");
      const Value index =
          axis < first
              ? c.builder.iota(ids.shape(), axis)
              : checked_indices(c, without_axes(part_of(tuples, last, axis - first, 1), 1 << last), extent(x, axis));
      ids = ids * c.value(extent(x, axis)) + index;
    }
    for (int axis = end; axis < x.rank(); ++axis) row_shape.push_back(extent(x, axis));
    data = reshape(x, stacked(count_of(x, 0, end).in(c.builder), shape_of(c.builder, row_shape)));
  }
};

/// `data` with each of `updates` combined into the row that `ids`, a vector of valid positions, has for it.
inline Value scatter_rows(const Call& c, Value data, Value ids, Value updates, const std::string& how) {
  if (updates.dtype() != data.dtype()) fail("the updates and the data differ in their types");
  const bool is_bool = data.dtype() == DType::boolean;
  const Size count = data.shape()[0];
  const auto extrema = [&](Value of, bool greatest) { return Segments(of, ids, count).extrema(greatest); };
  if (how == "none") {
    // The last update wins. A row without any reads one that is added for that.
    const Value last = call<prim::Maximum>(extrema(c.builder.iota(ids.shape(), 0), true), -1);
    const Value spare = c.builder.constant(data.dtype(), 0, with_extent(updates.shape(), 0, Sizes::one));
    return where(along(last >= 0, 0, data.rank()), gather_along(joined({updates, spare}, 0), 0, last), data);
  }
  if (how == "max" || (is_bool && how == "add"))
    return c.rounded(call<prim::Maximum>(widen(data), extrema(updates, true)));
  if (how == "min" || (is_bool && how == "mul"))
    return c.rounded(call<prim::Minimum>(widen(data), extrema(updates, false)));
  if (how == "add") return scatter_add_along(data, 0, ids, updates, c.name);
  if (how == "mul") {
    return repeated(c, extent(ids, 0), {data}, [&](Integer i, Values& state) {
      const Integer row = integers_in(row_of(ids, i))[0];
      state[0] = with_row(state[0], row, row_of(state[0], row) * row_of(updates, i));
    })[0];
  }
  fail("reduction=" + in_quotes(how) + " is not supported");
}

inline Value scatter_elements(const Call& c) {
  const Value x = c[0];
  const int axis = c.axis(0, x.rank());
  const Value indices = element_indices(c, axis);
  Value ids = constant_like(indices, 0);
  for (int each = 0; each < x.rank(); ++each) {
    const Value index = each == axis ? checked_indices(c, indices, extent(x, axis)) : c.builder.iota(ids.shape(), each);
    ids = ids * c.value(extent(x, each)) + index;
  }
  const Value updates = flattened(c.with_shape(c[2], extents(indices)));
  return reshape(scatter_rows(c, flattened(x), flattened(ids), updates, c.text("reduction", "none")), x.shape());
}

inline Value scatter_tuples(const Call& c) {
  const Rows rows(c, 0);
  const Value ids = flattened(rows.ids);
  Integers shape = extents(rows.ids);
  shape.insert(shape.end(), rows.row_shape.begin(), rows.row_shape.end());
  const Value updates = reshape(c.with_shape(c[2], shape), with_extent(rows.data.shape(), 0, ids.shape()[0]));
  return reshape(scatter_rows(c, rows.data, ids, updates, c.text("reduction", "none")), c[0].shape());
}

inline Value tensor_scatter(const Call& c) {
  const Value cache = c.ranked(0, 2);
  const int axis = c.axis(-2, cache.rank());
  const Value fresh = c.ranked(1, cache.rank(), cache.rank());
  const Integer length = extent(fresh, axis);
  Value place = c.builder.iota(cache.shape(), axis);
  if (c.has(2)) place = place - along(c.with_length(c.indices(2, 1, 1), 0, extent(cache, 0)), 0, cache.rank());
  if (c.choice("mode", {"linear", "circular"}) == "circular")
    place = call<prim::Mod>(place, c.value(extent(cache, axis)));
  const Value is_fresh = call<prim::LogicalAnd>(place >= 0, place < c.value(length));
  return select(is_fresh, untyped::take_along_axis(fresh, where(is_fresh, place, 0), axis), cache);
}

inline Value one_hot(const Call& c) {
  const int axis = c.axis(-1, c[0].rank() + 1);
  const Integer depth = integers_in(cast(c.single(1), DType::i64))[0];
  const Extents shape = splice_axes(c[0].shape(), axis, 0, valid_shape(c, {depth}));
  const Value given = cast(c[0], DType::i64);
  const Value wanted = insert_axes(where(given < 0, given + c.value(depth), given), 1 << axis, shape);
  const Value values = c.with_shape(c[2], {2});
  return where(wanted == c.builder.iota(shape, axis), row_of(values, 1), row_of(values, 0));
}

inline Value reverse_sequence(const Call& c) {
  const Value x = c.ranked(0, 2);
  const int time = axis_within(c.integer("time_axis", 0), 2);
  const int batch = axis_within(c.integer("batch_axis", 1), 2);
  const Value lengths = along(c.with_length(c.indices(1, 1, 1), 0, extent(x, batch)), batch, x.rank());
  const Value place = c.builder.iota(x.shape(), time);
  return take_along(x, time, where(place < lengths, lengths - 1 - place, place));
}

inline Value compress(const Call& c) {
  const Value x = c.find("axis") != nullptr ? c[0] : flattened(c[0]);
  const int axis = c.axis(0, x.rank());
  const Value mask = c.ranked(1, 1, 1);
  const Integer length = minimum(extent(mask, 0), extent(x, axis));
  return untyped::compress(part_of(mask, 0, 0, length), part_of(x, axis, 0, length), axis);
}

inline Value nonzero(const Call& c) {
  const Value x = c.ranked(0, 1);
  Value rest = untyped::nonzero(flattened(x), 1, 0);
  Values axes(static_cast<std::size_t>(x.rank()));
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    axes[static_cast<std::size_t>(axis)] = call<prim::Fmod>(rest, c.value(extent(x, axis)));
    rest = rest / c.value(extent(x, axis));
  }
  return joined(axes, 0, true);
}

inline Results top_k(const Call& c) {
  const Value x = c[0];
  const int axis = c.axis(-1, x.rank());
  const Integer k = c.has(1) ? c.scalar(1) : c.integer("k");
  c.require(both(k >= 0, k <= extent(x, axis)), "k is out of range");
  const Value order = c.flag("largest", true) ? untyped::arg_top_k(x, k.in(c.builder), axis)
                                              : part_of(untyped::argsort(x, axis), axis, 0, k);
  return {take_along(x, axis, order), order};
}

inline Results unique(const Call& c) {
  if (c.find("axis") != nullptr && c[0].rank() > 1) fail("an axis is not supported");
  const Value x = flattened(c[0]);
  Value values = untyped::unique(x);
  Value inverse = untyped::unique_inverse(x);
  const Segments places(c.builder.iota(x.shape(), 0), inverse, values.shape()[0]);
  Value first = places.extrema(false);
  Value counts = scatter_add_along(constant_like(first, 0), 0, inverse, constant_like(inverse, 1), c.name);
  if (!c.flag("sorted", true)) {
    const Value order = untyped::argsort(first, 0);
    for (Value* each : {&values, &first, &counts}) *each = gather_along(*each, 0, order);
    inverse = gather_along(untyped::argsort(order, 0), 0, inverse);
  }
  return {values, first, inverse, counts};
}

inline void add_indexing(Operators& all) {
  all.insert({
      {"Compress", {compress}},
      {"Gather", {gather_slices}},
      {"NonZero", {nonzero}},
      {"OneHot", {one_hot}},
      {"ReverseSequence", {reverse_sequence}},
      {"Scatter", {scatter_elements}},
      {"ScatterElements", {scatter_elements}},
      {"ScatterND", {scatter_tuples}},
      {"TensorScatter", {tensor_scatter}},
      {"TopK", {top_k}},
      {"Unique", {unique}},
  });
  all["GatherElements"] = {[](const Call& c) {
    const int axis = c.axis(0, c[0].rank());
    return take_along(c[0], axis, element_indices(c, axis));
  }};
  all["GatherND"] = {[](const Call& c) {
    const Rows rows(c, c.integer("batch_dims", 0));
    return gather_along(rows.data, 0, rows.ids);
  }};
}

}  // namespace weft::detail::onnx
