// An HLO computation that knows which of its instructions holds each node and size of a graph.
#pragma once

#include <cstdint>
#include <optional>

#include "weft/graph/fixed_sizes.hpp"
#include "weft/graph/title.hpp"
#include "weft/print/hlo/module.hpp"

namespace weft::detail::hlo {

/// A region may use any outer node, but a computation sees only its parameters. A scope therefore turns each outer
/// value into an input when it is first wanted, and whoever calls the computation passes `inputs()`.
class Scope : public Computation {
 public:
  enum Passing : std::uint8_t { as_parameters, as_tuple };

  /// The entry computation.
  Scope(Module& module, const Graph& graph, const Index* slots)
      : Computation(module), graph_(&graph), fixed_(graph.sizes, slots), position_(graph.nodes.size(), none) {}
  Scope(Scope& outer, Passing passing)
      : Computation(outer.module()),
        graph_(outer.graph_),
        fixed_(outer.fixed_),
        outer_(&outer),
        passing_(passing),
        position_(graph_->nodes.size(), none) {}

  [[nodiscard]] const Graph& graph() const { return *graph_; }
  [[nodiscard]] const Vector<Array>& inputs() const { return inputs_; }
  [[nodiscard]] std::optional<Index> fixed(Size size) const { return fixed_(size); }

  /// Passes an array of the outer scope in.
  Array take(const Array& outer) {
    const int position = inputs_.push(outer);
    if (passing_ == as_parameters) return parameter(position, outer.dtype, outer.dims);
    return element(state(), position, outer.dtype, outer.dims);
  }

  void bind(int node, const Array& array) { position_[node] = arrays_.push(array); }

  Array value(int id) {
    if (position_[id] == none) {
      const Node& node = (*graph_)[id];
      bind(id, node.kind == Kind::uninitialized ? constant(node.dtype, 0, dims(node)) : take(outer_->value(id)));
    }
    return arrays_[position_[id]];
  }

  /// A size as a rank-0 int64.
  Array size(Size of) {
    if (const auto known = fixed(of)) return integer(*known);
    const SizeExpr& expr = graph_->sizes[of];
    if (expr.kind == SizeKind::measured) return convert(value(expr.node), DType::i64);
    if (is_leaf(expr.kind)) refuse("HLO needs every extent, and one is dyn");
    const Array left = size(expr.left);
    const Array right = size(expr.right);
    switch (expr.kind) {
      case SizeKind::add: return binary("add", left, right);
      case SizeKind::multiply: return binary("multiply", left, right);
      case SizeKind::divide: return binary("divide", left, right);
      case SizeKind::remainder: return binary("remainder", left, right);
      case SizeKind::minimum: return binary("minimum", left, right);
      case SizeKind::maximum: return binary("maximum", left, right);
      default: return convert(compare(left, "LT", right), DType::i64);
    }
  }

  /// The shape as far as the arguments' shapes settle it.
  [[nodiscard]] Dims known(const Extents& shape) const {
    Dims result;
    for (const Size extent : shape) result.push_back(fixed(extent).value_or(dyn));
    return result;
  }

  [[nodiscard]] Dims dims(const Node& node) const {
    const Dims result = known(node.shape);
    for (const Size extent : node.shape)
      if (!fixed(extent))
        refuse("HLO needs static shapes, but the shape " + shape_text(result, true) + " of " +
               node_title(*graph_, node) + (node.kind == Kind::parameter ? " has a dyn extent" : " depends on data"));
    return result;
  }

 private:
  const Graph* graph_;
  FixedSizes fixed_;
  Scope* outer_ = nullptr;
  Passing passing_ = as_parameters;
  Vector<Array> inputs_, arrays_;
  Vector<int> position_;  // for each node, in `arrays_`
};

}  // namespace weft::detail::hlo
