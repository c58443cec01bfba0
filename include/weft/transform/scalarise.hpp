// Turns small static tensors that are built from pieces into one node for each element.
//
// Each piece of a `concat` is a kernel, and whoever reads the whole then waits for its stores. As scalars, slices and
// joins cost nothing, and a whole function becomes one stretch of code in registers.
#pragma once

#include <utility>

#include "weft/graph/build/elementwise.hpp"
#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/dead_code.hpp"
#include "weft/transform/growth.hpp"
#include "weft/transform/scalar_groups.hpp"

namespace weft::detail {

/// A rule for a rewriter, over the nodes from `begin` up to `end`. The source may be the graph that it adds to.
class Scalariser {
 public:
  constexpr Scalariser(const Graph& source, int begin, int end, const ScalarGroups& chosen, Builder& builder,
                       Rewriter& rewriter)
      : source_(source),
        chosen_(chosen),
        builder_(builder),
        rewriter_(rewriter),
        firsts_(begin, end),
        wholes_(begin, end) {}

  /// Call it for each node before the walk.
  constexpr void note_reads(int id) {
    const Node& node = source_[id];
    const bool reads_elements = chosen_.has(id) && (node.kind != Kind::view || has_constant_sizes(source_, node));
    for (int i = 0; !reads_elements && i < max_operands && node.operands[i] != none; ++i) keep_whole(node.operands[i]);
  }
  /// Has a loop's state written over its old value. The planner makes one kernel of such a chain.
  constexpr void note_state(const Node& node) {
    if (node.kind == Kind::next && source_[node.operands[1]].region == node.region)
      carries_.set(node.operands[1], node.operands[0]);
  }
  constexpr void keep_whole(int id) { wholes_.set(id, id); }

  constexpr Value operator()(int id) { return chosen_.has(id) ? split(id) : rewriter_.copy(id); }

 private:
  /// The index of a row-major position.
  constexpr Extents index_of(Index position, const Extents& shape) {
    Extents index = shape;
    for (int axis = shape.rank - 1; axis >= 0; --axis) {
      const Index extent = sizes_.exprs[shape.at[axis]].value;
      index.at[axis] = sizes_.constant(position % extent);
      position /= extent;
    }
    return index;
  }

  /// For each element of a window with a constant map, its row-major position in the array. That is `none` where it
  /// lies outside, in which case a check fails before it is used.
  [[nodiscard]] constexpr Vector<int> places(const IndexMap& map, const Extents& window, const Extents& array) const {
    const Dims extents = sizes_.known(array);
    const Dims lengths = sizes_.known(window);
    const Dims steps = sizes_.known(map.step);
    const Dims starts = sizes_.known(map.start);
    Vector<int> all;
    for (Index position = 0, count = checked_size("scalarise", lengths, 1); position < count; ++position) {
      Dims index = starts;
      Index rest = position;
      for (int w = window.rank - 1; w >= 0; rest /= lengths.at[w--])
        if (map.axis.at[w] != none) index.at[map.axis.at[w]] += rest % lengths.at[w] * steps.at[w];
      Index place = 0;
      for (int axis = 0; axis < array.rank && place != none; ++axis)
        place =
            index.at[axis] < 0 || index.at[axis] >= extents.at[axis] ? none : place * extents.at[axis] + index.at[axis];
      all.push(static_cast<int>(place));
    }
    return all;
  }

  /// Reads one element from a node that is kept whole.
  constexpr int element_at(int id, const Extents& index) {
    const Node node = source_[id];
    if (node.kind == Kind::constant) return builder_.constant(node.dtype, node.value()).id;
    if (node.kind == Kind::iota) return builder_.value_of(index[node.axis()]).id;
    if (index.rank == 0) return rewriter_[id];
    return builder_.add(view_node(builder_.graph, rewriter_[id], {.start = index}, {})).id;
  }

