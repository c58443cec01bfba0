// NPBench's sequential kernels, as plain loops.
#include "tools/benchmarks/suites/plain.hpp"

namespace weft::bench {
namespace {

void seidel_2d(const Arrays& in, const Arrays& out) {
  const Plain a = copied(in[1], out[0]);
  const auto three = [&](Int i, Int j) { return a(i, j - 1) + a(i, j) + a(i, j + 1); };
  for (Int step = number_in(in[0]); step > 0; --step)
    for (Int i = 1; i < a.rows - 1; ++i)
      for (Int j = 1; j < a.columns - 1; ++j)
        a(i, j) = (a(i, j) + three(i - 1, j) + a(i, j + 1) + three(i + 1, j) + a(i, j - 1)) / 9;
}

/// Half a step of `adi`, along the lines that `u(i, j)` and `v(i, j)` walk as `j` grows.
void solve_lines(Int n, auto u, auto v, double own, double other) {
  const Work p(n), q(n);
  q[0] = 1;
  for (Int j = 0; j < n; ++j) v(0, j) = v(n - 1, j) = v(j, 0) = v(j, n - 1) = 1;
  for (Int i = 1; i < n - 1; ++i) {
    for (Int j = 1; j < n - 1; ++j) {
      const double pivot = 1 + own - own / 2 * p[j - 1];
      p[j] = own / 2 / pivot;
      q[j] = (other / 2 * (u(i - 1, j) + u(i + 1, j)) + (1 - other) * u(i, j) + own / 2 * q[j - 1]) / pivot;
    }
    for (Int j = n - 2; j > 0; --j) v(i, j) = p[j] * v(i, j + 1) + q[j];
  }
}

void adi(const Arrays& in, const Arrays& out) {
  const Plain u = copied(in[1], out[0]);
  const Work between(u.rows, u.rows);
  const Plain v(between.data, u.rows, u.rows);
  const auto transposed = [](Plain<> x) { return [x](Int i, Int j) -> double& { return x(j, i); }; };
  for (Int step = number_in(in[0]); step > 0; --step) {
    solve_lines(u.rows, transposed(u), transposed(v), 8, 4);
    solve_lines(u.rows, v, u, 4, 8);
  }
}

void deriche(const Arrays& in, const Arrays& out) {
  const Plain image(in[0]), result(out[0]);
  const Int m = image.rows, n = image.columns;
  const Work x(m, n), line(n), up(3, n);
  for (Int i = 0; i < m; ++i) {
    for (Int j = 2; j < n; ++j)
      x(i, j) = 0.1 * image(i, j) - 0.06 * image(i, j - 1) - 0.61 * x(i, j - 2) + 0.84 * x(i, j - 1);
    for (Int j = n - 3; j >= 0; --j)
      x(i, j) += line[j] = 0.1 * image(i, j + 1) - 0.07 * image(i, j + 2) - 0.61 * line[j + 2] + 0.84 * line[j + 1];
  }
  std::fill_n(result.data, 2 * n, 0);
  for (Int i = 2; i < m; ++i)
    for (Int j = 0; j < n; ++j)
      result(i, j) = 0.1 * x(i, j) - 0.06 * x(i - 1, j) + 0.84 * result(i - 1, j) - 0.61 * result(i - 2, j);
  for (Int i = m - 3; i >= 0; --i)
    for (Int j = 0; j < n; ++j)
      result(i, j) += up(i % 3, j) =
          0.1 * x(i + 1, j) - 0.07 * x(i + 2, j) + 0.84 * up((i + 1) % 3, j) - 0.61 * up((i + 2) % 3, j);
}

void nussinov(const Arrays& in, const Arrays& out) {
  const Plain<std::int32_t> bases(in[0]), table = zeroed<std::int32_t>(out[0]);
  for (Int i = bases.rows - 1; i >= 0; --i) {
    for (Int j = i + 1; j < bases.rows; ++j) {
      std::int32_t best = table(i + 1, j - 1) + (bases[i] + bases[j] == 3 && j > i + 1 ? 1 : 0);
      for (Int k = i; k < j; ++k) best = std::max(best, table(i, k) + table(k + 1, j));
      table(i, j) = best;
    }
  }
}

void crc16(const Arrays& in, const Arrays& out) {
  std::int32_t crc = 0xFFFF;
  for (std::int32_t byte : in[0].elements<std::uint8_t>())
    for (int bit = 0; bit < 8; ++bit, byte >>= 1) crc = ((crc ^ byte) & 1) != 0 ? (crc >> 1) ^ 0x8408 : crc >> 1;
  *out[0].data<std::int32_t>() = ~crc & 0xFFFF;
}

void floyd_warshall(const Arrays& in, const Arrays& out) {
  const Plain paths = copied<std::int32_t>(in[0], out[0]);
  for (Int k = 0; k < paths.rows; ++k) {
    for (Int i = 0; i < paths.rows; ++i) {
      const std::int32_t first = paths(i, k);
      for (Int j = 0; j < paths.rows; ++j) paths(i, j) = std::min(paths(i, j), first + paths(k, j));
    }
  }
}

const bool entered = enter("loop", {{"seidel_2d", seidel_2d},
                                    {"adi", adi},
                                    {"deriche", deriche},
                                    {"nussinov", nussinov},
                                    {"crc16", crc16},
                                    {"floyd_warshall", floyd_warshall}});

}  // namespace
}  // namespace weft::bench
