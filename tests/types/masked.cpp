// `Masked`. The values are those of TensorFlow's guide to extension types, or of numpy.ma.
#include <cmath>
#include <limits>
#include <tuple>
#include <type_traits>
#include <vector>

#include "support/test.hpp"
#include "weft/types.hpp"

namespace {

using weft::dyn, weft::Tensor, weft::test::printed, weft::types::Masked;

template <class T, weft::Index... Extents>
using M = Masked<Tensor<T, Extents...>, Tensor<bool, Extents...>>;
using Floats = Tensor<float, dyn>;

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

}  // namespace

TEST_CASE("elementwise functions hide what any operand hides, and keep the hidden values") {
  M<int, dyn> u{{1, -2, -3}, {true, false, true}};
  const Tensor<int, dyn> c{4, 5, 6};
  const M<int, 2, 1> column{{{4}, {5}}, {{true}, {false}}};
  const auto results =
      weft::eval(std::tuple{weft::ones_like<float>(u), weft::cast<float>(u), clip(u, -2, 0), relu(u), u + c, 1 + u,
                            u + column, u + column.values, where(c > 5, u, 0), where(u > 0, c, 9), u.with_default(7)});
  CHECK(printed(std::get<0>(results)) == "[1.0, _, 1.0]");
  CHECK(printed(std::get<1>(results)) == "[1.0, _, -3.0]");
  CHECK(printed(std::get<2>(results)) == "[0, _, -2]");
  CHECK(printed(std::get<3>(results)) == "[1, _, 0]");
  CHECK(printed(std::get<4>(results)) == "[5, _, 3]");
  CHECK(printed(std::get<5>(results)) == "[2, _, -2]");
  CHECK(identical(std::get<6>(results),
                  M<int, 2, 3>{{{5, 2, 1}, {6, 3, 2}}, {{true, false, true}, {false, false, false}}}));
  CHECK(printed(std::get<7>(results)) == "[[5, _, 1], [6, _, 2]]");
  CHECK(printed(std::get<8>(results)) == "[0, 0, -3]");
  CHECK(printed(std::get<9>(results)) == "[4, _, 9]");
  CHECK(printed(std::get<10>(results)) == "[ 1  7 -3]");

  u = abs(u);
  CHECK(identical(u, M<int, dyn>{{1, 2, 3}, {true, false, true}}));
  CHECK(printed(u.with_values(c)) == "[4, _, 6]");
  CHECK(printed(weft::spec_of(u)) == "Masked(values=int32[dyn], mask=bool[dyn])");
  CHECK(printed(M<int, dyn>{Tensor<int, dyn>::zeros(2000), Tensor<bool, dyn>::zeros(2000)}) ==
        "[_, _, _, ..., _, _, _]");
}

TEST_CASE("joins and slices move the mask with the values") {
  const M<int, dyn> x{{1, 2, 3}, {true, true, false}};
  const M<int, dyn> y{{4, 5, 6}, {false, true, true}};
  const auto [across, mixed, joined, tail, picked, one] = weft::compile([](auto a, auto b, auto c, auto i) {
    return std::tuple{weft::stack<1>(a, b), stack(a, c, a),
                      concat(c, b),         slice(a, weft::range(i, weft::extent<0>(a))),
                      gather(b, c - 4 - i), slice(a, weft::at<-1>())};
  })(x, y, y.values, 1);
  CHECK(printed(across) == "[[1, _], [2, 5], [_, 6]]");
  CHECK(across.values(2, 0) == 3);
  CHECK(printed(mixed) == "[[1, 2, _], [4, 5, 6], [1, 2, _]]");
  CHECK(printed(joined) == "[4, 5, 6, _, 5, 6]");
  CHECK(printed(tail) == "[2, _]");
  CHECK(printed(picked) == "[6, _, 5]");
  CHECK(printed(one) == "_");
  CHECK(printed(stack(std::vector{x, y})) == "[[1, 2, _], [_, 5, 6]]");
}

TEST_CASE("reductions skip hidden entries") {
  const M<float, dyn, dyn> x{{{not_a_number, 2, 6}, {infinity, -infinity, 9}, {1, 2, 3}},
                             {{false, true, true}, {false, true, false}, {false, false, false}}};
  const auto [folds, positions, truths, weights] = weft::compile([](auto m) {
    return std::tuple{
        stack(weft::sum<1>(m), weft::prod<1>(m), weft::max<1>(m), weft::min<1>(m), weft::mean<1>(m),
              weft::variance<1>(m), weft::stddev<1>(m, weft::ddof(1)), weft::norm<1>(m), weft::logsumexp<1>(m)),
        stack(weft::argmax<1>(m), weft::argmin<1>(m)), stack(weft::any<1>(m > 5), weft::all<1>(m > 1)), softmax(m)};
  })(x);
  const double of_two_and_six[]{8, 12, 6, 2, 4, 4, std::sqrt(8), std::sqrt(40), 6.018149928};
  for (int fold = 0; const double expected : of_two_and_six) CHECK(folds(fold++, 0) == Approx(expected));
  const float of_nothing[]{0, 1, -infinity, infinity};
  for (int fold = 0; const float expected : of_nothing) CHECK(folds(fold++, 2) == expected);
  CHECK(std::isnan(folds(4, 2)));
  CHECK(identical(positions, Tensor<weft::Index, 2, 3>{{2, 1, -1}, {1, 1, -1}}));
  CHECK(identical(truths, Tensor<bool, 2, 3>{{true, false, false}, {true, false, true}}));
  CHECK(weights.values(0, 1) == Approx(0.01798621));
  CHECK(identical(weights.mask, x.mask));

  const M<int, 4> whole_numbers{{1, 2, 3, 5}, {false, true, false, true}};
  CHECK(identical(std::tuple{mean(whole_numbers), min(whole_numbers)}, std::tuple{3.5, 2}));
}

