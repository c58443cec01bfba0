// Carries out the matrix products within a kernel.
#pragma once

#include <cstddef>

#include "weft/products/product.hpp"
#include "weft/runtime/team.hpp"
#include "weft/unrolled/size_code.hpp"

namespace weft::detail {

/// The area of a kernel's only product, if threads could make that ahead of the loops, and otherwise `none`.
constexpr int area_made_ahead(const Plan& plan, const Kernel& kernel, const Program& program) {
  int area = none;
  for (const Instruction& instruction : program.instructions) {
    if (instruction.opcode.code != Code::product) continue;
    const Term& term = plan.terms[instruction.term];
    const PanelProduct& product = product_of(plan, term);
    const Sizes& sizes = plan.graph.sizes;
    if (area != none || !kernel.divisible || plan.loops[term.loop].parent != kernel.root ||
        product.columns == Sizes::one || sizes[product.left.offset].loop != none ||
        sizes[product.right.offset].loop != none)
      return none;
    area = instruction.opcode.area;
  }
  return area;
}

inline namespace WEFT_DETAIL_ARCH {

/// An operand of an empty product may have no memory, and so no address at its offset.
template <class T, PanelProduct::Operand M, class Frame>
WEFT_DETAIL_INLINE simd::Matrix<T> matrix_of(const Frame& frame, bool is_empty) {
  constexpr int allocation = Frame::plan.allocation_of[M.node];
  return {static_cast<const T*>(frame.allocations[allocation]) + (is_empty ? 0 : frame.template size<M.offset>()),
          frame.template size<M.row_stride>(), frame.template size<M.column_stride>()};
}

template <class T, PanelProduct P, class Frame>
WEFT_DETAIL_INLINE simd::Product<T> operands_of(const Frame& frame) {
  const Index rows = frame.template size<P.rows>();
  const Index columns = frame.template size<P.columns>();
  const Index depth = frame.template size<P.depth>();
  const bool is_empty = rows == 0 || columns == 0 || depth == 0;
  return {matrix_of<T, P.left>(frame, is_empty), matrix_of<T, P.right>(frame, is_empty), rows, columns, depth, P.skips};
}

constexpr bool is_bare_product(const Plan& plan, const Program& program, const Opcode& opcode) {
  return opcode.code == Code::product && plan.products[program.areas[opcode.area].product].bare_store != none;
}

/// Where a row of a bare product is stored.
template <class T, PanelProduct P, class Frame>
WEFT_DETAIL_INLINE T* bare_destination(Frame& frame, Index row) {
  constexpr Term store = Frame::plan.terms[P.bare_store];
  constexpr int allocation = Frame::plan.allocation_of[store.node];
  constexpr Index row_depth = Frame::plan.graph.sizes[P.row].value;
  frame.counters[row_depth] = row;
  if constexpr (P.columns != Sizes::one) frame.counters[row_depth + 1] = 0;
  return static_cast<T*>(frame.allocations[allocation]) + frame.template size<store.offset>();
}

/// Does the work of the loop around a bare product, for the rows [begin, end). Its area holds no panel.
template <Opcode O, class Frame>
WEFT_DETAIL_INLINE void write_product(Frame& frame, Index begin, Index end) {
  using T = TypeOf<O.dtype>;
  constexpr PanelProduct product = Frame::plan.products[Frame::program.areas[O.area].product];
  if (begin >= end || frame.template size<product.columns>() == 0 || frame.has_product_ahead()) return;
  T* const out = bare_destination<T, product>(frame, begin);
  simd::multiply_rows<T, simd::Native>(operands_of<T, product>(frame), begin, end - begin, out, frame.areas[O.area]);
}

/// A product's area holds its panel, and then the kernel's own scratch.
template <class T>
constexpr Index panel_bytes(Index rows, Index columns) {
  const Index count =
      checked(SizeKind::multiply, rows < PanelProduct::panel_rows ? rows : PanelProduct::panel_rows, columns);
  return (checked(SizeKind::multiply, count, sizeof(T)) / 64 + 1) * 64;
}

template <Opcode O, class Frame>
WEFT_DETAIL_INLINE void fill_panel(Frame& frame) {
  using T = TypeOf<O.dtype>;
  constexpr PanelProduct product = Frame::plan.products[Frame::program.areas[O.area].product];
  static_assert(product.bare_store == none, "a bare product has no panel");
  const Index row = frame.template size<product.row>();
  const Index within = row % PanelProduct::panel_rows;
  const bool has_begun = !Frame::divisible || frame.filled[O.area];
  if ((within != 0 && has_begun) || frame.has_product_ahead()) return;
  const simd::Product<T> whole = operands_of<T, product>(frame);
  // A thread's share of the rows may begin and end within a panel.
  Index end = whole.rows;
  if constexpr (Frame::divisible && (Frame::plan.graph.sizes[product.row].depths >> O.depth & 1U) != 0) {
    Index counters[Frame::depth_count]{};
    counters[O.depth] = frame.share_end;
    end = frame.template size_at<product.row>(counters);
  }
  const Index panel_end = row - within + PanelProduct::panel_rows;
  T* const panel = reinterpret_cast<T*>(frame.areas[O.area]);
  std::byte* const packed = frame.areas[O.area] + panel_bytes<T>(whole.rows, whole.columns);
  T* const first = panel + within * whole.columns;
  frame.filled[O.area] = true;
  if (whole.columns == 0) return;
  if (!has_begun && end <= panel_end) return simd::multiply_rows<T, simd::Native>(whole, row, end - row, first, packed);
  if (!has_begun && row != 0) simd::multiply_panel<T, simd::Native>(whole, 0, 0, panel, packed);
  simd::multiply_panel<T, simd::Native>(whole, row, (end < panel_end ? end : panel_end) - row, first, packed);
}

/// The rows of the product in `AreaNumber`, if it can be made ahead, and otherwise 0.
template <class Source, int Number, int AreaNumber>
WEFT_DETAIL_INLINE Index rows_ahead([[maybe_unused]] const Index* slots) {
  if constexpr (AreaNumber == none) {
    return 0;
  } else {
    constexpr Area area = program_of<Source, Number>.areas[AreaNumber];
    constexpr PanelProduct product = plan_of<Source>.products[area.product];
    const Index rows = size_value<Source, product.rows>(slots);
    const bool is_wide = simd::is_wide_product<TypeOf<area.dtype>, simd::Native>(
        size_value<Source, product.columns>(slots), size_value<Source, product.depth>(slots));
    return is_wide && rows <= PanelProduct::panel_rows ? rows : 0;
  }
}

/// Makes one thread's share of the columns. All threads use the panel of the first.
template <int AreaNumber, class Frame>
WEFT_DETAIL_INLINE void make_ahead(Frame& frame) {
  constexpr Area area = Frame::program.areas[AreaNumber];
  constexpr PanelProduct product = Frame::plan.products[area.product];
  using T = TypeOf<area.dtype>;
  const simd::Product<T> whole = operands_of<T, product>(frame);
  std::byte* scratch = frame.areas[AreaNumber];
  T* out = nullptr;
  if constexpr (product.bare_store == none) {
    out = reinterpret_cast<T*>(scratch - frame.share->scratch_offset);
    scratch += panel_bytes<T>(whole.rows, whole.columns);
  } else {
    out = bare_destination<T, product>(frame, 0);
  }
  simd::multiply_columns<T, simd::Native>(whole, frame.share->task, frame.share->tasks, out, scratch);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
