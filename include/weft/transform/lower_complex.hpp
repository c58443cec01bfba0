// Rewrites a graph with complex numbers as one with real numbers only, so that no later pass or engine knows them.
//
// Each complex node becomes two real ones, its parts. Where memory matters, it also has *pairs*: one real array with a
// last axis of 2, laid out as `std::complex` is. Arguments, tables, results and the arrays of routines are pairs.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/complex_formulas.hpp"
#include "weft/transform/dead_code.hpp"

namespace weft::detail {

constexpr bool has_complex(const Graph& graph) {
  for (const Node& node : graph.nodes)
    if (node.dtype >= DType::c64) return true;
  return false;
}

/// `V` is `Value`. See `ComplexParts`.
template <class V>
class ComplexLowering {
 public:
  constexpr explicit ComplexLowering(const Graph& source) : source_(source), forms_(source.nodes.size()) {}

  [[gnu::cold]] constexpr Graph run() && {
    const Liveness live = Liveness::of_roots(source_);
    rewriter_.walk(0, source_.nodes.size(), [&](int id) { return live[id] ? rewrite(id) : V{}; });
    return std::move(graph_);
  }

 private:
  using Z = ComplexParts<V>;

  /// What stands for a complex node, besides its real part, which the rewriter keeps.
  struct Forms {
    int im = none;
    int pairs = none;  // only if they are in memory anyway
  };

  [[nodiscard]] constexpr bool is_complex_at(int id) const { return id != none && is_complex(source_[id].dtype); }
  constexpr Z parts(int id) { return {rewriter_.value(id), {&builder_, forms_[id].im}}; }
  constexpr V keep(int id, Z z) {
    forms_[id].im = z.im.id;
    return z.re;
  }

  [[gnu::cold]] constexpr V rewrite(int id) {
    const Node& node = source_[id];
    const int x = node.operands[0];
    if (node.kind == Kind::identity) {
      forms_[id] = forms_[x];
      return rewriter_.value(x);
    }
    if (node.kind == Kind::routine) return routine(id);
    if (!is_complex_at(id) && !(is_pointwise(node.kind) && is_complex_at(x))) return rewriter_.copy(id);
    switch (node.kind) {
      case Kind::parameter: return parameter(id);
      case Kind::table:
      case Kind::part: return unpack(id, builder_.add(as_pairs(rewriter_.translate(id))));
      case Kind::output: return output(id);
      case Kind::cast: return keep(id, converted(x, node.dtype));
      case Kind::elementwise: return keep(id, Z::apply(*node.op, parts(x), parts(node.operands[node.op->arity - 1])));
      case Kind::dot: return keep(id, product(node));
      case Kind::reduce: return node.op_id == op_id<prim::Add> ? each_part(id) : keep(id, running_product(id));
      case Kind::guard:
      case Kind::view:
      case Kind::reshape:
      case Kind::update: return forms_[x].pairs != none && node.shape.rank < max_rank ? move_pairs(id) : each_part(id);
      default: return each_part(id);
    }
  }

  /// For the kinds that treat both parts alike.
  [[gnu::cold]] constexpr V each_part(int id) {
    Node re = rewriter_.translate(id);
    Node im = rewriter_.translate(id);
    re.dtype = im.dtype = part_type(re.dtype);
    for (int i = 0; i < max_operands; ++i)
      if (const int x = source_[id].operands[i]; is_complex_at(x)) im.operands[i] = forms_[x].im;
    if (im.kind == Kind::constant) im.bits = 0;
    return keep(id, {builder_.add(re), builder_.add(im)});
  }

  [[gnu::cold]] constexpr Z converted(int x, DType type) {
    if (type == DType::boolean) return {parts(x).is_nonzero(), {}};
    const V re = cast(rewriter_.value(x), part_type(type));
    if (!is_complex(type)) return {re, {}};
    return {re, is_complex_at(x) ? cast(parts(x).im, part_type(type)) : constant_like(re, 0)};
  }

  /// Four real products, or two if an operand was real.
  [[gnu::cold]] constexpr Z product(const Node& node) {
    const Z a = parts(node.operands[0]);
    const Z b = parts(node.operands[1]);
    const auto times = [&](V left, V right) { return dot(left, right, node.skips()); };
    if (is_zero(a.im.id)) return {times(a.re, b.re), times(a.re, b.im)};
    if (is_zero(b.im.id)) return {times(a.re, b.re), times(a.im, b.re)};
    return {times(a.re, b.re) - times(a.im, b.im), times(a.re, b.im) + times(a.im, b.re)};
  }

  [[nodiscard]] constexpr bool is_zero(int id) const {
    while (graph_[id].kind == Kind::view || graph_[id].kind == Kind::guard || graph_[id].kind == Kind::reshape)
      id = graph_[id].operands[0];
    return graph_[id].kind == Kind::constant && graph_[id].value() == 0;
  }

