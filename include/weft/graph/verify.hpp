// Refuses a graph that breaks the rules in graph.hpp, and says which node and which rule.
#pragma once

#include <utility>

#include "weft/graph/graph.hpp"
#include "weft/graph/op.hpp"
#include "weft/graph/verify_sizes.hpp"

namespace weft::detail {

/// The graph may come from a file, so no field is used as an index before it has been checked.
class Verifier {
 public:
  constexpr explicit Verifier(const Graph& graph)
      : graph_(graph), sizes_(graph.sizes), size_verifier_(graph), claims_(graph.nodes.size()) {}

  constexpr void run() {
    const int count = graph_.nodes.size();
    require(graph_.parameters >= 0 && graph_.outputs >= 0 && graph_.outputs <= count,
            "the number of parameters or outputs is out of range");
    for (at_ = 0; at_ < count; ++at_) check_nesting(graph_[at_]);
    if (open_ != none) refuse_graph("node", open_, "its region has no end");
    if (unpaired_ != none) refuse_graph("node", unpaired_, "a branch must be followed by its alternative");

    size_verifier_.check_expressions();

    outputs_ = Vector<bool>(graph_.outputs);
    for (at_ = 0; at_ < count; ++at_) {
      check_fields(graph_[at_]);
      check_operands(graph_[at_]);
      check_meaning(graph_[at_]);
    }
    for (at_ = 0; at_ < count; ++at_)
      if (graph_[at_].kind == Kind::routine || graph_[at_].kind == Kind::call)
        require(claims_[at_] == graph_[at_].op->results, "some of its results are missing");
    for (int output = 0; output < graph_.outputs; ++output)
      if (!outputs_[output]) refuse_graph("output", output, "no node provides it");
  }

 private:
  constexpr void require(bool holds, const char* rule) const {
    if (!holds) refuse_graph("node", at_, rule);
  }
  static constexpr bool valid_rank(int rank) { return rank >= 0 && rank <= max_rank; }
  static constexpr bool alike(const Node& a, const Node& b) { return a.dtype == b.dtype && a.shape == b.shape; }
  [[nodiscard]] constexpr const Node& operand(int which) const { return graph_[graph_[at_].operands[which]]; }

  constexpr void check_nesting(const Node& node) {
    require(static_cast<int>(node.kind) < kind_count, "unknown kind");
    require(node.dtype <= DType::c128, "unknown element type");
    require(valid_rank(node.shape.rank), "the rank is out of range");
    require((std::exchange(unpaired_, none) != none) == is_alternative(node),
            "a branch must be followed by its alternative");
    if (node.kind == Kind::end) {
      require(open_ != none && node.operands[0] == open_, "an end must close the innermost open region");
      if (graph_[open_].kind == Kind::branch && !is_alternative(graph_[open_])) unpaired_ = open_;
      open_ = graph_[open_].region;
    }
    require(node.region == open_, "it must lie in the innermost open region");
    if (opens_region(node)) open_ = at_;
  }

  constexpr void check_sizes(const Extents& extents) const {
    require(valid_rank(extents.rank), "the rank of a map or check is out of range");
    for (const Size size : extents) size_verifier_.check_use(size, at_);
  }

  constexpr void check_fields(const Node& node) {
    check_sizes(node.shape);
    if (has_size(node)) size_verifier_.check_use(node.attribute, at_);
    if (has_map(node)) require(in_range(node.attribute, graph_.maps.size()), "its map is out of range");
    if (has_check(node)) {
      require(in_range(node.attribute, graph_.checks.size()), "its check is out of range");
      const Check& check = graph_.check_of(node);
      require(check.relation <= Check::at_most, "its check has an unknown relation");
      check_sizes({check.left, check.right});
      check_sizes(check.shown.first);
      check_sizes(check.shown.second);
    }
    if (node.op_id != 0) require(node.op->id == node.op_id, "its op and its op's id disagree");
  }

