// Follows the elements of small integer tensors through a graph as sizes. This is how a model's shape arithmetic folds,
// whichever operators spell it.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/remainder.hpp"
#include "weft/interpreter/step_walker.hpp"
#include "weft/onnx/constants.hpp"
#include "weft/onnx/integer.hpp"

namespace weft::detail::onnx {

class Elements {
 public:
  /// The most elements of a tensor that is followed, and so of a list of axes, extents or parts.
  static constexpr Index most = 1024;

  Elements(RangeBuilder& builder, const Registry& registry) : builder_(builder), constants_(builder.graph, registry) {}

  /// The elements of a tensor of integers or bools, in order. Those that no size can spell are measured in each run.
  Integers of(Value x) {
    if (is_floating(x.dtype())) fail(std::string("it needs integers, and was given ") + name_of(x.dtype()));
    const Index count = small_count(x.node());
    if (count == dyn)
      fail_at_limit("a list of settings is not supported unless its length is fixed, and at most ", most);
    for (; next_ <= x.id; ++next_) follow(next_);
    const List known = list_of(x.id);
    Integers all;
    all.reserve(known.size());
    for (const Element& each : known) all.push_back(each ? *each : measure(x, std::ssize(all), count));
    return all;
  }

  /// The elements of a small constant of any type.
  std::optional<std::vector<double>> numbers(Value x) {
    if (small_count(x.node()) == dyn) return {};
    const Value wide = cast(x, DType::f64);
    const auto values = constants_.contains(wide.id) ? constants_.evaluate(wide.id) : std::nullopt;
    if (!values) return {};
    const auto* const first = static_cast<const double*>(values->data());
    return std::vector(first, first + values->size());
  }

 private:
  using Element = std::optional<Integer>;
  using List = std::vector<Element>;

  static std::size_t at(Index position) { return static_cast<std::size_t>(position); }

  [[nodiscard]] Index small_count(const Node& node) const {
    const Index bytes = graph_.small_bytes(node, most * bytes_of(node.dtype));
    return bytes == dyn ? dyn : bytes / bytes_of(node.dtype);
  }

  [[nodiscard]] List list_of(int id) const {
    const auto found = lists_.find(id);
    return found != lists_.end() ? found->second : List(at(std::max<Index>(small_count(graph_[id]), 0)));
  }

  /// An element is measured once, so that the shapes made from it are known to agree.
  Integer measure(Value x, Index position, Index count) {
    int& node = measured_.try_emplace({x.id, position}, none).first->second;
    if (node == none || !graph_.within(builder_.region, graph_[node].region)) {
      Sizes& sizes = x.sizes();
      node = x.rank() == 0
                 ? x.id
                 : view(reshape(x, {sizes.constant(count)}), row_of_stack(sizes.constant(position), 0), {}).id;
    }
    return {builder_, x.sizes().measured(node, graph_[node].kind != Kind::parameter)};
  }

  void follow(int id) {
    const Node node = graph_[id];
    if (!has_value(node) || is_floating(node.dtype) || small_count(node) == dyn) return;
    List list(at(small_count(node)));
    try {
      derive(node, list);
    } catch (const Error&) {  // An overflow wraps in a tensor, but is an error in a size.
      list.assign(list.size(), {});
    }
    for (Element& each : list)
      if (each && !fits(*each, node.dtype)) each.reset();
    const bool has_gaps = std::ranges::any_of(list, [](const Element& each) { return !each; });
    if (has_gaps && !is_in_pieces(graph_, id) && constants_.contains(id)) compute(id, list);
    if (std::ranges::any_of(list, [](const Element& each) { return each.has_value(); })) lists_[id] = std::move(list);
  }

  /// As in `size_of`, arithmetic on extents is taken to stay within 32 bits.
  static bool fits(Integer value, DType type) {
    if (const auto known = value.known())
      return narrow(type, to_bits(*known)) == to_bits(*known) && (type != DType::u64 || *known >= 0);
    return type == DType::i64 || type == DType::i32 || type == DType::boolean;
  }

  void compute(int id, List& list) {
    const std::optional<AnyTensor> x = constants_.evaluate(id);
    const DType type = graph_[id].dtype;
    for (Index i = 0; x && i < x->size(); ++i)
      if (const Index value = size_in(type, static_cast<const std::byte*>(x->data()) + i * bytes_of(type));
          type != DType::u64 || value < INT64_MAX)
        list[at(i)] = value;
  }

