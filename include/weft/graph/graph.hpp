// The graph: a flat array of nodes in which every operand comes before its users.
#pragma once

#include <cstdint>

#include "weft/base/dtype.hpp"
#include "weft/base/refusal.hpp"
#include "weft/base/vector.hpp"
#include "weft/graph/kinds.hpp"
#include "weft/graph/scalar.hpp"
#include "weft/graph/sizes.hpp"

namespace weft::detail {

struct OpInfo;

/// `attribute` and `bits` mean something else for each kind, so code outside graph/ uses the accessors. They are public
/// only because a structural type has no private members.
struct Node {
  Kind kind = Kind::constant;
  DType dtype = DType::boolean;
  Extents shape{};
  int operands[max_operands]{none, none, none, none};
  const OpInfo* op = nullptr;
  std::uint64_t op_id = 0;  // `op->id`, or 0. Under GCC's sanitizer, comparing pointers is no constant expression
  int attribute = none;
  Bits bits = 0;
  int region = none;  // the `loop` or `branch` node that it lies directly in

  [[nodiscard]] constexpr int arity() const {
    int count = 0;
    while (count < max_operands && operands[count] != none) ++count;
    return count;
  }

  // The comments on `Kind` say which kinds have each of these.
  [[nodiscard]] constexpr int number() const { return kind == Kind::output ? static_cast<int>(bits) : attribute; }
  [[nodiscard]] constexpr Bits value() const { return bits; }
  [[nodiscard]] constexpr Bits identity() const { return bits; }
  [[nodiscard]] constexpr Bits setting() const { return bits; }
  [[nodiscard]] constexpr int axis() const { return kind == Kind::iota ? attribute : static_cast<int>(bits); }
  [[nodiscard]] constexpr int axes() const { return attribute; }   // one bit for each
  [[nodiscard]] constexpr int skips() const { return attribute; }  // 0, 1 or `none`
  [[nodiscard]] constexpr Size size() const { return attribute; }
  [[nodiscard]] constexpr int batch_axes() const { return kind == Kind::call ? static_cast<int>(bits) : 0; }
  /// The routine or the call that it is a result of, or `none`.
  [[nodiscard]] constexpr int call() const {
    return kind == Kind::part ? operands[0] : kind == Kind::identity ? operands[1] : none;
  }
  // Positions in the graph's arrays of these.
  [[nodiscard]] constexpr int map() const { return attribute; }
  [[nodiscard]] constexpr int check() const { return attribute; }
  [[nodiscard]] constexpr int table() const { return attribute; }
};

/// An affine map from the index of a window to an index of an array. It spells broadcasts, transposes, slices, flips
/// and sliding windows: position p along the window's axis w adds `p * step[w]` to the array's axis `axis[w]`.
struct IndexMap {
  PerAxis<int> axis{};  // `none` for an axis along which the window repeats
  Extents step{};
  Extents start{};  // one for each axis of the array

  /// A map with no window axes yet, that starts at the origin of an array.
  static constexpr IndexMap into(int rank) {
    IndexMap map;
    map.start.rank = rank;
    return map;
  }
  static constexpr IndexMap identity(int rank) {
    IndexMap map = into(rank);
    for (int array_axis = 0; array_axis < rank; ++array_axis) map.walk(array_axis);
    return map;
  }
  /// Adds a window axis.
  constexpr void walk(int array_axis, Size by = Sizes::one) {
    axis.push_back(array_axis);
    step.push_back(by);
  }
  constexpr void repeat() { walk(none, Sizes::zero); }

  [[nodiscard]] constexpr Extents apply(Sizes& sizes, const Extents& index) const {
    Extents result = start;
    for (int w = 0; w < axis.rank; ++w)
      if (const int a = axis.at[w]; a != none)
        result.at[a] = sizes.add(result.at[a], sizes.multiply(index.at[w], step.at[w]));
    return result;
  }

  /// The map of a window that `window` lays over this map's own.
  [[nodiscard]] constexpr IndexMap after(Sizes& sizes, IndexMap window) const {
    window.start = apply(sizes, window.start);
    for (int w = 0; w < window.axis.rank; ++w) {
      if (window.axis[w] == none) continue;
      window.step[w] = sizes.multiply(window.step[w], step[window.axis[w]]);
      window.axis[w] = axis[window.axis[w]];
    }
    return window;
  }

  friend constexpr bool operator==(const IndexMap&, const IndexMap&) = default;
};

/// A condition on sizes, and what to say if it fails.
struct Check {
  enum Relation : std::uint8_t { equal, at_most };
  // Not an array, because GCC 12 cannot read back a constant array of these whose initialiser leaves some out.
  struct Shown {
    Extents first{}, second{};
  };

  Size left = Sizes::zero;
  Relation relation = equal;
  Size right = Sizes::zero;
  const char* operation = "";
  const char* problem = "";  // each {} takes the next of `shown` as a shape, and each # as a bare number
  Shown shown{};
  const Mistake* mistake = &no_mistake;  // that it is, if constants break it. Otherwise only a run tells

