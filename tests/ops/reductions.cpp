// Reductions and normalisations against NumPy and SciPy.
#include <cstdint>
#include <tuple>

#include "ops/harness.hpp"

using namespace weft;
using namespace weft::test;

#define WEFT_TEST_OVER_AXES(function) \
  [](auto x) { return std::tuple{function(x), function<0>(x), function<-1>(x, keepdims)}; }

TEST_CASE("reductions agree with NumPy", "[numpy]") {
  using X = In<dyn, dyn>;
  numpy::row<All, X>("sum", WEFT_TEST_OVER_AXES(sum));
  numpy::row<All, X>("prod", WEFT_TEST_OVER_AXES(prod));
  numpy::row<All, X>("mean", WEFT_TEST_OVER_AXES(mean));
  numpy::row<All, X>("any", WEFT_TEST_OVER_AXES(any));
  numpy::row<All, X>("all", WEFT_TEST_OVER_AXES(all));
  numpy::row<All, X>("max", WEFT_TEST_OVER_AXES(max));
  numpy::row<All, X>("min", WEFT_TEST_OVER_AXES(min));
  numpy::row<All, X>("argmax", WEFT_TEST_OVER_AXES(argmax));
  numpy::row<All, X>("argmin", WEFT_TEST_OVER_AXES(argmin));
  numpy::row<All, X>("variance", WEFT_TEST_OVER_AXES(variance));
  numpy::row<All, X>("stddev", WEFT_TEST_OVER_AXES(stddev));
  numpy::row<All, X>("norm", WEFT_TEST_OVER_AXES(norm));
  numpy::row<All, X>("logsumexp", WEFT_TEST_OVER_AXES(logsumexp));
  numpy::row<Floats, In<2, dyn, 5>>(
      "outer_axes", [](auto x) { return std::tuple{prod<0, 2>(x), variance<2, 0>(x), logsumexp<0, -1>(x)}; });
  numpy::row<Floats, X>("ddof",
                        [](auto x) { return std::tuple{variance<0>(x, ddof(1)), stddev<1>(x, ddof(2), keepdims)}; });

  numpy::engine_row<Types<std::int8_t>, X>("prod", WEFT_TEST_OVER_AXES(prod));
  numpy::engine_row<Types<half>, X>("any", WEFT_TEST_OVER_AXES(any));
  numpy::engine_row<Types<bool>, X>("all", WEFT_TEST_OVER_AXES(all));
  numpy::engine_row<Types<float, double>, X>("norm", WEFT_TEST_OVER_AXES(norm));
}

TEST_CASE("normalisations agree with NumPy", "[numpy]") {
  using X = In<dyn, dyn>;
  numpy::row<Floats, X>("softmax", [](auto x) { return std::tuple{softmax(x), softmax<0>(x), softmax<0, 1>(x)}; });
  numpy::row<Floats, X>("log_softmax",
                        [](auto x) { return std::tuple{log_softmax(x), log_softmax<0>(x), log_softmax<0, 1>(x)}; });
  numpy::row<Floats, X, In<dyn>, In<dyn>>("layer_norm", [](auto x, auto scale, auto offset) {
    return std::tuple{layer_norm(x), layer_norm<0>(x, 0.5), layer_norm<0, 1>(x, scale),
                      layer_norm(x, scale, offset, 0.1)};
  });
  numpy::row<Floats, In<2, 9>, In<9>>("rms_norm", [](auto x, auto scale) {
    return std::tuple{rms_norm(x), rms_norm<0>(x, 0.5), rms_norm(x, scale, 0.1)};
  });
}