  constexpr void check_operands(const Node& node) const {
    const Kind kind = node.kind;
    const bool applies_op = kind == Kind::elementwise || kind == Kind::routine;
    if (applies_op || kind == Kind::reduce || kind == Kind::scatter || kind == Kind::call)
      require(node.op_id != 0, "it needs an op");
    const int arity = node.arity();
    require(arity >= info_of(kind).fewest_operands && arity <= info_of(kind).most_operands &&
                (!applies_op || arity == node.op->arity),
            "wrong number of operands");
    for (int which = arity; which < max_operands; ++which)
      require(node.operands[which] == none, "its operands have a gap");
    for (int which = 0; which < arity; ++which) {
      require(in_range(node.operands[which], at_), "its operands must come before it");
      if (kind == Kind::call || (kind == Kind::argument && which == 1))
        require(operand(which).kind == Kind::argument, "it must name an argument");
      if (kind == Kind::end || kind == Kind::result || kind == Kind::call ||
          (which == 1 && (kind == Kind::argument || kind == Kind::identity)))
        continue;
      require(has_value(operand(which)), "an operand has no value");
      require(graph_.within(node.region, operand(which).region), "an operand lies in a region that has ended");
    }
    if (node.region != none) {
      require(kind != Kind::parameter && kind != Kind::output, "parameters and outputs must lie outside every region");
      require(graph_[at_ - 1].kind != Kind::next || kind == Kind::next || kind == Kind::end,
              "nothing but the end may follow a loop's next nodes");
    }
  }

  constexpr void check_meaning(const Node& node) {
    switch (node.kind) {
      case Kind::parameter:
        return require(in_range(node.attribute, graph_.parameters), "its argument number is out of range");
      case Kind::constant: return check_number(node);
      case Kind::table: return require(in_range(node.attribute, graph_.tables.size()), "its table is out of range");
      case Kind::iota:
        require(in_range(node.attribute, node.shape.rank), "its axis is out of range");
        return require(node.dtype == DType::i64, "an iota must be int64");
      case Kind::size:
        return require(node.dtype == DType::i64 && node.shape.rank == 0, "a size must be a rank-0 int64");
      case Kind::elementwise: return check_elementwise(node);
      case Kind::select:
        require(operand(0).dtype == DType::boolean, "its mask must be bool");
        require(operand(0).shape == node.shape, "its mask must have its shape");
        return require(alike(operand(1), node) && alike(operand(2), node), "its choices must have its type and shape");
      case Kind::cast: return require(operand(0).shape == node.shape, "its operand must have its shape");
      case Kind::identity:
        if (node.call() != none) check_call_result(node, Kind::call);
        return require(alike(operand(0), node), "its operand must have its type and shape");
      case Kind::part:
        // The routine's step makes room for it.
        for (const Size extent : node.shape) size_verifier_.check_use(extent, node.call());
        return check_call_result(node, Kind::routine);
      case Kind::guard:
        return require(operand(0).dtype == node.dtype && operand(0).shape.rank == node.shape.rank,
                       "its operand must have its type and rank");
      case Kind::view:
      case Kind::gather:
        require(operand(0).dtype == node.dtype, "its operand must have its type");
        return check_window(node, node.shape, operand(0).shape);
      case Kind::update:
      case Kind::scatter:
        require(alike(operand(0), node), "its base must have its type and shape");
        require(operand(1).dtype == node.dtype, "its values must have its type");
        require(node.op_id == 0 || node.op_id == hash_name("add"), "its op can only be add");
        if (node.op_id != 0) check_combiner(node);
        return check_window(node, operand(1).shape, node.shape);
      case Kind::reshape: return check_reshape(node);
      case Kind::reduce: return check_reduce(node);
      case Kind::dot: return check_dot(node);
      case Kind::routine:
        claims_[at_] = 1;
        return require(node.op->accepts(operand(0).dtype), "its op does not take that type");
      case Kind::carry:
      case Kind::next:
      case Kind::yield: return check_state(node);
      case Kind::branch: return check_branch(node);
      case Kind::end: return check_end(node);
      case Kind::result: return check_result(node);
      case Kind::output: return check_output(node);
      default: return;
    }
  }

  constexpr void check_call_result(const Node& node, Kind of) {
    require(lies_in(node.call(), of, node.region), "it must name a routine or a call in its own region");
    require(node.number() == claims_[node.call()]++ && node.number() < graph_[node.call()].op->results,
            "it must be the next result of its routine or call");
  }

  constexpr void check_number(const Node& node) const {
    // Narrowing a NaN is no constant expression.
    if (is_floating(node.dtype) && (node.bits & ~sign_bit) >= infinity_bits) return;
    require(narrow(node.dtype, node.bits) == node.bits, "its number is no value of its type");
  }

