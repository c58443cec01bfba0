// Exports a graph as an HLO module that XLA parses and runs.
#pragma once

#include <string>
#include <type_traits>

#include "weft/graph/complaint.hpp"
#include "weft/print/hlo/products.hpp"
#include "weft/print/hlo/regions.hpp"
#include "weft/print/hlo/spelling.hpp"
#include "weft/print/hlo/windows.hpp"

namespace weft::detail::hlo {

/// "{{1, 2}, {3, 4}}". Advances `position` past the elements that it writes.
inline std::string table_literal(DType dtype, const Dims& dims, const void* data, Index& position, int axis = 0) {
  if (axis == dims.rank)
    return literal(dtype, visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
                     return to_bits(static_cast<const T*>(data)[position++]);
                   }));
  std::string list;
  for (Index i = 0; i < dims[axis]; ++i) list_item(list, table_literal(dtype, dims, data, position, axis + 1));
  return '{' + list + '}';
}

/// HLO cannot raise errors, so a check that the shapes settle is made now, and one on data is left out.
inline void settle_check(const Scope& out, const Node& node) {
  const Check& check = out.graph().check_of(node);
  const auto left = out.fixed(check.left);
  const auto right = out.fixed(check.right);
  if (left && right && !check.holds(*left, *right))
    complain(check, out.known(check.shown.first), out.known(check.shown.second));
}

/// Writes a node that computes a value from its operands, which are bound.
inline Array write_node(Scope& out, const Node& node) {
  const auto operand = [&](int which) { return out.value(node.operands[which]); };
  if (node.kind == Kind::guard) settle_check(out, node);
  const Dims dims = out.dims(node);
  switch (node.kind) {
    case Kind::constant: return out.constant(node.dtype, node.value(), dims);
    case Kind::iota: return out.iota(dims, node.axis());
    case Kind::size: return out.size(node.size());
    case Kind::elementwise:
    case Kind::routine: {
      Vector<Array> operands;
      for (int which = 0; which < node.arity(); ++which) operands.push(operand(which));
      return spell(out, *node.op, operands, dims, node.kind == Kind::routine ? node.setting() : 0);
    }
    case Kind::select: return out.add(node.dtype, dims, "select", {operand(0), operand(1), operand(2)});
    case Kind::cast: return out.convert(operand(0), node.dtype);
    case Kind::view:
    case Kind::gather: return Window(out, node, dims).read();
    case Kind::update:
    case Kind::scatter: {
      const Array values = operand(1);
      return Window(out, node, values.dims).write(values);
    }
    case Kind::reshape: return out.reshape(operand(0), dims);
    case Kind::reduce: {
      const std::string how =
          attribute("dimensions", axes_in(node.axes())) + combiner(out.module(), node.op, node.dtype);
      return out.add(node.dtype, dims, "reduce", {operand(0), out.constant(node.dtype, node.identity())}, how);
    }
    case Kind::dot: {
      const Array a = operand(0);
      const Array b = operand(1);
      const Array plain = write_dot(out, a, b, dims);
      return node.skips() == none ? plain : skip_zeros(out, a, b, plain, node.skips());
    }
    default: return operand(0);  // `identity` and `guard`
  }
}

/// One result is returned as it is, and any other number of them as a tuple.
inline std::string write_module(const Graph& graph, const Index* slots, const Writer& writer) {
  Module module;
  Scope entry(module, graph, slots);
  for (int id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph[id];
    if (node.kind != Kind::parameter && node.kind != Kind::table) continue;
    const Dims dims = entry.dims(node);
    if (node.kind == Kind::parameter) {
      if (dims == Dims{dyn}) refuse("HLO has no strides, which " + node_title(graph, node) + " needs");
      entry.bind(id, entry.parameter(node.number(), node.dtype, dims));
    } else {
      Index position = 0;
      const std::string elements = table_literal(node.dtype, dims, graph.tables[node.table()], position);
      entry.bind(id, {entry.instruction(array_type(node.dtype, dims), "constant", elements), node.dtype, dims});
    }
  }
  writer.write(entry, none);
  Vector<Array> results(graph.outputs);
  for (const Node& node : graph.nodes)
    if (node.kind == Kind::output) results[node.number()] = entry.value(node.operands[0]);
  entry.finish("ENTRY %main", entry.bundle(results));
  return "HloModule weft\n" + module.text;
}

class NodeByNode final : public Writer {
 public:
  void write(Scope& out, int region) const override {
    const Graph& graph = out.graph();
    for (int id = region + 1; id < graph.nodes.size() && graph[id].region == region; ++id) {
      const Node& node = graph[id];
      if (node.kind == Kind::check) settle_check(out, node);
      if (is_computed(node.kind)) out.bind(id, write_node(out, node));
      if (opens_region(node)) id = write_region(out, id, *this);
    }
  }
};

}  // namespace weft::detail::hlo

namespace weft::detail {

/// The HLO of every node of `graph`, whose arguments are dense. `slots` holds the values of its input sizes.
inline std::string hlo_text(const Graph& graph, const Index* slots) {
  return hlo::write_module(graph, slots, hlo::NodeByNode());
}

}  // namespace weft::detail
