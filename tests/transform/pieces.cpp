// Peeled joins, blocked loops and updates in place mean what they did, down to extents of 0 and 1.
#include <string>
#include <vector>

#include "support/agreement.hpp"
#include "support/seeds.hpp"
#include "support/test.hpp"
#include "weft/graph/build/untyped/gather.hpp"
#include "weft/graph/build/untyped/join.hpp"
#include "weft/graph/build/untyped/pad.hpp"
#include "weft/graph/build/untyped/slice.hpp"
#include "weft/graph/build/untyped/tile.hpp"
#include "weft/graph/text.hpp"

namespace weft::detail {
namespace {

/// Programs as users write them, on int32 arrays of one `dyn` shape.
class RandomProgram : RandomValues {
 public:
  /// Unless `dims` gives the shape, it is a small one.
  RandomProgram(std::uint32_t seed, int least_rank, Dims dims = {}) : RandomValues(seed) {
    for (int rank = dims.rank > 0 ? 0 : least_rank + below(4 - least_rank); rank > 0; --rank)
      dims.push_back(dims.rank == 0 && chance(15) ? 70 : one_of({0, 1, 2, 3, 4, 5, 6, 9, 12}));
    Dims open = dims;
    for (int axis = 0; axis < dims.rank; ++axis) open[axis] = dyn;
    shape_ = builder_.inputs(open);
    for (Value& x : arguments_) {
      x = builder_.parameter_of(DType::i32, shape_);
      PlainArray& given = case_.arguments.emplace_back(PlainArray::filled(DType::i32, dims, 0));
      for (Bits& bits : given.elements) bits = number_as(DType::i32, below(100));
    }
    case_.slots.assign(dims.begin(), dims.end());
  }

  RandomCase stencil() && {
    if (chance(30)) arguments_[1] = flip_axes(arguments_[1], all_axes(shape_.rank));
    const Value y = combined(shifted(2), shifted(2));
    if (chance(30)) {
      const int axes = 1 + below(all_axes(shape_.rank));
      return finished(
          {chance(50) ? reduce_sum(y, axes) : reduce(y, axes, op_info<prim::Maximum, 2>, lowest(y.dtype()))});
    }
    if (chance(70)) return finished({y});
    return finished({untyped::concat({y, arguments_[0]}, below(shape_.rank)) * 3});
  }

  RandomCase recurrence() && {
    const auto [p, q] = filled(arguments_[0], arguments_[1], below(2), shape_.rank - 1);
    return finished({p, q});
  }

  /// An array of sevens whose rows are set one by one, up or down, from a row nearby.
  RandomCase rows_in_turn() && {
    const bool goes_up = chance(50);
    const Index skipped = chance(60) ? 1 : below(3);
    const Index left = chance(60) ? 0 : below(3);
    const Value sevens = constant_like(arguments_[0], 7);
    LoopBuilder loop(builder_, sizes().add(shape_[0], number(-skipped - left)));
    const Value x = loop.carry(sevens);
    const auto row = [&](Index ahead) {
      const Size position = sizes().add(loop.iteration(), number(ahead));
      return goes_up ? position : sizes().subtract(sizes().add(shape_[0], number(-1)), position);
    };
    const Value values = combined(row_of(x, row(below(skipped + left + 1))), row_of(arguments_[0], row(0)));
    loop.next(x, update(x, row_of_stack(row(skipped), shape_.rank - 1), values));
    loop.close();
    return finished({loop.result(x)});
  }

  /// Loops and formulas that feed each other.
  RandomCase chain() && {
    const Index margin = chance(25) ? 1 : 0;
    const int axis = chance(50) ? 0 : shape_.rank - 1;
    Value x = arguments_[0];
    Value y = arguments_[1];
    for (int count = 1 + below(3); count > 0; --count) {
      const auto [p, q] =
          chance(25) ? renewed(x, y) : filled(x, y, axis == 0 ? 0 : margin, chance(85) ? axis : shape_.rank - 1);
      y = chance(30) ? y : chance(50) ? q : combined(q, y);
      x = chance(50) ? p : combined(p, x);
    }
    if (chance(20)) return finished({x, y});
    return finished({chance(30) ? reduce_sum(combined(x, y), 1 << below(shape_.rank)) : combined(x, y)});
  }

  /// Batches of products of computed operands, with sums along their rows in between.
  RandomCase products() && {
    const Value x = cast(arguments_[0] - arguments_[1], DType::f64);
    const Value w = cast(arguments_[1], DType::f64);
    const Value scores = dot(x, transpose_matrices(w));
    const Value y = chance(50) ? scores : dot(scores - insert_axes(reduce_sum(scores, 4), 4, scores.shape()), w);
    return finished({chance(50) ? y + 1 : reduce_sum(y, 2 << below(2))});
  }

