// Finds the nodes that depend on no input, and computes them with the interpreter.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "weft/graph/rewriter.hpp"
#include "weft/interpreter/runnable.hpp"
#include "weft/onnx/messages.hpp"

namespace weft::detail::onnx {

/// Until its constants are folded, an imported graph's tables are `StoredTensor`s.
inline const StoredTensor& stored_in(const Graph& graph, const Node& table) {
  return *static_cast<const StoredTensor*>(graph.tables[table.table()]);
}

/// The graph may grow between calls.
class Constants {
 public:
  Constants(const Graph& graph, const Registry& registry) : graph_(graph), registry_(registry) {}

  /// Whether a node depends on no input, and is not so much larger than its weights that it is better left to each run.
  bool contains(int id) {
    while (weights_.size() <= id) weights_.push(weigh(graph_[weights_.size()]));
    return weights_[id] != dyn;
  }

  /// The elements of a node that it `contains`, or of what `finish` makes of it. There are none if computing them is an
  /// error, which is then left to a run that needs them, or if the same nodes have been computed too often.
  std::optional<AnyTensor> evaluate(int id, const std::function<Value(Value)>& finish = nullptr) {
    if (graph_[id].kind == Kind::table && !finish) return stored_in(graph_, graph_[id]).read();
    if (copied_ > 64 * Index{graph_.nodes.size()}) return {};
    Builder builder;
    Rewriter rewriter = Rewriter::across(graph_, builder);
    std::size_t tables = 0;
    for (const int source : sources_of(id)) {
      const Node& node = graph_[source];
      if (node.kind == Kind::table) {
        AnyTensor& x = tables++ < buffers_.size() ? buffers_[tables - 1] : buffers_.emplace_back();
        x = stored_in(graph_, node).read(std::move(x));
        rewriter.bind(source, builder.table(node.dtype, x.data(), builder.inputs(ref_to(x).dims)));
      } else {
        rewriter.bind(source, rewriter.copy(source));
      }
      ++copied_;
    }
    builder.output(finish ? finish(rewriter.value(id)) : rewriter.value(id));
    try {
      AnyTensor result;
      const auto no_argument = [](std::size_t /*number*/) { return ArrayRef{}; };
      const auto output = [&](std::size_t /*number*/) -> AnyTensor& { return result; };
      Runnable(builder.graph, registry_).run(no_argument, output, {});
      return result;
    } catch (const Error&) {
      return {};
    }
  }

 private:
  /// A derivative's rule is no part of a value.
  static int operands_read(const Node& node) { return node.kind == Kind::identity ? 1 : node.arity(); }

  /// The elements of the largest table that a constant comes from, or `dyn` for any other node.
  [[nodiscard]] Index weigh(const Node& node) const {
    constexpr Index always_small = Index{1} << 20;
    if (node.kind == Kind::parameter || node.kind == Kind::part || is_in(node.kind, Family::state | Family::control))
      return dyn;
    bool is_static = true;
    for_each_size(graph_, node, [&](Size size) { is_static = is_static && graph_.sizes.is_constant(size); });
    double count = 1;
    for (const Index extent : graph_.sizes.known(node.shape)) {
      is_static = is_static && extent >= 0;
      count *= static_cast<double>(std::max<Index>(extent, 1));
    }
    if (!is_static || count > 0x1p40) return dyn;
    Index weight = node.kind == Kind::table ? static_cast<Index>(count) : 0;
    for (int i = 0; i < operands_read(node); ++i) {
      if (weights_[node.operands[i]] == dyn) return dyn;
      weight = std::max(weight, weights_[node.operands[i]]);
    }
    return static_cast<Index>(count) <= std::max(always_small, 4 * weight) ? weight : dyn;
  }

  /// A node and all that it is made of.
  [[nodiscard]] std::set<int> sources_of(int id) const {
    std::set<int> found{id};
    for (auto next = found.end(); next != found.begin();) {
      const Node& node = graph_[*--next];
      found.insert(node.operands, node.operands + operands_read(node));
    }
    return found;
  }

  const Graph& graph_;
  const Registry& registry_;
  Vector<Index> weights_;
  std::deque<AnyTensor> buffers_;  // for the tables of one evaluation. Layers of one size then share them
  Index copied_ = 0;
};

}  // namespace weft::detail::onnx
