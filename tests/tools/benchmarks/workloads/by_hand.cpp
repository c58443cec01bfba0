// The yardsticks: loops written by hand over xsimd. They know their extents, have no tails, and ignore NaN.
#include <Eigen/Core>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <xsimd/xsimd.hpp>

#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {
namespace {

using Floats = xsimd::batch<float>;
constexpr std::size_t lanes = Floats::size;
constexpr float lowest = std::numeric_limits<float>::lowest();

Floats get(const float* from) { return Floats::load_unaligned(from); }

/// Eigen's clamped rational approximation, which is about twice as fast as xsimd's.
Floats fast_tanh(Floats x) { return Eigen::internal::ptanh(x.data); }

/// 1 or 0 in each lane. xsimd would convert the bytes one at a time.
Floats get_flags(const bool* from) {
#if defined(__AVX512F__)
  return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
#elif defined(__AVX2__)
  return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
#else
  return Floats::load_unaligned(reinterpret_cast<const unsigned char*>(from));
#endif
}

template <class Combine = std::plus<>>
float fold_lanes(Floats x, Combine combine = {}) {
  std::array<float, lanes> each{};
  x.store_unaligned(each.data());
  return std::reduce(each.begin() + 1, each.end(), each[0], combine);
}

/// Folds `term(0)`, `term(lanes)`, ... in four chains.
template <class Combine = std::plus<>>
Floats fold_row(std::size_t length, float identity, auto term, Combine combine = {}) {
  std::array<Floats, 4> chains{identity, identity, identity, identity};
  for (std::size_t at = 0; at < length; at += 4 * lanes)
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i) chains[i] = combine(chains[i], term(at + i * lanes));
  return combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
}

/// Lane `i` gets the sum of the lanes of `rows[i]`.
Floats sum_each(std::array<Floats, lanes>& rows) {
#if defined(__AVX512F__)
  // xsimd's `haddp` puts the sums in the wrong order here.
  const __m512i even = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
  const __m512i odd = _mm512_set_epi32(31, 29, 27, 25, 23, 21, 19, 17, 15, 13, 11, 9, 7, 5, 3, 1);
#pragma GCC unroll 4
  for (std::size_t count = lanes / 2; count > 0; count /= 2)
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i)
      rows[i] = _mm512_permutex2var_ps(rows[2 * i], even, rows[2 * i + 1]) +
                _mm512_permutex2var_ps(rows[2 * i], odd, rows[2 * i + 1]);
  return rows[0];
#else
  return xsimd::haddp(rows.data());
#endif
}

/// The registers that cover `Width` columns.
template <std::size_t Width>
using Registers = std::array<Floats, (Width + lanes - 1) / lanes>;

constexpr std::size_t tokens = 512;
constexpr std::size_t width = 768;

[[gnu::flatten]] void bias_gelu(const Arrays& in, const Arrays& out) {
  const float* bias = in[1].data();
  for (std::size_t row = 0; row < tokens; ++row) {
    const float* x = in[0].data() + row * width;
    float* y = out[0].data() + row * width;
    for (std::size_t at = 0; at < width; at += lanes) {
      const Floats h = get(x + at) + get(bias + at);
      (0.5F * h * (1.F + fast_tanh(0.7978845608F * (h + 0.044715F * h * h * h)))).store_unaligned(y + at);
    }
  }
}

[[gnu::flatten]] void softmax(const Arrays& in, const Arrays& out) {
  const auto larger = []<class T>(T a, T b) { return xsimd::max(a, b); };
  for (std::size_t row = 0; row < tokens; ++row) {
    const float* x = in[0].data() + row * width;
    float* y = out[0].data() + row * width;
    const Floats top = fold_lanes(fold_row(width, lowest, [=](std::size_t at) { return get(x + at); }, larger), larger);
    Floats total = 0;
    for (std::size_t at = 0; at < width; at += lanes) {
      const Floats weight = xsimd::exp(get(x + at) - top);
      weight.store_unaligned(y + at);
      total += weight;
    }
    const Floats scale = 1 / fold_lanes(total);
    for (std::size_t at = 0; at < width; at += lanes) (get(y + at) * scale).store_unaligned(y + at);
  }
}

