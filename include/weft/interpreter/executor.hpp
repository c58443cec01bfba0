// The run-time engine: walks a plan's steps, and checks each against the memory that it is given.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/dynamic/any_tensor.hpp"
#include "weft/graph/complaint.hpp"
#include "weft/interpreter/kernel.hpp"
#include "weft/interpreter/plan.hpp"
#include "weft/interpreter/run_context.hpp"
#include "weft/runtime/thread_loan.hpp"

namespace weft::detail {

class TileExecutor {
 public:
  TileExecutor(const TilePlan& tiles, const RunContext& context)
      : tiles_(tiles), plan_(tiles.plan), graph_(plan_.graph), context_(context) {
    state_->sizes = tiles.initial_sizes;
    state_->homes.assign(static_cast<std::size_t>(plan_.homes.size()), {});
    sizes_ = state_->sizes.data();
    homes_ = state_->homes.data();
  }

  /// `argument(number)` gives an `ArrayRef`. `output(number, dtype, dims)` gives memory that overlaps no argument,
  /// unless the plan has `replaced` one.
  void run(const auto& argument, const auto& output) {
    run(argument, output, plan_.entry_steps, [] {});
  }

  /// The same, with a call of `pause()` before the step at `position`, which is in no region and is no entry step.
  void run(const auto& argument, const auto& output, int position, const auto& pause) {
    bind_sizes(argument);
    bind_homes(argument);
    run_steps(0, plan_.entry_steps);
    const auto place = [&](const Node& node) {
      const Dims dims = dims_from(node.shape, sizes_);
      const Index bytes = context_.allow(byte_count("run", node.dtype, dims));
      return fresh({static_cast<std::byte*>(output(static_cast<std::size_t>(node.number()), node.dtype, dims)), bytes});
    };
    tiles_.output_sizes.evaluate(sizes_);
    for (const PlanOutput& result : plan_.outputs)
      if (!tiles_.is_late(result)) home(result.node) = place(graph_[result.node]);
    run_steps(plan_.entry_steps, position);
    pause();
    run_steps(position, plan_.steps.size());
    tiles_.late_output_sizes.evaluate(sizes_);
    for (const PlanOutput& result : plan_.outputs)
      if (tiles_.is_late(result)) copy(place(graph_[result.node]), result.node);
  }

 private:
  struct State {
    std::vector<Index> sizes;
    std::vector<Memory> homes;

    static Index tensor_bytes() { return 0; }
  };

  [[noreturn, gnu::cold]] void refuse_argument(std::size_t number, const ArrayRef& given, const Dims& wanted) const {
    fail("run: argument " + std::to_string(number) + " is " + name_of(given.dtype) + " of shape " +
         shape_text(given.dims) + ", but must be " + name_of(tiles_.parameters[number].dtype) + " of shape " +
         shape_text(wanted, true));
  }

  void bind_sizes(const auto& argument) {
    for (std::size_t number = 0; number < tiles_.parameters.size(); ++number) {
      const TilePlan::Parameter& parameter = tiles_.parameters[number];
      const ArrayRef given = argument(number);
      if (given.dtype != parameter.dtype || given.dims.rank != parameter.shape.rank)
        refuse_argument(number, given, graph_.sizes.known(parameter.shape));
      for (int axis = 0; axis < given.dims.rank; ++axis)
        if (has_axis(parameter.sets_input, axis)) sizes_[parameter.shape[axis]] = given.dims[axis];
    }
    tiles_.parameter_sizes.evaluate(sizes_);
  }

