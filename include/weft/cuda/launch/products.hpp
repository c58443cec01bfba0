// Matrix products: the library takes the large ones, and two kernels of our own take the rest, at any strides.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "weft/cuda/launch/launcher.hpp"
#include "weft/plan/loop_tree.hpp"

namespace weft::detail::gpu {

/// A team of threads makes each result. $0 is the type of the operands, $1 that of the sums and $6 that of the result.
inline constexpr const char* small_product_text =
    R"((const $0* left, const $0* right, $6* result, i64 rows, i64 columns, i64 depth, i64 left_row, i64 left_column,
    i64 right_row, i64 right_column, i64 batches$2) {
  using Count = u32;
  constexpr int skips = $3, lanes = $4;
  const i64 results = batches * rows * columns;
  SPREAD(thread, (results * lanes + 31) / 32 * 32) {
    const Count own = Count(lesser(thread / lanes, results - 1)), line = own / Count(columns);
    Count batch = line / Count(rows);
    i64 from_left = (line - batch * Count(rows)) * left_row, from_right = (own - line * Count(columns)) * right_column;
$5    $1 sum = 0;
#pragma unroll 4
    for (int k = thread % lanes; k < int(depth); k += lanes) {
      const $1 p = convert<$1>(left[from_left + k * left_column]), q = convert<$1>(right[from_right + k * right_row]);
      if (skips < 0 || (skips == 0 ? p : q) != 0) sum = fma(p, q, sum);
    }
    sum = fold<lanes - 1, plus<$1>>(sum);
    if (thread == i64(own) * lanes) result[own] = convert<$6>(sum);
  }
}
)";

/// A block makes 64 by 64 results at a time. It leaves out the terms in which operand `skips` is 0. If it only mends,
/// it does as products/skips.hpp: an infinity or a NaN in the other operand shows in the first row or column of any
/// tile, and only NaNs are replaced.
inline constexpr const char* product_text =
    R"((const $0* left, const $0* right, $6* result, i64 rows, i64 columns, i64 depth, i64 left_row, i64 left_column,
    i64 right_row, i64 right_column, i64 batches$2) {
  constexpr int skips = $3;
  constexpr bool only_mends = $4;
  using Count = i64;
  __shared__ $1 a[16][65], b[16][65];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  const i64 across = (columns + 63) / 64, down = (rows + 63) / 64;
  for (i64 tile = blockIdx.x; tile < batches * down * across; tile += gridDim.x) {
    const i64 top = tile / across % down * 64, side = tile % across * 64;
    i64 batch = tile / across / down, from_left = top * left_row, from_right = side * right_column;
    $6* const out = result + (batch * rows + top) * columns + side;
$5    if constexpr (only_mends) {
      const bool looks = threadIdx.x < 64 && threadIdx.x < (skips == 0 ? columns - side : rows - top);
      const $1 seen = looks ? convert<$1>(out[threadIdx.x * (skips == 0 ? 1 : columns)]) : 0;
      if (!__syncthreads_or(seen - seen != 0)) continue;
    }
    // Neighbouring threads go along whichever axis is contiguous.
    const auto fetch = [&]($1 (&to)[16][65], const $0* from, i64 start, i64 step, i64 count, i64 k_step, i64 k_count) {
      EACH(iteration, 4) {
        const int slot = iteration * 256 + threadIdx.x, k = k_step == 1 ? slot % 16 : slot / 64, i = k_step == 1 ? slot / 16 : slot % 64;
        to[k][i] = i < count && k < k_count ? convert<$1>(from[start + i * step + k * k_step]) : 0;
      }
    };
    $1 sums[4][4] = {}, totals[4][4] = {};
    for (i64 first = 0; first < depth; first += 16) {
      __syncthreads();
      fetch(a, left, from_left + first * left_column, left_row, rows - top, left_column, depth - first);
      fetch(b, right, from_right + first * right_row, right_column, columns - side, right_row, depth - first);
      __syncthreads();
      EACH(k, 16) EACH(i, 4) EACH(j, 4) {
        const $1 p = a[k][y + 16 * i], q = b[k][x + 16 * j];
        if (skips < 0 || (skips == 0 ? p : q) != 0) sums[i][j] = fma(p, q, sums[i][j]);
      }
      if (first % 512 == 496) EACH(i, 4) EACH(j, 4) totals[i][j] += sums[i][j], sums[i][j] = 0;
    }
    EACH(i, 4) EACH(j, 4) if (top + y + 16 * i < rows && side + x + 16 * j < columns) {
      $6& to = out[(y + 16 * i) * columns + x + 16 * j];
      if (!only_mends || convert<$1>(to) != convert<$1>(to)) to = convert<$6>(totals[i][j] + sums[i][j]);
    }
  }
}
)";

/// A kernel that is nothing but a matrix product, as a target without panels makes them.
class ProductKernel {
 public:
  static bool is_one(const Plan& plan, const LoopTree& tree) {
    return plan.terms[tree.first_term].kind == TermKind::product;
  }

