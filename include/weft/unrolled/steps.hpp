// The steps of a plan that only look at sizes, and which steps a region runs itself.
#pragma once

#include <cstdint>
#include <type_traits>

#include "weft/graph/complaint.hpp"
#include "weft/unrolled/size_code.hpp"

namespace weft::detail {

/// The steps in a range that lie in no region opened within it.
template <int Capacity>
struct DirectSteps {
  int at[Capacity + 1U]{};
  int count = 0;

  constexpr DirectSteps(const Plan& plan, int begin) {
    for (int position = begin; position < begin + Capacity; ++position) {
      at[count++] = position;
      if (plan.steps[position].kind == StepKind::open) position = plan.steps[position].index;
    }
  }
};

inline namespace WEFT_DETAIL_ARCH {

template <class Source, int Begin, int End>
inline constexpr DirectSteps<End - Begin> direct_steps{plan_of<Source>, Begin};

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

template <class Source, int Number>
WEFT_DETAIL_INLINE void run_check(const Index* slots) {
  constexpr Check check = plan_of<Source>.graph.checks[Number];
  if (!check.holds(size_value<Source, check.left, true>(slots), size_value<Source, check.right, true>(slots)))
    complain({.operation = check.operation, .problem = check.problem}, shape_value<Source, check.shown.first>(slots),
             shape_value<Source, check.shown.second>(slots));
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
