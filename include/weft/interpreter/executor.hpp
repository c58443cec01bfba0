// The interpreter: walks a plan's steps, and checks each against the memory that it is given.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "weft/dynamic/any_tensor.hpp"
#include "weft/interpreter/binder.hpp"
#include "weft/interpreter/kernel.hpp"
#include "weft/interpreter/plan.hpp"
#include "weft/interpreter/step_walker.hpp"
#include "weft/runtime/thread_loan.hpp"

namespace weft::detail {

class TileExecutor : StepWalker<TileExecutor> {
 public:
  TileExecutor(const TilePlan& tiles, const RunContext& context) : StepWalker(tiles, context), tiles_(tiles) {
    state_->sizes = tiles.initial_sizes;
    state_->allocations.assign(static_cast<std::size_t>(plan_.allocations.size()), {});
    sizes_ = state_->sizes.data();
    allocations_ = state_->allocations.data();
  }

  /// `argument(number)` gives an `ArrayRef`. `output(number, dtype, dims)` gives memory that overlaps no argument,
  /// unless the plan has `replaced` one.
  void run(const auto& argument, const auto& output) {
    run(argument, output, plan_.entry_steps, [] {});
  }

  /// The same, with a call of `pause()` before the step at `position`, which is in no region and is no entry step.
  void run(const auto& argument, const auto& output, int position, const auto& pause) {
    bind_sizes(argument);
    bind_allocations(argument);
    walk(0, plan_.entry_steps);
    const auto place = [&](const Node& node) {
      const Dims dims = dims_from(node.shape, sizes_);
      const Index bytes = context_.allow(byte_count("run", node.dtype, dims));
      return fresh({static_cast<std::byte*>(output(static_cast<std::size_t>(node.number()), node.dtype, dims)), bytes});
    };
    tiles_.output_sizes.evaluate(sizes_);
    for (const PlanOutput& result : plan_.outputs)
      if (!tiles_.is_late(result)) allocation(result.node) = place(tiles_.declared(result));
    walk(plan_.entry_steps, position);
    pause();
    walk(position, plan_.steps.size());
    tiles_.late_output_sizes.evaluate(sizes_);
    for (const PlanOutput& result : plan_.outputs)
      if (tiles_.is_late(result)) copy(place(tiles_.declared(result)), result.node);
  }

 private:
  friend StepWalker;

  struct State {
    std::vector<Index> sizes;
    std::vector<Memory> allocations;
    Binder binder;
    std::array<Binding, 256> bindings;  // of the kernels that ran lately

    static Index tensor_bytes() { return 0; }
  };

  template <class = void>
  void walk(int begin, int end);

  // NOLINTBEGIN(cppcoreguidelines-pro-type-const-cast): no plan writes to an argument or a table.
  void bind_allocations(const auto& argument) {
    std::byte* const stack = plan_.stack_bytes == 0 ? nullptr : reserve(plan_.heap_blocks + 1, plan_.stack_bytes);
    if (context_.hides_old_bytes) std::fill_n(stack, plan_.stack_bytes, std::byte{});
    for (int number = 0; number < plan_.allocations.size(); ++number) {
      const Allocation& place = plan_.allocations[number];
      if (place.place == Allocation::stack)
        allocations_[number] = {stack + place.index, plan_.stack_bytes - place.index};
      if (place.place == Allocation::table)
        allocations_[number] = {
            static_cast<std::byte*>(const_cast<void*>(graph_.tables[static_cast<int>(place.index)])),
            tiles_.table_bytes[static_cast<std::size_t>(place.index)]};
      if (place.place != Allocation::argument) continue;
      const auto position = static_cast<std::size_t>(place.index);
      const ArrayRef& given = argument(position);
      allocations_[number] = {static_cast<std::byte*>(const_cast<void*>(given.data)), argument_bytes(position, given)};
    }
  }
  // NOLINTEND(cppcoreguidelines-pro-type-const-cast)

  [[nodiscard]] Memory fresh(const Memory& memory) const {
    if (context_.hides_old_bytes && tiles_.may_leave_gaps) std::fill_n(memory.data, memory.bytes, std::byte{});
    return memory;
  }

  std::byte* reserve(int block, Index bytes) { return static_cast<std::byte*>(scratch_.reserve_late(block, bytes)); }
  [[nodiscard]] Memory& allocation(int node) const { return allocations_[plan_.allocation_of[node]]; }
  [[nodiscard]] int block(int node) const {
    return static_cast<int>(plan_.allocations[plan_.allocation_of[node]].index);
  }

