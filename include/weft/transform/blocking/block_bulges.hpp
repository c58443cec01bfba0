// Computes each bulge for one matrix and one block of its rows at a time, so that its memory is that of a block.
//
// A gradient needs the wide nodes again after other work, and computes them anew. Where only a run can tell whether the
// matrices are large, the nodes also stand as they were. One of the two versions then has no rows to work on.
#pragma once

#include <numeric>
#include <utility>

#include "weft/graph/build/combining.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/blocking/blocks.hpp"
#include "weft/transform/blocking/masked_columns.hpp"
#include "weft/transform/dead_code.hpp"

namespace weft::detail {

/// Builds the two versions of one body, and gives its results their stand-ins.
class BodyBuilder {
 public:
  /// `unblocked` has the wide nodes that earlier bodies have built for small matrices.
  constexpr BodyBuilder(const Graph& source, const Bulges& bulges, const BlockBody& body, Builder& builder,
                        Rewriter& rewriter, Renaming& unblocked)
      : source_(source),
        bulges_(bulges),
        pieces_(body.pieces),
        body_(body),
        builder_(builder),
        rewriter_(rewriter),
        unblocked_(unblocked),
        sizes_(builder.graph.sizes),
        shape_(source[body.product].shape),
        rows_(shape_.rank - 2),
        is_large_(bulges.is_large(source[body.product])) {
    for (int number = 0; number < pieces_.size(); ++number)
      if (pieces_[number].is_result) results_.push(number);
    find_grains();
  }

  constexpr void run(Index block_rows) {
    const Vector<Value> filled = loop_along(0, is_large_, initial_results(), block_rows);
    for (int i = 0; i < results_.size(); ++i) rewriter_.bind(pieces_[results_[i]].node, filled[i]);
  }

 private:
  using Piece = BlockBody::Piece;

  /// Leaving out fewer columns than this would only give the kernels ragged edges.
  static constexpr Index column_step = 16;

  [[nodiscard]] constexpr Index factor_of(const Piece& piece, int along) const {
    return as_multiple(sizes_, source_[piece.node].shape[piece.axes[along]]).factor;
  }

  constexpr void find_grains() {
    for (int along = 0; along < shape_.rank; ++along) {
      Index count = as_multiple(sizes_, shape_[along]).factor;
      for (const Piece& piece : pieces_)
        if (piece.axes[along] != none) count = std::gcd(count, factor_of(piece, along));
      common_factors_[along] = count == 0 ? 1 : count;
    }
  }
  [[nodiscard]] constexpr Size grains_along(int along) const {
    const Multiple extent = as_multiple(sizes_, shape_[along]);
    return extent.factor == 0 ? Sizes::zero : sizes_.multiply(extent.rest, sizes_.constant(common_factors_[along]));
  }
  /// A number of grains as positions along a piece's axis.
  [[nodiscard]] constexpr Size positions(const Piece& piece, int along, Size grains) const {
    return sizes_.multiply(grains, sizes_.constant(factor_of(piece, along) / common_factors_[along]));
  }

  /// The results for small matrices. For large ones, that leaves zeros in the sums, and the rest unwritten.
  constexpr Vector<Value> initial_results() {
    const bool may_be_small = is_large_ != Sizes::one;
    block_[rows_].extent = sizes_.multiply(grains_along(rows_), sizes_.subtract(Sizes::one, is_large_));
    Vector<Value> small;
    if (may_be_small) small = build(true);
    Vector<Value> initial;
    for (const int number : results_) {
      const Piece& piece = pieces_[number];
      const Node& node = source_[piece.node];
      if (may_be_small && !has_rows(piece.axes)) {
        initial.push(small[number]);
        continue;
      }
      const Value blank = piece.is_summed ? builder_.constant(node.dtype, 0, node.shape)
                                          : builder_.uninitialized(node.dtype, node.shape);
      initial.push(may_be_small ? update(blank, window_of(piece), small[number]) : blank);
    }
    return initial;
  }

