// The `dot` node as the planner takes it, with operands that need not be plain matrices.
#pragma once

#include <bit>

#include "weft/graph/builder.hpp"
#include "weft/products/call.hpp"

namespace weft::detail {

// Such a node is (left, right, depth) or (left, right, depth, scales). `depth` is a `size` node, and is never computed.
// The others have the node's batch axes, and then those that their layout names. With windows, the third is a
// view of that node, which only serves to hold the shape and the map of a `WindowMap`.

constexpr Node with_form(Builder& builder, Node dot, const ProductForm& form, Size depth) {
  dot.operands[2] = builder.add({.kind = Kind::size, .dtype = DType::i64, .attribute = depth}).id;
  return with_setting(dot, std::bit_cast<Bits>(form));
}

constexpr ProductForm form_of(const Graph& graph, const Node& dot) {
  if (dot.operands[2] != none) return std::bit_cast<ProductForm>(dot.setting());
  return {.left = {.type = graph[dot.operands[0]].dtype},
          .right = {.type = graph[dot.operands[1]].dtype},
          .type = dot.dtype};
}

constexpr Size depth_of(const Graph& graph, const Node& dot) {
  if (dot.operands[2] == none) return graph[dot.operands[0]].shape[dot.shape.rank - 1];
  const Node& third = graph[dot.operands[2]];
  return (third.kind == Kind::view ? graph[third.operands[0]] : third).size();
}

}  // namespace weft::detail
