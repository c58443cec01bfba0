// Runs a loop of tiny kernels on local copies of its state, which the C++ compiler can then keep in registers.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "weft/plan/accesses.hpp"
#include "weft/unrolled/kernel.hpp"
#include "weft/unrolled/steps.hpp"

namespace weft::detail {

/// A few registers' worth. Larger state gains nothing from being local.
inline constexpr Index largest_local_state = 256;

/// The size of every buffer that lives in an allocation, if that is static, small and the same for all. Otherwise 0.
constexpr Index small_allocation_bytes(const Plan& plan, int allocation) {
  Index common = 0;
  for (int id = 0; id < plan.graph.nodes.size(); ++id) {
    if (plan.allocation_of[id] != allocation) continue;
    const Index bytes = plan.graph.small_bytes(plan.graph[id], largest_local_state);
    if (bytes <= 0 || (common != 0 && bytes != common)) return 0;
    common = bytes;
  }
  return common;
}

/// How the loop that opens at some step uses an allocation.
struct LocalAllocation {
  Index bytes = 0;  // 0 unless it is small, and written in the loop
  bool is_carry = false;
  DType dtype = DType::boolean;  // of the carry

  constexpr LocalAllocation(const Plan& plan, int open, int allocation) {
    for (int position = open + 1; position < plan.steps[open].index && bytes == 0; ++position)
      if (writes_to(plan, plan.steps[position], allocation)) bytes = small_allocation_bytes(plan, allocation);
    for (int id = plan.steps[open].node + 1; plan.graph[id].kind == Kind::carry; ++id) {
      if (plan.allocation_of[id] != allocation) continue;
      is_carry = true;
      dtype = plan.graph[id].dtype;
    }
  }
};

inline namespace WEFT_DETAIL_ARCH {

/// Copies by whole registers. GCC's `memcpy` goes by halves, and a load that spans two recent stores stalls. It would
/// also keep a single float in an integer register.
template <Index Bytes, DType Type>
WEFT_DETAIL_INLINE void copy_state(void* to, const void* from) {
  constexpr Index step = simd::register_bytes<simd::Native>;
  using P = PackOf<DType::f32, static_cast<int>(step) / 4>;
  if constexpr (Bytes == bytes_of(Type) && (Type == DType::f32 || Type == DType::f64)) {
    *static_cast<TypeOf<Type>*>(to) = *static_cast<const TypeOf<Type>*>(from);
  } else if constexpr (Bytes >= step) {
    simd::store(static_cast<float*>(to), simd::load<P>(static_cast<const float*>(from)));
    copy_state<Bytes - step, Type>(static_cast<std::byte*>(to) + step, static_cast<const std::byte*>(from) + step);
  } else if constexpr (Bytes > 0) {
    std::memcpy(to, from, std::size_t{Bytes});
  }
}

/// The loop that opens at step `Open`, and holds no loop but one that stands for a branch, nothing that needs scratch
/// memory and no large copy.
template <class Source, int Open>
class TightLoop {
 public:
  /// Runs the iterations from `first` up to `last`.
  [[gnu::noinline]] WEFT_DETAIL_FLATTEN static void run(Index first, Index last, const Index* outer_slots,
                                                        void* const* outer) {
    Index slots[plan.graph.sizes.slots + 1U];
    void* allocations[plan.allocations.size() + 1U];
    copy_each(slots, outer_slots, Upto<plan.graph.sizes.slots>{});
    copy_each(allocations, outer, Upto<plan.allocations.size()>{});
    localise<0>(first, last, slots, allocations);
  }

 private:
  static constexpr const auto& plan = plan_of<Source>;
  static constexpr Step open = plan.steps[Open];

  static constexpr int next_local(int allocation) {
    while (allocation < plan.allocations.size() && LocalAllocation(plan, Open, allocation).bytes == 0) ++allocation;
    return allocation;
  }

  /// Each allocation gets a variable of its own, since one array for all would stay in memory.
  template <int From>
  WEFT_DETAIL_INLINE static void localise(Index first, Index last, Index* slots, void** allocations) {
    if constexpr (constexpr int allocation = next_local(From); allocation == plan.allocations.size()) {
      iterate(first, last, slots, allocations);
    } else {
      constexpr LocalAllocation local(plan, Open, allocation);
      alignas(64) std::byte state[static_cast<std::size_t>(local.bytes)];
      [[maybe_unused]] void* const outer = std::exchange(allocations[allocation], state);
      if constexpr (local.is_carry) copy_state<local.bytes, local.dtype>(state, outer);
      localise<allocation + 1>(first, last, slots, allocations);
      if constexpr (local.is_carry) copy_state<local.bytes, local.dtype>(outer, state);
    }
  }

  WEFT_DETAIL_INLINE static void iterate(Index first, Index last, Index* slots, void* const* allocations) {
    for (Index iteration = first; iteration < last && goes_on<Source, Open>(allocations); ++iteration) {
      if constexpr (open.source != none) {
        constexpr Index slot = plan.graph.sizes[open.source].value;
        slots[slot] = iteration;
      }
      run_steps(slots, allocations, StepsIn<Source, Open + 1, open.index>{});
    }
  }

  template <int... Position>
  WEFT_DETAIL_INLINE static void run_steps([[maybe_unused]] Index* slots, [[maybe_unused]] void* const* allocations,
                                           std::integer_sequence<int, Position...> /*steps*/) {
    (run_step<Position>(slots, allocations), ...);
  }

  template <int NodeId>
  static constexpr int allocation_of = plan.allocation_of[NodeId];

  template <int Position>
  WEFT_DETAIL_INLINE static void run_step([[maybe_unused]] Index* slots, [[maybe_unused]] void* const* allocations) {
    constexpr Step step = plan.steps[Position];
    if constexpr (step.kind == StepKind::kernel) {
      run_kernel<Source, step.index, step.index>(slots, allocations, nullptr, nullptr, Upto<0>{});
    } else if constexpr (step.kind == StepKind::measure) {
      run_measure<Source, step>(slots, allocations);
    } else if constexpr (step.kind == StepKind::check) {
      run_check<Source, plan.graph[step.node].check()>(slots);
    } else if constexpr (step.kind == StepKind::open) {
      if (size_value<Source, plan.graph[step.node].size(), true>(slots) > 0)
        run_steps(slots, allocations, StepsIn<Source, Position + 1, step.index>{});
    } else if constexpr (allocation_of<step.node> != allocation_of<step.source>) {
      copy_state<small_allocation_bytes(plan, allocation_of<step.node>), plan.graph[step.node].dtype>(
          allocations[allocation_of<step.node>], allocations[allocation_of<step.source>]);
    }
  }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
