// The walk that all passes from a graph to a graph share: it copies nodes under new names.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/graph/builder.hpp"
#include "weft/graph/renaming.hpp"

namespace weft::detail {

/// A pass is a rule, `Value rule(int id)`, which `walk` calls for each node of the source in order. The rule builds
/// whatever is to stand for the node, or returns `copy(id)` if it has nothing to say about that kind, or a default
/// `Value` to leave the node out. The rewriter keeps the builder in the right region, and gives each later node the
/// stand-ins of its operands and its sizes. A pass that makes several values of one, such as a tangent beside each
/// value, keeps the others in a `Renaming`.
class Rewriter {
 public:
  /// Makes a new version of `source` in an empty builder. Sizes, tables, arguments and results keep their numbers.
  static constexpr Rewriter anew(const Graph& source, Builder& builder) {
    Graph& graph = builder.graph;
    graph.nodes.reserve(source.nodes.size());
    graph.sizes = source.sizes;
    graph.sizes.forget_nodes();
    graph.tables = source.tables;
    graph.parameters = source.parameters;
    graph.outputs = source.outputs;
    return {Mode::anew, source, builder, Renaming(0, source.nodes.size()), Renaming(0, source.sizes.exprs.size())};
  }

  /// Appends copies of a builder's own nodes, from `begin` up to `end`. Any other node stands for itself.
  static constexpr Rewriter within(Builder& builder, int begin, int end) {
    return {Mode::within, builder.graph, builder, Renaming(begin, end), Renaming()};
  }

  /// Adds nodes of `source` to an unrelated graph, with only the sizes and the tables that they use. Input sizes and
  /// parameters that have not been given stand-ins become new ones.
  static constexpr Rewriter across(const Graph& source, Builder& builder) {
    return {Mode::across, source, builder, Renaming(), Renaming()};
  }

  /// The node that stands for `id`.
  constexpr int operator[](int id) const { return mode_ == Mode::within && nodes_[id] == none ? id : nodes_[id]; }
  [[nodiscard]] constexpr Value value(int id) const { return {&builder_, (*this)[id]}; }

  /// Makes `value` stand for node `id`. A walk passes over a node that has a stand-in already.
  constexpr void bind(int id, Value value) {
    nodes_.set(id, value.id);
    if (mode_ == Mode::anew && source_.sizes.measures != none && source_[id].shape.rank == 0)
      for (Size size = source_.sizes.measure_of(id); size != none; size = source_.sizes.measure_of(id, size))
        graph_.sizes.measure_from(value.id, size);
  }

  /// Makes `name` stand for a size, and within every size that is built on it. Within one graph, it must be late.
  constexpr void bind_size(Size size, Size name) {
    sizes_.set(size, name);
    renames_sizes_ = true;
  }

  /// The size that stands for `size`.
  constexpr Size size(Size size) {
    if (mode_ == Mode::within && !source_.sizes.exprs[size].late) return size;
    if (const Size known = sizes_[size]; known != none) return known;
    const Size name = make_size(size);
    sizes_.set(size, name);
    return name;
  }

  /// Node `id` under the new names, not yet added. Its map or its check is a copy of its own, which the rule may edit.
  constexpr Node translate(int id) {
    Node node = source_.nodes[id];
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i) node.operands[i] = (*this)[node.operands[i]];
    node.region = builder_.region;
    if (node.attribute != none) translate_attribute(node);
    if (renames_sizes_ && (node.shape.rank > 0 || node.attribute != none))
      for_each_size(graph_, node, [this](Size& each) { each = size(each); });
    // The verifier knows the second condition of a pair by its form.
    if (node.kind == Kind::branch && is_alternative(node))
      node.attribute = graph_.sizes.subtract(Sizes::one, graph_[(*this)[source_.alternative_to(id)]].size());
    return node;
  }

  constexpr Value copy(int id) { return builder_.add(translate(id)); }

  /// Applies a rule to one node, in the region that stands for its own. If none does, that is the region that the
  /// builder was in at the start.
  template <class Rule>
  constexpr void step(int id, const Rule& rule) {
    if (nodes_[id] != none) return;
    const int region = source_.nodes[id].region;
    builder_.region = region == none || nodes_[region] == none ? outside_ : nodes_[region];
    if (const Value made = rule(id); made.id != none) bind(id, made);
  }

