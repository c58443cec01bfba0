// The unrolled engine against the reference evaluator, on fixed graphs over many shapes.
#include <cmath>
#include <cstdint>
#include <tuple>
#include <vector>

#include "support/evaluate.hpp"
#include "support/tensors.hpp"
#include "support/test.hpp"

using namespace weft;
using test::small_numbers;

namespace {

/// Empty, 1, around each vector width and each unrolled width, and past one chunk of a sum.
constexpr Index lengths[]{0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 67, 2100};

template <class F, class... X>
void check_against_reference(F function, const X&... arguments) {
  using namespace detail::prim;
  const auto plain = []<class T>(const T& x) {
    const auto dense = Tensor(view(x));
    return detail::PlainArray::from_memory(detail::dtype_of<typename T::value_type>, detail::dims_of(x), dense.data());
  };
  detail::Builder builder;
  detail::Source<F, 0, decltype(spec_of(arguments))...>::trace(builder);
  const auto wanted = test::evaluate<Abs, Exp, Square, LogicalOr, LogicalAnd>(builder.graph, {plain(arguments)...});

  std::size_t output = 0;
  detail::tree::for_each(
      [&](const auto& result) {
        const detail::PlainArray& reference = wanted.at(output++);
        INFO("output " << output - 1 << " of shape " << detail::shape_text(reference.dims));
        REQUIRE(detail::dims_of(result) == reference.dims);
        const std::vector<double> got = test::elements(result);
        const std::vector<double> expected = test::numbers(reference);
        std::size_t wrong = 0;
        for (std::size_t i = 0; i < got.size(); ++i)
          if (!(std::abs(got[i] - expected[i]) <= 1e-6 * std::abs(expected[i]))) ++wrong;
        CHECK(wrong == 0);
      },
      compile(function)(arguments...));
}

}  // namespace

TEST_CASE("mixed widths share a kernel") {
  constexpr auto mixed = [](auto bytes, auto x, auto wide) {
    const auto mask = bytes > 100 && x < 3;
    const auto y = where(mask, cast<double>(x), cast<double>(wide)) * 0.5;
    return std::tuple{y, mask, cast<std::uint8_t>(wide) + bytes, cast<float>(bytes) * x, sum(mask), sum(bytes)};
  };
  STATIC_REQUIRE(decltype(compile(mixed).get_concrete_function(Spec<std::uint8_t, dyn>{}, Spec<float, dyn>{},
                                                               Spec<std::int64_t, dyn>{}))::kernel_count == 1);
  for (const Index n : lengths)
    check_against_reference(mixed, small_numbers<std::uint8_t>(1, n), small_numbers<float>(2, n),
                            small_numbers<std::int64_t>(3, n));
}

TEST_CASE("reductions along and across the lanes") {
  for (const Index rows : {1, 3, 9, 70})
    for (const Index n : lengths) {
      const auto x = small_numbers<float>(4, rows, n);
      check_against_reference([](auto m) { return std::tuple{sum<0>(m), sum<1>(m * m), sum(m), argmax<0>(m)}; }, x);
      check_against_reference([](auto m) { return std::tuple{softmax<1>(m), softmax<0>(m)}; }, x);
      if (n > 0) check_against_reference([](auto m) { return std::tuple{argmin<1>(m), argmax(m), min<1>(m)}; }, x);
    }
}

TEST_CASE("index maps on dense and strided arguments") {
  constexpr auto moved = [](auto x) {
    return std::tuple{transpose(x) + 1, slice(x, every<-1>(), from<1, 2>()), reshape<dyn>(abs(x)), sum<1>(x)};
  };
  for (const Index n : lengths) {
    const auto x = small_numbers<double>(5, 10, 2 * n + 1);
    check_against_reference(moved, x);
    const double* const last_row = &x(9, 0);
    for (const Index stride : {0, 1, 2})
      check_against_reference(moved, view<dyn, dyn>(last_row, {5, n}, {-2 * x.stride(0), stride}));
    check_against_reference(moved, view<dyn, dyn>(x.data(), {n, 10}, {1, x.stride(0)}));
  }
}

TEST_CASE("short rows and column-major views go through tiles") {
  constexpr auto rows = [](auto x, auto wide) { return std::tuple{x - sum<1>(x, keepdims), cast<double>(x) * wide}; };
  for (const Index count : {8, 23, 40})
    for (const Index n : lengths) {
      const auto x = small_numbers<float>(16, count, n + 1);
      const auto wide = small_numbers<double>(17, n);
      for (const Index gap : {0, 1})
        check_against_reference(rows, view<dyn, dyn>(x.data(), {count, n}, {n + gap, 1}), wide);
      check_against_reference(rows, view<dyn, dyn>(x.data(), {count, n}, {1, count}), wide);
      for (const auto& [down, across] : {std::pair{n + 1, Index{1}}, std::pair{Index{1}, count}})
        check_against_reference([](auto y, auto row) { return y * y + row; },
                                view<dyn, dyn>(x.data(), {count, n}, {down, across}), small_numbers<float>(32, n));
    }
  // With eight lanes, the last iteration has one whole copy of two.
  check_against_reference([](auto x) { return x - sum<1>(x, keepdims); },
                          Tensor<float, 1000, 10>(small_numbers<float>(31, 1000, 10)));
}