  /// All the elements of a small node. Those of one outside the group are made once for its own region.
  constexpr Vector<int> elements_of(int id) {
    const Node node = source_[id];
    Vector<int> all(static_cast<int>(source_.likely_count(node)), none);
    const int first = firsts_[id];
    for (int position = 0; position < all.size() && (first != none || node.kind != Kind::uninitialized); ++position)
      all[position] = first != none                                 ? elements_[first + position]
                      : node.kind == Kind::constant && position > 0 ? all[0]
                                                                    : element_at(id, index_of(position, node.shape));
    if (first == none && (node.region == none ? none : rewriter_[node.region]) == builder_.region) keep(id, all);
    return all;
  }

  /// What nothing has written may have any value.
  constexpr int defined(int element, DType type) { return element != none ? element : builder_.constant(type, 0).id; }

  constexpr void keep(int id, const Vector<int>& made) {
    firsts_.set(id, elements_.size());
    for (const int each : made) elements_.push(each);
  }

  constexpr Value split(int id) {
    const Node node = source_[id];
    const Vector<int> made = compute(id, node);
    keep(id, made);
    if (node.shape.rank == 0) return {&builder_, defined(made[0], node.dtype)};
    if (wholes_[id] == none) return {};
    return node.kind == Kind::view && !chosen_.has(node.operands[0]) ? rewriter_.copy(id) : pack(id, node, made);
  }

  constexpr Vector<int> compute(int id, const Node& node) {
    switch (node.kind) {
      case Kind::view: return pick(id, node);
      case Kind::reshape: return elements_of(node.operands[0]);
      case Kind::update: return overwrite(node);
      case Kind::reduce: return fold(node);
      case Kind::dot: return multiply(node);
      default: break;
    }
    const int arity = node.arity();
    Vector<int> operands[max_operands];
    for (int i = 0; i < arity; ++i) operands[i] = elements_of(node.operands[i]);
    Vector<int> made;
    Node one = node;
    one.shape = {};
    for (int position = 0; position < operands[0].size(); ++position) {
      for (int i = 0; i < arity; ++i) {
        const int x = operands[i][position];
        one.operands[i] = x != none ? x : defined(x, source_[node.operands[i]].dtype);
      }
      made.push(builder_.add(one).id);
    }
    return made;
  }

  constexpr Vector<int> pick(int id, const Node& node) {
    const int x = node.operands[0];
    Vector<int> made;
    if (const int first = firsts_[x]; first != none && has_constant_sizes(source_, node)) {
      made = places(source_.map_of(node), node.shape, source_[x].shape);
      for (int& each : made) each = each == none ? none : elements_[first + each];
      return made;
    }
    const IndexMap map = builder_.graph.map_of(rewriter_.translate(id));
    for (Index position = 0, count = source_.likely_count(node); position < count; ++position)
      made.push(position > 0 && map.start.rank == 0 ? made[0]
                                                    : element_at(x, map.apply(sizes_, index_of(position, node.shape))));
    return made;
  }

  constexpr int combine(const OpInfo& op, DType type, int a, int b) {
    const Node both{
        .kind = Kind::elementwise, .dtype = type, .operands = {defined(a, type), defined(b, type), none, none}};
    return builder_.add(with_op(both, op)).id;
  }

  constexpr Vector<int> fold(const Node& node) {
    const Extents from = source_[node.operands[0]].shape;
    IndexMap spread = IndexMap::into(node.shape.rank);
    for (int axis = 0, kept = 0; axis < from.rank; ++axis)
      has_axis(node.axes(), axis) ? spread.repeat() : spread.walk(kept++);
    const Vector<int> terms = elements_of(node.operands[0]);
    Vector<int> totals(static_cast<int>(source_.likely_count(node)), none);
    int position = 0;
    for (const int place : places(spread, from, node.shape)) {
      const int next = terms[position++];
      totals[place] = totals[place] == none ? next : combine(*node.op, node.dtype, totals[place], next);
    }
    return totals;
  }

