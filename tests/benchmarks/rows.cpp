// The elementwise and row-wise steps of a transformer and its optimiser, in plain notation and by hand.
#include <cmath>
#include <limits>
#include <memory>
#include <tuple>

#include "benchmarks/by_hand.hpp"
#include "benchmarks/harness.hpp"
#include "weft/threads.hpp"

namespace weft::bench {
namespace {

constexpr auto bias_gelu = compile([](auto x, auto bias) {
  const auto h = x + bias;
  return 0.5 * h * (1 + tanh(0.7978845608 * (h + 0.044715 * h * h * h)));
});

constexpr auto plain_softmax = compile([](auto x) {
  const auto e = exp(x - max<-1>(x, keepdims));
  return e / sum<-1>(e, keepdims);
});

constexpr auto add_layer_norm = compile([](auto x, auto skip, auto gain, auto bias) {
  const auto h = x + skip;
  const auto centred = h - mean<-1>(h, keepdims);
  return centred * rsqrt(mean<-1>(centred * centred, keepdims) + 1e-5) * gain + bias;
});

constexpr auto adam = compile([](auto p, auto m, auto v, auto g) {
  m = 0.9 * m + 0.1 * g;
  v = 0.999 * v + 0.001 * g * g;
  return std::tuple{p - 1e-3 * m / (sqrt(v) + 1e-7), m, v};
});

using Vector = Tensor<float, dyn>;
using Matrix = Tensor<float, dyn, dyn>;
constexpr Index rows = 512;
constexpr Index width = 768;
constexpr Index weights = Index{1} << 20;

void bias_gelu_row(float* out, const float* x, const float* bias) {
  for (Index at = 0; at < width; at += lanes) {
    const Floats h = get(x + at) + get(bias + at);
    const Floats inner = 0.7978845608F * (h + 0.044715F * h * h * h);
    (0.5F * h * (1.F + fast_tanh(inner))).store_unaligned(out + at);
  }
}

void softmax_row(float* out, const float* x) {
  const auto larger = []<class T>(T a, T b) { return xsimd::max(a, b); };
  const float top =
      fold_row(width, std::numeric_limits<float>::lowest(), [=](Index at) { return get(x + at); }, larger);
  const float total = fold_row(width, 0, [=](Index at) __attribute__((flatten)) {
    const Floats e = xsimd::exp(get(x + at) - top);
    e.store_unaligned(out + at);
    return e;
  });
  const Floats scale = 1 / total;
  for (Index at = 0; at < width; at += lanes) (get(out + at) * scale).store_unaligned(out + at);
}

void add_layer_norm_row(float* out, const float* x, const float* skip, const float* gain, const float* bias) {
  const float total = fold_row(width, 0, [=](Index at) {
    const Floats h = get(x + at) + get(skip + at);
    h.store_unaligned(out + at);
    return h;
  });
  const auto centred = [out, middle = Floats(total / width)](Index at) { return get(out + at) - middle; };
  const float squares = fold_row(width, 0, [=](Index at) { return centred(at) * centred(at); });
  const Floats scale = 1 / std::sqrt((squares / width) + 1e-5F);
  for (Index at = 0; at < width; at += lanes)
    (centred(at) * scale * get(gain + at) + get(bias + at)).store_unaligned(out + at);
}

void adam_by_hand(std::array<float*, 3> out, const float* p, const float* m, const float* v, const float* g) {
  for (Index at = 0; at < weights; at += lanes) {
    const Floats slope = get(g + at);
    const Floats mean = 0.9F * get(m + at) + 0.1F * slope;
    const Floats square = 0.999F * get(v + at) + 0.001F * slope * slope;
    (get(p + at) - 1e-3F * mean / (xsimd::sqrt(square) + 1e-7F)).store_unaligned(out[0] + at);
    mean.store_unaligned(out[1] + at);
    square.store_unaligned(out[2] + at);
  }
}

/// All variants write `out`, so that they meet the caches alike.
void check_and_compare(const char* workload, auto& out, const auto& by_hand, auto function, const auto&... arguments) {
  static ThreadPool pool(2);
  by_hand();
  const auto wanted = out;
  function.into(out, arguments...);
  detail::tree::for_each([&](const auto& ours, const auto& theirs) { expect_close(workload, ours, theirs); }, out,
                         wanted);
  compare(workload, {{"hand", by_hand},
                     {"weft", [&, function] { function.into(out, arguments...); }},
                     {"weft, 2 threads", [&, function] { function.on(pool).into(out, arguments...); }}});
}

void set_up() {
  static const Matrix x = noise(Matrix::zeros(rows, width));
  static const Matrix skip = noise(x);
  static const Vector gain = noise(Vector::zeros(width));
  static const Vector bias = noise(gain);
  static Matrix out = x;
  const auto each_row = [](auto row) {
    return [row] {
      for (Index start = 0; start < rows * width; start += width) row(out.data() + start, x.data() + start, start);
    };
  };
  check_and_compare("bias_gelu", out,
                    each_row([](float* to, const float* from, Index) { bias_gelu_row(to, from, bias.data()); }),
                    bias_gelu, x, bias);
  check_and_compare("softmax", out, each_row([](float* to, const float* from, Index) { softmax_row(to, from); }),
                    plain_softmax, x);
  check_and_compare("add_layer_norm", out, each_row([](float* to, const float* from, Index start) {
                      add_layer_norm_row(to, from, skip.data() + start, gain.data(), bias.data());
                    }),
                    add_layer_norm, x, skip, gain, bias);

  static const Vector p = noise(Vector::zeros(weights));
  static const Vector m = noise(p);
  static const Vector v = abs(noise(p));
  static const Vector g = noise(p);
  static std::array<Vector, 3> next{p, m, v};
  check_and_compare(
      "adam", next,
      [] { adam_by_hand({next[0].data(), next[1].data(), next[2].data()}, p.data(), m.data(), v.data(), g.data()); },
      adam, p, m, v, g);
}

const bool registered = add(set_up);

}  // namespace
}  // namespace weft::bench
