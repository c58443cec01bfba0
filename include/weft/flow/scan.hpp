// `scan`: a loop that walks along a batch and stacks its results.
#pragma once

#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/flow/batching.hpp"
#include "weft/flow/loops.hpp"
#include "weft/graph/build/axes.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(ScanNeedsPair,
                    "scan: the body must return std::pair{carry, y}. For no y, write std::tuple{} in its place.");
WEFT_DETAIL_REFUSAL(CannotBatchResult,
                    "scan, map_fn or vmap: the body returns a type whose weft::BatchEncoder has no from_rows.");

/// The number of elements in each part of a batch of symbols.
template <class X>
constexpr Vector<Size> part_sizes(Builder& builder, const X& batch) {
  Vector<Size> sizes;
  const auto count = [&]<class Part>(const tree::Path& /*path*/, const Part& part) {
    if constexpr (CustomEncoded<Part>)
      sizes.push(size_in(detail::to_symbol(builder, BatchEncoder<Part>::size(part))));
    else if constexpr (Part::rank > 0)
      sizes.push(part.detail_value.shape()[0]);
  };
  detail::for_each_part(count, batch);
  if (sizes.empty()) sizes.push(Sizes::zero);
  return sizes;
}

/// The element of a batch of symbols that belongs to a loop's iteration, and lies at `position`.
template <class X>
constexpr auto element_at_iteration(Builder& builder, const X& batch, Size position) {
  const auto take = [&]<class Part>(const Part& part) {
    if constexpr (CustomEncoded<Part>) {
      return detail::to_symbols(builder, BatchEncoder<Part>::unbatch(part, Number<Index>(builder.value_of(position))));
    } else if constexpr (Part::rank == 0) {
      return part;  // it has been refused
    } else {
      constexpr Dims dims = without_rows(dims_in<Part>);
      const Extents row = pick_axes(part.detail_value.shape(), ~1);
      return SymbolOf<typename Part::value_type, dims>(view(part.detail_value, row_of_stack(position, row.rank), row));
    }
  };
  return detail::map_parts(take, batch);
}

/// Memory for `Rows` trees of type `Y`, stacked. Its shape is settled by `write_row`, once the body has been traced.
template <Index Rows, class Y>
constexpr auto blank_stacks(Builder& builder) {
  return tree::make<Y>([&]<class Leaf>(std::type_identity<Leaf>) {
    using T = typename SymbolFor<Leaf>::value_type;
    constexpr Dims dims = with_rows(Rows, dims_in<SymbolFor<Leaf>>);
    return SymbolOf<T, dims>(builder.uninitialized(dtype_of<T>, {}));
  });
}

/// The carried `stack` with `row` as the row of this iteration, which the planner writes in place.
constexpr Value write_row(const TreeLoop& loop, Size iterations, Size position, Value stack, Value row) {
  for (const Size extent : row.shape())
    if (!loop.is_steady(extent))
      fail("scan, map_fn or vmap: the shape of the body's result must not depend on the iteration");
  Vector<Node>& nodes = stack.builder->graph.nodes;
  nodes[stack.id].shape = nodes[nodes[stack.id].operands[0]].shape = stacked(iterations, row.shape());
  return update(stack, row_of_stack(position, row.rank()), row);
}

template <class X>
constexpr auto batch_from_rows(const X& stacks) {
  const auto encode = []<class Part>(const Part& part) {
    if constexpr (!CustomEncoded<Part>)
      return part;
    else if constexpr (requires { BatchEncoder<Part>::from_rows(part); })
      return BatchEncoder<Part>::from_rows(part);
    else
      return refused<CannotBatchResult<Part>>(part);
  };
  return detail::map_parts(encode, stacks);
}

/// `step(carry, x)` gives a pair. So does this: the last carry, and the rows stacked field by field.
template <class Step, class Carry, class Batch>
constexpr auto trace_scan(Builder& builder, const char* operation, const Step& step, const Carry& start,
                          const Batch& batch, bool reverse = false) {
  has_leading_axis<Batch>();
  const Vector<Size> sizes = detail::part_sizes(builder, batch);
  constexpr Index rows = leading_extent<Batch>.extent;
  const Size iterations = rows == dyn ? sizes[0] : builder.graph.sizes.constant(rows);

  using Element = decltype(detail::element_at_iteration(builder, batch, Sizes::zero));
  using Y = decltype(step(start, std::declval<Element>()).second);
  const auto blank = blank_stacks<rows, Y>(builder);

  TreeLoop loop(builder, iterations, operation);
  const auto carry = loop.carry(start);
  const auto stacks = loop.carry(blank);
  const char* const mismatch = std::string_view(operation) == "vmap" ? "the extents # and # of the mapped axes differ"
                                                                     : "the leading extents # and # differ";
  // A guard would not do, since it goes with a part that the body does not read.
  for (const Size size : sizes) {
    if (size == iterations) continue;
    builder.check({size, Check::equal, iterations, operation, mismatch, {{iterations}, {size}}});
  }
  Sizes& all = builder.graph.sizes;
  const Size position =
      reverse ? all.subtract(all.add(iterations, all.constant(-1)), loop.iteration()) : loop.iteration();
  const auto [next, y] = step(carry, detail::element_at_iteration(builder, batch, position));
  auto written = stacks;
  const auto write = [&](auto& stack, const auto& row) {
    stack.detail_value =
        write_row(loop, iterations, position, stack.detail_value, detail::to_symbol(builder, row).detail_value);
  };
  tree::for_each(write, written, y);
  loop.advance(carry, next);
  loop.advance(stacks, written);
  loop.close();
  const auto last = loop.result(carry);
  return std::pair{last, loop.result(stacks)};
}

template <class X>
concept PairLike = tree::Node<X> && requires { requires std::tuple_size<X>::value == 2; };

template <class Body, bool Reverse>
struct Scan {
  [[no_unique_address]] Body body;

  template <class Initial, class Batch>
  constexpr auto trace(Builder& builder, const Initial& initial, const Batch& batch) const {
    const auto step = [&](auto carry, auto x) {
      const auto returned = detail::call_for_tree(body, carry, x);
      if constexpr (PairLike<std::remove_const_t<decltype(returned)>>) {
        return std::make_pair(std::get<0>(returned), std::get<1>(returned));
      } else {
        refuse<ScanNeedsPair<decltype(returned)>>();
        return std::make_pair(carry, x);
      }
    };
    const auto start = detail::initial_state(builder, initial);
    const auto [last, stacks] =
        detail::trace_scan(builder, "scan", step, start, detail::to_symbols(builder, batch), Reverse);
    return std::pair{last, detail::batch_from_rows(stacks)};
  }
};

}  // namespace detail

struct ScanOptions {
  bool reverse = false;  // goes from the last row to the first, and leaves each `y` in the row of its `x`
};

inline namespace WEFT_DETAIL_ARCH {

/// Walks along axis 0 of the tensors in `xs`. `body(carry, x)` returns `std::pair{carry, y}`, and the result is the
/// last carry and all the `y`, stacked. The carry keeps its initial types and shapes.
template <ScanOptions Options = ScanOptions{}, class Body, detail::State Initial, detail::State Xs>
  requires std::is_class_v<Body>
constexpr auto scan(const Body& body, const Initial& initial, const Xs& xs) {
  return detail::run_construct(detail::Scan<Body, Options.reverse>{body}, initial, xs);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
