// Has products read their operands where they lie, through casts, scales, packing and windows.
#pragma once

#include "weft/graph/rewriter.hpp"
#include "weft/transform/dead_code.hpp"
#include "weft/transform/products/bytes.hpp"
#include "weft/transform/products/coded_reading.hpp"
#include "weft/transform/products/form.hpp"
#include "weft/transform/products/window_reading.hpp"

namespace weft::detail {

/// A quick look, which spares most graphs the pass.
constexpr bool may_read_in_place(const Graph& graph) {
  const auto is_behind = [&](int id, Kind kind) {
    if (graph[id].kind == Kind::view) id = graph[id].operands[0];
    if (graph[id].kind == Kind::reshape) id = graph[id].operands[0];
    return graph[id].kind == kind;
  };
  for (const Node& node : graph.nodes) {
    if (node.kind == Kind::reduce && depthwise_terms(graph, node) != none) return true;
    for (int side = 0; node.kind == Kind::dot && side < 2; ++side) {
      const Node& operand = graph[node.operands[side]];
      if (node.dtype == DType::i32) return true;
      if (is_behind(node.operands[side], Kind::cast) || is_behind(node.operands[side], Kind::view)) return true;
      if (!is_behind(node.operands[side], Kind::elementwise)) continue;
      const Node* product = &operand;
      while (product->kind != Kind::elementwise) product = &graph[product->operands[0]];
      if (product->op_id == op_id<prim::Multiply> &&
          (is_behind(product->operands[0], Kind::cast) || is_behind(product->operands[1], Kind::cast)))
        return true;
    }
  }
  return false;
}

class OperandReader {
 public:
  constexpr explicit OperandReader(const Graph& source) : source_(source) {}

  constexpr Graph run() && {
    rewriter_.walk(0, source_.nodes.size(), [&](int id) {
      const Node node = rewriter_.translate(id);
      if (depthwise_terms(graph_, node) != none) return depthwise(node);
      return builder_.add(node.kind == Kind::dot ? product(node) : node);
    });
    return without_dead_code(graph_);
  }

 private:
  constexpr Node product(Node node) {
    if (is_byte_product(graph_, node)) {
      for (int side = 0; side < 2; ++side) node.operands[side] = bytes_behind(builder_, node.operands[side]);
      return node;
    }
    ProductForm form = form_of(graph_, node);
    const Size depth = graph_[node.operands[0]].shape[node.shape.rank - 1];
    const WindowReading windows({&builder_, node.operands[0]});
    form.left.layout = windows.layout;
    for (int side = 1; side >= (form.has_windows() ? 1 : 0) && (node.skips() == none || !form.has_windows()); --side) {
      const CodedReading reading(graph_, node.operands[side], side);
      if (!reading.is_coded() || (reading.form.is_scaled && form.has_scales())) continue;
      (side == 0 ? form.left : form.right) = reading.form;
      node.operands[side] = view_of(reading.codes, reading.shape);
      if (!reading.form.is_scaled) continue;
      node.operands[3] = view_of(reading.scales, reading.shape);
      form.scale_type = graph_[node.operands[3]].dtype;
    }
    if (form.is_plain()) return node;
    node = with_form(builder_, node, form, depth);
    return form.has_windows() ? with_windows(node, windows) : node;
  }

  constexpr Node with_windows(Node node, const WindowReading& windows) {
    node.operands[0] = windows.array.id;
    node.operands[2] = view({&builder_, node.operands[2]}, windows.map, windows.shape).id;
    return node;
  }

  /// As a product with a row for each position, whose right operand is a dense copy of the weights.
  constexpr Value depthwise(const Node& sum) {
    const Node terms = graph_[sum.operands[0]];
    const int positions = sum.shape.rank - 1;
    const WindowReading windows({&builder_, terms.operands[0]}, positions);
    if (windows.layout == OperandLayout::matrix) return builder_.add(sum);
    const Node repeated = graph_[terms.operands[1]];
    IndexMap map = graph_.map_of(repeated);
    map.axis = splice_axes(map.axis, 0, positions, {});
    map.step = splice_axes(map.step, 0, positions, {});
    const Extents shape = splice_axes(terms.shape, 0, positions, {});
    const Value weights = stored(view({&builder_, repeated.operands[0]}, map, shape));
    const Size depth = graph_.sizes.product(leading_axes(shape, shape.rank - 1));
    Node node{.kind = Kind::dot,
              .dtype = sum.dtype,
              .shape = {graph_.sizes.product(leading_axes(sum.shape, positions)), sum.shape[positions]}};
    node.operands[1] = reshape(weights, {depth, node.shape[1]}).id;
    const ProductForm form{.left = {windows.layout, sum.dtype}, .right = {.type = sum.dtype}, .type = sum.dtype};
    return reshape(builder_.add(with_windows(with_form(builder_, node, form, depth), windows)), sum.shape);
  }

  constexpr int view_of(const CodedReading::Part& part, const Extents& shape) {
    Node array = graph_[part.node];
    if (array.kind == Kind::constant) {
      IndexMap nowhere = IndexMap::into(0);
      for (int axis = 0; axis < shape.rank; ++axis) nowhere.repeat();
      const int number = builder_.add(constant_node(array.dtype, array.value(), {})).id;
      return builder_.add(view_node(graph_, number, nowhere, shape)).id;
    }
    int id = part.node;
    if (array.shape != part.seen_as)
      id = builder_.add({Kind::reshape, array.dtype, part.seen_as, {id, none, none, none}}).id;
    return builder_.add(view_node(graph_, id, part.map, shape)).id;
  }

  const Graph& source_;
  Builder builder_;
  Graph& graph_ = builder_.graph;
  Rewriter rewriter_ = Rewriter::anew(source_, builder_);
};

/// Takes a simplified graph. The result is for the planner alone: the verifier and the other passes would refuse it.
constexpr Graph read_operands_in_place(const Graph& graph) { return OperandReader(graph).run(); }

}  // namespace weft::detail
