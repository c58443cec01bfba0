// Collects what one block of a bulge has to compute.
#pragma once

#include "weft/transform/blocking/blocks.hpp"
#include "weft/transform/blocking/bulges.hpp"

namespace weft::detail {

/// The *results* are ends of bulges of one shape, and small functions of those. The other *pieces* are what the results
/// need. Wide nodes are among those even if an earlier body has computed them, since they are never stored. So are
/// their statistics: a product that a maximum did not need as well could be contracted, and round another way.
class BlockBody {
 public:
  struct Piece {
    int node = none;
    BlockAxes axes{};
    int operands[max_operands]{none, none, none, none};
    bool is_read = false;  // from the whole value, and not computed
    bool is_result = false;
    bool is_summed = false;  // Each block gives a term of it.
    int next = none;         // of the same node
  };

  Vector<Piece> pieces;  // each after its operands
  int product = none;    // whose block the pieces follow
  bool skips_zeros = false;

  /// `is_pending` says which nodes depend on this body's results, and so have no whole value yet.
  constexpr BlockBody(const Graph& graph, Sizes& sizes, const Bulges& bulges, const Vector<bool>& is_pending)
      : graph_(graph),
        tracker_(graph, sizes),
        bulges_(bulges),
        is_pending_(is_pending),
        latest_(0, graph.nodes.size()) {}

  /// Fails if the end has another shape of blocks, or needs more of a pending value than its own block.
  constexpr bool add_end(int id) {
    const Node& node = graph_[id];
    const int operand = bulges_.wide_operand(node);
    const Bulges::Bulge& bulge = bulges_.bulge_of(node.operands[operand]);
    if (pieces.empty()) product = bulge.product;
    if (graph_[product].shape != graph_[bulge.product].shape ||
        bulges_.is_large(graph_[product]) != bulges_.is_large(graph_[bulge.product]))
      return false;
    bulge_ = bulge;
    skips_zeros = skips_zeros || bulge.skips_zeros;
    return add_result(id, tracker_.from_operand(node, operand, bulges_.axes_of(node.operands[operand])));
  }

  /// Takes the only user of a result, if each block follows from that one's, which then needs no memory.
  constexpr bool add_follower(int id) {
    const Node& node = graph_[id];
    if (!AxisTracker::is_in_step(node) && node.kind != Kind::reduce) return false;
    if (node.kind == Kind::view && graph_.likely_count(node) > graph_.likely_count(graph_[node.operands[0]]))
      return false;
    for (int i = 0; i < node.arity(); ++i) {
      const int piece = result_for(node.operands[i]);
      if (piece == none || pieces[piece].is_summed || uses_[node.operands[i]] > 1) continue;
      const AxisTracker::Passage passage = tracker_.from_operand(node, i, pieces[piece].axes);
      return passage.is_sound && !passage.is_summed && add_result(id, passage);
    }
    return false;
  }

  constexpr void clear() {
    drop_from(0);
    skips_zeros = false;
  }

 private:
  /// Of the recursion: as far as it goes where it may as well read a node, and as far as it ever goes.
  static constexpr int deepest_choice = 24, deepest = 2 * Bulges::longest_chain;

  [[nodiscard]] constexpr int result_for(int id) const {
    return latest_[id] != none && pieces[latest_[id]].is_result ? latest_[id] : none;
  }

  constexpr bool add_result(int id, const AxisTracker::Passage& passage) {
    const int before = pieces.size();
    const int piece = compute(id, passage, 0);
    if (piece == none) {
      drop_from(before);
      return false;
    }
    pieces[piece].is_result = true;
    pieces[piece].is_summed = passage.is_summed;
    return true;
  }

  constexpr void drop_from(int count) {
    while (pieces.size() > count) {
      const Piece piece = pieces.pop();
      latest_.set(piece.node, piece.next);
    }
  }

  constexpr int push(Piece piece) {
    piece.next = latest_[piece.node];
    latest_.set(piece.node, pieces.size());
    return pieces.push(piece);
  }

  constexpr int compute(int id, const AxisTracker::Passage& passage, int depth) {
    Piece piece{id, passage.result};
    for (int i = 0; i < graph_[id].arity(); ++i) {
      piece.operands[i] = find(graph_[id].operands[i], passage.operands[i], depth + 1);
      if (piece.operands[i] == none) return none;
    }
    return push(piece);
  }

  /// The piece for a block of a node, or `none` if this body cannot have it.
  constexpr int find(int id, const BlockAxes& axes, int depth) {
    for (int piece = latest_[id]; piece != none; piece = pieces[piece].next) {
      if (pieces[piece].axes == axes && !pieces[piece].is_summed) return piece;
      if (pieces[piece].is_result) return none;
    }
    const Node& node = graph_[id];
    const bool is_wide = bulges_.is_wide(id);
    const bool is_statistic = bulges_.is_statistic(id, bulge_) && depth < deepest_choice;
    if (is_statistic && node.kind == Kind::reduce) {
      const AxisTracker::Passage passage = tracker_.from_operand(node, 0, bulges_.axes_of(node.operands[0]));
      if (passage.result == axes) return compute(id, passage, depth);
    } else if (is_wide || is_statistic ||
               (is_pending_[id] ? AxisTracker::is_in_step(node) && depth < deepest
                                : depth < deepest_choice && is_better_computed(node, axes))) {
      const AxisTracker::Passage passage = tracker_.from_result(node, axes);
      if (passage.is_sound) return compute(id, passage, is_wide ? 0 : depth);
    }
    return is_pending_[id] ? none : push({.node = id, .axes = axes, .is_read = true});
  }

  /// What is read has to be stored whole. That is too much for what is as large as the wide nodes, for a copy in
  /// another order or in a wider type, and for positions and masks.
  [[nodiscard]] constexpr bool is_better_computed(const Node& node, const BlockAxes& axes) const {
    if (node.kind == Kind::constant || node.kind == Kind::view) return true;
    if (!AxisTracker::is_in_step(node)) return false;
    const Node& x = graph_[node.operands[0]];
    if (node.kind == Kind::reshape) return has_rows(axes) && (x.kind == Kind::view || has_columns(axes));
    return (has_rows(axes) && has_columns(axes)) || !is_floating(node.dtype) || node.shape.rank == 0 ||
           (node.kind == Kind::cast && is_storage_only(x.dtype));
  }

  const Graph& graph_;
  AxisTracker tracker_;
  const Bulges& bulges_;
  const Vector<bool>& is_pending_;
  Vector<int> uses_ = count_uses(graph_);
  Bulges::Bulge bulge_;  // of the latest end
  Renaming latest_;      // of each node's pieces
};

}  // namespace weft::detail
