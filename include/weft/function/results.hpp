// Runs a call into its destinations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/function/arguments.hpp"
#include "weft/function/destination.hpp"

namespace weft::detail {

/// Bit k is set if leaf k is a strided view.
template <class... Leaves>
constexpr std::uint64_t strided_leaves(std::type_identity<std::tuple<Leaves...>> /*leaves*/) {
  std::uint64_t mask = 0;
  unsigned position = 0;
  ((mask |= Dense<Leaves> || position >= 64 ? 0 : std::uint64_t{1} << position, ++position), ...);
  return mask;
}

/// Static results up to this size are staged on the stack when they overlap an argument.
inline constexpr Index largest_staged_on_stack = 1024;

inline namespace WEFT_DETAIL_ARCH {

template <class Source, int K>
inline constexpr Index stack_staging_bytes = [] {
  const Graph& graph = plan_of<Source>.graph;
  const Node& value = graph[graph[plan_of<Source>.outputs[K].node].operands[0]];
  return graph.small_bytes(value, largest_staged_on_stack);
}();

/// Memory for result `K` to wait in until the arguments that it overlaps have been read.
template <int K, class Source>
WEFT_DETAIL_INLINE void* reserve_staging(Executor<Source>& executor) {
  constexpr DType type = plan_of<Source>.graph[plan_of<Source>.outputs[K].node].dtype;
  return executor.scratch.reserve(Executor<Source>::first_free_block + K,
                                  bytes_for(executor.template output_dims<K>(), bytes_of(type)));
}

/// Runs the call into the targets from `K` on. The first `new_count` were made for this call.
template <int K, class Source, class Targets>
WEFT_DETAIL_INLINE void run_from(Call<Source>& call, const Targets& targets, const char* operation, int new_count) {
  if constexpr (K == std::tuple_size_v<Targets>) {
    call.executor.reserve();
    call.executor.run();
  } else {
    using Target = std::remove_reference_t<std::tuple_element_t<K, Targets>>;
    constexpr const Plan& plan = plan_of<Source>;
    constexpr Index near_bytes = stack_staging_bytes<Source, K>;
    constexpr bool takes_strides = has_map(plan.graph[plan.outputs[K].node]);
    // So small that staging it happens in registers, and costs less than looking for an overlap.
    constexpr bool is_slight =
        near_bytes != dyn && near_bytes <= 32 && plan.graph.sizes.slots == 0 && plan.terms.size() <= 32;
    // Expressions are many, and what cannot spare nanoseconds is a compiled function or has static extents.
    constexpr bool apart = near_bytes == dyn && Source::is_expression;
    Destination<Target, near_bytes, apart> destination(std::get<K>(targets), operation);
    void*& data = call.executor.template output_data<K>();
    if constexpr (!Executor<Source>::template is_late<K>) {
      constexpr std::uint64_t may_replace = plan.outputs[K].may_replace;
      const Dims dims = call.executor.template output_dims<K>();
      const Hazards hazards{call.footprints, K < new_count ? 0 : Call<Source>::parameters, may_replace,
                            (!Dense<Target> && !takes_strides) || (is_slight && K >= new_count)};
      data = destination.prepare(dims, hazards, call.executor.scratch, Executor<Source>::first_free_block + K);
      if constexpr (takes_strides) call.give_strides(destination.strides(dims));
    }
    run_from<K + 1>(call, targets, operation, new_count);
    if constexpr (Executor<Source>::template is_late<K>)
      destination.prepare_late(call.executor.template output_dims<K>());
    destination.finish(data);
  }
}

WEFT_DETAIL_REFUSAL(DestinationDoesNotFit,
                    "into: the destination (first) must have the structure, the element types and the shapes of the "
                    "result (second), and be writable. Use std::tie for several tensors.");

template <class Target, class Result>
struct Receives : std::false_type {};
template <Stored Target, class Result>
  requires std::is_same_v<decltype(std::declval<Target&>().data()), typename Result::value_type*>
struct Receives<Target, Result> : std::bool_constant<compatible(dims_in<Target>, dims_in<Result>)> {};

template <class... Leaves>
WEFT_DETAIL_INLINE void expect_distinct(const std::tuple<Leaves...>& targets) {
  if constexpr (sizeof...(Leaves) > 1) {
    std::apply(
        [](const auto&... target) {
          const Footprint all[]{Footprint::of(target)...};
          const void* const objects[]{&target...};
          const void* const origins[]{target.data()...};
          for (std::size_t i = 1; i < sizeof...(Leaves); ++i)
            for (std::size_t j = 0; j < i; ++j)  // Strided views may interleave without sharing an element.
              if (objects[i] == objects[j] ||
                  (all[i].overlaps(all[j]) &&
                   (origins[i] == origins[j] || all[i].dense_element * all[j].dense_element != 0)))
                fail("into: two destinations share memory");
        },
        targets);
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
