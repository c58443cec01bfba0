// NPBench's sequential kernels, in weft. They follow its NumPy loops.
#include "tools/benchmarks/suites/contender.hpp"

namespace weft::bench {
namespace {

constexpr auto seidel_2d = [](auto steps, auto grid) {
  const auto count = extent<0>(grid) - 2;
  const auto relax_row = [&](auto above, auto state) {
    const auto i = above + 1;
    const auto three = [&](auto row) {
      return slice(state, at(row), before) + slice(state, at(row), inner) + slice(state, at(row), after);
    };
    const auto known = slice(state, at(i), inner) + three(i - 1) + slice(state, at(i), after) + three(i + 1);
    return for_range(count, update_slice(state, known, at(i), inner), [&](auto j, auto a) {
      return update_slice(a, (slice(a, at(i), at(j + 1)) + slice(a, at(i), at(j))) / 9, at(i), at(j + 1));
    });
  };
  return for_range(steps, grid, [&](auto /*step*/, auto a) { return for_range(count, a, relax_row); });
};

/// Half a step of `adi`: solves a tridiagonal system along each row, whose right side comes from the rows beside it.
constexpr auto solve_rows(auto u, double own, double other) {
  const auto n = extent<0>(u);
  const auto start = std::tuple{zeros_like(u), update_slice(zeros_like(u), 1, inner, at<0>())};
  const auto forward = for_range(n - 2, start, [&](auto previous, auto state) {
    const auto [p, q] = state;
    const auto j = previous + 1;
    const auto pivot = 1 + own - own / 2 * slice(p, inner, at(previous));
    const auto right =
        other / 2 * (slice(u, before, at(j)) + slice(u, after, at(j))) + (1 - other) * slice(u, inner, at(j));
    return std::tuple{update_slice(p, own / 2 / pivot, inner, at(j)),
                      update_slice(q, (right + own / 2 * slice(q, inner, at(previous))) / pivot, inner, at(j))};
  });
  return for_range(n - 2, ones_like(u), [&](auto step, auto v) {
    const auto [p, q] = forward;
    const auto j = n - 2 - step;
    return update_slice(v, slice(p, inner, at(j)) * slice(v, inner, at(j + 1)) + slice(q, inner, at(j)), inner, at(j));
  });
}

constexpr auto adi = [](auto steps, auto grid) {
  return for_range(steps, grid,
                   [](auto /*step*/, auto u) { return solve_rows(transpose(solve_rows(transpose(u), 8, 4)), 4, 8); });
};

/// A recursive filter down the columns, and one up them.
constexpr auto smooth_columns(auto x) {
  const auto n = extent<0>(x);
  const auto down = for_range(n - 2, zeros_like(x), [&](auto i, auto y) {
    const auto next =
        0.1 * slice(x, at(i + 2)) - 0.06 * slice(x, at(i + 1)) + 0.84 * slice(y, at(i + 1)) - 0.61 * slice(y, at(i));
    return update_slice(y, next, at(i + 2));
  });
  const auto up = for_range(n - 2, zeros_like(x), [&](auto step, auto y) {
    const auto i = n - 3 - step;
    const auto next = 0.1 * slice(x, at(i + 1)) - 0.07 * slice(x, at(i + 2)) + 0.84 * slice(y, at(i + 1)) -
                      0.61 * slice(y, at(i + 2));
    return update_slice(y, next, at(i));
  });
  return down + up;
}

constexpr auto smooth_rows(auto x) {
  const auto n = extent<1>(x);
  const auto column = [](auto of, auto j) { return slice(of, whole, at(j)); };
  const auto right = for_range(n - 2, zeros_like(x), [&](auto j, auto y) {
    const auto next = 0.1 * column(x, j + 2) - 0.06 * column(x, j + 1) + 0.84 * column(y, j + 1) - 0.61 * column(y, j);
    return update_slice(y, next, whole, at(j + 2));
  });
  const auto left = for_range(n - 2, zeros_like(x), [&](auto step, auto y) {
    const auto j = n - 3 - step;
    const auto next =
        0.1 * column(x, j + 1) - 0.07 * column(x, j + 2) + 0.84 * column(y, j + 1) - 0.61 * column(y, j + 2);
    return update_slice(y, next, whole, at(j));
  });
  return right + left;
}

constexpr auto deriche = [](auto image) { return smooth_columns(smooth_rows(image)); };

constexpr auto nussinov = [](auto bases) {
  const auto n = extent<0>(bases);
  return for_range(n, zeros<std::int32_t, dyn, dyn>(n, n), [&](auto done, auto state) {
    const auto i = n - 1 - done;
    return for_range(done, state, [&](auto gap, auto table) {
      const auto j = i + 1 + gap;
      const auto pairs = slice(bases, at(i)) + slice(bases, at(j)) == 3 && gap > 0;
      const auto closed = slice(table, at(i + 1), at(j - 1)) + cast<std::int32_t>(pairs);
      const auto split = max(slice(table, at(i), range(i, j)) + slice(table, range(i + 1, j + 1), at(j)));
      return update_slice(table, maximum(closed, split), at(i), at(j));
    });
  });
};

constexpr auto crc16 = [](auto bytes) {
  const auto crc = for_range(extent<0>(bytes), 0xFFFF, [&](auto i, auto start) {
    return std::get<0>(
        for_range(8, std::tuple{start, cast<std::int32_t>(slice(bytes, at(i)))}, [](auto /*bit*/, auto state) {
          const auto [sum, byte] = state;
          return std::tuple{where(((sum ^ byte) & 1) != 0, (sum >> 1) ^ 0x8408, sum >> 1), byte >> 1};
        }));
  });
  return ~crc & 0xFFFF;
};

constexpr auto floyd_warshall = [](auto lengths) {
  return for_range(extent<0>(lengths), lengths, [](auto k, auto paths) {
    return minimum(paths, expand_dims<1>(slice(paths, whole, at(k))) + slice(paths, at(k)));
  });
};

using Table = Typed<std::int32_t, dyn, dyn>;
const bool entered[]{
    enter_kernel("seidel_2d", seidel_2d, Takes<Count, Matrix>{}, Gives<Matrix>{}),
    enter_kernel("adi", adi, Takes<Count, Matrix>{}, Gives<Matrix>{}),
    enter_kernel("deriche", deriche, Takes<Matrix>{}, Gives<Matrix>{}),
    enter_kernel("nussinov", nussinov, Takes<Typed<std::int32_t, dyn>>{}, Gives<Table>{}),
    enter_kernel("crc16", crc16, Takes<Typed<std::uint8_t, dyn>>{}, Gives<Typed<std::int32_t>>{}),
    enter_kernel("floyd_warshall", floyd_warshall, Takes<Table>{}, Gives<Table>{}),
};

}  // namespace
}  // namespace weft::bench
