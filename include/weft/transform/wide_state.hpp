// Carries a loop's 16-bit float state in float, so that it is rounded once at the end and not on every iteration.
#pragma once

#include <utility>

#include "weft/graph/build/elementwise.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/rewriter.hpp"

namespace weft::detail {

/// A 16-bit value is wide if it comes from a float without an explicit cast, and has only been moved or chosen since.
/// State is wide if the body gives it a wide value. State that is only updated in part, such as a cache, is not.
class WideState {
  // Clang evaluates a member template only if it is defined above its first use.
  [[nodiscard]] constexpr bool any_carry(auto holds) const {
    for (int carry = opener_ + 1; graph_[carry].kind == Kind::carry; ++carry)
      if (holds(carry)) return true;
    return false;
  }

 public:
  /// Where a loop that has just been closed has such state, appends a copy in which the wide values are floats.
  constexpr WideState(Builder& builder, int opener)
      : builder_(builder),
        graph_(builder.graph),
        opener_(opener),
        end_(graph_.nodes.size() - 1),
        is_wide_(end_ + 1 - opener),
        rewriter_(Rewriter::within(builder, opener, end_ + 1)) {
    if (!any_carry([&](int carry) { return is_storage_only(graph_[carry].dtype); })) return;
    find_wide_values();
    if (!any_carry([&](int carry) { return is_wide(carry); })) return;
    const auto prepare = [&](int id) { prepared_.set(id, operand(id, graph_[id].arity() - 1)); };
    rewriter_.walk(opener, end_ + 1, [&](int id) { return rewrite(id); }, prepare);
  }

  /// The value of a carry after the loop, in its own type.
  [[nodiscard]] constexpr Value result(int carry) const {
    const DType type = graph_[carry].dtype;
    return cast(final_state(rewriter_[end_], rewriter_.value(carry)), type);
  }

 private:
  [[nodiscard]] constexpr bool is_wide(int id) const { return id > opener_ && is_wide_[id - opener_]; }

  constexpr void find_wide_values() {
    for (bool again = true; std::exchange(again, false);) {
      for (int id = opener_ + 1; id < end_; ++id) {
        const Node& node = graph_[id];
        if (is_wide(id) || !is_storage_only(node.dtype) || !comes_from_float(node)) continue;
        is_wide_[id - opener_] = true;
        // The two ends of a piece of state have one type.
        for (int i = 0; (node.kind == Kind::next || node.kind == Kind::result) && i < node.arity(); ++i)
          if (const int x = node.operands[i]; graph_[x].kind == Kind::carry || graph_[x].kind == Kind::yield)
            again = is_wide_[x - opener_] = true;
      }
    }
  }

  [[nodiscard]] constexpr bool comes_from_float(const Node& node) const {
    if (node.kind == Kind::cast) return graph_[node.operands[0]].dtype == DType::f32 && !is_explicit(node);
    if (is_in(node.kind, Family::opaque)) return false;
    // Pieces that are joined into a new array are no update of an old one.
    int base = node.operands[0];
    while (node.kind == Kind::update && base > opener_ && !is_wide(base) && graph_[base].kind == Kind::update)
      base = graph_[base].operands[0];
    if (node.kind == Kind::update && !is_wide(base) && graph_[base].kind != Kind::constant &&
        graph_[base].kind != Kind::uninitialized)
      return false;
    for (int i = 0; i < node.arity(); ++i)
      if (is_wide(node.operands[i])) return true;
    return false;
  }

  /// The stand-in of an operand, in the type that its user now takes.
  constexpr int operand(int id, int which) {
    const int x = graph_[id].operands[which];
    const DType type = graph_[x].dtype;
    if (!is_storage_only(type) || graph_[id].kind == Kind::cast) return rewriter_[x];
    return cast(rewriter_.value(x), is_wide(id) ? DType::f32 : type).id;
  }

  constexpr Value rewrite(int id) {
    Node node = rewriter_.translate(id);
    if (is_wide(id)) node.dtype = DType::f32;
    if (node.kind == Kind::cast && graph_[node.operands[0]].dtype == node.dtype) return {&builder_, node.operands[0]};
    if (prepared_[id] != none)
      node.operands[node.arity() - 1] = prepared_[id];
    else
      for (int i = 0; i < node.arity(); ++i) node.operands[i] = operand(id, i);
    return builder_.add(node);
  }

  Builder& builder_;
  Graph& graph_;
  int opener_, end_;
  Vector<bool> is_wide_;
  Rewriter rewriter_;
  Renaming prepared_;  // what each carry and each `next` takes
};

}  // namespace weft::detail