  /// `runs` is 1 or 0. The rows go from the last to the first, so that no block needs more memory than the one before.
  constexpr Vector<Value> loop_along(int along, Size runs, const Vector<Value>& arrays, Index block_rows) {
    const Size grains = grains_along(along);
    if (along < rows_ && grains == Sizes::one) return loop_along(along + 1, runs, arrays, block_rows);
    if (along < rows_) {
      BlockLoop loop(builder_, sizes_.multiply(grains, runs), arrays);
      block_[along] = {loop.iteration(), Sizes::one};
      loop.arrays = loop_along(along + 1, Sizes::one, loop.arrays, block_rows);
      return loop.close();
    }
    compact_operands();
    const Index grain = as_multiple(sizes_, shape_[rows_]).factor / common_factors_[rows_];
    const Index height = block_rows > grain ? block_rows / grain : 1;
    const Size is_tall = bulges_.needs_tall_blocks(source_[body_.product]);
    const auto count_of = [&](Index each) {
      return sizes_.divide(sizes_.add(grains, sizes_.constant(each - 1)), each);
    };
    const Size step = sizes_.multiply(sizes_.add(is_tall, Sizes::one), sizes_.constant(height));
    BlockLoop loop(builder_, sizes_.multiply(sizes_.choose(is_tall, count_of(2 * height), count_of(height)), runs),
                   arrays);
    const Size end = sizes_.subtract(grains, sizes_.multiply(loop.iteration(), step));
    const Size extent = sizes_.minimum(step, end);
    block_[rows_] = {sizes_.subtract(end, extent), extent};
    block_[rows_ + 1].extent = needed_columns(end);
    const Vector<Value> blocks = build(false);
    for (int i = 0; i < results_.size(); ++i) {
      const Piece& piece = pieces_[results_[i]];
      Value block = blocks[results_[i]];
      // Threads could not share an update that adds.
      if (piece.is_summed) block = view(loop.arrays[i], window_of(piece), block.shape()) + block;
      loop.arrays[i] = update(loop.arrays[i], window_of(piece), block);
    }
    return loop.close();
  }

  /// Every block reads all of the keys of its matrix. Where those of several matrices alternate, they lie on more pages
  /// than the processor keeps track of, so they get a copy.
  constexpr void compact_operands() {
    for (int number = 0; number < pieces_.size(); ++number) {
      const Piece& piece = pieces_[number];
      if (!piece.is_read || has_rows(piece.axes) || !has_columns(piece.axes)) continue;
      bool alternates = false;
      for (int along = 0; along < rows_; ++along)
        alternates = alternates || (block_[along].extent != none && piece.axes[along] > piece.axes[rows_ + 1]);
      if (alternates) compact_.set(number, stored(read(piece)).id);
    }
  }

  constexpr Size needed_columns(Size end_of_rows) {
    const int columns = rows_ + 1;
    const Size width = MaskedColumns(source_, sizes_, body_, [&](const Piece& piece) {
                         return positions(piece, rows_, end_of_rows);
                       }).width;
    if (width == none) return none;
    for (const Piece& piece : pieces_)
      if (has_columns(piece.axes) && source_[piece.node].shape[piece.axes[columns]] != shape_[columns]) return none;
    const Size padded = sizes_.add(sizes_.maximum(width, Sizes::one), sizes_.constant(column_step - 1));
    return sizes_.minimum(shape_[columns],
                          sizes_.multiply(sizes_.divide(padded, column_step), sizes_.constant(column_step)));
  }

  [[nodiscard]] constexpr IndexMap window_of(const Piece& piece) const {
    IndexMap map = IndexMap::identity(source_[piece.node].shape.rank);
    for (int along = 0; along <= rows_; ++along)
      if (piece.axes[along] != none) map.start[piece.axes[along]] = positions(piece, along, block_[along].first);
    return map;
  }

  [[nodiscard]] constexpr Extents shape_of(const Piece& piece) const {
    Extents shape = source_[piece.node].shape;
    for (int along = 0; along < shape_.rank; ++along)
      if (piece.axes[along] != none && block_[along].extent != none)
        shape[piece.axes[along]] = positions(piece, along, block_[along].extent);
    return shape;
  }

  [[nodiscard]] constexpr Value read(const Piece& piece) const {
    return view(rewriter_.value(piece.node), window_of(piece), shape_of(piece));
  }

  /// Such as the positions of the columns, which each row would otherwise compute again.
  [[nodiscard]] constexpr bool is_same_for_all_rows(const Piece& piece) const {
    const Node& node = source_[piece.node];
    return is_pointwise(node.kind) && !is_floating(node.dtype) && has_columns(piece.axes) && !has_rows(piece.axes);
  }

  /// Whether a piece reduces rows for the sake of small values alone. In memory, it shares the sweep that makes those
  /// rows. Fused into its users, it would read them again.
  [[nodiscard]] constexpr bool is_last_sweep(int number) const {
    const Piece& piece = pieces_[number];
    if (source_[piece.node].kind != Kind::reduce || piece.is_summed) return false;
    Vector<bool> depends(pieces_.size());
    depends[number] = true;
    for (int later = number + 1; later < pieces_.size(); ++later) {
      for (const int operand : pieces_[later].operands) depends[later] |= operand != none && depends[operand];
      if (depends[later] && has_columns(pieces_[later].axes)) return false;
    }
    return true;
  }

