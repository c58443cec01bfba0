// A graph as it is planned for a GPU, and the launches of each of its steps. It needs no device.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/cuda/launch/cumsum.hpp"
#include "weft/cuda/launch/fourier.hpp"
#include "weft/cuda/launch/fused.hpp"
#include "weft/cuda/launch/products.hpp"
#include "weft/interpreter/run_plan.hpp"

namespace weft::detail::gpu {

/// The device form of a routine.
struct DeviceRoutine {
  std::uint64_t id;
  int arity;
  bool (*fits)(const RoutineCall&);
  void (*launch)(Launcher&, const Graph&, int node);

  template <class Op>
  static constexpr DeviceRoutine of(int arity, void (*launch)(Launcher&, const Graph&, int)) {
    return {op_id<Op>, arity, &Op::fits, launch};
  }

  static const DeviceRoutine& find(const OpInfo& op) {
    static constexpr DeviceRoutine all[]{
        of<prim::Cumsum>(1, launch_cumsum),
        of<prim::Argsort>(2, [](Launcher& to, const Graph& graph, int id) { launch_ordering(to, graph, id, false); }),
        of<prim::ArgTopK>(2, [](Launcher& to, const Graph& graph, int id) { launch_ordering(to, graph, id, true); }),
        of<prim::Fft>(2, launch_fourier), of<prim::SegmentExtremum>(2, launch_segment_extremum)};
    for (const DeviceRoutine& routine : all)
      if (routine.id == op.id && routine.arity == op.arity) return routine;
    const bool has_small_form =
        std::string_view(op.name).starts_with("solve") || std::string_view(op.name) == "cholesky";
    fail(std::string(op.name) + ": it has no device form" +
         (has_small_form ? ", except for static sizes up to 4 by 4, or 2 by 2 if complex" : "") +
         ". Run it on the host, on tensors that get has fetched");
  }
};

/// A GPU does about forty instructions in the time that an element takes to go to memory and back.
inline constexpr Target usual_target{.cost_of_storing = 40,
                                     .cost_beyond_cache = 40,
                                     .has_lanes = false,
                                     .has_variants = false,
                                     .transposes_tiles = false,
                                     .has_panels = false,
                                     .has_narrow_products = true,
                                     .takes_shortcuts = false,
                                     .fuses_one_hots = true,
                                     .shortest_part = 0};

/// The type that a term's op works on.
inline DType operand_type(const Plan& plan, const Term& term) {
  return term.kind == TermKind::elementwise ? plan.terms[term.operands[0]].dtype : plan.graph[term.node].dtype;
}

/// Any number of threads may use it.
class GpuPlan : public RunPlan {
 public:
  struct KernelPlan {
    LoopTree tree;
    std::optional<ProductKernel> product{};
    SizeList sizes{};
    mutable Variants variants{};

    KernelPlan(Plan& plan, int number) : tree(plan, number) {
      if (ProductKernel::is_one(plan, tree)) product.emplace(plan, tree);
      sizes = SizeList(plan.graph.sizes, tree.sizes);
    }
  };

  /// The extents and the strides of a strided argument, whose parameter is only its memory.
  struct Window {
    int argument;
    Extents shape, strides;
  };

  /// When an output may be written straight over an argument.
  struct Overwriting {
    std::vector<bool> is_in_the_way;  // for each argument
    bool is_exposed = false;          // a step may fail once it has been written to
    int except_over = none;           // unless it lies over this argument, and so is first written after the last check
  };

  std::deque<KernelPlan> kernels;
  std::vector<bool> numbers, by_value;  // for each argument. A number that only kernels read needs no memory
  Vector<bool> is_host_scratch{plan.graph.nodes.size()};  // for each node: it serves only a routine's form on the host
  std::vector<Window> windows;
  std::vector<Overwriting> overwriting;  // as `plan.outputs`
  std::vector<Size> leaves;              // the sizes that the arguments settle

