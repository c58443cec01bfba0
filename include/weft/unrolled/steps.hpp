// The steps of a plan that only look at sizes, and which steps a region runs itself.
#pragma once

#include <cstdint>
#include <type_traits>

#include "weft/graph/complaint.hpp"
#include "weft/unrolled/size_code.hpp"

namespace weft::detail {

/// Whether a step makes room for a shape that is known before the first step runs.
constexpr bool is_early_allocation(const Plan& plan, const Step& step) {
  return step.kind == StepKind::allocate && !plan.graph.sizes.is_late(plan.graph[step.node].shape);
}

/// The steps in a range that lie in no region opened within it, and have anything left to do once memory is reserved.
template <int Capacity>
struct DirectSteps {
  int at[Capacity + 1U]{};
  int count = 0;

  constexpr DirectSteps(const Plan& plan, int begin) {
    for (int position = begin; position < begin + Capacity; ++position) {
      const Step& step = plan.steps[position];
      if (!is_early_allocation(plan, step)) at[count++] = position;
      if (step.kind == StepKind::open) position = step.index;
    }
  }
};

/// The steps that may need memory before the first one runs, without those that ask the same as one of the last few.
template <int Capacity>
struct ReservingSteps {
  int at[Capacity + 1U]{};
  int count = 0;

  constexpr explicit ReservingSteps(const Plan& plan) {
    Vector<int> allocated;
    for (int position = 0; position < Capacity; ++position) {
      const Step& step = plan.steps[position];
      if (is_early_allocation(plan, step) && !repeats(plan, step.node, allocated))
        allocated.push(step.node);
      else if (step.kind != StepKind::kernel)
        continue;
      at[count++] = position;
    }
  }

 private:
  static constexpr bool repeats(const Plan& plan, int node, const Vector<int>& earlier) {
    for (int i = earlier.size() - 1; i >= 0 && i >= earlier.size() - 16; --i)
      if (const int other = earlier[i]; plan.allocation_of[other] == plan.allocation_of[node] &&
                                        plan.graph[other].dtype == plan.graph[node].dtype &&
                                        plan.graph[other].shape == plan.graph[node].shape)
        return true;
    return false;
  }
};

inline namespace WEFT_DETAIL_ARCH {

template <class Source>
inline constexpr ReservingSteps<plan_of<Source>.steps.size()> reserving_steps{plan_of<Source>};

template <class Source, int Begin, int End>
inline constexpr DirectSteps<End - Begin> direct_steps{plan_of<Source>, Begin};

template <class Source, int Begin, int End, int... I>
auto list_steps(std::integer_sequence<int, I...>)
    -> std::integer_sequence<int, direct_steps<Source, Begin, End>.at[I]...>;

/// Their positions.
template <class Source, int Begin, int End>
using StepsIn = decltype(list_steps<Source, Begin, End>(Upto<direct_steps<Source, Begin, End>.count>{}));

/// A huge unsigned value saturates, so that it is out of range and not negative.
template <class Source, Step S>
WEFT_DETAIL_INLINE void run_measure(Index* slots, void* const* allocations) {
  constexpr const Plan& plan = plan_of<Source>;
  constexpr DType type = plan.graph[S.node].dtype;
  constexpr int allocation = plan.allocation_of[S.node];
  constexpr Index slot = plan.graph.sizes[S.index].value;
  auto value = *static_cast<const TypeOf<type>*>(allocations[allocation]);
  if constexpr (type == DType::u64) value = value >> 63U != 0 ? ~std::uint64_t{0} >> 1U : value;
  slots[slot] = static_cast<Index>(value);  // NOLINT(bugprone-signed-char-misuse): an int8 is a number
}

/// All checks with these ranks share it, so that each is only a comparison and a call.
template <int FirstRank, class... Extent>
[[noreturn, gnu::cold, gnu::noinline]] void complain_of_extents(const char* operation, const char* problem,
                                                                Extent... extents) {
  Dims first;
  Dims second;
  ((first.rank < FirstRank ? first : second).push_back(extents), ...);
  complain({.operation = operation, .problem = problem}, first, second);
}

template <class Source, int Number, int... First, int... Second>
WEFT_DETAIL_INLINE void run_check(const Index* slots, std::integer_sequence<int, First...> /*axes*/,
                                  std::integer_sequence<int, Second...> /*axes*/) {
  constexpr Check check = plan_of<Source>.graph.checks[Number];
  constexpr bool is_equation = check.relation == Check::equal;
  constexpr const char* operation = check.operation;
  constexpr const char* problem = check.problem;
  const Index left = size_value<Source, check.left, true>(slots);
  const Index right = size_value<Source, check.right, true>(slots);
  if (is_equation ? left != right : left > right)
    complain_of_extents<sizeof...(First)>(operation, problem,
                                          size_value<Source, check.shown.first.at[First], true>(slots)...,
                                          size_value<Source, check.shown.second.at[Second], true>(slots)...);
}

template <class Source, int Number>
WEFT_DETAIL_INLINE void run_check(const Index* slots) {
  constexpr Check::Shown shown = plan_of<Source>.graph.checks[Number].shown;
  run_check<Source, Number>(slots, Upto<shown.first.rank>{}, Upto<shown.second.rank>{});
}

/// Whether the region that opens at step `Open` may take another iteration.
template <class Source, int Open>
WEFT_DETAIL_INLINE bool goes_on([[maybe_unused]] void* const* allocations) {
  constexpr const Plan& plan = plan_of<Source>;
  if constexpr (constexpr int flag = plan.graph[plan.steps[plan.steps[Open].index].node].operands[1]; flag == none) {
    return true;
  } else {
    constexpr int allocation = plan.allocation_of[flag];
    return *static_cast<const bool*>(allocations[allocation]);
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
