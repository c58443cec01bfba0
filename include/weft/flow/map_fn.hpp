// `map_fn`, and the map over a batch that it shares with `vmap`.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/flow/scan.hpp"
#include "weft/flow/transformed.hpp"
#include "weft/transform/batch.hpp"

namespace weft {
namespace detail {

/// The loop that has just filled `stacks`, a row in each iteration.
constexpr SampleLoop loop_that_fills(const Graph& graph, const Vector<Value>& stacks) {
  const int end = graph[stacks[0].id].operands[0];
  SampleLoop loop{graph[end].operands[0], end, {}};
  for (const Value stack : stacks) {
    int next = end - 1;
    while (graph[next].operands[0] != graph[stack.id].operands[1]) --next;
    loop.rows.push(graph[graph[next].operands[1]].operands[1]);
  }
  return loop;
}

/// Traces `body` in a loop over a batch of symbols, and then takes the samples together. A body that assigns to a
/// variable hands that from one sample to the next, and so keeps its loop.
template <class Body, class Batch>
constexpr auto trace_map(Builder& builder, const char* operation, const Body& body, const Batch& batch,
                         Batching batching) {
  const Vector<int> variables = builder.variables;
  const auto step = [&](std::tuple<> nothing, auto x) { return std::make_pair(nothing, body(x)); };
  const auto in_turn = detail::trace_scan(builder, operation, step, std::tuple<>{}, batch).second;
  Vector<Value> stacks = detail::nodes_of(in_turn);
  bool is_independent = !stacks.empty();
  for (int slot = 0; slot < variables.size(); ++slot) is_independent &= variables[slot] == builder.variables[slot];
  if (is_independent)
    stacks = stack_samples(builder, with_scalar_samples(builder, loop_that_fills(builder.graph, stacks)), batching);
  return detail::batch_from_rows(detail::with_nodes(in_turn, stacks.begin()));
}

template <class Body>
struct MapFn {
  [[no_unique_address]] Body body;

  template <class Batch>
  constexpr auto trace(Builder& builder, const Batch& batch) const {
    const auto symbols = detail::to_symbols(builder, batch);
    const auto checked = [&](auto x) {
      auto y = detail::call_for_tree(body, x);
      if constexpr (has_encoders<std::remove_const_t<decltype(symbols)>>()) has_encoders<decltype(y)>();
      return y;
    };
    return detail::trace_map(builder, "map_fn", checked, symbols, Batching::blocks);
  }
};

}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// The batch of `body(x)` for each element of `batch`, computed a block of elements at a time. An extension type, in or
/// out, needs a `BatchEncoder`.
template <class Body, detail::State Batch>
  requires std::is_class_v<Body>
constexpr auto map_fn(const Body& body, const Batch& batch) {
  return detail::run_construct(detail::MapFn<Body>{body}, batch);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