  /// Sums of runs of a formula. The runs have 0, 1, 2, ... rows, while those last.
  RandomCase runs() && {
    const Value i = builder_.iota({sizes().add(shape_[0], number(2))}, 0);
    const Value offsets = call<prim::Minimum>(i * (i - 1) / 2, builder_.value_of(shape_[0]));
    const Value x = cast(combined(arguments_[0], flip_axes(arguments_[1], 1)), DType::f64);
    const Size count = sizes().add(shape_[0], Sizes::one);
    const Extents pairs{shape_[0], count};
    const Value ends = insert_axes(part_along(offsets, 0, Sizes::one, count), 1, pairs);
    const Value formula = Segments(x, reduce_sum(cast(ends <= builder_.iota(pairs, 0), DType::i64), 2), count).sums();
    return finished(
        {routine<prim::ReduceRuns>(DType::f64, formula.shape(), prim::ReduceRuns::sum, x, offsets, formula)});
  }

  /// In a loop, some of `x[:i]`, `x[i:i+1]`, `x[i+1:]`, `x[::2]` and `x[1::2]` are set from the others.
  RandomCase elimination() && {
    const Value start = arguments_[0];
    LoopBuilder loop(builder_, shape_[0]);
    const Value state = loop.carry(start);
    const Size i = loop.iteration();
    const Size next = sizes().add(i, Sizes::one);
    const auto window = [&] {
      const int form = below(5);
      const Size bounds[]{Sizes::zero, i, next, shape_[0], Sizes::zero, shape_[0], Sizes::one, shape_[0]};
      const int first = form < 3 ? form : 2 * form - 2;
      const Span span = range_span(sizes(), bounds[first], bounds[first + 1], form < 3 ? 1 : 2, shape_[0]);
      IndexMap map = offset_along(shape_.rank, 0, span.start);
      map.step[0] = number(form < 3 ? 1 : 2);
      return std::pair{map, with_extent(shape_, 0, span.length)};
    };
    Value x = state;
    for (int count = 1 + below(2); count > 0; --count) {
      const auto [map, shape] = window();
      const auto [other_map, other_shape] = window();
      const Size common = sizes().minimum(shape[0], other_shape[0]);
      const Extents both = with_extent(shape, 0, common);
      const Value from = chance(75) ? x : state;
      const Value row = row_of(from, i);
      const Value other = chance(30) ? insert_axes(reduce_sum(view(from, other_map, other_shape), 1), 1, both)
                                     : view(from, other_map, both);
      const Value values = combined(combined(view(from, map, both), other), chance(50) ? row : constant_like(row, 2));
      x = chance(20) ? update_add(x, map, values) : update(x, map, values);
    }
    if (chance(30)) {
      BranchBuilder branch(builder_, sizes().remainder(i, 2));
      const Value changed = branch.yield(update(x, row_of_stack(i, shape_.rank - 1), row_of(x, Sizes::zero) + 1));
      const Value old = branch.yield(row_of(x, i));
      branch.otherwise();
      const Value kept = branch.yield(x);
      const Value first = branch.yield(row_of(x, Sizes::zero));
      branch.close();
      const Value array = branch.result(changed, kept);
      x = update_add(array, row_of_stack(Sizes::zero, shape_.rank - 1), branch.result(old, first));
    }
    loop.next(state, x);
    loop.close();
    return finished({loop.result(state)});
  }

  /// Steps in which the inner rows of an array, or its first, follow from those around them in the other or in itself.
  RandomCase time_steps() && {
    const Cut cuts[]{{.stop = -2}, {.start = 1, .stop = -1}, {.start = 2}};
    const auto rows = [&](Value x, int cut) { return untyped::slice(x, {cuts[cut]}); };
    LoopBuilder loop(builder_, number(one_of({4, 5, 13})));
    const Value carries[]{loop.carry(arguments_[0]), loop.carry(arguments_[1])};
    Value state[]{carries[0], carries[1]};
    const Value time = cast(builder_.value_of(loop.iteration()), DType::i32);
    for (int stage = 0, count = 2 + below(2); stage < count; ++stage) {
      Value& to = state[stage % 2];
      const Value from = state[(stage + (chance(10) ? 0 : 1)) % 2];
      const Value values = combined(rows(from, below(3)), rows(chance(50) ? from : to, 1)) + rows(from, 2 * below(2));
      to = untyped::update_slice(to, values + time, {cuts[1]});
      if (case_.slots[0] > 1 && chance(30))
        to = update(to, row_of_stack(Sizes::zero, shape_.rank - 1), row_of(to, Sizes::one));
    }
    for (int i = 0; i < 2; ++i) loop.next(carries[i], state[i]);
    loop.close();
    return finished({loop.result(carries[0]), loop.result(carries[1])});
  }

