// Spells a graph as JSON.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "weft/graph/verify.hpp"
#include "weft/io/safetensors_file.hpp"
#include "weft/io/schema.hpp"

namespace weft::detail::io {

class GraphWriter {
 public:
  /// Adds the graph's tables to `tensors`.
  GraphWriter(const Graph& graph, RawTensors& tensors)
      : graph_(graph), tensors_(tensors), positions_(graph.sizes.exprs.size(), none) {}

  Json run() && {
    verify(graph_);
    place_nodes();
    Json nodes = Json::array();
    for (int id = 0; id < graph_.nodes.size(); ++id)
      if (places_[id] != none) nodes.push_back(is_alternative(graph_[id]) ? Json{{"kind", "else"}} : write(graph_[id]));
    return {{"sizes", std::move(sizes_)}, {"nodes", std::move(nodes)}};
  }

 private:
  static int saved_operands(const Node& node) {
    return node.arity() - (node.kind == Kind::routine && node.op->has_scratch ? 1 : 0);
  }

  /// Memory that only a routine's algorithm needs gets no place in the file.
  void place_nodes() {
    Vector<bool> is_used(graph_.nodes.size());
    for (const Node& node : graph_.nodes)
      for (int i = 0; i < saved_operands(node); ++i) is_used[node.operands[i]] = true;
    for (const SizeExpr& expr : graph_.sizes.exprs)
      if (expr.kind == SizeKind::measured && expr.node != none) is_used[expr.node] = true;
    for (int id = 0, count = 0; id < graph_.nodes.size(); ++id)
      places_.push(graph_[id].kind != Kind::uninitialized || is_used[id] ? count++ : none);
  }

  /// Only the sizes that are used get a position.
  int size(Size id) {
    if (positions_[id] != none) return positions_[id];
    const SizeExpr& expr = graph_.sizes[id];
    Json json{{"kind", spell(size_kinds, expr.kind)}};
    if (expr.kind == SizeKind::constant) json["value"] = expr.value;
    if (expr.kind == SizeKind::measured) json["node"] = places_[expr.node];
    if (!is_leaf(expr.kind)) json["operands"] = sizes({expr.left, expr.right});
    positions_[id] = static_cast<int>(sizes_.size());
    sizes_.push_back(std::move(json));
    return positions_[id];
  }

  Json sizes(const Extents& extents) {
    Json json = Json::array();
    for (const Size extent : extents) json.push_back(size(extent));
    return json;
  }

  static Json number(DType dtype, Bits bits) {
    if (dtype == DType::boolean) return bits != 0;
    if (is_unsigned(dtype)) return bits;
    if (is_integer(dtype)) return from_bits<std::int64_t>(bits);
    const auto value = from_bits<double>(bits);
    if (std::isfinite(value)) return value;
    return std::string(std::signbit(value) ? "-" : "") + (std::isnan(value) ? "nan" : "inf");
  }

  Json write(const IndexMap& map) {
    Json axes = Json::array();
    for (const int axis : map.axis) axes.push_back(axis == none ? Json() : Json(axis));
    return {{"start", sizes(map.start)}, {"axes", axes}, {"steps", sizes(map.step)}};
  }

  Json write(const Check& check) {
    return {
        {"left", size(check.left)},   {"relation", spell(relations, check.relation)},
        {"right", size(check.right)}, {"operation", check.operation},
        {"problem", check.problem},   {"shown", Json::array({sizes(check.shown.first), sizes(check.shown.second)})}};
  }

  /// The name of a tensor that holds the table. Signatures share it.
  std::string table(const Node& node) {
    const RawTensor x = RawTensor::of({node.dtype, graph_.sizes.known(node.shape), graph_.tables[node.table()]});
    for (int number = 0;; ++number) {
      const auto& [name, held] = *tensors_.emplace(table_prefix + std::to_string(number), x).first;
      if (held.bytes.data() == x.bytes.data() && held.dtype == x.dtype && held.dims == x.dims) return name;
    }
  }

  Json write(const Node& node) {
    Json json{{"kind", spell(node_kinds, node.kind)}};
    if (is_typed(node)) {
      json["dtype"] = name_of(node.dtype);
      json["shape"] = sizes(node.shape);
    }
    for (int i = 0; i < saved_operands(node); ++i) json["operands"].push_back(places_[node.operands[i]]);
    if (has_map(node)) json["map"] = write(graph_.map_of(node));
    if (has_check(node)) json["check"] = write(graph_.check_of(node));
    switch (node.kind) {
      case Kind::parameter:
      case Kind::part:
      case Kind::output: json["number"] = node.number(); break;
      case Kind::constant: json["value"] = number(node.dtype, node.value()); break;
      case Kind::table: json["tensor"] = table(node); break;
      case Kind::size: json["size"] = size(node.size()); break;
      case Kind::elementwise: json["op"] = node.op->name; break;
      case Kind::iota:
      case Kind::gather:
      case Kind::scatter: json["axis"] = node.axis(); break;
      case Kind::update: json["add"] = node.op_id != 0; break;
      case Kind::reduce:
        json["op"] = node.op->name;
        json["identity"] = number(node.dtype, node.identity());
        for (int axis = 0; axis < max_rank; ++axis)
          if (has_axis(node.axes(), axis)) json["axes"].push_back(axis);
        break;
      case Kind::dot:
        if (node.skips() != none) json["skips"] = node.skips();
        break;
      case Kind::routine:
        json["op"] = node.op->name;
        json["setting"] = node.setting();
        break;
      case Kind::loop:
        json["turns"] = size(node.size());
        json["conditional"] = is_conditional(node);
        break;
      case Kind::branch: json["condition"] = size(node.size()); break;
      default: break;
    }
    return json;
  }

  const Graph& graph_;
  RawTensors& tensors_;
  Vector<int> positions_;  // of the sizes
  Vector<int> places_;     // of the nodes
  Json sizes_ = Json::array();
};

}  // namespace weft::detail::io
