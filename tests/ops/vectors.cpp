// Subscripts, `unstack`, `dot` and `cross`, against NumPy.
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "ops/harness.hpp"

using namespace weft;
using namespace weft::test;

namespace {

constexpr bool trace_subscript(int index) {
  detail::Builder builder;
  const Symbol<float, 2, 3> x(builder.parameter(detail::DType::f32, {2, 3}));
  return x(0, index).detail_value.rank() == 0;
}

template <int Position>
constexpr bool subscript_builds = requires { typename std::bool_constant<trace_subscript(Position)>; };
static_assert(subscript_builds<2> && subscript_builds<-3> && !subscript_builds<3> && !subscript_builds<-4>);

}  // namespace

TEST_CASE("subscripts match NumPy") {
  const auto subscripts = [](auto x, auto i) { return std::tuple{x[1], x[-1][2], x(0, -4), x[i], x(1, i)}; };
  numpy::typed_row<Types<float>, In<dyn, dyn>, int>("subscripts", subscripts);
  numpy::typed_row<Types<float>, In<3, 4>, Spec<int>>("subscripts", subscripts);
}

TEST_CASE("a C++ integer as a subscript leaves only a view") {
  detail::Builder builder;
  const Symbol<float, 3, 4> x(builder.parameter(detail::DType::f32, {3, 4}));
  for (const auto element : {x(2, 1), x(-1, -3), x(std::size_t{2}, std::int8_t{1})}) {
    const detail::Node node = element.detail_value.node();
    REQUIRE(node.kind == detail::Kind::view);
    CHECK(node.operands[0] == x.detail_value.id);
    CHECK(builder.graph.sizes.known(builder.graph.map_of(node).start) == detail::Dims{2, 1});
  }
  CHECK(builder.graph.checks.empty());
}

TEST_CASE("unstack matches NumPy") {
  const auto parts = [](auto x) { return std::tuple_cat(unstack<0, 3>(x), unstack<-1, 4>(x)); };
  numpy::row<Types<float>, In<dyn, dyn>>("unstack", parts);
  numpy::typed_row<Types<float>, In<3, 4>>("unstack", [](auto x) { return std::tuple_cat(unstack(x), unstack<1>(x)); });
}

TEST_CASE("dot and cross match NumPy") {
  const auto dots = [](auto v, auto m, auto b) {
    return std::tuple{dot(v, v),
                      dot(m, v),
                      dot(m, transpose(m)),
                      dot(v, b),
                      dot(m, b),
                      dot(transpose(b), m),
                      dot(transpose<0, 2, 1>(b), b),
                      dot(2, m)};
  };
  numpy::row<Types<std::int64_t, float>, In<dyn>, In<dyn, dyn>, In<dyn, dyn, 4>>("dot", dots);
  const auto crosses = [](auto a, auto b) { return std::tuple{cross(a, b), cross(b, slice(a, at<0>()))}; };
  numpy::row<Types<std::int64_t, half, float>, In<dyn, dyn>, In<3>>("cross", crosses);
}
