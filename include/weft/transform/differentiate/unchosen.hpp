// Keeps what was not chosen at exactly 0, where the plain rules would multiply it by an infinite slope and get NaN.
//
// Beside each value with gaps goes the number of paths by which a root reaches each element. Those counts move through
// views, sums and loops by the very nodes that move the value, and they are dead code unless a slope needs them. An
// element with a path is left alone, so a cotangent that merely happens to be 0 still gives NaN.
#pragma once

#include "weft/graph/build/combining.hpp"
#include "weft/graph/marks.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/differentiate/choices.hpp"

namespace weft::detail {

/// The nodes from `begin` to the end of a graph, which compute linear functions of `roots`.
struct LinearNodes {
  int begin = none;
  Vector<int> roots{};
  /// The derivatives of `dot` nodes. Their slopes are that node's operands, and where one is not finite, a small change
  /// of the other changes nothing. So here any cotangent of 0 may count as unchosen, which needs no paths.
  Renaming products{};
  Size direction = none;  // of the basis
  UnitRoots basis{};
  bool are_tangents = false;
};

class UnchosenRepair {
 public:
  /// Appends a repaired copy of the nodes if they need one, and points `results` at it.
  static constexpr void run(Builder& builder, const LinearNodes& nodes, Vector<Value>& results) {
    const int end = builder.graph.nodes.size();
    const Choices choices(builder.graph, nodes.begin, nodes.roots, nodes.basis, nodes.are_tangents);
    int spoilt = nodes.begin;
    while (spoilt < end && !choices.may_spoil(spoilt)) ++spoilt;
    if (spoilt == end) return;

    UnchosenRepair repair(builder, nodes, choices);
    if (nodes.basis.count > 0) repair.find_last_of_kind(end, results);
    const auto rule = [&, outside = builder.region](int id) {
      return builder.graph[id].kind == Kind::check && builder.graph[id].region == outside ? Value{} : repair.visit(id);
    };
    repair.rewriter_.walk(nodes.begin, end, rule, [&](int id) { repair.prepare_state(id); });
    for (Value& result : results) result = repair.copy_of(result.id);
  }

 private:
  constexpr UnchosenRepair(Builder& builder, const LinearNodes& nodes, const Choices& choices)
      : builder_(builder),
        graph_(builder.graph),
        nodes_(nodes),
        choices_(choices),
        rewriter_(Rewriter::within(builder, nodes.begin, builder.graph.nodes.size())),
        paths_(builder.graph.nodes.size() - nodes.begin) {}

  /// Values with the same `directions` may pass a NaN on to each other. Only where one meets anything else must it be
  /// 0.
  constexpr void find_last_of_kind(int end, const Vector<Value>& results) {
    for (const Value result : results) last_of_kind_.set(result.id, result.id);
    for (int id = nodes_.begin; id < end; ++id) {
      const int* const operands = graph_[id].operands;
      const Bits directions = choices_.directions(id);
      for (int i = 0; i < max_operands && operands[i] != none; ++i)
        if (const Bits own = choices_.directions(operands[i]); own != 0 && own != directions)
          last_of_kind_.set(operands[i], id);
    }
  }

  constexpr Value is_among(Bits directions) {
    for (const auto& [known, mask] : masks_)
      if (known == directions && graph_.within(builder_.region, graph_[mask.id].region)) return mask;
    const Value all = builder_.constant(DType::i64, directions);
    const Value shifted = call<prim::RightShift>(all, builder_.value_of(nodes_.direction));
    return masks_[masks_.push({directions, call<prim::BitwiseAnd>(shifted, 1) != 0})].mask;
  }

  constexpr Value within_directions(int id, const Node& node, Value copy) {
    bool is_spoilt = false;
    for (int i = 0; !is_spoilt && i < max_operands && node.operands[i] != none; ++i)
      is_spoilt = spoilt_[node.operands[i]] != none;
    if (!is_spoilt && !choices_.may_spoil(id)) return copy;
    if (last_of_kind_[id] != none) return where(is_among(choices_.directions(id)), copy, 0);
    spoilt_.set(id, id);
    return copy;
  }

  [[nodiscard]] constexpr Value copy_of(int id) const { return rewriter_.value(id); }
  constexpr Value& known_paths(int id) { return paths_[id - nodes_.begin]; }

  /// A branch's result needs the paths of both its yields, if it needs either.
  [[nodiscard]] constexpr bool is_counted(int id) const {
    if (graph_[id].kind == Kind::yield) return is_floating(graph_[id].dtype);
    return choices_.is_linear(id) && choices_.has_gaps(id);
  }

  constexpr Value paths(int id) {
    if (const Bits directions = choices_.directions(id); directions != 0)
      return stretch(cast(is_among(directions), computed_type(graph_[id].dtype)), copy_of(id).shape(), {});
    if (id >= nodes_.begin && is_counted(id)) return known_paths(id);
    if (choices_.has_gaps(id)) return moved_paths(id);
    return builder_.constant(computed_type(graph_[id].dtype), to_bits(1.0), copy_of(id).shape());
  }

