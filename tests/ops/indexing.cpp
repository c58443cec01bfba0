// What NumPy's answers cannot show about joins, views and sums: types, lists, writing through, fusion and long sums.
#include <array>
#include <list>
#include <span>
#include <tuple>
#include <type_traits>
#include <vector>

#include "support/kernels.hpp"
#include "support/test.hpp"
#include "weft/weft.hpp"

using namespace weft;
using test::kernels;

namespace {

template <Index... Extents>
using FloatSpec = Spec<float, Extents...>;

template <class Expected, class X>
constexpr bool has_shape(const X& /*expression*/) {
  return std::is_same_v<typename X::shape_type, typename Expected::shape_type>;
}

}  // namespace

TEST_CASE("results keep every extent that the types settle") {
  constexpr Placeholder<"x", float, dyn, 6> x;
  constexpr Placeholder<"y", float, 2, dyn> y;
  constexpr Placeholder<"i", int, 2> i;
  static_assert(has_shape<FloatSpec<2, 3, 6>>(stack<1>(x, y, x)));
  static_assert(has_shape<FloatSpec<dyn, 18>>(concat<1>(std::array{x, x, x})));
  static_assert(has_shape<FloatSpec<dyn, 2>>(gather<1>(x, i)));
  static_assert(has_shape<FloatSpec<dyn, 2>>(std::get<2>(split<1, 3>(x))));
  static_assert(has_shape<FloatSpec<dyn, 3>>(std::get<1>(split_at<-1, 1, -2>(x))));
  static_assert(has_shape<FloatSpec<dyn, 9>>(pad<1, 2>(x)));
  static_assert(has_shape<FloatSpec<4, dyn, 12>>(tile<4, 1, 2>(x)));
  static_assert(has_shape<FloatSpec<dyn, 4>>(top_k<4>(x).first));
  static_assert(has_shape<FloatSpec<5, 6>>(segment_sum<5>(x, i)));
}

TEST_CASE("flips, gathers and rolls of rows fuse into their consumers") {
  CHECK(kernels<FloatSpec<dyn, dyn>>([](auto x) { return flip(x) + roll<0>(x, 1); }) == 1);
  CHECK(kernels<FloatSpec<dyn, 64>, Spec<int, dyn>>([](auto x, auto i) { return sum<1>(gather(x, i) * 2); }) == 1);
  CHECK(kernels<FloatSpec<1, 64>, FloatSpec<8, 64>>([](auto row, auto x) { return tile<8, 1>(row) + x; }) == 1);
  CHECK(kernels<FloatSpec<dyn>>([](auto x) { return concat(exp(x), x * 2); }) == 2);
}

TEST_CASE("stack and concat take a run-time list") {
  using Matrix = Tensor<int, dyn, dyn>;
  const Matrix a{{1, 2}, {3, 4}};
  const Matrix b{{5, 6}, {7, 8}};
  const Matrix column{{0}, {9}};
  const std::vector<Matrix> list{a, b};
  CHECK(identical(stack(list), Tensor<int, dyn, dyn, dyn>{{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}}));
  CHECK(identical(stack<-1>(std::span(list)), Tensor<int, dyn, dyn, dyn>{{{1, 5}, {2, 6}}, {{3, 7}, {4, 8}}}));
  CHECK(identical(concat<1>(std::list{a, Matrix::zeros(2, 0), column}), Matrix{{1, 2, 0}, {3, 4, 9}}));
  CHECK(identical(stack(std::vector<Tensor<int>>{4, 5}), Tensor<int, dyn>{4, 5}));
  CHECK(concat(std::vector{Matrix::zeros(2, 0), Matrix::zeros(1, 0)}).extent(0) == 3);

  const auto transposed = view<2, 2>(a.data(), {2, 2}, {1, 2});
  CHECK(identical(concat<1>(std::vector{transposed, transposed}), Tensor<int, 2, dyn>{{1, 3, 1, 3}, {2, 4, 2, 4}}));

  CHECK_ERROR(stack(std::vector<Matrix>{}), "stack: the list is empty");
  CHECK_ERROR((concat(std::vector{a, b, column})), "concat: element 2 has shape (2, 1), but element 0 has (2, 2)");
}

TEST_CASE("assign writes through flip, squeeze and split") {
  Tensor<int, dyn, 2> x{{1, 2}, {3, 4}};
  assign(flip<0>(x), x);
  CHECK(identical(x, Tensor<int, dyn, 2>{{3, 4}, {1, 2}}));
  auto [left, right] = split<1, 2>(x);
  assign(squeeze(right), Tensor<int, dyn>{8, 9});
  CHECK(identical(x, Tensor<int, dyn, 2>{{3, 8}, {1, 9}}));
}

TEST_CASE("long running and segment sums stay accurate") {
  // Added one by one in their own type, these would be off in the third digit and in the eleventh.
  constexpr Index n = 1 << 20;
  const auto [single, twice, segments] = compile([](auto x, auto y, auto ids) {
    return std::tuple{cumsum(x), cumsum(y), segment_sum<1>(x, ids)};
  })(Tensor<float, dyn>::full(0.1F, n), Tensor<double, dyn>::full(0.1, n), Tensor<int, dyn>::zeros(n));
  CHECK(single(n - 1) == 0.1F * n);
  CHECK(twice(n - 1) == 0.1 * n);
  CHECK(segments(0) == 0.1F * n);
}

TEST_CASE("a tensor may be assigned a rearrangement of itself") {
  using Matrix = Tensor<float, dyn, dyn>;
  Matrix x{{1, 2}, {3, 4}};
  x = roll<0>(x, 1);
  x = roll<1>(x, 1);
  CHECK(identical(x, Matrix{{4, 3}, {2, 1}}));
  x = sort<0>(x);
  x = cumsum<1>(x);
  CHECK(identical(x, Matrix{{2, 3}, {4, 7}}));
  x = concat(slice(x, from<1>()), slice(x, upto<1>()));
  x = matmul(x, x);
  CHECK(identical(x, Matrix{{30, 49}, {14, 23}}));
}
