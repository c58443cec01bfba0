// The device agrees with the interpreter of the CPU on shapes that take several blocks, and on every op's bits.
#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "interpreter/results.hpp"
#include "support/test.hpp"
#include "system/gpu/support.hpp"
#include "weft/graph/text.hpp"
#include "weft/weft.hpp"

namespace weft::detail::gpu {
namespace {

using Arrays = std::vector<PlainArray>;

Arrays run_on_host(const Graph& graph, const Arrays& arguments) {
  std::vector<std::vector<std::byte>> memory;
  std::vector<ArrayRef> given;
  for (const PlainArray& x : arguments) given.push_back({x.dtype, x.dims, memory.emplace_back(x.to_memory()).data()});
  Arrays all;
  for (const AnyTensor& result : results_of(Runnable(graph, builtin_ops<simd::Native>()), given))
    all.push_back(PlainArray::from_memory(ref_to(result).dtype, ref_to(result).dims, result.data()));
  return all;
}

/// Empty if each float is within `tolerance` times the largest of its array, and all else is equal.
std::string difference(const Arrays& got, const Arrays& wanted, double tolerance) {
  for (std::size_t output = 0; output < wanted.size(); ++output) {
    const PlainArray& a = got.at(output);
    const PlainArray& b = wanted[output];
    if (a.dtype != b.dtype || a.dims != b.dims)
      return "output " + std::to_string(output) + " has the wrong type or shape";
    double largest = 0;
    for (const Bits bits : b.elements)
      if (std::isfinite(from_bits<double>(bits))) largest = std::max(largest, std::abs(from_bits<double>(bits)));
    for (std::size_t i = 0; i < b.elements.size(); ++i) {
      const double x = from_bits<double>(a.elements[i]);
      const double y = from_bits<double>(b.elements[i]);
      const bool is_close =
          (std::isnan(x) && std::isnan(y)) || (tolerance > 0 && std::abs(x - y) <= tolerance * largest);
      if (a.elements[i] != b.elements[i] && !(is_floating(a.dtype) && is_close))
        return "output " + std::to_string(output) + ", element " + std::to_string(i) + " is " +
               bits_text(a.dtype, a.elements[i]) + ", not " + bits_text(a.dtype, b.elements[i]);
    }
  }
  return {};
}

/// Floats are normal, and integers lie in [0, 100).
PlainArray noise(DType type, const Dims& dims, std::mt19937& random) {
  PlainArray x = PlainArray::filled(type, dims, 0);
  std::normal_distribution<double> normal;
  for (Bits& bits : x.elements)
    bits = is_floating(type) ? number_as(type, normal(random)) : random() % (type == DType::boolean ? 2 : 100);
  return x;
}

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
  const std::vector<std::vector<Index>> products{
      {70, 33, 33, 65}, {9, 200, 200, 17}, {5, 0, 0, 3}, {300, 777, 777, 512}, {3, 200'000, 200'000, 5}};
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
       traced<Plane, Spec<std::int64_t, dyn>>(
           [](auto x, auto ties) { return std::tuple{argsort(x), argsort<0>(x), top_k<3>(x), argsort(ties)}; }),
       {{3, 4100, 5000}, {100, 5, 0}, {3, 200'001, 500'000}, {1000, 1000, 2048}},
       0},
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

TEST_CASE("every op has the CPU's bits", "[shapes]") {
  constexpr Index count = 2000;
  for (int number = 0; number <= static_cast<int>(DType::f64) && simd::has_fma<simd::Native>; ++number) {
    const auto type = static_cast<DType>(number);
    if (!is_in_shard(static_cast<std::uint32_t>(number))) continue;
    std::mt19937 random(7);
    Builder builder;
    Arrays arguments;
    Node node{.kind = Kind::elementwise};
    for (int& operand : node.operands) {
      const Value x = builder.parameter(type, {count});
      operand = x.id;
      node.shape = x.shape();
      // A third of them are any bits at all.
      for (Bits& bits : arguments.emplace_back(noise(type, {count}, random)).elements) {
        const Bits any = Bits{random()} << 32U | random();
        const double real =
            type == DType::f64 ? from_bits<double>(any) : std::bit_cast<float>(static_cast<std::uint32_t>(any));
        if (random() % 3 == 0 && type != DType::boolean)
          bits = is_floating(type) ? number_as(type, real) : narrow(type, any);
      }
    }
    std::vector<std::string> names;
    for (const OpCode* code : builtin_ops<simd::Native>().ops.detail_codes) {
      const OpInfo& op = *code->info;
      if (code->fits != nullptr || !op.accepts(type) || is_storage_only(type)) continue;
      Node own = with_op(node, op);
      own.dtype = op.returns_bool ? DType::boolean : type;
      std::fill(own.operands + op.arity, std::end(own.operands), none);
      builder.output(builder.add(own));
      names.emplace_back(op.name);
    }
    for (int to = 0; to <= static_cast<int>(DType::f64); ++to) {
      builder.output(cast(Value{&builder, node.operands[0]}, static_cast<DType>(to)));
      names.push_back(std::string("cast to ") + name_of(static_cast<DType>(to)));
    }
    const Arrays got = run_on_device(GpuProgram(builder.graph, test_ops()), arguments);
    const Arrays wanted = run_on_host(builder.graph, arguments);
    for (std::size_t i = 0; i < names.size(); ++i) {
      INFO(names[i] << " of " << name_of(type));
      // Very large angles go to the C library, which CUDA's need not equal.
      const bool calls_library = names[i] == "sin" || names[i] == "cos" || names[i] == "tan";
      CHECK(difference({got[i]}, {wanted[i]}, !calls_library ? 0 : type == DType::f32 ? 3e-7 : 5e-16) == "");
    }
  }
}

}  // namespace
}  // namespace weft::detail::gpu
