// ONNX's branches and loops.
#pragma once

#include <functional>

#include "weft/graph/build/regions.hpp"
#include "weft/onnx/call.hpp"

namespace weft::detail::onnx {

/// Runs `body(iteration, state)`, which changes the state, and gives the last state. If the loop `may_stop`, the first
/// piece of state is a bool that says whether to go on.
inline Values repeated(const Call& c, Integer count, const Values& initial,
                       const std::function<void(Integer, Values&)>& body, bool may_stop = false) {
  LoopBuilder loop(c.builder, count.in(c.builder));
  Values carries;
  for (const Value x : initial) carries.push_back(loop.carry(x));
  Values state = carries;
  body({c.builder, loop.iteration()}, state);
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (state[i].dtype() != carries[i].dtype() || state[i].rank() != carries[i].rank())
      fail("state that changes its type or its rank is not supported");
    state[i] = expect_shape(state[i], carries[i].shape(), c.name,
                            "state that changes its shape, to {} from {}, is not supported");
  }
  for (std::size_t i = 0; i < state.size(); ++i) loop.next(carries[i], state[i]);
  loop.close(may_stop ? carries[0] : Value{});
  for (std::size_t i = 0; i < state.size(); ++i) state[i] = loop.result(carries[i]);
  return state;
}

inline Value row_of(Value stack, Integer row) {
  return view(stack, row_of_stack(row.in(*stack.builder), stack.rank() - 1), pick_axes(stack.shape(), ~1));
}

inline Value with_row(Value stack, Integer row, Value values) {
  if (values.dtype() != stack.dtype() || values.rank() != stack.rank() - 1)
    fail("its iterations differ in their types");
  return update(stack, row_of_stack(row.in(*stack.builder), values.rank()),
                expect_shape(values, pick_axes(stack.shape(), ~1), "Loop"));
}

/// Whether the shapes of some values were known before the loop at node `opener` began.
inline bool are_steady(const Values& values, int opener) {
  return std::ranges::all_of(values, [&](Value x) {
    return std::ranges::all_of(x.shape(), [&](Size length) { return x.sizes().is_steady(length, opener); });
  });
}

inline Value stack_for(Value like, Integer count) {
  return like.builder->constant(like.dtype(), 0, stacked(count.in(*like.builder), like.shape()));
}

inline Results branch(const Call& c) {
  const Integer condition = c.scalar(0) != 0;
  if (condition.known()) return c.build(c.graph(condition.is(1) ? "then_branch" : "else_branch"), {});
  BranchBuilder branches(c.builder, condition.in(c.builder));
  const auto yields_of = [&](const char* name) {
    Values values = c.build(c.graph(name), {});
    for (Value& x : values) x = branches.yield(x);
    return values;
  };
  Values results = yields_of("then_branch");
  branches.otherwise();
  const Values others = yields_of("else_branch");
  branches.close();
  if (results.size() != others.size()) fail("its branches differ in their number of outputs");
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].dtype() != others[i].dtype() || results[i].rank() != others[i].rank())
      fail("outputs whose type or rank depends on the branch are not supported");
    results[i] = branches.result(results[i], others[i]);
  }
  return results;
}

