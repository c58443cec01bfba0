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

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_access() {
  fail("run: the graph is malformed: it reaches outside a buffer");
}

/// The least and the greatest value of a sum of counters times steps.
class Reach {
 public:
  Reach(const Linear& linear, const Index* sizes) : least_(sizes[linear.start]), most_(least_) {
    for (const Linear::Part& part : linear.parts) add(sizes[part.step], sizes[part.extent]);
  }

  Reach& add(Index step, Index extent) {
    is_empty_ = is_empty_ || extent <= 0;
    if (is_empty_) return *this;
    Index& bound = step < 0 ? least_ : most_;
    bound = checked(SizeKind::add, bound, checked(SizeKind::multiply, step, extent - 1));
    return *this;
  }

  void expect_below(Index count) const {
    if (!is_empty_ && (least_ < 0 || most_ >= count)) refuse_access();
  }

 private:
  Index least_, most_;
  bool is_empty_ = false;
};

/// Every address is linear in the counters, so its extremes decide. Indices are checked as they are computed.
inline void expect_in_bounds(const Plan& plan, const TileProgram& program, const Index* sizes, const Memory* homes) {
  const auto ever_runs = [&](const Linear& linear) {
    for (int loop = linear.loop; loop != none; loop = plan.loops[loop].parent)
      if (sizes[plan.loops[loop].extent] <= 0) return false;
    return true;
  };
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
      if (!ever_runs(product.row)) continue;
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
      if (!ever_runs(access.offset)) continue;
      Reach reach(access.offset, sizes);  // This alone shows that a position does not overflow.
      if (access.buffer != none)
        reach.add(sizes[access.scale], sizes[access.index_extent]).expect_below(count_of(access));
    }
  }
}

}  // namespace weft::detail