  // NOLINTBEGIN(cppcoreguidelines-pro-type-const-cast): no plan writes to an argument or a table.
  void bind_homes(const auto& argument) {
    std::byte* const stack = plan_.stack_bytes == 0 ? nullptr : reserve(plan_.heap_blocks + 1, plan_.stack_bytes);
    if (context_.hides_old_bytes) std::fill_n(stack, plan_.stack_bytes, std::byte{});
    for (int number = 0; number < plan_.homes.size(); ++number) {
      const Home& place = plan_.homes[number];
      if (place.place == Home::stack) homes_[number] = {stack + place.index, plan_.stack_bytes - place.index};
      if (place.place == Home::table)
        homes_[number] = {static_cast<std::byte*>(const_cast<void*>(graph_.tables[static_cast<int>(place.index)])),
                          tiles_.table_bytes[static_cast<std::size_t>(place.index)]};
      if (place.place != Home::argument) continue;
      const auto position = static_cast<std::size_t>(place.index);
      const ArrayRef given = argument(position);
      const Extents& shape = tiles_.parameters[position].shape;
      if (given.dims != dims_from(shape, sizes_)) refuse_argument(position, given, dims_from(shape, sizes_));
      homes_[number] = {static_cast<std::byte*>(const_cast<void*>(given.data)), bytes_from(given.dtype, shape, sizes_)};
    }
  }
  // NOLINTEND(cppcoreguidelines-pro-type-const-cast)

  [[nodiscard]] Memory fresh(const Memory& memory) const {
    if (context_.hides_old_bytes && tiles_.may_leave_gaps) std::fill_n(memory.data, memory.bytes, std::byte{});
    return memory;
  }

  std::byte* reserve(int block, Index bytes) { return static_cast<std::byte*>(scratch_.reserve_late(block, bytes)); }
  [[nodiscard]] Memory& home(int node) const { return homes_[plan_.home_of[node]]; }
  [[nodiscard]] int block(int node) const { return static_cast<int>(plan_.homes[plan_.home_of[node]].index); }
  [[nodiscard]] Index bytes(int node) const { return bytes_from(graph_[node].dtype, graph_[node].shape, sizes_); }

  /// A node's memory, provided that all of the node lies in it.
  [[nodiscard]] Memory buffer(int node) const {
    const Memory used{home(node).data, bytes(node)};
    if (used.bytes > home(node).bytes) refuse_access();
    return used;
  }

  void copy(const Memory& to, int source) const {
    const Memory from = buffer(source);
    if (from.bytes > to.bytes) refuse_access();
    if (from.bytes > 0 && to.data != from.data) std::memmove(to.data, from.data, static_cast<std::size_t>(from.bytes));
  }

  void run_steps(int position, int end) {
    for (; position < end; ++position) {
      const Step& step = plan_.steps[position];
      tiles_.step_sizes[static_cast<std::size_t>(position)].evaluate(sizes_);
      switch (step.kind) {
        case StepKind::kernel: kernel(step.index); break;
        case StepKind::measure: sizes_[step.index] = measure(step.node); break;
        case StepKind::check: check(graph_.check_of(graph_[step.node])); break;
        case StepKind::allocate:
          home(step.node) = fresh({reserve(block(step.node), context_.allow(bytes(step.node))), bytes(step.node)});
          break;
        case StepKind::routine: routine(step.node, *tiles_.routines[static_cast<std::size_t>(position)]); break;
        case StepKind::copy: copy(home(step.node), step.source); break;
        case StepKind::swap:
          scratch_.swap(block(step.node), block(step.source));
          std::swap(home(step.node), home(step.source));
          break;
        case StepKind::open:
          region(position);
          position = step.index;
          break;
        case StepKind::close: break;
      }
    }
  }

  /// Saturates, so that a huge unsigned value is out of range and not negative.
  [[nodiscard]] Index measure(int node) const {
    const std::byte* const data = buffer(node).data;
    return visit_dtype(graph_[node].dtype, [data]<class T>(std::type_identity<T>) -> Index {
      if constexpr (std::is_same_v<T, bool>)
        return *data != std::byte{0} ? 1 : 0;
      else if constexpr (std::is_same_v<T, std::uint64_t>)
        return static_cast<Index>(std::min<T>(*reinterpret_cast<const T*>(data), INT64_MAX));
      else if constexpr (std::is_integral_v<T>)
        return *reinterpret_cast<const T*>(data);
      else
        refuse_access();
    });
  }