 private:
  std::pair<Value, Value> renewed(Value x, Value y) {
    LoopBuilder loop(builder_, number(5));
    const Value p = loop.carry(x);
    const Value q = loop.carry(y);
    const int axes = 1 << below(shape_.rank);
    const Value new_p = combined(q, chance(30) ? insert_axes(reduce_sum(p, axes), axes, shape_) : y);
    const Value new_q = combined(p, q);
    loop.next(p, new_p);
    loop.next(q, new_q);
    loop.close();
    return {loop.result(p), loop.result(q)};
  }

  /// Two arrays, each of whose slices along an axis follows from those before it.
  std::pair<Value, Value> filled(Value first, Value second, Index margin, int axis) {
    const auto column = [&](Size position, Index shift = 0) {
      std::vector<Cut> cuts(static_cast<std::size_t>(shape_.rank));
      if (margin > 0) cuts[0] = {.start = 1 + shift, .stop = shift == 1 ? open_bound : shift - 1};
      cuts[static_cast<std::size_t>(axis)] = {.form = Cut::at, .given = 1};
      const Argument bound = builder_.value_of(position);
      return [cuts, bound](Value x, Value values = {}) {
        const Items<Cut> all(cuts.data(), x.rank());
        return values.id == none ? untyped::slice(x, all, {bound}) : untyped::update_slice(x, values, all, {bound});
      };
    };
    const Value starts[]{chance(50) ? first : constant_like(first, 1), second};
    LoopBuilder loop(builder_, sizes().add(shape_[axis], number(-1)));
    const Value p = loop.carry(starts[0]);
    const Value q = loop.carry(starts[1]);
    const auto before = column(loop.iteration());
    const auto now = column(sizes().add(loop.iteration(), Sizes::one));
    // A neighbouring row of the state keeps the rows from being independent.
    const Value beside = column(loop.iteration(), below(3) - 1)(chance(20) ? p : second);
    const Value new_p = now(p, combined(before(q), beside));
    const Value new_q = now(q, combined(before(chance(50) ? p : new_p), now(chance(50) ? p : q)));
    loop.next(p, new_p);
    loop.next(q, new_q);
    loop.close();
    return {loop.result(p), loop.result(q)};
  }

  Value combined(Value a, Value b) { return chance(50) ? a * 3 + b : a - b; }

  Value row_of(Value x, Size row) { return view(x, row_of_stack(row, shape_.rank - 1), pick_axes(shape_, ~1)); }

  /// Something of the arguments' shape.
  Value shifted(int depth) {
    if (depth == 0 || chance(15)) return arguments_[below(2)];
    const Value x = chance(25) ? combined(shifted(depth - 1), shifted(depth - 1)) : shifted(chance(50) ? 0 : depth - 1);
    if (chance(35))
      return untyped::roll(x, builder_.constant(DType::i32, to_bits(Index{below(7) - 3})), below(shape_.rank));
    std::vector<Size> widths;
    IndexMap map = IndexMap::identity(shape_.rank);
    for (int axis = 0; axis < shape_.rank; ++axis) {
      const Index before = one_of({0, 0, 1, 2});
      const Index after = one_of({0, 0, 1});
      widths.insert(widths.end(), {number(before), number(after)});
      map.start[axis] = number(below(before + after + 1));
    }
    return view(
        untyped::pad(x, Items(widths.data(), 2 * shape_.rank), PadMode::constant, builder_.constant(DType::i32, 7)),
        map, shape_);
  }

  RandomCase finished(std::initializer_list<Value> results) {
    for (const Value result : results) builder_.output(result);
    case_.graph = builder_.graph;
    case_.slots.resize(static_cast<std::size_t>(sizes().slots));
    return case_;
  }