  /// Each piece, for the block at hand.
  constexpr Vector<Value> build(bool is_unblocked) {
    Vector<Value> values;
    for (const Piece& piece : pieces_) {
      const bool is_kept = is_unblocked && bulges_.is_wide(piece.node) && piece.axes == bulges_.axes_of(piece.node);
      if (is_kept && unblocked_[piece.node] != none) {
        values.push({&builder_, unblocked_[piece.node]});
      } else if (const int copy = compact_[values.size()]; copy != none) {
        const Extents shape = shape_of(piece);
        values.push(view({&builder_, copy}, IndexMap::identity(shape.rank), shape));
      } else if (piece.is_read || (!is_unblocked && is_same_for_all_rows(piece))) {
        values.push(read(piece));
      } else {
        Node node = rewriter_.translate(piece.node);
        node.shape = shape_of(piece);
        for (int i = 0; i < max_operands && piece.operands[i] != none; ++i)
          node.operands[i] = values[piece.operands[i]].id;
        const Value value = builder_.add(node);
        values.push(!is_unblocked && is_last_sweep(values.size()) ? stored(value) : value);
        if (is_kept) unblocked_.set(piece.node, values[values.size() - 1].id);
      }
    }
    return values;
  }

  const Graph& source_;
  const Bulges& bulges_;
  const Vector<Piece>& pieces_;
  const BlockBody& body_;
  Builder& builder_;
  Rewriter& rewriter_;
  Renaming& unblocked_;
  Sizes& sizes_;
  Extents shape_;  // of the product
  int rows_;       // its axis
  Size is_large_;
  Vector<int> results_;  // among the pieces
  Renaming compact_;     // the copies of pieces
  // A *grain* is the shortest part of an axis that is a whole number of positions in every piece.
  Index common_factors_[max_rank]{};
  BlockRange block_[max_rank]{};  // in grains. Without an extent, it takes the whole axis
};

/// Gathers ends into one body for as long as it can, and holds back the nodes that need them until that is built.
class BulgeBlocker {
 public:
  constexpr BulgeBlocker(const Graph& source, const BulgeLimits& limits)
      : source_(source), limits_(limits), is_pending_(source.nodes.size()) {}

  constexpr Graph run() && {
    for (int id = 0; id < source_.nodes.size(); ++id) visit(id);
    builder_.graph.sizes.has_blocks = true;
    return std::move(builder_.graph);
  }

 private:
  constexpr void visit(int id) {
    const Node& node = source_[id];
    if (!has_value(node) && node.kind != Kind::check) build_body();
    bool waits = false;
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i) waits = waits || is_pending_[node.operands[i]];
    if (!bulges_.is_wide(id) && bulges_.wide_operand(node) != none) {
      if (!body_.add_end(id)) {
        build_body();
        if (!body_.add_end(id)) return copy(id);
      }
    } else if (!waits) {
      return copy(id);
    } else if (!bulges_.is_wide(id)) {
      body_.add_follower(id);
    }
    is_pending_[id] = true;
    pending_.push(id);
    if (node.shape.rank == 0 && source_.sizes.measure_of(id) != none) build_body();
  }

  constexpr void copy(int id) {
    rewriter_.step(id, [&](int /*id*/) { return rewriter_.copy(id); });
  }

  constexpr void build_body() {
    if (pending_.empty()) return;
    rewriter_.step(pending_[0], [&](int /*id*/) {
      BodyBuilder(source_, bulges_, body_, builder_, rewriter_, unblocked_).run(limits_.block_rows);
      return Value{};
    });
    body_.clear();
    for (const int id : pending_) {
      is_pending_[id] = false;
      copy(id);
    }
    pending_.shrink(0);
  }

  const Graph& source_;
  BulgeLimits limits_;
  Builder builder_;
  Rewriter rewriter_ = Rewriter::anew(source_, builder_);
  Bulges bulges_{source_, builder_.graph.sizes, limits_};
  Vector<bool> is_pending_;
  Vector<int> pending_;
  BlockBody body_{source_, builder_.graph.sizes, bulges_, is_pending_};
  Renaming unblocked_;
};

constexpr bool has_bulge(const Graph& graph) {
  if (!Bulges::may_exist(graph, {})) return false;
  Sizes sizes = graph.sizes;
  return Bulges(graph, sizes, {}).any();
}

/// The result needs simplifying. A graph that would then be too large to plan stays as it is.
constexpr Graph block_bulges(const Graph& graph, int most_nodes) {
  if (graph.nodes.size() > most_nodes) return graph;
  Graph blocked = without_dead_code(BulgeBlocker(graph, {}).run());
  if (blocked.nodes.size() > most_nodes) return graph;
  return blocked;
}

}  // namespace weft::detail
