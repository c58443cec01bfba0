// Draws a plan for Graphviz: a cluster for each kernel, and between them whatever goes through memory.
#pragma once

#include <string>
#include <string_view>

#include "weft/graph/fixed_sizes.hpp"
#include "weft/graph/title.hpp"
#include "weft/plan/kernel_nodes.hpp"
#include "weft/print/hlo/module.hpp"

namespace weft::detail {

class Picture {
 public:
  Picture(const Plan& plan, const Index* slots) : plan_(plan), graph_(plan.graph), fixed_(plan.graph.sizes, slots) {}

  std::string draw() && {
    text_ =
        "digraph weft {\n"
        "graph [fontname=\"Helvetica\", fontsize=12, labeljust=l, nodesep=0.3, ranksep=0.3, newrank=true]\n"
        "node [fontname=\"Helvetica\", fontsize=11, shape=box, style=filled, fillcolor=white, height=0.3]\n"
        "edge [fontname=\"Helvetica\", fontsize=10, color=\"#555555\", arrowsize=0.7]\n";
    draw_memory(none);
    for (const Step& step : plan_.steps) {
      if (step.kind == StepKind::kernel) draw_kernel(step.index);
      if (step.kind == StepKind::routine) draw_routine(step.node);
      if (step.kind == StepKind::open) open_region(step.node);
      if (step.kind == StepKind::close) text_ += "}\n";
    }
    // An edge would pull its ends into the cluster that it is written in.
    return text_ + edges_ + "}\n";
  }

 private:
  static const char* style_of(Kind kind) {
    if (kind == Kind::parameter) return R"(shape=invhouse, fillcolor="#cfe2ff")";
    return kind == Kind::output ? R"(shape=house, fillcolor="#c8ecc9")" : R"(shape=cylinder, fillcolor="#e2e2e2")";
  }

  static std::string label(std::string_view words) {
    std::string text = "label=\"";
    for (const char letter : words) {
      if (letter == '"' || letter == '\\' || letter == '\n') text += '\\';
      text += letter == '\n' ? 'n' : letter;
      if (letter == '&') text += "amp;";
    }
    return text + '"';
  }

  void box(const std::string& name, const std::string& words, const std::string& style = "") {
    text_ += name + " [" + label(words) + (style.empty() ? "" : ", " + style) + "]\n";
  }
  void edge(const std::string& from, const std::string& to, const std::string& style = "") {
    edges_ += from + " -> " + to + (style.empty() ? "" : " [" + style + ']') + '\n';
  }

  [[nodiscard]] std::string extent_text(Size size) const {
    const auto known = fixed_(size);
    return known && *known != dyn ? std::to_string(*known) : "dyn";
  }
  [[nodiscard]] std::string type_of(const Node& node) const {
    std::string extents;
    for (const Size extent : node.shape) list_item(extents, extent_text(extent));
    return std::string(name_of(node.dtype)) + '[' + extents + ']';
  }

  static bool is_written(Kind kind) { return is_computed(kind) || kind == Kind::uninitialized; }

  /// The output that a kernel or a routine writes directly when it stores `id`, if there is one.
  [[nodiscard]] int written_output(int id) const {
    if (!is_written(graph_[id].kind)) return none;
    for (const PlanOutput& output : plan_.outputs)
      if (graph_[output.node].operands[0] == id && plan_.allocation_of[output.node] == plan_.allocation_of[id])
        return output.node;
    return none;
  }

  /// The name of the box that stands for a node in memory.
  [[nodiscard]] std::string memory(int id) const {
    if (graph_[id].kind == Kind::yield) return memory(graph_[id].operands[0]);
    const int output = written_output(id);
    return 'm' + std::to_string(output == none ? id : output);
  }

  /// Draws the arguments, results and buffers that lie directly in a region.
  void draw_memory(int region) {
    for (int id = region + 1; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_[id];
      if (node.region != region) continue;
      if (node.kind == Kind::next && node.operands[0] != node.operands[1])
        edge(memory(node.operands[1]), memory(node.operands[0]),
             "style=dashed, constraint=false, label=\" next iteration \"");
      if (node.kind == Kind::next || node.kind == Kind::yield || plan_.allocation_of[id] == none ||
          written_output(id) != none)
        continue;
      box(memory(id), (is_written(node.kind) ? "scratch" : node_title(graph_, node)) + '\n' + type_of(node),
          style_of(node.kind));
      if (node.kind == Kind::result) {
        edge(memory(node.operands[1]), memory(id), node.arity() == 3 ? label(" if") : "");
        if (node.arity() == 3) edge(memory(node.operands[2]), memory(id), label(" else"));
      } else if (node.kind == Kind::carry || (node.kind == Kind::output && !has_map(node))) {
        if (memory(node.operands[0]) != memory(id)) edge(memory(node.operands[0]), memory(id));
      }
    }
  }