  constexpr void check_elementwise(const Node& node) const {
    const DType type = operand(0).dtype;
    for (int which = 0; which < node.op->arity; ++which) {
      require(operand(which).dtype == type, "its operands must have one type");
      require(operand(which).shape == node.shape, "its operands must have its shape");
    }
    require(node.op->accepts(type) && !is_storage_only(type), "its op does not take that type");
    require(node.dtype == (node.op->returns_bool ? DType::boolean : type), "its op does not give that type");
  }

  constexpr void check_combiner(const Node& node) const {
    require(node.op->arity == 2, "its op must take two operands");
    require(node.op->accepts(node.dtype) && !is_storage_only(node.dtype), "its op does not take that type");
    require(!node.op->returns_bool || node.dtype == DType::boolean, "its op does not give that type");
  }

  constexpr void check_window(const Node& node, const Extents& window, const Extents& array) const {
    const IndexMap& map = graph_.map_of(node);
    require(map.axis.rank == window.rank && map.step.rank == window.rank, "its map must have the window's rank");
    require(map.start.rank == array.rank, "its map must have a start for each axis of the array");
    check_sizes(map.step);
    check_sizes(map.start);
    int indexed = none;
    if (has_indices(node)) {
      const Node& indices = operand(node.kind == Kind::gather ? 1 : 2);
      require(indices.dtype == DType::i64 && indices.shape == window,
              "its indices must be int64, in the window's shape");
      require(node.bits < static_cast<Bits>(array.rank), "its axis is out of range");
      indexed = static_cast<int>(node.bits);
      require(map.start[indexed] == Sizes::zero, "its map must start at 0 on the indexed axis");
    }
    for (const int axis : map.axis) {
      require(axis == none || in_range(axis, array.rank), "its map walks an axis that is out of range");
      require(axis == none || axis != indexed, "its map must not walk the indexed axis");
    }
    if (guarded_) return;
    for (const Size extent : window)
      if (sizes_.value_or(extent, 0) <= 0) return;
    for (int axis = 0; axis < array.rank; ++axis)
      if (axis != indexed) check_reach(map, window, axis, sizes_.value_or(array[axis], dyn));
  }

  /// Only constants are judged: guards answer for the rest.
  constexpr void check_reach(const IndexMap& map, const Extents& window, int axis, Index extent) const {
    if (extent == dyn || !sizes_.is_constant(map.start[axis])) return;
    Index least = sizes_[map.start[axis]].value;
    Index most = least;
    for (int w = 0; w < window.rank; ++w) {
      if (map.axis[w] != axis) continue;
      const Index span = checked(SizeKind::multiply, sizes_[window[w]].value - 1, sizes_.value_or(map.step[w], 0));
      Index& bound = span < 0 ? least : most;
      bound = checked(SizeKind::add, bound, span);
    }
    require(least >= 0 && most < extent, "its window leaves the array");
  }

  /// The number of elements, or `dyn`.
  [[nodiscard]] constexpr Index known_count(const Extents& shape) const {
    Index count = 1;
    for (const Index extent : sizes_.known(shape)) {
      if (extent < 0) return dyn;
      count = checked(SizeKind::multiply, count, extent);
    }
    return count;
  }

  constexpr void check_reshape(const Node& node) const {
    require(operand(0).dtype == node.dtype, "its operand must have its type");
    const Index before = known_count(operand(0).shape);
    const Index after = known_count(node.shape);
    require(guarded_ || before == dyn || after == dyn || before == after, "it changes the number of elements");
  }

  constexpr void check_reduce(const Node& node) const {
    const Node& x = operand(0);
    require(node.attribute > 0 && node.attribute < 1 << x.shape.rank, "its axes are out of range");
    const Extents kept = pick_axes(x.shape, ~node.attribute);
    require(x.dtype == node.dtype && kept == node.shape, "it must have its operand's type and remaining extents");
    check_combiner(node);
    check_number(node);
  }

  constexpr void check_dot(const Node& node) const {
    const Node& a = operand(0);
    const Node& b = operand(1);
    const int rank = node.shape.rank;
    require(a.dtype == node.dtype && b.dtype == node.dtype, "its operands must have its type");
    require(node.dtype != DType::boolean && !is_storage_only(node.dtype), "a dot does not take that type");
    require(node.attribute == none || in_range(node.attribute, 2), "the operand whose zeros it skips is out of range");
    require(rank >= 2 && a.shape.rank == rank && b.shape.rank == rank, "its operands must have its rank, at least 2");
    for (int axis = 0; axis < rank - 2; ++axis)
      require(a.shape[axis] == node.shape[axis] && b.shape[axis] == node.shape[axis], "its batch extents differ");
    require(a.shape[rank - 1] == b.shape[rank - 2], "the extents to sum over differ");
    require(a.shape[rank - 2] == node.shape[rank - 2] && b.shape[rank - 1] == node.shape[rank - 1],
            "it must have the rows of its first operand and the columns of its second");
  }

