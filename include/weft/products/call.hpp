// A matrix product as the planner describes it, and as both engines hand it to the kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/base/dtype.hpp"
#include "weft/base/shape.hpp"
#include "weft/base/vector.hpp"

namespace weft::detail {

/// What the axes of an operand mean. Its *lines* are the rows of a left operand, and the columns of a right one.
enum class OperandLayout : std::uint8_t {
  matrix,   // [rows, columns], of the product's own type, or of bytes if that is int32
  blocks,   // [strips, lines in a strip, blocks of depth, depth in a block]. They may reach beyond the product
  nibbles,  // the same, but each element is an int32 with eight signed numbers along the depth, the first at the top
  windows,  // an array of the product's own type. A `WindowMap` gives a left operand with a window of it in each row
  turned_windows,  // the same with one in each column
  depthwise,  // windows whose last axis has the columns. Each column of the result takes only its own elements of them
};

/// The lines in a strip, unless there is only one. It is a multiple of every kernel's width, so no processor has its
/// own.
inline constexpr Index strip_lines = 64;
inline constexpr Index nibbles_in_word = 8;

/// What picks the kernels. It is small enough for the `bits` of a node.
struct ProductForm {
  struct Operand {
    OperandLayout layout = OperandLayout::matrix;
    DType type = DType::boolean;
    /// Whether each element is first multiplied by one of the scales, which have the operand's axes, and are the same
    /// throughout a block of depth. Only one operand can be.
    bool is_scaled = false;
  };
  Operand left, right;
  DType scale_type = DType::boolean;
  DType type = DType::boolean;  // of the sums

  [[nodiscard]] constexpr bool multiplies_bytes() const { return type == DType::i32; }
  [[nodiscard]] constexpr bool is_plain() const {
    return !multiplies_bytes() && left.layout == OperandLayout::matrix && right.layout == OperandLayout::matrix;
  }
  [[nodiscard]] constexpr bool has_windows() const { return left.layout >= OperandLayout::windows; }
  [[nodiscard]] constexpr bool has_scales() const { return left.is_scaled || right.is_scaled; }
};

/// Strides count elements, and may be zero or negative.
struct ProductOperand {
  static constexpr int most_axes = 6;

  const std::byte* data = nullptr;
  Index extents[most_axes]{};
  Index strides[most_axes]{};
};

/// Where windows lie in an array, beyond whose edges they find zeros. Position p along axis w adds `p * steps[w]` to
/// the array's axis `axis[w]`. The first `side` axes choose a window, and the others a place in it.
struct WindowMap {
  static constexpr int side = 4;

  int rank = 0;  // of the array
  int axis[2 * side]{};
  Index extents[2 * side]{}, steps[2 * side]{};
  Index starts[ProductOperand::most_axes]{};

  /// Whether it has so many windows and places, and no position overflows.
  [[nodiscard]] constexpr bool suits(const ProductOperand& array, Index windows, Index places) const {
    if (windows == 0 || places == 0) return true;
    constexpr double most = 0x1p60;
    const auto size = [](Index value) { return value < 0 ? -static_cast<double>(value) : static_cast<double>(value); };
    double counts[]{1, 1};
    double reach = 0;
    for (int a = 0; a < rank; ++a) reach += size(starts[a]) * (size(array.strides[a]) + 1);
    for (int w = 0; w < 2 * side; ++w) {
      counts[w / side] *= extents[w] < 0 ? most : size(extents[w]);
      if (axis[w] != none) reach += size(extents[w]) * size(steps[w]) * (size(array.strides[axis[w]]) + 1);
    }
    return reach < most && counts[0] == size(windows) && counts[1] == size(places);
  }
};

struct ProductCall {
  ProductForm form;
  ProductOperand left, right, scales;
  Index rows = 0, columns = 0, depth = 0;
  int skips = none;  // if 0 or 1, the terms in which `left` or `right` is 0 are left out
  WindowMap windows{};
};

/// Whether the strips and the blocks of an operand cover so many lines and so much depth.
constexpr bool covers(const ProductForm::Operand& form, const ProductOperand& operand, Index lines, Index depth) {
  if (form.layout == OperandLayout::matrix || lines == 0 || depth == 0) return true;
  const auto& [strips, width, blocks, block, unused_a, unused_b] = operand.extents;
  const Index fields = form.layout == OperandLayout::nibbles ? nibbles_in_word : 1;
  return width > 0 && block > 0 && (strips == 1 || width == strip_lines) && (lines - 1) / width < strips &&
         (depth - 1) / fields / block < blocks;
}

/// The kernels for one form. Results are dense, and their bits do not depend on how the work is split. Scratch memory
/// is aligned to 64 bytes.
struct ProductCode {
  /// Writes `row_count` rows from `first_row` on. If `is_panel`, the scratch memory serves all the rows of one product,
  /// and a call with `first_row == 0` comes first, even if it has no rows.
  void (*rows)(const ProductCode&, const ProductCall&, Index first_row, Index row_count, std::byte* out,
               std::byte* scratch, bool is_panel) = nullptr;
  /// Writes share `task` of `tasks` of the columns to their places in `out`. It is null if the form has no such kernel.
  void (*columns)(const ProductCode&, const ProductCall&, Index task, Index tasks, std::byte* out,
                  std::byte* scratch) = nullptr;
  /// It looks at extents only, and never shrinks as one grows.
  Index (*scratch_bytes)(const ProductCall&) = nullptr;
  /// Whether the operands' extents cover the product. A graph from a file can ask for anything.
  bool (*fits)(const ProductCall&) = nullptr;
  const void* readers[2]{};  // of the operands, where the kernels serve several forms
};

/// Some of a product's rows, columns or depth.
struct IndexRange {
  Index begin, end;
};

/// The columns that fall to share `task` of `tasks`, which are whole strips.
constexpr IndexRange share_of_columns(Index columns, Index task, Index tasks) {
  const Index strips = (columns + strip_lines - 1) / strip_lines;
  const Index end = strips * (task + 1) / tasks * strip_lines;
  return {strips * task / tasks * strip_lines, end < columns ? end : columns};
}

/// Whether a product has enough columns for threads to share, and enough depth to repay it.
constexpr bool is_wide_product(Index columns, Index depth) { return depth >= 64 && columns >= 4 * strip_lines; }

}  // namespace weft::detail