  void check(const Check& check) const {
    if (check.holds(sizes_[check.left], sizes_[check.right])) return;
    const auto shown = [&](const Extents& shape) {
      SizeList(graph_.sizes, {shape.begin(), shape.end()}).evaluate(sizes_);
      return dims_from(shape, sizes_);
    };
    complain(check, shown(check.shown.first), shown(check.shown.second));
  }

  void region(int position) {
    const Step& step = plan_.steps[position];
    const Node& opener = graph_[step.node];
    const int go_on = graph_[plan_.steps[step.index].node].operands[1];
    const Index turns = opener.kind == Kind::branch ? std::min<Index>(sizes_[opener.size()], 1) : sizes_[opener.size()];
    for (Index turn = 0; turn < turns && (go_on == none || measure(go_on) != 0); ++turn) {
      context_.expect_time_left();
      if (step.source != none) sizes_[step.source] = turn;
      run_steps(position + 1, step.index);
    }
  }

  void kernel(int number) {
    context_.expect_time_left();
    const TileProgram& program = tiles_.kernels[static_cast<std::size_t>(number)];
    program.sizes.evaluate(sizes_);
    expect_in_bounds(plan_, program, sizes_, homes_);
    TileRun run{program, sizes_, homes_};
    const Index scratch_bytes = context_.allow(TileKernel::scratch_bytes(run));
    const auto work = [&] {
      if (context_.team == nullptr || program.phases == 0 ||
          sizes_[program.work] < Team::least_work * program.lanes_in_work)
        return TileKernel::run(run, reserve(plan_.heap_blocks, scratch_bytes), nullptr);
      // A team hands its `homes` to each thread untouched, so they can carry the whole run.
      void* const shared = &run;
      const auto run_share = [](const Index* /*slots*/, void* const* homes, std::byte* scratch, const Share* share) {
        TileKernel::run(*static_cast<const TileRun*>(*homes), scratch, share);
      };
      context_.team->run({run_share, sizes_, &shared, program.phases, run.totals_bytes(), scratch_bytes}, scratch_,
                         plan_.heap_blocks);
    };
    context_.timed(work, [&] {
      KernelRecord record{.name = kernel_name(plan_, number), .scratch_bytes = scratch_bytes};
      for_each_store(plan_, number, [&](const Term& store) { add_output(record, store.node); });
      return record;
    });
  }

  void routine(int id, const OpCode& code) {
    context_.expect_time_left();
    const auto array = [&](int node) {
      const Dims dims = dims_from(graph_[node].shape, sizes_);
      checked_size(code.info->name, dims, bytes_of(graph_[node].dtype));
      return RoutineCall::Array{buffer(node).data, dims, graph_[node].dtype, graph_[node].kind == Kind::uninitialized};
    };
    const Node& node = graph_[id];
    RoutineCall call{.result = array(id), .operands = {}, .setting = node.setting()};
    for (int i = 0; i < node.arity(); ++i) call.operands[i] = array(node.operands[i]);
    if (!code.fits(call))
      fail(std::string(code.info->name) +
           ": the graph is malformed: the operands, the result and the setting do not fit together");
    context_.timed([&] { for_type(code.routine, call.operands[0].dtype)(call); },
                   [&] {
                     KernelRecord record{.name = code.info->name};
                     add_output(record, id);
                     return record;
                   });
  }

  void add_output(KernelRecord& record, int node) const {
    const Dims dims = dims_from(graph_[node].shape, sizes_);
    record.output_bytes += bytes(node);
    record.output_shapes.emplace_back(dims.begin(), dims.end());
  }

  const TilePlan& tiles_;
  const Plan& plan_;
  const Graph& graph_;
  const RunContext& context_;
  ThreadLoan<State> state_;
  Scratch scratch_;
  Index* sizes_ = nullptr;
  Memory* homes_ = nullptr;
};

}  // namespace weft::detail
