// NPBench's kernels of matrix products, as plain loops with rows innermost.
#include "tools/benchmarks/suites/plain.hpp"

namespace weft::bench {
namespace {

double row_times(Plain<> a, Int i, Plain<> x) {
  double total = 0;
  for (Int j = 0; j < a.columns; ++j) total += a(i, j) * x[j];
  return total;
}

void add_row(Plain<> to, double factor, Plain<> a, Int i) {
  for (Int j = 0; j < a.columns; ++j) to[j] += factor * a(i, j);
}

void gemver(const Arrays& in, const Arrays& out) {
  const Plain a(in[0]), u1(in[1]), v1(in[2]), u2(in[3]), v2(in[4]), w(in[5]), y(in[7]), z(in[8]);
  const Plain b(out[0]), x = copied(in[6], out[1]), new_w(out[2]);
  for (Int i = 0; i < a.rows; ++i)
    for (Int j = 0; j < a.columns; ++j) b(i, j) = a(i, j) + u1[i] * v1[j] + u2[i] * v2[j];
  for (Int i = 0; i < a.rows; ++i) add_row(x, 1.2 * y[i], b, i);
  for (Int j = 0; j < a.columns; ++j) x[j] += z[j];
  for (Int i = 0; i < a.rows; ++i) new_w[i] = w[i] + 1.5 * row_times(b, i, x);
}

void gesummv(const Arrays& in, const Arrays& out) {
  const Plain a(in[0]), b(in[1]), x(in[2]), y(out[0]);
  for (Int i = 0; i < a.rows; ++i) {
    double first = 0, second = 0;
    for (Int j = 0; j < a.columns; ++j) {
      first += a(i, j) * x[j];
      second += b(i, j) * x[j];
    }
    y[i] = 1.5 * first + 1.2 * second;
  }
}

void atax(const Arrays& in, const Arrays& out) {
  const Plain a(in[0]), x(in[1]), y = zeroed(out[0]);
  for (Int i = 0; i < a.rows; ++i) add_row(y, row_times(a, i, x), a, i);
}

void bicg(const Arrays& in, const Arrays& out) {
  const Plain a(in[0]), p(in[1]), r(in[2]), s = zeroed(out[0]), q(out[1]);
  for (Int i = 0; i < a.rows; ++i) {
    add_row(s, r[i], a, i);
    q[i] = row_times(a, i, p);
  }
}

void mvt(const Arrays& in, const Arrays& out) {
  const Plain a(in[0]), y1(in[3]), y2(in[4]), x1 = copied(in[1], out[0]), x2 = copied(in[2], out[1]);
  for (Int i = 0; i < a.rows; ++i) {
    x1[i] += row_times(a, i, y1);
    add_row(x2, y2[i], a, i);
  }
}

void covariance(const Arrays& in, const Arrays& out) {
  const Plain data(in[0]), result = zeroed(out[0]);
  const Int samples = data.rows, n = data.columns;
  const Work mean(n), centred(samples, n);
  for (Int k = 0; k < samples; ++k) add_row(mean, 1 / static_cast<double>(samples), data, k);
  for (Int k = 0; k < samples; ++k)
    for (Int j = 0; j < n; ++j) centred(k, j) = data(k, j) - mean[j];
  for (Int i = 0; i < n; ++i) {
    for (Int k = 0; k < samples; ++k) {
      const double factor = centred(k, i);
      for (Int j = i; j < n; ++j) result(i, j) += factor * centred(k, j);
    }
    for (Int j = i; j < n; ++j) result(j, i) = result(i, j) /= static_cast<double>(samples - 1);
  }
}

const bool entered = enter("loop", {{"gemver", gemver},
                                    {"gesummv", gesummv},
                                    {"atax", atax},
                                    {"bicg", bicg},
                                    {"mvt", mvt},
                                    {"covariance", covariance}});

}  // namespace
}  // namespace weft::bench