  [[nodiscard]] constexpr bool holds(Index a, Index b) const { return relation == equal ? a == b : a <= b; }
  /// Whether it, or its message, needs something that is computed.
  [[nodiscard]] constexpr bool is_late(const Sizes& sizes) const {
    return sizes[left].late || sizes[right].late || sizes.is_late(shown.first) || sizes.is_late(shown.second);
  }
};

/// A mistake that a call has made.
struct Fault {
  const Mistake* mistake = &no_mistake;
  const char* operation = "";
  Dims first{}, second{};  // a misfit's shapes, or in `first` an axis and a rank
};

/// What differentiation could not get past while the C++ compiler traced a graph.
struct Obstacle {
  enum Cause : std::uint8_t { nothing, no_derivative, open_loop, deep_state };

  Cause cause = nothing;
  std::uint64_t op_id = 0;
};

struct Graph {
  Sizes sizes;
  Vector<Node> nodes;
  Vector<IndexMap> maps;
  Vector<Check> checks;
  Vector<const void*> tables;
  int parameters = 0, outputs = 0;
  Obstacle obstacle{};

  /// Adding a node may move them all, so whatever builds takes copies.
  constexpr const Node& operator[](int node) const { return nodes[node]; }

  [[nodiscard]] constexpr const IndexMap& map_of(const Node& node) const { return maps[node.attribute]; }
  [[nodiscard]] constexpr const Check& check_of(const Node& node) const { return checks[node.attribute]; }

  /// Whether `region` is `outer` or lies within it.
  [[nodiscard]] constexpr bool within(int region, int outer) const {
    while (region > outer) region = nodes[region].region;
    return region == outer;
  }

  /// The `end` node of the region that `opener` opens.
  [[nodiscard]] constexpr int end_of(int opener) const {
    int end = opener + 1;
    while (nodes[end].kind != Kind::end || nodes[end].operands[0] != opener) ++end;
    return end;
  }

  /// The first branch of the pair whose second is `branch`.
  [[nodiscard]] constexpr int alternative_to(int branch) const { return nodes[branch - 1].operands[0]; }

  /// Result `number` of a routine or a call.
  [[nodiscard]] constexpr int result_of(int call, int number) const {
    if (number == 0 && nodes[call].kind == Kind::routine) return call;
    int id = call + 1;
    while (nodes[id].call() != call || nodes[id].attribute != number) ++id;
    return id;
  }

  /// The bytes of a node's value, if its shape is static and they are at most `limit`. Otherwise `dyn`.
  [[nodiscard]] constexpr Index small_bytes(const Node& node, Index limit) const {
    Index bytes = bytes_of(node.dtype);
    for (const Size size : node.shape) {
      const Index extent = sizes.value_or(size, dyn);
      if (extent < 0 || extent > limit || bytes * extent > limit) return dyn;
      bytes *= extent;
    }
    return bytes;
  }

  /// A guess at the elements of a node's value, for weighing it against another or against a cache. It is 1 only if
  /// they are, and exact for a small static shape.
  [[nodiscard]] constexpr Index likely_count(const Node& node) const {
    constexpr Index usual_extent = 400;
    constexpr Index most = Index{1} << 30;
    Index count = 1;
    for (const Size size : node.shape) {
      const Index extent = sizes.value_or(size, dyn);
      count = (count < most ? count : most) * (extent < 0 ? usual_extent : extent < most ? extent : most);
    }
    return count;
  }

