// Evaluates a graph node by node and element by element: the slow meaning that passes and engines are tested against.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <list>
#include <string>
#include <utility>
#include <vector>

#include "support/op_table.hpp"
#include "support/plain_array.hpp"
#include "support/rounding_noise.hpp"
#include "weft/graph/complaint.hpp"
#include "weft/graph/graph.hpp"
#include "weft/graph/verify.hpp"

namespace weft::detail {
inline namespace WEFT_DETAIL_ARCH {

/// Calls `keep(node, array)` for each result, whose shape is `shape_of(node)`.
void run_routine_node(const Graph& graph, int id, const OpTable& ops, const std::vector<PlainArray>& operands,
                      const auto& shape_of, const auto& keep) {
  std::list<std::vector<std::byte>> memory;
  const auto lend = [&](const PlainArray& x) {
    return RoutineCall::Array{memory.emplace_back(x.to_memory()).data(), x.dims};
  };
  RoutineCall call{.result = {}, .operands = {}, .setting = graph[id].setting()};
  const auto place_of = [&](int result) -> auto& {
    return result == id ? call.result : call.parts[graph[result].number() - 1];
  };
  std::ranges::transform(operands, call.operands, lend);
  for_each_result(graph, id, [&](int result) {
    place_of(result) =
        lend(PlainArray::filled(graph[result].dtype, shape_of(result), unwritten_bits(graph[result].dtype)));
  });
  ops.run(*graph[id].op, operands[0].dtype, call);
  for_each_result(graph, id, [&](int result) {
    keep(result, PlainArray::from_memory(graph[result].dtype, place_of(result).dims, place_of(result).data));
  });
}

class ReferenceEvaluator {
 public:
  ReferenceEvaluator(const Graph& graph, const OpTable& ops, const std::vector<PlainArray>& arguments,
                     const std::vector<Index>& slots, RoundingNoise* noise = nullptr)
      : graph_(graph),
        ops_(ops),
        arguments_(arguments),
        noise_(noise),
        slots_(graph.sizes.slots),
        values_(graph.nodes.size()) {
    if (std::ssize(arguments) != graph.parameters) fail("reference: wrong number of arguments");
    for (int slot = 0; slot < slots_.size() && slot < std::ssize(slots); ++slot)
      slots_[slot] = slots[static_cast<std::size_t>(slot)];
    if (slots.empty()) take_extents_from_arguments();
  }

  std::vector<PlainArray> run() {
    outputs_.resize(static_cast<std::size_t>(graph_.outputs));
    // Simplifying merges the sizes that checks prove equal, so until those have passed, shapes mean nothing.
    for (int id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_[id];
      if (node.kind == Kind::parameter && node.shape.rank == 0) set(id, argument(node));
      if (node.kind == Kind::check && node.region == none && !graph_.check_of(node).is_late(graph_.sizes))
        enforce(node);
    }
    run(0, graph_.nodes.size());
    return outputs_;
  }

 private:
  [[nodiscard]] Index size(Size of) const { return graph_.sizes.evaluate(of, slots_.begin()); }
  [[nodiscard]] Dims dims(const Extents& of) const { return graph_.sizes.evaluate(of, slots_.begin()); }
  [[nodiscard]] const PlainArray& operand(const Node& node, int which) const { return values_[node.operands[which]]; }
  [[nodiscard]] const PlainArray& argument(const Node& node) const {
    return arguments_[static_cast<std::size_t>(node.number())];
  }

  void take_extents_from_arguments() {
    for (const Node& node : graph_.nodes)
      for (int axis = 0; node.kind == Kind::parameter && axis < node.shape.rank; ++axis)
        if (const SizeExpr& extent = graph_.sizes[node.shape[axis]]; extent.kind == SizeKind::input)
          slots_[static_cast<int>(extent.value)] = argument(node).dims[axis];
  }

  void measure(int node, Index value) {
    for (const SizeExpr& expr : graph_.sizes.exprs)
      if (expr.kind == SizeKind::measured && expr.node == node) slots_[static_cast<int>(expr.value)] = value;
  }

  void set(int id, PlainArray value) {
    const Node& node = graph_[id];
    if (const Dims expected = dims(node.shape); value.dtype != node.dtype || !compatible(value.dims, expected))
      fail("reference: node " + std::to_string(id) + " is " + name_of(node.dtype) + " " + shape_text(expected) +
           ", but its value is " + name_of(value.dtype) + " " + shape_text(value.dims));
    if (value.dims.rank == 0) measure(id, from_bits<Index>(value.elements[0]));
    values_[id] = std::move(value);
  }

  void enforce(const Node& node) const {
    const Check& check = graph_.check_of(node);
    if (!check.holds(size(check.left), size(check.right)))
      complain(check, dims(check.shown.first), dims(check.shown.second));
  }

  void run(int first, int end) {
    for (int id = first; id < end; ++id) {
      const Node& node = graph_[id];
      if (has_check(node)) enforce(node);
      if (opens_region(node)) {
        id = run_region(id);
      } else if (node.kind == Kind::output) {
        outputs_[static_cast<std::size_t>(node.number())] = operand(node, 0);
      } else if (node.kind == Kind::routine) {
        routine(id);
      } else if (node.kind == Kind::next || node.kind == Kind::yield ||
                 (has_value(node) && node.kind != Kind::carry && node.kind != Kind::part)) {
        set(id, evaluate(node));
      }
    }
  }

  /// Returns the position of the region's end.
  int run_region(int opener) {
    const int end = graph_.end_of(opener);
    const Index count = size(graph_[opener].size());
    if (graph_[opener].kind == Kind::branch) {
      values_[end] = PlainArray::filled(DType::boolean, {}, count != 0 ? 1 : 0);  // whether it ran, for `result`
      if (count != 0) run(opener + 1, end);
      return end;
    }
    for (int carry = opener + 1; graph_[carry].kind == Kind::carry; ++carry) set(carry, operand(graph_[carry], 0));
    const int go_on = graph_[end].operands[1];
    for (Index iteration = 0; iteration < count && (go_on == none || values_[go_on].elements[0] != 0); ++iteration) {
      measure(opener, iteration);
      run(opener + 1, end);
      for (int next = end - 1; graph_[next].kind == Kind::next; --next) set(graph_[next].operands[0], values_[next]);
    }
    return end;
  }

  [[nodiscard]] PlainArray evaluate(const Node& node) const {
    switch (node.kind) {
      case Kind::parameter: return argument(node);
      case Kind::table: return PlainArray::from_memory(node.dtype, dims(node.shape), graph_.tables[node.table()]);
      case Kind::identity:
      case Kind::guard:
      case Kind::yield: return operand(node, 0);
      case Kind::next: return operand(node, 1);
      case Kind::result: return operand(node, node.arity() == 3 && operand(node, 0).elements[0] != 0 ? 2 : 1);
      case Kind::update:
      case Kind::scatter: return update(node);
      default: break;
    }
    PlainArray result = PlainArray::filled(node.dtype, dims(node.shape), 0);
    if (node.kind == Kind::reshape) {
      if (operand(node, 0).elements.size() != result.elements.size())
        refuse_shape("reference", operand(node, 0).dims, "has the wrong size for its reshape");
      result.elements = operand(node, 0).elements;
    } else {
      for_each_position(result.dims, [&](const Dims& index) { result[index] = element(node, index); });
    }
    return result;
  }

  [[nodiscard]] Bits element(const Node& node, const Dims& index) const {
    switch (node.kind) {
      case Kind::constant: return node.value();
      case Kind::iota: return to_bits(index[node.axis()]);
      case Kind::size: return to_bits(size(node.size()));
      case Kind::elementwise: {
        Bits operands[max_operands]{};
        for (int which = 0; which < node.op->arity; ++which) operands[which] = operand(node, which)[index];
        const Bits value = ops_.apply(*node.op, operand(node, 0).dtype, operands);
        if (node.op_id == op_id<prim::Subtract>)
          return disturbed(node.dtype, value, {operands[0], operands[1] ^ sign_bit});
        return node.op_id == op_id<prim::Add> ? disturbed(node.dtype, value, {operands[0], operands[1]}) : value;
      }
      case Kind::select: return operand(node, operand(node, 0)[index] != 0 ? 1 : 2)[index];
      case Kind::cast: {
        const PlainArray& x = operand(node, 0);
        const Bits value = cast_element(x[index], x.dtype, node.dtype);
        // Rounding to fewer bits may turn a slight difference into a whole step.
        return is_floating(x.dtype) && bytes_of(node.dtype) < bytes_of(x.dtype)
                   ? disturbed(node.dtype, value, {x[index]})
                   : value;
      }
      case Kind::view:
      case Kind::gather: return operand(node, 0)[mapped(node, index)];
      case Kind::reduce: return reduce(node, index);
      case Kind::dot: return dot(node, index);
      default: return unwritten_bits(node.dtype);
    }
  }

  /// Where position `index` of a node's window lies in its first operand.
  [[nodiscard]] Dims mapped(const Node& node, const Dims& index) const {
    const IndexMap& map = graph_.map_of(node);
    Dims position = dims(map.start);
    for (int w = 0; w < index.rank; ++w)
      if (const int axis = map.axis[w]; axis != none)
        position[axis] =
            checked(SizeKind::add, position[axis], checked(SizeKind::multiply, index[w], size(map.step[w])));
    if (has_indices(node)) {
      const int axis = node.axis();
      const Index extent = operand(node, 0).dims[axis];
      const auto chosen = from_bits<Index>(operand(node, node.arity() - 1)[index]);
      if (chosen < -extent || chosen >= extent)
        fail(std::string(node.kind == Kind::gather ? "gather" : "scatter") + ": index " + std::to_string(chosen) +
             " is out of range for an axis of extent " + std::to_string(extent));
      position[axis] = chosen < 0 ? chosen + extent : chosen;
    }
    return position;
  }

  [[nodiscard]] Bits combine(const OpInfo& op, DType type, Bits a, Bits b) const {
    const Bits operands[]{a, b};
    const Bits value = ops_.apply(op, type, operands);
    return op.id == op_id<prim::Add> ? disturbed(type, value, {a, b}) : value;
  }

  /// `value`, which is the sum of `terms`, with any noise.
  [[nodiscard]] Bits disturbed(DType type, Bits value, std::initializer_list<Bits> terms) const {
    if (noise_ == nullptr || !is_floating(type)) return value;
    ExactSum sum;
    for (const Bits term : terms) sum.add(from_bits<double>(term));
    return noise_->disturb(type, value, sum);
  }
  [[nodiscard]] Bits rounded(DType type, const ExactSum& sum) const {
    const Bits value = round_to(type, sum.total);
    return noise_ == nullptr ? value : noise_->disturb(type, value, sum);
  }

  [[nodiscard]] PlainArray update(const Node& node) const {
    PlainArray result = operand(node, 0);
    const PlainArray& values = operand(node, 1);
    for_each_position(values.dims, [&](const Dims& index) {
      Bits& target = result[mapped(node, index)];
      target = node.op_id == 0 ? values[index] : combine(*node.op, node.dtype, target, values[index]);
    });
    return result;
  }

  [[nodiscard]] Bits reduce(const Node& node, const Dims& kept) const {
    const PlainArray& x = operand(node, 0);
    const bool is_sum = is_floating(node.dtype) && node.op_id == op_id<prim::Add>;
    const DType type = is_floating(node.dtype) && node.op->accepts(DType::f64) ? DType::f64 : node.dtype;
    Bits total = node.identity();
    ExactSum sum{.total = from_bits<double>(node.identity())};
    for_each_position(pick_axes(x.dims, node.axes()), [&](const Dims& within) {
      Dims index;
      for (int axis = 0, k = 0, w = 0; axis < x.dims.rank; ++axis)
        index.push_back(has_axis(node.axes(), axis) ? within[w++] : kept[k++]);
      if (is_sum) {
        sum.add(from_bits<double>(x[index]));
      } else {
        total = combine(*node.op, type, total, x[index]);
      }
    });
    return is_sum ? rounded(node.dtype, sum) : narrow(node.dtype, total);
  }

  [[nodiscard]] Bits dot(const Node& node, const Dims& index) const {
    const int last = index.rank - 1;
    Dims left = index;
    Dims right = index;
    ExactSum sum;
    Bits wrapped = 0;
    for (Index k = 0; k < operand(node, 0).dims[last]; ++k) {
      left[last] = right[last - 1] = k;
      const Bits a = operand(node, 0)[left];
      const Bits b = operand(node, 1)[right];
      if (is_floating(node.dtype) && node.skips() != none && from_bits<double>(node.skips() == 0 ? a : b) == 0)
        continue;
      if (is_floating(node.dtype)) sum.add(static_cast<long double>(from_bits<double>(a)) * from_bits<double>(b));
      wrapped += a * b;
    }
    return is_floating(node.dtype) ? rounded(node.dtype, sum) : narrow(node.dtype, wrapped);
  }

  void routine(int id) {
    std::vector<PlainArray> operands;
    for (int which = 0; which < graph_[id].arity(); ++which) operands.push_back(operand(graph_[id], which));
    const auto shape_of = [&](int result) { return dims(graph_[result].shape); };
    run_routine_node(graph_, id, ops_, operands, shape_of,
                     [&](int result, PlainArray x) { set(result, std::move(x)); });
  }

  const Graph& graph_;
  const OpTable& ops_;
  const std::vector<PlainArray>& arguments_;
  RoundingNoise* noise_;
  Vector<Index> slots_;
  Vector<PlainArray> values_;
  std::vector<PlainArray> outputs_;
};

/// Verifies `graph`, runs every node of it, used or not, and returns the outputs, all dense. `slots` holds the values
/// of the input sizes. Where every argument is dense it may be left out; a strided one is passed as its rank-1 memory.
inline std::vector<PlainArray> evaluate_reference(const Graph& graph, const OpTable& ops,
                                                  const std::vector<PlainArray>& arguments,
                                                  const std::vector<Index>& slots = {}) {
  verify(graph);
  return ReferenceEvaluator(graph, ops, arguments, slots).run();
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