  void derive(const Node& node, List& list) {
    std::vector<List> operands;
    operands.reserve(max_operands);
    for (int i = 0; i < node.arity(); ++i) operands.push_back(list_of(node.operands[i]));
    const auto operand = [&](std::size_t which, Index position) {
      return position >= 0 && at(position) < operands[which].size() ? operands[which][at(position)] : std::nullopt;
    };
    const auto fill = [&](const auto& element) {
      for (Index i = 0; at(i) < list.size(); ++i) list[at(i)] = element(i);
    };
    switch (node.kind) {
      case Kind::constant: return fill([&](Index) { return Integer(from_bits<Index>(node.value())); });
      case Kind::size: return fill([&](Index) { return Integer(builder_, node.size()); });
      case Kind::iota: return fill([&](Index i) { return Integer(index_of(node, i)[node.axis()]); });
      case Kind::guard:
        if (graph_.sizes.is_constant(graph_.check_of(node).left) &&
            graph_.sizes.is_constant(graph_.check_of(node).right))
          return;  // It fails.
        [[fallthrough]];
      case Kind::identity:
      case Kind::reshape: return fill([&](Index i) { return operand(0, i); });
      case Kind::cast:
        return fill([&](Index i) {
          const Element x = operand(0, i);
          return x && node.dtype == DType::boolean ? *x != 0 : x;
        });
      case Kind::view: return fill([&](Index i) { return operand(0, offset_in(node, index_of(node, i))); });
      case Kind::gather:
        return fill([&](Index i) {
          const auto position = operand(1, i) ? operand(1, i)->known() : std::nullopt;
          return position ? operand(0, offset_in(node, index_of(node, i), position)) : std::nullopt;
        });
      case Kind::select:
        return fill([&](Index i) -> Element {
          const Element mask = operand(0, i);
          if (mask && mask->known()) return operand(mask->is(0) ? 2 : 1, i);
          return mask && operand(1, i) && operand(2, i) ? Element(choose(*mask, *operand(1, i), *operand(2, i)))
                                                        : std::nullopt;
        });
      case Kind::elementwise:
        return fill([&](Index i) { return apply(node.op_id, operand(0, i), operand(operands.size() - 1, i)); });
      case Kind::reduce:
        if (list.size() != 1 || operands[0].empty()) return;
        list[0] = operands[0][0];
        for (Index i = 1; at(i) < operands[0].size(); ++i) list[0] = apply(node.op_id, list[0], operand(0, i));
        return;
      case Kind::update: return overwrite(node, operands, list);
      default: return;
    }
  }

  void overwrite(const Node& node, const std::vector<List>& operands, List& list) const {
    const Node& values = graph_[node.operands[1]];
    if (node.op_id != 0 || small_count(values) == dyn || operands[0].size() != list.size()) return;
    List updated = operands[0];
    for (Index i = 0; at(i) < operands[1].size(); ++i) {
      const Index offset = offset_in(node, index_of(values, i));
      if (offset == none) return;
      updated[at(offset)] = operands[1][at(i)];
    }
    list = std::move(updated);
  }

  [[nodiscard]] Dims index_of(const Node& node, Index position) const {
    Dims index = graph_.sizes.known(node.shape);
    for (int axis = index.rank - 1; axis >= 0; --axis) {
      const Index length = std::exchange(index[axis], position % index[axis]);
      position /= length;
    }
    return index;
  }

  /// Where a node's map takes an index, in its first operand, or `none`. A gather also has a `position`.
  [[nodiscard]] Index offset_in(const Node& node, const Dims& index, std::optional<Index> position = {}) const {
    const IndexMap& map = graph_.map_of(node);
    const Sizes& sizes = graph_.sizes;
    if (small_count(graph_[node.operands[0]]) == dyn) return none;
    const Dims dims = sizes.known(graph_[node.operands[0]].shape);
    Index offset = 0;
    for (int axis = 0; axis < dims.rank; ++axis) {
      Integer along(builder_, map.start[axis]);
      for (int w = 0; w < index.rank; ++w)
        if (map.axis[w] == axis) along = along + Integer(builder_, map.step[w]) * index[w];
      if (position && axis == node.axis()) along = wrapped(*position, dims[axis]);
      const Index known = along.known().value_or(none);
      if (known < 0 || known >= dims[axis]) return none;
      offset = offset * dims[axis] + known;
    }
    return offset;
  }

  static Element apply(std::uint64_t op, const Element& left, const Element& right) {
    if (!left || !right) return {};
    const Integer a = *left;
    const Integer b = *right;
    switch (op) {
      case op_id<prim::Add>: return a + b;
      case op_id<prim::Subtract>: return a - b;
      case op_id<prim::Multiply>: return a * b;
      case op_id<prim::Divide>: return quotient(a, b);
      case op_id<prim::Negative>: return 0 - a;
      case op_id<prim::Abs>: return maximum(a, 0 - a);
      case op_id<prim::Minimum>:
      case op_id<prim::LogicalAnd>: return minimum(a, b);
      case op_id<prim::Maximum>:
      case op_id<prim::LogicalOr>: return maximum(a, b);
      case op_id<prim::LogicalNot>: return 1 - a;
      case op_id<prim::Equal>: return a == b;
      case op_id<prim::NotEqual>: return a != b;
      case op_id<prim::Less>: return a < b;
      case op_id<prim::LessEqual>: return a <= b;
      case op_id<prim::Greater>: return a > b;
      case op_id<prim::GreaterEqual>: return a >= b;
      case op_id<prim::Mod>:
      case op_id<prim::Fmod>:
        return (a >= 0).is(1) && b.known().value_or(0) > 0 ? Element(a - a / b * b) : std::nullopt;
      default: return {};
    }
  }

  RangeBuilder& builder_;
  const Graph& graph_ = builder_.graph;
  Constants constants_;
  std::unordered_map<int, List> lists_;
  std::map<std::pair<int, Index>, int> measured_;  // the node for an element of a node
  int next_ = 0;
};

}  // namespace weft::detail::onnx
