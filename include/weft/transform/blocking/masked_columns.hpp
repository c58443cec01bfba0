// Finds the columns that a block of rows can leave out, because a comparison of positions masks them all.
#pragma once

#include <cstdint>

#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/transform/blocking/block_body.hpp"

namespace weft::detail {

/// Follows the pieces of a body over the columns from `width` on, and works out which of them are one number there.
class MaskedColumns {
 public:
  /// The columns that the block needs, which may be below 0 or more than there are. `none` if it needs all.
  Size width = none;

  /// `end_of_rows(piece)` is the position after the block's last row, along that piece's own axis.
  template <class EndOfRows>
  constexpr MaskedColumns(const Graph& graph, Sizes& sizes, const BlockBody& body, const EndOfRows& end_of_rows)
      : sizes_(sizes), body_(body), facts_(body.pieces.size()) {
    bool is_sound = true;
    for (int number = 0; number < body.pieces.size(); ++number) {
      const BlockBody::Piece& piece = body.pieces[number];
      const Node& node = graph[piece.node];
      if (node.kind == Kind::iota && node.axis() == piece.axes[piece.axes.rank - 2])
        facts_[number] = {Fact::at_most, sizes.subtract(end_of_rows(piece), Sizes::one)};
      else
        facts_[number] = piece.is_read || node.kind == Kind::constant ? of_leaf(node, piece) : of_computed(node, piece);
      const bool is_end = piece.is_result || (node.kind == Kind::reduce && !piece.is_read);
      is_sound = is_sound && (!is_end || can_do_without(node, piece));
    }
    if (!is_sound) width = none;
  }

 private:
  struct Fact {
    enum Kind : std::uint8_t {
      unknown,
      zero,    // of either sign, or false
      truth,   // true
      least,   // minus infinity
      finite,  // some other float
      // Of integers, in all columns:
      exactly,
      at_most,
      column,  // the column's position plus the size
    };
    Kind kind = unknown;
    Size size = none;

    [[nodiscard]] constexpr bool is_bounded() const { return kind == exactly || kind == at_most; }
  };

  constexpr Fact of_leaf(const Node& node, const BlockBody::Piece& piece) {
    if (node.kind == Kind::size) return {Fact::exactly, node.size()};
    if (node.kind == Kind::iota && node.axis() == piece.axes[piece.axes.rank - 1]) return {Fact::column, Sizes::zero};
    if (node.kind != Kind::constant) return {};
    if (node.dtype == DType::boolean) return {node.value() != 0 ? Fact::truth : Fact::zero};
    if (!is_floating(node.dtype)) {
      const auto value = from_bits<Index>(node.value());
      return is_position(node.dtype) && value > INT32_MIN / 2 && value < INT32_MAX / 2
                 ? Fact{Fact::exactly, sizes_.constant(value)}
                 : Fact{};
    }
    const Bits magnitude = node.value() & ~sign_bit;
    if (magnitude < infinity_bits) return {magnitude == 0 ? Fact::zero : Fact::finite};
    return {node.value() == lowest(node.dtype) ? Fact::least : Fact::unknown};
  }

  /// No block could be stored whose positions overflow these.
  static constexpr bool is_position(DType type) { return type == DType::i64 || type == DType::i32; }

  constexpr Fact of_computed(const Node& node, const BlockBody::Piece& piece) {
    const Fact a = facts_[piece.operands[0]];
    const Fact b = piece.operands[1] == none ? Fact{} : facts_[piece.operands[1]];
    switch (node.kind) {
      case Kind::view:
      case Kind::reshape: return a;
      case Kind::cast:
        if (a.size != none) return is_position(node.dtype) ? a : Fact{};
        return a.kind == Fact::zero ? a : Fact{};
      case Kind::select: {
        const Fact c = facts_[piece.operands[2]];
        const Fact chosen = a.kind == Fact::truth ? b : a.kind == Fact::zero || b.kind == c.kind ? c : Fact{};
        return chosen.size == none ? chosen : Fact{};
      }
      case Kind::elementwise:
        return a.size != none && b.size != none ? of_positions(node.op_id, a, b) : Fact{of_numbers(node.op_id, a, b)};
      default: return {};
    }
  }

  static constexpr Fact::Kind of_numbers(std::uint64_t op, Fact a, Fact b) {
    const int zeros = (a.kind == Fact::zero ? 1 : 0) + (b.kind == Fact::zero ? 1 : 0);
    const bool has_finite = a.kind == Fact::finite || b.kind == Fact::finite;
    if (op == op_id<prim::LogicalNot> && a.kind != Fact::unknown) return zeros == 1 ? Fact::truth : Fact::zero;
    if (op == op_id<prim::LogicalOr> && (a.kind == Fact::truth || b.kind == Fact::truth)) return Fact::truth;
    if (op == op_id<prim::Equal> && zeros == 2) return Fact::truth;
    const bool is_zero = zeros == 2
                             ? op == op_id<prim::Add> || op == op_id<prim::Subtract> || op == op_id<prim::Multiply> ||
                                   op == op_id<prim::NotEqual> || op == op_id<prim::LogicalAnd>
                             : zeros == 1 && (op == op_id<prim::LogicalAnd> || op == op_id<prim::Negative> ||
                                              (op == op_id<prim::Multiply> && has_finite));
    return is_zero ? Fact::zero : Fact::unknown;
  }

  constexpr Fact of_positions(std::uint64_t op, Fact a, Fact b) {
    if (op == op_id<prim::Add> && a.kind == Fact::exactly) return {b.kind, sizes_.add(a.size, b.size)};
    if (op == op_id<prim::Add> && b.kind == Fact::exactly) return {a.kind, sizes_.add(a.size, b.size)};
    if (op == op_id<prim::Subtract> && b.kind == Fact::exactly) return {a.kind, sizes_.subtract(a.size, b.size)};
    const bool is_below = op == op_id<prim::Less> || op == op_id<prim::LessEqual>;
    if (!is_below && op != op_id<prim::Greater> && op != op_id<prim::GreaterEqual>) return {};
    const bool column_is_first = a.kind == Fact::column;
    const Fact column = column_is_first ? a : b;
    const Fact bound = column_is_first ? b : a;
    if (column.kind != Fact::column || !bound.is_bounded()) return {};
    // The column on the bound is kept, whichever way the comparison takes it.
    const Size needed = sizes_.add(sizes_.subtract(bound.size, column.size), Sizes::one);
    width = width == none ? needed : sizes_.maximum(width, needed);
    return {is_below == column_is_first ? Fact::zero : Fact::truth};
  }

  /// Whether those columns leave an end as it is. A product over columns must also ignore what the zeros meet. One
  /// over rows may do so wherever the zeros count as left out, as in the derivative of such a product.
  [[nodiscard]] constexpr bool can_do_without(const Node& node, const BlockBody::Piece& piece) const {
    for (int i = 0; i < node.arity(); ++i) {
      const BlockAxes& axes = body_.pieces[piece.operands[i]].axes;
      if (!has_rows(axes) || !has_columns(axes)) continue;
      const Fact::Kind kind = facts_[piece.operands[i]].kind;
      if (node.kind == Kind::dot)
        return kind == Fact::zero && (piece.is_summed ? body_.skips_zeros : node.skips() == i);
      if (node.op_id == op_id<prim::Maximum>) return kind == Fact::least;
      return node.kind == Kind::reduce && is_sum(node) && kind == Fact::zero;
    }
    return true;
  }

  Sizes& sizes_;
  const BlockBody& body_;
  Vector<Fact> facts_;
};

}  // namespace weft::detail
