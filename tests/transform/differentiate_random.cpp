// The gradients of random graphs match a central difference, and survive planning. WEFT_SEEDS sets how many are tried.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <random>
#include <vector>

#include "support/agreement.hpp"
#include "support/differences.hpp"
#include "support/seeds.hpp"
#include "support/test.hpp"
#include "weft/transform/differentiate/jacobian.hpp"

namespace weft::detail {
namespace {

struct DerivableReversal : Reversal {
  static constexpr const char* name = "derivable_reversal";
  static constexpr Value derivative(Value g, Value /*y*/, Value x) {
    return routine<DerivableReversal>(x.dtype(), x.shape(), 0, g);
  }
  static constexpr int linear_operand = 0;
  static constexpr Value reach(Value y, Value paths) { return derivative(paths, y, y); }
};

struct DerivableMirror : Mirror {
  static constexpr const char* name = "derivable_mirror";
  static constexpr void derivative(const Value* g, const Value* y, const Value* x, Value* derived) {
    *derived = DerivableReversal::derivative(g[0], *y, *x) + g[1];
  }
};

/// Makes every floating node double and every op differentiable, and returns a sum over the floating outputs.
Value as_loss(Builder& builder, Vector<Value>& inputs, test::Values& outputs) {
  for (int id = 0; id < builder.graph.nodes.size(); ++id) {
    Node& node = builder.graph.nodes[id];
    if (is_floating(node.dtype)) node.dtype = DType::f64;
    if (node.op_id == op_id<CostlyNegative>) node = with_op(node, op_info<prim::Negative, 1>);
    if (node.op_id == op_id<Reversal>) node = with_op(node, op_info<DerivableReversal, 1>);
    if (node.op_id == op_id<Mirror>) node = with_op(node, op_info<DerivableMirror, 1>);
    if (node.kind == Kind::identity) node.kind = Kind::reshape;
    if (node.kind == Kind::table && node.dtype == DType::f64) node.kind = Kind::constant;
    if (node.kind == Kind::parameter && node.dtype == DType::f64 &&
        node.shape != Extents{builder.graph.sizes.constant(dyn)})
      inputs.push({&builder, id});
    if (node.kind != Kind::output) continue;
    if (node.dtype == DType::f64) outputs.push_back({&builder, node.operands[0]});
    node = {};
  }
  builder.graph.outputs = 0;
  Value loss = builder.constant(DType::f64, 0);
  for (const Value output : outputs) loss = loss + test::weighted_sum(output);
  return loss;
}

Value as_loss(Builder& builder, Vector<Value>& inputs) {
  test::Values outputs;
  return as_loss(builder, inputs, outputs);
}

bool can_differentiate(const RandomCase& given) {
  const auto ends_open_loop = [](const Node& node) { return node.kind == Kind::end && node.operands[1] != none; };
  return !given.must_fail && std::ranges::none_of(given.graph.nodes, ends_open_loop);
}

/// Returns whether the graph was smooth and not constant at its point, and so put the gradient to the test.
bool check_gradient(std::uint32_t seed) {
  RandomCase given = random_case(seed);
  if (!can_differentiate(given)) return false;
  Builder builder;
  builder.graph = given.graph;
  Vector<Value> inputs;
  const Value loss = as_loss(builder, inputs);
  const Pullback pullback(builder, inputs);
  builder.output(pullback.primal(loss));
  for (const Value slope : pullback(pullback.primal(loss), constant_like(loss, 1))) builder.output(slope);
  verify(builder.graph);

  std::mt19937 engine(seed);
  std::vector<std::vector<double>> direction;
  for (PlainArray& argument : given.arguments) {
    direction.push_back(test::numbers(test::random_array(argument.dims, engine)));
    if (is_floating(argument.dtype)) argument.dtype = DType::f64;
  }
  const auto moved = [&](double by) {
    std::vector<PlainArray> point = given.arguments;
    for (const Value input : inputs) {
      const auto which = static_cast<std::size_t>(input.node().number());
      for (std::size_t i = 0; i < direction[which].size(); ++i)
        point[which].elements[i] = to_bits(from_bits<double>(point[which].elements[i]) + by * direction[which][i]);
    }
    return point;
  };
  static const OpTable ops = RandomCase::ops().with<DerivableReversal, DerivableMirror, prim::LogicalOr>();
  const Graph graph = simplify(builder.graph);
  constexpr double offset = 0.01;  // away from the ties among the whole numbers that the arguments hold
  constexpr double step = 1e-6;
  const auto run = [&](double by) { return evaluate_reference(graph, ops, moved(offset + by), given.slots); };
  const auto loss_at = [&](double by) { return test::numbers(run(by)[0])[0]; };
  const std::vector<PlainArray> outputs = run(0);

  const Plan plan = make_plan(graph, given.target);
  const std::vector<PlainArray> point = moved(offset);
  const std::vector<PlainArray> planned = PlanInterpreter(plan, ops, point, given.slots).run();
  const auto along_direction = [&](const std::vector<PlainArray>& results) {
    double total = 0;
    for (int which = 0; which < inputs.size(); ++which) {
      const std::vector<double> slopes = test::numbers(results[static_cast<std::size_t>(which) + 1]);
      for (std::size_t i = 0; i < slopes.size(); ++i)
        total += slopes[i] * direction[static_cast<std::size_t>(inputs[which].node().number())][i];
    }
    return total;
  };
  const double value = loss_at(0);
  const double expected = (loss_at(step) - loss_at(-step)) / (2 * step);
  const double tolerance = 1e-4 * std::abs(expected) + 1e-6 * (1 + std::abs(value));
  const bool is_smooth = std::abs((loss_at(step / 3) - value) / (step / 3) - expected) < tolerance;
  if (!is_smooth) return false;
  INFO(along_direction(outputs) << " against " << expected);
  CHECK(std::abs(along_direction(outputs) - expected) <= tolerance);
  CHECK(std::abs(along_direction(planned) - expected) <= tolerance);
  return expected != 0;
}

TEST_CASE("the gradients of random graphs match a central difference", "[grad]") {
  const auto seeds = weft::test::seed_count(200);
  std::uint32_t tested = 0;
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    INFO("seed " << seed);
    CHECK_NOTHROW(tested += check_gradient(seed) ? 1 : 0);
  }
  CHECK(tested > seeds / 4);
}

/// Returns whether some derivative was not 0. Even seeds compare Jacobians, and odd ones a product with one vector.
bool check_directions(std::uint32_t seed) {
  RandomCase given = random_case(seed);
  if (!can_differentiate(given)) return false;
  for (PlainArray& argument : given.arguments)
    if (is_floating(argument.dtype)) argument.dtype = DType::f64;
  Builder builder;
  builder.graph = given.graph;
  Vector<Value> inputs;
  test::Values outputs;
  const Value loss = as_loss(builder, inputs, outputs);
  if (inputs.empty()) return false;
  const auto is_modest = [&](Value x) {
    return !x.sizes().is_late(x.shape()) && x.sizes().evaluate(x.sizes().product(x.shape()), given.slots.data()) <= 24;
  };
  Vector<Value> forward;
  Vector<Value> backward;
  if (seed % 2 == 0 && std::ranges::all_of(inputs, is_modest)) {
    Vector<Value> results(1, loss);
    for (const Value y : outputs)
      if (is_modest(y) && y.rank() <= 4) results.push(y);
    forward = Jacobians::of(inputs, results, seed % 4 == 0 ? Direction::forward : Direction::cheaper);
    backward = Jacobians::of(inputs, results, Direction::backward);
  } else {
    const int end = builder.graph.nodes.size();
    Seeds seeds;
    for (const Value x : inputs) seeds.all.push({x.id, x * x + 0.5});
    Vector<Value> results(1, loss);
    forward = push_forward(builder, 0, end, seeds, results, false);
    const Pullback pullback(builder, inputs);
    const Vector<Value> slopes = pullback(pullback.primal(loss), constant_like(loss, 1));
    backward.push(constant_like(loss, 0));
    for (int i = 0; i < inputs.size(); ++i)
      backward[0] = backward[0] + reduce_sum(slopes[i] * seeds.all[i].cotangent, all_axes(slopes[i].rank()));
  }
  for (int i = 0; i < forward.size(); ++i) {
    builder.output(forward[i]);
    builder.output(backward[i]);
  }
  verify(builder.graph);
  static const OpTable ops = RandomCase::ops()
                                 .with<DerivableReversal, DerivableMirror, prim::LogicalAnd, prim::LogicalNot,
                                       prim::RightShift, prim::BitwiseAnd>();
  const auto found = evaluate_reference(simplify(builder.graph), ops, given.arguments, given.slots);
  bool has_slope = false;
  for (std::size_t i = 0; i < found.size(); i += 2) {
    REQUIRE(found[i].dims == found[i + 1].dims);
    const std::vector<double> a = test::numbers(found[i]);
    const std::vector<double> b = test::numbers(found[i + 1]);
    double largest = 0;
    for (const double each : b) largest = std::max(largest, std::abs(each));
    CHECK(std::ranges::equal(a, b, [&](double x, double y) { return std::abs(x - y) <= 1e-9 * (1 + largest); }));
    has_slope = has_slope || largest > 0;
  }
  return has_slope;
}

TEST_CASE("forward and reverse mode agree on random graphs", "[grad]") {
  const auto seeds = weft::test::seed_count(200);
  std::uint32_t tested = 0;
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    INFO("seed " << seed);
    CHECK_NOTHROW(tested += check_directions(seed) ? 1 : 0);
  }
  CHECK(tested > seeds / 5);
}

