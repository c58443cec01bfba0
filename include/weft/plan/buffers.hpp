// Gives every stored node an allocation: copies that can happen in place vanish, and dead buffers are reused.
#pragma once

#include <algorithm>
#include <utility>

#include "weft/graph/op.hpp"
#include "weft/graph/renaming.hpp"
#include "weft/plan/accesses.hpp"

namespace weft::detail {

/// Fills in where each `open` step's region ends.
constexpr void match_regions(Plan& plan) {
  Vector<int> open;
  for (int position = 0; position < plan.steps.size(); ++position) {
    if (plan.steps[position].kind == StepKind::open) open.push(position);
    if (plan.steps[position].kind != StepKind::close) continue;
    plan.steps[open.pop()].index = position;
  }
}

class BufferAssigner {
 public:
  constexpr explicit BufferAssigner(Plan& plan)
      : plan_(plan),
        graph_(plan.graph),
        last_read_(graph_.nodes.size()),
        opened_at_(graph_.nodes.size()),
        group_of_(graph_.nodes.size(), none),
        carry_of_(graph_.nodes.size(), none),
        next_result_(graph_.nodes.size()) {}

  constexpr void run() {
    match_regions(plan_);
    find_last_reads();
    for (int id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_[id];
      if (node.kind == Kind::parameter) fix(id, {Allocation::argument, node.number()});
      if (node.kind == Kind::table) fix(id, {Allocation::table, node.table()});
      if (node.kind == Kind::result) next_result_[id] = std::exchange(next_result_[node.operands[0]], id);
      if (node.kind == Kind::next && graph_[node.operands[1]].region == node.region &&
          graph_[node.operands[1]].shape == node.shape)
        carry_of_[node.operands[1]] = node.operands[0];
      if (node.kind == Kind::output) plan_.outputs.push({.node = id});
      if (node.kind == Kind::output && has_map(node)) fix(id, {Allocation::output, node.number()});
    }
    for (now_ = 0; now_ < plan_.steps.size(); ++now_) visit(plan_.steps[now_]);
    place_groups();
    plan_.steps = Vector<Step>();
    for (const Step& step : steps_)
      if (step.kind != StepKind::allocate ||
          plan_.allocations[plan_.allocation_of[step.node]].place == Allocation::heap)
        plan_.steps.push(step);
    match_regions(plan_);
  }

 private:
  /// Static buffers go on the stack up to these sizes, which a small audio or control thread can spare.
  static constexpr Index largest_on_stack = 4096, stack_limit = 16384;

  /// Buffers that are one piece of memory, each taking it over from the last. Times are positions of steps.
  struct Group {
    int merged_into = none;
    int begin = 0, end = 0;
    int last_read = 0;     // of the value that it holds now
    Index bytes = 0;       // `dyn` unless small and static
    bool fixed = false;    // `allocation` is given
    bool swapped = false;  // trades memory with another group on each iteration of a loop
    bool late = false;
    bool yielded = false;
    int carry_of = none;  // the innermost open loop whose state it holds
    Allocation allocation{};
  };

  constexpr void find_last_reads() {
    int region = none;
    for (int position = 0; position < plan_.steps.size(); ++position) {
      const Step& step = plan_.steps[position];
      if (step.kind == StepKind::open) opened_at_[region = step.node] = position;
      if (step.kind == StepKind::close) region = graph_[step.node].region;
      for_each_read(plan_, step, [&](int node) {
        // What a loop reads from outside, it reads again on its next iteration.
        int time = position;
        for (int loop = region; loop > graph_[node].region; loop = graph_[loop].region)
          if (graph_[loop].kind == Kind::loop) time = plan_.steps[opened_at_[loop]].index;
        if (time > last_read_[node]) last_read_[node] = time;
      });
    }
  }

  constexpr Group& group(int node) { return groups_[leader(node)]; }
  [[nodiscard]] constexpr int leader(int node) const {
    int position = group_of_[node];
    while (groups_[position].merged_into != none) position = groups_[position].merged_into;
    return position;
  }

  constexpr void fix(int node, Allocation allocation) {
    group_of_[node] = groups_.push({.fixed = true, .allocation = allocation});
  }

  constexpr void allocate(int node) {
    const Index bytes = graph_.small_bytes(graph_[node], largest_on_stack);
    join(node, groups_.push({.begin = now_, .bytes = bytes, .late = graph_.sizes.is_late(graph_[node].shape)}));
    steps_.push({StepKind::allocate, node});
  }

