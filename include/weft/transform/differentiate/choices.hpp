// Finds the cotangents that have gaps: elements that some choice did not pick, which are 0 whatever slope they meet.
//
// It knows nothing of derivatives. It follows whatever is computed from some roots, and takes that to be linear in
// them.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/marks.hpp"
#include "weft/graph/primitives/arithmetic.hpp"

namespace weft::detail {

constexpr bool is_zero(const Node& node) { return node.kind == Kind::constant && (node.value() & ~sign_bit) == 0; }

/// Whether a window that lies within an array is sure to meet all its elements.
constexpr bool covers(Sizes& sizes, const IndexMap& map, const Extents& window, const Extents& array) {
  for (int axis = 0; axis < array.rank; ++axis) {
    Size reach = Sizes::one;
    // A window's own axes come after those that count the windows.
    for (int w = window.rank - 1; w >= 0; --w) {
      if (map.axis[w] != axis || window[w] == Sizes::one) continue;
      if (const Index step = sizes.value_or(map.step[w], 0); step < 1 || step > sizes.value_or(reach, 1)) return false;
      reach = sizes.add(reach, sizes.multiply(sizes.subtract(window[w], Sizes::one), map.step[w]));
    }
    if (reach != array[axis]) return false;
  }
  return true;
}

/// Says of some roots that they belong to a Jacobian's basis of `count` directions, and are 0 in all but one.
struct UnitRoots {
  int count = 0;
  Renaming positions{};
};

/// Covers the nodes from `begin` to the end of the graph as it is now.
class Choices {
 public:
  constexpr Choices(Graph& graph, int begin, const Vector<int>& roots, const UnitRoots& basis, bool are_tangents)
      : graph_(graph), begin_(begin), basis_(basis), are_tangents_(are_tangents), facts_(graph.nodes.size() - begin) {
    for (const int root : roots) at(root).linear = true;
    spread();
  }

  /// Whether the node is computed from a root.
  [[nodiscard]] constexpr bool is_linear(int id) const { return id >= begin_ && facts_[id - begin_].linear; }

  /// If the node is all gap in some directions of the basis and has none in the others: one bit for each of the others.
  [[nodiscard]] constexpr Bits directions(int id) const { return id >= begin_ ? facts_[id - begin_].directions : 0; }

  /// Any other node has gaps only if it is plainly masked: zeros, bools as numbers, or a choice with 0 on one side.
  [[nodiscard]] constexpr bool has_gaps(int id) const {
    if (is_linear(id)) return facts_[id - begin_].gaps != no_gaps;
    const Node& node = graph_[id];
    switch (node.kind) {
      case Kind::select: return is_zero(node.operands[1]) || is_zero(node.operands[2]);
      case Kind::cast: return graph_[node.operands[0]].dtype == DType::boolean || has_gaps(node.operands[0]);
      case Kind::guard:
      case Kind::view:
      case Kind::reshape: return !is_unknown(node) && has_gaps(node.operands[0]);
      default: return is_zero(id);
    }
  }

  /// Whether computing a node with gaps could put NaN in them.
  [[nodiscard]] constexpr bool may_spoil(int id) const {
    const Node& node = graph_[id];
    if (!is_linear(id) || !has_gaps(id)) return false;
    if (node.kind == Kind::dot) return side_with_gaps(node) != none;
    if (node.kind != Kind::elementwise) return node.kind == Kind::routine;
    return !is_sum(node) && !(is_product(node) && (is_tame(node.operands[0]) || is_tame(node.operands[1])));
  }

  /// The operand of a `dot` whose gaps must hide what they meet, if there is one. A cotangent meets an infinite slope
  /// after the choice that left it out, and a tangent before.
  [[nodiscard]] constexpr int side_with_gaps(const Node& product) const {
    for (int side = 0; are_tangents_ && side < 2; ++side)
      if (!is_linear(product.operands[side]) && has_gaps(product.operands[side])) return side;
    for (int side = 0; side < 2; ++side)
      if (is_linear(product.operands[side]) && has_gaps(product.operands[side])) return side;
    return none;
  }

