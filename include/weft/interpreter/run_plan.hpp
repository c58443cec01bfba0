// Verifies and plans a graph at run time, with the passes that `compile` runs inside the C++ compiler.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/verify.hpp"
#include "weft/interpreter/size_list.hpp"
#include "weft/plan/pipeline.hpp"
#include "weft/transform/blocking/block_bulges.hpp"
#include "weft/transform/lower_complex.hpp"
#include "weft/transform/one_hots.hpp"
#include "weft/transform/products/narrow_products.hpp"
#include "weft/transform/products/operands.hpp"

namespace weft::detail {

/// What every engine that plans at run time works out ahead. Each derives from it, and adds its kernels.
struct RunPlan {
  /// As the graph declared it, before the passes renamed its sizes.
  struct Parameter {
    DType dtype = DType::boolean;
    Extents shape{};
    int sets_input = 0;  // the axes whose extents are the first to give an input size its value
  };

  Plan plan;
  std::vector<Parameter> parameters;
  std::vector<DType> output_types;     // as the graph declared them
  std::vector<SizeList> step_sizes;    // what each step needs, apart from kernels
  std::map<int, SizeList> deep_sizes;  // to evaluate after a `measure` step, or under `none`, at the start
  SizeList parameter_sizes, output_sizes, late_output_sizes;
  std::vector<Index> table_bytes;    // whoever made the graph vouches that each table is as large as its nodes say
  std::vector<Index> initial_sizes;  // the constants, and 0 for the rest
  bool may_leave_gaps = false;       // whether only the graph's own word says that it writes all that it later reads

  /// Whether an output's shape depends on data, so that it is made in scratch memory and copied out.
  [[nodiscard]] bool is_late(const PlanOutput& output) const {
    return plan.allocations[plan.allocation_of[output.node]].place != Allocation::output;
  }

  /// An output as the caller sees it. The plan has a complex one as real, with one more axis.
  [[nodiscard]] Node declared(const PlanOutput& output) const {
    Node node = plan.graph[output.node];
    node.dtype = output_types[static_cast<std::size_t>(node.number())];
    if (is_complex(node.dtype)) node.shape = leading_axes(node.shape, node.shape.rank - 1);
    return node;
  }

 protected:
  RunPlan(const Graph& graph, const Target& target) {
    verify(graph);
    find_parameters(graph);
    measure_tables(graph);
    const SimplifyOptions options{.takes_shortcuts = target.takes_shortcuts, .multiplies_bytes = target.has_panels};
    Graph simplified = has_complex(graph) ? simplify(lower_complex(graph), options) : simplify(graph, options);
    if (target.has_lanes && has_bulge(simplified))
      simplified = simplify(BulgeBlocker(simplified, {}).run(), {.keeps_products = true, .multiplies_bytes = true});
    if (target.fuses_one_hots &&
        std::ranges::any_of(simplified.nodes, [&](const Node& node) { return is_one_hot(simplified, node); }))
      simplified = simplify(with_one_hots_chosen(simplified), {.takes_shortcuts = false, .keeps_products = true});
    if (target.has_narrow_products) narrow_products(simplified);
    if (target.has_panels && may_read_in_place(simplified)) simplified = read_operands_in_place(simplified);
    plan = make_plan(simplified, target);
    list_deep_sizes();
  }

  /// Comes last, once the kernels have added their sizes to the graph's.
  void list_sizes() {
    for (const Step& step : plan.steps) step_sizes.emplace_back(plan.graph.sizes, sizes_of(step));
    may_leave_gaps = std::ranges::any_of(plan.graph.nodes, [&](const Node& node) { return may_have_gaps(node); });
    std::vector<Size> early;
    std::vector<Size> late;
    for (const PlanOutput& output : plan.outputs) add_shape(is_late(output) ? late : early, output.node);
    output_sizes = SizeList(plan.graph.sizes, early);
    late_output_sizes = SizeList(plan.graph.sizes, late);
    for (Size size = 0; size < plan.graph.sizes.exprs.size(); ++size)
      initial_sizes.push_back(plan.graph.sizes.value_or(size, 0));
  }

 private:
  /// Each step evaluates its sizes from their leaves, which on a chain such as the extents of repeated `concat`s would
  /// take quadratic time and memory. So deep sizes are evaluated once, and count as inputs from here on.
  void list_deep_sizes() {
    constexpr int deep = 16;
    const int never = plan.steps.size();
    Sizes& sizes = plan.graph.sizes;
    Vector<int> ready(sizes.exprs.size(), never);  // the step after which each has its one value
    for (int position = 0; position < plan.steps.size(); ++position)
      if (const Step& step = plan.steps[position];
          step.kind == StepKind::measure && plan.graph[step.node].region == none)
        ready[step.index] = position;
    for (Size size = 0; const SizeExpr& expr : sizes.exprs) {
      if (expr.kind == SizeKind::constant || expr.kind == SizeKind::input) ready[size] = none;
      if (!is_leaf(expr.kind)) ready[size] = std::max(ready[expr.left], ready[expr.right]);
      ++size;
    }
    std::map<int, std::vector<Size>> wanted;
    for (const Node& node : plan.graph.nodes)
      for_each_size(std::as_const(plan.graph), node, [&](Size size) {
        if (sizes[size].nesting > deep && ready[size] != never) wanted[ready[size]].push_back(size);
      });
    for (const auto& [position, group] : wanted) {
      deep_sizes[position] = SizeList(sizes, group);
      for (const Size size : group) sizes.exprs[size].kind = SizeKind::input;
    }
  }

