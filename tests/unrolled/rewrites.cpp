// The passes that only the unrolled engine runs, as the C++ compiler runs them.
#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <tuple>

#include "support/kernels.hpp"
#include "support/tensors.hpp"
#include "support/test.hpp"

namespace {

using weft::at, weft::dyn, weft::Index, weft::Tensor;
using weft::test::Elements, weft::test::elements, weft::test::small_numbers;

TEST_CASE("a short loop within a loop is written out") {
  static constexpr auto x25 = [](auto bytes) {
    const auto crc = weft::for_range(extent<0>(bytes), 0xFFFF, [&](auto i, auto start) {
      return weft::for_range(8, start ^ cast<int>(slice(bytes, at(i))), [](auto /*bit*/, auto sum) {
        return where((sum & 1) != 0, (sum >> 1) ^ 0x8408, sum >> 1);
      });
    });
    return crc ^ 0xFFFF;
  };
  // The check value of CRC-16/X-25.
  const Tensor<std::uint8_t, dyn> digits{'1', '2', '3', '4', '5', '6', '7', '8', '9'};
  CHECK(weft::compile(x25)(digits).item() == 0x906E);
  CHECK(weft::compile(x25).get_compiler_ir(digits)(weft::Stage::plan).find("repeat 8") == std::string::npos);
}

TEST_CASE("small vectors that are cut and joined become one kernel") {
  static constexpr auto turn = [](auto state) {
    const auto [a, b] = split<0, 2>(state);
    const auto cross = roll<0>(a, -1) * roll<0>(b, 1) - roll<0>(a, 1) * roll<0>(b, -1);
    return state + concat<0>(cross, a * sum(b));
  };
  STATIC_REQUIRE(weft::test::kernels<weft::Spec<double, 6>>(turn) == 1);
  Tensor<double, 6> state{1, 2, 3, 4, 5, 6};
  weft::compile(turn).into(state, state);
  CHECK(elements(state) == Elements{-2, 8, 0, 19, 35, 51});
}

TEST_CASE("products of tiny matrices join the scalar code beside them") {
  static constexpr auto conjugate = [](auto m, auto x) {
    const auto a = stack<0>(x, x * x, x + 1);
    return matmul(transpose(a), matmul(m, a));
  };
  const Tensor<double, 3, 3> m{{1, 2, 0}, {0, 1, 3}, {4, 0, 1}};
  const Tensor<double, 3> x{1, 2, -1};
  CHECK(elements(weft::compile(conjugate)(m, x)) == Elements{22, 45, -6, 52, 105, -6, 4, 3, 0});
  CHECK(weft::compile(conjugate).get_compiler_ir(m, x)(weft::Stage::plan).find("lanes") == std::string::npos);
}

TEST_CASE("a stencil reads through a pad and a roll, without scratch memory") {
  static constexpr auto around = weft::compile([](auto x) {
    const auto padded = pad<1, 1, 0, 0>(x, 100);
    return slice(padded, weft::upto<-2>()) + slice(padded, weft::from<2>()) + 3 * roll<1>(x, 1);
  });
  for (const Index n : {1, 2, 37}) {
    const auto x = small_numbers<float>(1, n, n);
    auto wanted = x;
    for (Index i = 0; i < n; ++i)
      for (Index j = 0; j < n; ++j)
        wanted(i, j) = (i > 0 ? x(i - 1, j) : 100) + (i < n - 1 ? x(i + 1, j) : 100) + 3 * x(i, (j + n - 1) % n);
    CHECK(elements(around(x)) == elements(wanted));
  }
  const std::string plan = around.get_compiler_ir(weft::Spec<float, dyn, dyn>{})(weft::Stage::plan);
  CHECK(plan.starts_with("2 kernels, no scratch buffers"));
}

TEST_CASE("a stencil that is blocked over time gives what whole passes do") {
  static constexpr auto wave = weft::compile([](auto steps, auto u0, auto v0) {
    return weft::for_range(steps, std::tuple{u0, v0}, [](auto /*step*/, auto state) {
      constexpr auto head = weft::upto<-1>();
      constexpr auto tail = weft::from<1>();
      const auto [u, v] = state;
      const auto new_v = update_slice(v, slice(v, head) + slice(u, tail), head);
      return std::tuple{update_slice(u, slice(u, tail) - slice(new_v, head), tail), new_v};
    });
  });
  constexpr Index n = 10'000;
  auto u = small_numbers<int>(1, n);
  auto v = small_numbers<int>(2, n);
  const auto [new_u, new_v] = wave(15, u, v);
  for (int step = 0; step < 15; ++step)
    for (Index i = 1; i < n; ++i) u(i) -= v(i - 1) += u(i);
  CHECK(elements(new_u) == elements(u));
  CHECK(elements(new_v) == elements(v));
}

TEST_CASE("a loop over independent rows takes a block of them through all its iterations") {
  static constexpr auto mix = weft::compile([](auto steps, auto x) {
    return weft::for_range(steps, x,
                           [&](auto /*step*/, auto s) { return weft::cast<int>(sum<1>(s, weft::keepdims)) - s + x; });
  });
  for (const Index rows : {0, 7, 9001}) {
    const auto x = small_numbers<int>(1, rows, 3);
    auto wanted = x;
    for (Index i = 0; i < rows; ++i) {
      for (int step = 0; step < 4; ++step) {
        const int total = wanted(i, 0) + wanted(i, 1) + wanted(i, 2);
        for (Index j = 0; j < 3; ++j) wanted(i, j) = total - wanted(i, j) + x(i, j);
      }
    }
    CHECK(elements(mix(4, x)) == elements(wanted));
  }
}

TEST_CASE("a result that is too large for the caches is whole, wherever it begins") {
  static constexpr auto count_up = weft::compile([](auto n) { return weft::arange(n); });
  constexpr Index n = weft::detail::least_streamed_bytes / 8 + 5;
  auto memory = Tensor<Index, dyn>::zeros(n + 4);
  count_up.into(weft::view<dyn>(memory.data() + 3, n), n);
  Index wrong = 0;
  for (Index i = 0; i < n + 4; ++i) wrong += memory.data()[i] == (i < 3 || i == n + 3 ? 0 : i - 3) ? 0 : 1;
  CHECK(wrong == 0);
}

TEST_CASE("a product and its transpose read a large matrix block by block") {
  static constexpr auto slope = weft::compile([](auto a, auto x, auto b) {
    const auto residual = matmul(a, x) - b;
    return std::tuple{sum(residual), matmul(residual, a)};
  });
  for (const Index rows : {0, 5, 1111}) {
    constexpr Index columns = 500;
    const auto a = small_numbers<double>(1, rows, columns);
    const auto x = small_numbers<double>(2, columns);
    const auto b = small_numbers<double>(3, rows);
    double total = 0;
    Elements wanted(columns);
    for (Index i = 0; i < rows; ++i) {
      double residual = -b(i);
      for (Index j = 0; j < columns; ++j) residual += a(i, j) * x(j);
      for (Index j = 0; double& each : wanted) each += residual * a(i, j++);
      total += residual;
    }
    const auto [own_total, own] = slope(a, x, b);
    CHECK(own_total.item() == total);
    CHECK(elements(own) == wanted);
    CHECK(slope.get_compiler_ir(a, x, b)(weft::Stage::plan).find("\nfor ") != std::string::npos);
  }
}

/// Compares an op's scalar form with its batches, on every choice of a few telling values.
template <class Op, int Arity, class T>
bool agrees_with_lanes() {
  namespace simd = weft::detail::simd;
  if constexpr (weft::detail::op_accepts<Op, T>() && Op::template takes_scalars<T>) {
    using Limits = std::numeric_limits<T>;
    const std::array values{T(0),
                            T(1),
                            T(-1),
                            T(7),
                            T(8),
                            T(33),
                            T(64),
                            T(-T(0)),
                            T(T(1) / T(3)),
                            Limits::lowest(),
                            Limits::max(),
                            Limits::infinity(),
                            Limits::quiet_NaN()};
    for (const T a : values) {
      for (const T b : values) {
        const auto agree = [](auto... x) {
          const auto own = Op::apply(x...);
          const auto lane = simd::first(simd::apply<Op>(weft::detail::in_lanes(x)...));
          return (own != own && lane != lane) || weft::detail::to_bits(own) == weft::detail::to_bits(lane);
        };
        if constexpr (Arity == 1)
          if (!agree(a)) return false;
        if constexpr (Arity == 2)
          if (!agree(a, b)) return false;
        if constexpr (Arity == 3)
          if (!agree(a, b, T(-1))) return false;
      }
    }
  }
  return true;
}

template <int Arity, class... Ops>
void check_scalar_forms() {
  const auto check = []<class Op>(Op) {
    CAPTURE(Op::name);
    CHECK(agrees_with_lanes<Op, Arity, float>());
    CHECK(agrees_with_lanes<Op, Arity, std::int64_t>());
    CHECK(agrees_with_lanes<Op, Arity, std::int8_t>());
    CHECK(agrees_with_lanes<Op, Arity, std::uint32_t>());
  };
  (check(Ops{}), ...);
}

TEST_CASE("an op's scalar form gives what a lane does") {
  using namespace weft::detail::prim;
  check_scalar_forms<1, Negative, Square, Invert>();
  check_scalar_forms<2, Add, Subtract, Multiply, Divide, Maximum, Minimum, NotEqual, LessEqual, Greater, BitwiseXor,
                     LeftShift, RightShift>();
  check_scalar_forms<3, Fms, Fnma>();
}

}  // namespace
