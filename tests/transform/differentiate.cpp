// The derivative of every kind of node, against central differences and closed forms.
#include "weft/transform/differentiate.hpp"

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "support/differences.hpp"

namespace {

using namespace weft::detail;
using namespace weft::test;
using weft::Index;
using List = std::vector<double>;

std::vector<PlainArray> points(std::initializer_list<Dims> shapes) {
  std::mt19937 engine(1);  // NOLINT(cert-msc51-cpp): tests repeat
  std::vector<PlainArray> arrays;
  for (const Dims& dims : shapes) arrays.push_back(random_array(dims, engine));
  return arrays;
}

/// Smooth, bounded, and with no derivative that vanishes.
Value bend(Value x) { return x / (1 + x * x); }
Value total(Value x) { return reduce_sum(x, all_axes(x.rank())); }
Value largest(Value x, int axes) { return reduce(x, axes, op_info<prim::Maximum, 2>, lowest(x.dtype())); }
Value product(Value x, int axes) { return reduce(x, axes, op_info<prim::Multiply, 2>, to_bits(1.0)); }
Value row(Value x, Size at) { return view(x, row_of_stack(at, x.rank() - 1), pick_axes(x.shape(), ~1)); }
Value real(Value partner, Size size) { return cast(partner.builder->value_of(size), DType::f64); }

IndexMap run_from(Size start, Size step = Sizes::one) {
  IndexMap map = IndexMap::into(1);
  map.start[0] = start;
  map.walk(0, step);
  return map;
}

Value repeat(Size iterations, Value initial, const auto& body) {
  LoopBuilder loop(*initial.builder, iterations);
  const Value state = loop.carry(initial);
  loop.next(state, expect_shape(body(loop.iteration(), state), state.shape(), "repeat"));
  loop.close();
  return loop.result(state);
}

Value either(Value condition, const auto& yes, const auto& no) {
  BranchBuilder branches(*condition.builder, size_of(condition));
  const Value first = branches.yield(yes());
  branches.otherwise();
  const Value second = branches.yield(no());
  branches.close();
  return branches.result(first, second);
}

/// The states of h = bend(h * w + x[i]).
Value recurrence(const Values& v) {
  const Size iterations = v[0].shape()[0];
  const Value blank = v[0].builder->uninitialized(DType::f64, stacked(iterations, v[1].shape()));
  LoopBuilder loop(*v[0].builder, iterations);
  const Value state = loop.carry(v[1]);
  const Value states = loop.carry(blank);
  const Value next = expect_shape(bend(state * v[2] + row(v[0], loop.iteration())), state.shape(), "recurrence");
  const Value written = update(states, row_of_stack(loop.iteration(), 1), next);
  loop.next(state, next);
  loop.next(states, written);
  loop.close();
  return loop.result(states);
}

List slopes(const Differentiable& f, const std::vector<PlainArray>& at, bool is_static = true) {
  return numbers(run_traced(simplify(trace(f, at, true, is_static)), at)[0]);
}

auto count(const Graph& graph, Kind kind) { return std::ranges::count(graph.nodes, kind, &Node::kind); }

struct Opaque {
  static constexpr const char* name = "opaque";
  static auto apply(auto x) { return x; }
};

/// A routine, and the mask that it takes no cotangent for.
struct MaskedCopy {
  static constexpr const char* name = "masked_copy";
  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    for (Index i = 0; i < call.result.dims[0]; ++i)
      static_cast<T*>(call.result.data)[i] =
          static_cast<const T*>(call.operands[1].data)[i] > 0 ? static_cast<const T*>(call.operands[0].data)[i] : T{};
  }
  static constexpr auto derivative(Value g, Value /*y*/, Value /*x*/, Value mask) {
    return std::array{where(mask > 0, g, 0), Value{}};
  }
};

}  // namespace