  /// Adds its sizes to the tree's.
  ProductKernel(Plan& plan, LoopTree& tree)
      : product_(product_of(plan, plan.terms[tree.first_term])), store_(plan.kernels[tree.kernel].end_term - 1) {
    Sizes& sizes = plan.graph.sizes;
    const Size both[]{product_.left.offset, product_.right.offset};
    for (const int loop : tree[tree.term(store_).loop].path) {
      if (((sizes[product_.row].depths | sizes[product_.column].depths) >> tree[loop].depth & 1U) != 0) continue;
      const Batch& batch = batches_.emplace_back(
          Batch{tree[loop].extent, {sizes.stride(both[0], tree[loop].depth), sizes.stride(both[1], tree[loop].depth)}});
      tree.sizes.insert(tree.sizes.end(), {batch.strides[0], batch.strides[1]});
    }
    for (const PanelProduct::Operand& x : {product_.left, product_.right}) {
      tree.sizes.insert(tree.sizes.end(), {x.offset, x.strides[0], x.strides[1]});
      tree.sizes.insert(tree.sizes.end(), plan.graph[x.node].shape.begin(), plan.graph[x.node].shape.end());
    }
    tree.sizes.insert(tree.sizes.end(), {product_.rows, product_.columns, product_.depth});
  }

  /// Calls `expect(node, reach)` for each operand.
  void for_each_reach(const Index* sizes, const auto& expect) const {
    if (sizes[product_.rows] <= 0 || sizes[product_.columns] <= 0) return;
    for (const int which : {0, 1}) {
      const PanelProduct::Operand& x = which == 0 ? product_.left : product_.right;
      Reach reach({.start = x.offset, .parts = {}}, sizes);
      for (const Batch& batch : batches_) reach.add(sizes[batch.strides[which]], sizes[batch.count]);
      expect(x.node, reach.add(sizes[x.strides[0]], sizes[which == 0 ? product_.rows : product_.depth])
                         .add(sizes[x.strides[1]], sizes[which == 0 ? product_.depth : product_.columns]));
    }
  }

  void launch(Launcher& launcher, const Plan& plan) const {
    const Products all = products(launcher, plan);
    const Amount batches = all.count();
    const Amount results = batches * all.rows * all.columns;
    if (results.known() == 0) return;
    const Index lanes = lanes_if_small(all, results);
    const bool only_mends = lanes == 0 && launcher.multiply(all);
    if (only_mends && product_.skips == none) return;

    std::vector<Word> arguments{all.left.data,
                                all.right.data,
                                all.result,
                                all.rows,
                                all.columns,
                                all.depth,
                                all.left.row_stride,
                                all.left.column_stride,
                                all.right.row_stride,
                                all.right.column_stride,
                                batches};
    std::string parameters;
    std::string offsets;
    for (std::size_t axis = all.batches.size(); axis-- > 0;) {
      parameters += fill(", i64 count$0, i64 left$0, i64 right$0", {axis});
      offsets += fill(
          axis == 0
              ? "    from_left += batch * left$0, from_right += batch * right$0;\n"
              : "    from_left += batch % Count(count$0) * left$0, from_right += batch % Count(count$0) * right$0, "
                "batch /= Count(count$0);\n",
          {axis});
      arguments.insert(arguments.end(),
                       {all.batches[axis].count, all.batches[axis].left_stride, all.batches[axis].right_stride});
    }
    const auto text = [&](const char* pattern, Index setting) {
      return fill(pattern, {type_name(all.operand_type), type_name(all.type == DType::f64 ? DType::f64 : DType::f32),
                            parameters, product_.skips, setting, offsets, type_name(all.type)});
    };
    if (lanes > 0) return launcher.spread("small product", text(small_product_text, lanes), results * lanes, arguments);
    launcher.spread(only_mends ? "mend product" : "product", text(product_text, only_mends ? 1 : 0),
                    batches * all.rows.pieces(64) * all.columns.pieces(64) * 256, arguments);
  }

 private:
  /// The size of a team, or 0 unless the work is little, or the matrices would leave most of any tile empty.
  static Index lanes_if_small(const Products& all, const Amount& results) {
    if (!all.depth.known() || results.known().value_or(INT64_MAX) > INT32_MAX) return 0;
    const Index depth = all.depth.value();
    if (depth <= 16 && std::min(all.rows.value(), all.columns.value()) <= 16) return 1;
    if (depth > 1024 || results.value() * depth > Index{1} << 22) return 0;
    return team_for(least(all.depth / 8, (Index{1} << 16) / results));
  }

  struct Batch {
    Size count;
    Size strides[2];
  };

  Products products(Launcher& launcher, const Plan& plan) const {
    const DType operand_type = plan.graph[product_.left.node].dtype;
    const auto operand = [&](const PanelProduct::Operand& x) {
      return Products::Operand{launcher.buffer(x.node).after(launcher.size(x.offset) * bytes_of(operand_type)),
                               launcher.size(x.strides[0]), launcher.size(x.strides[1])};
    };
    const Term& store = plan.terms[store_];
    Products all{operand_type,
                 store.dtype,
                 operand(product_.left),
                 operand(product_.right),
                 launcher.buffer(store.node),
                 launcher.extent(product_.rows),
                 launcher.extent(product_.columns),
                 launcher.extent(product_.depth)};
    for (const Batch& batch : batches_)
      all.batches.push_back(
          {launcher.extent(batch.count), launcher.size(batch.strides[0]), launcher.size(batch.strides[1])});
    return all;
  }

  PanelProduct product_;
  int store_;
  std::vector<Batch> batches_;
};

}  // namespace weft::detail::gpu
