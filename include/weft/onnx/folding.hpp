// Computes an imported graph's constants once, with the weights of its products packed, and reads them into memory.
#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <set>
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

/// Whether a node is a product whose right operand is a constant that is wide enough to lie in strips.
inline bool reads_weights(const Graph& graph, int id, Constants& constants) {
  const Node& node = graph[id];
  if (node.kind != Kind::dot || node.shape.rank != 2 || !is_real_floating(node.dtype)) return false;
  const Dims dims = graph.sizes.known(graph[node.operands[1]].shape);
  return dims[0] >= Strips::width / 4 && dims[1] >= Strips::width * 3 / 4 && constants.contains(node.operands[1]) &&
         !constants.contains(id);
}

/// The type that weights had before they were widened.
inline DType stored_type(const Graph& graph, int id) {
  while (graph[id].kind == Kind::view || graph[id].kind == Kind::reshape) id = graph[id].operands[0];
  const bool was_narrow = graph[id].kind == Kind::cast && is_storage_only(graph[graph[id].operands[0]].dtype);
  return graph[was_narrow ? graph[id].operands[0] : id].dtype;
}

/// Whether a constant costs a run nothing as it is: a broadcast, or bytes that a product reads as int32.
inline bool is_free(const Graph& graph, const Node& node) {
  const Node& from = graph[node.operands[0]];
  if (node.kind == Kind::view) return graph.likely_count(node) > graph.likely_count(from);
  return node.kind == Kind::cast && node.dtype == DType::i32 && bytes_of(from.dtype) == 1;
}

/// Whether a node is a gather of whole rows of a matrix.
inline bool gathers_rows(const Graph& graph, const Node& node) {
  if (node.kind != Kind::gather || node.axis() != 0 || node.shape.rank == 0) return false;
  const Node& matrix = graph[node.operands[0]];
  const Node& positions = graph[node.operands[1]];
  const int last = node.shape.rank - 1;
  if (matrix.shape.rank != 2 || matrix.shape[1] != node.shape[last] || positions.kind != Kind::view) return false;
  IndexMap rows = IndexMap::into(2);
  while (rows.axis.rank < last) rows.repeat();
  rows.walk(1);
  return graph.map_of(node) == rows && graph.map_of(positions).axis[last] == none;
}

/// The matrix of which a node is the transpose, or else `none`.
inline int transposed_by(const Graph& graph, const Node& node) {
  IndexMap swapped = IndexMap::identity(2);
  swapped.axis = {1, 0};
  if (node.kind != Kind::view || graph.map_of(node) != swapped) return none;
  return graph[node.operands[0]].shape == Extents{node.shape[1], node.shape[0]} ? node.operands[0] : none;
}

/// A constant to compute.
struct Folding {
  int node = none;
  bool is_packed = false;

  auto operator<=>(const Folding&) const = default;
};

/// The constants that other nodes read. The largest come first, so that the memory that computing them takes does not
/// add to that of all the others.
inline std::vector<Folding> worth_folding(const Graph& graph, Constants& constants, bool may_pack) {
  Vector<bool> is_read(graph.nodes.size());
  Vector<bool> is_overwritten(graph.nodes.size());
  std::set<Folding> chosen;
  for (int id = graph.nodes.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (constants.contains(id)) {
      if (!is_read[id] || node.arity() == 0) continue;
      const bool is_unfinished = is_overwritten[id] && is_in_pieces(graph, id);
      if (!is_free(graph, node) && !is_unfinished) {
        chosen.insert({id, false});
        continue;
      }
    }
    const bool packs = may_pack && reads_weights(graph, id, constants);
    if (packs) chosen.insert({node.operands[1], true});
    for (int i = 0; i < (packs ? 1 : node.arity()); ++i) is_read[node.operands[i]] = true;
    if (is_partial_write(node)) is_overwritten[node.operands[0]] = true;
  }
  std::vector<Folding> folds(chosen.begin(), chosen.end());
  std::ranges::sort(folds, std::greater(), [&](Folding fold) { return graph.likely_count(graph[fold.node]); });
  return folds;
}

/// Only the CPU's kernels read packed weights.
inline FoldedGraph fold_constants(const Graph& source, const Registry& registry, bool may_pack) {
  Constants constants(source, registry);
  FoldedGraph folded;
  std::map<Folding, ArrayRef> results;
  std::map<int, Folding> transposes;  // that are packed, by their matrices
  for (const Folding fold : worth_folding(source, constants, may_pack)) {
    const auto finish = [&](Value x) {
      return fold.is_packed ? untyped::pack(cast(x, stored_type(source, fold.node))) : x;
    };
    std::optional<AnyTensor> x = constants.evaluate(fold.node, finish);
    if (!x) continue;
    results[fold] = ref_to(folded.tables.emplace_back(std::move(*x)));
    if (fold.is_packed) transposes[transposed_by(source, source[fold.node])] = fold;
  }

  Builder builder;
  Rewriter rewriter = Rewriter::anew(source, builder);
  const auto table = [&](Folding fold) {
    const ArrayRef& x = results[fold];
    return builder.table(x.dtype, x.data, builder.inputs(x.dims));
  };
  rewriter.walk(0, source.nodes.size(), [&](int id) {
    if (results.contains({id, false})) return table({id, false});
    Node node = rewriter.translate(id);
    if (const Folding strips{source[id].operands[1], true};
        results.contains(strips) && reads_weights(source, id, constants)) {
      const Value outline = untyped::outline({&builder, node.operands[1]});
      node.operands[1] = cast(untyped::unpack(table(strips), outline), node.dtype).id;
    }
    // An embedding that is tied to the weights of a product reads their strips, and so takes no memory of its own.
    if (gathers_rows(source, source[id]) && transposes.contains(source[id].operands[0])) {
      const int last = node.shape.rank - 1;
      const Value outline = untyped::outline(transpose_matrices({&builder, node.operands[0]}));
      const Value indices = without_axes({&builder, node.operands[1]}, 1 << last);
      const Value columns = untyped::gather_packed(table(transposes[source[id].operands[0]]), outline, indices, 1);
      return cast(move_axis(columns, 0, last), node.dtype);
    }
    return builder.add(node);
  });
  folded.graph = pruned(builder.graph);
  for (const Node& node : folded.graph.nodes)
    if (node.kind == Kind::table && node.table() < source.tables.size())
      folded.graph.tables[node.table()] = folded.tables.emplace_back(stored_in(source, node).read()).data();
  return folded;
}

}  // namespace weft::detail::onnx
