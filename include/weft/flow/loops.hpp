// `for_range` and `while_loop`: loops over any tree of state.
#pragma once

#include <cstdint>
#include <type_traits>

#include "weft/flow/cond.hpp"
#include "weft/transform/wide_state.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(StateChanges,
                    "a loop's body must return (second) the structure, the element types and the shapes of its initial "
                    "state (first; -1 is dyn). A number as initial state keeps its C++ type: write 0.0F for float.");

/// A tree of tensors, expressions, symbols or numbers.
template <class X>
concept State = HasSpec<X>;

/// The symbols of a loop's initial state. A number stops being weak, since the state's type is fixed from here on.
template <class X>
constexpr auto initial_state(Builder& builder, const X& x) {
  return tree::map(
      [&]<class Leaf>(const Leaf& leaf) {
        using S = SymbolFor<Leaf>;
        return Like<Symbol, typename S::value_type, S>(detail::to_symbol(builder, leaf).detail_value);
      },
      x);
}

template <class Carry, class Next, class S = LeafSymbol<Next>>
struct MayFollowImpl
    : std::bool_constant<can_be<S, typename Carry::value_type> && compatible(dims_in<Carry>, dims_in<S>)> {};
template <class Carry, class Next>
struct MayFollow : MayFollowImpl<Carry, Next> {};

/// A loop over trees of symbols, which also carries every variable that its body assigns. Call in this order: `carry`
/// for each tree, the body, `advance` for each tree, `close`, and `result`.
class TreeLoop {
 public:
  constexpr TreeLoop(Builder& builder, Size iterations, const char* operation)
      : builder_(builder), loop_(builder, iterations), opener_(builder.region), operation_(operation) {
    for (int& node : builder.variables) {
      if (node != none) node = carry_value({&builder, node}).id;
      variables_.push(node);
    }
    carried_variables_ = next_.size();
  }
  TreeLoop(const TreeLoop&) = delete;
  TreeLoop& operator=(const TreeLoop&) = delete;
  constexpr ~TreeLoop() { delete state_; }

  [[nodiscard]] constexpr Size iteration() const { return loop_.iteration(); }
  [[nodiscard]] constexpr Number<Index> iteration_number() const {
    return Number<Index>(builder_.value_of(iteration()));  // NOLINT(*-braced-init-list): it is explicit
  }

  /// Whether a size is known before the loop begins.
  [[nodiscard]] constexpr bool is_steady(Size size) const { return builder_.graph.sizes.is_steady(size, opener_); }

  template <class Tree>
  constexpr Tree carry(Tree state) {
    tree::for_each([&](auto& leaf) { leaf.detail_value = carry_value(leaf.detail_value); }, state);
    return state;
  }

  /// Makes `next` the state of the next iteration, and returns it with the types and shapes of `carried`.
  template <class Tree, class Next>
  constexpr Tree advance(Tree carried, const Next& next) {
    if constexpr (tree::all_leaves<MayFollow, Tree, Next>()) {
      const auto follow = [&]<class Leaf>(Leaf& leaf, const auto& given) {
        const Value value = value_as<typename Leaf::value_type>(detail::to_symbol(builder_, given));
        int& slot = next_of(leaf.detail_value.id);
        leaf.detail_value = expect_shape(value, leaf.detail_value.shape(), operation_,
                                         "the body returns shape {} for a state of shape {}");
        slot = leaf.detail_value.id;
      };
      tree::for_each(follow, carried, next);
    } else {
      refuse<StateChanges<Tree, Next>>();
    }
    return carried;
  }

  /// `go_on`, if given, is a carried rank-0 bool.
  constexpr void close(Value go_on = {}) {
    for (int slot = 0; slot < variables_.size(); ++slot)
      if (variables_[slot] != none) next_of(variables_[slot]) = builder_.variables[slot];
    for (int i = 0; i < next_.size(); ++i) loop_.next({&builder_, opener_ + 1 + i}, {&builder_, next_[i]});
    loop_.close(go_on);
    bypass_unchanged_variables();
    state_ = new WideState(builder_, opener_);
    for (int slot = 0; slot < variables_.size(); ++slot) {
      const int carry = variables_[slot];
      if (carry == none) continue;
      const int initial = builder_.variables[slot] = builder_.graph[carry].operands[0];
      if (next_of(carry) != carry) builder_.assign(slot, initial, state_->result(carry).id);
    }
  }

