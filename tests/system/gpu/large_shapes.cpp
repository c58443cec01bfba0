// The device agrees with the interpreter of the CPU on shapes that take several blocks.
#include <cstdint>
#include <random>
#include <tuple>
#include <vector>

#include "support/test.hpp"
#include "system/gpu/beside_cpu.hpp"
#include "weft/weft.hpp"

namespace weft::detail::gpu {
namespace {

template <class... Forms>
Graph traced(auto function) {
  Builder builder;
  Source<decltype(function), 0, Forms...>::trace(builder);
  return std::move(builder.graph);
}

struct Case {
  const char* name;
  Graph graph;
  /// For each run, the arguments' `dyn` extents. A slow device skips those with more than `most_elements`.
  std::vector<std::vector<Index>> extents;
  double tolerance = 2e-6;
};

constexpr Index most_elements = 150'000;

using Line = Spec<float, dyn>;
using Plane = Spec<float, dyn, dyn>;
using Cube = Spec<float, dyn, dyn, dyn>;
using Positions = Spec<Index, dyn>;

std::vector<Case> cases() {
  const std::vector<std::vector<Index>> grids{{300, 128},    {2001, 10},   {3, 20'000},  {17, 1027},
                                              {0, 5},        {2048, 1536}, {500'003, 3}, {5, 400'001},
                                              {270, 16'384}, {40'000, 60}, {1025, 769}};
  const std::vector<std::vector<Index>> products{{70, 33, 33, 65},        {9, 200, 200, 17},    {5, 0, 0, 3},
                                                 {5001, 3, 3, 2},         {70, 1030, 1030, 65}, {300, 777, 777, 512},
                                                 {3, 200'000, 200'000, 5}};
  return {
      {"softmax", traced<Plane>([](auto x) { return softmax(x); }), grids},
      {"softmax of columns",
       traced<Plane>([](auto x) { return softmax<0>(x); }),
       {{2001, 10}, {300, 128}, {40'000, 60}, {2048, 1536}}},
      {"statistics", traced<Plane>([](auto x) { return std::tuple{sum(abs(x)), sum<1>(abs(x)), variance<0>(x)}; }),
       grids},
      {"extremes",
       traced<Plane>([](auto x) { return std::tuple{argmax(x), argmin<0>(x), max<1>(x)}; }),
       {{300, 128}, {3, 20'000}, {1500, 1501}},
       0},
      {"a loss over rows",
       traced<Plane>(
           [](auto x) { return grad([](auto y) { return mean(square(logsumexp<1>(layer_norm(y) * y))); })(x); }),
       {{2001, 10}, {3, 20'000}, {5, 200'001}, {2048, 768}},
       2e-5},
      {"transposes", traced<Plane>([](auto x) { return std::tuple{transpose(x) + 1, flip(x)}; }), grids, 0},
      {"narrow types",
       traced<Spec<std::uint8_t, dyn, dyn>, Spec<bfloat16, dyn, dyn>>(
           [](auto a, auto b) { return std::tuple{sum(a), sum<0>(a > 50), a + a, b * b + b}; }),
       {{300, 128, 300, 128}, {17, 1027, 5, 7}, {2048, 1536, 2048, 1536}},
       0},
      {"random numbers",
       traced<Spec<std::uint32_t, 2>, Line>([](auto key, auto x) {
         return std::tuple{rng::normal<float, dyn>(key, extent<0>(x)), rng::uniform<double, dyn>(key, extent<0>(x)),
                           rng::permutation(key, extent<0>(x))};
       }),
       {{5001}, {1'000'000}},
       0},
      {"sorts",
       traced<Plane, Spec<std::int64_t, dyn>>([](auto x, auto ties) {
         return std::tuple{argsort(x), argsort<0>(x), top_k<3>(x), argsort(ties), sort(x)};
       }),
       {{3, 4100, 5000}, {100, 5, 0}, {9, 300, 70'000}, {4500, 3, 1}, {3, 200'001, 500'000}, {1000, 1000, 2048}},
       0},
      {"many of the greatest",
       traced<Spec<double, dyn, dyn>>([](auto x) { return std::tuple{top_k<2500>(x), top_k<21>(rint(x))}; }),
       {{2, 9000}, {5, 300'000}},
       0},
      {"running sums from the end",
       traced<Plane, Spec<double, dyn, dyn>>([](auto x, auto y) {
         const auto backwards = [](auto g) { return grad([&](auto z) { return sum(cumsum<1>(z) * g); })(g); };
         return std::tuple{backwards(x), backwards(y)};
       }),
       {{3, 5000, 2, 4001}, {701, 12, 33, 6}, {2, 1'000'000, 3000, 100}}},
      {"running sums",
       traced<Plane>([](auto x) { return std::tuple{cumsum<1>(x), cumsum<0>(cast<double>(x)), cumsum(x > 0)}; }),
       {{3, 5000}, {700, 3}, {0, 4}, {5, 400'001}, {1500, 1500}}},
      {"lookups",
       traced<Plane, Positions>([](auto x, auto at) {
         const auto rows = gather(x, at);
         return std::tuple{rows, scatter_add(x, at, square(rows)), segment_max<100>(rows, at), segment_sum<100>(at, at),
                           scatter_add<1>(transpose(x), at, transpose(rows))};
       }),
       {{100, 8, 5000}, {120, 3, 70}, {100, 4, 0}, {1000, 768, 2000}, {100, 1, 500'000}},
       1e-3},
      {"a cross-entropy's gradient",
       traced<Plane, Positions>([](auto x, auto labels) {
         const auto at = expand_dims<1>(labels - 50);
         return grad([&](auto y) { return -mean(take_along_axis<1>(log_softmax(y), at)); })(x);
       }),
       {{70, 50, 70}, {3, 5001, 3}, {300, 50'257, 300}}},
      {"selections",
       traced<Line, Positions>([](auto x, auto n) {
         return std::tuple{compress(x > 0, x), bincount(n), unique(n), median(x), searchsorted(sort(x), x)};
       }),
       {{5000, 3000}, {1'000'000, 1'000'000}},
       0},
      {"attention's gradient",
       traced<Spec<float, dyn, dyn, 4, 16>, Spec<float, dyn, dyn, 2, 16>>([](auto q, auto k) {
         const auto attend = [](auto both) {
           const auto [a, b] = both;
           return attention<AttentionOptions{.causal = true}>(rotary(a, arange(extent<1>(a))), b, b * 2);
         };
         return std::tuple{attend(std::tuple{q, k}),
                           grad([&](auto both) { return sum(square(attend(both))); })(std::tuple{q, k})};
       }),
       {{2, 9, 2, 9}, {2, 700, 2, 700}},
       1e-4},
      {"narrow weights",
       traced<Plane, Spec<float, 96, 130>>([](auto x, auto w) {
         const auto bytes = [](auto y) { return cast<std::int8_t>(y * 30); };
         return std::tuple{matmul(x, pack(w)), matmul(x, quantize<8>(w)), matmul<int>(bytes(x), bytes(w))};
       }),
       {{5, 96}, {3000, 96}},
       2e-5},
      {"other convolutions",
       traced<Spec<float, dyn, dyn, dyn, 8>, Spec<float, 3, 3, 2, 8>, Spec<float, 3, 3, 8, 8>>(
           [](auto x, auto v, auto w) {
             return std::tuple{conv2d<ConvOptions{.strides = 2, .padding = Padding::same, .groups = 4}>(x, v),
                               conv2d_transpose<ConvTransposeOptions{.strides = 2}>(x, w), resize<20, 31>(x)};
           }),
       {{2, 12, 14}, {16, 60, 60}},
       2e-5},
      {"a convolution's gradient",
       traced<Spec<float, dyn, dyn, dyn, 4>, Spec<float, 3, 3, 4, 8>>([](auto x, auto w) {
         return grad([](auto both) { return sum(square(max_pool2d(conv2d(std::get<0>(both), std::get<1>(both))))); })(
             std::tuple{x, w});
       }),
       {{2, 12, 14}, {16, 60, 60}},
       1e-3},
      {"products", traced<Plane, Plane>([](auto a, auto b) {
         return std::tuple{matmul(a, b), matmul(transpose(b), transpose(a)), matmul(flip(a), b)};
       }),
       products, 2e-5},
      {"products in other types", traced<Spec<bfloat16, dyn, dyn>, Spec<bfloat16, dyn, dyn>>([](auto a, auto b) {
         return std::tuple{matmul(cast<float>(a), cast<float>(b)), matmul(cast<double>(a), cast<double>(b))};
       }),
       products, 2e-4},
      {"products that round to 16 bits", traced<Spec<bfloat16, dyn, dyn>, Spec<bfloat16, dyn, dyn>>([](auto a, auto b) {
         return std::tuple{matmul(a, b), matmul(flip(a), b), matmul(cast<half>(a), cast<half>(b))};
       }),
       products, 8e-3},
      {"batches of products",
       traced<Spec<float, dyn, dyn, 3, dyn>, Cube>([](auto x, auto w) {
         const auto heads = transpose<0, 2, 1, 3>(x);
         return std::tuple{matmul(heads, transpose<0, 1, 3, 2>(heads)), matmul(heads, w)};
       }),
       {{2, 9, 20, 3, 20, 7}, {2, 9, 130, 3, 130, 7}, {4, 200, 64, 3, 64, 100}},
       2e-5},
      {"products that skip zeros",
       traced<Plane, Plane>([](auto x, auto w) {
         const auto spoilt = where(x > 2.5, x / 0, x);
         const auto kept = all<1>(isfinite(spoilt), keepdims);
         return grad([&](auto v) {
           return sum(where(kept, matmul(spoilt, v), 0)) +
                  sum(where(transpose(kept), matmul(transpose(v), transpose(spoilt)), 0));
         })(w);
       }),
       {{50, 70, 70, 66}, {200, 70, 70, 66}, {1000, 100, 100, 500}},
       2e-5},
      {"control flow",
       traced<Plane>([](auto x) {
         const auto halved = while_loop([](auto y) { return max(abs(y)) > 0.5; }, [](auto y) { return y / 2; }, x);
         const auto smooth = [](auto level, auto row) { return std::pair{level + (row - level) / 4, level}; };
         return std::tuple{cond(
                               sum(x) > 0, [&] { return halved; }, [&] { return -halved; }),
                           scan(smooth, sum<0>(x * 0), x), arange(sum(x > 0))};
       }),
       {{6, 300}, {1500, 3}, {20, 100'000}}},
  };
}

TEST_CASE("the device agrees with the CPU on large shapes, with the same bits each time", "[shapes]") {
  const bool is_modest = is_stand_in() || environment("WEFT_MODEST_SHAPES") != nullptr;
  std::uint32_t seen = 0;
  for (const Case& given : cases()) {
    const GpuProgram program(given.graph, test_ops());
    CHECK(unforeseen_op(given.graph, program) == "");
    for (const std::vector<Index>& extents : given.extents) {
      std::vector<std::pair<DType, Dims>> shapes;
      Index largest = 0;
      auto next = extents.begin();
      for (const RunPlan::Parameter& parameter : program.plan.parameters) {
        Dims dims = given.graph.sizes.known(parameter.shape);
        for (int axis = 0; axis < dims.rank; ++axis) dims[axis] = dims[axis] == dyn ? *next++ : dims[axis];
        largest = std::max(largest, checked_size("case", shapes.emplace_back(parameter.dtype, dims).second, 1));
      }
      if ((is_modest && largest > most_elements) || !is_in_shard(seen++)) continue;
      std::mt19937 random(seen);
      Arrays arguments;
      for (const auto& [type, dims] : shapes) arguments.push_back(noise(type, dims, random));
      INFO(given.name << " on " << shape_text(shapes.back().second));
      const Arrays first = run_on_device(program, arguments);
      CHECK(difference(first, run_on_host(given.graph, arguments), given.tolerance) == "");
      CHECK(difference(run_on_device(program, arguments, &first), first, 0) == "");
    }
  }
}

}  // namespace
}  // namespace weft::detail::gpu
