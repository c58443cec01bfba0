// Matrix products of float and double, a panel of rows at a time: picks the kernel that suits the shape and strides.
#pragma once

#include <concepts>
#include <cstddef>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/products/dots.hpp"
#include "weft/products/lanes.hpp"
#include "weft/products/matrix.hpp"
#include "weft/products/micro_kernels.hpp"
#include "weft/products/skips.hpp"

namespace weft::detail::simd {

/// Up to this many rows, each element of `right` is used too few times to repay a copy.
inline constexpr Index few_rows = 12;

/// From this depth on, one column of results is small beside `left`. If that is transposed, the first panel computes
/// them all, since each would read only a few cache lines from a page.
inline constexpr Index deep = 64;

/// The size of the `scratch` that `multiply_panel` needs, whatever the strides. It never shrinks as a size grows.
template <std::floating_point T, class Arch>
constexpr Index product_scratch_bytes(Index rows, Index columns, Index depth) {
  if (rows == 0 || columns == 0) return 0;
  const Index copy = columns == 1 ? depth : TiledProduct<T, Arch>::packed_size(columns, depth);
  return (depth >= deep && rows > copy ? rows : copy) * Index{sizeof(T)};
}

template <class T, class Arch>
[[gnu::noinline]] void run_panel(const Product<T>& p, Index first_row, Index row_count, T* panel, T* scratch,
                                 Packing packing);

/// One call of `multiply_panel`, and the ways to carry it out.
template <class T, class Arch>
struct PanelCall {
  using Tiles = TiledProduct<T, Arch>;
  using Dots = DotProducts<T, Arch>;
  using Lanes = LaneProducts<T, Arch>;
  static constexpr Index lanes = Tiles::lanes;
  static constexpr Index bytes = sizeof(T);
  static constexpr Index l1_bytes = 32768;

  /// Whether adding up the lanes of each dot product, which costs about ten steps, beats the lanes that tiles would
  /// leave empty. A step of a tile takes as long as 1.3 multiplications for each row with one register, and 2 with two.
  static constexpr bool suits_dots(Index columns, Index depth) {
    if (columns >= 2 * lanes) return false;
    return columns == 1 || 15 * columns * (depth + 10 * lanes) < (columns > lanes ? 24 : 16) * lanes * depth;
  }

  /// Whether a copy of `right` would be used too little, or gain nothing as it stays in L1 or lies as its copy would.
  static constexpr bool suits_in_place(const Product<T>& p) {
    const Index span = p.depth * (p.right.row_stride < 0 ? -p.right.row_stride : p.right.row_stride) * bytes;
    const bool is_one_strip = p.columns <= Tiles::strip_columns && p.right.row_stride == p.columns;
    return p.columns == 1 ||
           (p.right.column_stride == 1 && (p.rows <= few_rows || span <= l1_bytes / 2 || is_one_strip));
  }

  /// The depth of the blocks in which to read a matrix where it lies. Across a large one, shallow blocks make a few
  /// long streams that the prefetcher can follow. Their number is bounded, as their sums are added one after another.
  static constexpr Index step_for(Index columns, Index depth) {
    return columns * bytes >= 512 && columns * depth * bytes > l1_bytes && depth <= 4096 ? 8 : Tiles::block_depth;
  }

  /// For few columns, and a `left` whose rows are contiguous.
  [[gnu::noinline]] static void by_dots(const Product<T>& p, Index first_row, Index row_count, T* panel, T* scratch,
                                        Packing packing) {
    const Matrix<T> left = p.left.from(first_row, 0);
    typename Dots::Vectors few{p.right.data, p.right.column_stride, p.columns, 1};
    if (p.right.row_stride != 1) {
      if (packing != Packing::done) copy_matrix<Arch>(p.right.transposed(), p.columns, p.depth, scratch, p.depth);
      few = {scratch, p.depth, p.columns, 1};
    }
    if (p.rows * p.columns >= 4)
      return Dots::multiply({left.data, left.row_stride, row_count, p.columns}, few, p.depth, panel);
    for (Index i = 0; i < row_count; ++i)
      for (Index j = 0; j < p.columns; ++j)
        *panel++ = Dots::single(left.from(i, 0).data, few.data + j * few.stride, p.depth);
  }

