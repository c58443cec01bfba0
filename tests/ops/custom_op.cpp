// A user's own elementwise ops, and compound assignment.
#include <array>
#include <concepts>
#include <cstdint>
#include <vector>

#include "support/test.hpp"
#include "weft/weft.hpp"

namespace {

using namespace weft;

struct Cube {
  static constexpr const char* name = "test.cube";
  static auto apply(auto x) { return x * x * x; }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * 3 * square(x); }
};

struct Parallel {
  static constexpr const char* name = "test.parallel";
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;
  static auto apply(auto a, auto b) { return a * b / (a + b); }
  static constexpr auto derivative(auto g, auto y, auto a, auto b) {
    return std::array{g * square(y / a), g * square(y / b)};
  }
};

}  // namespace

TEST_CASE("a user's op runs eagerly, and broadcasts", "[custom]") {
  CHECK(identical(eval(elementwise<Cube>(Tensor<int, dyn>{1, -2, 3})), Tensor<int, dyn>{1, -8, 27}));
  const Tensor<half, 2, 1> column{{half(2)}, {half(6)}};
  const Tensor<half, 2> row{half(2), half(6)};
  CHECK(identical(eval(cast<float>(elementwise<Parallel>(column, row))), Tensor<float, 2, 2>{{1, 1.5}, {1.5, 3}}));
}

TEST_CASE("a user's op fuses and has gradients", "[custom]") {
  constexpr auto total = [](auto x) { return sum(elementwise<Parallel>(elementwise<Cube>(x), 8)); };
  static_assert(decltype(compile(total).get_concrete_function(Spec<double, dyn>{}))::kernel_count == 1);
  const auto [value, slope] = compile(value_and_grad(total))(Tensor<double, dyn>{2, 2});
  CHECK(value.item() == 8);
  CHECK(identical(slope, Tensor<double, dyn>{3, 3}));
}

TEST_CASE("compound assignment rebinds a symbol", "[assign]") {
  constexpr auto steps = [](auto x, auto y) {
    x += y, x *= 6, x -= 2, x /= 4, x <<= 3, x |= 5, x ^= y, x &= 62, x >>= 1, x %= 7;
    return x;
  };
  CHECK(identical(compile(steps)(Tensor<int, 2>{3, -9}, Tensor<int, 2>{4, 1}),
                  Tensor<int, 2>{steps(3, 4), steps(-9, 1)}));
}

TEST_CASE("compound assignment writes in place", "[assign]") {
  Tensor<float, dyn, 2> x{{1, 2}, {3, 4}};
  const float* const before = x.data();
  x -= mean<0>(x);
  slice(x, at<1>()) *= 10;
  x += transpose(x);
  CHECK(identical(x, Tensor<float, dyn, 2>{{-2, 9}, {9, 20}}));
  CHECK(x.data() == before);
  auto row = Tensor<float, dyn>::zeros(2);
  CHECK_ERROR((row += Tensor<float, dyn>::zeros(3)), "add", "(2)", "(3)");
}
