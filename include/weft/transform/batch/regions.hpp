// The batcher's rules for loops and branches. Where samples go different ways, all go every way, under a mask.
#pragma once

#include <utility>

#include "weft/transform/batch/batcher.hpp"

namespace weft::detail {

constexpr Value any_of(Value mask) { return reduce(mask, 1, op_info<prim::LogicalOr, 2>, 0); }

constexpr Value Batcher::among_active(Value mask) {
  return active_.id == none ? mask : call<prim::LogicalAnd>(active_, mask);
}

constexpr int Batcher::batch_region(int opener) {
  if (graph_[opener].kind == Kind::loop) return batch_loop(opener);
  if (samples_.diverges(opener)) return mask_branches(opener);
  const int outside = builder_.region;
  const int end = graph_.end_of(opener);
  rewriter_.bind(opener, rewriter_.copy(opener));
  builder_.region = rewriter_[opener];
  walk(opener + 1, end);
  builder_.region = outside;
  rewriter_.bind(end, rewriter_.copy(end));
  return end;
}

/// A loop that diverges runs for as long as any sample needs it, and the others keep their state.
constexpr int Batcher::batch_loop(int opener) {
  const Node old = graph_[opener];
  const int end = graph_.end_of(opener);
  const int go_on = graph_[end].operands[1];
  const bool diverges = samples_.diverges(opener);
  const auto state_for = [&](int carry, int x) { return samples_.varies(carry) ? batched(x) : rewriter_.value(x); };
  Vector<int> carries;
  Vector<Value> state;
  for (int carry = opener + 1; graph_[carry].kind == Kind::carry; ++carry) {
    if (!samples_.is_live(carry)) continue;
    carries.push(carry);
    state.push(state_for(carry, graph_[carry].operands[0]));
  }
  Value counts;
  if (samples_.size_varies(old.size())) counts = where_active(per_sample(old.size()));
  const auto runs_at = [&](Size iteration, int flag) {
    if (counts.id == none) return among_active(batched(flag));
    const Value has_more = counts > builder_.value_of(iteration);
    return flag == none ? has_more : call<prim::LogicalAnd>(has_more, batched(flag));
  };
  const bool is_open = diverges && go_on != none;
  Value any_runs = is_open ? any_of(runs_at(Sizes::zero, graph_[go_on].operands[0])) : Value{};

  LoopBuilder loop(
      builder_,
      counts.id == none ? rewriter_.size(old.size()) : size_of(reduce(counts, 1, op_info<prim::Maximum, 2>, 0)),
      is_conditional(old));
  rewriter_.bind(opener, {&builder_, builder_.region});
  for (int i = 0; i < carries.size(); ++i) rewriter_.bind(carries[i], loop.carry(state[i]));
  if (is_open) any_runs = loop.carry(any_runs);
  const Value runs = diverges ? runs_at(loop.iteration(), go_on) : active_;

  int nexts = end;
  while (graph_[nexts - 1].kind == Kind::next) --nexts;
  const Value outer = std::exchange(active_, runs);
  walk(opener + 1, nexts);
  active_ = outer;
  Value any_goes_on;
  for (int next = nexts; next < end; ++next) {
    if (!samples_.is_live(next)) continue;
    const int carry = graph_[next].operands[0];
    Value value = state_for(carry, graph_[next].operands[1]);
    if (is_open && carry == go_on) {
      const Value goes_on = runs_at(sizes_.add(loop.iteration(), Sizes::one), graph_[next].operands[1]);
      any_goes_on = any_of(call<prim::LogicalAnd>(runs, goes_on));
    }
    if (diverges) value = where(axis_.spread(runs, value.shape()), value, rewriter_.value(carry));
    rewriter_.bind(next, value);
  }
  for (int next = nexts; next < end; ++next)
    if (samples_.is_live(next)) loop.next(rewriter_.value(graph_[next].operands[0]), rewriter_.value(next));
  if (is_open) loop.next(any_runs, any_goes_on);
  loop.close(is_open || go_on == none ? any_runs : rewriter_.value(go_on));
  rewriter_.bind(end, {&builder_, graph_.nodes.size() - 1});
  return end;
}

constexpr int Batcher::mask_branches(int first) {
  const int second = graph_.end_of(first) + 1;
  const int end = graph_.end_of(second);
  const Value holds = per_sample(graph_[first].size()) != 0;
  mask_branch(first, second - 1, among_active(holds));
  mask_branch(second, end, among_active(call<prim::LogicalNot>(holds)));
  for (const int result : results_of_region(graph_, end, loop_.end)) {
    if (!samples_.is_live(result)) continue;
    const Value yes = rewriter_.value(graph_[result].operands[1]);
    const Value no = rewriter_.value(graph_[result].operands[2]);
    rewriter_.bind(result, where(axis_.spread(holds, yes.shape()), yes, no));
  }
  return end;
}

/// Plain arithmetic just runs. A branch that could fail, or take long, is skipped unless some sample takes it.
constexpr void Batcher::mask_branch(int opener, int end, Value taken) {
  Vector<int> yields;
  bool is_plain = true;
  for (int id = opener + 1; id < end; ++id) {
    const Node& node = graph_[id];
    if (!samples_.is_live(id)) continue;
    if (node.kind == Kind::yield && node.region == opener) yields.push(id);
    is_plain = is_plain && !has_check(node) && !has_indices(node) && node.kind != Kind::loop &&
               node.kind != Kind::routine && (samples_.is_small(node) || node.kind == Kind::table) &&
               !(has_map(node) && graph_.sizes.is_late(graph_.map_of(node).start));
  }
  const auto run = [&] {
    const Value outer = std::exchange(active_, taken);
    for (const int yield : yields) rewriter_.bind(yield, taken);  // so that the walk passes over it
    walk(opener + 1, end);
    active_ = outer;
    for (const int yield : yields) rewriter_.bind(yield, batched(graph_[yield].operands[0]));
  };
  if (is_plain) return run();
  BranchBuilder branches(builder_, size_of(any_of(taken)));
  run();
  for (const int yield : yields) rewriter_.bind(yield, branches.yield(rewriter_.value(yield)));
  branches.otherwise();
  Vector<Value> blanks;
  for (const int yield : yields) blanks.push(branches.yield(constant_like(rewriter_.value(yield), 0)));
  branches.close();
  for (int i = 0; i < yields.size(); ++i)
    rewriter_.bind(yields[i], branches.result(rewriter_.value(yields[i]), blanks[i]));
}

}  // namespace weft::detail