  constexpr void check_state(const Node& node) {
    require(node.region != none && graph_[node.region].kind == (node.kind == Kind::yield ? Kind::branch : Kind::loop),
            "a carry or next must lie directly in a loop, and a yield in a branch");
    require(alike(operand(0), node), "its operand must have its type and shape");
    if (node.kind == Kind::carry) {
      require(at_ - 1 == node.region || graph_[at_ - 1].kind == Kind::carry, "carries must come first in their loop");
      require(operand(0).region != node.region, "its initial value must come from outside the loop");
    } else if (node.kind == Kind::next) {
      require(lies_in(node.operands[0], Kind::carry, node.region), "its first operand must be a carry of its loop");
      require(alike(operand(1), node), "its value must have the carry's type and shape");
      require(claims_[node.operands[0]]++ == 0, "its carry already has a next");
    }
  }

  [[nodiscard]] constexpr bool lies_in(int node, Kind kind, int region) const {
    return graph_[node].kind == kind && graph_[node].region == region;
  }

  /// If neither of a pair ran, its results would never be written.
  constexpr void check_branch(const Node& node) {
    if (!is_alternative(node)) return;
    if (spare_sizes_.exprs.empty()) spare_sizes_ = sizes_;
    const Size first = graph_[graph_.alternative_to(at_)].size();
    require(node.attribute == spare_sizes_.subtract(Sizes::one, first),
            "its condition must be 1 minus the first branch's");
  }

  constexpr void check_end(const Node& node) const {
    const int opener = node.operands[0];
    for (int carry = opener + 1; graph_[carry].kind == Kind::carry; ++carry)
      if (claims_[carry] == 0) refuse_graph("node", carry, "a carry needs a next");
    if (node.operands[1] != none)
      require(lies_in(node.operands[1], Kind::carry, opener) && operand(1).dtype == DType::boolean &&
                  operand(1).shape.rank == 0,
              "its condition must be a rank-0 bool carry of its loop");
  }

  constexpr void check_result(const Node& node) const {
    require(lies_in(node.operands[0], Kind::end, node.region), "its first operand must be an end in its own region");
    const int opener = operand(0).operands[0];
    if (graph_[opener].kind == Kind::loop) {
      require(node.arity() == 2 && lies_in(node.operands[1], Kind::carry, opener), "it must name a carry of its loop");
      return require(alike(operand(1), node), "it must have its carry's type and shape");
    }
    require(node.arity() == 3 && is_alternative(graph_[opener]) && lies_in(node.operands[2], Kind::yield, opener) &&
                lies_in(node.operands[1], Kind::yield, graph_.alternative_to(opener)),
            "it must name the second end, and a yield of each branch");
    for (int which = 1; which <= 2; ++which)
      require(operand(which).dtype == node.dtype && operand(which).shape.rank == node.shape.rank,
              "its yields must have its type and rank");
  }

  constexpr void check_output(const Node& node) {
    require(node.bits < static_cast<Bits>(graph_.outputs), "its number is out of range");
    require(!outputs_[static_cast<int>(node.bits)], "another output has its number");
    outputs_[static_cast<int>(node.bits)] = true;
    if (!has_map(node)) return require(alike(operand(0), node), "its operand must have its type and shape");
    require(operand(0).dtype == node.dtype && node.shape.rank == 1, "it must have its operand's type, and rank 1");
    check_window(node, operand(0).shape, node.shape);
  }

  const Graph& graph_;
  const Sizes& sizes_;
  Sizes spare_sizes_;  // a copy, which may gain expressions
  SizeVerifier size_verifier_;
  Vector<int> claims_;  // for a carry its nexts, and for a routine or a call its results so far
  Vector<bool> outputs_;
  int at_ = 0;
  int open_ = none;
  int unpaired_ = none;                    // a first branch that has just ended
  bool guarded_ = !graph_.checks.empty();  // a check may be what keeps an impossible window from running
};

/// Raises an error unless `graph` is well formed. Whether a window with run-time sizes stays within its array is
/// beyond it.
constexpr void verify(const Graph& graph) { Verifier(graph).run(); }

}  // namespace weft::detail
