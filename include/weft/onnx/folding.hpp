// Computes an imported graph's constants once, with the weights of its products packed, and reads them into memory.
#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "weft/graph/build/untyped/packing.hpp"
#include "weft/onnx/constants.hpp"
#include "weft/transform/dead_code.hpp"

namespace weft::detail::onnx {

/// A graph and the tables that it points at.
struct FoldedGraph {
  Graph graph;
  std::list<AnyTensor> tables;
};

/// It keeps the rules of derivatives.
inline Graph pruned(const Graph& graph) {
  Vector<int> roots;
  for (int id = 0; id < graph.nodes.size(); ++id)
    if (const Node& node = graph[id];
        node.kind == Kind::parameter || node.kind == Kind::output || (node.kind == Kind::check && node.region == none))
      roots.push(id);
  return with_only(graph, Liveness::with_rules(graph, roots));
}

/// Has each product whose right operand is a wide constant read it from strips, which it tells `constants` to stop at.
inline void pack_weights(const Graph& source, Builder& builder, Constants& constants) {
  Rewriter rewriter = Rewriter::anew(source, builder);
  const Graph& graph = builder.graph;
  std::map<int, Value> strips_of;
  rewriter.walk(0, source.nodes.size(), [&](int id) {
    Node node = rewriter.translate(id);
    if (node.kind != Kind::dot || node.shape.rank != 2 || !is_real_floating(node.dtype) ||
        !constants.contains(node.operands[1]) || constants.contains(node.operands[0]))
      return builder.add(node);
    Value weights{&builder, node.operands[1]};
    const Dims dims = graph.sizes.known(weights.shape());
    if (dims[0] < Strips::width / 4 || dims[1] < Strips::width * 3 / 4) return builder.add(node);
    Value& strips = strips_of[weights.id];
    if (strips.id == none || !graph.within(builder.region, strips.node().region)) {
      // The strips are as narrow as the weights were before they were widened.
      Node origin = weights.node();
      while (origin.kind == Kind::view || origin.kind == Kind::reshape) origin = graph[origin.operands[0]];
      const bool was_narrow = origin.kind == Kind::cast && is_storage_only(graph[origin.operands[0]].dtype);
      strips = untyped::pack(was_narrow ? cast(weights, graph[origin.operands[0]].dtype) : weights);
      constants.stop_at(strips.id);
    }
    node.operands[1] = cast(untyped::unpack(strips, untyped::outline(weights)), node.dtype).id;
    return builder.add(node);
  });
}

/// The constants that other nodes read, unless they cost nothing as they are, like a broadcast, or bytes that a product reads as int32. The largest come first,
/// so that the memory that computing them takes does not add to that of all the others.
inline std::vector<int> worth_folding(const Graph& graph, Constants& constants) {
  Vector<bool> is_read(graph.nodes.size());
  Vector<bool> is_overwritten(graph.nodes.size());
  std::vector<int> chosen;
  for (int id = graph.nodes.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (constants.contains(id)) {
      if (!is_read[id] || node.arity() == 0) continue;
      const bool repeats = node.kind == Kind::view && graph.likely_count(node) > graph.likely_count(graph[node.operands[0]]);
      const bool widens = node.kind == Kind::cast && node.dtype == DType::i32 && bytes_of(graph[node.operands[0]].dtype) == 1;
      if (!repeats && !widens && !(is_overwritten[id] && is_in_pieces(graph, id))) {
        chosen.push_back(id);
        continue;
      }
    }
    for (int i = 0; i < node.arity(); ++i) is_read[node.operands[i]] = true;
    if (is_partial_write(node)) is_overwritten[node.operands[0]] = true;
  }
  std::ranges::stable_sort(chosen, std::greater(), [&](int id) { return graph.likely_count(graph[id]); });
  return chosen;
}

inline FoldedGraph fold_constants(const Graph& source, const Registry& registry) {
  Builder packed;
  Constants constants(packed.graph, registry);
  pack_weights(source, packed, constants);
  FoldedGraph folded;
  std::map<int, const void*> results;
  for (const int id : worth_folding(packed.graph, constants))
    if (auto x = constants.evaluate(id)) results[id] = folded.tables.emplace_back(std::move(*x)).data();

  Builder builder;
  Rewriter rewriter = Rewriter::anew(packed.graph, builder);
  rewriter.walk(0, packed.graph.nodes.size(), [&](int id) {
    const Node& node = packed.graph[id];
    return results.contains(id) ? builder.table(node.dtype, results[id], node.shape) : rewriter.copy(id);
  });
  folded.graph = pruned(builder.graph);
  for (const Node& node : folded.graph.nodes)
    if (node.kind == Kind::table && node.table() < source.tables.size())
      folded.graph.tables[node.table()] = folded.tables.emplace_back(stored_in(source, node).read()).data();
  return folded;
}

}  // namespace weft::detail::onnx
