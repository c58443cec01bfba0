// How many rows make a block that fits a cache.
#pragma once

#include "weft/graph/sizes.hpp"

namespace weft::detail {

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

}  // namespace weft::detail
