// Lets `A x` and `y A` read a large matrix once, by making both from one block of its rows after another.
//
// `y` may be an elementwise function of `A x`, as in the gradient of a linear model.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/block_size.hpp"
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
    if (own == Course::summed || --steps < 0 || !is_row_by_row(graph, pair, graph[id].operands[i], own, steps))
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

  /// The sums along the rows so far, and the sums down them, which are kept in double.
  struct State {
    Value along, down;
  };

  constexpr void make_both() {
    const Node& matrix = source_[matrix_];
    const Size rows = matrix.shape[0];
    const Size row_bytes = sizes_.multiply(matrix.shape[1], sizes_.constant(bytes_of(matrix.dtype)));
    const BlockSize blocks = blocks_of(sizes_, rows, row_bytes, block_bytes, fewest_rows);
    const Size count =
        sizes_.multiply(blocks.count, sizes_.less(sizes_.constant(cached_bytes), sizes_.multiply(rows, row_bytes)));
    const Size covered = sizes_.multiply(count, blocks.rows);
    const State blank{builder_.uninitialized(matrix.dtype, source_[pair_.along].shape), {}};
    const State rest = add_block(blank, covered, sizes_.subtract(rows, covered));
    LoopBuilder loop(builder_, count);
    const Value along = loop.carry(rest.along);
    const Value down = loop.carry(rest.down);
    const State next = add_block({along, down}, sizes_.multiply(loop.iteration(), blocks.rows), blocks.rows);
    loop.next(along, next.along);
    loop.next(down, next.down);
    loop.close();
    rewriter_.bind(pair_.along, loop.result(along));
    rewriter_.bind(pair_.down, cast(loop.result(down), matrix.dtype));
  }

  constexpr State add_block(State state, Size first, Size count) {
    const Value block = part_along(rewriter_.value(matrix_), 0, first, count);
    const Node& along = source_[pair_.along];
    state.along =
        update(state.along, offset_along(2, 0, first), dot(block, rewriter_.value(along.operands[1]), along.skips()));
    const Node& down = source_[pair_.down];
    const Value weights = rows_of(down.operands[1], 0, {state.along, first, count});
    const Value sums = cast(dot(transpose_matrices(block), weights, down.skips()), DType::f64);
    return {state.along, state.down.id == none ? sums : state.down + sums};
  }

  struct Block {
    Value along;
    Size first, count;
  };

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