  /// The transpose of some rows of the product.
  WEFT_DETAIL_INLINE static Product<T> transposed(const Product<T>& p, Index first_row, Index row_count) {
    return {p.right.transposed(), p.left.from(first_row, 0).transposed(), p.columns, row_count, p.depth};
  }

  /// For few columns, and a `left` whose columns are contiguous: the transposed result has rows that fill registers.
  [[gnu::noinline]] static void by_transpose(const Product<T>& p, Index first_row, Index row_count, T* panel) {
    constexpr Index rows_at_once = 16 * lanes;
    T turned[rows_at_once * 2 * lanes];
    for (Index row = 0; row < row_count; row += rows_at_once) {
      const Index count = at_most(row_count - row, rows_at_once);
      Tiles::in_place(transposed(p, first_row + row, count), turned, count, step_for(p.rows, p.depth));
      copy_matrix<Arch, T>({turned, 1, count}, count, p.columns, panel + row * p.columns, p.columns);
    }
  }

  /// For one row that fits two registers. Both ways give the same bits.
  WEFT_DETAIL_INLINE static void short_row(const Product<T>& p, Index row_count, T* out) {
    if (p.columns <= lanes)
      Tiles::template lone_tile<1, 1>(p, 0, row_count, out);
    else
      Tiles::template lone_tile<1, 2>(p, 0, row_count, out);
  }

  /// For one column, and a `left` whose columns are contiguous: as a row, the result has the same memory.
  [[gnu::noinline]] static void as_row(const Product<T>& p, Index first_row, Index row_count, T* panel, T* scratch,
                                       Packing packing) {
    const auto compute = [&](Index row, Index count, T* out) {
      if (count > 0) Tiles::in_place(transposed(p, row, count), out, count, step_for(p.rows, p.depth));
    };
    if (packing == Packing::in_passing || p.depth < deep) return compute(first_row, row_count, panel);
    if (packing == Packing::to_keep) compute(0, p.rows, scratch);
    copy_matrix<Arch, T>({scratch + first_row, 0, 1}, 1, row_count, panel, 0);
  }

  /// Computes `part`, which is some rows and columns of `whole`, into rows as long as those of `whole`.
  WEFT_DETAIL_INLINE static void in_general(const Product<T>& whole, const Product<T>& part, T* out, T* scratch,
                                            Packing packing) {
    const auto& [left, right, rows, columns, depth, skips] = whole;
    if (left.column_stride == 1 && right.row_stride == 1 && rows <= few_rows && depth >= 8 * rows)
      Dots::multiply({part.right.data, right.column_stride, part.columns, 1},
                     {part.left.data, left.row_stride, part.rows, columns}, depth, out);
    else if (suits_in_place(whole) && rows > 2 && rows <= few_rows && rows * columns * bytes > l1_bytes)
      Tiles::in_place_by_chunks(part, out, columns, step_for(columns, depth));
    else if (suits_in_place(whole))
      Tiles::in_place(part, out, columns, step_for(columns, depth));
    else
      Tiles::packed(part, out, columns, scratch, packing);
  }

  /// Each choice looks at the whole product, never at the panel.
  WEFT_DETAIL_INLINE static void run(const Product<T>& p, Index first_row, Index row_count, T* panel, T* scratch,
                                     Packing packing) {
    const auto& [left, right, rows, columns, depth, skips] = p;
    if (depth == 0) {
      for (Index i = 0; i < row_count * columns; ++i) panel[i] = 0;
    } else if (depth <= 8 && rows <= 4 && columns <= lanes && right.column_stride == 1) {
      if (rows == 1)
        Tiles::template shallow_tile<1, 1>(p, first_row, row_count, panel);
      else
        Tiles::template shallow_tile<4, 1>(p, first_row, row_count, panel);
    } else if (columns == 1 && left.row_stride == 1 && rows > 1) {
      if (rows > 2 * lanes)
        as_row(p, first_row, row_count, panel, scratch, packing);
      else if (row_count > 0)
        short_row(transposed(p, first_row, row_count), 1, panel);
    } else if (columns == 1 && Lanes::suits(p)) {
      Lanes::multiply(p, first_row, row_count, panel);
    } else if (columns > 1 && right.column_stride == 1 && rows <= 4 && columns <= (rows == 1 ? 2 : 1) * lanes) {
      if (rows == 1)
        short_row(p, row_count, panel);
      else
        Tiles::template lone_tile<4, 1>(p, first_row, row_count, panel);
    } else if (left.column_stride == 1 && suits_dots(columns, depth)) {
      by_dots(p, first_row, row_count, panel, scratch, packing);
    } else if (left.row_stride == 1 && rows >= 2 * lanes && columns < 2 * lanes && columns != lanes) {
      by_transpose(p, first_row, row_count, panel);
    } else {
      in_general(p, p.rows_from(first_row, row_count), panel, scratch, packing);
    }
  }

