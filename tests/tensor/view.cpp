#include "weft/tensor/view.hpp"

#include <array>
#include <cstddef>
#include <list>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/test.hpp"
#include "weft/tensor/tensor.hpp"

namespace {

using weft::dyn, weft::Index, weft::StridedView, weft::Tensor, weft::View, weft::view, weft::test::printed;

template <class X>
concept CanView = requires { view(std::declval<X>()); };
template <class X, class Expected>
constexpr bool views_as = std::is_same_v<decltype(view(std::declval<X>())), Expected>;

struct ColumnMajor {
  const int* elements;
  std::size_t rows;

  static constexpr std::size_t rank() { return 2; }
  static constexpr std::size_t static_extent(std::size_t axis) { return axis == 0 ? std::dynamic_extent : 3; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return axis == 0 ? rows : 3; }
  [[nodiscard]] std::size_t stride(std::size_t axis) const { return axis == 0 ? 1 : rows; }
  [[nodiscard]] const int* const& data_handle() const { return elements; }
};

static_assert(views_as<Tensor<int, dyn, 2>&, View<int, dyn, 2>> && views_as<const Tensor<int>&, View<const int>>);
static_assert(views_as<std::vector<float>&, View<float, dyn>> && views_as<std::array<int, 2>&, View<int, 2>>);
static_assert(views_as<std::span<const int, 4>, View<const int, 4>> && views_as<std::span<int>, View<int, dyn>>);
static_assert(views_as<int (&)[3], View<int, 3>> && views_as<int*, View<int>>);
static_assert(views_as<ColumnMajor, StridedView<const int, dyn, 3>> && views_as<View<int, 2>, View<int, 2>>);
static_assert(!CanView<Tensor<int, 2>> && !CanView<const Tensor<int, dyn>> && !CanView<std::vector<int>>);
static_assert(!CanView<std::list<int>&> && !CanView<std::vector<bool>&>);

static_assert(std::is_convertible_v<View<int, 2>, View<const int, dyn>>);
static_assert(std::is_convertible_v<Tensor<int, 2>&, StridedView<int, 2>>);
static_assert(!std::is_constructible_v<View<int, 2>, View<const int, 2>>);
static_assert(!std::is_constructible_v<View<int, 2>, StridedView<int, 2>>);
static_assert(!std::is_constructible_v<View<const int, 2>, Tensor<int, 2>>);

}  // namespace

TEST_CASE("a view reads and writes its owner's elements, and = rebinds it") {
  std::vector data{0, 1, 2, 3, 4, 5};
  auto rows = view<dyn, 3>(data.data(), 2, 3);
  rows(1, 0) = 9;
  rows = view<1, 3>(data.data() + 2);
  CHECK(printed(rows) == "[[2 9 4]]");
  CHECK(printed(view(data)) == "[0 1 2 9 4 5]");
}

TEST_CASE("strides transpose, reverse and repeat") {
  const int data[]{1, 4, 2, 5, 3, 6};
  const std::size_t n = 2;
  CHECK(printed(view<dyn, 3>(data, {n, 3}, {1, n})) == "[[1 2 3]\n [4 5 6]]");
  CHECK(printed(Tensor(view(ColumnMajor{data, 2}))) == "[[1 2 3]\n [4 5 6]]");
  CHECK(printed(Tensor(view<2, 3>(data + 4, {2, 3}, {0, -2}))) == "[[3 2 1]\n [3 2 1]]");
  CHECK(StridedView<const int, dyn, dyn>(view<2, 3>(data))(1, 0) == 5);
  CHECK(StridedView<const int>(view(&data[1])).item() == 4);
}

TEST_CASE("impossible views are refused") {
  int data[6]{};
  int* const null = nullptr;
  CHECK_ERROR((view<dyn, 3>(data, 3, 2)), "view", "(3, 2)", "(dyn, 3)");
  CHECK_ERROR(view<dyn>(data, -1), "view", "negative");
  CHECK_ERROR(view<dyn>(null, 1), "view", "null");
  CHECK_ERROR(view<dyn>(data, {4}, {Index{1} << 60}), "view", "strides");
  CHECK_ERROR((View<int, 5>(view<dyn>(data, 6))), "view", "(6)", "(5)");
  CHECK(view<dyn>(null, 0).size() == 0);
}

TEMPLATE_TEST_CASE("assigning a tensor a view of itself gives what a copy would", "", (Tensor<int, 2, 2>),
                   (Tensor<int, dyn, dyn>)) {
  TestType a{{1, 2}, {3, 4}};
  const int* const buffer = a.data();
  a = view<2, 2>(a.data(), {2, 2}, {1, 2});
  CHECK(printed(a) == "[[1 3]\n [2 4]]");
  a = view<2, 2>(a.data() + 3, {2, 2}, {-2, -1});
  CHECK(printed(a) == "[[4 2]\n [3 1]]");
  CHECK(a.data() == buffer);
}

TEST_CASE("a tensor can shrink to a view of its own tail") {
  Tensor<int, dyn> a{0, 1, 2, 3};
  a = view<dyn>(a.data() + 1, 3);
  CHECK(printed(a) == "[1 2 3]");
}
