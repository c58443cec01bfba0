// Views of Eigen's objects and back: their types, and that both sides see the same elements.
#include <type_traits>
#include <utility>

#include "eigen/checked_eigen.hpp"
#include "support/test.hpp"
#include "weft/eigen.hpp"

// After weft's header, which has only declared these types.
#include <unsupported/Eigen/CXX11/Tensor>

using namespace weft;

namespace {

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class X>
concept CanView = requires(X&& x) { weft::view(std::forward<X>(x)); };
template <class X>
concept CanMap = requires(X&& x) { weft::as_eigen(std::forward<X>(x)); };

/// Compares addresses, which covers values, strides and the absence of a copy at once.
template <class Expected, class X>
void check_view(X&& x) {
  const auto viewed = weft::view(x);
  static_assert(std::is_same_v<decltype(viewed), const Expected>);
  const auto back = as_eigen(viewed);
  REQUIRE(viewed.size() == x.size());
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = 0; j < x.cols(); ++j) {
      const auto* const element = &x.coeffRef(i, j);
      if constexpr (Expected::rank == 1) {
        CHECK((&viewed(i + j) == element && &back.coeffRef(i + j) == element));
      } else {
        CHECK((&viewed(i, j) == element && &back.coeffRef(i, j) == element));
      }
    }
  }
}

}  // namespace

TEST_CASE("views of Eigen's matrices keep static sizes and density") {
  Eigen::MatrixXf columns = Eigen::MatrixXf::Zero(4, 5);
  RowMajor rows = columns;
  Eigen::Matrix<float, 2, 3, Eigen::RowMajor> fixed = rows.topLeftCorner<2, 3>();
  Eigen::Array33d array = Eigen::Array33d::Zero();
  Eigen::Vector3i vector = Eigen::Vector3i::Zero();

  check_view<StridedView<float, dyn, dyn>>(columns);
  check_view<View<float, dyn, dyn>>(rows);
  check_view<View<const float, dyn, dyn>>(std::as_const(rows));
  check_view<View<float, 2, 3>>(fixed);
  check_view<StridedView<double, 3, 3>>(array);
  check_view<View<int, 3>>(vector);
  check_view<View<float, dyn, 3>>(fixed.topRows(2));
  check_view<StridedView<float, dyn, dyn>>(rows.block(1, 1, 2, 3));
  check_view<StridedView<float, 2, 2>>(columns.block<2, 2>(1, 2));
  check_view<StridedView<float, dyn, dyn>>(columns.block(1, 1, 2, 3).transpose());
  check_view<View<float, dyn, dyn>>(Eigen::Map<RowMajor>(rows.data(), 2, 7));
  check_view<StridedView<float, dyn, dyn>>(Eigen::Ref<RowMajor>(rows.rightCols(2)));
  check_view<StridedView<float, dyn, dyn>>(Eigen::Map<RowMajor, 0, Eigen::Stride<7, 2>>(rows.data(), 2, 3));
  check_view<View<float, dyn>>(columns.col(2));
  check_view<StridedView<float, dyn>>(columns.row(2));
  check_view<StridedView<float, dyn>>(rows.col(1));
  check_view<StridedView<float, dyn>>(rows.diagonal());
  CHECK(view(std::as_const(columns).topRows(0)).size() == 0);

  static_assert(CanView<Eigen::Map<RowMajor>> && CanView<decltype(rows.row(0))> &&
                CanView<Eigen::Ref<const RowMajor>&>);
  static_assert(!CanView<RowMajor> && !CanView<Eigen::Ref<const RowMajor>> && !CanView<decltype(rows + rows)&>);
  static_assert(CanMap<Tensor<float, 2>&> && CanMap<View<float, 2>> && !CanMap<Tensor<float, 2>>);
}

TEST_CASE("Eigen's tensors are viewed in either storage order") {
  Eigen::Tensor<float, 3> columns(2, 3, 4);
  Eigen::Tensor<float, 3, Eigen::RowMajor> rows(2, 3, 4);
  Eigen::TensorFixedSize<double, Eigen::Sizes<2, 3>> fixed;
  Eigen::Tensor<int, 0> number;
  const Eigen::TensorMap<const Eigen::Tensor<float, 2>> map(columns.data(), 6, 4);
  static_assert(std::is_same_v<decltype(view(rows)), View<float, dyn, dyn, dyn>>);
  static_assert(std::is_same_v<decltype(view(fixed)), StridedView<double, 2, 3>>);
  static_assert(std::is_same_v<decltype(view(map)), StridedView<const float, dyn, dyn>>);
  static_assert(!CanView<decltype(rows)> && CanView<decltype(map)>);
  CHECK(&view(columns)(1, 0, 2) == &columns(1, 0, 2));
  CHECK(&view(rows)(1, 0, 2) == &rows(1, 0, 2));
  CHECK(&view(fixed)(1, 1) == &fixed(1, 1));
  CHECK(view(number).data() == number.data());
  CHECK(&view(map)(4, 1) == &map(4, 1));

  auto ours = Tensor<float, dyn, 3, 4>::zeros(2, 3, 4);
  as_eigen_tensor(ours)(1, 0, 2) = 7;
  CHECK(ours(1, 0, 2) == 7);
  CHECK(as_eigen_tensor(std::as_const(ours)).dimension(2) == 4);
}

TEST_CASE("the 16-bit floats are the same on both sides") {
  Eigen::Matrix<Eigen::half, 2, 1> halves(Eigen::half(1.5F), Eigen::half(-2));
  CHECK(static_cast<float>(view(halves)(0)) == 1.5F);
  const Tensor<bfloat16, 2> brains{0.5F, 3.F};
  CHECK(static_cast<float>(as_eigen(brains)(1)) == 3);
}

TEST_CASE("weft computes on Eigen's memory, and Eigen on weft's") {
  const Eigen::MatrixXd a = Eigen::MatrixXd::Random(101, 37);
  const Eigen::MatrixXd b = Eigen::MatrixXd::Random(40, 30);
  Eigen::MatrixXd c(101, 19);
  assign(view(c), matmul(view(a), view(b.block(2, 3, 37, 19))));
  CHECK(c.isApprox(a * b.block(2, 3, 37, 19), 1e-14));

  const Tensor<double, 2, 3> ours{{1, 2, 3}, {4, 5, 6}};
  const auto backwards = view<2, 3>(&ours(1, 2), {2, 3}, {-3, -1});
  CHECK(as_eigen(backwards) * Eigen::Vector3d(1, 10, 100) == Eigen::Vector2d(456, 123));
}
