// The gradient of a loop that changes little of an array keeps little of it, whatever the body reads.
#include <random>
#include <vector>

#include "support/differences.hpp"
#include "weft/graph/build/untyped/slice.hpp"
#include "weft/plan/pipeline.hpp"

namespace weft::test {
namespace {

using namespace weft::detail;

Value squashed(Value x) { return x / (1 + x * x); }
Value summed(Value x) { return reduce_sum(x, all_axes(x.rank())); }
Value item(Value x, Value at) { return untyped::slice(x, {Cut{.form = Cut::at, .given = 1}}, {at}); }
Value with_item(Value x, Value at, Value values) {
  return untyped::update_slice(x, values, {Cut{.form = Cut::at, .given = 1}}, {at});
}
Value prefix(Value x, Value length) { return untyped::slice(x, {Cut{.given = 2}}, {constant_like(length, 0), length}); }

Value looped(Size count, Value initial, const auto& body) {
  LoopBuilder loop(*initial.builder, count);
  const Value state = loop.carry(initial);
  loop.next(state, body(initial.builder->value_of(loop.iteration()), state));
  loop.close();
  return loop.result(state);
}

Value changed_if(Value condition, Value x, const auto& change) {
  BranchBuilder branches(*condition.builder, size_of(condition));
  const Value first = branches.yield(change());
  branches.otherwise();
  const Value second = branches.yield(x);
  branches.close();
  return branches.result(first, second);
}

Value substitution(const Values& v) {
  return looped(v[0].shape()[0], v[0], [](Value i, Value x) {
    return with_item(x, i, squashed(item(x, i) - summed(prefix(x, i) * prefix(x, i))));
  });
}

Value inner_reads(const Values& v) {
  return looped(v[0].shape()[0], v[0], [](Value i, Value x) {
    return with_item(x, i, looped(size_of(i), item(x, i), [&](Value j, Value s) { return squashed(s * item(x, j)); }));
  });
}

/// The last iteration would write outside the array if its branch ran.
Value branch_writes(const Values& v) {
  const Value last = v[0].builder->value_of(v[0].shape()[0]) - 1;
  return looped(v[0].shape()[0], v[0], [&](Value i, Value x) {
    return changed_if(where(i < last, item(x, i), 0) > 0.4, x,
                      [&] { return with_item(x, i + 1, item(x, i) * squashed(item(x, i + 1)) + 0.2); });
  });
}

/// The position depends on the state, and the body reads what it has written.
Value jumps(const Values& v) {
  return looped(v[0].shape()[0], v[0], [](Value i, Value x) {
    const Value y = with_item(x, where(item(x, i) > 0.7, i, 0), squashed(summed(prefix(x, i))));
    return with_item(y, i, item(y, i) * item(y, i - 1));
  });
}

Value pairs(const Values& v) {
  Sizes& sizes = v[0].sizes();
  return looped(sizes.divide(v[0].shape()[0], 2), v[0], [&](Value i, Value state) {
    return looped(sizes.constant(2), state, [&](Value j, Value x) {
      return with_item(x, 2 * i + j, squashed(item(x, 2 * i + j) * item(x, 2 * i + j - 1)));
    });
  });
}

/// As in a Cholesky factorisation.
Value triangle(const Values& v) {
  const auto set = [](Value a, Value i, Value j) {
    const Cut at{.form = Cut::at, .given = 1};
    const auto left = [&](Value row) {
      return untyped::slice(a, {at, Cut{.given = 2}}, {row, constant_like(j, 0), j});
    };
    const Value rest = untyped::slice(a, {at, at}, {i, j}) - summed(left(i) * left(j));
    return untyped::update_slice(a, squashed(rest), {at, at}, {i, j});
  };
  return looped(v[0].shape()[0], v[0], [&](Value i, Value state) {
    return set(looped(size_of(i), state, [&](Value j, Value a) { return set(a, i, j); }), i, i);
  });
}

void check_rewinding(const Differentiable& f, const Dims& dims, bool may_copy = false) {
  std::mt19937 engine(1);  // NOLINT(cert-msc51-cpp): tests repeat
  const std::vector<PlainArray> point{random_array(dims, engine)};
  check_derivatives(f, point);
  const Plan plan = make_plan(simplify(trace([&](const Values& v) { return summed(f(v)); }, point, true, false)), {});
  const std::vector<Index> slots(static_cast<std::size_t>(plan.graph.sizes.slots), 1000);
  const auto count_of = [&](int node) {
    Index count = 1;
    for (const Index extent : plan.graph.sizes.evaluate(plan.graph[node].shape, slots.data())) count *= extent;
    return count;
  };
  int depth = 0;
  for (const Step& step : plan.steps) {
    depth += static_cast<int>(step.kind == StepKind::open) - static_cast<int>(step.kind == StepKind::close);
    if (step.kind == StepKind::allocate) CHECK(count_of(step.node) <= count_of(0));
    const bool copies = step.kind == StepKind::copy || step.kind == StepKind::swap;
    const bool makes = step.kind == StepKind::allocate && plan.graph[step.node].kind != Kind::uninitialized;
    if ((copies || makes) && depth > 0 && !may_copy) CHECK(count_of(step.node) < count_of(0) / 10);
  }
}

TEST_CASE("the gradient of a loop puts back what each iteration overwrote", "[grad]") {
  SECTION("a slice that grows") { check_rewinding(substitution, {16}); }
  SECTION("an inner loop that reads") { check_rewinding(inner_reads, {16}); }
  SECTION("a branch that writes") { check_rewinding(branch_writes, {16}); }
  SECTION("a position that depends on data") { check_rewinding(jumps, {16}, true); }
  SECTION("an inner loop that writes") { check_rewinding(pairs, {17}); }
  SECTION("a triangle of a matrix") { check_rewinding(triangle, {5, 5}); }
}

}  // namespace
}  // namespace weft::test
