// Names what a node does in a word or two, for messages and pictures.
#pragma once

#include <string>

#include "weft/graph/text.hpp"

namespace weft::detail {

inline std::string view_title(const Graph& graph, const Node& node) {
  const IndexMap& map = graph.maps[node.attribute];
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
  switch (node.kind) {
    case Kind::parameter: return "argument " + std::to_string(node.attribute);
    case Kind::output: return "result " + std::to_string(node.bits);
    case Kind::constant: return "constant";
    case Kind::table: return "table";
    case Kind::uninitialized: return "working memory";
    case Kind::iota: return "iota";
    case Kind::size: return "size";
    case Kind::elementwise:
    case Kind::routine: return node.op->name;
    case Kind::select: return "where";
    case Kind::cast: return "cast";
    case Kind::identity: return "identity";
    case Kind::guard:
    case Kind::check: return graph.checks[node.attribute].operation;
    case Kind::view: return view_title(graph, node);
    case Kind::gather: return "gather";
    case Kind::update: return node.op_id == 0 ? "update" : "update by add";
    case Kind::scatter: return "scatter";
    case Kind::reshape: return "reshape";
    case Kind::reduce: return std::string("reduce by ") + node.op->name;
    case Kind::dot: return "matrix product";
    case Kind::carry:
    case Kind::next: return "loop state";
    case Kind::yield: return "value of a branch";
    case Kind::result: return node.arity() == 2 ? "final state" : "value of cond";
    case Kind::loop: return "loop";
    case Kind::branch: return "branch";
    case Kind::end: break;
  }
  return "end";
}

}  // namespace weft::detail
