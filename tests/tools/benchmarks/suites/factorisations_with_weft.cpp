// NPBench's factorisations and triangular kernels, in weft. They follow its NumPy loops.
#include "tools/benchmarks/suites/contender.hpp"

namespace weft::bench {
namespace {

constexpr auto cholesky = [](auto matrix) {
  return for_range(extent<0>(matrix), matrix, [](auto i, auto state) {
    const auto b = for_range(i, state, [&](auto j, auto a) {
      const auto rest = slice(a, at(i), at(j)) - sum(slice(a, at(i), range(0, j)) * slice(a, at(j), range(0, j)));
      return update_slice(a, rest / slice(a, at(j), at(j)), at(i), at(j));
    });
    return update_slice(b, sqrt(slice(b, at(i), at(i)) - sum(square(slice(b, at(i), range(0, i))))), at(i), at(i));
  });
};

constexpr auto lu = [](auto matrix) {
  const auto n = extent<0>(matrix);
  return for_range(n, matrix, [&](auto i, auto state) {
    const auto rest = [&](auto a, auto j, auto count) {
      return slice(a, at(i), at(j)) - sum(slice(a, at(i), range(0, count)) * slice(a, range(0, count), at(j)));
    };
    const auto lower = for_range(i, state, [&](auto j, auto a) {
      return update_slice(a, rest(a, j, j) / slice(a, at(j), at(j)), at(i), at(j));
    });
    return for_range(n - i, lower,
                     [&](auto k, auto a) { return update_slice(a, rest(a, i + k, i), at(i), at(i + k)); });
  });
};

constexpr auto gramschmidt = [](auto matrix) {
  const auto n = extent<1>(matrix);
  const auto [_, orthonormal, triangle] =
      for_range(n, std::tuple{matrix, zeros_like(matrix), zeros<double, dyn, dyn>(n, n)}, [&](auto k, auto state) {
        auto [a, q, r] = state;
        const auto length = norm(slice(a, whole, at(k)));
        const auto unit = slice(a, whole, at(k)) / length;
        const auto shares = matmul(unit, slice(a, whole, range(k + 1, n)));
        r = update_slice(update_slice(r, length, at(k), at(k)), shares, at(k), range(k + 1, n));
        q = update_slice(q, unit, whole, at(k));
        a = update_slice(a, slice(a, whole, range(k + 1, n)) - expand_dims<1>(unit) * shares, whole, range(k + 1, n));
        return std::tuple{a, q, r};
      });
  return std::tuple{orthonormal, triangle};
};

constexpr auto trisolv = [](auto l, auto b) {
  return for_range(extent<0>(b), zeros_like(b), [&](auto i, auto x) {
    const auto rest = slice(b, at(i)) - sum(slice(l, at(i), range(0, i)) * slice(x, range(0, i)));
    return update_slice(x, rest / slice(l, at(i), at(i)), at(i));
  });
};

constexpr auto trmm = [](auto a, auto matrix) {
  const auto n = extent<0>(matrix);
  return 1.5 * for_range(n, matrix, [&](auto i, auto b) {
           return update_slice(b, slice(b, at(i)) + matmul(slice(a, range(i + 1, n), at(i)), slice(b, range(i + 1, n))),
                               at(i));
         });
};

constexpr auto durbin = [](auto r) {
  const auto first = -slice(r, at<0>());
  const auto start = std::tuple{update_slice(zeros_like(r), first, at<0>()), first, 1.0};
  return std::get<0>(for_range(extent<0>(r) - 1, start, [&](auto step, auto state) {
    auto [y, alpha, beta] = state;
    const auto k = step + 1;
    const auto known = slice(y, range(0, k));
    beta = beta * (1 - alpha * alpha);
    alpha = -(slice(r, at(k)) + sum(flip<0>(slice(r, range(0, k))) * known)) / beta;
    return std::tuple{update_slice(update_slice(y, known + alpha * flip<0>(known), range(0, k)), alpha, at(k)), alpha,
                      beta};
  }));
};

const bool entered[]{
    enter_kernel("cholesky", cholesky, Takes<Matrix>{}, Gives<Matrix>{}),
    enter_kernel("lu", lu, Takes<Matrix>{}, Gives<Matrix>{}),
    enter_kernel("gramschmidt", gramschmidt, Takes<Matrix>{}, Gives<Matrix, Matrix>{}),
    enter_kernel("trisolv", trisolv, Takes<Matrix, Vector>{}, Gives<Vector>{}),
    enter_kernel("trmm", trmm, Takes<Matrix, Matrix>{}, Gives<Matrix>{}),
    enter_kernel("durbin", durbin, Takes<Vector>{}, Gives<Vector>{}),
};

}  // namespace
}  // namespace weft::bench
