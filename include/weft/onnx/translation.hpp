// The graph that an import builds, and ONNX's broadcasting, in which an extent repeats if it turns out to be 1.
#pragma once

#include <list>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "weft/graph/build/untyped/elementwise.hpp"
#include "weft/graph/build/untyped/shapes.hpp"
#include "weft/onnx/elements.hpp"

namespace weft::detail::onnx {

using Values = std::vector<Value>;

struct Translation : RangeBuilder {
  Elements elements;
  std::list<StoredTensor> made_tensors;
  std::map<int, Values> sequences;         // by the node that stands for each
  std::set<std::pair<Size, Size>> covers;  // an extent that broadcasting has made, and one that it was made from

  explicit Translation(const Registry& registry) : elements(*this, registry) {}

  static Translation& of(Value x) { return static_cast<Translation&>(*x.builder); }

  /// One element becomes a `constant` node, which the passes can see into.
  Value tensor(const StoredTensor& stored) {
    const DType type = stored.dtype();
    const Extents shape = inputs(stored.dims);
    if (graph.sizes.product(shape) != Sizes::one) return table(type, &stored, shape);
    const AnyTensor x = stored.read();
    const auto bits = [&]<class T>(std::type_identity<T>) { return to_bits(*static_cast<const T*>(x.data())); };
    return constant(type, visit_dtype(type, bits), shape);
  }

  /// A vector, or if it is no list, a tensor of rank 0.
  template <OneOf<float, Index> T>
  Value tensor(const std::vector<T>& numbers, bool is_list) {
    StoredTensor& stored = made_tensors.emplace_back();
    stored.type = std::is_same_v<T, float> ? 1 : 7;
    if (is_list || numbers.size() != 1) stored.dims = {static_cast<Index>(numbers.size())};
    if (!numbers.empty())
      stored.bytes.assign(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T));
    return tensor(stored);
  }
};

inline Integers integers_in(Value x) { return Translation::of(x).elements.of(x); }

/// The n in min(n, limit), for a limit above 1: either is 1 only where the other is.
inline Size without_limit(const Sizes& sizes, Size size) {
  while (sizes[size].kind == SizeKind::minimum && sizes.value_or(sizes[size].right, 0) > 1) size = sizes[size].left;
  return size;
}

/// The extent that two broadcast to. `broadcast_to` checks that they do.
inline Size broadcast_extent(Translation& translation, Size a, Size b) {
  const Sizes& sizes = translation.graph.sizes;
  if (a == b || b == Sizes::one || a == Sizes::one) return a == Sizes::one ? b : a;
  if (sizes.is_constant(a) || sizes.is_constant(b)) return sizes.is_constant(a) ? a : b;
  if (translation.covers.contains({a, b}) || without_limit(sizes, b) == a) return a;
  if (translation.covers.contains({b, a}) || without_limit(sizes, a) == b) return b;
  if (b < a) std::swap(a, b);
  const Integer first(translation, a);
  const Integer second(translation, b);
  if (same(first, second)) return a;
  const Size extent = choose(first == 1, second, first).in(translation);
  translation.covers.insert({{extent, a}, {extent, b}});
  translation.note_extent(extent);
  return extent;
}

inline Extents broadcast_shape(Translation& translation, Extents a, Extents b) {
  if (a.rank < b.rank) std::swap(a, b);
  for (int axis = 0, own = a.rank - b.rank; axis < b.rank; ++axis, ++own)
    a[own] = broadcast_extent(translation, a[own], b[axis]);
  return a;
}

/// Only an axis that may be 1 where the shape's is not gets a stride that depends on the run.
inline Value broadcast_to(Value x, const Extents& shape) {
  const Check complaint{.operation = "broadcast",
                        .problem = "shape {} does not broadcast to {}",
                        .shown = {x.shape(), shape},
                        .mistake = &cannot_broadcast_to};
  bool is_open = false;
  for (int own = 0, axis = shape.rank - x.rank(); own < x.rank() && axis >= 0; ++own, ++axis) {
    const Size from = x.shape()[own];
    if (from == shape[axis] || from == Sizes::one) continue;
    if ((extent(x, own) == 1).is(0) || without_limit(x.sizes(), from) == without_limit(x.sizes(), shape[axis]) ||
        same(extent(x, own), {*x.builder, shape[axis]}))
      x = expect_extent(x, own, shape[axis], complaint);
    else
      is_open = true;
  }
  return is_open ? untyped::broadcast_to(x, shape) : stretch(x, shape, complaint);
}

/// Gives one shape to all but those of rank 0, which any operation takes as they are.
inline void align(std::span<Value> operands) {
  Extents shape;
  for (const Value x : operands) shape = broadcast_shape(Translation::of(x), shape, x.shape());
  for (Value& x : operands)
    if (x.rank() > 0) x = broadcast_to(x, shape);
}

/// An op or a composite, with its types checked and ONNX's broadcasting.
template <class Op, std::same_as<Value>... X>
Value apply(X... x) {
  Value operands[]{x...};
  align(operands);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return untyped::elementwise<Op>({Argument(operands[I])...}).value;
  }(std::index_sequence_for<X...>{});
}

inline Value plus(Value a, Value b) { return apply<prim::Add>(a, b); }
inline Value times(Value a, Value b) { return apply<prim::Multiply>(a, b); }

inline Value select(Value mask, Value yes, Value no) {
  Value operands[]{mask, yes, no};
  align(operands);
  return untyped::where(operands[0], operands[1], operands[2]);
}

}  // namespace weft::detail::onnx