  constexpr void join(int node, int position) {
    group_of_[node] = position;
    Group& joined = groups_[position];
    if (last_read_[node] > joined.last_read) joined.last_read = last_read_[node];
    keep_until(joined, joined.last_read > now_ ? joined.last_read : now_);
  }
  static constexpr void keep_until(Group& group, int time) {
    if (time > group.end) group.end = time;
  }

  constexpr void visit(const Step& step) {
    switch (step.kind) {
      case StepKind::allocate: return allocate(step.node);
      case StepKind::routine: for_each_result(graph_, step.node, [&](int result) { allocate(result); }); break;
      case StepKind::kernel:
        for_each_store(plan_, step.index, [&](const Term& store) {
          if (group_of_[store.node] != none) return;
          if (renews_in_place(step.index, store))
            join(store.node, leader(carry_of_[store.node]));
          else
            allocate(store.node);
        });
        break;
      case StepKind::copy:
        if (graph_[step.node].kind == Kind::next) {
          nexts_.push(step.node);
        } else {
          take_over_or_copy(step.node, step.source);
        }
        return;
      case StepKind::close: close(step.node); break;
      default: break;
    }
    steps_.push(step);
  }

  /// Whether a kernel can write a carry's next value over it. That halves the cache that a large state takes.
  constexpr bool renews_in_place(int kernel, const Term& store) {
    const int carry = carry_of_[store.node];
    if (carry == none || plan_.loops[store.loop].first_child != none) return false;
    const int own = leader(carry);
    bool is_free = groups_[own].bytes == dyn && !groups_[own].fixed && groups_[own].last_read <= now_;
    for_each_read_elsewhere(plan_, kernel, store,
                            [&](int node) { is_free = is_free && group_of_[node] != none && leader(node) != own; });
    return is_free;
  }

  constexpr void take_over_or_copy(int id, int source) {
    const Node& node = graph_[id];
    const Group from = group(source);
    bool in_place = !from.fixed;
    if (node.kind == Kind::output) {
      in_place = in_place && !from.swapped && from.late == graph_.sizes.is_late(node.shape);
    } else if (node.kind == Kind::yield) {
      in_place = in_place && !from.yielded && from.begin > opened_at_[node.region];
    } else {
      // Two carries of one loop need two buffers, even if they start from one value.
      in_place = in_place && from.last_read <= now_ && (node.kind != Kind::carry || from.carry_of != node.region);
    }
    if (in_place) {
      join(id, leader(source));
    } else {
      allocate(id);
      steps_.push({StepKind::copy, id, source});
    }
    Group& own = group(id);
    if (node.kind == Kind::yield) own.yielded = true;
    if (node.kind == Kind::carry) {
      own.carry_of = node.region;
      keep_until(own, plan_.steps[opened_at_[node.region]].index);
    }
    if (node.kind == Kind::output && !own.late) {
      own.fixed = true;
      own.allocation = {Allocation::output, node.number()};
    }
    // A late output waits in scratch memory until the run ends.
    if (node.kind == Kind::output) keep_until(own, own.last_read = plan_.steps.size());
  }

  constexpr void close(int end) {
    const int opener = graph_[end].operands[0];
    if (graph_[opener].kind == Kind::loop) advance_carries(opener);
    for (int id = next_result_[end]; id != 0; id = next_result_[id]) {
      const Node& node = graph_[id];
      if (node.operands[2] != none) merge(leader(node.operands[1]), leader(node.operands[2]));
      join(id, leader(node.operands[1]));
    }
  }

  constexpr void merge(int into, int from) {
    Group& kept = groups_[into];
    Group& gone = groups_[from];
    kept.yielded = false;
    if (into == from) return;
    gone.merged_into = into;
    kept.bytes = kept.bytes == dyn || gone.bytes == dyn ? dyn : kept.bytes > gone.bytes ? kept.bytes : gone.bytes;
    kept.swapped = kept.swapped || gone.swapped;
    kept.late = kept.late || gone.late;
  }

