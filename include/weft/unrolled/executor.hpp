// The unrolled engine: unrolls a plan's steps into straight C++.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "weft/graph/build/combining.hpp"
#include "weft/runtime/workspace.hpp"
#include "weft/unrolled/kernel.hpp"
#include "weft/unrolled/tight_loop.hpp"

namespace weft::detail {

constexpr int save_before(const Plan& plan, int step) {
  for (int number = 0; number < plan.saves.size(); ++number)
    if (plan.saves[number].step == step) return number;
  return none;
}

/// Whether a kernel is so little work that calling it would show.
constexpr bool is_tiny(const Plan& plan, const Program& program) {
  constexpr int few = 64;  // iterations of a loop, and instructions
  constexpr int largest_inlined_plan = 512;
  if (is_scalar(program)) return plan.terms.size() <= largest_inlined_plan;
  for (const Instruction& instruction : program.instructions)
    if (is_loop(instruction.opcode.code) && plan.graph.sizes.value_or(instruction.opcode.offset, few + 1) > few)
      return false;
  return program.instructions.size() <= few && plan.terms.size() <= largest_inlined_plan;
}

inline namespace WEFT_DETAIL_ARCH {

/// One run of a plan. Call in this order: set `slots` and bind the arguments, `enter`, bind the outputs, `reserve`,
/// `run`.
template <class Source>
class Executor {
 public:
  static constexpr const Plan& plan = plan_of<Source>;
  /// Scratch blocks from this number on are free for the caller.
  static constexpr int first_free_block = plan.heap_blocks + 2;

  Index slots[plan.graph.sizes.slots + 1U]{};
  Scratch scratch;

  WEFT_DETAIL_INLINE explicit Executor(Scratch with) : scratch(with) {}  // NOLINT(*-member-init): the rest is scratch

  /// Runs the checks that the arguments' shapes settle.
  WEFT_DETAIL_INLINE void enter(const void* const* arguments) {
    [&]<int... H>(std::integer_sequence<int, H...>) {
      [[maybe_unused]] const int each[]{
          0, (bind<H, plan.allocations[H].place, plan.allocations[H].index>(arguments), 0)...};
    }(Upto<plan.allocations.size()>{});
    run_steps<0, plan.entry_steps>();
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
  WEFT_DETAIL_INLINE void reserve() {
    Index most = 0;
    [&]<int... I>(std::integer_sequence<int, I...>) {
      [[maybe_unused]] Index bytes = 0;
      [[maybe_unused]] const Index each[]{
          0, (bytes = reserve_for<plan.steps[I]>(), most = bytes > most ? bytes : most)...};
    }(Upto<plan.steps.size()>{});
    areas_ = most <= few_bytes ? few_areas_ : static_cast<std::byte*>(scratch.reserve(foreseen_block, most));
  }

  /// Until here `is_alone` has been 0, so scratch memory has been reserved for a call with threads, which needs the
  /// more.
  WEFT_DETAIL_INLINE void run() {
    if constexpr (constexpr Size alone = plan.graph.sizes.alone; alone != none) {
      constexpr Index slot = plan.graph.sizes[alone].value;
      slots[slot] = scratch.team == nullptr ? 1 : 0;
    }
    run_steps<plan.entry_steps, plan.steps.size()>();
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

  template <int H, Allocation::Place Place, Index Position>
  WEFT_DETAIL_INLINE void bind([[maybe_unused]] const void* const* arguments) {
    // NOLINTBEGIN(cppcoreguidelines-pro-type-const-cast): no plan writes to an argument or a table.
    if constexpr (Place == Allocation::argument) allocations_[H] = const_cast<void*>(arguments[Position]);
    if constexpr (Place == Allocation::table) {
      constexpr const void* table = plan.graph.tables[static_cast<int>(Position)];
      allocations_[H] = const_cast<void*>(table);
    }
    // NOLINTEND(cppcoreguidelines-pro-type-const-cast)
    if constexpr (Place == Allocation::stack) allocations_[H] = stack_ + Position;
  }

  template <int NodeId>
  WEFT_DETAIL_INLINE void*& data() {
    constexpr int allocation = plan.allocation_of[NodeId];
    return allocations_[allocation];
  }
  template <int NodeId>
  static constexpr int block = static_cast<int>(plan.allocations[plan.allocation_of[NodeId]].index);

  /// Returns the bytes that a kernel's areas need.
  template <Step S>
  WEFT_DETAIL_INLINE Index reserve_for() {
    if constexpr (S.kind == StepKind::allocate) {
      if constexpr (!plan.graph.sizes.is_late(plan.graph[S.node].shape))
        data<S.node>() = scratch.reserve(block<S.node>, buffer_bytes<Source, S.node>(slots));
    }
    if constexpr (S.kind == StepKind::kernel) return foreseen_bytes<S.index>();
    return 0;
  }

  /// For a kernel and its variants. A workspace must also serve those that other arguments would choose.
  template <int Number>
  WEFT_DETAIL_INLINE Index foreseen_bytes() {
    constexpr Kernel kernel = plan.kernels[Number];
    Index own = 0;
    if constexpr (area_facts(plan, kernel, program_of<Source, Number>).is_foreseen()) {
      constexpr bool may_run = Number < plan.fused_kernels || plan.graph.sizes.depends_on_threads(kernel.condition);
      if (may_run || scratch.has_workspace() || size_value<Source, kernel.condition>(slots) != 0)
        own = kernel_scratch_bytes<Source, Number>(slots);
    }
    if constexpr (kernel.variant != none)
      if (const Index other = foreseen_bytes<kernel.variant>(); other > own) return other;
    return own;
  }

  template <int Begin, int End>
  WEFT_DETAIL_INLINE void run_steps() {
    run_listed<Begin, End>(Upto<direct_steps<Source, Begin, End>.count>{});
  }
  template <int Begin, int End, int... I>
  WEFT_DETAIL_INLINE void run_listed(std::integer_sequence<int, I...> /*steps*/) {
    [[maybe_unused]] const int each[]{0, (run_step<direct_steps<Source, Begin, End>.at[I]>(), 0)...};
  }

  template <int Position>
  WEFT_DETAIL_INLINE void run_step() {
    constexpr Step step = plan.steps[Position];
    constexpr Node node = plan.graph[step.node];
    if constexpr (step.kind == StepKind::kernel) {
      if constexpr (constexpr int number = save_before(plan, Position); number != none) save<plan.saves[number]>();
      choose_kernel<step.index, plan.kernels[step.index].variant>();
    } else if constexpr (step.kind == StepKind::measure) {
      run_measure<Source, step>(slots, allocations_);
    } else if constexpr (step.kind == StepKind::check) {
      run_check<Source, node.check()>(slots);
    } else if constexpr (step.kind == StepKind::allocate) {
      if constexpr (plan.graph.sizes.is_late(node.shape))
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

  template <int Number, int Variant>
  WEFT_DETAIL_INLINE void choose_kernel() {
    if constexpr (Variant == none) {
      kernel<Number>();
    } else if (constexpr Kernel variant = plan.kernels[Variant]; size_value<Source, variant.condition>(slots) != 0) {
      kernel<Variant>();
    } else {
      choose_kernel<Number, variant.variant>();
    }
  }

  template <int Number>
  WEFT_DETAIL_INLINE void kernel() {
    constexpr const Program& program = program_of<Source, Number>;
    if constexpr (constexpr Kernel kernel = plan.kernels[Number]; kernel.divisible) {
      if (scratch.team != nullptr && size_value<Source, kernel.work>(slots) >= Team::least_work * kernel.lanes) {
        constexpr int phases = phases_before(program, program.instructions.size());
        constexpr Index totals =
            totals_before(program, program.instructions.size()) * Parts::most * Index{sizeof(Slot)};
        return scratch.team->run({&run_kernel_apart<Source, Number>, slots, allocations_, phases, totals,
                                  kernel_scratch_bytes<Source, Number>(slots),
                                  rows_ahead<Source, Number>(slots, Upto<program.areas.size()>{})},
                                 scratch, late_block);
      }
    }
    constexpr AreaFacts facts = area_facts(plan, plan.kernels[Number], program);
    alignas(64) std::byte near[facts.static_bytes > 0 ? static_cast<std::size_t>(facts.static_bytes) : 1];
    std::byte* areas = facts.static_bytes > 0 ? near : nullptr;
    if constexpr (facts.is_foreseen())
      areas = areas_;
    else if constexpr (facts.static_bytes == dyn)
      areas = static_cast<std::byte*>(scratch.reserve_late(late_block, kernel_scratch_bytes<Source, Number>(slots)));
    if constexpr (!plan.kernels[Number].divisible && is_tiny(plan, program))
      run_kernel<Source, Number>(slots, allocations_, areas, nullptr, Upto<program.areas.size()>{});
    else
      run_kernel_apart<Source, Number>(slots, allocations_, areas, nullptr);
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
      return !plan.kernels[S.index].divisible && is_tiny(plan, program_of<Source, S.index>) &&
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
      run_steps<Position + 1, step.index>();
      if constexpr (opener.kind == Kind::branch) break;
      if (scratch.watch != nullptr) [[unlikely]]
        scratch.watch->expect_time_left();
    }
  }

  void* allocations_[plan.allocations.size() + 1U]{};
  static constexpr bool has_saves = !plan.saves.empty();
  [[no_unique_address]] std::conditional_t<has_saves, Journal[plan.outputs.size() + 1U], std::false_type> journals_;
  std::byte* areas_;
  alignas(few_bytes > 0 ? 64 : 1) std::byte few_areas_[few_bytes + 1];
  alignas(plan.stack_bytes > 0 ? 64 : 1) std::byte stack_[static_cast<std::size_t>(plan.stack_bytes) + 1];
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
