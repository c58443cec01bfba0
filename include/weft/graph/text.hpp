// Writes a graph and its sizes as text for people.
#pragma once

#include <cstdio>
#include <string>

#include "weft/graph/graph.hpp"
#include "weft/graph/op.hpp"

namespace weft::detail {

inline std::string node_name(int node) { return std::string("%").append(std::to_string(node)); }

/// Adds `item` to a list that is separated by commas.
inline void list_item(std::string& list, const std::string& item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

/// Extents of arguments are n0, n1, ... and strides s0, s1, ... by their slot. A measured size shows its node, and
/// a kernel's counter is i0, i1, ... by its depth. `as_factor` puts a sum or a quotient in parentheses.
inline std::string size_text(const Sizes& sizes, Size size, bool as_factor = false) {
  const SizeExpr& expr = sizes[size];
  const auto wrapped = [&](const std::string& text) { return as_factor ? '(' + text + ')' : text; };
  const auto joined = [&](const char* sign, bool factors) {
    return size_text(sizes, expr.left, factors) + sign + size_text(sizes, expr.right, factors);
  };
  switch (expr.kind) {
    case SizeKind::constant: return std::to_string(expr.value);
    case SizeKind::input: return std::string(expr.is_stride() ? "s" : "n").append(std::to_string(expr.value));
    case SizeKind::measured: return node_name(expr.node);
    case SizeKind::counter: return std::string("i").append(std::to_string(expr.value));
    case SizeKind::probe: return "probe";
    case SizeKind::add: {
      const std::string right = size_text(sizes, expr.right);
      return wrapped(size_text(sizes, expr.left) + (right[0] == '-' ? " - " + right.substr(1) : " + " + right));
    }
    case SizeKind::multiply: {
      if (!sizes.is_constant(expr.right)) return joined(" * ", true);
      const Index factor = sizes[expr.right].value;
      return (factor == -1 ? "-" : std::to_string(factor) + " * ") + size_text(sizes, expr.left, true);
    }
    case SizeKind::divide: return wrapped(joined(" / ", true));
    case SizeKind::remainder: return wrapped(joined(" % ", true));
    case SizeKind::minimum: return std::string("min(").append(joined(", ", false)) + ")";
    case SizeKind::maximum: return std::string("max(").append(joined(", ", false)) + ")";
    case SizeKind::less: break;
  }
  return std::string("(").append(joined(" < ", false)) + ")";
}

/// "float32[n0, 3]"
inline std::string type_text(const Sizes& sizes, DType dtype, const Extents& shape) {
  std::string extents;
  for (const Size extent : shape)
    list_item(extents, sizes.value_or(extent, 0) == dyn ? "..." : size_text(sizes, extent));
  return std::string(name_of(dtype)) + "[" + extents + "]";
}

inline std::string bits_text(DType dtype, Bits bits) {
  if (dtype == DType::boolean) return bits != 0 ? "true" : "false";
  if (!is_floating(dtype)) return is_unsigned(dtype) ? std::to_string(bits) : std::to_string(from_bits<Index>(bits));
  char text[32];
  static_cast<void>(std::snprintf(text, sizeof text, "%.*g", dtype == DType::f64 ? 17 : 9, from_bits<double>(bits)));
  return text;
}

inline std::string check_text(const Sizes& sizes, const Check& check) {
  return size_text(sizes, check.left) + (check.relation == Check::equal ? " == " : " <= ") +
         size_text(sizes, check.right) + " for " + check.operation;
}

/// "[i1, i0 + 2]": where a node's map sends position (i0, i1, ...) of its window.
inline std::string index_text(const Graph& graph, const Node& node) {
  const IndexMap& map = graph.map_of(node);
  std::string list;
  for (int axis = 0; axis < map.start.rank; ++axis) {
    std::string sum;
    const auto add = [&](const std::string& term) {
      sum += sum.empty() ? term : term[0] == '-' ? " - " + term.substr(1) : " + " + term;
    };
    if (has_indices(node) && node.bits == static_cast<Bits>(axis)) add(node_name(node.operands[node.arity() - 1]));
    for (int w = 0; w < map.axis.rank; ++w) {
      if (map.axis[w] != axis) continue;
      const std::string step = size_text(graph.sizes, map.step[w], true);
      add((step == "1" ? "i" : step == "-1" ? "-i" : step + " * i") + std::to_string(w));
    }
    if (sum.empty() || map.start[axis] != Sizes::zero) add(size_text(graph.sizes, map.start[axis]));
    list_item(list, sum);
  }
  return "[" + list + "]";
}

/// What a node computes.
inline std::string formula_text(const Graph& graph, const Node& node) {
  const auto operand = [&](int which) { return node_name(node.operands[which]); };
  const auto size = [&] { return size_text(graph.sizes, node.attribute); };
  const auto applied = [&](const char* name, int first = 0) {
    std::string operands;
    for (int which = first; which < node.arity(); ++which) list_item(operands, operand(which));
    return std::string(name) + "(" + operands + ")";
  };
  const std::string attribute = std::to_string(node.attribute);
  switch (node.kind) {
    case Kind::parameter: return "argument " + attribute;
    case Kind::constant: return bits_text(node.dtype, node.bits);
    case Kind::table: return "table " + attribute;
    case Kind::uninitialized: return "uninitialized";
    case Kind::iota: return "i" + attribute;
    case Kind::size: return "size " + size();
    case Kind::elementwise:
    case Kind::routine:
    case Kind::call: return applied(node.op->name);
    case Kind::select: return applied("select");
    case Kind::part: return "result " + attribute + " of " + operand(0);
    case Kind::guard: return operand(0) + " if " + check_text(graph.sizes, graph.check_of(node));
    case Kind::view:
    case Kind::gather: return operand(0) + index_text(graph, node);
    case Kind::update:
    case Kind::scatter:
      return operand(0) + " with " + index_text(graph, node) + (node.op_id != 0 ? " += " : " = ") + operand(1);
    case Kind::reduce: {
      std::string axes;
      for (int axis = 0; axis < max_rank; ++axis)
        if (has_axis(node.axes(), axis)) list_item(axes, std::to_string(axis));
      return applied("reduce") + " by " + node.op->name + " over axes [" + axes + "]";
    }
    case Kind::dot: return applied("dot");
    case Kind::loop: return "loop " + size() + " times";
    case Kind::carry: return applied("carry");
    case Kind::next: return "next " + operand(0) + " = " + operand(1);
    case Kind::branch: return "branch if " + size();
    case Kind::yield: return applied("yield");
    case Kind::end: return node.arity() == 1 ? "end" : "end, early unless " + operand(1);
    case Kind::result: return applied("result", 1);
    case Kind::check: return "check " + check_text(graph.sizes, graph.check_of(node));
    case Kind::output:
      return "output " + std::to_string(node.bits) + (has_map(node) ? index_text(graph, node) : "") + " = " +
             operand(0);
    default: return applied(info_of(node.kind).title);
  }
}

/// One line for each node, with regions indented. The graph must be one that `verify` accepts.
inline std::string graph_text(const Graph& graph) {
  std::string text;
  for (int id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph[id];
    for (int region = node.region; region != none; region = graph[region].region) text += "  ";
    if (node.kind == Kind::loop || node.kind == Kind::argument || node.kind == Kind::call) {
      text += node_name(id) + " = ";
    } else if (has_value(node) || node.kind == Kind::yield) {
      text += node_name(id) + ": " + type_text(graph.sizes, node.dtype, node.shape) + " = ";
    }
    text += formula_text(graph, node) + "\n";
  }
  return text;
}

}  // namespace weft::detail
