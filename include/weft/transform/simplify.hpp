// Rebuilds a graph without repeated, constant, trivial or dead nodes.
#pragma once

#include <cstdint>

#include "weft/graph/build/combining.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/transform/dead_code.hpp"
#include "weft/transform/equal_sizes.hpp"
#include "weft/transform/fold.hpp"
#include "weft/transform/guarded_updates.hpp"
#include "weft/transform/late_updates.hpp"
#include "weft/transform/loop_sizes.hpp"
#include "weft/transform/products/bytes.hpp"
#include "weft/transform/products/coded_reading.hpp"

namespace weft::detail {

/// A static axis this short is written out, since a loop over it would leave most SIMD lanes idle.
inline constexpr Index longest_unrolled_axis = 4;

/// Up to this many multiplications, a static product is faster as a plain loop nest than through packed panels.
inline constexpr Index largest_plain_product = 16 * 16 * 16;
/// So is any number of rows times a matrix with no extent above this, such as a rotation: each lane takes a row.
inline constexpr Index largest_plain_transform = 4;

struct SimplifyOptions {
  bool takes_shortcuts = true;    // A routine that is a shortcut loses its formula. Otherwise it gives way to it.
  bool keeps_products = false;    // A pass has chosen them.
  bool multiplies_bytes = false;  // The engine has kernels for such products.
};

class Simplifier {
 public:
  constexpr Simplifier(const Graph& source, SimplifyOptions options)
      : source_(source), buckets_(source.nodes.size() + 1), options_(options) {}

  constexpr Graph run() && {
    const Liveness live = Liveness::of_roots(source_, options_.takes_shortcuts);
    chain_.reserve(source_.nodes.size());
    is_implied_ = merge_equal_sizes(source_, live, rewriter_);
    rewriter_.walk(0, source_.nodes.size(), [&](int id) { return Value{&builder_, live[id] ? rewrite(id) : none}; });
    for (const int check : hoisted_) builder_.add(check_node(check));
    return with_late_updates(with_guarded_updates(without_dead_code(graph_)));
  }

 private:
  constexpr int rewrite(int id) {
    if (has_check(source_.nodes[id])) return check(id);
    Node node = rewriter_.translate(id);
    if (graph_.sizes.measures != none && !is_alternative(node))
      for_each_size(graph_, node, [this](Size& size) { size = loop_sizes_.simplified(size); });
    switch (node.kind) {
      case Kind::view: return view(node.operands[0], graph_.maps.pop(), node.shape);
      case Kind::identity: return node.operands[0];
      case Kind::reshape: return reshape(node);
      case Kind::reduce: return reduce(node);
      case Kind::dot: return options_.keeps_products && is_floating(node.dtype) ? add(node) : dot(node);
      case Kind::elementwise: return node.op_id == op_id<prim::Divide> ? divide(node) : add(node);
      case Kind::routine: return node.op->is_shortcut ? shortcut(source_[id], node) : add(node);
      case Kind::loop:
        for (int carry = id + 1; source_[carry].kind == Kind::carry; ++carry)
          if (const int initial = rewriter_[source_[carry].operands[0]]; initial != none)
            initials_.set(carry, unshared(initial));
        return add(node);
      case Kind::carry: node.operands[0] = initials_[id]; return add(node);
      case Kind::update:
      case Kind::scatter: node.operands[0] = unshared(node.operands[0]); return add(node);
      default: return add(node);
    }
  }

  /// What is about to be overwritten gets a fill of its own, which is quicker than a copy of a shared one.
  constexpr int unshared(int id) {
    if (!is_fill(graph_, graph_[id])) return id;
    chain_.push(0);
    return builder_.add(graph_[id]).id;
  }

  constexpr int shortcut(const Node& old, Node node) {
    int& formula = node.operands[node.op->arity - 1];
    if (!options_.takes_shortcuts) {
      // The verifier cannot ask for this, since a graph that has taken the shortcut has lost the formula.
      if (const Node& given = source_[old.operands[node.op->arity - 1]];
          given.dtype != old.dtype || given.shape != old.shape)
        fail("a routine's formula does not have the type and the shape of its result");
      return formula;
    }
    formula = node.operands[0];
    return add(node);
  }

  constexpr Size size(Size old) { return loop_sizes_.simplified(rewriter_.size(old)); }

  /// A late check runs after those on entry, so it can take the simpler sizes.
  constexpr bool may_fail(Check& check) {
    const Sizes& sizes = graph_.sizes;
    if (!check.is_late(sizes))
      return !sizes.is_constant(check.left) || !sizes.is_constant(check.right) ||
             !check.holds(sizes[check.left].value, sizes[check.right].value);
    Check simpler = check;
    simpler.left = size(check.left);
    simpler.right = size(check.right);
    if (simpler.is_late(sizes)) check = simpler;
    return !loop_sizes_.always_holds(simpler);
  }

  /// A check on entry keeps its original sizes: it is what makes the renaming of all others true. For that reason, it
  /// also leaves its loop, which may yet turn out to be dead.
  constexpr int check(int id) {
    const Node& node = source_[id];
    if (Check check = source_.check_of(node); !is_implied_[id] && may_fail(check)) {
      const int kept = graph_.checks.push(check);
      if (node.region != none && is_checked_on_entry(source_, node))
        hoisted_.push(kept);
      else
        add(check_node(kept));
    }
    if (node.kind == Kind::check) return none;
    Extents shape = node.shape;
    for (int axis = 0; axis < shape.rank; ++axis) shape.at[axis] = size(shape.at[axis]);
    const int x = rewriter_[node.operands[0]];
    return graph_[x].shape == shape ? x : view(x, IndexMap::identity(shape.rank), shape);
  }

