// Runs a plan's steps over checked memory, as an engine would over real memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "support/program_interpreter.hpp"
#include "weft/graph/primitives/reduce_runs.hpp"
#include "weft/plan/in_place.hpp"
#include "weft/plan/schedule.hpp"
#include "weft/unrolled/emitter.hpp"

namespace weft::detail {

inline Vector<Program> schedule_all(const Plan& plan) {
  Vector<Program> programs;
  for (int kernel = 0; kernel < plan.kernels.size(); ++kernel) programs.push(emit(plan, kernel));
  return programs;
}

class PlanInterpreter {
 public:
  /// Takes arguments and slots as `evaluate_reference` does.
  PlanInterpreter(const Plan& plan, const OpTable& ops, const std::vector<PlainArray>& arguments,
                  std::vector<Index> slots)
      : plan_(plan),
        graph_(plan.graph),
        ops_(ops),
        arguments_(arguments),
        programs_(schedule_all(plan)),
        slots_(std::move(slots)),
        memories_(plan.allocations.size()) {
    slots_.resize(static_cast<std::size_t>(graph_.sizes.slots));
    for (CheckedMemory& memory : memories_) allocations_.push(&memory);
    for (int id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_[id];
      if (node.kind == Kind::parameter) memory(id) = CheckedMemory(argument(node));
      if (node.kind == Kind::table)
        memory(id) = CheckedMemory(PlainArray::from_memory(node.dtype, dims(id), graph_.tables[node.table()]));
    }
    lay_out_stack();
  }

  /// With `in_place`, each dense output takes the very memory of an argument of its type and size, if the plan lets it.
  std::vector<PlainArray> run(bool in_place = false) {
    run(0, plan_.entry_steps);
    for (const PlanOutput& output : plan_.outputs) {
      if (plan_.allocations[plan_.allocation_of[output.node]].place != Allocation::output) continue;
      insist(!graph_.sizes.is_late(graph_[output.node].shape), "a late output is not on the heap");
      make_room_for(output.node);
      if (in_place && !has_map(graph_[output.node])) move_onto_argument(output);
    }
    run(plan_.entry_steps, plan_.steps.size());
    std::vector<PlainArray> results(static_cast<std::size_t>(graph_.outputs));
    for (const PlanOutput& output : plan_.outputs)
      results[static_cast<std::size_t>(graph_[output.node].number())] = collect(output.node);
    for (int id = 0; id < graph_.nodes.size(); ++id) {
      if (graph_[id].kind != Kind::parameter || was_replaced(id) || argument(graph_[id]).origin != 0) continue;
      const PlainArray& given = argument(graph_[id]);
      insist(memory(id).array(given.dtype, given.dims).elements == given.elements, "an argument was overwritten");
    }
    return results;
  }

 private:
  [[nodiscard]] Index size(Size of) const { return graph_.sizes.evaluate(of, slots_.data()); }
  [[nodiscard]] Dims dims(const Extents& shape) const { return graph_.sizes.evaluate(shape, slots_.data()); }
  [[nodiscard]] Dims dims(int node) const { return dims(graph_[node].shape); }
  [[nodiscard]] Index count(int node) const { return checked_size("interpreter", dims(node), 1); }
  [[nodiscard]] const PlainArray& argument(const Node& node) const {
    return arguments_[static_cast<std::size_t>(node.number())];
  }
  [[nodiscard]] bool was_replaced(int node) const { return std::ranges::count(replaced_, node) > 0; }
  CheckedMemory& memory(int node) {
    insist(plan_.allocation_of[node] != none, "a step uses a node without an allocation");
    return *allocations_[plan_.allocation_of[node]];
  }
  [[nodiscard]] Allocation::Place place(int node) const { return plan_.allocations[plan_.allocation_of[node]].place; }
  void set_slot(Size of, Index value) { slots_[static_cast<std::size_t>(graph_.sizes[of].value)] = value; }

  /// Each allocation on the stack reaches up to the next.
  void lay_out_stack() {
    Index end = plan_.stack_bytes;
    for (int allocation = plan_.allocations.size() - 1; allocation >= 0; --allocation) {
      if (plan_.allocations[allocation].place != Allocation::stack) continue;
      insist(plan_.allocations[allocation].index <= end, "allocations on the stack are out of order");
      memories_[allocation] = CheckedMemory(end - plan_.allocations[allocation].index);
      end = plan_.allocations[allocation].index;
    }
  }

  /// Calls `f(index, offset)` for each element of a strided output.
  template <class F>
  void for_each_strided(const Node& output, F f) const {
    const Dims strides = dims(graph_.map_of(output).step);
    for_each_position(dims(output.operands[0]), [&](const Dims& index) {
      Index offset = 0;
      for (int axis = 0; axis < index.rank; ++axis) offset += index[axis] * strides[axis];
      f(index, offset);
    });
  }

