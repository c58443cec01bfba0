// Follows a plan's steps at run time: its sizes, its checks and its control flow.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "weft/dynamic/any_tensor.hpp"
#include "weft/graph/complaint.hpp"
#include "weft/interpreter/run_context.hpp"
#include "weft/interpreter/run_plan.hpp"
#include "weft/plan/linear.hpp"

namespace weft::detail {

/// One element as a size. It saturates, so that a huge unsigned value is out of range and not negative.
inline Index size_in(DType type, const std::byte* element) {
  return visit_dtype(type, [element]<class T>(std::type_identity<T>) -> Index {
    if constexpr (std::is_same_v<T, bool>)
      return *element != std::byte{0} ? 1 : 0;
    else if constexpr (std::is_same_v<T, std::uint64_t>)
      return static_cast<Index>(std::min<T>(*reinterpret_cast<const T*>(element), INT64_MAX));
    else if constexpr (std::is_integral_v<T>)
      return *reinterpret_cast<const T*>(element);
    else
      refuse_access();
  });
}

[[noreturn, gnu::cold]] inline void refuse_routine(const Node& routine) {
  fail(std::string(routine.op->name) +
       ": the graph is malformed: the operands, the result and the setting do not fit together");
}

/// `Engine` derives from it, points `sizes_` at a copy of the initial sizes, and does the steps that touch memory.
template <class Engine>
class StepWalker {
 protected:
  StepWalker(const RunPlan& steps, const RunContext& context)
      : steps_(steps), plan_(steps.plan), graph_(plan_.graph), context_(context) {}

  void bind_sizes(const auto& argument) {
    for (std::size_t number = 0; number < steps_.parameters.size(); ++number) {
      const RunPlan::Parameter& parameter = steps_.parameters[number];
      const ArrayRef& given = argument(number);
      if (given.dtype != parameter.dtype || given.dims.rank != parameter.shape.rank)
        refuse_argument(number, given, graph_.sizes.known(parameter.shape));
      for (int axis = 0; axis < given.dims.rank; ++axis)
        if (has_axis(parameter.sets_input, axis)) sizes_[parameter.shape[axis]] = given.dims[axis];
    }
    steps_.parameter_sizes.evaluate(sizes_);
    evaluate_deep_sizes(none);
  }

  /// Follows `bind_sizes`, and refuses an argument whose extents disagree with the others'.
  [[nodiscard]] Index argument_bytes(std::size_t number, const ArrayRef& given) const {
    const Extents& shape = steps_.parameters[number].shape;
    for (int axis = 0; axis < shape.rank; ++axis)
      if (given.dims[axis] != sizes_[shape[axis]]) refuse_argument(number, given, dims_from(shape, sizes_));
    return bytes_from(given.dtype, shape, sizes_);
  }

  void run_steps(int position, int end) {
    for (; position < end; ++position) {
      const Step& step = plan_.steps[position];
      steps_.step_sizes[static_cast<std::size_t>(position)].evaluate(sizes_);
      switch (step.kind) {
        case StepKind::kernel: engine().kernel(step.index); break;
        case StepKind::measure:
          sizes_[step.index] = engine().measure(step.node);
          evaluate_deep_sizes(position);
          break;
        case StepKind::check: check(graph_.check_of(graph_[step.node])); break;
        case StepKind::allocate: engine().allocate(step.node); break;
        case StepKind::routine: engine().routine(step.node, position); break;
        case StepKind::copy: engine().copy(step.node, step.source); break;
        case StepKind::swap: engine().swap(step.node, step.source); break;
        case StepKind::open:
          region(position);
          position = step.index;
          break;
        case StepKind::close: break;
      }
    }
  }

  [[nodiscard]] Index bytes(int node) const { return bytes_from(graph_[node].dtype, graph_[node].shape, sizes_); }

  /// `data(node)` gives each array's memory.
  [[nodiscard]] RoutineCall routine_call(int id, const auto& data) const {
    const Node& node = graph_[id];
    const auto array = [&](int own) {
      const Dims dims = dims_from(graph_[own].shape, sizes_);
      checked_size(node.op->name, dims, bytes_of(graph_[own].dtype));
      return RoutineCall::Array{data(own), dims, graph_[own].dtype, graph_[own].kind == Kind::uninitialized};
    };
    RoutineCall call{.result = array(id), .operands = {}, .setting = node.setting()};
    for (int i = 0; i < node.arity(); ++i) call.operands[i] = array(node.operands[i]);
    for (int i = 1; i < node.op->results; ++i) call.parts[i - 1] = array(graph_.result_of(id, i));
    return call;
  }

  [[nodiscard]] KernelRecord kernel_record(int number, Index scratch_bytes) const {
    KernelRecord record{.name = kernel_name(plan_, number), .scratch_bytes = scratch_bytes};
    for_each_store(plan_, number, [&](const Term& store) { add_output(record, store.node); });
    return record;
  }
  [[nodiscard]] KernelRecord routine_record(int id) const {
    KernelRecord record{.name = graph_[id].op->name};
    for_each_result(graph_, id, [&](int result) { add_output(record, result); });
    return record;
  }

  [[noreturn, gnu::cold]] void refuse_argument(std::size_t number, const ArrayRef& given, const Dims& wanted) const {
    fail("run: argument " + std::to_string(number) + " is " + name_of(given.dtype) + " of shape " +
         shape_text(given.dims) + ", but must be " + name_of(steps_.parameters[number].dtype) + " of shape " +
         shape_text(wanted, true));
  }

  const RunPlan& steps_;
  const Plan& plan_;
  const Graph& graph_;
  const RunContext& context_;
  Index* sizes_ = nullptr;

 private:
  Engine& engine() { return static_cast<Engine&>(*this); }

  void evaluate_deep_sizes(int position) {
    if (const auto found = steps_.deep_sizes.find(position); found != steps_.deep_sizes.end())
      found->second.evaluate(sizes_);
  }

  void add_output(KernelRecord& record, int node) const {
    const Dims dims = dims_from(graph_[node].shape, sizes_);
    record.output_bytes += bytes(node);
    record.output_shapes.emplace_back(dims.begin(), dims.end());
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
    const Index iterations =
        opener.kind == Kind::branch ? std::min<Index>(sizes_[opener.size()], 1) : sizes_[opener.size()];
    for (Index iteration = 0; iteration < iterations && (go_on == none || engine().measure(go_on) != 0); ++iteration) {
      context_.expect_time_left();
      if (step.source != none) sizes_[step.source] = iteration;
      run_steps(position + 1, step.index);
    }
  }
};

}  // namespace weft::detail
