// `stack` and `concat` of a list whose length is known only at run time.
#pragma once

#include <algorithm>
#include <iterator>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/ops/join.hpp"
#include "weft/tensor/tensor.hpp"

namespace weft {
namespace detail {

template <class List>
using ListElement = std::remove_cvref_t<decltype(*std::ranges::begin(std::declval<List&>()))>;

/// A range of tensors, views or symbols that can be read twice.
template <class List>
concept TensorList =
    !OperandTuple<List> && std::forward_iterator<decltype(std::ranges::begin(std::declval<List&>()))> &&
    (Stored<ListElement<List>> || Symbolic<ListElement<List>> || Untyped<ListElement<List>>);

/// The shape of the result. Refuses an element that does not match the first.
template <class List>
constexpr Dims measure_list(Joint joint, List& list) {
  const Dims first = dims_of(*std::ranges::begin(list));
  Index length = 0;
  Index position = 0;
  for (const auto& element : list) {
    const Dims dims = dims_of(element);
    for (int axis = 0; axis < dims.rank; ++axis)
      if (joint.shares(axis) && dims[axis] != first[axis])
        fail(std::string(joint.name()) + ": element " + std::to_string(position) + " has shape " + shape_text(dims) +
             ", but element 0 has " + shape_text(first));
    length = checked(SizeKind::add, length, joint.is_new ? 1 : dims[joint.axis]);
    ++position;
  }
  return splice_axes(first, joint.axis, joint.is_new ? 0 : 1, {length});
}

/// Copies `x` to `out` in runs of `run` elements that begin `pitch` apart.
template <class X, class T>
constexpr void copy_in_runs(const X& x, T* out, Index run, Index pitch) {
  if constexpr (Dense<X>) {
    for (Index row = 0; row * run < x.size(); ++row) std::copy_n(x.data() + row * run, run, out + row * pitch);
  } else {
    Index row = 0;
    Index column = 0;
    for_each_element(x, [&](T element) {
      out[row * pitch + column] = element;
      if (++column < run) return;
      column = 0;
      ++row;
    });
  }
}

template <int A, bool IsNew>
constexpr Argument build_join(Builder& /*builder*/, Arguments parts) {
  return join({A, IsNew}, parts);
}

template <class Op, int A, bool IsNew, class List>
  requires Untyped<ListElement<List>>
auto join_list(List& list) {
  if (std::ranges::begin(list) == std::ranges::end(list)) Joint{A, IsNew}.refuse_empty_list();
  Builder& builder = builder_of(*std::ranges::begin(list));
  Vector<Argument> parts;
  for (const auto& element : list) parts.push(usable_in(builder, element.detail_node));
  return ListElement<List>(OnUntyped<Op>::apply(builder, &build_join<A, IsNew>, parts));
}

template <class Op, int A, bool IsNew, class List>
constexpr auto join_list(List& list) {
  using X = ListElement<List>;
  using T = typename X::value_type;
  using One = decltype(Op::trace(std::declval<Builder&>(), std::declval<Like<Symbol, T, X>>()));
  if constexpr (inferred<Op, Like<Symbol, T, X>>.fault.mistake->about != Mistake::nothing) {
    return X(*std::ranges::begin(list));
  } else {
    constexpr Joint joint{wrap_axis(A, One::rank), IsNew};
    constexpr Dims dims = with_extent(dims_in<One>, joint.axis, dyn);
    if (std::ranges::begin(list) == std::ranges::end(list)) joint.refuse_empty_list();
    if constexpr (Symbolic<X>) {
      Builder& builder = builder_of(*std::ranges::begin(list));
      Vector<Argument> parts;
      for (const X& element : list) parts.push(detail::to_symbol(builder, element).detail_value);
      return SymbolOf<T, dims>(build_typed(builder, &build_join<A, IsNew>, parts));
    } else {
      const Dims shape = measure_list(joint, list);
      auto result = uninitialized<WithDims<Tensor, T, dims>>(joint.name(), shape);
      if (result.size() == 0) return result;
      const Index inner = result.stride(joint.axis);
      for (T* out = result.data(); const auto& element : list) {
        const Index run = IsNew ? inner : inner * dims_of(element)[joint.axis];
        copy_in_runs(element, out, run, inner * shape[joint.axis]);
        out += run;
      }
      return result;
    }
  }
}

}  // namespace detail

/// Stacks a list such as a `std::vector`, which must not be empty. Tensors and views are copied at once into a
/// `Tensor`.
template <int Axis = 0, detail::TensorList List>
constexpr auto stack(List&& list) {
  return detail::join_list<op::Stack<Axis>, Axis, true>(list);
}

/// Concatenates a list such as a `std::vector`, which must not be empty. Tensors and views are copied at once into a
/// `Tensor`.
template <int Axis = 0, detail::TensorList List>
constexpr auto concat(List&& list) {
  return detail::join_list<op::Concat<Axis>, Axis, false>(list);
}

}  // namespace weft