  /// A reduction combines one array at a time, so a product needs a loop.
  [[gnu::cold]] constexpr Z running_product(int id) {
    const Node node = rewriter_.translate(id);
    if (node.op_id != op_id<prim::Multiply>) complain({&no_complex_form, node.op->name}, "");
    const Z z = parts(source_[id].operands[0]);
    const PerAxis<int> in_order = IndexMap::identity(z.re.rank()).axis;
    const PerAxis<int> order = splice_axes(pick_axes(in_order, ~node.axes()), 0, 0, pick_axes(in_order, node.axes()));
    const Size count = graph_.sizes.product(pick_axes(z.re.shape(), node.axes()));
    const auto as_rows = [&](V part) { return reshape(permute(part, order), stacked(count, node.shape)); };
    const Z rows{as_rows(z.re), as_rows(z.im)};
    const DType type = part_type(node.dtype);
    const Z first{builder_.constant(type, node.identity(), node.shape), builder_.constant(type, 0, node.shape)};

    LoopBuilder loop(builder_, count);
    const Z total{loop.carry(first.re), loop.carry(first.im)};
    const IndexMap row = row_of_stack(loop.iteration(), node.shape.rank);
    const Z next = total.times({view(rows.re, row, node.shape), view(rows.im, row, node.shape)});
    loop.next(total.re, next.re);
    loop.next(total.im, next.im);
    loop.close();
    return {loop.result(total.re), loop.result(total.im)};
  }

  constexpr Extents with_pair_axis(Extents shape) {
    if (shape.rank == max_rank) fail("complex numbers in memory can have at most 7 axes, as their parts take one more");
    shape.push_back(graph_.sizes.constant(2));
    return shape;
  }

  constexpr Node as_pairs(Node node) {
    node.dtype = part_type(node.dtype);
    node.shape = with_pair_axis(node.shape);
    return node;
  }

  [[gnu::cold]] constexpr V unpack(int id, V pairs) {
    forms_[id].pairs = pairs.id;
    const int rank = pairs.rank() - 1;
    IndexMap map = IndexMap::identity(rank);
    map.start.push_back(Sizes::zero);
    const V re = view(pairs, map, leading_axes(pairs.shape(), rank));
    map.start[rank] = Sizes::one;
    return keep(id, {re, view(pairs, map, re.shape())});
  }

  /// A choice by position, so that one kernel computes both parts.
  [[gnu::cold]] constexpr V pairs_of(int id) {
    if (forms_[id].pairs != none) return {&builder_, forms_[id].pairs};
    const Z z = parts(id);
    const Extents shape = with_pair_axis(z.re.shape());
    const int last = shape.rank - 1;
    const Z repeated{insert_axes(z.re, 1 << last, shape), insert_axes(z.im, 1 << last, shape)};
    return where(V{builder_.iota(shape, last)} == 0, repeated.re, repeated.im);
  }

  /// From a map into the memory of a strided array, to the map of its pairs.
  constexpr IndexMap in_reals(IndexMap map) {
    const Size two = graph_.sizes.constant(2);
    for (int w = 0; w < map.step.rank; ++w) map.step[w] = graph_.sizes.multiply(map.step[w], two);
    map.walk(0);
    return map;
  }

  [[gnu::cold]] constexpr V parameter(int id) {
    Node node = rewriter_.translate(id);
    const bool is_strided = node.shape.rank == 1 && graph_.sizes.value_or(node.shape[0], 0) == dyn;
    if (!is_strided) return unpack(id, builder_.add(as_pairs(node)));
    node.dtype = part_type(node.dtype);
    return unpack(id, view(builder_.add(node), in_reals(IndexMap::identity(1)), with_pair_axis(node.shape)));
  }

  [[gnu::cold]] constexpr V output(int id) {
    const V pairs = pairs_of(source_[id].operands[0]);
    Node node = rewriter_.translate(id);
    node.operands[0] = pairs.id;
    if (!has_map(node)) return builder_.add(as_pairs(node));
    node.dtype = pairs.dtype();
    graph_.maps[node.map()] = in_reals(graph_.map_of(node));
    return builder_.add(node);
  }

  /// Keeps pairs together, so that an update stays in place and a routine reads an argument without a copy.
  [[gnu::cold]] constexpr V move_pairs(int id) {
    const Node& old = source_[id];
    Node node = as_pairs(rewriter_.translate(id));
    for (int i = 0; i < old.arity(); ++i) node.operands[i] = pairs_of(old.operands[i]).id;
    if (has_map(node)) {
      IndexMap& map = graph_.maps[node.map()];
      map.walk(map.start.rank);
      map.start.push_back(Sizes::zero);
    }
    return unpack(id, builder_.add(node));
  }

  [[gnu::cold]] constexpr V routine(int id) {
    Node node = rewriter_.translate(id);
    for (int i = 0; i < max_operands; ++i)
      if (const int x = source_[id].operands[i]; is_complex_at(x)) {
        if (!node.op->accepts(source_[x].dtype)) complain({&no_complex_form, node.op->name}, "");
        node.operands[i] = pairs_of(x).id;
      }
    return is_complex(node.dtype) ? unpack(id, builder_.add(as_pairs(node))) : builder_.add(node);
  }

  const Graph& source_;
  Builder builder_;
  Graph& graph_ = builder_.graph;
  Rewriter rewriter_ = Rewriter::anew(source_, builder_);
  Vector<Forms> forms_;
};

/// Arguments and results keep their numbers, and sizes their positions.
template <class V = Value>
constexpr Graph lower_complex(const Graph& graph) {
  return ComplexLowering<V>(graph).run();
}

}  // namespace weft::detail
