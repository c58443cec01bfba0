// Proves, before a kernel runs, that each of its accesses stays inside its buffer.
#pragma once

#include <cstddef>

#include "weft/interpreter/program.hpp"

namespace weft::detail {

/// The memory of a home, and how much of it may be used.
struct Memory {
  std::byte* data = nullptr;
  Index bytes = 0;
};

/// Every address is linear in the counters, so its extremes decide. Indices are checked as they are computed.
inline void expect_in_bounds(const Plan& plan, const TileProgram& program, const Index* sizes, const Memory* homes) {
  const auto count_of = [&](const TileAccess& access) {
    const TileBuffer& buffer = program.buffers[access.buffer];
    const Index count = bytes_from(DType::u8, buffer.shape, sizes);
    if (buffer.role == TileBuffer::node_home &&
        checked(SizeKind::multiply, count, bytes_of(buffer.dtype)) > homes[buffer.index].bytes)
      refuse_access();
    return count;
  };
  for (const TileInstruction& instruction : program.instructions) {
    if (instruction.code == TileCode::product) {
      const TileProduct& product = program.products[instruction.item];
      if (!product.row.ever_runs(plan, sizes)) continue;
      const PanelProduct& shape = product.plan;
      if (sizes[shape.columns] < 0 || sizes[shape.depth] < 0) refuse_access();
      const auto expect_matrix = [&](int access, const PanelProduct::Operand& matrix, Size rows, Size columns) {
        Reach(program.accesses[access].offset, sizes)
            .add(sizes[matrix.row_stride], sizes[rows])
            .add(sizes[matrix.column_stride], sizes[columns])
            .expect_below(count_of(program.accesses[access]));
      };
      expect_matrix(product.left, shape.left, shape.rows, shape.depth);
      expect_matrix(product.right, shape.right, shape.depth, shape.columns);
      Reach(product.row, sizes).expect_below(sizes[shape.rows]);
    } else if (instruction.access != none && instruction.code != TileCode::compute) {
      const TileAccess& access = program.accesses[instruction.access];
      if (!access.offset.ever_runs(plan, sizes)) continue;
      Reach reach(access.offset, sizes);  // This alone shows that a position does not overflow.
      if (access.buffer != none)
        reach.add(sizes[access.scale], sizes[access.index_extent]).expect_below(count_of(access));
    }
  }
}

}  // namespace weft::detail