  template <class Rule>
  constexpr void walk(int begin, int end, const Rule& rule) {
    const int region = builder_.region;
    for (int id = begin; id < end; ++id) step(id, rule);
    builder_.region = region;
  }

  /// Copies the whole graph, but for the regions that `replace(opener)` builds something else for. That gives the
  /// region's results their stand-ins, and returns the last node that it has dealt with, or else `none`.
  template <class Replace>
  constexpr void replace_regions(const Replace& replace) {
    for (int id = 0; id < source_.nodes.size(); ++id) {
      int last = none;
      step(id, [&](int /*id*/) {
        if (opens_region(source_[id])) last = replace(id);
        return last == none ? copy(id) : Value{};
      });
      if (last != none) id = last;
    }
  }

  /// Makes `finals[i]` stand for each result of carry `i` of a loop.
  constexpr void bind_results(int opener, int end, const Vector<Value>& finals) {
    for (int id = end + 1; id < source_.nodes.size(); ++id)
      if (const Node& node = source_[id]; node.kind == Kind::result && node.operands[0] == end)
        bind(id, finals[node.operands[1] - opener - 1]);
  }

  /// Nothing may come between a loop's carries, or between its `next` nodes. So ahead of each such run of nodes,
  /// `prepare(id)` is called for all of them, and builds the operands that their rule will need.
  template <class Rule, class Prepare>
  constexpr void walk(int begin, int end, const Rule& rule, const Prepare& prepare) {
    walk(begin, end, [&](int id) {
      const Kind kind = source_[id].kind;
      for (int carry = id + 1; kind == Kind::loop && source_[carry].kind == Kind::carry; ++carry) prepare(carry);
      if (kind == Kind::next && source_[id - 1].kind != Kind::next)
        for (int next = id; source_[next].kind == Kind::next; ++next) prepare(next);
      return rule(id);
    });
  }

  /// Copies the nodes as they are.
  constexpr void walk(int begin, int end) {
    walk(begin, end, [this](int id) { return copy(id); });
  }

 private:
  enum class Mode : std::uint8_t { anew, within, across };

  constexpr Rewriter(Mode mode, const Graph& source, Builder& builder, Renaming nodes, Renaming sizes)
      : mode_(mode),
        source_(source),
        builder_(builder),
        graph_(builder.graph),
        nodes_(std::move(nodes)),
        sizes_(std::move(sizes)),
        outside_(builder.region),
        renames_sizes_(mode == Mode::across || (mode == Mode::within && source.sizes.measures != none)) {}

  constexpr Size make_size(Size old) {
    const SizeExpr expr = (mode_ == Mode::anew ? graph_ : source_).sizes.exprs[old];  // A pass may have added it.
    if (!is_leaf(expr.kind)) {
      const Size left = size(expr.left);
      const Size right = size(expr.right);
      const bool is_same = mode_ != Mode::across && left == expr.left && right == expr.right;
      return is_same ? old : graph_.sizes.apply(expr.kind, left, right);
    }
    if (mode_ == Mode::anew) return old;
    if (expr.kind == SizeKind::measured) return graph_.sizes.measured((*this)[expr.node], expr.late);
    return expr.kind == SizeKind::input ? graph_.sizes.input(expr.axis) : graph_.sizes.constant(expr.value);
  }

  constexpr void translate_attribute(Node& node) {
    if (has_map(node)) {
      node.attribute = graph_.maps.push(source_.maps[node.attribute]);
    } else if (has_check(node)) {
      node.attribute = graph_.checks.push(source_.checks[node.attribute]);
    } else if (mode_ == Mode::across) {
      if (node.kind == Kind::table) node.attribute = graph_.tables.push(source_.tables[node.attribute]);
      if (node.kind == Kind::parameter) node.attribute = graph_.parameters++;
    }
  }

  Mode mode_;
  const Graph& source_;
  Builder& builder_;
  Graph& graph_;
  Renaming nodes_, sizes_;
  int outside_;
  bool renames_sizes_;
};

}  // namespace weft::detail
