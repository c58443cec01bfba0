// Starts a kernel: picks its variant, finds its scratch memory, and runs it on this thread or on a team.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/runtime/workspace.hpp"
#include "weft/unrolled/kernel.hpp"
#include "weft/unrolled/twins.hpp"

namespace weft::detail {

/// Whether the tiny kernels of a plan are inlined.
constexpr bool is_small(const Plan& plan) { return plan.terms.size() <= 512; }

/// Whether a kernel is so little work that calling it would show.
constexpr bool is_tiny(const Plan& plan, const Program& program) {
  constexpr int few = 64;  // iterations of a loop, and instructions
  if (is_scalar(program)) return true;
  for (const Instruction& instruction : program.instructions)
    if (is_loop(instruction.opcode.code) && plan.graph.sizes.value_or(instruction.opcode.offset, few + 1) > few)
      return false;
  return program.instructions.size() <= few;
}

/// Where a kernel's scratch areas go.
struct AreaPlaces {
  std::byte* foreseen;
  int late_block;
};

inline namespace WEFT_DETAIL_ARCH {

/// Puts the items of `from`, in turn, at those positions. The last element of `to` is a spare.
template <class T, std::size_t Size, int... Position>
WEFT_DETAIL_INLINE void spread(T (&to)[Size], [[maybe_unused]] const T* from,
                               std::integer_sequence<int, Position...> /*positions*/) {
  to[Size - 1] = {};
  [[maybe_unused]] const int each[]{0, (to[Position] = *from++, 0)...};
}

/// The kernel `Head` of a plan, with its variants. `Inlines` says whether the caller's plan is small.
template <class Source, int Head>
class Launch {
 public:
  /// The bytes of the areas that are sized before the first step. A workspace must also serve the variants that other
  /// arguments would choose.
  template <int Number = Head>
  WEFT_DETAIL_INLINE static Index foreseen_bytes([[maybe_unused]] const Index* slots,
                                                 [[maybe_unused]] bool has_workspace) {
    constexpr Kernel kernel = plan.kernels[Number];
    Index own = 0;
    if constexpr (facts<Number>.is_foreseen()) {
      constexpr bool may_run = Number == Head || plan.graph.sizes.depends_on_threads(kernel.condition);
      if (may_run || has_workspace || size_value<Source, kernel.condition>(slots) != 0)
        own = kernel_scratch_bytes<Source, Number>(slots);
    }
    if constexpr (kernel.variant != none)
      if (const Index other = foreseen_bytes<kernel.variant>(slots, has_workspace); other > own) return other;
    return own;
  }

  /// It tries the variants after `Tried`, and then `Head`.
  template <bool Inlines, int Tried = Head>
  WEFT_DETAIL_INLINE static void run(const Index* slots, void* const* allocations, const Scratch& scratch,
                                     AreaPlaces places) {
    constexpr int next = plan.kernels[Tried].variant;
    if constexpr (next == none) {
      start<Inlines, Head>(slots, allocations, scratch, places);
    } else if (constexpr Kernel variant = plan.kernels[next]; size_value<Source, variant.condition>(slots) != 0) {
      start<Inlines, next>(slots, allocations, scratch, places);
    } else {
      run<Inlines, next>(slots, allocations, scratch, places);
    }
  }

  // The same for a twin, which passes only the slots and allocations in its `KernelUse`.

  WEFT_DETAIL_INLINE static Index foreseen_for_twin(const Index* used_slots, bool has_workspace) {
    Index slots[plan.graph.sizes.slots + 1U];
    spread(slots, used_slots, UsedSlots<Source, Head>{});
    return foreseen_bytes(slots, has_workspace);
  }
  template <bool Inlines>
  WEFT_DETAIL_INLINE static void run_for_twin(const Index* used_slots, void* const* used_allocations,
                                              const Scratch& scratch, AreaPlaces places) {
    Index slots[plan.graph.sizes.slots + 1U];
    void* allocations[plan.allocations.size() + 1U];
    spread(slots, used_slots, UsedSlots<Source, Head>{});
    spread(allocations, used_allocations, UsedAllocations<Source, Head>{});
    run<Inlines>(slots, allocations, scratch, places);
  }

  // And out of line, which keeps the function of a large plan quick to compile.

  [[gnu::noinline]] static Index foreseen_apart(const Index* used_slots, bool has_workspace) {
    return foreseen_for_twin(used_slots, has_workspace);
  }
  [[gnu::noinline]] static void run_apart(const Index* used_slots, void* const* used_allocations,
                                          const Scratch& scratch, AreaPlaces places) {
    run_for_twin<false>(used_slots, used_allocations, scratch, places);
  }

  template <int Number = Head>
  static constexpr bool has_foreseen_areas() {
    if constexpr (Number == none)
      return false;
    else
      return facts<Number>.is_foreseen() || has_foreseen_areas<plan.kernels[Number].variant>();
  }

 private:
  static constexpr const auto& plan = plan_of<Source>;
  template <int Number>
  static constexpr AreaFacts facts = area_facts(plan, plan.kernels[Number], program_of<Source, Number>);

  template <bool Inlines, int Number>
  WEFT_DETAIL_INLINE static void start(const Index* slots, void* const* allocations,
                                       [[maybe_unused]] const Scratch& scratch, [[maybe_unused]] AreaPlaces places) {
    constexpr const Program& program = program_of<Source, Number>;
    constexpr Kernel kernel = plan.kernels[Number];
    if constexpr (kernel.divisible) {
      if (scratch.team != nullptr && size_value<Source, kernel.work>(slots) >= Team::least_work * kernel.lanes) {
        constexpr int phases = phases_before(program, program.instructions.size());
        constexpr Index totals =
            totals_before(program, program.instructions.size()) * Parts::most * Index{sizeof(Slot)};
        return scratch.team->run({&run_kernel_apart<Source, Head, Number>, slots, allocations, phases, totals,
                                  kernel_scratch_bytes<Source, Number>(slots),
                                  rows_ahead<Source, Number>(slots, Upto<program.areas.size()>{})},
                                 scratch, places.late_block);
      }
    }
    constexpr Index static_bytes = facts<Number>.static_bytes;
    alignas(64) std::byte on_stack[static_bytes > 0 ? static_cast<std::size_t>(static_bytes) : 1];
    std::byte* areas = static_bytes > 0 ? on_stack : nullptr;
    if constexpr (facts<Number>.is_foreseen())
      areas = places.foreseen;
    else if constexpr (static_bytes == dyn)
      areas =
          static_cast<std::byte*>(scratch.reserve_late(places.late_block, kernel_scratch_bytes<Source, Number>(slots)));
    if constexpr (Inlines && !kernel.divisible && is_tiny(plan, program))
      run_kernel<Source, Head, Number>(slots, allocations, areas, nullptr, Upto<program.areas.size()>{});
    else
      run_kernel_apart<Source, Head, Number>(slots, allocations, areas, nullptr);
  }
};

/// The `Launch` of this kernel or of an earlier twin.
template <class Source, int Head>
using LaunchFor = std::remove_pointer_t<
    decltype(first_twin<KernelKey<use_of<Source, Head>.low, use_of<Source, Head>.high>, Launch<Source, Head>>())>;

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