  /// `are_numbers` says which arguments are numbers on the host, and `strided` which are strided views.
  GpuPlan(const Graph& graph, OpTexts ops, std::vector<bool> are_numbers = {}, const std::vector<bool>& strided = {},
          const Target& target = usual_target)
      : RunPlan(for_libraries(graph), target), numbers(std::move(are_numbers)), ops_(std::move(ops)) {
    numbers.resize(parameters.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = numbers[i] && !is_complex(parameters[i].dtype);
    by_value = numbers;
    for (int kernel = 0; kernel < plan.kernels.size(); ++kernel) kernels.emplace_back(plan, kernel);
    list_sizes();
    for (const Term& term : plan.terms) inspect(term);
    for (const Step& step : plan.steps) {
      if (step.kind == StepKind::routine) inspect(plan.graph[step.node]);
      if (step.kind == StepKind::routine || step.kind == StepKind::copy)
        for_each_read(plan, step, [&](int node) { needs_memory(node); });
    }
    const Overwrites overwrites(plan);
    for (int number = 0; number < plan.outputs.size(); ++number)
      overwriting.push_back(find_overwriting(overwrites, number));
    for (int id = 0; id < graph.nodes.size() && !strided.empty(); ++id)
      if (graph[id].kind == Kind::parameter && strided[static_cast<std::size_t>(graph[id].number())])
        windows.push_back({graph[id].number(), graph[id + 1].shape, graph.map_of(graph[id + 1]).step});
    for (Size size = 0; size < plan.graph.sizes.exprs.size(); ++size)
      if (const SizeKind kind = plan.graph.sizes[size].kind; kind == SizeKind::input || kind == SizeKind::measured)
        leaves.push_back(size);
  }

  void launch_kernel(Launcher& launcher, int number) const {
    const KernelPlan& kernel = kernels[static_cast<std::size_t>(number)];
    if (kernel.product) return kernel.product->launch(launcher, plan);
    FusedKernel(launcher, {plan, ops_, by_value}, kernel.tree).launch(kernel.variants);
  }

 private:
  static Graph for_libraries(const Graph& graph) {
    if (std::ranges::count(graph.nodes, op_id<prim::Fft>, &Node::op_id) == 0) return graph;
    verify(graph);
    return fourier::with_plain_transforms(graph);
  }

  void needs_memory(int node) {
    if (plan.graph[node].kind == Kind::parameter) by_value[static_cast<std::size_t>(plan.graph[node].number())] = false;
  }

  /// Whatever has no device form is refused now, and not once a run comes to it.
  void inspect(const Term& term) {
    if (term.op_id != 0) ops_.expect(*term.op, operand_type(plan, term));
    if ((term.kind == TermKind::load || term.kind == TermKind::store) && plan.allocation_of[term.node] == none)
      fail("run: the graph is malformed: a kernel uses a value that is never stored");
    if (term.kind == TermKind::load && term.operands[0] != none) needs_memory(term.node);
    if (term.kind != TermKind::product) return;
    needs_memory(product_of(plan, term).left.node);
    needs_memory(product_of(plan, term).right.node);
  }

  void inspect(const Node& routine) {
    DeviceRoutine::find(*routine.op);
    if (routine.op->has_scratch) is_host_scratch[routine.operands[routine.op->arity - 1]] = true;
  }

  [[nodiscard]] Overwriting find_overwriting(const Overwrites& overwrites, int number) const {
    const PlanOutput& output = plan.outputs[number];
    Overwriting own{{}, output.is_exposed};
    for (int argument = 0; argument < plan.graph.parameters; ++argument)
      own.is_in_the_way.push_back((overwrites.replaceable(output, argument) & 1U) == 0);
    int saves = 0;
    for (const Save& save : plan.saves)
      if (save.output == number) own.except_over = ++saves == 1 && save.only_checks ? output.journal_base : none;
    if (is_written_before_wait(output)) own.is_exposed = true, own.except_over = none;
    return own;
  }

  /// The steps after a wait have yet to get their memory, their kernels and their libraries, and so may fail.
  [[nodiscard]] bool is_written_before_wait(const PlanOutput& output) const {
    bool is_written = false;
    for (int position = 0, end_of_wait = 0; position < plan.steps.size(); ++position) {
      const Step& step = plan.steps[position];
      const bool has_condition =
          step.kind == StepKind::open && plan.graph[plan.steps[step.index].node].operands[1] != none;
      if (has_condition) end_of_wait = std::max(end_of_wait, step.index);
      const bool waits =
          position < end_of_wait || (step.kind == StepKind::measure && plan.graph[step.node].kind != Kind::parameter);
      is_written = is_written || writes_to(plan, step, plan.allocation_of[output.node]);
      if (is_written && waits) return true;
    }
    return false;
  }

  OpTexts ops_;
};

}  // namespace weft::detail::gpu
