// Lets `A x` and `y A` read a large matrix once, by making both from one block of its rows after another.
//
// `y` may be an elementwise function of `A x`, as in the gradient of a linear model.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/blocking/blocks.hpp"
#include "weft/transform/courses.hpp"

namespace weft::detail {

/// Two products with a vector, of one argument and of its transpose.
struct ProductPair {
  int along = none, down = none;  // the one that sums along the rows, and the one that sums down them
  Vector<bool> follows{};         // for each node from the earlier to the later, whether it depends on the earlier

  [[nodiscard]] constexpr int earlier() const { return along < down ? along : down; }
  [[nodiscard]] constexpr int later() const { return along < down ? down : along; }
  [[nodiscard]] constexpr bool depends(int id) const { return id >= earlier() && follows[id - earlier()]; }
};

/// The axis of an operand that a node's rows come from, if they do so one for one. Otherwise `Course::summed`.
constexpr int rows_of_operand(const Graph& graph, const Node& node, int axis, int operand) {
  if (node.kind != Kind::view && !is_pointwise(node.kind)) return Course::summed;
  for (const Course& course : courses(graph, node))
    if (course.result == axis && course.start == Sizes::zero && course.operands[operand] != none)
      return course.operands[operand];
  return Course::summed;
}

/// Whether a block of a node's rows needs only the same block of the earlier product.
constexpr bool is_row_by_row(const Graph& graph, const ProductPair& pair, int id, int axis, int& steps) {
  if (!pair.depends(id)) return true;
  if (id == pair.earlier()) return id == pair.along && axis == 0;
  for (int i = 0; i < graph[id].arity(); ++i) {
    const int own = rows_of_operand(graph, graph[id], axis, i);
    --steps;
    if (own == Course::summed || steps < 0 || !is_row_by_row(graph, pair, graph[id].operands[i], own, steps))
      return false;
  }
  return true;
}

/// The argument that a product with a vector reads whole, as it is or transposed, or `none`.
constexpr int matrix_of(const Graph& graph, const Node& node, bool is_transposed) {
  constexpr Index large = 1 << 17;
  if (node.kind != Kind::dot || node.shape.rank != 2 || node.shape[1] != Sizes::one) return none;
  int id = node.operands[0];
  if (is_transposed) {
    const Node& view = graph[id];
    if (view.kind != Kind::view) return none;
    id = view.operands[0];
    const IndexMap& map = graph.map_of(view);
    const Extents& shape = graph[id].shape;
    if (shape.rank != 2 || view.shape != Extents{shape[1], shape[0]} || map.axis[0] != 1 ||
        map.step != Extents{Sizes::one, Sizes::one})
      return none;
  }
  return graph[id].kind == Kind::parameter && graph.likely_count(graph[id]) >= large ? id : none;
}

/// The first pair that can share its reads. What lies between the two must be free to move behind both.
constexpr ProductPair find_product_pair(const Graph& graph) {
  for (int first = 0; first < graph.nodes.size(); ++first) {
    if (graph[first].kind != Kind::dot) continue;
    const bool is_along = matrix_of(graph, graph[first], false) != none;
    const int matrix = matrix_of(graph, graph[first], !is_along);
    Vector<bool> follows(1, true);
    for (int id = first + 1; matrix != none && id < graph.nodes.size(); ++id) {
      const Node& node = graph[id];
      bool depends = false;
      for (const int operand : node.operands) depends = depends || (operand >= first && follows[operand - first]);
      if ((!has_value(node) && node.kind != Kind::check) || (depends && graph.sizes.measure_of(id) != none)) break;
      follows.push(depends);
      if (matrix_of(graph, node, is_along) != matrix) continue;
      ProductPair pair{is_along ? first : id, is_along ? id : first, follows};
      if (int steps = 64; is_row_by_row(graph, pair, node.operands[1], 0, steps)) return pair;
    }
  }
  return {};
}

class MatrixSharer {
 public:
  constexpr MatrixSharer(const Graph& source, const ProductPair& pair)
      : source_(source), pair_(pair), matrix_(source[pair.along].operands[0]) {}

  /// The result needs simplifying.
  constexpr Graph run() && {
    const auto unless_dependent = [&](int id) { return pair_.depends(id) ? Value{} : rewriter_.copy(id); };
    rewriter_.walk(0, pair_.later(), unless_dependent);
    rewriter_.step(pair_.later(), [&](int /*id*/) {
      make_both();
      return Value{};
    });
    rewriter_.walk(pair_.earlier(), source_.nodes.size());
    return std::move(builder_.graph);
  }

 private:
  /// A block stays in L2, and a matrix that is smaller than the last cache needs no blocks.
  static constexpr Index block_bytes = 1 << 19, cached_bytes = 4 << 20, fewest_rows = 16;

