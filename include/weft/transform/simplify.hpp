// Rebuilds a graph without repeated, constant, trivial or dead nodes.
#pragma once

#include <cstdint>

#include "weft/graph/build/combining.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/transform/dead_code.hpp"
#include "weft/transform/equal_sizes.hpp"
#include "weft/transform/fold.hpp"

namespace weft::detail {

/// A static axis this short is written out, since a loop over it would leave most SIMD lanes idle.
inline constexpr Index longest_unrolled_axis = 4;

/// Up to this many multiplications, a static product is faster as a plain loop nest than through packed panels.
inline constexpr Index largest_plain_product = 16 * 16 * 16;
/// So is any number of rows times a matrix with no extent above this, such as a rotation: each lane takes a row.
inline constexpr Index largest_plain_transform = 4;

/// What the product of a large argument and a vector becomes. The run-time engine takes a product's rows one at a
/// time, so it is better off with sums.
enum class VectorProducts : std::uint8_t { kept, as_sums };

class Simplifier {
 public:
  constexpr Simplifier(const Graph& source, VectorProducts vector_products)
      : source_(&source),
        vector_products_(vector_products),
        renamed_(source.nodes.size()),
        buckets_(source.nodes.size() + 1) {
    graph_.sizes = source.sizes;
    graph_.tables = source.tables;
    graph_.parameters = source.parameters;
    graph_.outputs = source.outputs;
  }

  constexpr Graph run() && {
    const Liveness live(*source_);
    const EqualSizes equal(*source_, live, graph_.sizes);
    for (int id = 0; id < source_->nodes.size(); ++id)
      if (live[id]) renamed_[id] = rewrite(id, equal);
    for (const Node& check : hoisted_) graph_.nodes.push(check);
    rename_measured(graph_.sizes, source_->sizes.exprs.size(), live, renamed_);
    remove_dead_code(graph_);
    return std::move(graph_);
  }

 private:
  constexpr int rewrite(int id, const EqualSizes& equal) {
    Node node = source_->nodes[id];
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i) node.operands[i] = renamed_[node.operands[i]];
    region_ = node.region == none ? none : renamed_[node.region];
    equal.rename(node.shape);
    if (has_size(node)) equal.rename(node.attribute);
    if (has_map(node)) {
      IndexMap map = source_->maps[node.attribute];
      equal.rename(map.start);
      equal.rename(map.step);
      if (node.kind == Kind::view) return view(node.operands[0], map, node.shape);
      node.attribute = graph_.maps.push(map);
    }
    switch (node.kind) {
      case Kind::guard:
      case Kind::check:
        if (!equal.is_implied(id)) keep_check(id);
        return node.kind == Kind::check ? none
                                        : view(node.operands[0], IndexMap::identity(node.shape.rank), node.shape);
      case Kind::identity: return node.operands[0];
      case Kind::reshape: return reshape(node);
      case Kind::reduce: return reduce(node);
      case Kind::dot: return dot(node);
      case Kind::elementwise: return node.op_id == op_id<prim::Divide> ? divide(node) : add(node);
      default: return add(node);
    }
  }

  /// The check keeps its original sizes: it is what makes the renaming of all others true. For that reason,
  /// one that runs on entry leaves its loop, which may yet turn out to be dead.
  constexpr void keep_check(int id) {
    const Node& node = source_->nodes[id];
    Node check{.kind = Kind::check, .attribute = graph_.checks.push(source_->checks[node.attribute])};
    if (region_ != none && is_checked_on_entry(*source_, node)) {
      hoisted_.push(check);
      return;
    }
    check.region = region_;
    graph_.nodes.push(check);
    chain_.push(0);
  }

  constexpr int view(int x, IndexMap map, const Extents& shape) {
    if (graph_[x].kind == Kind::view) {
      map = graph_.maps[graph_[x].attribute].after(graph_.sizes, map);
      x = graph_[x].operands[0];
    }
    bool is_identity = graph_[x].shape == shape;
    for (int w = 0; w < shape.rank; ++w) {
      if (shape.at[w] == Sizes::one || map.step.at[w] == Sizes::zero) {
        map.axis.at[w] = none;
        map.step.at[w] = Sizes::zero;
      }
      is_identity = is_identity && map.start.at[w] == Sizes::zero &&
                    (shape.at[w] == Sizes::one || (map.axis.at[w] == w && map.step.at[w] == Sizes::one));
    }
    if (is_identity) return x;
    return add({.kind = Kind::view,
                .dtype = graph_[x].dtype,
                .shape = shape,
                .operands = {x, none, none, none},
                .attribute = graph_.maps.push(map)});
  }

