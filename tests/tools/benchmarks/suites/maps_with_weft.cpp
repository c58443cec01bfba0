// NPBench's kernels of maps, reductions and scatters, in weft.
#include "tools/benchmarks/suites/contender.hpp"
#include "weft/types.hpp"

namespace weft::bench {
namespace {

constexpr auto arc_distance = [](auto theta1, auto phi1, auto theta2, auto phi2) {
  const auto h = square(sin((theta2 - theta1) / 2)) + cos(theta1) * cos(theta2) * square(sin((phi2 - phi1) / 2));
  return 2 * arctan2(sqrt(h), sqrt(1 - h));
};

constexpr auto compute = [](auto x, auto y, auto a, auto b, auto c) { return clip(x, 2, 10) * a + y * b + c; };

constexpr auto go_fast = [](auto a) { return a + sum(tanh(einsum<"ii->i">(a))); };

constexpr auto spelt_softmax = [](auto x) {
  const auto weights = exp(x - max<-1>(x, keepdims));
  return weights / sum<-1>(weights, keepdims);
};

constexpr auto azimint_naive = [](auto bins, auto data, auto radius) {
  const auto top = max(radius);
  const auto ring_mean = [&](auto i) {
    const auto ring = top * i / bins <= radius && radius < top * (i + 1) / bins;
    return sum(where(ring, data, 0)) / cast<double>(sum(ring));
  };
  return map_fn(ring_mean, cast<double>(arange(bins)));
};

constexpr auto azimint_hist = [](auto bins, auto data, auto radius) {
  const auto least = min(radius);
  const auto bin = minimum(cast<Index>((radius - least) * (bins / (max(radius) - least))), bins - 1);
  return segment_mean(data, bin, bins);
};

constexpr auto spmv = [](auto offsets, auto columns, auto values, auto x) {
  return sum<1>(types::Ragged{values * gather(x, columns), offsets});
};

/// On pairs of reals.
constexpr auto mandelbrot = [](auto steps, auto xs, auto ys) {
  const auto zero = zeros_like(xs + expand_dims<1>(ys));
  const auto counts =
      std::get<2>(for_range(steps, std::tuple{zero, zero, zeros_like<Index>(zero)}, [&](auto step, auto state) {
        const auto [re, im, last] = state;
        const auto inside = re * re + im * im < 4;
        return std::tuple{where(inside, re * re - im * im + xs, re),
                          where(inside, 2 * re * im + expand_dims<1>(ys), im), where(inside, step, last)};
      }));
  return where(counts == steps - 1, 0, counts);
};

constexpr auto nbody = [](auto steps, auto masses, auto positions, auto velocities) {
  constexpr double dt = 0.002;
  const auto apart = [](auto p) { return expand_dims<0>(p) - expand_dims<1>(p); };
  const auto pull = [&](auto p) {
    const auto r2 = sum<2>(square(apart(p))) + 0.01;
    return sum<1>(apart(p) * expand_dims<2>(masses / (r2 * sqrt(r2))));
  };
  const auto i = arange(extent<0>(masses));
  const auto leap = [&](auto state, auto /*step*/) {
    auto [p, v, a] = state;
    v = v + a * (dt / 2);
    p = p + v * dt;
    a = pull(p);
    v = v + a * (dt / 2);
    const auto kinetic = 0.5 * sum(expand_dims<1>(masses) * square(v));
    const auto binding = expand_dims<1>(masses) * masses / sqrt(sum<2>(square(apart(p))));
    return std::pair{std::tuple{p, v, a}, std::tuple{kinetic, -sum(where(expand_dims<1>(i) < i, binding, 0))}};
  };
  return scan(leap, std::tuple{positions, velocities, pull(positions)}, arange(steps)).second;
};

using Longs = Typed<Index, dyn, dyn>;
using Ints = Typed<std::int32_t, dyn>;
using Scores = Typed<float, dyn, dyn, dyn, dyn>;
using Points = Typed<double, dyn, 3>;
const bool entered[]{
    enter_kernel("arc_distance", arc_distance, Takes<Vector, Vector, Vector, Vector>{}, Gives<Vector>{}),
    enter_kernel("compute", compute, Takes<Longs, Longs, Count, Count, Count>{}, Gives<Longs>{}),
    enter_kernel("go_fast", go_fast, Takes<Matrix>{}, Gives<Matrix>{}),
    enter_kernel("softmax", spelt_softmax, Takes<Scores>{}, Gives<Scores>{}),
    enter_kernel("azimint_naive", azimint_naive, Takes<Count, Vector, Vector>{}, Gives<Vector>{}),
    enter_kernel("azimint_hist", azimint_hist, Takes<Count, Vector, Vector>{}, Gives<Vector>{}),
    enter_kernel("spmv", spmv, Takes<Ints, Ints, Vector, Vector>{}, Gives<Vector>{}),
    enter_kernel("mandelbrot", mandelbrot, Takes<Count, Vector, Vector>{}, Gives<Longs>{}),
    enter_kernel("nbody", nbody, Takes<Count, Vector, Points, Points>{}, Gives<Vector, Vector>{}),
};

}  // namespace
}  // namespace weft::bench
