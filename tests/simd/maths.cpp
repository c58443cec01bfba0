// The transcendental functions: a quick sweep of their error, and the answers that must be exact.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "support/accuracy.hpp"
#include "support/apply.hpp"
#include "support/test.hpp"

using namespace weft::detail::prim;
using namespace weft::test;

TEMPLATE_TEST_CASE("each function is within its bound, and has C's special values", "[simd]", float, double) {
  if constexpr (has_reference<TestType>) {
    for (const auto& f : functions<TestType>()) {
      const auto worst = measure(f, 2000);
      INFO(f.name << " at " << worst.x << ", " << worst.y);
      CHECK(worst.error <= f.bound);
    }
  }
}

TEMPLATE_TEST_CASE("a lane's result does not depend on its neighbours", "[simd]", float, double) {
  using T = TestType;
  for (const auto& f : functions<T>()) {
    Sampler<T> sample(f);
    int differences = 0;
    for (const T neighbour : special_values<T>()) {
      for (int kind = 0; kind < 5; ++kind) {
        const auto [x, y] = sample();
        std::array<T, weft::test::Batch<T>::size> mixed{};
        mixed.fill(neighbour);
        mixed[1] = x;
        const T among_others = f.apply(weft::test::Batch<T>::load_unaligned(mixed.data()), y).get(1);
        differences += same_number(among_others, f.apply(x, y).get(0)) ? 0 : 1;
      }
    }
    INFO(f.name);
    CHECK(differences == 0);
  }
}

TEMPLATE_TEST_CASE("tanh and erf reach 1 and never pass it", "[simd]", float, double) {
  using T = TestType;
  std::vector<T> xs{static_cast<T>(3.9004288), 100};
  for (T x = 3; x < 21; x += T{0x1p-10}) xs.push_back(x);
  CHECK(std::ranges::max(apply_to_lists<Tanh>(xs)) == 1);
  CHECK(std::ranges::max(apply_to_lists<Erf>(xs)) == 1);
  CHECK(apply_to<Tanh>(T{-100}) == -1);
}

TEMPLATE_TEST_CASE("round answers are exact", "[simd]", float, double) {
  using T = TestType;
  constexpr T inf = std::numeric_limits<T>::infinity();
  constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  CHECK(apply_to_lists<Pow>(std::vector<T>{0, 0, -2, 1, 9, 4}, std::vector<T>{-1, 0, 3, nan, 0.5, -1}) ==
        std::vector<T>{inf, 1, -8, 1, 3, 0.25});
  CHECK(apply_to_lists<Log10>(std::vector<T>{10, 100, 1000, 1e10}) == std::vector<T>{1, 2, 3, 10});
  CHECK(apply_to_lists<Log2>(std::vector<T>{0x1p-140, 8}) == std::vector<T>{-140, 3});
  CHECK(apply_to_lists<Exp2>(std::vector<T>{-140, 3}) == std::vector<T>{0x1p-140, 8});
  CHECK(apply_to_lists<Cbrt>(std::vector<T>{27, -1000}) == std::vector<T>{3, -10});
  CHECK(apply_to<Hypot>(T{3}, T{4}) == 5);
  CHECK(apply_to<Sigmoid>(T{0}) == T{0.5});
  for (const T one : {apply_to<Exp>(T{0}), apply_to<Cos>(T{0}), apply_to<Cosh>(T{0}), apply_to<Erfc>(T{0})}) {
    CHECK(one == 1);
  }

  int inexact = 0;
  for (T base = 2; base < 100; ++base) {
    T power = base;
    for (T n = 1; power < 2 / std::numeric_limits<T>::epsilon(); ++n, power *= base) {
      inexact += apply_to<Pow>(base, n) == power ? 0 : 1;
    }
  }
  CHECK(inexact == 0);
}

TEMPLATE_TEST_CASE("the derivatives of lgamma agree with mpmath", "[simd]", float, double) {
  using T = TestType;
  const double rows[][4] = {
      {0.0009765625, -1024.5756104293407, 1048577.6425893921, -2147483650.3977838},
      {0.5, -1.9635100260214235, 4.934802200544679, -16.82879664423432},
      {1, -0.5772156649015329, 1.6449340668482264, -2.4041138063191885},
      {3.25, 1.016990911068179, 0.3597982903095799, -0.12815694713911513},
      {1000, 6.907255195648812, 0.0010005001666666333, -1.0010004999998333e-06},
      {-0.125, 7.195982928452304, 66.00574095792491, 1020.541052766333},
      {-2.5, 1.103156640645243, 9.539246644989124, -0.1082040516417274},
      {-40.375, 5.011833849841145, 11.538497193982694, 30.092938676406945},
  };
  for (const auto& row : rows) {
    const auto x = static_cast<T>(row[0]);
    INFO(x);
    CHECK(ulp_error(apply_to<Digamma>(x), row[1]) < 16);
    CHECK(ulp_error(apply_to<Trigamma>(x), row[2]) < 16);
    CHECK(ulp_error(apply_to<Tetragamma>(x), row[3]) < 16);
  }
}
