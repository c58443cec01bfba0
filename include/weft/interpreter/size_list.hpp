// Evaluates some of a graph's sizes at run time, each shared part once.
#pragma once

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "weft/base/dtype.hpp"
#include "weft/graph/sizes.hpp"

namespace weft::detail {

/// Works on an array with a value for every size, in which the leaves are already set. Counters there are 0.
class SizeList {
 public:
  std::vector<Size> inputs;  // the leaves that differ from run to run

  SizeList() = default;
  SizeList(const Sizes& sizes, std::vector<Size> wanted) {
    std::unordered_set<Size> seen;
    while (!wanted.empty()) {
      const Size size = wanted.back();
      wanted.pop_back();
      const SizeExpr& expr = sizes[size];
      if (!seen.insert(size).second) continue;
      if (expr.kind == SizeKind::input || expr.kind == SizeKind::measured) inputs.push_back(size);
      if (is_leaf(expr.kind)) continue;
      operations_.push_back({expr.kind, size, expr.left, expr.right});
      wanted.insert(wanted.end(), {expr.left, expr.right});
    }
    std::ranges::sort(operations_, [](auto& a, auto& b) { return a.result < b.result; });
  }

  void evaluate(Index* values) const {
    for (const Calculation& operation : operations_)
      values[operation.result] = checked(operation.kind, values[operation.left], values[operation.right]);
  }

 private:
  struct Calculation {
    SizeKind kind;
    Size result, left, right;
  };
  std::vector<Calculation> operations_;
};

inline Dims dims_from(const Extents& shape, const Index* values) {
  Dims dims;
  dims.rank = shape.rank;
  for (int axis = 0; axis < shape.rank; ++axis) dims[axis] = values[shape[axis]];
  return dims;
}

/// The bytes of a dense array. A negative extent, which a check has yet to refuse, counts as 0.
inline Index bytes_from(DType type, const Extents& shape, const Index* values) {
  Index bytes = bytes_of(type);
  for (const Size extent : shape) bytes = checked(SizeKind::multiply, bytes, std::max<Index>(values[extent], 0));
  return bytes;
}

}  // namespace weft::detail