  /// Lists the arrays, for `frozen`.
  template <class Self, class F>
  static constexpr auto arrays(Self& self, F f) {
    return f(self.sizes.exprs, self.nodes, self.maps, self.checks, self.tables);
  }
};

/// Whether other nodes can compute with it.
constexpr bool has_value(const Node& node) { return kind_table[static_cast<int>(node.kind)].family != Family::control; }
constexpr bool has_size(const Node& node) {
  return kind_table[static_cast<int>(node.kind)].reference == Reference::size;
}
constexpr bool has_check(const Node& node) {
  return kind_table[static_cast<int>(node.kind)].reference == Reference::check;
}
constexpr bool has_map(const Node& node) {
  return node.kind == Kind::output ? node.attribute != none
                                   : kind_table[static_cast<int>(node.kind)].reference == Reference::map;
}
constexpr bool has_indices(const Node& node) { return node.kind == Kind::gather || node.kind == Kind::scatter; }
constexpr bool is_partial_write(const Node& node) { return node.kind == Kind::update || node.kind == Kind::scatter; }

/// Whether it is fresh memory, or that with pieces written into it. Some of it may not have been written yet.
constexpr bool is_in_pieces(const Graph& graph, int id) {
  while (graph[id].kind == Kind::update && graph[id].op_id == 0) id = graph[id].operands[0];
  return graph[id].kind == Kind::uninitialized;
}

/// Whether all its elements are one number.
constexpr bool is_fill(const Graph& graph, const Node& node) {
  return node.kind == Kind::constant || (node.kind == Kind::view && graph[node.operands[0]].shape.rank == 0);
}

/// Whether a window of this shape meets some element several times, by standing still along an axis.
constexpr bool has_repeats(const IndexMap& map, const Extents& shape) {
  for (int w = 0; w < shape.rank; ++w)
    if (map.axis.at[w] == none && shape.at[w] != Sizes::one) return true;
  return false;
}

/// Whether a copy of `part` is likely to cost little beside one of `whole`.
constexpr bool is_small_beside(const Graph& graph, const Node& part, const Node& whole) {
  const Index count = graph.likely_count(part);
  return (count == 1 ? 2 : 4 * count) <= graph.likely_count(whole);
}

/// The first operand whose elements it reads. A `next` and a `result` only name their carry or their yields.
constexpr int first_read(const Node& node) {
  return node.kind == Kind::next ? 1 : node.kind == Kind::result ? max_operands : 0;
}

constexpr bool opens_region(const Node& node) { return node.kind == Kind::loop || node.kind == Kind::branch; }
/// For a node that opens a region: whether the checks inside apply only if it runs, as where a loop stands in for a
/// branch. Such a loop has at most one iteration.
constexpr bool is_conditional(const Node& node) { return node.kind == Kind::branch || node.bits != 0; }
/// For a cast: whether it rounds on purpose, and not only to give a result the type of its 16-bit operands.
constexpr bool is_explicit(const Node& cast) { return cast.bits != 0; }
/// Whether it is the second branch of a pair.
constexpr bool is_alternative(const Node& node) { return node.kind == Kind::branch && node.bits != 0; }

/// Calls `f` with every size that a node uses: in its shape, as its own, and in its map or its check. Unless they are
/// const, `f` may change them.
template <class AnyGraph, class AnyNode, class F>
constexpr void for_each_size(AnyGraph& graph, AnyNode& node, const F& f) {
  const auto each = [&f](auto& extents) {
    for (int axis = 0; axis < extents.rank; ++axis) f(extents.at[axis]);
  };
  each(node.shape);
  if (node.attribute == none) return;
  if (has_map(node)) {
    each(graph.maps[node.attribute].start);
    each(graph.maps[node.attribute].step);
  } else if (has_check(node)) {
    auto& check = graph.checks[node.attribute];
    f(check.left);
    f(check.right);
    each(check.shown.first);
    each(check.shown.second);
  } else if (has_size(node)) {
    f(node.attribute);
  }
}

/// Whether two nodes compute the same from the same operands, in whichever regions.
constexpr bool means_the_same(const Graph& graph, const Node& a, const Node& b) {
  return a.kind == b.kind && a.operands[0] == b.operands[0] && a.operands[1] == b.operands[1] &&
         a.operands[2] == b.operands[2] && a.operands[3] == b.operands[3] && a.op_id == b.op_id && a.bits == b.bits &&
         a.dtype == b.dtype && a.shape == b.shape &&
         (has_map(a) ? graph.map_of(a) == graph.map_of(b) : a.attribute == b.attribute);
}

/// Equal for nodes that mean the same.
constexpr Bits hash_of(const Graph& graph, const Node& node) {
  constexpr Bits prime = 1099511628211U;
  Bits hash = (node.bits >> 29U) + node.bits + node.op_id + (has_map(node) ? 0 : static_cast<Bits>(node.attribute));
  for (int i = 0; i < max_operands && node.operands[i] != none; ++i)
    hash = (hash + static_cast<Bits>(node.operands[i])) * prime;
  // These alone tell apart the many slices of one array, and its constants of many shapes.
  if (node.operands[1] == none && node.op_id == 0)
    for_each_size(graph, node, [&hash](Size size) { hash = (hash + static_cast<Bits>(size)) * prime; });
  return hash + (hash >> 32U);
}

// Nodes for a pass to add, whose operands are positions.

constexpr Node constant_node(DType dtype, Bits value, const Extents& shape) {
  return {.kind = Kind::constant, .dtype = dtype, .shape = shape, .bits = value};
}
/// A routine with another `setting`, or a gather or a scatter with another `axis`.
constexpr Node with_setting(Node node, Bits setting) {
  node.bits = setting;
  return node;
}
constexpr Node check_node(int check) { return {.kind = Kind::check, .attribute = check}; }
constexpr Node view_node(Graph& graph, int x, const IndexMap& map, const Extents& shape) {
  return {Kind::view, graph.nodes[x].dtype, shape, {x, none, none, none}, nullptr, 0, graph.maps.push(map)};
}
constexpr Node dot_node(const Graph& graph, int a, int b, int skips) {
  Node node{.kind = Kind::dot, .dtype = graph[a].dtype, .shape = graph[a].shape, .operands = {a, b, none, none}};
  node.shape[node.shape.rank - 1] = graph[b].shape[node.shape.rank - 1];
  node.attribute = skips;
  return node;
}
/// It still needs its op.
constexpr Node reduce_node(const Graph& graph, int x, int axes, Bits identity) {
  return {Kind::reduce, graph[x].dtype, pick_axes(graph[x].shape, ~axes), {x, none, none, none}, nullptr, 0,
          axes,         identity};
}

}  // namespace weft::detail