  template <class Tree>
  [[nodiscard]] constexpr Tree result(Tree carried) const {
    tree::for_each([&](auto& leaf) { leaf.detail_value = state_->result(leaf.detail_value.id); }, carried);
    return carried;
  }

 private:
  constexpr Value carry_value(Value initial) {
    const Value carry = loop_.carry(initial);
    next_.push(carry.id);
    return carry;
  }
  constexpr int& next_of(int carry) { return next_[carry - opener_ - 1]; }

  /// Lets the body read a variable that never changes from where it came, which spares a copy.
  constexpr void bypass_unchanged_variables() {
    Vector<Node>& nodes = builder_.graph.nodes;
    for (int id = opener_ + 1; carried_variables_ > 0 && id < nodes.size(); ++id)
      for (int i = nodes[id].kind == Kind::next ? 1 : 0; i < max_operands; ++i)
        if (int& x = nodes[id].operands[i]; x > opener_ && x <= opener_ + carried_variables_ && next_of(x) == x)
          x = nodes[x].operands[0];
  }

  Builder& builder_;
  LoopBuilder loop_;
  int opener_;
  const char* operation_;
  Vector<int> next_;            // for each carry
  Vector<int> variables_;       // the carry of each
  int carried_variables_ = 0;   // they come first
  WideState* state_ = nullptr;  // To nvcc, a std::optional of it is not a literal type.
};

template <class Body>
struct ForRange {
  [[no_unique_address]] Body body;

  template <class N, class Initial>
  constexpr auto trace(Builder& builder, const N& count, const Initial& initial) const {
    const auto start = detail::initial_state(builder, initial);
    TreeLoop loop(builder, size_in(detail::to_symbol(builder, count)), "for_range");
    const auto state = loop.carry(start);
    auto argument = state;
    loop.advance(state, detail::call_for_tree(body, loop.iteration_number(), argument));
    loop.close();
    return loop.result(state);
  }
};

template <class Condition, class Body>
struct WhileLoop {
  [[no_unique_address]] Condition condition;
  [[no_unique_address]] Body body;

  template <class Initial, class... Bound>
  constexpr auto trace(Builder& builder, const Initial& initial, const Bound&... bound) const {
    const auto holds = [&](auto state) { return Symbol<bool>(to_condition(builder, condition(state))); };
    const Size iterations[]{size_in(detail::to_symbol(builder, bound))..., builder.graph.sizes.constant(INT64_MAX)};
    const auto start = detail::initial_state(builder, initial);
    const Symbol<bool> starts = holds(start);
    TreeLoop loop(builder, iterations[0], "while_loop");
    const auto state = loop.carry(start);
    const Symbol<bool> go_on = loop.carry(starts);
    auto argument = state;
    loop.advance(go_on, holds(loop.advance(state, detail::call_for_tree(body, argument))));
    loop.close(go_on.detail_value);
    return loop.result(state);
  }
};

}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// `state = body(i, state)` for each `i` from 0 up to `count`. The state keeps its initial types and shapes.
template <detail::IndexLike N, detail::State Initial, class Body>
  requires std::is_class_v<Body>
constexpr auto for_range(const N& count, const Initial& initial, const Body& body) {
  return detail::run_construct(detail::ForRange<Body>{body}, count, initial);
}

/// `state = body(state)` for as long as `condition(state)` holds, and at most `bound` times if one is given.
template <class Condition, class Body, detail::State Initial, detail::IndexLike... Bound>
  requires std::is_class_v<Condition> && std::is_class_v<Body> && (sizeof...(Bound) <= 1)
constexpr auto while_loop(const Condition& condition, const Body& body, const Initial& initial, const Bound&... bound) {
  return detail::run_construct(detail::WhileLoop<Condition, Body>{condition, body}, initial, bound...);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
