// Runs a loop of tiny kernels on local copies of its state, which the C++ compiler can then keep in registers.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "weft/plan/accesses.hpp"
#include "weft/unrolled/kernel.hpp"

namespace weft::detail {

/// A few registers' worth. Larger state gains nothing from being local.
inline constexpr Index largest_local_state = 256;

/// The size of every buffer that lives in a home, if that is static, small and the same for all. Otherwise 0.
constexpr Index small_home_bytes(const Plan& plan, int home) {
  Index common = 0;
  for (int id = 0; id < plan.graph.nodes.size(); ++id) {
    if (plan.home_of[id] != home) continue;
    const Index bytes = plan.graph.small_bytes(plan.graph[id], largest_local_state);
    if (bytes <= 0 || (common != 0 && bytes != common)) return 0;
    common = bytes;
  }
  return common;
}

/// How the loop that opens at some step uses a home.
struct LocalHome {
  Index bytes = 0;  // 0 unless it is small, and written in the loop
  bool is_carry = false;

  constexpr LocalHome(const Plan& plan, int open, int home) {
    for (int position = open + 1; position < plan.steps[open].index && bytes == 0; ++position)
      if (writes_to(plan, plan.steps[position], home)) bytes = small_home_bytes(plan, home);
    for (int id = plan.steps[open].node + 1; plan.graph[id].kind == Kind::carry; ++id)
      is_carry = is_carry || plan.home_of[id] == home;
  }
};

inline namespace WEFT_DETAIL_ARCH {

/// Whether the region that opens at step `Open` may take another turn.
template <class Source, int Open>
WEFT_DETAIL_INLINE bool goes_on([[maybe_unused]] void* const* homes) {
  constexpr const Plan& plan = plan_of<Source>;
  if constexpr (constexpr int flag = plan.graph[plan.steps[plan.steps[Open].index].node].operands[1]; flag == none) {
    return true;
  } else {
    constexpr int home = plan.home_of[flag];
    return *static_cast<const bool*>(homes[home]);
  }
}

/// Copies by whole registers. GCC's `memcpy` goes by halves, and a load that spans two recent stores stalls.
template <Index Bytes>
WEFT_DETAIL_INLINE void copy_state(void* to, const void* from) {
  constexpr Index step = simd::register_bytes<simd::Native>;
  using P = PackOf<DType::f32, static_cast<int>(step) / 4>;
  if constexpr (Bytes >= step) {
    simd::store(static_cast<float*>(to), simd::load<P>(static_cast<const float*>(from)));
    copy_state<Bytes - step>(static_cast<std::byte*>(to) + step, static_cast<const std::byte*>(from) + step);
  } else if constexpr (Bytes > 0) {
    std::memcpy(to, from, std::size_t{Bytes});
  }
}

/// The loop that opens at step `Open`, and holds only copies of small buffers, and kernels that need no scratch memory.
template <class Source, int Open>
class TightLoop {
 public:
  /// Runs the turns from `first` up to `last`.
  [[gnu::noinline]] WEFT_DETAIL_FLATTEN static void run(Index first, Index last, const Index* outer_slots,
                                                        void* const* outer) {
    Index slots[plan.graph.sizes.slots + 1U];
    void* homes[plan.homes.size() + 1U];
    copy_each(slots, outer_slots, Upto<plan.graph.sizes.slots>{});
    copy_each(homes, outer, Upto<plan.homes.size()>{});
    localise<0>(first, last, slots, homes);
  }

 private:
  static constexpr const Plan& plan = plan_of<Source>;
  static constexpr Step open = plan.steps[Open];

  static constexpr int next_local(int home) {
    while (home < plan.homes.size() && LocalHome(plan, Open, home).bytes == 0) ++home;
    return home;
  }

  /// Each home gets a variable of its own, since one array for all would stay in memory.
  template <int From>
  WEFT_DETAIL_INLINE static void localise(Index first, Index last, Index* slots, void** homes) {
    if constexpr (constexpr int home = next_local(From); home == plan.homes.size()) {
      turn_over(first, last, slots, homes, Upto<open.index - Open - 1>{});
    } else {
      constexpr LocalHome local(plan, Open, home);
      alignas(64) std::byte state[static_cast<std::size_t>(local.bytes)];
      [[maybe_unused]] void* const outer = std::exchange(homes[home], state);
      if constexpr (local.is_carry) copy_state<local.bytes>(state, outer);
      localise<home + 1>(first, last, slots, homes);
      if constexpr (local.is_carry) copy_state<local.bytes>(outer, state);
    }
  }

  template <int... I>
  WEFT_DETAIL_INLINE static void turn_over(Index first, Index last, Index* slots, [[maybe_unused]] void* const* homes,
                                           std::integer_sequence<int, I...> /*steps*/) {
    for (Index turn = first; turn < last && goes_on<Source, Open>(homes); ++turn) {
      if constexpr (open.source != none) {
        constexpr Index slot = plan.graph.sizes[open.source].value;
        slots[slot] = turn;
      }
      (run_step<plan.steps[Open + 1 + I]>(slots, homes), ...);
    }
  }

  template <int NodeId>
  static constexpr int home_of = plan.home_of[NodeId];

  template <Step S>
  WEFT_DETAIL_INLINE static void run_step(const Index* slots, void* const* homes) {
    if constexpr (S.kind == StepKind::kernel) {
      run_kernel<Source, S.index>(slots, homes, nullptr, nullptr, Upto<0>{});
    } else if constexpr (home_of<S.node> != home_of<S.source>) {
      copy_state<small_home_bytes(plan, home_of<S.node>)>(homes[home_of<S.node>], homes[home_of<S.source>]);
    }
  }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
