// A call that fails leaves the tensors that it reads, and all variables, as they were.
#include <tuple>

#include "support/allocations.hpp"
#include "support/tensors.hpp"
#include "support/test.hpp"

using namespace weft;
using test::elements;

namespace {

using Ids = Tensor<int, dyn>;

Ids ids_with_a_bad_one(Index count) {
  auto ids = Ids::zeros(count);
  ids(count - 2) = 1'000'000;
  return ids;
}

}  // namespace

TEMPLATE_TEST_CASE("a bad index leaves a tensor that the statement reads", "", (Tensor<float, 100>),
                   (Tensor<float, dyn>)) {
  const Tensor<float, dyn> table{1, 2};
  const Index count = TestType::shape_type::is_static ? 100 : 1000;
  const Ids ids = ids_with_a_bad_one(count);
  auto x = TestType::full(7, count);
  CHECK_ERROR(x = x + gather(table, ids), "1000000");
  {
    const auto named = x + gather(table, ids);
    CHECK_ERROR(x = named, "1000000");
  }
  CHECK_ERROR(x += gather(table, ids), "1000000");
  CHECK(elements(x) == test::Elements(static_cast<std::size_t>(count), 7));
}

TEST_CASE("a bad index leaves a variable, even one that is not read") {
  const Variable<float, dyn> v(Tensor<float, dyn>::full(7, 1000));
  CHECK_ERROR(v.assign(gather(Tensor<float, dyn>{1, 2}, ids_with_a_bad_one(1000))), "1000000");
  CHECK(elements(v) == test::Elements(1000, 7));
}

TEST_CASE("updates of a few rows stay in place, and are undone by a later error") {
  constexpr auto step = compile([](auto cache, auto table, auto count, auto row, auto ids, auto picks) {
    cache.assign(update_slice(cache, 5, whole, at(row)));
    table.assign(scatter_add(table, ids, 1));
    count.assign_add(1);
    return gather(slice(cache, at(0)), picks);
  });
  const auto start = test::small_numbers<float>(1, 500, 300);
  const Variable<float, dyn, dyn> cache(start), table(start);
  const Variable<int> count;
  const Ids good{3, -1, 3};
  CHECK_ERROR(step(cache, table, count, 2, good, Ids{0, 300}), "300");
  CHECK_ERROR(step(cache, table, count, 2, Ids{3, 4, 500}, good), "500");
  CHECK((identical(cache.read(), start) && identical(table.read(), start) && count.item() == 0));

  CHECK(test::allocations_in([&] { step(cache, table, count, 2, good, good); }).bytes < 20'000);
  CHECK((cache(499, 2) == 5 && table(3, 9) == start(3, 9) + 2 && table(499, 0) == start(499, 0) + 1));
}

TEST_CASE("a scatter in place looks at its indices first") {
  auto x = Tensor<float, dyn>::zeros(100'000);
  const Ids bad = ids_with_a_bad_one(100);
  CHECK(test::allocations_in([&] { CHECK_ERROR(x = scatter_add(x, bad, 1), "1000000"); }).bytes < 10'000);
  CHECK_ERROR(x = scatter_add(x, bad + 1, 1), "1000001");
  CHECK((x(0) == 0 && x(1) == 0));
}

TEST_CASE("a result that turns out not to fit its destination leaves the variables") {
  constexpr auto head = compile([](auto v, auto n) {
    v.assign_add(1);
    return slice(v, range(0, sum(n)));
  });
  const Variable<float, dyn> v(Tensor<float, dyn>::zeros(1000));
  float two[2]{};
  CHECK_ERROR(head.into(view(two), v, Ids{1, 2}), "does not fit");
  CHECK(v(0) == 0);
}
