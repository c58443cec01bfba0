#include "weft/tensor/tensor.hpp"

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/test.hpp"
#include "weft/tensor/snapshot.hpp"
#include "weft/tensor/spec.hpp"
#include "weft/tensor/view.hpp"

namespace {

using weft::dyn, weft::Index, weft::Tensor, weft::test::printed;
using Matrix = Tensor<int, dyn, dyn>;
using Large = Tensor<int, 1000>;

static_assert(sizeof(Tensor<float, 16, 16>) == 1024 && sizeof(Tensor<float, 3>) == 3 * sizeof(float));
static_assert(sizeof(Tensor<bool, 5>) == 5 && sizeof(Large) == sizeof(void*));
static_assert(std::is_nothrow_move_constructible_v<Matrix> && std::is_nothrow_move_assignable_v<Matrix>);
static_assert(std::is_empty_v<weft::Spec<float, dyn, 4>>);
static_assert(!std::is_constructible_v<Tensor<int, dyn>, int> && !std::is_constructible_v<Matrix, int, int>);
static_assert(!std::is_constructible_v<Tensor<int, 3>, Tensor<int, 2>>);
static_assert(!std::is_constructible_v<Tensor<int, 3>, Tensor<float, 3>>);

template <auto Table>
constexpr int corner = Table(1, 2);
static_assert(corner<Tensor<int, 2, 3>{{1, 2, 3}, {4, 5, 6}}> == 6);
static_assert(Tensor<int, 2>::full(7)(1) == 7 && Tensor<int, 2>()(1) == 0 && Tensor<int, 0, 2>().size() == 0);

struct Sevens {
  using value_type = int;
  using shape_type = weft::detail::Shape<1000>;
  [[maybe_unused]] static constexpr bool detail_is_lazy = true;
};

}  // namespace

template <>
struct weft::detail::Evaluator<Sevens> {
  static void into(Large& out, Sevens /*lazy*/) {
    for (int& element : out) element = 7;
  }
};

TEST_CASE("braces give a tensor its elements and its dyn extents") {
  const Tensor<float> number = 2.F;
  CHECK(number.item() == 2);
  CHECK(printed(Tensor<int, 1>{1}) == "[1]");
  CHECK(printed(Tensor<int, dyn>{1, 2}) == "[1 2]");
  CHECK(printed(Tensor<float, 2, 1>{{1}, {2}}) == "[[1.]\n [2.]]");
  CHECK(printed(Tensor<int, 1, 1, 1, 1, 1, 1, 1, dyn>{{{{{{{{1, 2}}}}}}}}) == "[[[[[[[[1 2]]]]]]]]");

  const Tensor<int, dyn, 3> a{{1, 2, 3}, {4, 5, 6}};
  CHECK((a.extent(0) == 2 && a.extent(-1) == 3 && a.stride(0) == 3 && a.stride(1) == 1 && a.size() == 6));
  CHECK(std::vector(a.begin(), a.end()) == std::vector{1, 2, 3, 4, 5, 6});
  CHECK(a(1, 0) == 4);
  CHECK(reinterpret_cast<std::uintptr_t>(a.data()) % 64 == 0);
  CHECK(Matrix{{}, {}}.extent(0) == 2);
}

TEST_CASE("a row of the wrong length is refused") {
  CHECK_ERROR((Tensor<int, 3>{1, 2}), "Tensor", "(2)", "(3)");
  CHECK_ERROR((Tensor<int, 2, 2>{{1, 2}, {3}}), "length 1", "axis 1", "extent 2");
  CHECK_ERROR((Matrix{{1, 2}, {3, 4, 5}}), "length 3", "axis 1", "extent 2");
  CHECK_ERROR((Matrix{{}, {3}}), "length 1", "extent 0");
}