TEST_CASE("short rows with a broadcast row run as one flat loop") {
  constexpr auto shifted = [](auto x, auto row, auto mask) {
    return std::tuple{x * 2 + slice(row, every<-1>()), sum(where(mask, cast<double>(x), 0))};
  };
  for (const Index count : {0, 15, 16, 41})
    for (const Index n : lengths)
      check_against_reference(shifted, small_numbers<float>(24, count, n), small_numbers<float>(25, n),
                              eval(small_numbers<float>(26, n) > 0));
  for (const Index count : lengths)
    check_against_reference([](auto pixels, auto row) { return pixels + row; },
                            Tensor<std::uint8_t, dyn, 3>(small_numbers<std::uint8_t>(27, count, 3)),
                            Tensor<std::uint8_t, 3>{1, 20, 250});
  for (Index period = 1; period <= detail::FlatRows::longest; ++period)
    for (const Index at : {Index{0}, period - 1, period, (Index{1} << 32) + 5, (Index{1} << 50) * period - 1})
      CHECK(detail::remainder_by(at, period, detail::reciprocal_of(period)) == at % period);
}

TEST_CASE("stores of interleaved channels are merged") {
  constexpr auto interleaved = [](auto x, auto bytes) {
    const auto colour = [&](int channel) { return slice(bytes, whole, at(channel)); };
    const auto unit = x / sum<1>(abs(x) + 1, keepdims);
    return std::tuple{unit, stack<1>(colour(2), colour(0) + colour(1), colour(1), colour(0))};
  };
  for (const Index n : lengths)
    check_against_reference(interleaved, Tensor<float, dyn, 3>(small_numbers<float>(28, n, 3)),
                            Tensor<std::uint8_t, dyn, 3>(small_numbers<std::uint8_t>(29, n, 3)));
}

TEST_CASE("a workspace serves the variants that smaller arguments choose") {
  constexpr auto f = compile([](auto x) { return softmax<1>(x); });
  auto workspace = f.workspace(small_numbers<double>(18, 100, 100));
  for (const Index n : {3, 20, 64}) {
    const auto x = small_numbers<double>(19, 50, n);
    auto y = x;
    f.with(workspace).into(y, x);
    CHECK(identical(y, f(x)));
  }
}

TEST_CASE("static shapes, short axes and rank 6") {
  for (const Index n : lengths)
    check_against_reference([](auto p) { return p * (1 + sum<1>(p * p, keepdims)); },
                            Tensor<float, dyn, 3>(small_numbers<float>(6, n, 3)));
  for (const Index n : lengths)
    check_against_reference([](auto p, auto iteration) { return std::tuple{matmul(p, iteration), p - sum<0>(p)}; },
                            Tensor<double, dyn, 2>(small_numbers<double>(30, n, 2)),
                            Tensor<double, 2, 2>{{0, -1}, {2, 3}});
  check_against_reference([](auto x) { return std::tuple{max<0, 2, 5>(x), transpose<1, 0, 3, 2, 5, 4>(x) - 1}; },
                          Tensor<std::int16_t, 2, 3, 5, 1, 9, 37>(small_numbers<std::int16_t>(7, 2, 3, 5, 1, 9, 37)));
}

TEST_CASE("products without an epilogue, and products with a vector") {
  for (const Index n : {0, 1, 3, 16, 150}) {
    const auto a = small_numbers<float>(20, n, 20);
    const auto b = small_numbers<float>(21, 20, n + 2);
    check_against_reference(
        [](auto x, auto y, auto stack) {
          return std::tuple{matmul(x, y),
                            slice(matmul(x + 1, y), whole, from<1>()),
                            transpose(matmul(x + 2, y)),
                            concat<0>(y, matmul(x + 3, y)),
                            concat<1>(x, matmul(x + 4, y)),
                            matmul(stack, transpose<0, 2, 1>(stack))};
        },
        a, b, small_numbers<float>(22, 3, n, 20));
    check_against_reference([](auto x, auto y, auto v) { return std::tuple{matmul(x, v), abs(matmul(v, y))}; }, a, b,
                            small_numbers<float>(23, 20));
  }
}

TEST_CASE("a product may have as many axes as any tensor") {
  check_against_reference([](auto a, auto b) { return matmul(a, b); }, small_numbers<float>(28, 2, 1, 1, 1, 1, 3, 2, 4),
                          small_numbers<float>(29, 2, 1, 1, 1, 1, 3, 4, 1));
}

TEST_CASE("products whose rows are added into a buffer, or swept twice") {
  const auto w = small_numbers<float>(8, 20, 17);
  const auto indices = eval(cast<int>(abs(small_numbers<float>(9, 250))));
  check_against_reference([](auto base, auto at, auto a, auto b) { return scatter_add<0>(base, at, matmul(a, b)); },
                          small_numbers<float>(10, 9, 17), indices, small_numbers<float>(11, 250, 20), w);
  check_against_reference(
      [](auto a, auto b) {
        const auto first = slice(matmul(a, b), whole, whole, at<0>());
        return first - max<1>(first, keepdims);
      },
      small_numbers<float>(12, 3, 70, 20), w);
  check_against_reference(
      [](auto a, auto b, auto z) { return slice(matmul(a, b), whole, whole, at<0>()) + transpose(z); },
      small_numbers<float>(13, 3, 5, 20), small_numbers<float>(14, 3, 20, 4), small_numbers<float>(15, 5, 3));
}
