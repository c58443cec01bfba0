// What fusion wants to know about each node before it decides anything.
#pragma once

#include "weft/graph/graph.hpp"
#include "weft/graph/op.hpp"

namespace weft::detail {

struct Profile {
  /// Cheaper than this, a value is recomputed wherever a broadcast repeats it: a load would cost about as much.
  static constexpr int cheap = 2;
  /// The weight of a reduction or a product, which is never worth doing twice.
  static constexpr int heavy = 1000;

  int uses = 0;
  /// Vector instructions per element, down to memory or to a broadcast, below which a value answers for itself.
  int weight = 0;
  /// Made of broadcasts alone, so in memory it would dwarf its inputs.
  bool expanded = false;
  /// Its elements can be found by their row-major position, without splitting that into an index.
  bool flat = true;
  bool has_product = false;
  /// The reduction that it is an elementwise function of.
  int reduction = none;
  /// The axes on which a costly value that is broadcast into it depends. Their loops are best outermost.
  int shared_axes = 0;
  int shared_weight = 0;  // of that value
  /// That value reduces something of this shape, so moving those loops outwards keeps it in cache.
  bool reorder = false;
};

/// Going over such a matrix column by column would use a part of each cache line, once for each column.
constexpr bool has_few_long_columns(const Graph& graph, const Extents& shape, int shared_axes) {
  constexpr Index few = 7;
  constexpr Index many = 1024;
  return shape.rank >= 2 && shared_axes == 1 << (shape.rank - 1) &&
         graph.sizes.value_or(shape[shape.rank - 1], many) <= few &&
         graph.sizes.value_or(shape[shape.rank - 2], many) >= many;
}

constexpr void profile_view(const Graph& graph, const Node& node, const Profile& operand, Profile& own) {
  const IndexMap& map = graph.map_of(node);
  int walking = 0;
  const bool repeats = has_repeats(map, node.shape);
  for (int w = 0; w < node.shape.rank; ++w) {
    const int axis = map.axis.at[w];
    if (axis != none) walking |= 1 << w;
    if (axis != none && has_axis(operand.shared_axes, axis)) own.shared_axes |= 1 << w;
  }
  own.flat = walking == 0;
  own.reorder = operand.reorder;
  own.shared_weight = operand.shared_weight;
  own.expanded = repeats || operand.expanded;
  if (!repeats) {
    own.weight = operand.weight;
    own.has_product = operand.has_product;
    own.reduction = operand.reduction;
  } else if (operand.weight > Profile::cheap) {
    own.shared_axes = walking;
    own.shared_weight = operand.weight;
    own.reorder = operand.reduction != none && graph[graph[operand.reduction].operands[0]].shape == node.shape &&
                  !has_few_long_columns(graph, node.shape, walking);
  }
}

constexpr void profile_elementwise(const Node& node, const Profile* all, Profile& own) {
  own.weight = node.kind == Kind::elementwise ? node.op->cost : 1;
  own.expanded = true;
  for (int i = 0; i < max_operands && node.operands[i] != none; ++i) {
    const Profile& operand = all[node.operands[i]];
    own.weight += operand.weight;
    own.expanded = own.expanded && operand.expanded;
    own.flat = own.flat && operand.flat;
    own.has_product = own.has_product || operand.has_product;
    if (own.reduction == none) own.reduction = operand.reduction;
    if (own.shared_axes != 0 && (operand.shared_axes == 0 || operand.shared_weight <= own.shared_weight)) continue;
    own.shared_weight = operand.shared_weight;
    own.shared_axes = operand.shared_axes;
    own.reorder = operand.reorder;
  }
  if (own.weight > Profile::heavy) own.weight = Profile::heavy;
}

constexpr Vector<Profile> profile(const Graph& graph) {
  Vector<Profile> profiles(graph.nodes.size());
  Profile* const all = profiles.begin();
  for (int id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph[id];
    Profile& own = all[id];
    for (int i = first_read(node); i < max_operands && node.operands[i] != none; ++i) ++all[node.operands[i]].uses;
    switch (node.kind) {
      case Kind::iota:
        own.flat = false;
        // What chooses between the two halves of each pair, as of a complex number, is best written out.
        if (node.axis() == node.shape.rank - 1 && graph.sizes.value_or(node.shape[node.axis()], 0) == 2)
          own.shared_axes = all_axes(node.axis());
        [[fallthrough]];
      case Kind::constant: own.expanded = true; break;
      case Kind::elementwise:
      case Kind::select:
      case Kind::cast: profile_elementwise(node, all, own); break;
      case Kind::view: profile_view(graph, node, all[node.operands[0]], own); break;
      case Kind::reshape:
        own = all[node.operands[0]];
        own.uses = own.shared_axes = 0;
        break;
      case Kind::gather: own = {.weight = 4, .flat = false}; break;
      case Kind::dot: own = {.weight = Profile::heavy, .flat = false, .has_product = true}; break;
      case Kind::reduce: {
        const Profile& operand = all[node.operands[0]];
        own = {.weight = Profile::heavy, .flat = false, .has_product = operand.has_product, .reduction = id};
        own.shared_weight = operand.shared_weight;
        for (int axis = 0, kept = 0; kept < node.shape.rank; ++axis)
          if (!has_axis(node.axes(), axis)) own.shared_axes |= (operand.shared_axes >> axis & 1) << kept++;
        break;
      }
      default: break;
    }
  }
  return profiles;
}

}  // namespace weft::detail