[[gnu::flatten]] void add_layer_norm(const Arrays& in, const Arrays& out) {
  const float* gain = in[2].data();
  const float* bias = in[3].data();
  const auto mean_of = [](auto term) { return fold_lanes(fold_row(width, 0, term)) / width; };
  for (std::size_t row = 0; row < tokens; ++row) {
    const float* x = in[0].data() + row * width;
    const float* skip = in[1].data() + row * width;
    float* y = out[0].data() + row * width;
    const Floats middle = mean_of([=](std::size_t at) {
      const Floats h = get(x + at) + get(skip + at);
      h.store_unaligned(y + at);
      return h;
    });
    const auto centred = [=](std::size_t at) { return get(y + at) - middle; };
    const Floats scale = 1 / std::sqrt(mean_of([=](std::size_t at) { return centred(at) * centred(at); }) + 1e-5F);
    for (std::size_t at = 0; at < width; at += lanes)
      (centred(at) * scale * get(gain + at) + get(bias + at)).store_unaligned(y + at);
  }
}

[[gnu::flatten]] void adam(const Arrays& in, const Arrays& out) {
  const std::array from{in[0].data(), in[1].data(), in[2].data(), in[3].data()};
  const std::array to{out[0].data(), out[1].data(), out[2].data()};
  for (std::size_t at = 0; at < std::size_t{1} << 20U; at += lanes) {
    const Floats slope = get(from[3] + at);
    const Floats momentum = 0.9F * get(from[1] + at) + 0.1F * slope;
    const Floats power = 0.999F * get(from[2] + at) + 0.001F * slope * slope;
    momentum.store_unaligned(to[1] + at);
    power.store_unaligned(to[2] + at);
    (get(from[0] + at) - 1e-3F * momentum / (xsimd::sqrt(power) + 1e-7F)).store_unaligned(to[0] + at);
  }
}

[[gnu::flatten]] void masked_mean(const Arrays& in, const Arrays& out) {
  constexpr std::size_t side = 1024;
  const float* weights = in[2].data();
  Floats total = 0;
  Floats count = 0;
  for (std::size_t row = 0; row < side; ++row) {
    const float* x = in[0].data() + row * side;
    const bool* mask = in[1].data<bool>() + row * side;
    total += fold_row(side, 0, [&](std::size_t at) {
      const Floats flags = get_flags(mask + at);
      count += flags;
      return xsimd::select(flags > 0.F, get(x + at) * get(weights + at), Floats(0));
    });
  }
  *out[0].data() = fold_lanes(total) / fold_lanes(count);
}

[[gnu::flatten]] void balance(const Arrays& in, const Arrays& out) {
  constexpr std::size_t nodes = 16;
  const float* work = in[0].data();
  const float* bandwidth = in[1].data();
  float* next = out[0].data();
  for (std::size_t first = 0; first < 4096 * nodes; first += lanes) {
    const float* cluster = work + first / nodes * nodes;
    std::array<Floats, lanes> trades;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < lanes; ++i) {
      const auto trade = [&](std::size_t at) {
        const Floats limit = get(bandwidth + (first + i) * nodes + at);
        return xsimd::max(xsimd::min((work[first + i] - get(cluster + at)) * 0.25F, limit), -limit);
      };
      trades[i] = trade(0);
      for (std::size_t at = lanes; at < nodes; at += lanes) trades[i] += trade(at);
    }
    (get(work + first) + sum_each(trades)).store_unaligned(next + first);
  }
}

