// NPBench's kernels on complex numbers, in weft.
#include <complex>
#include <numbers>
#include <tuple>

#include "tools/benchmarks/suites/contender.hpp"
#include "weft/eigen.hpp"

namespace weft::bench {
namespace {

using Complex = std::complex<double>;

constexpr auto mandelbrot1 = [](auto steps, auto xs, auto ys) {
  const auto c = make_complex(xs, expand_dims<1>(ys));
  const auto [z, counts] =
      for_range(steps, std::tuple{zeros_like(c), zeros_like<Index>(c)}, [&](auto step, auto state) {
        const auto [now, last] = state;
        const auto inside = abs(now) < 2;
        return std::tuple{where(inside, square(now) + c, now), where(inside, step, last)};
      });
  return std::tuple{z, where(counts == steps - 1, 0, counts)};
};

constexpr auto mandelbrot2 = [](auto steps, auto xs, auto ys) {
  const auto c = make_complex(xs, expand_dims<1>(ys));
  const auto [z, counts] =
      for_range(steps, std::tuple{zeros_like(c), zeros_like<Index>(c)}, [&](auto step, auto state) {
        const auto [now, escape] = state;
        const auto next = where(escape == 0, square(now) + c, now);
        return std::tuple{next, where(escape == 0 && abs(next) > 2, step + 1, escape)};
      });
  return std::tuple{where(counts == 0, 0, z), counts};
};

constexpr auto stockham_fft = [](auto radix, auto stages, auto x) {
  const auto n = extent<0>(x);
  const auto roots = [&](auto columns, auto order) {
    const auto turns = expand_dims<1>(arange<double>(radix)) * arange<double>(columns) / order;
    return exp(make_complex(0, -2 * std::numbers::pi * turns));
  };
  const auto butterfly = roots(radix, radix);
  return for_range(stages, x, [&](auto stage, auto y) {
    const auto done = pow(radix, stage);
    const auto turned = transpose<1, 0, 2>(reshape<dyn, dyn, dyn>(y, done, radix, n / (done * radix)));
    const auto rows = reshape<dyn, dyn>(turned * expand_dims<2>(roots(done, done * radix)), radix, n / radix);
    return reshape<dyn>(matmul(butterfly, rows), n);
  });
};

constexpr auto self_energies = [](auto neighbours, auto dh, auto g, auto d) {
  const auto energies = extent<1>(g);
  const auto near = gather<2>(g, neighbours);  // [k, E, a, b, orbital, orbital]
  const auto directions = extent<2>(dh);
  return for_range(extent<1>(d), zeros_like(g), [&](auto w, auto sigma) {
    const auto shifted = slice(near, whole, range(0, energies - w));
    const auto later = range(w, energies);
    const auto added =
        for_range(extent<0>(d) * directions * directions, slice(sigma, whole, later), [&](auto number, auto total) {
          const auto q = number / (directions * directions);
          const auto i = number / directions % directions;
          const auto j = number % directions;
          const auto weights = slice(d, at(q), at(w), whole, whole, at(i), at(j));
          const auto left = matmul(shifted, slice(dh, whole, whole, at(i)));
          return total + sum<3>(matmul(left, slice(dh, whole, whole, at(j)) * expand_dims<2, 3>(weights)));
        });
    return update_slice(sigma, added, whole, later);
  });
};

constexpr auto contour_integral = [](auto hamiltonian, auto points, auto y) {
  const auto slabs = extent<0>(hamiltonian);
  const auto exponents = cast<double>(slabs - 1) / 2 - arange<double>(slabs);
  return for_range(extent<0>(points), std::tuple{zeros_like(y), zeros_like(y)}, [&](auto i, auto moments) {
    const auto z = slice(points, at(i));
    const auto solved = solve(sum<0>(expand_dims<1, 2>(pow(z, exponents)) * hamiltonian), y);
    const auto x = where(abs(z) < 1, -solved, solved);
    return std::tuple{std::get<0>(moments) + x, std::get<1>(moments) + z * x};
  });
};

using Line = Typed<Complex, dyn>;
using Plane = Typed<Complex, dyn, dyn>;
using Counts = Typed<Index, dyn, dyn>;
// A function of position and energy is a small matrix of orbitals, whose size is fixed for a material.
using Blocks = Typed<Complex, dyn, dyn, dyn, 4, 4>;
const bool entered[]{
    enter_kernel("mandelbrot1", mandelbrot1, Takes<Count, Vector, Vector>{}, Gives<Plane, Counts>{}),
    enter_kernel("mandelbrot2", mandelbrot2, Takes<Count, Vector, Vector>{}, Gives<Plane, Counts>{}),
    enter_kernel("stockham_fft", stockham_fft, Takes<Count, Count, Line>{}, Gives<Line>{}),
    enter_kernel("self_energies", self_energies,
                 Takes<Typed<std::int32_t, dyn, dyn>, Blocks, Blocks, Typed<Complex, dyn, dyn, dyn, dyn, dyn, dyn>>{},
                 Gives<Blocks>{}),
    enter_kernel("contour_integral", contour_integral, Takes<Typed<Complex, dyn, dyn, dyn>, Line, Plane>{},
                 Gives<Plane, Plane>{}),
};

}  // namespace
}  // namespace weft::bench