  constexpr Vector<int> multiply(const Node& node) {
    const int last = node.shape.rank - 1;
    const auto rows = static_cast<int>(sizes_[node.shape[last - 1]].value);
    const auto columns = static_cast<int>(sizes_[node.shape[last]].value);
    const auto depth = static_cast<int>(sizes_[source_[node.operands[0]].shape[last]].value);
    const Vector<int> a = elements_of(node.operands[0]);
    const Vector<int> b = elements_of(node.operands[1]);
    Vector<int> totals(a.size() / depth * columns);
    for (int position = 0; position < totals.size(); ++position) {
      const int row = position / columns;
      for (int k = 0; k < depth; ++k) {
        const int term = combine(op_info<prim::Multiply, 2>, node.dtype, a[row * depth + k],
                                 b[(row / rows * depth + k) * columns + position % columns]);
        totals[position] = k == 0 ? term : combine(op_info<prim::Add, 2>, node.dtype, totals[position], term);
      }
    }
    return totals;
  }

  constexpr Vector<int> overwrite(const Node& node) {
    Vector<int> all = elements_of(node.operands[0]);
    const Vector<int> values = elements_of(node.operands[1]);
    int position = 0;
    for (const int place : places(source_.map_of(node), source_[node.operands[1]].shape, node.shape)) {
      const int value = values[position++];
      if (place != none) all[place] = node.op_id == 0 ? value : combine(*node.op, node.dtype, all[place], value);
    }
    return all;
  }

  constexpr Value pack(int id, const Node& node, const Vector<int>& all) {
    const int carry = carries_[id];
    Value whole = carry == none ? builder_.uninitialized(node.dtype, node.shape) : rewriter_.value(carry);
    for (int position = 0; position < all.size(); ++position)
      if (all[position] != none)
        whole = update(whole, {.start = index_of(position, node.shape)}, {&builder_, all[position]});
    return whole;
  }

  const Graph& source_;
  const ScalarGroups& chosen_;
  Builder& builder_;
  Rewriter& rewriter_;
  Sizes& sizes_ = builder_.graph.sizes;
  Renaming firsts_;       // of each node's elements
  Renaming wholes_;       // the nodes that something reads whole
  Renaming carries_;      // whose next value a node is
  Vector<int> elements_;  // new nodes, or `none` where nothing has been written
};

/// The result needs simplifying.
constexpr Graph scalarise(const Graph& graph, int most_nodes) {
  const ScalarGroups chosen(graph, most_nodes);
  if (!chosen.any()) return graph;
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  Scalariser rule(graph, 0, graph.nodes.size(), chosen, builder, rewriter);
  for (int id = 0; id < graph.nodes.size(); ++id) {
    rule.note_reads(id);
    rule.note_state(graph[id]);
  }
  rewriter.walk(0, graph.nodes.size(), [&](int id) { return rule(id); });
  return std::move(builder.graph);
}

/// While tracing: appends a copy of what `results` need of the nodes from `begin` up to `end`, with scalars, and points
/// `results` at it. Each of its nodes is going to become `factor` nodes. Returns whether there was anything to do.
constexpr bool append_as_scalars(Builder& builder, int begin, int end, Vector<int>& results, int factor) {
  if (end - begin > 2 * most_written_out()) return false;
  const Liveness live = Liveness::with_rules(builder.graph, results);
  const ScalarGroups chosen(
      builder.graph, begin, end, [&](int id) { return live[id]; }, (most_written_out() - builder.written_out) / factor);
  if (!chosen.any()) return false;
  builder.written_out += factor * chosen.growth();
  Rewriter rewriter = Rewriter::within(builder, begin, end);
  Scalariser rule(builder.graph, begin, end, chosen, builder, rewriter);
  for (const int result : results) rule.keep_whole(result);
  for (int id = begin; id < end; ++id)
    if (live[id]) rule.note_reads(id);
  rewriter.walk(begin, end, [&](int id) { return live[id] ? rule(id) : Value{}; });
  for (int& result : results) result = rewriter[result];
  return true;
}

}  // namespace weft::detail
