// Cuts out of a scope the graph that computes some nodes from some others.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "weft/session/scope_graph.hpp"
#include "weft/transform/dead_code.hpp"

namespace weft::detail {

/// A node whose value a run has without computing it.
struct Given {
  int node = none;
  /// For a call's result, where the call's own sizes begin. Those that depend on data are read off the result.
  Size own_sizes = none;
};

inline std::string while_computing(const std::string& name, const char* problem) {
  return "run: computing '" + name + "': " + problem;
}

/// Each given node turns into a parameter. An extent that the other given nodes settle is checked, and any other is
/// taken from what is given.
class Subgraph {
 public:
  Graph graph;
  std::vector<int> parameters;  // the scope's node for each, which may be a placeholder that is not given

  /// `effects` are those that happen. `texts` keeps the words of the checks.
  Subgraph(ScopeGraph& scope, const std::vector<Given>& given, const std::set<int>& effects,
           const std::vector<int>& wanted, std::deque<std::string>& texts)
      : scope_(scope),
        texts_(texts),
        renamed_(scope.graph.nodes.size()),
        owners_(scope.graph.sizes.exprs.size(), none),
        skipped_(scope.graph.nodes.size(), none) {
    for (const Given& each : given) own_sizes_[each.node] = each.own_sizes;
    for (int effect = 0; effect < scope.effects.size(); ++effect)
      if (!effects.contains(effect)) skipped_[scope.effects[effect].after] = scope.effects[effect].before;
    builder_.graph = scope.graph;
    builder_.graph.nodes.shrink(0);
    builder_.graph.parameters = 0;
    name_checks(wanted, effects);
    find_owners();
    copy_nodes();
    for (const int node : wanted) builder_.output({&builder_, renamed_[node]});
    drop_idle_checks();
    make_parameters();
    remove_dead_code(builder_.graph);
    graph = std::move(builder_.graph);
  }

 private:
  Sizes& sizes() { return builder_.graph.sizes; }
  [[nodiscard]] bool is_given(int node) const { return own_sizes_.contains(node); }
  [[nodiscard]] bool is_source(int node) const { return is_given(node) || scope_.graph[node].kind == Kind::parameter; }

  /// Makes each check say what it is on the way to: the nearest node that the user named, or else what the run wants.
  void name_checks(const std::vector<int>& wanted, const std::set<int>& effects) {
    Vector<Referent> goals(scope_.graph.nodes.size());
    for (const int node : wanted) goals[node] = {Referent::value, node};
    for (const int effect : effects) goals[scope_.effects[effect].after] = {Referent::operation, effect, effect + 1};
    for (int id = goals.size() - 1; id >= 0; --id) {
      const Node& node = scope_.graph[id];
      Referent& goal = goals[id];
      if (goal.id == none && node.region != none) goal = goals[node.region];
      if (goal.id == none || is_source(id)) continue;
      if (scope_.names.is_chosen({Referent::value, id})) goal = {Referent::value, id};
      for (int i = 0; i < node.arity(); ++i) goals[node.operands[i]] = goal;
      if (!has_check(node)) continue;
      const char* const operation = scope_.graph.checks[node.attribute].operation;
      builder_.graph.checks[node.attribute].operation =
          texts_.emplace_back(while_computing(scope_.names.of(goal), operation)).c_str();
    }
  }

  /// Settles which node gives each input size its value, and turns into inputs the extents that nothing else settles.
  void find_owners() {
    const auto claim_inputs = [&](int node) {
      for (const Size size : scope_.graph[node].shape)
        if (sizes()[size].kind == SizeKind::input && owners_[size] == none) owners_[size] = node;
    };
    for (const auto& [node, own_sizes] : own_sizes_)
      if (own_sizes == none || scope_.graph[node].kind == Kind::parameter) claim_inputs(node);
    for (const auto& [node, own_sizes] : own_sizes_) {
      for (const Size size : scope_.graph[node].shape) {
        SizeExpr& expr = sizes().exprs[size];
        if (own_sizes == none ? is_settled(size) : size < own_sizes || !expr.late) continue;
        expr = {.kind = SizeKind::input,
                .value = sizes().slots++,
                .first_user = expr.first_user,
                .next_user = expr.next_user};
        owners_[size] = node;
        settled_.clear();
      }
    }
    for (int node = 0; node < scope_.graph.nodes.size(); ++node)
      if (scope_.graph[node].kind == Kind::parameter) claim_inputs(node);
    for (SizeExpr& expr : sizes().exprs)
      if (!is_leaf(expr.kind)) expr.late = sizes()[expr.left].late || sizes()[expr.right].late;
  }

  /// Whether the given nodes are enough to work a size out.
  bool is_settled(Size size) {
    if (const auto known = settled_.find(size); known != settled_.end()) return known->second;
    const SizeExpr expr = sizes()[size];
    return settled_[size] = expr.kind == SizeKind::input ? owners_[size] != none
                            : expr.kind == SizeKind::measured
                                ? is_computable(expr.node)
                                : is_leaf(expr.kind) || (is_settled(expr.left) && is_settled(expr.right));
  }

