// Carries out the matrix products within a kernel.
#pragma once

#include <cstddef>

#include "weft/products/table.hpp"
#include "weft/runtime/team.hpp"
#include "weft/unrolled/size_code.hpp"

namespace weft::detail {

/// Whether a kernel has products, and threads could make them all ahead of the loops.
constexpr bool can_make_ahead(const Plan& plan, const Kernel& kernel) {
  bool has_product = false;
  for (int id = kernel.first_term; kernel.divisible && !plan.products.empty() && id < kernel.end_term; ++id) {
    const Term& term = plan.terms[id];
    if (term.kind != TermKind::product) continue;
    const PanelProduct& product = product_of(plan, term);
    const Sizes& sizes = plan.graph.sizes;
    if (plan.loops[term.loop].parent != kernel.root || product.columns == Sizes::one ||
        sizes[product.left.offset].loop != none || sizes[product.right.offset].loop != none)
      return false;
    has_product = true;
  }
  return has_product;
}

inline namespace WEFT_DETAIL_ARCH {

/// An operand of an empty product may have no memory, and so no address at its offset.
template <class T, PanelProduct::Operand M, class Frame>
WEFT_DETAIL_INLINE simd::Matrix<T> matrix_of(const Frame& frame, bool is_empty) {
  constexpr int allocation = Frame::plan.allocation_of[M.node];
  return {static_cast<const T*>(frame.allocations[allocation]) + (is_empty ? 0 : frame.template size<M.offset>()),
          frame.template size<M.strides.at[0]>(), frame.template size<M.strides.at[1]>()};
}

template <class T, PanelProduct P, class Frame>
WEFT_DETAIL_INLINE simd::Product<T> operands_of(const Frame& frame) {
  const Index rows = frame.template size<P.rows>();
  const Index columns = frame.template size<P.columns>();
  const Index depth = frame.template size<P.depth>();
  const bool is_empty = rows == 0 || columns == 0 || depth == 0;
  return {matrix_of<T, P.left>(frame, is_empty), matrix_of<T, P.right>(frame, is_empty), rows, columns, depth, P.skips};
}

template <PanelProduct::Operand M, class Frame, int... Axis>
WEFT_DETAIL_INLINE ProductOperand operand_of([[maybe_unused]] const Frame& frame, [[maybe_unused]] bool is_empty,
                                             std::integer_sequence<int, Axis...> /*axes*/) {
  if constexpr (M.node == none) {
    return {};
  } else {
    constexpr int allocation = Frame::plan.allocation_of[M.node];
    constexpr Index bytes = bytes_of(Frame::plan.graph[M.node].dtype);
    return {static_cast<const std::byte*>(frame.allocations[allocation]) +
                (is_empty ? 0 : frame.template size<M.offset>() * bytes),
            {frame.template size<M.extents.at[Axis]>()...},
            {frame.template size<M.strides.at[Axis]>()...}};
  }
}

template <IndexMap Map, Extents Shape, class Frame, int... W, int... Axis>
WEFT_DETAIL_INLINE WindowMap window_map_of([[maybe_unused]] const Frame& frame,
                                           std::integer_sequence<int, W...> /*windows*/,
                                           std::integer_sequence<int, Axis...> /*array*/) {
  return {Map.start.rank,
          {Map.axis.at[W]...},
          {frame.template size<Shape.at[W]>()...},
          {frame.template size<Map.step.at[W]>()...},
          {frame.template size<Map.start.at[Axis]>()...}};
}

template <PanelProduct P, class Frame>
WEFT_DETAIL_INLINE ProductCall call_of(const Frame& frame) {
  const Index rows = frame.template size<P.rows>();
  const Index columns = frame.template size<P.columns>();
  const Index depth = frame.template size<P.depth>();
  const bool is_empty = rows == 0 || columns == 0 || depth == 0;
  return {
      P.form,
      operand_of<P.left>(frame, is_empty, Upto<P.left.extents.rank>{}),
      operand_of<P.right>(frame, is_empty, Upto<P.right.extents.rank>{}),
      operand_of<P.scales>(frame, is_empty, Upto<P.scales.extents.rank>{}),
      rows,
      columns,
      depth,
      P.skips,
      window_map_of<P.window_map, P.window_shape>(frame, Upto<P.window_shape.rank>{}, Upto<P.window_map.start.rank>{})};
}

/// As `ProductCode::rows`. A plain product is inlined, since a small one takes only nanoseconds.
template <bool IsPanel, PanelProduct P, class Frame, class T>
WEFT_DETAIL_INLINE void make_rows(const Frame& frame, Index first, Index count, T* out, std::byte* scratch) {
  if constexpr (!P.form.is_plain()) {
    constexpr const ProductCode& code = simd::product_code<P.form, simd::Native>;
    code.rows(code, call_of<P>(frame), first, count, reinterpret_cast<std::byte*>(out), scratch, IsPanel);
  } else if constexpr (IsPanel) {
    simd::multiply_panel<T, simd::Native>(operands_of<T, P>(frame), first, count, out, scratch);
  } else {
    simd::multiply_rows<T, simd::Native>(operands_of<T, P>(frame), first, count, out, scratch);
  }
}

/// As `ProductCode::scratch_bytes`.
template <class Source, PanelProduct P>
WEFT_DETAIL_INLINE Index scratch_of_product(const Index* slots, Index rows, Index columns, Index depth) {
  if constexpr (P.form.is_plain()) {
    return simd::product_scratch_bytes<TypeOf<P.form.type>, simd::Native>(rows, columns, depth);
  } else {
    ProductCall call{
        .form = P.form, .left = {}, .right = {}, .scales = {}, .rows = rows, .columns = columns, .depth = depth};
    const Dims left = shape_value<Source, P.left.extents>(slots);
    const Dims right = shape_value<Source, P.right.extents>(slots);
    for (int axis = 0; axis < ProductOperand::most_axes; ++axis) {
      call.left.extents[axis] = left.at[axis];
      call.right.extents[axis] = right.at[axis];
    }
    return simd::product_code<P.form, simd::Native>.scratch_bytes(call);
  }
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
  make_rows<false, product>(frame, begin, end - begin, out, frame.areas[O.area]);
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
  const Index rows = frame.template size<product.rows>();
  const Index columns = frame.template size<product.columns>();
  // A thread's share of the rows may begin and end within a panel.
  Index end = rows;
  if constexpr (Frame::divisible && (Frame::plan.graph.sizes[product.row].depths >> O.depth & 1U) != 0) {
    Index counters[Frame::depth_count]{};
    counters[O.depth] = frame.share_end;
    end = frame.template size_at<product.row>(counters);
  }
  const Index panel_end = row - within + PanelProduct::panel_rows;
  T* const panel = reinterpret_cast<T*>(frame.areas[O.area]);
  std::byte* const packed = frame.areas[O.area] + panel_bytes<T>(rows, columns);
  T* const first = panel + within * columns;
  frame.filled[O.area] = true;
  if (columns == 0) return;
  if (!has_begun && end <= panel_end) return make_rows<false, product>(frame, row, end - row, first, packed);
  if (!has_begun && row != 0) make_rows<true, product>(frame, 0, 0, panel, packed);
  make_rows<true, product>(frame, row, (end < panel_end ? end : panel_end) - row, first, packed);
}

/// Whether an area's product, if it has one, suits being made ahead. `most` gains its rows.
template <class Source, Area A>
WEFT_DETAIL_INLINE bool suits_ahead([[maybe_unused]] const Index* slots, [[maybe_unused]] Index& most) {
  if constexpr (A.product == none) {
    return true;
  } else {
    constexpr PanelProduct product = plan_of<Source>.products[A.product];
    if constexpr (!product.form.is_plain())
      if (simd::product_code<product.form, simd::Native>.columns == nullptr) return false;
    const Index rows = size_value<Source, product.rows>(slots);
    most = rows > most ? rows : most;
    return rows > 0 && rows <= PanelProduct::panel_rows &&
           is_wide_product(size_value<Source, product.columns>(slots), size_value<Source, product.depth>(slots));
  }
}

/// The most rows that a kernel's products have, if they can be made ahead, and otherwise 0.
template <class Source, int Number, int... A>
WEFT_DETAIL_INLINE Index rows_ahead([[maybe_unused]] const Index* slots, std::integer_sequence<int, A...> /*areas*/) {
  Index most = 0;
  if constexpr (can_make_ahead(plan_of<Source>, plan_of<Source>.kernels[Number]))
    if (!(suits_ahead<Source, program_of<Source, Number>.areas[A]>(slots, most) && ...)) return 0;
  return most;
}

/// Makes one thread's share of the columns. All threads use the panel of the first.
template <int AreaNumber, class Frame>
WEFT_DETAIL_INLINE void make_ahead(Frame& frame) {
  constexpr Area area = Frame::program.areas[AreaNumber];
  constexpr PanelProduct product = Frame::plan.products[area.product];
  using T = TypeOf<area.dtype>;
  std::byte* scratch = frame.areas[AreaNumber];
  T* out = nullptr;
  if constexpr (product.bare_store == none) {
    out = reinterpret_cast<T*>(scratch - frame.share->scratch_offset);
    scratch += panel_bytes<T>(frame.template size<product.rows>(), frame.template size<product.columns>());
  } else {
    out = bare_destination<T, product>(frame, 0);
  }
  const Share& share = *frame.share;
  if constexpr (product.form.is_plain()) {
    simd::multiply_columns<T, simd::Native>(operands_of<T, product>(frame), share.task, share.tasks, out, scratch);
  } else {
    constexpr const ProductCode& code = simd::product_code<product.form, simd::Native>;
    code.columns(code, call_of<product>(frame), share.task, share.tasks, reinterpret_cast<std::byte*>(out), scratch);
  }
}

/// In the phase for products, makes an area's. In the others, points the area at the panel that was made.
template <int AreaNumber, class Frame>
WEFT_DETAIL_INLINE void work_ahead([[maybe_unused]] Frame& frame) {
  if constexpr (Frame::program.areas[AreaNumber].product != none) {
    if (frame.share->phase == Share::ahead)
      make_ahead<AreaNumber>(frame);
    else
      frame.areas[AreaNumber] -= frame.share->scratch_offset;
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