  /// Every carry takes its next value at once, so a value that lives in another carry is set aside first.
  constexpr void advance_carries(int loop) {
    Vector<int> sources;
    Renaming carries;     // how many each group holds
    Renaming last_taker;  // of each group, among the nexts
    for (const int next : nexts_) {
      const int own = leader(graph_[next].operands[0]);
      carries.set(own, carries[own] == none ? 1 : 2);
    }
    for (const int next : nexts_) {
      const int carry = graph_[next].operands[0];
      const int value = graph_[next].operands[1];
      const bool stays = leader(value) == leader(carry);
      const bool in_another_carry = carries[leader(value)] > (stays ? 1 : 0);
      sources.push(stays ? none : in_another_carry ? next : value);
      if (!stays && !in_another_carry) last_taker.set(leader(value), next);
      if (!in_another_carry) continue;
      allocate(next);
      steps_.push({StepKind::copy, next, value});
    }
    for (int i = 0; i < nexts_.size(); ++i) {
      const int carry = graph_[nexts_[i]].operands[0];
      if (sources[i] == none) continue;
      Group& from = group(sources[i]);
      keep_until(from, now_);
      // An outer loop can change a late shape, and a buffer that was sized on entry would then have the smaller memory.
      const bool steady = graph_[loop].region == none || !graph_.sizes.is_late(graph_[carry].shape);
      const bool is_last = sources[i] == nexts_[i] || last_taker[leader(sources[i])] == nexts_[i];
      const bool swaps = steady && is_last && !from.fixed && from.begin > opened_at_[loop] && from.bytes == dyn;
      if (swaps) from.swapped = group(carry).swapped = true;
      steps_.push({swaps ? StepKind::swap : StepKind::copy, carry, sources[i]});
    }
    nexts_.shrink(0);
  }

  static constexpr void push_onto(Vector<int>& heap, int item, const auto& order) {
    heap.push(item);
    std::push_heap(heap.begin(), heap.end(), order);
  }
  static constexpr int pop_from(Vector<int>& heap, const auto& order) {
    std::pop_heap(heap.begin(), heap.end(), order);
    return heap.pop();
  }

  /// Groups are in order of their first use, so the first free allocation that fits will do.
  constexpr void place_groups() {
    Vector<int> allocation_of_group(groups_.size());
    Vector<int> tenants;            // the latest group in each allocation
    Vector<int> stack_allocations;  // which are few, as the stack is small
    // Two heaps of the other allocations that can be reused: the one that is free soonest on top, and the first free
    // one.
    Vector<int> busy;
    Vector<int> free;
    const auto is_greater = [](int a, int b) { return a > b; };
    const auto ends_later = [&](int a, int b) { return groups_[tenants[a]].end > groups_[tenants[b]].end; };
    for (int position = 0; position < groups_.size(); ++position) {
      Group& group = groups_[position];
      if (group.merged_into != none) continue;
      const bool shares = !group.fixed && !group.swapped;
      const bool on_stack = shares && group.bytes != dyn && plan_.stack_bytes + group.bytes <= stack_limit;
      const auto is_free = [&](int allocation) { return groups_[tenants[allocation]].end < group.begin; };
      int allocation = none;
      for (int i = 0; on_stack && allocation == none && i < stack_allocations.size(); ++i)
        if (is_free(stack_allocations[i]) && groups_[tenants[stack_allocations[i]]].bytes == group.bytes)
          allocation = stack_allocations[i];
      while (!busy.empty() && is_free(busy[0])) push_onto(free, pop_from(busy, ends_later), is_greater);
      if (shares && !on_stack && !free.empty()) allocation = pop_from(free, is_greater);
      if (allocation == none) {
        if (!group.fixed)
          group.allocation = on_stack ? Allocation{Allocation::stack, plan_.stack_bytes}
                                      : Allocation{Allocation::heap, plan_.heap_blocks++};
        allocation = plan_.allocations.push(group.allocation);
        tenants.push(position);
        if (on_stack) plan_.stack_bytes += (group.bytes + 31) / 32 * 32;
        if (on_stack) stack_allocations.push(allocation);
      }
      tenants[allocation] = position;
      allocation_of_group[position] = allocation;
      if (shares && !on_stack) push_onto(busy, allocation, ends_later);
    }
    for (int id = 0; id < graph_.nodes.size(); ++id)
      plan_.allocation_of.push(group_of_[id] == none ? none : allocation_of_group[leader(id)]);
  }

  Plan& plan_;
  const Graph& graph_;
  Vector<int> last_read_, opened_at_, group_of_;  // for each node
  Vector<int> carry_of_;                          // whose next value it is, if it is made in that loop
  Vector<int> next_result_;                       // lists the results of each `end`, up to a 0
  Vector<Group> groups_;
  Vector<Step> steps_;
  Vector<int> nexts_;  // of the loop that is about to close
  int now_ = 0;
};

}  // namespace weft::detail