  WEFT_DETAIL_INLINE static void run_and_mend(const Product<T>& p, Index first_row, Index row_count, T* panel,
                                              std::byte* scratch, Packing packing) {
    const bool skips = p.skips >= 0 && p.depth > 0;  // Here the compiler can still see a constant.
    run_panel<T, Arch>(p, first_row, row_count, panel, reinterpret_cast<T*>(scratch), packing);
    if (skips) skip_zeros<T, Arch>(p.rows_from(first_row, row_count), panel, p.columns);
  }
};

template <class T, class Arch>
void run_panel(const Product<T>& p, Index first_row, Index row_count, T* panel, T* scratch, Packing packing) {
  PanelCall<T, Arch>::run(p, first_row, row_count, panel, scratch, packing);
}

/// Writes `row_count` rows of the product, from `first_row` on, densely into `panel`. The bits of an element do not
/// depend on how the rows are split into panels.
///
/// `scratch` is 64-byte aligned, and serves all the panels of one product. The call with `first_row == 0` comes first,
/// and is the only one to write it, even if it has no rows; the others may follow in any order or at the same time.
template <std::floating_point T, class Arch>
WEFT_DETAIL_INLINE void multiply_panel(const Product<T>& product, Index first_row, Index row_count, T* panel,
                                       std::byte* scratch) {
  if (first_row == product.rows || product.columns == 0) return;
  const Packing packing = first_row > 0              ? Packing::done
                          : row_count < product.rows ? Packing::to_keep
                                                     : Packing::in_passing;
  PanelCall<T, Arch>::run_and_mend(product, first_row, row_count, panel, scratch, packing);
}

/// The same with `scratch` to itself, so that it needs no earlier call and serves no later one. It must
/// have some rows and columns to write.
template <std::floating_point T, class Arch>
WEFT_DETAIL_INLINE void multiply_rows(const Product<T>& product, Index first_row, Index row_count, T* out,
                                      std::byte* scratch) {
  PanelCall<T, Arch>::run_and_mend(product, first_row, row_count, out, scratch, Packing::in_passing);
}

/// Writes share `task` of `tasks` of the columns to their places in the dense `out`, with the bits that
/// `multiply_panel` gives. It takes a product that `is_wide_product`. Each share needs a `scratch` of its own.
template <std::floating_point T, class Arch>
[[gnu::noinline]] void multiply_columns(const Product<T>& p, Index task, Index tasks, T* out, std::byte* scratch) {
  const auto [begin, end] = share_of_columns(p.columns, task, tasks);
  if (begin >= end) return;
  const Product<T> part{p.left, p.right.from(0, begin), p.rows, end - begin, p.depth, p.skips};
  PanelCall<T, Arch>::in_general(p, part, out + begin, reinterpret_cast<T*>(scratch), Packing::in_passing);
  if (p.skips >= 0) skip_zeros<T, Arch>(part, out + begin, p.columns);
}

// What weft::prebuilt holds: the entry points, none of which is inline.
#ifdef WEFT_DETAIL_EXTERN_PRODUCTS
#define WEFT_DETAIL_PRODUCTS_OF(T)                                                                                  \
  WEFT_DETAIL_EXTERN_PRODUCTS template void run_panel<T, Native>(const Product<T>&, Index, Index, T*, T*, Packing); \
  WEFT_DETAIL_EXTERN_PRODUCTS template void multiply_columns<T, Native>(const Product<T>&, Index, Index, T*,        \
                                                                        std::byte*);                                \
  WEFT_DETAIL_EXTERN_PRODUCTS template void skip_zeros<T, Native>(const Product<T>&, T*, Index)
WEFT_DETAIL_PRODUCTS_OF(float);
WEFT_DETAIL_PRODUCTS_OF(double);
#undef WEFT_DETAIL_PRODUCTS_OF
#endif

}  // namespace weft::detail::simd
