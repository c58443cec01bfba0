// Assignment through views and slices, and between sides that overlap.
#include <vector>

#include "support/tensors.hpp"
#include "support/test.hpp"

using namespace weft;
using test::Elements;
using test::elements;

TEMPLATE_TEST_CASE("overlapping slices give what a copy would", "", (Tensor<int, 4>), (Tensor<int, dyn>)) {
  TestType a{0, 1, 2, 3};
  assign(slice(a, from<1>()), slice(a, upto<-1>()));
  CHECK(elements(a) == Elements{0, 0, 1, 2});
  a = slice(a, every<-1>());
  CHECK(elements(a) == Elements{2, 1, 0, 0});
}

TEST_CASE("a named slice of a small tensor sees what was assigned through it") {
  Tensor<int, 4> a{1, 2, 3, 4};
  auto tail = slice(a, from<2>());
  tail *= 10;
  tail *= 10;
  CHECK(elements(a) == Elements{1, 2, 300, 400});
}

TEST_CASE("the bounds of a destination may be computed") {
  Tensor<int, dyn> a{1, 2, 9, 4};
  assign(slice(a, at(argmax(a))), 0);
  CHECK(elements(a) == Elements{1, 2, 0, 4});
  CHECK_ERROR(assign(slice(a, at(sum(a))), 0), "index 7");
}

TEST_CASE("assign broadcasts its source") {
  Tensor<int, 3, 3> m{{0, 1, 2}, {3, 4, 5}, {6, 7, 8}};
  assign(slice(m, whole, range<0, 2>()), slice(m, whole, range<2, 3>()));
  const Elements filled{2, 2, 2, 5, 5, 5, 8, 8, 8};
  CHECK(elements(m) == filled);
  CHECK_ERROR(assign(slice(m, whole, range(0, 2)), slice(m, whole, at<2>())), "assign", "(3)", "(3, 2)");
  CHECK_ERROR(assign(slice(m, at(3)), 0), "slice", "index 3", "(3, 3)");
  CHECK(elements(m) == filled);
}

TEST_CASE("a tensor can be assigned its own transpose, whether or not that changes its shape") {
  for (const Index rows : {40, 37}) {
    auto x = test::small_numbers<float>(1, rows, 40);
    const auto before = x;
    const float* const memory = x.data();
    x = transpose(x);
    CHECK((x.data() == memory) == (rows == 40));
    CHECK(elements(x) == elements(view<dyn, dyn>(before.data(), {40, rows}, {1, 40})));
  }
}

TEST_CASE("views of one buffer may overlap in part") {
  std::vector<float> memory(100);
  for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = static_cast<float>(i);
  assign(view<dyn>(&memory[3], 97), view<dyn>(memory.data(), 97) * 2);
  for (std::size_t i = 3; i < memory.size(); ++i) REQUIRE(memory[i] == static_cast<float>(2 * (i - 3)));
}

TEST_CASE("assign writes only the elements of a strided view") {
  std::vector<float> memory(40, 1);
  const auto odd_backwards = view<dyn>(&memory[39], {20}, {-2});
  assign(odd_backwards, odd_backwards + cast<float>(Tensor<int, dyn>::full(4, 20)));
  for (std::size_t i = 0; i < memory.size(); ++i) REQUIRE(memory[i] == (i % 2 == 1 ? 5 : 1));
}