  constexpr Value visit(int id) {
    const Node node = graph_[id];
    const Value copy = rewriter_.copy(id);
    if (choices_.directions(id) != 0) return within_directions(id, node, copy);
    if (!is_counted(id)) return copy;
    rewriter_.bind(id, copy);
    const Value count = find_paths(id, node);
    known_paths(id) = count;
    if (!choices_.may_spoil(id)) return copy;
    return node.kind == Kind::dot ? repaired_product(id, node) : where(count != 0, copy, 0);
  }

  constexpr void prepare_state(int id) {
    if (is_counted(id)) known_paths(id) = paths(graph_[id].operands[graph_[id].kind == Kind::next ? 1 : 0]);
  }

  constexpr Value find_paths(int id, const Node& node) {
    const int x = node.operands[0];
    switch (node.kind) {
      case Kind::elementwise: return paths_through_op(id, node);
      case Kind::identity: return paths(x);
      case Kind::dot: return paths_through_product(id, node);
      case Kind::routine: return node.op->reach(copy_of(id), paths(node.operands[node.op->linear_operand]));
      case Kind::carry: return builder_.add(over(Kind::carry, known_paths(id)));
      case Kind::next: return builder_.add(over(Kind::next, paths(x), known_paths(id).id));
      default: return moved_paths(id);
    }
  }

  /// The same node over the paths of its floating operands.
  constexpr Value moved_paths(int id) {
    const Node node = graph_[id];
    Node twin = copy_of(id).node();
    twin.dtype = computed_type(twin.dtype);
    for (int i = 0; i < node.arity(); ++i)
      if (is_floating(graph_[node.operands[i]].dtype)) twin.operands[i] = paths(node.operands[i]).id;
    return node.kind == Kind::cast ? project({&builder_, twin.operands[0]}, twin.dtype) : builder_.add(twin);
  }

  constexpr Value paths_through_op(int id, const Node& node) {
    const bool is_known = Choices::is_sum(node) || Choices::is_product(node);
    Value total;
    for (int i = 0; i < (node.op_id == op_id<prim::Divide> ? 1 : node.op->arity); ++i) {
      const int operand = node.operands[i];
      if (!(is_known ? choices_.has_gaps(operand) : choices_.is_linear(operand))) continue;
      const Value more = paths(operand);
      if (total.id == none || total.id == more.id)
        total = more;
      else
        total = Choices::is_product(node) ? where(more != 0, total, 0) : total + more;
    }
    // A custom gradient may apply any op to its cotangent. Where that makes a number of 0, the number stays.
    if (is_known) return total;
    const Value y = copy_of(id);
    return where(is_complex(node.dtype) ? call<prim::LogicalAnd>(y != 0, y == y) : call<prim::Abs>(y) > 0, 1, total);
  }

  constexpr Value paths_through_product(int id, const Node& node) {
    const bool on_left = choices_.has_gaps(node.operands[0]);
    const Value count = paths(node.operands[on_left ? 0 : 1]);
    if (on_left && choices_.has_gaps(node.operands[1])) {
      const Value left = cast(count != 0, node.dtype);  // A count may have overflowed.
      return dot(left, cast(paths(node.operands[1]) != 0, node.dtype));
    }
    const int summed = 1 << (node.shape.rank - (on_left ? 1 : 2));
    return insert_axes(reduce_sum(count, summed), summed, copy_of(id).shape());
  }

  /// A product that skips the zeros of its linear operand, at the speed of a plain one.
  constexpr Value repaired_product(int id, const Node& node) {
    const int side = choices_.side_with_gaps(node);
    Value factors[]{copy_of(node.operands[0]), copy_of(node.operands[1])};
    const Value g = factors[side];
    const Value is_chosen = paths(node.operands[side]) != 0;
    // This one shows a further derivative where the gaps are.
    factors[side] = where(is_chosen, g, 0);
    const Value model = dot(factors[0], factors[1]);

    factors[side] = g;
    if (nodes_.products[id] == none || !choices_.is_linear(node.operands[side])) {
      // A chosen 0 becomes NaN, and so is not skipped, if any of the slopes that it meets is not finite.
      const int last = node.shape.rank - 1;
      const Value nan_or_zero = reduce_sum(factors[1 - side] * 0, 1 << (last - side));
      const Value stand_in = insert_axes(nan_or_zero, 1 << (last - 1 + side), g.shape());
      factors[side] = where(call<prim::LogicalAnd>(is_chosen, g == 0), stand_in, g);
    }
    return with_derivative_of(model, dot(factors[0], factors[1], side));
  }

  Builder& builder_;
  Graph& graph_;
  const LinearNodes& nodes_;
  const Choices& choices_;
  Rewriter rewriter_;
  Vector<Value> paths_;
  struct Mask {
    Bits directions = 0;
    Value mask;
  };
  Vector<Mask> masks_;
  Renaming last_of_kind_{nodes_.begin, graph_.nodes.size()}, spoilt_{nodes_.begin, graph_.nodes.size()};
};

}  // namespace weft::detail
