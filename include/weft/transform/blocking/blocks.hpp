// What the blocking passes share: how many rows make a block, and the loop that fills arrays one block at a time.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/regions.hpp"

namespace weft::detail {

/// For each node, how often others use it. A loop's results count for its `end`.
constexpr Vector<int> count_uses(const Graph& graph) {
  Vector<int> uses(graph.nodes.size());
  for (const Node& node : graph.nodes)
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i) ++uses[node.operands[i]];
  return uses;
}

struct BlockSize {
  Size rows;
  Size count;  // of whole blocks
};

/// Blocks of at most `bytes`, unless `fewest` rows are more. A size divides only by constants, so this chooses among a
/// few.
constexpr BlockSize blocks_of(Sizes& sizes, Size rows, Size row_bytes, Index bytes, Index fewest) {
  BlockSize chosen{sizes.constant(fewest), sizes.divide(rows, fewest)};
  for (Index each = 4 * fewest; each <= 256 * fewest; each *= 4) {
    const Size fits = sizes.less(row_bytes, sizes.constant(bytes / each + 1));
    const Size count = sizes.divide(rows, each);
    chosen = {sizes.choose(fits, sizes.constant(each), chosen.rows), sizes.choose(fits, count, chosen.count)};
  }
  return chosen;
}

/// Some consecutive positions along an axis.
struct BlockRange {
  Size first = Sizes::zero, extent = none;
};

/// A loop whose state is the arrays that it fills. Build its body, `write` to the arrays, and `close` it.
class BlockLoop {
 public:
  Vector<Value> arrays;  // as they are at this point

  constexpr BlockLoop(Builder& builder, Size count, Vector<Value> initial)
      : arrays(std::move(initial)), sizes_(builder.graph.sizes), loop_(builder, count) {
    for (Value& array : arrays) carries_.push(array = loop_.carry(array));
  }

  [[nodiscard]] constexpr Size iteration() const { return loop_.iteration(); }

  /// This iteration's block. All have one extent, so that their memory is known on entry. So the last may overlap the
  /// one before it, and write the same values there.
  [[nodiscard]] constexpr BlockRange overlapping(Size total, Size height) const {
    const Size extent = sizes_.minimum(height, total);
    return {sizes_.minimum(sizes_.multiply(iteration(), height), sizes_.subtract(total, extent)), extent};
  }

  constexpr void write(int number, int axis, Size first, Value block) {
    arrays[number] = update(arrays[number], offset_along(block.rank(), axis, first), block);
  }

  /// Returns the filled arrays.
  constexpr Vector<Value> close() {
    for (int i = 0; i < arrays.size(); ++i) loop_.next(carries_[i], arrays[i]);
    loop_.close();
    for (int i = 0; i < arrays.size(); ++i) arrays[i] = loop_.result(carries_[i]);
    return std::move(arrays);
  }

 private:
  Sizes& sizes_;
  LoopBuilder loop_;
  Vector<Value> carries_;
};

}  // namespace weft::detail
