// Moving, joining, selecting and ordering elements, against NumPy. Each function is checked on every type through a
// run-time trace, and on one through the unrolled engine.
#include <tuple>
#include <vector>

#include "ops/harness.hpp"

using namespace weft;
using namespace weft::test;

namespace {

using Widths = Types<bool, std::int8_t, half, float, std::int64_t>;
using Summed = Types<std::int8_t, std::uint8_t, half, float, double>;
using Float = Types<float>;
using Matrix = In<dyn, dyn>;
using Indices = Spec<int, dyn>;

template <class TypeList, class EngineTypes, class... Arguments>
void both(const std::string& name, auto function) {
  numpy::row<TypeList, Arguments...>(name, function);
  numpy::engine_row<EngineTypes, Arguments...>(name, function);
}

}  // namespace

TEST_CASE("slices and axes match NumPy") {
  const auto slices = [](auto x) {
    return std::tuple{slice(x, from<1>()),
                      slice(x, whole, upto<-2>()),
                      slice(x, every<-1>(), from<1, 3>()),
                      slice(x, range<-100, 100>(), range<5, -100, -2>()),
                      slice(x, whole, range<3, 1>()),
                      slice(x, upto<-1, 2>(), from<-3, -1>())};
  };
  both<Widths, Float, Matrix>("slices", slices);
  numpy::row<Float, In<3, 7>>("slices", slices);
  both<Float, Float, Matrix, Index, Index>("ranges", [](auto x, auto i, auto j) {
    return std::tuple{slice(x, whole, range(i, j)), slice(x, whole, range<-2>(i, j)),
                      update_slice(x, 7, whole, range(i, j))};
  });
  both<Widths, Types<std::int8_t>, Matrix>("axes", [](auto x) {
    const auto spread = broadcast_to<2, dyn, dyn>(x, extent<0>(x), extent<1>(x));
    const auto wide = expand_dims<0, -1>(x);
    return std::tuple{transpose(x), transpose<1, 0, 2>(spread), reshape<dyn>(transpose(x)), wide, flip(x), flip<-1>(x),
                      squeeze(wide)};
  });
  both<Widths, Float, Matrix, Matrix>("update_slice", [](auto x, auto y) {
    return std::tuple{update_slice(x, slice(y, from<1>(), every<2>()), from<1>(), every<-2>()),
                      update_slice(x, true, whole, upto<-1>())};
  });
}

TEST_CASE("joins and splits match NumPy") {
  const auto joins = [](auto x, auto y) {
    return std::tuple{stack(x, y), stack<1>(std::tuple{x, y}), stack<-1>(std::pair{x, y}),
                      concat(x, slice(y, from<1>()), x), concat<-1>(slice(x, whole, every<2>()), y)};
  };
  both<Widths, Types<half>, Matrix, Matrix>("joins", joins);
  numpy::row<Float, In<3, 7>, In<dyn, 7>>("joins", joins);
  numpy::row<Float, Matrix, Matrix>("concat", [](auto x, auto y) { return concat(std::vector{x, y}); });
  const auto splits = [](auto x) { return std::tuple_cat(split_at<1, 1, -2, 50>(x), split<0, 2>(concat(x, x))); };
  numpy::row<Widths, Matrix>("split_at", splits);
  numpy::row<Float, In<3, 7>>("split_at", splits);
  both<Float, Float, Matrix>("split", [](auto x) {
    const auto [a, b, c] = split<0, 3>(x);
    return std::tuple{squeeze<0>(a), squeeze<0>(b), squeeze<-2>(c)};
  });
}

TEST_CASE("tile, roll and pad match NumPy") {
  const auto tiles = [](auto x, auto n) {
    return std::tuple{tile<2>(x), tile<dyn, 1>(x, n), tile<2, 1, dyn>(slice(x, upto<1>()), n)};
  };
  both<Widths, Float, Matrix, Index>("tile", tiles);
  numpy::row<Float, In<1, 1>, Index>("tile", tiles);
  numpy::row<Float, In<2, 17>, Index>("tile", tiles);
  numpy::row<Types<std::int8_t>, In<2, 2, dyn, 2, 2>>("tile_deep", [](auto x) { return tile<2, 2, 2, 2, 2>(x); });
  const auto rolls = [](auto x, auto n) { return std::tuple{roll<0>(x, n), roll<-1>(x, n)}; };
  both<Widths, Float, Matrix, Index>("roll", rolls);
  numpy::row<Float, In<1, 1>, Index>("roll", rolls);
  const auto pads = [](auto x) { return std::tuple{pad<1, 1>(x), pad<0, 2, 3, 0>(x, true)}; };
  both<Widths, Types<bool>, Matrix>("pad", pads);
  numpy::row<Float, In<3, 7>>("pad", pads);
  both<Float, Float, Matrix, Index, Index>("pad_modes", [](auto x, auto i, auto j) {
    return std::tuple{pad<1, 0, dyn, dyn>(x, 0, i, j), pad<PadMode::edge, 1, 0, dyn, dyn>(x, i, j),
                      pad<PadMode::reflect, 1, 0, dyn, dyn>(x, i, j), pad<PadMode::symmetric, 1, 0, dyn, dyn>(x, i, j),
                      pad<PadMode::wrap, 1, 0, dyn, dyn>(x, i, j)};
  });
}

TEST_CASE("gathers, scatters and segments match NumPy") {
  numpy::add_ops<detail::prim::SegmentExtremum>();
  both<Widths, Types<bool, half>, Matrix, Indices>("gather", [](auto x, auto i) {
    return std::tuple{gather(x, i), gather<1>(x, i), gather<-1>(x, stack(i, flip(i))), gather<1>(x, -1)};
  });
  both<Widths, Float, Matrix, Indices>("take_along_axis", [](auto x, auto i) {
    return std::tuple{take_along_axis(x, expand_dims<0>(i)), take_along_axis<0>(x, expand_dims<1>(i)),
                      take_along_axis<1>(slice(x, window<1>(0)), expand_dims<1>(i))};
  });
  both<Summed, Types<std::int8_t, float>, Matrix, Indices>("scatter_add", [](auto x, auto i) {
    return std::tuple{scatter_add(x, i, gather(x, i)), scatter_add<1>(x, i, 1),
                      scatter_add(x, stack(i, i), slice(x, at<0>()))};
  });
  both<Integers, Types<std::uint64_t>, In<dyn>, Spec<float, 3, 9>>("index_types",
                                                                   [](auto i, auto x) { return gather(x, i); });
  both<Summed, Float, Matrix, Indices, Index>("segments", [](auto x, auto ids, auto n) {
    return std::tuple{segment_sum(x, ids, n), segment_mean(x, ids, n), segment_max(x, ids, n), segment_min(x, ids, n)};
  });
}

TEST_CASE("sorting and running sums match NumPy") {
  numpy::add_ops<detail::prim::Argsort, detail::prim::ArgTopK, detail::prim::Cumsum>();
  both<All, Float, Matrix>("sort", [](auto x) { return std::tuple{sort(x), argsort(x), argsort<0>(x)}; });
  both<All, Float, Matrix, Index>(
      "top_k", [](auto x, auto k) { return std::tuple{top_k(x, k), top_k<1, 0>(slice(x, whole, upto<3>()))}; });
  both<decltype(join(Types<bool>{}, Summed{})), Float, Matrix>(
      "cumsum", [](auto x) { return std::tuple{cumsum<0>(x), cumsum<-1>(x), cumsum(x)}; });
}