  struct Block {
    Value along;
    Size first, count;
  };

  struct Products {
    Value along;  // all of it so far
    Value down;   // over the rows at hand, or over each of their blocks
  };

  /// The loop takes one block at a time, or all at once if threads can share them. Either way each block's sums are
  /// made alone, and added up in double at the end, so the bits are the same.
  constexpr void make_both() {
    const Node& matrix = source_[matrix_];
    const Size rows = matrix.shape[0];
    const Size row_bytes = sizes_.multiply(matrix.shape[1], sizes_.constant(bytes_of(matrix.dtype)));
    const BlockSize blocks = blocks_of(sizes_, rows, row_bytes, block_bytes, fewest_rows);
    const Size count =
        sizes_.multiply(blocks.count, sizes_.less(sizes_.constant(cached_bytes), sizes_.multiply(rows, row_bytes)));
    const Size covered = sizes_.multiply(count, blocks.rows);
    const Value blank = builder_.uninitialized(matrix.dtype, source_[pair_.along].shape);
    const Products rest = multiply({blank, covered, sizes_.subtract(rows, covered)}, {});
    const Value no_sums = builder_.uninitialized(matrix.dtype, stacked(count, source_[pair_.down].shape));

    const Size at_once = sizes_.choose(sizes_.is_alone(), Sizes::one, count);
    LoopBuilder loop(builder_, sizes_.choose(sizes_.is_alone(), count, sizes_.minimum(count, Sizes::one)));
    const Value along = loop.carry(rest.along);
    const Value sums = loop.carry(no_sums);
    const Block taken{along, sizes_.multiply(loop.iteration(), blocks.rows), sizes_.multiply(at_once, blocks.rows)};
    const Products next = multiply(taken, {at_once, blocks.rows});
    const Value more_sums = update(sums, offset_along(3, 0, loop.iteration()), next.down);
    loop.next(along, next.along);
    loop.next(sums, more_sums);
    loop.close();
    rewriter_.bind(pair_.along, loop.result(along));
    const Value total = reduce_sum(cast(loop.result(sums), DType::f64), 1);
    rewriter_.bind(pair_.down, cast(total + cast(rest.down, DType::f64), matrix.dtype));
  }

  /// Unless `batch` is empty, it is the number of blocks that the rows are taken as, and the rows of each.
  constexpr Products multiply(Block block, const Extents& batch) {
    const auto map_from = [&](Size first) {
      IndexMap map = IndexMap::into(2);
      map.start[0] = first;
      if (batch.rank > 0) map.walk(0, batch[1]);
      map.walk(0);
      map.walk(1);
      return map;
    };
    const auto rows_from = [&](Value x, Size first) {
      Extents shape = batch.rank > 0 ? batch : Extents{block.count};
      shape.push_back(x.shape()[1]);
      return view(x, map_from(first), shape);
    };
    const Value matrix = rows_from(rewriter_.value(matrix_), block.first);
    const Node& along = source_[pair_.along];
    Value x = rewriter_.value(along.operands[1]);
    if (batch.rank > 0) x = insert_axes(x, 1, stacked(batch[0], x.shape()));
    block.along = update(block.along, map_from(block.first), dot(matrix, x, along.skips()));
    const Node& down = source_[pair_.down];
    const Value weights = rows_from(rows_of(down.operands[1], 0, block), Sizes::zero);
    return {block.along, dot(transpose_matrices(matrix), weights, down.skips())};
  }

  constexpr Value rows_of(int id, int axis, const Block& block) {
    if (!pair_.depends(id)) return part_along(rewriter_.value(id), axis, block.first, block.count);
    if (id == pair_.along) return part_along(block.along, 0, block.first, block.count);
    const Node& old = source_[id];
    Node node = rewriter_.translate(id);
    node.shape[axis] = block.count;
    for (int i = 0; i < old.arity(); ++i)
      node.operands[i] = rows_of(old.operands[i], rows_of_operand(source_, old, axis, i), block).id;
    return builder_.add(node);
  }

  const Graph& source_;
  const ProductPair& pair_;
  int matrix_;
  Builder builder_;
  Rewriter rewriter_ = Rewriter::anew(source_, builder_);
  Sizes& sizes_ = builder_.graph.sizes;
};

constexpr bool shares_matrix(const Graph& graph) { return find_product_pair(graph).along != none; }

constexpr Graph share_matrix(const Graph& graph, int /*most_nodes*/) {
  const ProductPair pair = find_product_pair(graph);
  if (pair.along == none) return graph;
  return MatrixSharer(graph, pair).run();
}

}  // namespace weft::detail
