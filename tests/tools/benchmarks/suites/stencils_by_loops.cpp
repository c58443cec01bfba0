// NPBench's stencils, as plain loops.
#include "tools/benchmarks/suites/plain.hpp"

namespace weft::bench {
namespace {

template <void Relax(Plain<> to, Plain<> a)>
void alternating(const Arrays& in, const Arrays& out) {
  const Plain a = copied(in[1], out[0]);
  const Plain b = copied(in[2], out[1]);
  for (Int step = number_in(in[0]); step > 0; --step) {
    Relax(b, a);
    Relax(a, b);
  }
}

void jacobi_1d(Plain<> to, Plain<> a) {
  for (Int i = 1; i < a.rows - 1; ++i) to[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]);
}

void jacobi_2d(Plain<> to, Plain<> a) {
  for (Int i = 1; i < a.rows - 1; ++i)
    for (Int j = 1; j < a.columns - 1; ++j)
      to(i, j) = 0.2 * (a(i, j) + a(i, j - 1) + a(i, j + 1) + a(i + 1, j) + a(i - 1, j));
}

void heat_3d(Plain<> to, Plain<> a) {
  const Int n = a.rows;
  const auto bend = [&](Int at, Int stride) { return 0.125 * (a[at + stride] - 2 * a[at] + a[at - stride]); };
  for (Int i = 1; i < n - 1; ++i)
    for (Int j = 1; j < n - 1; ++j)
      for (Int row = (i * n + j) * n, at = row + 1; at < row + n - 1; ++at)
        to[at] = bend(at, n * n) + bend(at, n) + bend(at, 1) + a[at];
}

void fdtd_2d(const Arrays& in, const Arrays& out) {
  const Plain ex = copied(in[1], out[0]);
  const Plain ey = copied(in[2], out[1]);
  const Plain hz = copied(in[3], out[2]);
  const Int m = hz.rows;
  const Int n = hz.columns;
  for (const double source : in[0].elements<double>()) {
    std::fill_n(ey.data, n, source);
    for (Int i = 1; i < m; ++i)
      for (Int j = 0; j < n; ++j) ey(i, j) -= 0.5 * (hz(i, j) - hz(i - 1, j));
    for (Int i = 0; i < m; ++i)
      for (Int j = 1; j < n; ++j) ex(i, j) -= 0.5 * (hz(i, j) - hz(i, j - 1));
    for (Int i = 0; i < m - 1; ++i)
      for (Int j = 0; j < n - 1; ++j) hz(i, j) -= 0.7 * (ex(i, j + 1) - ex(i, j) + ey(i + 1, j) - ey(i, j));
  }
}

void hdiff(const Arrays& in, const Arrays& out) {
  const Plain f(in[0]);
  const Plain weight(in[1]);
  const Plain result(out[0]);
  const Int row = in[0].shape[2];
  const Int plane = f.columns * row;
  const auto laplacian = [&](Int at) {
    return 4 * f[at] - (f[at + plane] + f[at - plane] + f[at + row] + f[at - row]);
  };
  const auto flux = [&](Int at, Int stride) {
    const double change = laplacian(at + stride) - laplacian(at);
    return change * (f[at + stride] - f[at]) > 0 ? 0 : change;
  };
  for (Int i = 0; i < result.rows; ++i) {
#if !defined(__clang__)
#pragma GCC ivdep
#endif
    for (Int j = 0; j < result.columns * row; ++j) {
      const Int at = (i + 2) * plane + 2 * row + j;
      const Int to = i * result.columns * row + j;
      result[to] =
          f[at] - weight[to] * (flux(at, plane) - flux(at - plane, plane) + flux(at, row) - flux(at - row, row));
    }
  }
}

const bool entered = enter("loop", {{"jacobi_1d", alternating<jacobi_1d>},
                                    {"jacobi_2d", alternating<jacobi_2d>},
                                    {"heat_3d", alternating<heat_3d>},
                                    {"fdtd_2d", fdtd_2d},
                                    {"hdiff", hdiff}});

}  // namespace
}  // namespace weft::bench
