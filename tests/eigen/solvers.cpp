// The solvers on matrices of several tiles, where Eigen's own decompositions are the reference, and without the heap.
// tests/ops/linalg.cpp compares them with NumPy.
#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "eigen/checked_eigen.hpp"
#include "support/test.hpp"
#include "weft/eigen.hpp"

using namespace weft;

TEST_CASE("the solvers agree with Eigen's across tile edges, and never allocate") {
  constexpr auto all = compile(
      [](auto a, auto b, auto positive) { return std::tuple{solve(a, b), inverse(a), det(a), cholesky(positive)}; });
  for (const Index n : {1, 63, 64, 65, 150}) {
    INFO(n);
    const Eigen::MatrixXd a = Eigen::MatrixXd::Random(n, n);
    const Eigen::MatrixXd b = Eigen::MatrixXd::Random(n, 70);
    const Eigen::MatrixXd positive = a * a.transpose() + Eigen::MatrixXd::Identity(n, n);
    Eigen::internal::set_is_malloc_allowed(false);
    const auto [x, inverted, determinant, factor] = all(view(a), view(b), view(positive));
    Eigen::internal::set_is_malloc_allowed(true);
    CHECK((a * as_eigen(x)).isApprox(b, 1e-11));
    CHECK((a * as_eigen(inverted)).isIdentity(1e-10));
    CHECK(determinant.item() == Approx(a.determinant()).epsilon(1e-10));
    CHECK(as_eigen(factor).isLowerTriangular(0));
    CHECK((as_eigen(factor) * as_eigen(factor).transpose()).isApprox(positive, 1e-13));
  }

  Eigen::MatrixXd late = Eigen::MatrixXd::Identity(70, 70);
  late(69, 69) = 0;
  const Eigen::MatrixXd fine = Eigen::MatrixXd::Identity(70, 70);
  CHECK_ERROR(all(view(std::as_const(late)), view(fine), view(fine)), "the matrix of shape (70, 70) is singular");
  CHECK_ERROR(all(view(fine), view(fine), view(std::as_const(late))), "cholesky", "not positive definite");
}

TEST_CASE("the solvers' gradients agree with central differences") {
  constexpr auto f = compile(value_and_grad([](auto a) {
    const auto positive = matmul(a, transpose<0, 2, 1>(a));
    const auto shared = slice(a, at<0>(), whole, upto<2>());
    return sum(sin(solve(a, shared))) + sum(sin(inverse(a) + a)) + sum(sin(det(a))) + sum(sin(cholesky(positive) + a));
  }));
  const Tensor<double, 2, 3, 3> a{{{0.1, 2, 0.3}, {1.5, 0.2, -0.4}, {0.3, 0.6, 1}},
                                  {{1, 0.5, 0}, {-0.2, 0.1, 1}, {0.4, -2, 0.7}}};
  const auto slopes = f(a).second;
  for (Index i = 0; i < a.size(); ++i) {
    const auto moved = [&](double by) {
      auto point = a;
      point.data()[i] += by;
      return f(point).first.item();
    };
    CHECK(slopes.data()[i] == Approx((moved(1e-6) - moved(-1e-6)) / 2e-6).epsilon(1e-6).margin(1e-7));
  }
}

namespace {

using Batch = Tensor<double, dyn, dyn, dyn>;

/// With 1 in place of a row and a column, the determinant is their cofactor.
Eigen::MatrixXd with_unit_cross(Eigen::MatrixXd a, Index row, Index column) {
  a.row(row).setZero();
  a.col(column).setZero();
  a(row, column) = 1;
  return a;
}

/// Whole numbers, so that the rank is exact.
Eigen::MatrixXd matrix_of_rank(Index n, Index rank) {
  const auto whole = [](Index rows, Index columns) -> Eigen::MatrixXd {
    return (Eigen::MatrixXd::Random(rows, columns) * 3).array().round();
  };
  return whole(n, rank) * whole(rank, n);
}

}  // namespace

TEST_CASE("the derivatives of det are its minors, at every rank") {
  constexpr auto slope = grad([](auto a) { return sum(det(a)); });
  for (const Index n : {1, 2, 3, 5, 66}) {
    for (Index rank = std::max<Index>(n - 3, 0); rank <= n; ++rank) {
      CAPTURE(n, rank);
      // The second matrix of the batch is NaN, and so must not be read for the first.
      Batch batch = Batch::full(NAN, 2, n, n);
      const Eigen::MatrixXd a = matrix_of_rank(n, rank) / (n > 5 ? 64 : 1);
      assign(slice(batch, at<0>()), view(a));
      // Changing the matrix by its own rounding errors changes a cofactor by less than this.
      const double noise = 1e-9 * std::abs((a + Eigen::MatrixXd::Identity(n, n) / 8).determinant());
      const Batch cofactors = slope(batch);
      const auto curvature = n > 5 ? Tensor<double, dyn, dyn, dyn, dyn, dyn, dyn>() : jacobian(slope)(batch);
      for (Index at = 0; at < n * n; at += n > 5 ? 997 : 1) {
        const Index i = at / n;
        const Index j = at % n;
        const Eigen::MatrixXd crossed = with_unit_cross(a, i, j);
        CHECK(cofactors(0, i, j) == Approx(crossed.determinant()).epsilon(1e-8).margin(noise + 1e-12));
        for (Index other = 0; n <= 5 && other < n * n; ++other) {
          const Index k = other / n;
          const Index l = other % n;
          const double minor = k == i || l == j ? 0 : with_unit_cross(crossed, k, l).determinant();
          CHECK(curvature(0, i, j, 0, k, l) == Approx(minor).margin(1e-9));
          CHECK(curvature(0, i, j, 1, k, l) == 0);
        }
      }
    }
  }
}
