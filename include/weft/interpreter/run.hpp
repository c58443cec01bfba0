// What the threads that run a kernel have in common, and how much scratch memory its buffers take.
#pragma once

#include <algorithm>
#include <cstdint>

#include "weft/interpreter/bounds.hpp"
#include "weft/unrolled/program.hpp"

namespace weft::detail {

/// One run of a kernel, as all its threads see it.
struct TileRun {
  const TileProgram& program;
  const Index* sizes;
  const Memory* homes;

  static Index whole_lines(Index bytes) { return checked(SizeKind::add, bytes, 63) / 64 * 64; }

  [[nodiscard]] Index panel_bytes(const TileBuffer& buffer) const {
    const Index rows = std::clamp<Index>(sizes[program.products[buffer.index].plan.rows], 0, PanelProduct::panel_rows);
    return whole_lines(checked(SizeKind::multiply, rows, bytes_from(buffer.dtype, buffer.shape, sizes)));
  }

  [[nodiscard]] Index area_bytes(const TileBuffer& buffer) const {
    if (buffer.role == TileBuffer::node_home) return 0;
    if (buffer.role != TileBuffer::panel) return whole_lines(bytes_from(buffer.dtype, buffer.shape, sizes));
    const TileProduct& product = program.products[buffer.index];
    const auto extent = [&](Size size) { return std::max<Index>(sizes[size], 0); };
    const Index rows = extent(product.plan.rows);
    const Index columns = extent(product.plan.columns);
    const Index depth = extent(product.plan.depth);
    // A broadcast operand can be larger than any memory. This raises the error before `scratch_bytes` overflows.
    checked(SizeKind::multiply, checked(SizeKind::multiply, 64, std::max({rows, columns, Index{1}})),
            checked(SizeKind::add, depth, 64));
    return checked(SizeKind::add, panel_bytes(buffer), whole_lines(product.code->scratch_bytes(rows, columns, depth)));
  }

  /// The totals of all parts of the outermost loops.
  [[nodiscard]] Index totals_bytes() const {
    return program.phases == 0 ? 0 : program.reductions.size() * Parts::most * Index{sizeof(std::uint64_t)};
  }
};

}  // namespace weft::detail