  /// Whether a view takes a small part of an array that may be overwritten. It then stays apart from its broadcast, so
  /// that the planner can set it aside.
  [[nodiscard]] constexpr bool is_part_of_state(const Node& view) const {
    const Node& whole = graph_[view.operands[0]];
    return (is_in(whole.kind, Family::state) || is_partial_write(whole) || whole.kind == Kind::parameter) &&
           is_small_beside(graph_, view, whole);
  }

  constexpr int view(int x, IndexMap map, const Extents& shape) {
    while (graph_[x].kind == Kind::view && !(has_repeats(map, shape) && is_part_of_state(graph_[x]))) {
      map = graph_.map_of(graph_[x]).after(graph_.sizes, map);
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
    return add(view_node(graph_, x, map, shape));
  }

  /// Dividing by a power of two is exactly multiplying by its reciprocal, which is several times faster.
  constexpr int divide(const Node& node) {
    const Node divisor = graph_[node.operands[1]];
    const Bits magnitude = divisor.value() & ~sign_bit;
    if (divisor.kind != Kind::constant || !is_floating(node.dtype) || divisor.value() << 12U != 0 ||
        magnitude < to_bits(0x1p-100) || magnitude > to_bits(0x1p100))
      return add(node);
    const Node reciprocal = constant_node(node.dtype, to_bits(1 / from_bits<double>(divisor.value())), node.shape);
    return binary(op_info<prim::Multiply, 2>, node.operands[0], add(reciprocal));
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
      if (!has_axis(node.axes(), axis)) {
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
        if (!has_axis(node.axes(), axis)) continue;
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
  constexpr bool is_large_argument(int x, int side) {
    const Extents& shape = graph_[x].shape;
    const auto is_long = [&](Size extent) { return graph_.sizes.value_or(extent, long_extent) >= long_extent; };
    if (shape.rank != 2 || !is_long(shape[0]) || !is_long(shape[1])) return false;
    if (graph_[graph_[x].kind == Kind::view ? graph_[x].operands[0] : x].kind == Kind::parameter) return true;
    if (!is_floating(graph_[x].dtype)) return true;  // Even after a pass to store bytes, their kernels are faster.
    const CodedReading reading(graph_, x, side);
    return reading.is_coded() && is_in(graph_[reading.codes.node].kind, Family::storage | Family::state);
  }
  static constexpr Index long_extent = 128;

  constexpr int transposed(int matrix) {
    IndexMap map = IndexMap::into(2);
    map.walk(1);
    map.walk(0);
    return view(matrix, map, {graph_[matrix].shape[1], graph_[matrix].shape[0]});
  }

  /// Only large products with kernels stay products, and with a vector only those of a large argument. The rest are
  /// sums over a broadcast.
  constexpr int dot(const Node& node) {
    const int row_axis = node.shape.rank - 2;
    const bool has_kernel = is_floating(node.dtype) || (options_.multiplies_bytes && is_byte_product(graph_, node));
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
    if (has_kernel && !has_vector && work > largest_plain_product) return add(node);
    const bool may_stay = has_kernel && has_vector;
    if (may_stay && is_large_argument(node.operands[0], 0)) return add(node);
    if (may_stay && is_large_argument(node.operands[1], 1)) {
      // Threads share the rows of a product, so the long side must be those.
      const int left = transposed(node.operands[1]);
      const int right = transposed(node.operands[0]);
      return transposed(add(dot_node(graph_, left, right, node.skips() == none ? none : 1 - node.skips())));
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
    if (const int skips = node.skips(); skips != none)
      factors[1 - skips] = zero_beside_zeros(factors[1 - skips], factors[skips]);
    const int products = binary(op_info<prim::Multiply, 2>, factors[0], factors[1]);
    return reduce(with_op(reduce_node(graph_, products, 1 << node.shape.rank, 0), op_info<prim::Add, 2>));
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
    if (Bits bits = 0; fold_constant(graph_, node, bits)) node = constant_node(node.dtype, bits, node.shape);
    if (is_in(node.kind, Family::state | Family::control) || node.kind == Kind::uninitialized) {
      chain_.push(0);
      return builder_.add(node).id;
    }
    int* link = &buckets_[static_cast<int>(hash_of(graph_, node) % static_cast<Bits>(buckets_.size()))];
    while (*link != 0 && !means_the_same(graph_, graph_.nodes[*link - 1], node)) link = &chain_[*link - 1];
    const int twin = *link - 1;
    if (twin != none && graph_.within(builder_.region, graph_[twin].region)) return twin;
    // A twin whose region has ended is of no more use, so the new node takes its place.
    *link = graph_.nodes.size() + 1;
    chain_.push(twin == none ? 0 : chain_[twin]);
    return builder_.add(node).id;
  }

  const Graph& source_;
  Builder builder_;
  Graph& graph_ = builder_.graph;
  Rewriter rewriter_ = Rewriter::anew(source_, builder_);
  LoopSizes loop_sizes_{graph_};
  Vector<bool> is_implied_;
  Vector<int> hoisted_;          // checks
  Vector<int> buckets_, chain_;  // a hash table of nodes, each stored plus one so that 0 is empty
  SimplifyOptions options_;
  Renaming initials_;  // of carries
};

/// The result has no `guard` or `identity` node. A view of a view is a broadcast of a small part.
constexpr Graph simplify(const Graph& graph, SimplifyOptions options = {}) { return Simplifier(graph, options).run(); }

}  // namespace weft::detail
