// Finds the integer products whose operands are widened bytes, and takes those from before their casts.
#pragma once

#include "weft/graph/builder.hpp"

namespace weft::detail {

constexpr bool is_widened_from_bytes(const Graph& graph, int id) {
  while (graph[id].kind == Kind::view || graph[id].kind == Kind::reshape) id = graph[id].operands[0];
  if (graph[id].kind != Kind::cast) return false;
  const DType type = graph[graph[id].operands[0]].dtype;
  return type == DType::i8 || type == DType::u8;
}

/// These are the only integer products that have kernels.
constexpr bool is_byte_product(const Graph& graph, const Node& dot) {
  return dot.dtype == DType::i32 && dot.skips() == none && is_widened_from_bytes(graph, dot.operands[0]) &&
         is_widened_from_bytes(graph, dot.operands[1]);
}

/// The same views of the bytes that an operand is widened from.
constexpr int bytes_behind(Builder& builder, int id) {
  Node node = builder.graph[id];
  if (node.kind == Kind::cast) return node.operands[0];
  node.operands[0] = bytes_behind(builder, node.operands[0]);
  node.dtype = builder.graph[node.operands[0]].dtype;
  return builder.add(node).id;
}

}  // namespace weft::detail