TEST_CASE("zeros and full take every extent and refuse impossible ones") {
  CHECK(printed(Tensor<int, dyn, 2>::zeros(std::size_t{1}, 2)) == "[[0 0]]");
  CHECK(printed(Tensor<bool, dyn>::full(true, 2)) == "[ True  True]");
  CHECK(Large()(999) == 0);
  CHECK(Matrix().size() == 0);
  CHECK_ERROR((Tensor<int, dyn, 3>::zeros(2, 4)), "zeros", "(2, 4)", "(dyn, 3)");
  CHECK_ERROR((Tensor<int, 3>::full(1, 4)), "full", "(4)", "(3)");
  CHECK_ERROR(Matrix::zeros(-1, 2), "zeros", "negative");
  CHECK_ERROR(Matrix::zeros(Index{1} << 31, Index{1} << 31), "zeros", "too large");
}

TEST_CASE("an index or an axis out of range is an error") {
  const auto a = Matrix::zeros(2, 3);
  CHECK_ERROR(a(0, 3), "index 3", "axis 1", "extent 3");
  CHECK_ERROR(a(-1, 0), "index -1", "axis 0");
  CHECK_ERROR(a.extent(2), "extent", "axis 2", "rank 2");
  CHECK_ERROR(a.stride(-3), "stride", "axis -3");
}

TEST_CASE("copies are deep, and assigning the same shape keeps the buffer") {
  Matrix a{{1, 2}, {3, 4}};
  const int* const buffer = a.data();
  Matrix b = a;
  b(0, 0) = 9;
  CHECK(a(0, 0) == 1);
  a = b;
  CHECK((a(0, 0) == 9 && a.data() == buffer));
  a = Matrix::full(5, 2, 2);
  CHECK((a(1, 1) == 5 && a.data() == buffer));
  a = Tensor<int, 2, 2>::full(6);
  CHECK((a(1, 1) == 6 && a.data() == buffer));
  std::swap(a, b);
  CHECK((a(0, 0) == 9 && b.data() == buffer));
  a = {{1, 2, 3, 4}};
  CHECK(printed(a) == "[[1 2 3 4]]");
}

TEST_CASE("converting to static extents checks them, and a refusal changes nothing") {
  const Matrix a{{1, 2, 3}};
  const Tensor<int, 1, 3> fits = a;
  CHECK(fits(0, 2) == 3);
  Tensor<int, dyn, 2> target{{7, 8}};
  CHECK_ERROR(target = a, "(1, 3)", "(dyn, 2)");
  CHECK(printed(target) == "[[7 8]]");
}

// NOLINTBEGIN(bugprone-use-after-move): that is the subject.
TEST_CASE("a moved-from tensor can be used again") {
  Matrix a{{1, 2}};
  const Matrix b = std::move(a);
  CHECK((a.size() == 0 && printed(a) == "[]"));
  a = b;
  CHECK(a(0, 1) == 2);

  Large large;
  const Large first = std::move(large);
  large = Sevens{};
  const Large second = std::move(large);
  large = weft::view(second);
  CHECK((first(999) == 0 && large(999) == 7));
}

TEST_CASE("a snapshot keeps the buffer alive without copying it") {
  Matrix a{{1, 2}};
  const auto kept = weft::detail::keep(a);
  CHECK(kept.data() == std::as_const(a).data());
  a = Matrix{{3}};
  const auto taken = weft::detail::keep(std::move(a));
  a = Matrix{{4}};
  CHECK((printed(Matrix(kept)) == "[[1 2]]" && taken(0, 0) == 3));
}
// NOLINTEND(bugprone-use-after-move)

TEST_CASE("a tensor deduces its type from a lazy value or a view") {
  const Tensor evaluated = Sevens{};
  const Tensor copied = weft::view<dyn, 2>(evaluated.data(), 1, 2);
  static_assert(std::is_same_v<decltype(evaluated), const Large>);
  static_assert(std::is_same_v<decltype(copied), const Tensor<int, dyn, 2>>);
  CHECK(printed(copied) == "[[7 7]]");
}

TEST_CASE("a spec prints its element type and extents") {
  CHECK(printed(weft::Spec<float, dyn, 4>{}) == "float32[dyn, 4]");
  CHECK(printed(weft::Spec<bool>{}) == "bool[]");
}