  /// A node's memory, provided that all of the node lies in it.
  [[nodiscard]] Memory buffer(int node) const {
    const Memory used{allocation(node).data, bytes(node)};
    if (used.bytes > allocation(node).bytes) refuse_access();
    return used;
  }

  void copy(const Memory& to, int source) const {
    const Memory from = buffer(source);
    if (from.bytes > to.bytes) refuse_access();
    if (from.bytes > 0 && to.data != from.data) std::memmove(to.data, from.data, static_cast<std::size_t>(from.bytes));
  }

  void allocate(int node) {
    allocation(node) = fresh({reserve(block(node), context_.allow(bytes(node))), bytes(node)});
  }
  void copy(int node, int source) const { copy(allocation(node), source); }
  void swap(int node, int source) {
    scratch_.swap(block(node), block(source));
    std::swap(allocation(node), allocation(source));
  }
  [[nodiscard]] Index measure(int node) const { return size_in(graph_[node].dtype, buffer(node).data); }

  /// Binding takes longer than a small kernel runs, so a thread keeps each until the kernel's sizes change.
  const Binding& bind(int number) {
    const std::shared_ptr<const TileProgram>& program = tiles_.kernels[static_cast<std::size_t>(number)];
    const std::size_t first = std::hash<const void*>()(tiles_.kernels.data()) * 0x9E3779B97F4A7C15U >> 56U;
    Binding& binding = state_->bindings[(first + static_cast<std::size_t>(number)) % state_->bindings.size()];
    const auto value_of = [&](Size size) { return sizes_[size]; };
    if (binding.program == program && std::ranges::equal(binding.inputs, program->sizes.inputs, {}, {}, value_of))
      return binding;
    binding.program = nullptr;  // in case it fails
    program->sizes.evaluate(sizes_);
    state_->binder.bind(binding, *program, sizes_);
    binding.inputs.resize(program->sizes.inputs.size());
    std::ranges::transform(program->sizes.inputs, binding.inputs.begin(), value_of);
    binding.program = program;
    return binding;
  }

  void kernel(int number) {
    context_.expect_time_left();
    for (int variant = plan_.kernels[number].variant; variant != none; variant = plan_.kernels[variant].variant) {
      tiles_.kernels[static_cast<std::size_t>(variant)]->condition.evaluate(sizes_);
      if (sizes_[plan_.kernels[variant].condition] != 0) return run_kernel(variant, number);
    }
    run_kernel(number, number);
  }

  void run_kernel(int variant, int number) {
    const Binding& binding = bind(variant);
    binding.program->starts.evaluate(sizes_);
    for (const Bounds& bounds : binding.bounds) bounds.check(sizes_, allocations_);
    TileRun run{binding, sizes_, allocations_};
    const Index scratch_bytes = context_.allow(TileKernel::scratch_bytes(binding));
    const auto work = [&] {
      if (context_.team == nullptr || binding.phases == 0)
        return TileKernel::run(run, reserve(plan_.heap_blocks, scratch_bytes), nullptr);
      // A team hands its `allocations` to each thread untouched, so they can carry the whole run.
      void* const shared = &run;
      const auto run_share = [](const Index* /*slots*/, void* const* allocations, std::byte* scratch,
                                const Share* share) {
        TileKernel::run(*static_cast<const TileRun*>(*allocations), scratch, share);
      };
      context_.team->run({run_share, sizes_, &shared, binding.phases, TileKernel::totals_bytes(binding), scratch_bytes,
                          binding.rows_ahead},
                         scratch_, plan_.heap_blocks);
    };
    context_.timed(work, [&] { return kernel_record(number, scratch_bytes); });
  }

  void routine(int id, int position) {
    const OpCode& code = *tiles_.routines[static_cast<std::size_t>(position)];
    context_.expect_time_left();
    const RoutineCall call = routine_call(id, [&](int node) { return buffer(node).data; });
    if (!code.fits(call)) refuse_routine(graph_[id]);
    context_.timed([&] { for_type(code.routine, call.operands[0].dtype)(call); }, [&] { return routine_record(id); });
  }

  const TilePlan& tiles_;
  ThreadLoan<State> state_;
  Scratch scratch_;
  Memory* allocations_ = nullptr;
};

template <class>
void TileExecutor::walk(int begin, int end) {
  run_steps(begin, end);
}

#ifdef WEFT_DETAIL_EXTERN_INTERPRETER
WEFT_DETAIL_EXTERN_INTERPRETER template void TileExecutor::walk(int begin, int end);
#endif

}  // namespace weft::detail