  static constexpr bool is_sum(const Node& node) {
    return node.op_id == op_id<prim::Add> || node.op_id == op_id<prim::Subtract> || node.op_id == op_id<prim::Negative>;
  }
  static constexpr bool is_product(const Node& node) {
    return node.op_id == op_id<prim::Multiply> || node.op_id == op_id<prim::Divide>;
  }

 private:
  /// Where the gaps are: one of these, or exactly where the bool node `n` is false (`n + 2`) or true (`-(n + 2)`). So
  /// the two sides of a choice have no gaps once they have been added up again.
  using Gaps = int;
  static constexpr Gaps no_gaps = 0, anywhere = 1;

  struct Facts {
    bool linear = false;
    Gaps gaps = no_gaps;
    Bits directions = 0;
    int next = none;  // of a carry: its value on the next iteration
  };

  constexpr Facts& at(int id) { return facts_[id - begin_]; }
  [[nodiscard]] constexpr bool is_zero(int id) const { return detail::is_zero(graph_[id]); }
  /// Whether it is sure to be finite and not 0.
  [[nodiscard]] constexpr bool is_tame(int id) const {
    const Node& node = graph_[id];
    switch (node.kind) {
      case Kind::constant: return !is_zero(id) && (node.value() & ~sign_bit) < infinity_bits;
      case Kind::view: return !is_unknown(node) && is_tame(node.operands[0]);
      case Kind::cast: {
        const Node& source = graph_[node.operands[0]];
        return source.kind == Kind::size && !is_storage_only(node.dtype) &&
               graph_.sizes.value_or(source.size(), 0) != 0;
      }
      default: return node.call() != none && graph_[node.call()].op_id == rule_info<Tame>.id;
    }
  }
  [[nodiscard]] constexpr Gaps gaps(int id) const {
    return is_linear(id) ? facts_[id - begin_].gaps : anywhere_if(has_gaps(id));
  }
  static constexpr Gaps anywhere_if(bool condition) { return condition ? anywhere : no_gaps; }

  /// What a `next` learns flows back up to its carry, so a loop can take several sweeps.
  constexpr void spread() {
    bool again = false;
    for (int id = begin_; id < begin_ + facts_.size(); ++id) {
      const Node& node = graph_[id];
      if (node.kind == Kind::end && std::exchange(again, false)) id = node.operands[0];
      if (!is_floating(node.dtype)) continue;
      Facts& own = at(id);
      for (int i = 0; !own.linear && i < max_operands && node.operands[i] != none; ++i)
        own.linear = is_linear(node.operands[i]);
      if (!own.linear) continue;
      if (node.kind == Kind::next) {
        Facts& carry = at(node.operands[0]);
        const Facts before = carry;
        carry = {true, carry.gaps, 0, node.operands[1]};
        own.gaps = carry.gaps = find_gaps(node.operands[0]);
        again = again || !before.linear || before.gaps != carry.gaps;
      } else {
        own.directions = basis_.count == 0 ? 0 : find_directions(id);
        const bool has_all = own.directions != 0 && own.directions == (Bits{1} << basis_.count) - 1;
        own.gaps = has_all ? no_gaps : own.directions != 0 ? anywhere : find_gaps(id);
        if (has_all) own.directions = 0;
      }
    }
  }

  [[nodiscard]] constexpr Bits find_directions(int id) const {
    if (const int position = basis_.positions[id]; position != none) return Bits{1} << position;
    const Node& node = graph_[id];
    const int a = node.operands[0];
    const int b = node.operands[1];
    if (node.kind == Kind::view || node.kind == Kind::reshape || node.kind == Kind::cast ||
        is_in(node.kind, Family::mark) || node.op_id == op_id<prim::Negative>)
      return directions(a);
    if (node.kind != Kind::elementwise) return 0;
    if (is_sum(node)) return directions(a) != 0 && directions(b) != 0 ? directions(a) | directions(b) : 0;
    if (!is_product(node)) return 0;
    if (!is_linear(b)) return node.op_id == op_id<prim::Multiply> && has_gaps(b) ? 0 : directions(a);
    return node.op_id == op_id<prim::Multiply> && !is_linear(a) && !has_gaps(a) ? directions(b) : 0;
  }