TEST_CASE("matmul counts hidden entries as zero") {
  const M<float, dyn, 2> a{{{1, not_a_number}, {infinity, 4}, {5, 6}}, {{true, false}, {false, true}, {true, true}}};
  const auto [product, gram, slopes] = weft::compile([](auto m, auto w) {
    return std::tuple{matmul(m, w), matmul(transpose(m), m),
                      weft::grad<0, 1>([](auto x, auto y) { return sum(matmul(x, y)); })(m, w)};
  })(a, Tensor<float, 2, 1>{{1}, {10}});
  CHECK(identical(product, Tensor<float, 3, 1>{{1}, {40}, {65}}));
  CHECK(identical(gram, Tensor<float, 2, 2>{{26, 30}, {30, 52}}));
  CHECK(identical(std::get<0>(slopes).values, Tensor<float, 3, 2>{{1, 0}, {0, 10}, {1, 10}}));
  CHECK(identical(std::get<1>(slopes), Tensor<float, 2, 1>{{6}, {10}}));
}

TEST_CASE("a hidden NaN, infinity or zero reaches no gradient") {
  constexpr auto loss = [](auto m, auto w, auto k) { return sum(sqrt(m * w) * k) + variance(m) + mean(log(m)); };
  const M<float, dyn> x{{1, not_a_number, 4, infinity, 0, -1}, {true, false, true, false, false, false}};
  const auto [value, slopes] = weft::value_and_grad<0, 1, 2>(loss)(x, Tensor<float>(4), 3.0);
  CHECK(value.item() == Approx(18 + 2.25 + std::log(2)));
  CHECK(identical(std::get<0>(slopes).values, Floats{3 - 1.5F + 0.5F, 0, 1.5F + 1.5F + 0.125F, 0, 0, 0}));
  CHECK(std::get<1>(slopes).item() == 2.25F);
  CHECK(std::get<2>(slopes).item() == 6);

  constexpr auto cubes = [](auto w, auto m) { return sum(square(m * w) * w); };
  CHECK(weft::grad(weft::grad(cubes))(Tensor<float>(2), x).item() == 6 * 2 * 17);
}

TEST_CASE("a function over Masked has the plan of one over two bare tensors") {
  constexpr auto wrapped = weft::compile([](auto x, auto y, auto w) {
    const auto z = tanh(x * w + 1) * y;
    return std::tuple{z, weft::sum<1>(z)};
  });
  constexpr auto bare = weft::compile([](auto x, auto x_mask, auto y, auto y_mask, auto w) {
    const auto z = tanh(x * w + 1) * y;
    const auto mask = x_mask && y_mask;
    return std::tuple{z, mask, weft::sum<1>(where(mask, z, 0))};
  });
  constexpr Masked<weft::Spec<float, dyn, 16>, weft::Spec<bool, dyn, 16>> m;
  constexpr weft::Spec<float, 16> w;
  CHECK(wrapped.get_compiler_ir(m, m, w)(weft::Stage::plan) ==
        bare.get_compiler_ir(m.values, m.mask, m.values, m.mask, w)(weft::Stage::plan));
}

TEST_CASE("shapes that do not fit are errors that name the cause") {
  const M<float, dyn> three{{1, 2, 3}, {true, true, false}};
  const M<float, dyn> two{{1, 2}, {true, true}};
  const M<float, dyn> broken{three.values, two.mask};
  constexpr auto plus = weft::compile([](auto a, auto b) { return a + b; });
  CHECK_ERROR(plus(three, two), "add: shapes (3) and (2)");
  CHECK_ERROR(plus(three, broken), "Masked: the values have shape (3), but the mask has (2)");
  CHECK_ERROR(abs(broken), "Masked: the values have shape (3)");
}

TEST_CASE("control flow carries masked values") {
  const M<float, 3> a{{1, 2, 3}, {true, false, true}};
  const M<float, 4> b{{22, 33, 108, 55}, {true, true, true, false}};
  constexpr auto choose = [](auto p, auto x, auto y) { return weft::cond(p, [&] { return x; }, [&] { return y; }); };
  static_assert(std::is_same_v<decltype(weft::compile(choose)(true, a, b)), M<float, dyn>>);
  CHECK(printed(weft::compile(choose)(true, a, b)) == "[1.0, _, 3.0]");
  CHECK(printed(weft::compile(choose)(false, a, b)) == "[22.0, 33.0, 108.0, _]");
  CHECK(printed(choose(false, a, b)) == "[22.0, 33.0, 108.0, _]");

  const auto [iterations, grown] = weft::while_loop(
      [](auto state) { return state.first < 10; },
      [](auto state) { return std::pair{state.first + 1, state.second + (3.0 / 7)}; }, std::pair{0, b});
  CHECK(identical(grown, M<float, 4>{{26.285717F, 37.285698F, 112.285736F, 59.285698F}, b.mask}));

  constexpr auto shift = weft::compile([](auto x, auto p) {
    const auto m = weft::cond(p, [&] { return Masked{x, x < 0}; }, [&] { return Masked{x, x > 0}; });
    return weft::for_range(where(p, 5, 7), m, [](auto /*i*/, auto state) { return state + 0.5; });
  });
  CHECK(identical(shift(Floats{1, -2, 3}, true), M<float, 3>{{3.5, 0.5, 5.5}, {false, true, false}}));
  CHECK(printed(shift(Floats{1, -2, 3}, false)) == "[4.5, _, 6.5]");
}