TEST_CASE("derivatives of elementwise nodes, broadcasts, reductions and products", "[grad]") {
  check_derivatives([](const Values& v) { return bend(v[0] * v[1] + v[2]) / v[0]; }, points({{2, 3}, {2, 1}, {}}), 3);
  check_derivatives([](const Values& v) { return where(v[0] > 0.7, v[0] * v[1], bend(v[1])); }, points({{5}, {5}}));
  check_derivatives([](const Values& v) { return bend(reduce_sum(bend(v[0]), 0b101)); }, points({{2, 3, 2}}));
  check_derivatives([](const Values& v) { return bend(largest(bend(v[0]), 0b10)); }, points({{2, 5}}));
  check_derivatives([](const Values& v) { return bend(reduce(v[0], 1, op_info<prim::Minimum, 2>, infinity_bits)); },
                    points({{3, 2}}));
  check_derivatives([](const Values& v) { return product(v[0], 0b110); }, points({{2, 3, 2}}));
  check_derivatives([](const Values& v) { return product(v[0], 0b10); },
                    {array<double>({4, 3}, {0, 2, 3, 0, 0, 5, 0, 0, 0, 1, 2, 3})}, 3);
  check_derivatives(
      [](const Values& v) {
        const Extents left = v[0].shape();
        return bend(dot(v[0], expect_shape(v[1], {left[0], left[2], v[1].shape()[2]}, "dot")));
      },
      points({{2, 2, 3}, {2, 3, 4}}));
  check_derivatives(
      [](const Values& v) { return bend(routine<MaskedCopy>(DType::f64, v[0].shape(), 0, v[0], v[0] - 0.7)); },
      points({{5}}), 2, ops<MaskedCopy>());
}

TEST_CASE("derivatives of views and updates", "[grad]") {
  check_derivatives([](const Values& v) { return bend(permute(v[0], {2, 0, 1})); }, points({{2, 3, 2}}));
  check_derivatives([](const Values& v) { return bend(reshape(v[0], {v[0].shape()[1], v[0].shape()[0]})); },
                    points({{2, 3}}));
  SECTION("flips, strides, run-time steps and overlapping windows") {
    for (const Index step : {-1, 0, 1, 2}) {
      for (const bool known : {true, false}) {
        std::vector<PlainArray> at = points({{5}});
        at.push_back(array<Index>({}, {step}));
        check_derivatives(
            [&](const Values& v) {
              Sizes& sizes = v[0].sizes();
              const Size by = known ? sizes.constant(step) : size_of(v[1]);
              const Size start = step < 0 ? sizes.subtract(v[0].shape()[0], Sizes::one) : Sizes::zero;
              return bend(view(v[0], run_from(start, by), {step == 2 ? sizes.constant(3) : v[0].shape()[0]}));
            },
            at);
      }
    }
    check_derivatives(
        [](const Values& v) {
          IndexMap map = run_from(Sizes::zero);
          map.walk(0);
          map.repeat();
          const Size three = v[0].sizes().constant(3);
          return bend(view(v[0], map, {three, three, three}));
        },
        points({{5}}));
  }
  SECTION("a diagonal, and rows of a transpose and of a broadcast") {
    check_derivatives(
        [](const Values& v) {
          const Size two = v[0].sizes().constant(2);
          const Value spread = insert_axes(row(permute(v[0], {1, 0}), Sizes::one), 0b10, {v[0].shape()[0], two});
          const Value flat = reshape(v[0], {v[0].sizes().product(v[0].shape())});
          return bend(row(spread, two) * view(flat, run_from(Sizes::zero, v[0].sizes().constant(4)), {two}));
        },
        points({{3, 3}}));
  }
  SECTION("updates that lie end to end, overlap or add") {
    for (const Index second : {1, 2, 3}) {
      for (const bool constant_base : {true, false}) {
        check_derivatives(
            [&](const Values& v) {
              const Size start = v[0].sizes().constant(second);
              const Value first = update(constant_base ? zeros_like(v[0]) : v[0], run_from(Sizes::zero), bend(v[1]));
              return bend(update_add(update(first, run_from(start), v[1]), run_from(Sizes::one), v[1]) * first);
            },
            points({{5}, {2}}));
      }
    }
  }
}

TEST_CASE("derivatives of gathers and scatters with repeated and negative indices", "[grad]") {
  std::vector<PlainArray> at = points({{3, 2}, {4, 2}});
  at.push_back(array<Index>({4, 2}, {0, 2, 0, -1, 1, 2, -3, 0}));
  IndexMap map = IndexMap::into(2);
  map.repeat();
  map.walk(1);
  check_derivatives([&](const Values& v) { return bend(gather(bend(v[0]), map, 0, v[2])); }, at);
  check_derivatives(
      [&](const Values& v) { return bend(scatter_add(v[0], map, 0, v[1], expect_shape(v[2], v[1].shape(), "add"))); },
      at);
}

