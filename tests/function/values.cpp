// An expression means the values that its tensors had when it was built, and a slice writes to the tensor itself.
// Each expected value is NumPy's. Every case runs on a small, a large and a dyn tensor.
#include <functional>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "support/allocations.hpp"
#include "support/tensors.hpp"
#include "support/test.hpp"

using namespace weft;
using test::Elements;
using test::elements;

namespace {

using SmallSquare = Tensor<int, 3, 3>;
using LargeSquare = Tensor<int, 17, 17>;
using AnySquare = Tensor<int, dyn, dyn>;

template <class Square>
Square square_of(int value) {
  const Index side = Square::shape_type::is_static ? Square().extent(0) : 3;
  return Square::full(value, side, side);
}

}  // namespace

#define FOR_EACH_SIZE(name) TEMPLATE_TEST_CASE(name, "", SmallSquare, LargeSquare, AnySquare)

FOR_EACH_SIZE("no kind of write changes an expression, and none moves the tensor") {
  using Square = TestType;
  using Window = decltype(view(std::declval<Square&>()));
  const std::function<void(Square&, Window)> writes[]{
      [](Square& x, Window) { x(0, 0) = 9; },
      [](Square& x, Window) { *x.data() = 9; },
      [](Square& x, Window) { *x.begin() = 9; },
      [](Square& x, Window) { x = square_of<Square>(9); },
      [](Square& x, Window) { x = static_cast<const Square&>(square_of<Square>(9)); },
      [](Square& x, Window) { x = x + 5; },
      [](Square& x, Window) { x += 5; },
      [](Square& x, Window) { slice(x, at(0)) += 5; },
      [](Square&, Window earlier) { earlier(0, 0) = 9; },
      [](Square&, Window earlier) { earlier += 5; },
  };
  for (const auto& write : writes) {
    Square x = square_of<Square>(4);
    const Window window = view(x);
    const auto whole_sum = x + 5;
    const auto row = slice(std::as_const(x), at(0));
    write(x, window);
    CHECK((eval(whole_sum)(0, 0) == 9 && eval(row)(0) == 4));
    CHECK((std::as_const(x)(0, 0) == 9 && std::as_const(x).data() == window.data()));
  }
}

FOR_EACH_SIZE("an expression on a view follows the tensor, and a named one can be assigned to it twice") {
  auto x = square_of<TestType>(1);
  const auto following = view(x) + 5;
  const auto fixed = x + 5;
  x = fixed;
  x = fixed;
  CHECK((x(1, 1) == 6 && eval(following)(1, 1) == 11));
}

FOR_EACH_SIZE("named slices write to the tensor itself, and show what they wrote") {
  auto x = square_of<TestType>(0);
  auto top = slice(x, at(0));
  const auto left = slice(transpose(x), at(0));
  x(0, 1) = 10;
  CHECK(eval(top)(1) == 0);
  top += 1;
  left += 1;
  assign(top, top + 100);
  CHECK((x(0, 0) == 102 && x(0, 1) == 111 && x(1, 0) == 1));
  slice(top, at(2)) += 5;
  CHECK((eval(top)(0) == 102 && eval(top)(2) == 106));

  const auto saved = top;
  top += 1;
  assign(top, saved + 100);
  CHECK(x(0, 0) == 202);
}

FOR_EACH_SIZE("a slice follows its tensor through moves, and has its own elements once that is gone") {
  std::vector<TestType> list{square_of<TestType>(1)};
  auto top = slice(list[0], at(0));
  list.resize(100, square_of<TestType>(50));
  std::swap(list[0], list[1]);
  top += 1;
  CHECK((list[0](0, 0) == 50 && list[1](0, 0) == 2));
  list = {};
  top += 1;
  CHECK(eval(top)(0) == 3);
}

FOR_EACH_SIZE("a statement copies nothing for the temporaries in it") {
  auto x = square_of<TestType>(1);
  const auto statements = [&] {
    x = x + 5;
    x += 5;
    auto top = slice(x, at(0));
    top += 1;
    x(0, 0) = slice(top, at(1)).item();
    top += 1;
  };
  statements();
  // Only the element's write finds a holder, `top`.
  CHECK(test::allocations_in(statements).count <= (std::is_same_v<TestType, SmallSquare> ? 0 : 1));
  CHECK(test::allocations_in([&] { x = x + 5; }).count == 0);
}

TEST_CASE("a slice keeps all that it reads, and little else") {
  std::minstd_rand random(1);
  const auto bound = [&] { return static_cast<Index>(random() % 241) - 120; };
  for (int trial = 0; trial < 300; ++trial) {
    auto x = test::small_numbers<int>(2, 3, 5, 100);
    const auto before = x;
    const Index a = bound() / 30, b = bound() / 20, c = bound(), d = bound();
    const auto cut = [&](const auto& of) { return slice(of, range(a, 3), range<-2>(b, a), range(c, d)); };
    const auto first = cut(x);
    const auto second = slice(std::as_const(x), whole, whole, at(c / 2));
    for (int& element : x) element = 99;
    REQUIRE(elements(first) == elements(cut(before)));
    REQUIRE(elements(second) == elements(slice(before, whole, whole, at(c / 2))));
  }
  const detail::Region column = detail::Region::of_box({100, 200}, {0, 7}, {100, 8}, 4);
  CHECK((column.period == 800 && column.from == 28 && column.to == 32));
}

TEST_CASE("any number of old values and of slices can be kept, and let go of in any order") {
  AnySquare x{{0}};
  std::vector<decltype(x + 5)> history;
  for (int step = 0; step < 300; ++step) {
    x(0, 0) = step;
    history.push_back(x + 5);
    if (step % 3 == 2) history.erase(history.end() - 2);
  }
  for (std::size_t k = 0; k < history.size(); ++k)
    REQUIRE(eval(history[k])(0, 0) == static_cast<int>((k / 2 * 3) + (k % 2 * 2) + 5));

  std::vector<SmallSquare> many(5000);
  std::vector<decltype(slice(many[0], at(0)))> tops;
  for (SmallSquare& each : many) tops.push_back(slice(each, at(0)));
  many.resize(20000);
  for (auto& top : tops) top += 1;
  CHECK((many[0](0, 0) == 1 && many[4999](0, 2) == 1 && many[5000](0, 0) == 0));
}

// NOLINTBEGIN(bugprone-use-after-move): that is the subject.
TEST_CASE("a large static tensor that was moved from can be refilled, but not read") {
  auto x = square_of<LargeSquare>(1);
  const LargeSquare taken = std::move(x);
  CHECK_ERROR(std::as_const(x)(0, 0), "moved");
  CHECK_ERROR(x + 5, "moved");
  x(16, 16) = 2;
  CHECK((taken(16, 16) == 1 && x(16, 16) == 2 && x(0, 0) == 0));
}
// NOLINTEND(bugprone-use-after-move)
