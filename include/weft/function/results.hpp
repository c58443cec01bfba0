// Runs a call into its destinations.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/function/arguments.hpp"
#include "weft/function/destination.hpp"
#include "weft/function/holds.hpp"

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

constexpr bool is_all_on_stack(const Plan& plan) {
  for (const PlanOutput& output : plan.outputs)
    if (plan.graph.small_bytes(plan.graph[plan.graph[output.node].operands[0]], largest_staged_on_stack) == dyn)
      return false;
  return plan.graph.sizes.slots == 0 && plan.heap_blocks == 0;
}

inline namespace WEFT_DETAIL_ARCH {

template <class Source, int K>
inline constexpr Index stack_staging_bytes = [] {
  const Graph& graph = plan_of<Source>.graph;
  const Node& value = graph[graph[plan_of<Source>.outputs[K].node].operands[0]];
  return graph.small_bytes(value, largest_staged_on_stack);
}();

/// Output `K`'s part of `Plan::replaceable`. A pointer into the plan would put all of that into the program, with the
/// code of every op's derivative.
template <class Source, int K>
inline constexpr auto replaceable_words = [] {
  std::array<std::uint64_t, plan_of<Source>.graph.parameters / 64U + 1> words{};
  for (int word = 0; 64 * word < plan_of<Source>.graph.parameters; ++word)
    words[static_cast<std::size_t>(word)] = plan_of<Source>.replaceable[plan_of<Source>.outputs[K].first_word + word];
  return words;
}();

/// Memory for result `K` to wait in until the arguments that it overlaps have been read.
template <int K, class Source>
WEFT_DETAIL_INLINE void* reserve_staging(Executor<Source>& executor) {
  constexpr DType type = plan_of<Source>.graph[plan_of<Source>.outputs[K].node].dtype;
  return executor.scratch.reserve(Executor<Source>::first_free_block + K,
                                  bytes_for(executor.template output_dims<K>(), bytes_of(type)));
}

/// The plan has a last axis for the parts of complex numbers, which their target does not.
template <int K, class Target, class Source>
WEFT_DETAIL_INLINE Dims dims_for(const Executor<Source>& executor) {
  Dims dims = executor.template output_dims<K>();
  if constexpr (Complex<typename Target::value_type>) dims.at[--dims.rank] = 0;
  return dims;
}

/// What a call knows of its targets.
struct TargetFacts {
  const char* operation;
  int new_count;       // the first so many were made for this call
  int variables_from;  // from this one on, they are variables, or an expression may be reading their old elements
};

/// Whether a call that fails must leave target `K` as it was: it is a variable, or the call may read it. An expression
/// has a copy of a small tensor, so no overlap would show that.
template <int K, class Source, class Target>
WEFT_DETAIL_INLINE bool must_survive_failure(const Call<Source>& call, const Target& target, TargetFacts facts) {
  if (K < facts.new_count) return false;
  const Footprint own = Footprint::of(target);
  if (K >= facts.variables_from || own.end - own.begin <= std::uintptr_t{max_inline_bytes}) return true;
  for (int number = 0; number < Call<Source>::parameters; ++number)
    if (own.overlaps(call.footprints[number])) return true;
  return false;
}

/// Runs the call into the targets from `K` on. `fit_late` is the last thing that may fail.
template <int K, class Source, class Targets, class FitLate>
WEFT_DETAIL_INLINE void run_from(Call<Source>& call, const Targets& targets, TargetFacts facts,
                                 const FitLate& fit_late) {
  Executor<Source>& executor = call.executor;
  if constexpr (K == std::tuple_size_v<Targets>) {
    executor.reserve();
    executor.run();
    fit_late();
    executor.commit();
  } else {
    using Target = std::remove_reference_t<std::tuple_element_t<K, Targets>>;
    constexpr const Plan& plan = plan_of<Source>;
    constexpr PlanOutput output = plan.outputs[K];
    constexpr int block = Executor<Source>::first_free_block + K;
    constexpr Index static_bytes = stack_staging_bytes<Source, K>;
    constexpr bool is_near = static_bytes != dyn;
    constexpr bool takes_strides = has_map(plan.graph[output.node]);
    // So small that staging it happens in registers, and costs less than looking for an overlap.
    constexpr bool is_slight = is_near && static_bytes <= 32 && plan.graph.sizes.slots == 0 && plan.terms.size() <= 32;
    // Expressions are many, and what cannot spare nanoseconds is a compiled function or has static extents.
    constexpr bool apart = !is_near && Source::is_expression;
    constexpr Index near_bytes = is_near ? static_bytes : output.is_exposed ? largest_staged_on_stack : 0;
    Target& target = std::get<K>(targets);
    Destination<Target, near_bytes, is_near, apart> destination(target, facts.operation);
    void*& data = executor.template output_data<K>();
    if constexpr (Executor<Source>::template is_late<K>) {
      run_from<K + 1>(call, targets, facts, [&] {
        fit_late();
        destination.prepare_late(dims_for<K, Target>(executor));
      });
    } else {
      const Dims dims = dims_for<K, Target>(executor);
      Hazards hazards{call.footprints, K < facts.new_count ? 0 : Call<Source>::parameters,
                      replaceable_words<Source, K>.data(),
                      (!Dense<Target> && !takes_strides) || (is_slight && K >= facts.new_count)};
      [[maybe_unused]] Index journal_bytes = dyn;
      if constexpr (output.is_exposed) {
        if (must_survive_failure<K>(call, target, facts)) {
          if constexpr (output.journal_base != none && !is_near)
            if (address_of(target) == call.addresses[output.journal_base])
              journal_bytes = executor.template journal_bytes<K>();
          hazards.always = hazards.always || journal_bytes == dyn;
        }
      }
      data = destination.prepare(dims, hazards, executor.scratch, block);
      if constexpr (output.journal_base != none && !is_near)
        if (journal_bytes != dyn && destination.is_written_directly())
          executor.template open_journal<K>(block, journal_bytes);
      if constexpr (takes_strides) call.give_strides(destination.strides(dims));
      run_from<K + 1>(call, targets, facts, fit_late);
    }
    destination.finish(data);
  }
}

struct NothingLate {
  void operator()() const {}
};

WEFT_DETAIL_REFUSAL(DestinationDoesNotFit,
                    "into: the destination (first) must have the structure, the element types and the shapes of the "
                    "result (second), and be writable. Use std::tie for several tensors.");

template <class Target, class Result>
struct Receives : std::false_type {};
template <Stored Target, class Result>
  requires std::is_same_v<decltype(std::declval<Target&>().data()), typename Result::value_type*>
struct Receives<Target, Result> : std::bool_constant<compatible(dims_in<Target>, dims_in<Result>)> {};

/// Strided views may interleave without sharing an element.
template <class Target, class... Leaves>
void expect_apart(const Target& target, std::size_t position, const Footprint* all, const Leaves&... others) {
  std::size_t other = 0;
  const auto collides = [&](const auto& x) {
    const bool is_near = other != position && all[other].overlaps(all[position]);
    return ++other, is_near && share_memory(target, x);
  };
  if ((collides(others) || ...)) fail("into: two destinations share memory");
}

template <class... Leaves>
WEFT_DETAIL_INLINE void expect_distinct(const std::tuple<Leaves...>& targets) {
  if constexpr (sizeof...(Leaves) > 1) {
    std::apply(
        [](const auto&... target) {
          const Footprint all[]{Footprint::of(target)...};
          const void* const objects[]{&target...};
          for (std::size_t i = 1; i < sizeof...(Leaves); ++i)
            for (std::size_t j = 0; j < i; ++j)
              if (objects[i] == objects[j] ||
                  (all[i].overlaps(all[j]) && all[i].dense_element * all[j].dense_element != 0))
                fail("into: two destinations share memory");
          if constexpr (!(Dense<Leaves> && ...)) {
            std::size_t position = 0;
            const auto check = [&](const auto& one) { expect_apart(one, position++, all, target...); };
            (check(target), ...);
          }
        },
        targets);
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