/// Its outputs need their memory before it starts. So a first loop finds their shapes, and if the body may stop it, the
/// number of iterations. Otherwise that one is dead code.
inline Results loop(const Call& c) {
  const GraphProto& body = c.graph("body");
  const Integer limit = c.has(0) ? maximum(c.scalar(0), 0) : INT64_MAX;
  const Integer starts = c.has(1) ? c.scalar(1) != 0 : 1;
  Values initial{c.value(starts, DType::boolean), c.value(0)};
  for (std::size_t i = 2; i < c.inputs.size(); ++i) initial.push_back(c[i]);
  const std::ptrdiff_t carried = std::ssize(initial);
  if (std::ssize(body.outputs) < carried - 1) fail("its body has too few outputs");
  Values scanned;
  bool may_stop = false;
  const auto iterate = [&](Integer iteration, Values& state) {
    Values given{c.value(iteration), c.filled(DType::boolean, 1, {})};
    given.insert(given.end(), state.begin() + 2, state.begin() + carried);
    const Values made = c.build(body, given);
    if (c.has(1)) state[0] = cast(reshape(made[0], {}), DType::boolean);
    may_stop = c.has(1) && !integers_in(state[0])[0].is(1);
    state[1] = state[1] + 1;
    std::copy_n(made.begin() + 1, carried - 2, state.begin() + 2);
    scanned.assign(made.begin() + carried - 1, made.end());
  };
  if (!c.has(0) && !c.has(1)) fail("it has neither a count nor a condition, and would never end");
  const int opener = c.builder.graph.nodes.size();
  Values state = repeated(c, limit, initial, iterate, c.has(1));
  if (!scanned.empty()) {
    const Integer count = may_stop ? integers_in(state[1])[0] : limit * starts;
    if (!are_steady(scanned, opener)) iterate(0, state = initial);  // The first iteration settles the shapes.
    for (const Value like : scanned) initial.push_back(stack_for(like, count));
    state = repeated(c, count, initial, [&](Integer iteration, Values& now) {
      iterate(iteration, now);
      for (std::size_t i = 0, stack = now.size() - scanned.size(); i < scanned.size(); ++i, ++stack)
        now[stack] = with_row(now[stack], iteration, scanned[i]);
    });
  }
  return Values(state.begin() + 2, state.end());
}

inline Results scan(const Call& c) {
  const GraphProto& body = c.graph("body");
  const auto scanned = static_cast<std::size_t>(c.positive("num_scan_inputs"));
  if (scanned > c.inputs.size() || body.outputs.size() + scanned < c.inputs.size()) fail("it has too few values");
  const std::size_t carried = c.inputs.size() - scanned;
  const auto setting = [&](const char* name, std::size_t i) { return i < c.list(name).size() ? c.list(name)[i] : 0; };
  Values initial;
  Values rows;
  for (std::size_t i = 0; i < carried; ++i) initial.push_back(c[i]);
  for (std::size_t i = 0; i < scanned; ++i) {
    Value x = move_axis(c[carried + i], axis_within(setting("scan_input_axes", i), c[carried + i].rank()), 0);
    if (i > 0) x = c.with_length(x, 0, extent(rows[0], 0));
    rows.push_back(setting("scan_input_directions", i) != 0 ? flip_axes(x, 1) : x);
  }
  const Integer count = extent(rows[0], 0);
  Values made;
  const auto iterate = [&](Integer iteration, Values& state) {
    Values given(state.begin(), state.begin() + static_cast<std::ptrdiff_t>(carried));
    for (const Value x : rows) given.push_back(row_of(x, iteration));
    made = c.build(body, given);
    for (std::size_t i = 0; i < state.size(); ++i)
      state[i] = i < carried ? made[i] : with_row(state[i], iteration, made[i]);
  };
  const int opener = c.builder.graph.nodes.size();
  Values state = repeated(c, count, initial, iterate);
  if (made.size() == carried) return state;
  if (!are_steady(made, opener)) fail("an output whose shape depends on the iteration is not supported");
  for (std::size_t i = carried; i < made.size(); ++i) initial.push_back(stack_for(made[i], count));
  state = repeated(c, count, initial, iterate);
  for (std::size_t i = 0; carried + i < state.size(); ++i) {
    Value& x = state[carried + i];
    if (setting("scan_output_directions", i) != 0) x = flip_axes(x, 1);
    x = move_axis(x, 0, axis_within(setting("scan_output_axes", i), x.rank()));
  }
  return state;
}

inline void add_control(Operators& all) { all.insert({{"If", {branch}}, {"Loop", {loop}}, {"Scan", {scan, 9}}}); }

}  // namespace weft::detail::onnx
