// Every elementwise function against NumPy and SciPy, on each element type that it takes.
#include <cstdint>
#include <tuple>

#include "ops/harness.hpp"

namespace {

using namespace weft;
using namespace weft::test;

template <class Prim, int Arity, class... T>
void catalogue_rows(const char* name, const auto& function, Types<T...> /*types*/) {
  const auto one = [&]<class U>(Types<U> type) {
    if constexpr (!detail::op_accepts<Prim, U>())
      return;
    else if constexpr (Arity == 1)
      numpy::row<decltype(type), In<dyn>>(name, function);
    else
      numpy::row<decltype(type), In<dyn>, In<dyn>>(name, function);
  };
  (one(Types<T>{}), ...);
}

}  // namespace

// An op that has no cases in elementwise_cases.py fails here.
TEST_CASE("every op in the catalogue agrees with NumPy", "[numpy]"){
#define WEFT_TEST_ROWS(function, Tag, arity) \
  catalogue_rows<detail::prim::Tag, arity>(#function, [](auto... x) { return function(x...); }, All{});
    WEFT_DETAIL_CATALOGUE(WEFT_TEST_ROWS)
#undef WEFT_TEST_ROWS
}

TEST_CASE("the composite elementwise functions agree with NumPy", "[numpy]") {
  using X = In<dyn>;
  numpy::row<Numbers, X>("round", [](auto x) { return round(x); });
  numpy::row<Numbers, X>("relu6", [](auto x) { return relu6(x); });
  numpy::row<Floats, X>("gelu", [](auto x) { return gelu(x); });
  numpy::row<Floats, X>("gelu_tanh", [](auto x) { return gelu_tanh(x); });
  numpy::row<Floats, X>("silu", [](auto x) { return silu(x); });
  numpy::row<Floats, X>("softsign", [](auto x) { return softsign(x); });
  numpy::row<Floats, X>("leaky_relu", [](auto x) { return leaky_relu(x); });
  numpy::row<Floats, X, double>("leaky_relu_slope", [](auto x, auto slope) { return leaky_relu(x, slope); });
  numpy::row<Floats, X>("reciprocal", [](auto x) { return reciprocal(x); });
  numpy::row<Floats, X>("reciprocal_no_nan", [](auto x) { return reciprocal_no_nan(x); });
  numpy::row<Floats, X, X>("divide_no_nan", [](auto a, auto b) { return divide_no_nan(a, b); });
  numpy::row<Floats, X, X>("multiply_no_nan", [](auto a, auto b) { return multiply_no_nan(a, b); });
  numpy::row<Floats, X, X>("xdivy", [](auto a, auto b) { return xdivy(a, b); });
  numpy::row<Floats, X, X>("logaddexp", [](auto a, auto b) { return logaddexp(a, b); });
  numpy::row<Numbers, X, X>("squared_difference", [](auto a, auto b) { return squared_difference(a, b); });
  numpy::row<Floats, In<3, 1>, X>("sigmoid_cross_entropy_with_logits", [](auto labels, auto logits) {
    return sigmoid_cross_entropy_with_logits(labels, logits);
  });
  numpy::row<Numbers, X>("clip_numbers", [](auto x) { return clip(x, 1, 3); });
  numpy::row<All, In<dyn, 3>, In<dyn, 1>, In<3>>("clip",
                                                 [](auto x, auto low, auto high) { return clip(x, low, high); });
}

TEST_CASE("where and cast agree with NumPy", "[numpy]") {
  numpy::row<All, Spec<bool, 2, dyn>, In<dyn, 1>, In<3>>(
      "where", [](auto mask, auto yes, auto no) { return where(mask, yes, no); });
  const auto to_each_type = [](auto x) {
    return [&]<class... T>(Types<T...>) { return std::tuple{cast<T>(x)...}; }(All{});
  };
  numpy::row<All, In<dyn>>("cast", to_each_type);
  numpy::engine_row<Types<float>, In<dyn>>("cast", to_each_type);
}

TEST_CASE("small constant powers keep C's special values", "[numpy]") {
  numpy::row<Numbers, In<dyn>>(
      "small_powers", [](auto x) { return std::tuple{pow(x, 0), pow(x, 1), pow(x, 2), pow(x, 3), pow(x, 4)}; });
  numpy::row<Floats, In<dyn>>("inverse_powers", [](auto x) { return std::tuple{pow(x, -1), pow(x, -2.0)}; });
}
