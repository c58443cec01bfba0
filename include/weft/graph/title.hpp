// Names what a node does in a word or two, for messages and pictures.
#pragma once

#include <string>

#include "weft/graph/text.hpp"

namespace weft::detail {

inline std::string view_title(const Graph& graph, const Node& node) {
  const IndexMap& map = graph.map_of(node);
  const Extents& from = graph[node.operands[0]].shape;
  bool repeats = false;
  bool reorders = false;
  bool reverses = false;
  int walked = 0;
  int whole = 0;
  for (int w = 0; w < node.shape.rank; ++w) {
    const int axis = map.axis[w];
    if (node.shape[w] == Sizes::one) continue;
    repeats = repeats || axis == none;
    if (axis == none) continue;
    if (has_axis(walked, axis)) return "sliding window";
    reorders = reorders || walked >> axis != 0;
    reverses = reverses || graph.sizes.value_or(map.step[w], 0) < 0;
    walked |= 1 << axis;
    if (node.shape[w] == from[axis]) whole |= 1 << axis;
  }
  bool slices = false;
  for (int axis = 0; axis < from.rank; ++axis) slices = slices || (from[axis] != Sizes::one && !has_axis(whole, axis));
  std::string title;
  if (slices) list_item(title, "slice");
  if (reverses) list_item(title, "reverse");
  if (reorders) list_item(title, "transpose");
  if (repeats) list_item(title, "broadcast");
  return title.empty() ? "reshape" : title;
}

inline std::string node_title(const Graph& graph, const Node& node) {
  const char* const title = info_of(node.kind).title;
  switch (node.kind) {
    case Kind::parameter:
    case Kind::output: return std::string(title) + " " + std::to_string(node.number());
    case Kind::elementwise:
    case Kind::routine: return node.op->name;
    case Kind::guard:
    case Kind::check: return graph.check_of(node).operation;
    case Kind::view: return view_title(graph, node);
    case Kind::update:
    case Kind::reduce: return node.op_id == 0 ? title : std::string(title) + " by " + node.op->name;
    case Kind::result: return node.arity() == 2 ? title : "value of cond";
    default: return title;
  }
}

}  // namespace weft::detail
