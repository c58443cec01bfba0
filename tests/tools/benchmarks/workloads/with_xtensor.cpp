// The workloads in xtensor, which has no matrix product of its own. Reductions are immediate, since the lazy ones are
// many times slower, and temporaries are kept from call to call.
#include <algorithm>
#include <array>
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/core/xnoalias.hpp>
#include <xtensor/views/xview.hpp>

#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {
namespace {

using xt::all;
using xt::newaxis;
using xt::noalias;
using Matrix = xt::xtensor<float, 2>;
constexpr auto at_once = xt::evaluation_strategy::immediate;

template <std::size_t Rank, class T = float>
auto map(const Array& array) {
  std::array<std::size_t, Rank> extents{};
  std::ranges::copy(array.shape, extents.begin());
  return xt::adapt(array.data<T>(), array.size(), xt::no_ownership(), extents);
}

Matrix row_means(const auto& x) { return xt::sum(x, {1}, xt::keep_dims | at_once) / static_cast<float>(x.shape(1)); }

void bias_gelu(const Arrays& in, const Arrays& out) {
  auto h = map<2>(out[0]);
  noalias(h) = map<2>(in[0]) + map<1>(in[1]);
  noalias(h) = 0.5F * h * (1.F + xt::tanh(0.7978845608F * (h + 0.044715F * h * h * h)));
}

// A column that is broadcast turns off SIMD for its whole expression, so it gets a statement of its own.
void softmax(const Arrays& in, const Arrays& out) {
  const auto x = map<2>(in[0]);
  auto y = map<2>(out[0]);
  noalias(y) = x - xt::amax(x, {1}, xt::keep_dims | at_once);
  noalias(y) = xt::exp(y);
  const Matrix scale = 1.F / xt::sum(y, {1}, xt::keep_dims | at_once);
  noalias(y) = y * scale;
}

void add_layer_norm(const Arrays& in, const Arrays& out) {
  auto h = map<2>(out[0]);
  static Matrix squares;
  noalias(h) = map<2>(in[0]) + map<2>(in[1]);
  noalias(h) = h - row_means(h);
  noalias(squares) = h * h;
  const Matrix scale = 1.F / xt::sqrt(row_means(squares) + 1e-5F);
  noalias(h) = h * scale;
  noalias(h) = h * map<1>(in[2]) + map<1>(in[3]);
}

void adam(const Arrays& in, const Arrays& out) {
  const auto slope = map<1>(in[3]);
  auto weights = map<1>(out[0]);
  auto momentum = map<1>(out[1]);
  auto power = map<1>(out[2]);
  noalias(momentum) = 0.9F * map<1>(in[1]) + 0.1F * slope;
  noalias(power) = 0.999F * map<1>(in[2]) + 0.001F * slope * slope;
  noalias(weights) = map<1>(in[0]) - 1e-3F * momentum / (xt::sqrt(power) + 1e-7F);
}

void masked_mean(const Arrays& in, const Arrays& out) {
  const auto mask = map<2, bool>(in[1]);
  static Matrix kept;
  noalias(kept) = map<2>(in[0]) * map<1>(in[2]);
  noalias(kept) = xt::where(mask, kept, 0.F);
  *out[0].data() = xt::sum(kept, at_once)() / static_cast<float>(xt::sum<int>(mask, at_once)());
}

void balance(const Arrays& in, const Arrays& out) {
  const auto work = map<2>(in[0]);
  const auto bandwidth = map<3>(in[1]);
  auto next = map<2>(out[0]);
  static xt::xtensor<float, 3> trade;
  noalias(trade) = xt::view(work, all(), all(), newaxis()) - xt::view(work, all(), newaxis(), all());
  noalias(trade) = xt::maximum(xt::minimum(trade * 0.25F, bandwidth), -bandwidth);
  noalias(next) = work + xt::sum(trade, {2}, at_once);
}

void stencil(const Arrays& in, const Arrays& out) {
  const auto u = map<2>(in[0]);
  auto y = map<2>(out[0]);
  const auto from = [&](std::size_t row, std::size_t column) {
    return xt::view(u, xt::range(row, row + y.shape(0)), xt::range(column, column + y.shape(1)));
  };
  noalias(y) = 0.25F * (from(0, 1) + from(2, 1) + from(1, 0) + from(1, 2));
}

void nbody(const Arrays& in, const Arrays& out) {
  const auto positions = map<2>(in[0]);
  auto pull = map<2>(out[0]);
  static xt::xtensor<float, 3> apart;
  static Matrix strength;
  noalias(apart) = xt::view(positions, all(), newaxis(), all()) - xt::view(positions, all(), all(), newaxis());
  const auto square = [](int axis) { return xt::square(xt::view(apart, axis)); };
  noalias(strength) = 1.F / xt::sqrt(square(0) + square(1) + square(2) + 1e-3F);
  noalias(strength) = map<1>(in[1]) * strength * strength * strength;
  noalias(apart) = apart * strength;
  noalias(pull) = xt::sum(apart, {2}, at_once);
}

void column_stats(const Arrays& in, const Arrays& out) {
  const auto x = map<2>(in[0]);
  const auto rows = static_cast<float>(x.shape(0));
  auto means = map<1>(out[0]);
  auto variances = map<1>(out[1]);
  static Matrix squares;
  noalias(means) = xt::sum(x, {0}, at_once) / rows;
  noalias(squares) = xt::square(x - means);
  noalias(variances) = xt::sum(squares, {0}, at_once) / rows;
}

const bool entered = enter("xtensor", {{"bias_gelu", bias_gelu},
                                       {"softmax", softmax},
                                       {"add_layer_norm", add_layer_norm},
                                       {"adam", adam},
                                       {"masked_mean", masked_mean},
                                       {"balance", balance},
                                       {"stencil", stencil},
                                       {"nbody", nbody},
                                       {"column_stats", column_stats}});

}  // namespace
}  // namespace weft::bench