  RandomCase case_;
  Extents shape_;
  Value arguments_[2];
};

/// Returns the share of the programs for which `applies(simplified graph)` holds.
double check_programs(const auto& make, const auto& applies, std::uint32_t share = 1) {
  const auto seeds = test::seed_count(100) / share;
  double count = 0;
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    const RandomCase given = make(seed);
    if (const std::string fault = disagreement(given); !fault.empty())
      FAIL("seed " << seed << ", " << fault << "\n" << graph_text(given.graph));
    count += applies(simplify(given.graph)) ? 1 : 0;
  }
  return count / seeds;
}

TEST_CASE("formulas over pads, rolls and joins agree with the reference when they are peeled") {
  const auto is_peeled = [](const Graph& graph) { return peel(graph, 2000).nodes.size() > graph.nodes.size(); };
  CHECK(check_programs([](std::uint32_t seed) { return RandomProgram(seed, 1).stencil(); }, is_peeled) > 0.4);
}

TEST_CASE("a reduction over a join, and rolls of a strided view, store no joined array") {
  const auto scratch_blocks = [](bool is_strided, const auto& function) {
    Builder builder;
    builder.output(function(builder.parameter(DType::f32, {dyn, dyn}, is_strided)));
    return make_plan(rewritten(simplify(builder.graph)), {}).heap_blocks;
  };
  const auto rolled = [](Value x, Index by) {
    return untyped::roll(x, x.builder->constant(DType::i32, to_bits(by)), 1);
  };
  const auto bend = [&](Value x) { return rolled(x, 1) + rolled(x, -1); };
  const auto joined_sum = [](Value x) { return reduce_sum(untyped::concat({x, x * x}, 1), 3); };
  const auto energy = [&](Value x) { return reduce_sum(bend(x) * x, 3); };
  const int blocks[]{scratch_blocks(false, joined_sum), scratch_blocks(false, energy), scratch_blocks(true, bend)};
  for (const int count : blocks) CHECK(count == 0);
}

TEST_CASE("recurrences along the last axis agree with the reference when they are blocked") {
  const auto is_blocked = [](const Graph& graph) { return block_loops(graph, 0).nodes.size() > graph.nodes.size(); };
  CHECK(check_programs([](std::uint32_t seed) { return RandomProgram(seed, 2).recurrence(); }, is_blocked) > 0.6);
}

TEST_CASE("chains of loops, products and reductions of runs agree with the reference when they are blocked") {
  CHECK(check_programs([](std::uint32_t seed) { return RandomProgram(seed, 2).chain(); }, has_chain, 2) > 0.6);
  CHECK(check_programs([](std::uint32_t seed) { return RandomProgram(seed, 3, {Index{seed % 9}, 3, 2}).products(); },
                       has_chain, 4) > 0.9);
  CHECK(check_programs([](std::uint32_t seed) { return RandomProgram(seed, 1).runs(); }, has_chain, 4) > 0.9);
}

TEST_CASE("a recurrence agrees with the reference when only its edges are filled") {
  CHECK(check_programs([](std::uint32_t seed) { return RandomProgram(seed, 1).rows_in_turn(); }, has_fill_to_trim, 2) >
        0.2);
}

TEST_CASE("a pad that goes to memory fills only its edges") {
  Builder builder;
  const Value x = builder.parameter(DType::f32, {dyn});
  builder.output(untyped::pad(x, {Sizes::one, Sizes::zero}, PadMode::constant, builder.constant(DType::f32, 0)));
  const Plan plan = make_plan(rewritten(simplify(builder.graph)), {});
  const std::vector<Index> slots(static_cast<std::size_t>(plan.graph.sizes.slots), 1000);
  Index stores = 0;
  for (const Term& term : plan.terms)
    if (term.kind == TermKind::store) stores += plan.graph.sizes.evaluate(plan.loops[term.loop].extent, slots.data());
  CHECK(stores == 1001);
}

TEST_CASE("windows that are set from each other agree with the reference, and are mostly set in place") {
  const auto copies_once = [](const Graph& graph) {
    const Plan plan = make_plan(graph, {});
    return std::ranges::count(plan.steps, StepKind::copy, &Step::kind) == 1;
  };
  CHECK(check_programs([](std::uint32_t seed) { return RandomProgram(seed, 1).elimination(); }, copies_once) > 0.7);
}

TEST_CASE("stencils agree with the reference when they are blocked over time") {
  CHECK(check_programs([](std::uint32_t seed) { return RandomProgram(seed, 1).time_steps(); }, has_stencil, 2) > 0.5);
  // Only arrays that outgrow the cache have several blocks.
  CHECK(check_programs([](std::uint32_t seed) { return RandomProgram(seed, 1, {4100 + Index{seed}}).time_steps(); },
                       has_stencil, 25) > 0);
}

}  // namespace
}  // namespace weft::detail