TEST_CASE("derivatives of loops", "[grad]") {
  check_derivatives(recurrence, points({{4, 2}, {2}, {2}}), 3);
  check_derivatives(recurrence, points({{0, 2}, {2}, {2}}));
  SECTION("carries that swap, stay, count, or vary only from the second iteration") {
    check_derivatives(
        [](const Values& v) {
          const Value zero = zeros_like(v[0]);
          const Value no_iterations = v[0].builder->constant(DType::i64, 0);
          LoopBuilder loop(*v[0].builder, v[1].shape()[0]);
          const Values s{loop.carry(zero), loop.carry(zero), loop.carry(v[0]), loop.carry(no_iterations),
                         loop.carry(zero)};
          const Values next{s[1], bend(s[0] + s[2] * row(v[1], size_of(s[3])) + s[4]), s[2], s[3] + 1, v[0]};
          for (std::size_t i = 0; i < s.size(); ++i) loop.next(s[i], next[i]);
          loop.close();
          return loop.result(s[0]) * loop.result(s[2]);
        },
        points({{}, {5}}));
  }
  SECTION("nested, with bounds and extents that depend on the iteration") {
    check_derivatives(
        [](const Values& v) {
          return repeat(v[0].shape()[0], v[1], [&](Size i, Value outer) {
            return repeat(v[0].sizes().subtract(i, Sizes::one), bend(outer), [&](Size j, Value inner) {
              const Value prefix = view(v[0], run_from(j), {v[0].sizes().subtract(i, j)});
              return bend(inner * total(bend(prefix * outer)) + real(inner, j));
            });
          });
        },
        points({{4}, {}}));
  }
  SECTION("state that is overwritten, or read and written by position") {
    for (const bool constant_start : {true, false}) {
      check_derivatives(
          [&](const Values& v) {
            Sizes& sizes = v[0].sizes();
            const Value start = constant_start ? zeros_like(v[0]) : v[0];
            const Value written = repeat(v[0].shape()[0], start, [&](Size i, Value state) {
              return update(state, row_of_stack(sizes.divide(i, 2), 0), bend(row(v[0], i)));
            });
            return repeat(sizes.constant(3), written, [&](Size i, Value state) {
              return update(state, row_of_stack(sizes.add(i, Sizes::one), 0), bend(row(state, i) * row(v[0], i)));
            });
          },
          points({{4}}));
    }
  }
}

TEST_CASE("derivatives of branches", "[grad]") {
  for (const double threshold : {0.0, 0.7, 2.0}) {
    check_derivatives(
        [&](const Values& v) {
          const auto head = [&] {
            const Size length = size_of(cast(row(v[0], Sizes::zero) > -1, DType::i64) + 1);
            return bend(view(v[0], run_from(Sizes::one), {length}) * v[1]);
          };
          return bend(either(v[1] > threshold, head, [&] { return v[0]; }));
        },
        points({{4}, {}}));
    check_derivatives(
        [&](const Values& v) {
          return repeat(v[0].shape()[0], v[1], [&](Size i, Value state) {
            const auto looped = [&] {
              return repeat(i, state, [&](Size j, Value s) { return bend(s + row(v[0], j)); });
            };
            const auto nested = [&] {
              return either(state > 0.45, [&] { return state * state; }, [&] { return v[1]; });
            };
            return either(row(v[0], i) > threshold, looped, nested);
          });
        },
        points({{4}, {}}));
  }
}

TEST_CASE("ties share, and casts, integers and detached values pass what they should", "[grad]") {
  const std::vector at{array<double>({3}, {0.6, 0.6, 0.3})};
  CHECK(slopes([](const Values& v) { return largest(v[0], 1); }, at) == List{0.5, 0.5, 0});
  CHECK(slopes([](const Values& v) { return total(v[0] * detach(v[0])); }, at) == List{0.6, 0.6, 0.3});
  CHECK(slopes([](const Values& v) { return total(cast(v[0], DType::f16) * 3); }, at) == List{3, 3, 3});
  CHECK(slopes([](const Values& v) { return total(cast(cast(v[0] * 10, DType::i32), DType::f64)); }, at) == List(3));
}

TEST_CASE("what no result depends on adds no NaN", "[grad]") {
  const Differentiable f = [](const Values& v) {
    LoopBuilder loop(*v[0].builder, v[0].sizes().constant(2));
    const Value wanted = loop.carry(v[0]);
    const Value spoilt = loop.carry(v[0]);
    const Value worse = spoilt * wanted * std::numeric_limits<double>::infinity();
    loop.next(wanted, either(wanted > 0, [&] { return wanted * wanted; }, [&] { return wanted / 0; }));
    loop.next(spoilt, worse);
    loop.close();
    return loop.result(wanted) + detach(loop.result(spoilt));
  };
  CHECK(slopes(f, {array<double>({}, {2})}) == List{32});
}

