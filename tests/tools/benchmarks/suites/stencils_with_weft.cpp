// NPBench's stencils, in weft.
#include "tools/benchmarks/suites/contender.hpp"

namespace weft::bench {
namespace {

/// Takes two grids through `steps` rounds, in which each is relaxed from the other.
template <class Relax>
constexpr auto alternating(Relax /*relax*/) {
  return [](auto steps, auto first, auto second) {
    return for_range(steps, std::tuple{first, second}, [&](auto /*step*/, auto grids) {
      const auto [a, b] = grids;
      const auto new_b = Relax{}(b, a);
      return std::tuple{Relax{}(a, new_b), new_b};
    });
  };
}

constexpr auto jacobi_1d = alternating([](auto to, auto a) {
  return update_slice(to, 0.33333 * (slice(a, before) + slice(a, inner) + slice(a, after)), inner);
});

constexpr auto jacobi_2d = alternating([](auto to, auto a) {
  const auto total = slice(a, inner, inner) + slice(a, inner, before) + slice(a, inner, after) +
                     slice(a, after, inner) + slice(a, before, inner);
  return update_slice(to, 0.2 * total, inner, inner);
});

constexpr auto heat_3d = alternating([](auto to, auto a) {
  const auto centre = slice(a, inner, inner, inner);
  const auto bend = [&](auto next, auto previous) { return 0.125 * (next - 2 * centre + previous); };
  const auto flow = bend(slice(a, after, inner, inner), slice(a, before, inner, inner)) +
                    bend(slice(a, inner, after, inner), slice(a, inner, before, inner)) +
                    bend(slice(a, inner, inner, after), slice(a, inner, inner, before));
  return update_slice(to, flow + centre, inner, inner, inner);
});

constexpr auto fdtd_2d = [](auto source, auto... fields) {
  return for_range(extent<0>(source), std::tuple{fields...}, [&](auto step, auto state) {
    auto [ex, ey, hz] = state;
    ey = update_slice(ey, slice(source, at(step)), at<0>());
    ey = update_slice(ey, slice(ey, tail) - 0.5 * (slice(hz, tail) - slice(hz, head)), tail);
    ex =
        update_slice(ex, slice(ex, whole, tail) - 0.5 * (slice(hz, whole, tail) - slice(hz, whole, head)), whole, tail);
    const auto curl = slice(ex, head, tail) - slice(ex, head, head) + slice(ey, tail, head) - slice(ey, head, head);
    return std::tuple{ex, ey, update_slice(hz, slice(hz, head, head) - 0.7 * curl, head, head)};
  });
};

constexpr auto hdiff = [](auto f, auto weight) {
  constexpr auto core = range<2, -2>();
  const auto laplacian = 4 * slice(f, inner, inner) - (slice(f, after, inner) + slice(f, before, inner) +
                                                       slice(f, inner, after) + slice(f, inner, before));
  const auto limited = [](auto flux, auto slope) { return where(flux * slope > 0, 0, flux); };
  const auto fx = limited(slice(laplacian, tail, inner) - slice(laplacian, head, inner),
                          slice(f, range<2, -1>(), core) - slice(f, range<1, -2>(), core));
  const auto fy = limited(slice(laplacian, inner, tail) - slice(laplacian, inner, head),
                          slice(f, core, range<2, -1>()) - slice(f, core, range<1, -2>()));
  const auto outflow = slice(fx, tail) - slice(fx, head) + slice(fy, whole, tail) - slice(fy, whole, head);
  return slice(f, core, core) - weight * outflow;
};

const bool entered[]{
    enter_kernel("jacobi_1d", jacobi_1d, Takes<Count, Vector, Vector>{}, Gives<Vector, Vector>{}),
    enter_kernel("jacobi_2d", jacobi_2d, Takes<Count, Matrix, Matrix>{}, Gives<Matrix, Matrix>{}),
    enter_kernel("heat_3d", heat_3d, Takes<Count, Field, Field>{}, Gives<Field, Field>{}),
    enter_kernel("fdtd_2d", fdtd_2d, Takes<Vector, Matrix, Matrix, Matrix>{}, Gives<Matrix, Matrix, Matrix>{}),
    enter_kernel("hdiff", hdiff, Takes<Field, Field>{}, Gives<Field>{}),
};

}  // namespace
}  // namespace weft::bench