  /// Dividing by a power of two is exactly multiplying by its reciprocal, which is several times faster.
  constexpr int divide(const Node& node) {
    Node divisor = graph_[node.operands[1]];
    const Bits magnitude = divisor.bits & ~sign_bit;
    if (divisor.kind != Kind::constant || !is_floating(node.dtype) || divisor.bits << 12U != 0 ||
        magnitude < to_bits(0x1p-100) || magnitude > to_bits(0x1p100))
      return add(node);
    divisor.bits = to_bits(1 / from_bits<double>(divisor.bits));
    return binary(op_info<prim::Multiply, 2>, node.operands[0], add(divisor));
  }

  constexpr int reshape(Node node) {
    if (const Node& x = graph_[node.operands[0]]; x.kind == Kind::reshape) node.operands[0] = x.operands[0];
    return graph_[node.operands[0]].shape == node.shape ? node.operands[0] : add(node);
  }

  /// Writes a short static reduction out as a chain of its op.
  constexpr int reduce(const Node& node) {
    const Extents from = graph_[node.operands[0]].shape;
    Index count = 1;
    IndexMap map = IndexMap::into(from.rank);
    for (int axis = 0; axis < from.rank; ++axis) {
      if (!has_axis(node.attribute, axis)) {
        map.walk(axis);
        continue;
      }
      const Index extent = graph_.sizes.value_or(from[axis], dyn);
      if (extent < 1 || extent > longest_unrolled_axis || count * extent > longest_unrolled_axis) return add(node);
      count *= extent;
    }
    // A lone result has no other axis to fill the lanes, and a product's rows are wanted whole, in one place.
    if (count > 1 && (graph_.sizes.product(node.shape) == Sizes::one || follows_product(node.operands[0], 6)))
      return add(node);
    int result = none;
    for (Index position = 0; position < count; ++position) {
      Index rest = position;
      for (int axis = from.rank - 1; axis >= 0; --axis) {
        if (!has_axis(node.attribute, axis)) continue;
        const Index extent = graph_.sizes[from[axis]].value;
        map.start[axis] = graph_.sizes.constant(rest % extent);
        rest /= extent;
      }
      const int element = view(node.operands[0], map, node.shape);
      result = position == 0 ? element : binary(*node.op, result, element);
    }
    return result;
  }