  [[nodiscard]] bool is_computable(int last) const {
    Vector<bool> needed(last + 1);
    needed[last] = true;
    for (int id = last; id >= 0; --id) {
      const Node& node = scope_.graph[id];
      // A loop's state also depends on its `next`, which comes later.
      if (node.kind == Kind::next && needed[node.operands[0]]) needed[id] = true;
      if (!needed[id] || is_given(id)) continue;
      if (node.kind == Kind::parameter) return false;
      for (int i = 0; i < node.arity(); ++i) needed[node.operands[i]] = true;
    }
    return true;
  }

  /// Every source is `uninitialized` until it is known to be needed.
  void copy_nodes() {
    for (int id = 0; id < scope_.graph.nodes.size(); ++id) {
      Node node = scope_.graph[id];
      builder_.region = node.region == none ? none : renamed_[node.region];
      if (is_source(id)) {
        renamed_[id] = add_source(id).id;
        continue;
      }
      if (skipped_[id] != none) node.operands[0] = skipped_[id];
      for (int i = 0; i < node.arity(); ++i) node.operands[i] = renamed_[node.operands[i]];
      renamed_[id] = builder_.add(node).id;
    }
    builder_.region = none;
    for (SizeExpr& expr : sizes().exprs)
      if (expr.node != none) expr.node = renamed_[expr.node];
  }

  Value add_source(int id) {
    const Node& node = scope_.graph[id];
    Extents shape = node.shape;
    for (int axis = 0; axis < shape.rank; ++axis) {
      const Size size = shape[axis];
      const bool is_first = std::ranges::find(node.shape, size) == node.shape.begin() + axis;
      if (sizes().is_constant(size) || (owners_[size] == id && is_first)) continue;
      shape[axis] = sizes().input();
    }
    const Value source = builder_.uninitialized(node.dtype, shape);
    sources_[id] = source.id;
    if (shape == node.shape) return source;
    return expect_shape(source, node.shape, texts_.emplace_back("run: '" + scope_.name_of_node(id) + "'").c_str(),
                        "it is given shape {}, but the other feeds make its shape {}");
  }

  /// A check outside every region is always live, and would ask for the feeds of a gradient that no one wants.
  void drop_idle_checks() {
    Vector<Node>& nodes = builder_.graph.nodes;
    std::map<int, Node> dropped;
    for (const GradientNodes& gradient : scope_.gradients)
      for (int id = gradient.begin; id < gradient.end; ++id)
        if (Node& node = nodes[renamed_[id]]; node.kind == Kind::check && node.region == none)
          dropped.emplace(id, std::exchange(node, {.kind = Kind::constant}));
    // A check that comes back may need a size that another gradient computes.
    for (std::size_t before = 0; !dropped.empty() && before != dropped.size();) {
      before = dropped.size();
      const Liveness live(builder_.graph);
      for (const GradientNodes& gradient : scope_.gradients) {
        bool is_wanted = false;
        for (int id = gradient.begin; id < gradient.end; ++id)
          is_wanted = is_wanted || (live[renamed_[id]] && !is_source(id) && nodes[renamed_[id]].kind != Kind::check);
        for (int id = gradient.begin; is_wanted && id < gradient.end; ++id)
          if (const auto check = dropped.extract(id)) nodes[renamed_[id]] = check.mapped();
      }
    }
  }

  /// A source is needed for its elements, or for a size that it gives.
  void make_parameters() {
    Graph& cut = builder_.graph;
    std::set<int> needed;
    const Liveness live(cut);
    Vector<bool> used(sizes().exprs.size());
    for (int id = 0; id < cut.nodes.size(); ++id)
      if (live[id]) mark_sizes(cut[id], used);
    for (Size size = used.size() - 1; size >= 0; --size) {
      SizeExpr& expr = sizes().exprs[size];
      if (!used[size]) {
        if (!expr.late) expr.node = none;
      } else if (!is_leaf(expr.kind)) {
        used[expr.left] = used[expr.right] = true;
      } else if (expr.kind == SizeKind::measured) {
        needed.insert(expr.node);
      } else if (size < owners_.size() && owners_[size] != none) {
        needed.insert(sources_.at(owners_[size]));
      }
    }
    for (const auto& [original, id] : sources_) {
      if (!live[id] && !needed.contains(id)) continue;

      cut.nodes[id].kind = Kind::parameter;
      cut.nodes[id].attribute = cut.parameters++;
      parameters.push_back(original);
    }
  }

  void mark_sizes(const Node& node, Vector<bool>& used) const {
    const auto mark = [&](const Extents& extents) {
      for (const Size size : extents) used[size] = true;
    };
    mark(node.shape);
    if (has_size(node)) used[node.attribute] = true;
    if (has_map(node)) {
      mark(builder_.graph.maps[node.attribute].start);
      mark(builder_.graph.maps[node.attribute].step);
    }
    if (has_check(node)) {
      const Check& check = builder_.graph.checks[node.attribute];
      for (const Extents& extents : {Extents{check.left, check.right}, check.shown.first, check.shown.second})
        mark(extents);
    }
  }

  ScopeGraph& scope_;
  std::deque<std::string>& texts_;
  Builder builder_;
  std::map<int, Size> own_sizes_;  // for each given node
  std::map<int, int> sources_;     // from the scope's node to the copy's
  std::map<Size, bool> settled_;
  Vector<int> renamed_;
  Vector<int> owners_;   // for each input size, the scope's node that it is an extent of
  Vector<int> skipped_;  // for the node of each effect that does not happen, the variable's value before it
};

}  // namespace weft::detail