  /// Joins the computed numbers and the iterations that `size` depends on to `user`.
  void draw_size(Size size, const std::string& user) {
    const SizeExpr& expr = graph_.sizes[size];
    if (fixed_(size) || expr.kind == SizeKind::input) return;
    if (expr.kind != SizeKind::measured) {
      draw_size(expr.left, user);
      draw_size(expr.right, user);
    } else if (edges_.find(memory(expr.node) + " -> " + user + " [") == std::string::npos) {
      edge(memory(expr.node), user, "style=dotted");
    }
  }

  /// Branches come in pairs, so of those that touch, every other one is a second.
  [[nodiscard]] bool is_second_branch(int opener) const {
    if (opener == 0 || graph_[opener - 1].kind != Kind::end) return false;
    const int before = graph_[opener - 1].operands[0];
    return graph_[before].kind == Kind::branch && !is_second_branch(before);
  }

  void open_region(int opener) {
    const Node& node = graph_[opener];
    const int end = graph_.end_of(opener);
    const int go_on = graph_[end].operands[1];
    std::string heading = fixed_(node.size()) ? "for " + extent_text(node.size()) + " iterations" : "for";
    if (go_on != none) heading = "while";
    if (node.kind == Kind::branch) heading = is_second_branch(opener) ? "else" : "if";
    text_ += "subgraph cluster_region_" + std::to_string(opener) + " {\ngraph [" + label(node_title(graph_, node)) +
             ", style=\"rounded,dashed\", color=\"#555555\"]\n";
    box(memory(opener), heading, "shape=hexagon, fillcolor=\"#e9dcf7\"");
    draw_size(node.size(), memory(opener));
    if (go_on != none) edge(memory(go_on), memory(opener), "style=dotted");
    draw_memory(opener);
  }

  void draw_routine(int id) {
    const std::string name = 'r' + std::to_string(id);
    box(name, node_title(graph_, graph_[id]), R"(fillcolor="#fff3d6", color="#d9a52e")");
    for (int which = 0; which < graph_[id].arity(); ++which) edge(memory(graph_[id].operands[which]), name);
    for_each_result(graph_, id, [&](int result) { edge(name, memory(result)); });
  }

  /// A constant is no box of its own: it shows among the operands of its user, as in "multiply(_, 0.5)".
  [[nodiscard]] std::string operation_text(const Node& node) const {
    const auto number = [](const Node& constant) { return hlo::literal(constant.dtype, constant.value()); };
    if (node.kind == Kind::constant) return "fill with " + number(node);
    std::string operands;
    bool any = false;
    for (int which = 0; which < node.arity(); ++which) {
      const bool shown = is_inline(node.operands[which]);
      any = any || shown;
      list_item(operands, shown ? number(graph_[node.operands[which]]) : "_");
    }
    std::string text = node_title(graph_, node) + (any ? '(' + operands + ')' : "");
    const bool is_alike = node.kind == Kind::elementwise || node.kind == Kind::select;
    return is_alike ? text : text + '\n' + type_of(node);
  }
  [[nodiscard]] bool is_inline(int id) const {
    return graph_[id].kind == Kind::constant && plan_.allocation_of[id] == none;
  }

  void draw_kernel(int kernel) {
    const KernelNodes nodes = nodes_of_kernel(plan_, kernel);
    Vector<bool> computed(graph_.nodes.size());
    const auto name = [&](int id) {
      return computed[id] ? 'k' + std::to_string(kernel) + '_' + std::to_string(id) : memory(id);
    };
    text_ += "subgraph cluster_kernel_" + std::to_string(kernel) + " {\ngraph [" +
             label("kernel " + std::to_string(++kernels_drawn_)) +
             ", style=\"rounded,filled\", fillcolor=\"#fff3d6\", color=\"#d9a52e\"]\n";
    int first = none;
    for (const int id : nodes.computed) {
      const Node& node = graph_[id];
      if (is_inline(id)) continue;
      computed[id] = true;
      if (first == none) first = id;
      box(name(id), operation_text(node));
      for (int which = 0; which < node.arity(); ++which)
        if (!is_inline(node.operands[which])) edge(name(node.operands[which]), name(id));
      if (node.kind == Kind::size) draw_size(node.size(), name(id));
      if (has_map(node))
        for (const Size start : graph_.map_of(node).start) draw_size(start, name(id));
    }
    text_ += "}\n";
    for (const int id : nodes.stored) edge(name(id), memory(id));
    // An unseen edge keeps a region's heading above its kernels.
    if (const int region = graph_[nodes.computed[nodes.computed.size() - 1]].region; region != none)
      edge(memory(region), name(first), "style=invis");
  }

  const Plan& plan_;
  const Graph& graph_;
  FixedSizes fixed_;
  std::string text_, edges_;
  int kernels_drawn_ = 0;
};

/// The plan in Graphviz's DOT language. `slots` holds the values of its input sizes, or `dyn`.
inline std::string picture_text(const Plan& plan, const Index* slots) { return Picture(plan, slots).draw(); }

}  // namespace weft::detail