  /// Whether a node is an elementwise function of a product, at most `depth` nodes down.
  [[nodiscard]] constexpr bool follows_product(int id, int depth) const {
    const Node& node = graph_[id];
    if (depth == 0 || !is_pointwise(node.kind)) return node.kind == Kind::dot;
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i)
      if (follows_product(node.operands[i], depth - 1)) return true;
    return false;
  }

  /// Whether `x` is a matrix that may be large and is in memory anyway, so that there is nothing to fuse with it.
  [[nodiscard]] constexpr bool is_large_argument(int x) const {
    const Extents& shape = graph_[x].shape;
    const auto is_long = [&](Size extent) { return graph_.sizes.value_or(extent, long_extent) >= long_extent; };
    return graph_[graph_[x].kind == Kind::view ? graph_[x].operands[0] : x].kind == Kind::parameter &&
           shape.rank == 2 && is_long(shape[0]) && is_long(shape[1]);
  }
  static constexpr Index long_extent = 128;

  constexpr int transposed(int matrix) {
    IndexMap map = IndexMap::into(2);
    map.walk(1);
    map.walk(0);
    return view(matrix, map, {graph_[matrix].shape[1], graph_[matrix].shape[0]});
  }

  /// Only large floating products stay products, and with a vector only those of a large argument. The rest are sums
  /// over a broadcast.
  constexpr int dot(const Node& node) {
    const int row_axis = node.shape.rank - 2;
    if (is_floating(node.dtype) && node.shape.rank == max_rank) return add(node);  // no axis is left for the depth
    Extents shape = node.shape;
    shape.push_back(graph_[node.operands[0]].shape[row_axis + 1]);
    Index work = 1;
    for (int axis = row_axis; axis < shape.rank && work <= largest_plain_product; ++axis) {
      const Index extent = graph_.sizes.value_or(shape[axis], largest_plain_product + 1);
      // A negative extent has yet to meet the check that refuses it.
      work = extent > largest_plain_product ? extent : extent < 0 ? 0 : work * extent;
    }
    const bool has_vector = shape[row_axis] == Sizes::one || shape[row_axis + 1] == Sizes::one;
    const auto is_tiny = [&](int axis) {
      return graph_.sizes.value_or(shape[axis], largest_plain_transform + 1) <= largest_plain_transform;
    };
    if (is_tiny(row_axis + 1) && is_tiny(row_axis + 2)) work = 0;
    if (is_floating(node.dtype) && !has_vector && work > largest_plain_product) return add(node);
    const bool may_stay = is_floating(node.dtype) && has_vector && vector_products_ == VectorProducts::kept;
    if (may_stay && is_large_argument(node.operands[0])) return add(node);
    if (may_stay && is_large_argument(node.operands[1])) {
      // Threads share the rows of a product, so the long side must be those.
      Node turned = node;
      turned.shape = {node.shape[1], node.shape[0]};
      if (node.attribute != none) turned.attribute = 1 - node.attribute;
      turned.operands[0] = transposed(node.operands[1]);
      turned.operands[1] = transposed(node.operands[0]);
      return transposed(add(turned));
    }

    IndexMap left = IndexMap::into(node.shape.rank);
    for (int axis = 0; axis < row_axis; ++axis) left.walk(axis);
    IndexMap right = left;
    left.walk(row_axis);
    left.repeat();
    left.walk(row_axis + 1);
    right.repeat();
    right.walk(row_axis + 1);
    right.walk(row_axis);
    int factors[]{view(node.operands[0], left, shape), view(node.operands[1], right, shape)};
    if (const int skips = node.attribute; skips != none)
      factors[1 - skips] = zero_beside_zeros(factors[1 - skips], factors[skips]);
    const int products = binary(op_info<prim::Multiply, 2>, factors[0], factors[1]);
    return reduce(with_op({.kind = Kind::reduce,
                           .dtype = node.dtype,
                           .shape = node.shape,
                           .operands = {products, none, none, none},
                           .attribute = 1 << node.shape.rank},
                          op_info<prim::Add, 2>));
  }

  /// `x`, but 0 where `other` is.
  constexpr int zero_beside_zeros(int x, int other) {
    Node node{.kind = Kind::constant, .dtype = graph_[x].dtype, .shape = graph_[x].shape};
    const int zero = add(node);
    node.kind = Kind::select;
    node.operands[0] = binary(op_info<prim::NotEqual, 2>, other, zero);
    node.operands[1] = x;
    node.operands[2] = zero;
    return add(node);
  }

  constexpr int binary(const OpInfo& op, int a, int b) {
    const DType type = op.returns_bool ? DType::boolean : graph_[a].dtype;
    return add(with_op(
        {.kind = Kind::elementwise, .dtype = type, .shape = graph_[a].shape, .operands = {a, b, none, none}}, op));
  }

  /// Folds `node`, or finds its twin, or else appends it.
  constexpr int add(Node node) {
    if (const int operand = unchanged_operand(graph_, node); operand != none) return operand;
    if (Bits bits = 0; fold_constant(graph_, node, bits))
      node = {.kind = Kind::constant, .dtype = node.dtype, .shape = node.shape, .bits = bits};
    node.region = region_;
    if (is_in(node.kind, Family::state | Family::control) || node.kind == Kind::uninitialized) {
      chain_.push(0);
      return graph_.nodes.push(node);
    }
    const Bits hash = (node.bits >> 29U) + node.bits + node.op_id + static_cast<Bits>(node.operands[0]) * 7919U +
                      static_cast<Bits>(node.operands[1]) * 104729U + hash_of_attribute(node);
    int& bucket = buckets_[static_cast<int>(hash % static_cast<Bits>(buckets_.size()))];
    for (int twin = bucket - 1; twin != none; twin = chain_[twin] - 1)
      if (same(graph_[twin], node)) return twin;
    chain_.push(bucket);
    bucket = graph_.nodes.push(node) + 1;
    return bucket - 1;
  }

  /// Tells apart the many slices of one array.
  [[nodiscard]] constexpr Bits hash_of_attribute(const Node& node) const {
    if (!has_map(node)) return static_cast<Bits>(node.attribute);
    Bits hash = 0;
    for (const Size start : graph_.maps[node.attribute].start) hash = hash * 31U + static_cast<Bits>(start);
    return hash;
  }

  [[nodiscard]] constexpr bool same(const Node& old, const Node& node) const {
    return old.kind == node.kind && old.operands[0] == node.operands[0] && old.operands[1] == node.operands[1] &&
           old.operands[2] == node.operands[2] && old.operands[3] == node.operands[3] && old.op_id == node.op_id &&
           old.bits == node.bits && old.dtype == node.dtype && old.shape == node.shape &&
           (has_map(node) ? graph_.maps[old.attribute] == graph_.maps[node.attribute]
                          : old.attribute == node.attribute) &&
           graph_.within(node.region, old.region);
  }

  const Graph* source_;
  VectorProducts vector_products_;
  Graph graph_;
  int region_ = none;
  Vector<int> renamed_;
  Vector<Node> hoisted_;
  Vector<int> buckets_, chain_;  // a hash table of nodes, each stored plus one so that 0 is empty
};

/// The result has no `guard` or `identity` node, and no view of a view.
constexpr Graph simplify(const Graph& graph, VectorProducts vector_products = VectorProducts::kept) {
  return Simplifier(graph, vector_products).run();
}

}  // namespace weft::detail
