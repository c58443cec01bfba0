// The backward sweep's rules for loops and branches. Both recompute the body, so only a loop's state is ever stored.
#pragma once

#include <utility>

#include "weft/transform/differentiate/sweep.hpp"

namespace weft::detail {

/// Takes the results of the region that `end` closes, where they have a cotangent.
constexpr Vector<int> BackwardSweep::results_of(int end) {
  Vector<int> found;
  Vector<int> others;
  for (const int result : results_) (graph_[result].operands[0] == end ? found : others).push(result);
  results_ = others;
  return found;
}

/// The nodes outside a region to which its body sends cotangents, with what they have so far.
constexpr Vector<Adjoint> BackwardSweep::outer_sources(int opener, int end) {
  Vector<Adjoint> sources;
  Renaming seen;
  for (int id = opener + 1; id < end; ++id) {
    if (!active_[id] || (graph_[id].kind == Kind::carry && graph_[id].region == opener)) continue;
    for_each_source(graph_, id, [&](int source) {
      if (source >= opener || !active_[source] || seen[source] != none) return;
      seen.set(source, sources.push({source, cotangent(source)}));
    });
  }
  return sources;
}

constexpr Value BackwardSweep::state_on_iteration(const LoopState& state, int carry, Size iteration) {
  const Extents shape = graph_[carry].shape;
  if (const int tape = tapes_.stacks[carry]; tape != none)
    return view(value(tape), row_of_stack(iteration, shape.rank), shape);
  if (state.reads_changes(carry) && state.small_reads(carry).empty()) refuse_loop(graph_, Obstacle::deep_state);
  return alias(value(graph_[carry].operands[0]));
}

/// It names no carry unless the loop has kept what it overwrote of this one.
constexpr Overwritten BackwardSweep::first_box_of(int carry) const {
  for (const Overwritten& box : tapes_.boxes)
    if (box.carry == carry) return box;
  return {};
}

/// Such a carry as an iteration found it, from any version that the iteration made.
constexpr Value BackwardSweep::rewound(Value x, int carry, Replay& replay, Size iteration) {
  const auto row = [&](int tape, const Extents& shape) {
    return view(value(tape), row_of_stack(iteration, shape.rank), shape);
  };
  for (const Overwritten& box : tapes_.boxes) {
    if (box.carry != carry) continue;
    IndexMap map = IndexMap::identity(box.shape.rank);
    for (int axis = 0; axis < box.shape.rank; ++axis)
      map.start[axis] = box.starts[axis] == none ? replay.size(box.start[axis]) : size_of(row(box.starts[axis], {}));
    x = update(x, map, row(box.values, box.shape));
  }
  return expect_shape(x, value(carry).shape(), "grad");
}

/// Where both branches yield one outer array with a few changes, its cotangent goes through them in place.
constexpr void BackwardSweep::derive_branches(int first, int second, int end, const Vector<int>& results) {
  Renaming changed;  // the result that each such array becomes
  Vector<Adjoint> set_aside;
  Vector<int> others;
  for (const int result : results) {
    Vector<int> writes;
    const int array = older_version(graph_, result, writes);
    if (writes.empty() || !active_[array] || changed[array] != none) {
      others.push(result);
      continue;
    }
    changed.set(array, result);
    set_aside.push({array, cotangent(array)});
    cotangent(array) = expect_shape(cotangent(result), value(array).shape(), "grad");
  }
  reverse(first, second - 1, others, 1, changed);
  reverse(second, end, others, 2, changed);
  for (const Adjoint& each : set_aside) add(each.node, std::exchange(cotangent(each.node), each.cotangent));
}

/// Returns the first node of the loop, or of the pair of branches, that `end` closes.
constexpr int BackwardSweep::derive_region(int end) {
  const int opener = graph_[end].operands[0];
  const Vector<int> results = results_of(end);
  if (graph_[opener].kind == Kind::branch) {
    const int first = graph_.alternative_to(opener);
    if (!results.empty()) derive_branches(first, opener, end, results);
    return first;
  }
  if (results.empty()) return opener;
  if (graph_[end].operands[1] != none) {
    refuse_loop(graph_, Obstacle::open_loop);
  } else {
    for (const int result : results) add(graph_[result].operands[1], cotangent(result));
    reverse(opener, end, results, none, {});
  }
  return opener;
}

/// Appends a loop that takes a region's iterations from last to first. It carries the cotangents of the state, and the
/// running cotangents of the outer values that the body uses.
///
/// A branch, whose yields are operand `yield` of `results`, counts as a loop of one iteration or none. Carries change
/// in place, where yields would copy a whole array for each row that a branch within a loop reads.
constexpr void BackwardSweep::reverse(int opener, int end, const Vector<int>& results, int yield,
                                      const Renaming& changed) {
  const LoopState state(graph_, opener, end);
  Vector<Adjoint> carried = outer_sources(opener, end);
  Vector<Adjoint> collected;  // each iteration reads its own row of these, so they need no carry
  for (const int carry : state.carries()) {
    if (!active_[carry]) continue;
    const bool collects = !active_[graph_[carry].operands[0]] && state.collects_rows(carry);
    (collects ? collected : carried).push({carry, cotangent(carry)});
  }
  if (carried.empty()) return;
  for (Adjoint& each : carried) each.cotangent = or_zeros(each.cotangent, each.node);

  const Size iterations = graph_[opener].size();
  LoopBuilder loop(builder_, iterations, is_conditional(graph_[opener]));
  for (Adjoint& each : carried) each.cotangent = loop.carry(each.cotangent);
  struct Rewound {
    int carry = none;
    Value later{}, earlier{};
  };
  Vector<Rewound> arrays;
  for (const int carry : state.carries())
    if (const int final = first_box_of(carry).final; final != none) arrays.push({carry, loop.carry(value(final))});
  const Size iteration = graph_.sizes.subtract(graph_.sizes.subtract(iterations, Sizes::one), loop.iteration());

  const int body = graph_.nodes.size();
  Replay replay(builder_, opener + 1, end);
  if (const Size own = graph_.sizes.measure_of(opener); own != none) replay.bind_size(own, iteration);
  for (Rewound& array : arrays) {
    array.earlier = rewound(array.later, array.carry, replay, iteration);
    replay.bind(array.carry, alias(array.earlier));
  }
  for (const int carry : state.carries())
    if (replay[carry] == carry) replay.bind(carry, state_on_iteration(state, carry, iteration));
  for (const Adjoint& each : carried)
    if (each.node < opener) replay.bind(each.node, alias(value(each.node)));
  replay.run(opener);

  Vector<Adjoint> inputs;
  Vector<Adjoint> seeds;
  const auto seed_yield = [&](int result, Value g) {
    const int yielded = replay[graph_[graph_[result].operands[yield]].operands[0]];
    seeds.push({yielded, expect_shape(g, value(yielded).shape(), "grad")});
  };
  for (const Adjoint& each : carried) {
    inputs.push({replay[each.node], each.node < opener && changed[each.node] == none ? each.cotangent : Value{}});
    if (changed[each.node] != none) seed_yield(changed[each.node], each.cotangent);
    if (each.node > opener) seeds.push({replay[state.next_value(each.node)], each.cotangent});
  }
  for (const Adjoint& each : collected) seeds.push({replay[state.next_value(each.node)], each.cotangent});
  for (int i = 0; yield != none && i < results.size(); ++i) seed_yield(results[i], cotangent(results[i]));
  run(builder_, body, graph_.nodes.size(), replay.tapes(), inputs, seeds, made_);

  // Until now a read had to be one of the state, to send its cotangent there. Its value comes from its tape.
  for (int id = opener + 1; id < end; ++id) {
    if (graph_[id].region != opener || graph_[id].kind == Kind::carry || tapes_.stacks[id] == none) continue;
    const Node read = graph_[replay[id]];
    graph_.nodes[replay[id]] =
        view_node(graph_, tapes_.stacks[id], row_of_stack(iteration, read.shape.rank), read.shape);
    graph_.nodes[replay[id]].region = read.region;
  }
  for (Adjoint& input : inputs) input.cotangent = or_zeros(input.cotangent, input.node);
  // The replay writes to such an array in place. Undoing that again costs less than a copy.
  for (Rewound& array : arrays)
    if (const int last = first_box_of(array.carry).last; last != array.carry)
      array.earlier = rewound(replay.value(last), array.carry, replay, iteration);
  for (int i = 0; i < carried.size(); ++i) loop.next(carried[i].cotangent, inputs[i].cotangent);
  for (const Rewound& array : arrays) loop.next(array.later, array.earlier);
  loop.close();
  for (const Adjoint& each : carried) {
    if (each.node < opener) {
      cotangent(each.node) = loop.result(each.cotangent);
    } else {
      add(graph_[each.node].operands[0], loop.result(each.cotangent));
    }
  }
}

}  // namespace weft::detail