  /// A node that takes over its operand's memory may be the larger of the two, if a guard between them lied.
  bool may_have_gaps(const Node& node) {
    const auto count = [&](const Node& of) { return plan.graph.sizes.product(of.shape); };
    switch (node.kind) {
      case Kind::uninitialized:
      case Kind::result:
      case Kind::carry: return true;
      case Kind::reshape: return count(node) != count(plan.graph[node.operands[0]]);
      case Kind::guard:
      case Kind::identity:
      case Kind::update:
      case Kind::scatter:
      case Kind::output: return node.shape != plan.graph[node.operands[0]].shape;
      default: return false;
    }
  }

  void find_parameters(const Graph& graph) {
    if (graph.parameters > graph.nodes.size()) refuse_graph("parameter", graph.nodes.size(), "no node stands for it");
    parameters.resize(static_cast<std::size_t>(graph.parameters));
    output_types.resize(static_cast<std::size_t>(graph.outputs));
    Vector<int> node_of(graph.parameters, none);
    for (int id = 0; id < graph.nodes.size(); ++id) {
      const Node& node = graph[id];
      if (node.kind == Kind::output && has_map(node)) refuse_graph("node", id, "an output must be dense");
      if (node.kind == Kind::output) output_types[static_cast<std::size_t>(node.number())] = node.dtype;
      if (node.kind == Kind::parameter && std::exchange(node_of[node.number()], id) != none)
        refuse_graph("node", id, "another parameter has its number");
    }
    Vector<bool> is_set(graph.sizes.exprs.size());
    std::vector<Size> used;
    for (int number = 0; Parameter & parameter : parameters) {
      const int id = node_of[number++];
      if (id == none) refuse_graph("parameter", number - 1, "no node stands for it");
      parameter = {graph[id].dtype, graph[id].shape};
      for (int axis = 0; axis < parameter.shape.rank; ++axis) {
        const Size size = used.emplace_back(parameter.shape[axis]);
        if (graph.sizes[size].kind == SizeKind::input && !std::exchange(is_set[size], true))
          parameter.sets_input |= 1 << axis;
      }
    }
    parameter_sizes = SizeList(graph.sizes, used);
  }

  void measure_tables(const Graph& graph) {
    table_bytes.resize(static_cast<std::size_t>(graph.tables.size()));
    for (const Node& node : graph.nodes) {
      if (node.kind != Kind::table) continue;
      const Index bytes = bytes_of(node.dtype);
      Index& most = table_bytes[static_cast<std::size_t>(node.table())];
      most = std::max(most, checked_size("table", graph.sizes.known(node.shape), bytes) * bytes);
    }
  }

  void add_shape(std::vector<Size>& sizes, int node) const {
    if (plan.allocation_of[node] == none) fail("run: the graph is malformed: a step uses a value that is never stored");
    sizes.insert(sizes.end(), plan.graph[node].shape.begin(), plan.graph[node].shape.end());
  }

  [[nodiscard]] std::vector<Size> sizes_of(const Step& step) const {
    std::vector<Size> sizes;
    if (step.kind == StepKind::kernel || step.kind == StepKind::close) return sizes;
    const Node& node = plan.graph[step.node];
    if (step.kind == StepKind::open) return {node.size()};
    if (step.kind == StepKind::check) return {plan.graph.check_of(node).left, plan.graph.check_of(node).right};
    add_shape(sizes, step.node);
    for (int i = 1; step.kind == StepKind::routine && i < node.op->results; ++i)
      add_shape(sizes, plan.graph.result_of(step.node, i));
    if (step.kind == StepKind::copy || step.kind == StepKind::swap) add_shape(sizes, step.source);
    for (int i = 0; step.kind == StepKind::routine && i < node.arity(); ++i) add_shape(sizes, node.operands[i]);
    return sizes;
  }
};

/// "exp, reduce add", for people.
inline std::string ops_in_kernel(const Plan& plan, int number) {
  std::vector<std::string> ops;
  for (int id = plan.kernels[number].first_term; id < plan.kernels[number].end_term; ++id) {
    const Term& term = plan.terms[id];
    const std::string op = term.kind == TermKind::elementwise  ? term.op->name
                           : term.kind == TermKind::accumulate ? std::string("reduce ") + term.op->name
                           : term.kind == TermKind::product    ? "matmul"
                                                               : "";
    if (!op.empty() && std::ranges::count(ops, op) == 0) ops.push_back(op);
  }
  std::string text;
  for (const std::string& op : ops) text += (text.empty() ? "" : ", ") + op;
  return text;
}

/// "kernel 2: exp, reduce add"
inline std::string kernel_name(const Plan& plan, int number) {
  const std::string ops = ops_in_kernel(plan, number);
  return "kernel " + std::to_string(number) + (ops.empty() ? "" : ": ") + ops;
}

}  // namespace weft::detail