TEST_CASE("a gradient keeps the checks of values that it does not need", "[grad]") {
  CHECK_ERROR(slopes([](const Values& v) { return total(v[0] + detach(v[1])); }, points({{2}, {3}}), false),
              "add: shapes (2) and (3)");
  const Differentiable overruns = [](const Values& v) {
    return repeat(v[0].sizes().constant(3), zeros_like(total(v[0])), [&](Size i, Value sum) {
      const Size end = v[0].sizes().add(i, Sizes::one);
      return sum + row(guard(v[0], {end, Check::at_most, v[0].shape()[0], "slice", "# is too far", {{i}}}), i);
    });
  };
  CHECK_ERROR(slopes(overruns, points({{2}}), false), "slice: 2 is too far");
}

TEST_CASE("the checks of a branch that does not run do not either", "[grad]") {
  const Differentiable f = [](const Values& v) {
    return total(either(total(v[0]) < 0, [&] { return v[0] * v[1]; }, [&] { return v[0] * v[0]; }));
  };
  const std::vector at{array<double>({2}, {1, 2}), array<double>({3}, {1, 2, 3})};
  CHECK(slopes(f, at, false) == List{2, 4});
  CHECK(slopes([&](const Values& v) { return total(gradient(f, v)[0]); }, at, false) == List{2, 2});
}

TEST_CASE("what has no derivative is refused only on the way to a result", "[grad]") {
  const auto until_large = [](Value x) {
    const Value yes = x.builder->constant(DType::boolean, 1);
    LoopBuilder loop(*x.builder, x.sizes().constant(100));
    const Value state = loop.carry(x);
    const Value go_on = loop.carry(yes);
    const Value doubled = state * 2;
    loop.next(go_on, doubled < 10);
    loop.next(state, doubled);
    loop.close(go_on);
    return loop.result(state);
  };
  const std::vector at{array<double>({}, {3})};
  CHECK_ERROR(slopes([&](const Values& v) { return until_large(v[0]); }, at), "while_loop", "scan");
  CHECK(slopes([&](const Values& v) { return v[0] * until_large(detach(v[0])); }, at) == List{12});
  CHECK_ERROR(slopes([](const Values& v) { return call<Opaque>(v[0]); }, at), "grad: opaque has no derivative");
  CHECK(slopes([](const Values& v) { return v[0] + detach(call<Opaque>(v[0])); }, at) == List{1});
}

TEST_CASE("the backward graph is no larger than it needs to be", "[grad]") {
  const Graph scanned = simplify(
      trace([](const Values& v) { return total(bend(recurrence(v))); }, points({{4, 2}, {2}, {2}}), true, false));
  CHECK(count(scanned, Kind::loop) == 2);
  CHECK(count(scanned, Kind::update) == 3);  // the states, the tape, and one row of the cotangent of x
  for (const Node& node : scanned.nodes)
    if (node.region != none && node.kind == Kind::elementwise) CHECK(node.shape.rank == 1);

  const Differentiable moved = [](const Values& v) {
    const Value blank = v[0].builder->uninitialized(DType::f64, {v[0].sizes().constant(4)});
    const Value flipped = view(v[0], run_from(Sizes::one, v[0].sizes().constant(-1)), v[0].shape());
    const Value joined = update(update(blank, run_from(Sizes::zero), v[0]), run_from(v[0].shape()[0]), flipped);
    return weighted_sum(joined);
  };
  CHECK(count(simplify(trace(moved, points({{2}}), true)), Kind::update) == 0);
}

// Within the compilers' default limits for one constant expression.
static_assert([] {
  Builder builder;
  Vector<Value> inputs;
  inputs.push(builder.parameter(DType::f32, {weft::dyn, 8}));
  inputs.push(builder.parameter(DType::f32, {8}));
  Value x = inputs[0];
  while (builder.graph.nodes.size() < 1000) x = x * (x * inputs[1] + 0.5) / x;
  return Pullback(builder, inputs)(x, x)[1].shape() == inputs[1].shape();
}());

// The node array moves as it grows, and reading freed memory is no constant expression. One of these graphs moves
// at each node that the backward sweep adds.
template <int Padding>
constexpr bool derives_one_element = [] {
  Builder builder;
  const Vector<Value> inputs(1, builder.parameter(DType::f32, {3}));
  for (int i = 0; i < Padding; ++i) builder.constant(DType::f32, 0);
  const Value y = view(inputs[0], row_of_stack(Sizes::one, 0), {});
  return Pullback(builder, inputs)(y, y)[0].shape() == inputs[0].shape();
}();
static_assert([]<int... Padding>(std::integer_sequence<int, Padding...>) {
  return (derives_one_element<Padding> && ...);
}(std::make_integer_sequence<int, 7>{}));