  void make_room_for(int node) {
    const Index bytes = bytes_of(graph_[node].dtype);
    Index begin = 0;
    Index end = 0;
    if (graph_[node].kind == Kind::output && has_map(graph_[node])) {
      for_each_strided(graph_[node], [&](const Dims& /*index*/, Index offset) {
        begin = std::min(begin, offset);
        end = std::max(end, offset + 1);
      });
    } else {
      end = count(node);
    }
    memory(node) = CheckedMemory((end - begin) * bytes, -begin * bytes);
  }

  void move_onto_argument(const PlanOutput& output) {
    const Overwrites overwrites(plan_);
    for (int id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_[id];
      if (node.kind != Kind::parameter || (overwrites.replaceable(output, node.number()) & 1U) == 0 ||
          was_replaced(id) || node.dtype != graph_[output.node].dtype || dims(id) == Dims{dyn} ||
          count(id) != count(output.node))
        continue;
      allocations_[plan_.allocation_of[output.node]] = &memory(id);
      replaced_.push_back(id);
      return;
    }
  }

  PlainArray collect(int id) {
    const Node& node = graph_[id];
    if (!has_map(node)) return memory(id).array(node.dtype, dims(id));
    PlainArray result = PlainArray::filled(node.dtype, dims(node.operands[0]), 0);
    for_each_strided(node,
                     [&](const Dims& index, Index offset) { result[index] = memory(id).read(node.dtype, offset); });
    return result;
  }

  void run(int first, int end) {
    for (int position = first; position < end; ++position) {
      const Step& step = plan_.steps[position];
      switch (step.kind) {
        case StepKind::measure:
          set_slot(step.index, from_bits<Index>(memory(step.node).read(graph_[step.node].dtype, 0)));
          break;
        case StepKind::check:
          if (const Check& check = graph_.check_of(graph_[step.node]);
              !check.holds(size(check.left), size(check.right)))
            complain(check, dims(check.shown.first), dims(check.shown.second));
          break;
        case StepKind::allocate:
          insist(place(step.node) == Allocation::heap, "allocation off the heap");
          make_room_for(step.node);
          break;
        case StepKind::kernel:
          ProgramInterpreter(plan_, programs_[chosen_kernel(step.index)], ops_, slots_.data(), allocations_).run();
          break;
        case StepKind::routine: run_routine(step.node); break;
        case StepKind::copy:
          memory(step.node).copy(graph_[step.node].dtype, count(step.node), memory(step.source));
          break;
        case StepKind::swap:
          insist(place(step.node) == Allocation::heap && place(step.source) == Allocation::heap, "swap off the heap");
          std::swap(memory(step.node), memory(step.source));
          break;
        case StepKind::open:
          run_region(position);
          position = step.index;
          break;
        case StepKind::close: insist(false, "a close step without its open");
      }
    }
  }

  /// The kernel itself, or the variant that runs in its place.
  [[nodiscard]] int chosen_kernel(int number) const {
    for (int variant = plan_.kernels[number].variant; variant != none; variant = plan_.kernels[variant].variant)
      if (size(plan_.kernels[variant].condition) != 0) return variant;
    return number;
  }

  void run_region(int position) {
    const Step& open = plan_.steps[position];
    const Index value = size(graph_[open.node].size());
    const Index iterations = graph_[open.node].kind == Kind::loop ? value : value != 0 ? 1 : 0;
    const int go_on = graph_[plan_.steps[open.index].node].operands[1];
    for (Index iteration = 0; iteration < iterations && (go_on == none || memory(go_on).read(DType::boolean, 0) != 0);
         ++iteration) {
      if (open.source != none) set_slot(open.source, iteration);
      run(position + 1, open.index);
    }
  }

  void run_routine(int id) {
    const Node& node = graph_[id];
    std::vector<PlainArray> operands;
    for (int which = 0; which < node.arity(); ++which) {
      const int operand = node.operands[which];
      for_each_result(graph_, id, [&](int result) {
        insist(&memory(operand) != &memory(result), "a routine's result is on its operand");
      });
      const DType type = graph_[operand].dtype;
      const bool is_scratch = graph_[operand].kind == Kind::uninitialized;
      Dims read = dims(operand);
      // A reduction of runs reads no row past its last offset.
      if (const int offsets = node.operands[1]; node.op_id == op_id<prim::ReduceRuns> && which != 1)
        read[0] = from_bits<Index>(memory(offsets).read(DType::i64, count(offsets) - 1));
      operands.push_back(is_scratch ? PlainArray::filled(type, read, unwritten_bits(type))
                                    : memory(operand).array(type, read));
    }
    run_routine_node(
        graph_, id, ops_, operands, [&](int result) { return dims(result); },
        [&](int result, const PlainArray& x) { memory(result).copy(x.dtype, count(result), CheckedMemory(x)); });
  }

  const Plan& plan_;
  const Graph& graph_;
  const OpTable& ops_;
  const std::vector<PlainArray>& arguments_;
  Vector<Program> programs_;
  std::vector<Index> slots_;
  Vector<CheckedMemory> memories_;
  Vector<CheckedMemory*> allocations_;
  std::vector<int> replaced_;
};

}  // namespace weft::detail