/// Beneath slopes that are all NaN, a gradient shows which elements were taken for chosen.
TEST_CASE("in random graphs, what counts is chosen, and under a false mask nothing is", "[grad]") {
  static const OpTable ops =
      RandomCase::ops().with<DerivableReversal, DerivableMirror, prim::LogicalOr, prim::LogicalAnd>();
  for (std::uint32_t seed = 0; seed < weft::test::seed_count(60); ++seed) {
    INFO("seed " << seed);
    RandomCase given = random_case(seed);
    if (!can_differentiate(given)) continue;
    for (PlainArray& argument : given.arguments)
      if (is_floating(argument.dtype)) argument.dtype = DType::f64;
    Builder builder;
    builder.graph = given.graph;
    Vector<Value> inputs;
    const Value loss = as_loss(builder, inputs);
    const Pullback pullback(builder, inputs);
    const Value result = pullback.primal(loss);
    const Value never = builder.value_of(Sizes::one) == 0;
    const Value spoilt = constant_like(result, std::numeric_limits<double>::infinity());
    LinearNodes made{.begin = builder.graph.nodes.size()};
    Vector<Value> slopes;
    for (const Value seed_value : {alias(constant_like(result, 1)), where(never, spoilt, 0)}) {
      made.roots.push(seed_value.id);
      for (const Value slope : pullback(result, seed_value)) {
        if (slope.node().kind == Kind::constant) continue;  // The loss does not depend on that input.
        slopes.push(slope);
        slopes.push(slope * nan_like(slope));
      }
    }
    UnchosenRepair::run(builder, made, slopes);
    for (const Value slope : slopes) builder.output(slope);
    verify(builder.graph);
    const auto outputs = evaluate_reference(simplify(builder.graph), ops, given.arguments, given.slots);
    for (std::size_t i = 0; i < outputs.size(); i += 2) {
      const std::vector<double> plain = test::numbers(outputs[i]);
      const std::vector<double> marked = test::numbers(outputs[i + 1]);
      for (std::size_t at = 0; at < plain.size(); ++at)
        CHECK((i < outputs.size() / 2 ? plain[at] == 0 || std::isnan(marked[at]) : marked[at] == 0));
    }
  }
}

}  // namespace
}  // namespace weft::detail