  constexpr Gaps find_gaps(int id) {
    const Node& node = graph_[id];
    const int x = node.operands[0];
    const int second = node.operands[1];
    switch (node.kind) {
      case Kind::constant: return anywhere_if(is_zero(id));
      case Kind::elementwise: return gaps_of_op(node);
      case Kind::select: {
        const int no = node.operands[2];
        if (!has_gaps(second) && is_zero(no)) return x + 2;
        if (!has_gaps(no) && is_zero(second)) return -(x + 2);
        return anywhere_if(has_gaps(second) || has_gaps(no));
      }
      case Kind::cast:
      case Kind::identity: return gaps(x);
      case Kind::update:
        if (!has_gaps(second) && covers(graph_.sizes, graph_.map_of(node), graph_[second].shape, node.shape))
          return no_gaps;
        return anywhere_if(has_gaps(x) || (node.op_id == 0 && has_gaps(second)));
      case Kind::reduce: return anywhere_if(is_sum(node) && has_gaps(x));
      case Kind::dot: return anywhere_if(has_gaps(x) || has_gaps(second));
      case Kind::routine:
        return anywhere_if(node.op->linear_operand != none && has_gaps(node.operands[node.op->linear_operand]));
      case Kind::part: return no_gaps;
      case Kind::carry: return anywhere_if(has_gaps(x) || (at(id).next != none && has_gaps(at(id).next)));
      case Kind::result:
        if (node.operands[2] != none) return anywhere_if(has_gaps(second) || has_gaps(node.operands[2]));
        return anywhere_if(has_gaps(second) && !is_filled(second));
      default: return anywhere_if(has_gaps(x));
    }
  }

  [[nodiscard]] constexpr Gaps gaps_of_op(const Node& node) const {
    const Gaps a = gaps(node.operands[0]);
    if (node.op_id == op_id<prim::Negative> || node.op_id == op_id<prim::Divide>) return a;
    if (is_sum(node) || is_product(node)) {
      const Gaps b = gaps(node.operands[1]);
      if (is_product(node)) return a == no_gaps ? b : b == no_gaps ? a : anywhere;
      return a == b ? a : anywhere_if(a != no_gaps && b != no_gaps && a != -b);
    }
    for (int i = 0; i < node.op->arity; ++i)
      if (is_linear(node.operands[i]) && !has_gaps(node.operands[i])) return no_gaps;
    return anywhere;
  }

  /// Whether a loop is sure to leave no gaps in a carry: its last iteration does not, or each iteration adds a row of
  /// its own.
  constexpr bool is_filled(int carry) {
    Sizes& sizes = graph_.sizes;
    const int loop = graph_[carry].region;
    const Size iterations = graph_[loop].size();
    const int next = at(carry).next;
    if (!has_gaps(next)) return sizes.value_or(iterations, 0) > 0;
    const Node& write = graph_[next];
    if (write.kind != Kind::update || write.operands[0] != carry || has_gaps(write.operands[1])) return false;
    const Extents& row = graph_[write.operands[1]].shape;
    const Size from_end = sizes.subtract(sizes.subtract(iterations, Sizes::one), sizes.measured(loop, true));
    return row.rank < max_rank && write.shape == stacked(iterations, row) &&
           graph_.map_of(write) == row_of_stack(from_end, row.rank);
  }

  Graph& graph_;
  int begin_;
  const UnitRoots& basis_;
  bool are_tangents_;
  Vector<Facts> facts_;
};

}  // namespace weft::detail
