// The unrolled engine: unrolls a plan's steps into straight C++.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "weft/graph/build/combining.hpp"
#include "weft/runtime/workspace.hpp"
#include "weft/unrolled/launch.hpp"
#include "weft/unrolled/tight_loop.hpp"

namespace weft::detail {

constexpr int save_before(const Plan& plan, int step) {
  for (int number = 0; number < plan.saves.size(); ++number)
    if (plan.saves[number].step == step) return number;
  return none;
}

inline namespace WEFT_DETAIL_ARCH {

/// It knows nothing of its plan, so all share its instantiations.
template <Allocation::Place Place, Index Position>
WEFT_DETAIL_INLINE void* address_in([[maybe_unused]] const void* const* arguments, [[maybe_unused]] std::byte* stack) {
  if constexpr (Place == Allocation::argument)
    return const_cast<void*>(arguments[Position]);  // NOLINT(*-const-cast): no plan writes to an argument
  else if constexpr (Place == Allocation::stack)
    return stack + Position;
  else
    return nullptr;
}

/// One run of a plan. Call in this order: set `slots` and bind the arguments, `enter`, bind the outputs, `reserve`,
/// `run`.
template <class Source>
class Executor {
 public:
  static constexpr const auto& plan = plan_of<Source>;
  /// Scratch blocks from this number on are free for the caller.
  static constexpr int first_free_block = plan.heap_blocks + 2;

  Index slots[plan.graph.sizes.slots + 1U]{};
  Scratch scratch;

  WEFT_DETAIL_INLINE explicit Executor(Scratch with) : scratch(with) {}  // NOLINT(*-member-init): the rest is scratch

  /// Runs the checks that the arguments' shapes settle.
  WEFT_DETAIL_INLINE void enter(const void* const* arguments) {
    bind(arguments, Upto<plan.allocations.size()>{});
    run_steps(StepsIn<Source, 0, plan.entry_steps>{});
  }

  /// Whether an output's shape depends on data. Such an output is left in scratch memory, at `output_data`.
  template <int K>
  static constexpr bool is_late =
      plan.allocations[plan.allocation_of[plan.outputs[K].node]].place != Allocation::output;

  template <int K>
  [[nodiscard]] WEFT_DETAIL_INLINE Dims output_dims() const {
    constexpr Node output = plan.graph[plan.outputs[K].node];
    return shape_value<Source, plan.graph[output.operands[0]].shape>(slots);
  }
  template <int K>
  WEFT_DETAIL_INLINE void*& output_data() {
    constexpr int allocation = plan.allocation_of[plan.outputs[K].node];
    return allocations_[allocation];
  }

  /// Secures all scratch memory whose size is known, so that running out of it leaves the outputs untouched.
  WEFT_DETAIL_INLINE void reserve() { reserve_for(Upto<reserving_steps<Source>.count>{}); }

  /// For a workspace. A sequence that is just too short for blocks needs the most memory, so each extent is tried at
  /// every lesser length. An eighth more covers those at which two extents are less.
  void reserve_for_blocks() {
    if constexpr (plan.graph.sizes.has_blocks) {
      constexpr Index always_in_blocks = 1 << 19;
      for (Index& extent : slots) {
        const Index whole = extent;
        for (extent = std::min(whole, always_in_blocks); extent > 0; --extent) reserve_first(Upto<plan.steps.size()>{});
        extent = whole;
      }
      reserve_first(Upto<plan.steps.size()>{});
    }
  }

  /// Until here `is_alone` has been 0, so scratch memory has been reserved for a call with threads, which needs the
  /// more.
  WEFT_DETAIL_INLINE void run() {
    if constexpr (constexpr Size alone = plan.graph.sizes.alone; alone != none) {
      constexpr Index slot = plan.graph.sizes[alone].value;
      slots[slot] = scratch.team == nullptr ? 1 : 0;
    }
    run_steps(StepsIn<Source, plan.entry_steps, plan.steps.size()>{});
  }

  /// The memory that a journal of output `K` needs, or `dyn` if a copy of the whole output is no more.
  template <int K>
  [[nodiscard]] Index journal_bytes() {
    const Index bytes = [&]<int... I>(std::integer_sequence<int, I...>) {
      return (Index{1} + ... + saved_bytes<plan.saves[I], K>());
    }(Upto<plan.saves.size()>{});
    return bytes < buffer_bytes<Source, plan.outputs[K].node>(slots) ? bytes : dyn;
  }

  /// Unless `commit` follows, the end of this executor undoes the writes to output `K`.
  template <int K>
  void open_journal([[maybe_unused]] int block, [[maybe_unused]] Index bytes) {
    if constexpr (has_saves) journals_[K].open(bytes > 1 ? scratch.reserve(block, bytes) : stack_);
  }

  WEFT_DETAIL_INLINE void commit() {
    if constexpr (has_saves)
      for (Journal& journal : journals_) journal.discard();
  }

 private:
  /// The blocks for kernels' areas: those that `reserve` sizes, and those sized on the way.
  static constexpr int foreseen_block = plan.heap_blocks, late_block = plan.heap_blocks + 1;
  /// The areas of a small product lie on the stack, since finding a block takes as long as its arithmetic.
  static constexpr Index few_bytes = plan.products.empty() ? 0 : 1024;

  template <int... H>
  WEFT_DETAIL_INLINE void bind([[maybe_unused]] const void* const* arguments,
                               std::integer_sequence<int, H...> /*allocations*/) {
    [[maybe_unused]] const int each[]{
        0,
        (allocations_[H] = address_in<plan.allocations[H].place, plan.allocations[H].index>(arguments, stack_), 0)...};
    [[maybe_unused]] const int tables[]{
        0, (bind_table<plan.allocations[H].place == Allocation::table ? H : none>(), 0)...};
  }
  template <int H>
  WEFT_DETAIL_INLINE void bind_table() {
    if constexpr (H != none) {
      constexpr const void* table = plan.graph.tables[static_cast<int>(plan.allocations[H].index)];
      allocations_[H] = const_cast<void*>(table);  // NOLINT(*-const-cast): no plan writes to a table
    }
  }

  template <int NodeId>
  WEFT_DETAIL_INLINE void*& data() {
    constexpr int allocation = plan.allocation_of[NodeId];
    return allocations_[allocation];
  }
  template <int NodeId>
  static constexpr int block = static_cast<int>(plan.allocations[plan.allocation_of[NodeId]].index);

  template <int... I>
  WEFT_DETAIL_INLINE void reserve_for(std::integer_sequence<int, I...> /*steps*/) {
    Index most = 0;
    [[maybe_unused]] const int each[]{0, (reserve_for<reserving_steps<Source>.at[I]>(most), 0)...};
    areas_ = most <= few_bytes ? few_areas_ : static_cast<std::byte*>(reserve_block(foreseen_block, most));
  }

  [[nodiscard]] WEFT_DETAIL_INLINE void* reserve_block(int number, Index bytes) const {
    return plan.graph.sizes.has_blocks ? scratch.reserve_late(number, bytes) : scratch.reserve(number, bytes);
  }

  /// No loop has begun, so this is the memory of each one's first iteration.
  template <int... Position>
  void reserve_first(std::integer_sequence<int, Position...> /*steps*/) const {
    [[maybe_unused]] const int each[]{0, (reserve_first<Position>(), 0)...};
  }
  template <int Position>
  void reserve_first() const {
    constexpr Step step = plan.steps[Position];
    if constexpr (step.kind == StepKind::allocate)
      reserve_amply(block<step.node>, buffer_bytes<Source, step.node>(slots));
    if constexpr (step.kind == StepKind::kernel) reserve_areas<step.index>();
  }
  template <int Number>
  void reserve_areas() const {
    constexpr Kernel kernel = plan.kernels[Number];
    constexpr bool has_late_areas = area_facts(plan, kernel, program_of<Source, Number>).late;
    reserve_amply(has_late_areas ? late_block : foreseen_block, kernel_scratch_bytes<Source, Number>(slots));
    if constexpr (kernel.variant != none) reserve_areas<kernel.variant>();
  }
  void reserve_amply(int number, Index bytes) const {
    scratch.reserve(number, checked(SizeKind::add, bytes, bytes / 8));
  }

  /// Raises `most` to the bytes that a kernel's areas need.
  template <int Position>
  WEFT_DETAIL_INLINE void reserve_for([[maybe_unused]] Index& most) {
    constexpr Step step = plan.steps[Position];
    if constexpr (step.kind == StepKind::allocate) {
      data<step.node>() = reserve_block(block<step.node>, buffer_bytes<Source, step.node>(slots));
    } else if constexpr (LaunchFor<Source, step.index>::has_foreseen_areas()) {
      const Index bytes = foreseen_bytes<step.index>(UsedSlots<Source, step.index>{});
      most = bytes > most ? bytes : most;
    }
  }

  template <int Number, int... S>
  WEFT_DETAIL_INLINE Index foreseen_bytes(std::integer_sequence<int, S...> /*used*/) {
    const Index used[]{slots[S]..., 0};
    if constexpr (is_small(plan))
      return LaunchFor<Source, Number>::foreseen_for_twin(used, scratch.has_workspace());
    else
      return LaunchFor<Source, Number>::foreseen_apart(used, scratch.has_workspace());
  }

  template <int... Position>
  WEFT_DETAIL_INLINE void run_steps(std::integer_sequence<int, Position...> /*steps*/) {
    [[maybe_unused]] const int each[]{0, (run_step<Position>(), 0)...};
  }

  template <int Position>
  WEFT_DETAIL_INLINE void run_step() {
    constexpr Step step = plan.steps[Position];
    constexpr Node node = plan.graph[step.node];
    if constexpr (step.kind == StepKind::kernel) {
      if constexpr (constexpr int number = save_before(plan, Position); number != none) save<plan.saves[number]>();
      kernel<step.index>(UsedSlots<Source, step.index>{}, UsedAllocations<Source, step.index>{});
    } else if constexpr (step.kind == StepKind::measure) {
      run_measure<Source, step>(slots, allocations_);
    } else if constexpr (step.kind == StepKind::check) {
      run_check<Source, node.check()>(slots);
    } else if constexpr (step.kind == StepKind::allocate) {
      data<step.node>() = scratch.reserve_late(block<step.node>, buffer_bytes<Source, step.node>(slots));
    } else if constexpr (step.kind == StepKind::copy) {
      const Index bytes = buffer_bytes<Source, step.source>(slots);
      if (bytes > 0 && data<step.node>() != data<step.source>())
        std::memcpy(data<step.node>(), data<step.source>(), static_cast<std::size_t>(bytes));
    } else if constexpr (step.kind == StepKind::swap) {
      scratch.swap(block<step.node>, block<step.source>);
      std::swap(data<step.node>(), data<step.source>());
    } else if constexpr (step.kind == StepKind::routine) {
      routine<step.node>(Upto<node.arity()>{}, Upto<node.op->results - 1>{});
    } else if constexpr (is_tight<Position>(Upto<step.index - Position - 1>{})) {
      tight_loop<Position>(size_value<Source, node.size(), true>(slots));
    } else {
      region<Position>();
    }
  }

  /// What the update or the scatter after a save writes, apart from where its indices are.
  template <Save S>
  auto writes_after() const {
    constexpr Node node = plan.graph[plan.steps[S.step].node];
    constexpr bool is_narrow = S.indices != none && plan.graph[S.indices == none ? 0 : S.indices].dtype == DType::i32;
    Writes<std::conditional_t<is_narrow, std::int32_t, Index>> writes;
    const Dims array = shape_value<Source, node.shape>(slots);
    writes.dims = shape_value<Source, plan.graph[node.operands[1]].shape>(slots);
    writes.place = window_of<Source, plan.graph.map_of(node)>(array, slots);
    if constexpr (S.indices != none) {
      constexpr Node indices = plan.graph[node.operands[2]];
      constexpr IndexMap map =
          indices.kind == Kind::view ? plan.graph.map_of(indices) : IndexMap::identity(indices.shape.rank);
      writes.index_place = window_of<Source, map>(shape_value<Source, plan.graph[S.indices].shape>(slots), slots);
      writes.extent = array[node.axis()];
      writes.scale = dense_strides(array)[node.axis()];
    }
    writes.merge_runs();
    return writes;
  }

  template <Save S, int K>
  [[nodiscard]] Index saved_bytes() const {
    if constexpr (S.output == K && !S.only_checks)
      return Journal::bytes_for(writes_after<S>(), bytes_of(plan.graph[plan.steps[S.step].node].dtype));
    else
      return 0;
  }

  template <Save S>
  void save() {
    if (!journals_[S.output].is_open()) return;
    constexpr int node = plan.steps[S.step].node;
    auto writes = writes_after<S>();
    if constexpr (S.indices != none) writes.indices = static_cast<decltype(writes.indices)>(data<S.indices>());
    if constexpr (S.only_checks)
      writes.check();
    else
      journals_[S.output].save(static_cast<TypeOf<plan.graph[node].dtype>*>(data<node>()), writes);
  }

  template <int Number, int... S, int... H>
  WEFT_DETAIL_INLINE void kernel(std::integer_sequence<int, S...> /*slots*/,
                                 std::integer_sequence<int, H...> /*allocations*/) {
    using First = LaunchFor<Source, Number>;
    const AreaPlaces places{First::has_foreseen_areas() ? areas_ : nullptr, late_block};
    if constexpr (is_small(plan) && std::is_same_v<First, Launch<Source, Number>>) {
      First::template run<true>(slots, allocations_, scratch, places);
    } else {
      const Index used_slots[]{slots[S]..., 0};
      void* const used_allocations[]{allocations_[H]..., nullptr};
      if constexpr (is_small(plan))
        First::template run_for_twin<true>(used_slots, used_allocations, scratch, places);
      else
        First::run_apart(used_slots, used_allocations, scratch, places);
    }
  }

  template <int NodeId>
  WEFT_DETAIL_INLINE RoutineCall::Array array() {
    return {data<NodeId>(), shape_value<Source, plan.graph[NodeId].shape>(slots)};
  }

  template <int NodeId, int... I, int... Part>
  WEFT_DETAIL_INLINE void routine(std::integer_sequence<int, I...> /*operands*/,
                                  std::integer_sequence<int, Part...> /*parts*/) {
    constexpr Node node = plan.graph[NodeId];
    RoutineCall call;
    call.result = array<NodeId>();
    call.setting = node.setting();
    ((call.operands[I] = array<node.operands[I]>()), ...);
    ((call.parts[Part] = array<plan.graph.result_of(NodeId, Part + 1)>()), ...);
    OpWithId<node.op_id>::template run<TypeOf<plan.graph[node.operands[0]].dtype>, simd::Native>(call);
  }

  template <Step S>
  static constexpr bool fits_tight_loop() {
    if constexpr (S.kind == StepKind::kernel)
      return !plan.kernels[S.index].divisible && is_small(plan) && is_tiny(plan, program_of<Source, S.index>) &&
             program_of<Source, S.index>.areas.empty();
    else if constexpr (S.kind == StepKind::copy)
      return small_allocation_bytes(plan, plan.allocation_of[S.node]) > 0;
    else if constexpr (S.kind == StepKind::open)
      return is_conditional(plan.graph[S.node]) && S.source == none;
    else
      return S.kind == StepKind::measure || S.kind == StepKind::check || S.kind == StepKind::close;
  }
  template <int Position, int... I>
  static constexpr bool is_tight(std::integer_sequence<int, I...> /*steps*/) {
    const bool fit[]{plan.graph[plan.steps[Position].node].kind == Kind::loop && sizeof...(I) <= 64,
                     fits_tight_loop<plan.steps[Position + 1 + I]>()...};
    for (const bool fits : fit)
      if (!fits) return false;
    return true;
  }

  /// Under a watch it runs in stretches, so that no iteration pays for looking.
  template <int Position>
  WEFT_DETAIL_INLINE void tight_loop(Index iterations) {
    if (scratch.watch == nullptr) return TightLoop<Source, Position>::run(0, iterations, slots, allocations_);
    constexpr Index stretch = 1024;
    for (Index first = 0, last = 0; first < iterations && goes_on<Source, Position>(allocations_); first = last) {
      last = iterations - first > stretch ? first + stretch : iterations;
      TightLoop<Source, Position>::run(first, last, slots, allocations_);
      scratch.watch->expect_time_left();
    }
  }

  template <int Position>
  WEFT_DETAIL_INLINE void region() {
    constexpr Step step = plan.steps[Position];
    constexpr Node opener = plan.graph[step.node];
    const Index iterations = size_value<Source, opener.size(), true>(slots);
    for (Index iteration = 0; iteration < iterations && goes_on<Source, Position>(allocations_); ++iteration) {
      if constexpr (step.source != none) {
        constexpr Index slot = plan.graph.sizes[step.source].value;
        slots[slot] = iteration;
      }
      run_steps(StepsIn<Source, Position + 1, step.index>{});
      if constexpr (opener.kind == Kind::branch) break;
      if (scratch.watch != nullptr) [[unlikely]]
        scratch.watch->expect_time_left();
    }
  }

  void* allocations_[plan.allocations.size() + 1U];
  static constexpr bool has_saves = !plan.saves.empty();
  [[no_unique_address]] std::conditional_t<has_saves, Journal[plan.outputs.size() + 1U], std::false_type> journals_;
  std::byte* areas_;
  alignas(few_bytes > 0 ? 64 : 1) std::byte few_areas_[few_bytes + 1];
  alignas(plan.stack_bytes > 0 ? 64 : 1) std::byte stack_[static_cast<std::size_t>(plan.stack_bytes) + 1];
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