[[gnu::flatten]] void stencil(const Arrays& in, const Arrays& out) {
  constexpr std::size_t side = 1024;
  constexpr std::size_t pitch = side + 2;
  for (std::size_t row = 0; row < side; ++row) {
    const float* u = in[0].data() + (row + 1) * pitch + 1;
    float* y = out[0].data() + row * side;
    for (std::size_t at = 0; at < side; at += lanes)
      (0.25F * (get(u + at - pitch) + get(u + at + pitch) + get(u + at - 1) + get(u + at + 1))).store_unaligned(y + at);
  }
}

[[gnu::flatten]] void nbody(const Arrays& in, const Arrays& out) {
  constexpr std::size_t bodies = 1024;
  const float* positions = in[0].data();
  const float* masses = in[1].data();
  for (std::size_t body = 0; body < bodies; ++body) {
    std::array<Floats, 3> pull{0, 0, 0};
    for (std::size_t at = 0; at < bodies; at += lanes) {
      std::array<Floats, 3> apart;
      Floats square = 1e-3F;
      for (std::size_t axis = 0; axis < 3; ++axis) {
        apart[axis] = get(positions + axis * bodies + at) - positions[axis * bodies + body];
        square += apart[axis] * apart[axis];
      }
      const Floats nearness = 1.F / xsimd::sqrt(square);
      const Floats strength = get(masses + at) * nearness * nearness * nearness;
      for (std::size_t axis = 0; axis < 3; ++axis) pull[axis] += apart[axis] * strength;
    }
    for (std::size_t axis = 0; axis < 3; ++axis) out[0].data()[axis * bodies + body] = fold_lanes(pull[axis]);
  }
}

[[gnu::flatten]] void column_stats(const Arrays& in, const Arrays& out) {
  constexpr std::size_t rows = 16384;
  constexpr std::size_t columns = 60;
  const auto column_means = [x = in[0].data()](float* to, auto term) {
    Registers<columns> sums;
    sums.fill(0);
    for (std::size_t row = 0; row < rows; ++row)
#pragma GCC unroll 16
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += term(get(x + row * columns + i * lanes), i * lanes);
    for (std::size_t i = 0; i < sums.size(); ++i) (sums[i] / float{rows}).store_unaligned(to + i * lanes);
  };
  column_means(out[0].data(), [](Floats x, std::size_t /*at*/) { return x; });
  column_means(out[1].data(), [means = out[0].data()](Floats x, std::size_t at) {
    const Floats centred = x - get(means + at);
    return centred * centred;
  });
}

template <std::size_t Inputs, std::size_t Outputs>
void dense(const float* x, const float* weights, const float* bias, float floor, float* y) {
  Registers<Outputs> sums;
#pragma GCC unroll 16
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = get(bias + i * lanes);
  for (std::size_t input = 0; input < Inputs; ++input) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] = xsimd::fma(Floats(x[input]), get(weights + input * Outputs + i * lanes), sums[i]);
  }
#pragma GCC unroll 16
  for (std::size_t i = 0; i < sums.size(); ++i) xsimd::max(sums[i], Floats(floor)).store_unaligned(y + i * lanes);
}

[[gnu::flatten]] void mlp_latency(const Arrays& in, const Arrays& out) {
  alignas(64) float hidden[2][64];
  dense<32, 64>(in[0].data(), in[1].data(), in[2].data(), 0, hidden[0]);
  dense<64, 64>(hidden[0], in[3].data(), in[4].data(), 0, hidden[1]);
  dense<64, 10>(hidden[1], in[5].data(), in[6].data(), lowest, out[0].data());
}

const bool entered = enter("hand", {{"bias_gelu", bias_gelu},
                                    {"softmax", softmax},
                                    {"add_layer_norm", add_layer_norm},
                                    {"adam", adam},
                                    {"masked_mean", masked_mean},
                                    {"balance", balance},
                                    {"stencil", stencil},
                                    {"nbody", nbody},
                                    {"column_stats", column_stats},
                                    {"mlp_latency", mlp_latency}});

}  // namespace
}  // namespace weft::bench
