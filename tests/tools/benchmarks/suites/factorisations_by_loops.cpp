// NPBench's factorisations and triangular kernels, as plain loops.
#include "tools/benchmarks/suites/plain.hpp"

namespace weft::bench {
namespace {

void cholesky(const Arrays& in, const Arrays& out) {
  const Plain a = copied(in[0], out[0]);
  for (Int i = 0; i < a.rows; ++i) {
    for (Int j = 0; j <= i; ++j) {
      double rest = a(i, j);
      for (Int k = 0; k < j; ++k) rest -= a(i, k) * a(j, k);
      a(i, j) = j < i ? rest / a(j, j) : std::sqrt(rest);
    }
  }
}

void lu(const Arrays& in, const Arrays& out) {
  const Plain a = copied(in[0], out[0]);
  for (Int i = 0; i < a.rows; ++i) {
    for (Int j = 0; j < a.rows; ++j) {
      double rest = a(i, j);
      for (Int k = 0; k < std::min(i, j); ++k) rest -= a(i, k) * a(k, j);
      a(i, j) = j < i ? rest / a(j, j) : rest;
    }
  }
}

void gramschmidt(const Arrays& in, const Arrays& out) {
  const Plain q = copied(in[0], out[0]), r = zeroed(out[1]);
  for (Int k = 0; k < q.columns; ++k) {
    double squares = 0;
    for (Int i = 0; i < q.rows; ++i) squares += q(i, k) * q(i, k);
    r(k, k) = std::sqrt(squares);
    for (Int i = 0; i < q.rows; ++i) {
      const double unit = q(i, k) /= r(k, k);
      for (Int j = k + 1; j < q.columns; ++j) r(k, j) += unit * q(i, j);
    }
    for (Int i = 0; i < q.rows; ++i) {
      const double unit = q(i, k);
      for (Int j = k + 1; j < q.columns; ++j) q(i, j) -= unit * r(k, j);
    }
  }
}

void trisolv(const Arrays& in, const Arrays& out) {
  const Plain l(in[0]), b(in[1]), x(out[0]);
  for (Int i = 0; i < l.rows; ++i) {
    double rest = b[i];
    for (Int j = 0; j < i; ++j) rest -= l(i, j) * x[j];
    x[i] = rest / l(i, i);
  }
}

void trmm(const Arrays& in, const Arrays& out) {
  const Plain a(in[0]), b = copied(in[1], out[0]);
  for (Int i = 0; i < b.rows; ++i) {
    for (Int k = i + 1; k < b.rows; ++k) {
      const double factor = a(k, i);
      for (Int j = 0; j < b.columns; ++j) b(i, j) += factor * b(k, j);
    }
    for (Int j = 0; j < b.columns; ++j) b(i, j) *= 1.5;
  }
}

void durbin(const Arrays& in, const Arrays& out) {
  const Plain r(in[0]), y(out[0]);
  const Work next(r.rows);
  double alpha = y[0] = -r[0], beta = 1;
  for (Int k = 1; k < r.rows; ++k) {
    double total = r[k];
    for (Int i = 0; i < k; ++i) total += r[k - 1 - i] * y[i];
    beta *= 1 - alpha * alpha;
    y[k] = alpha = -total / beta;
    for (Int i = 0; i < k; ++i) next[i] = y[i] + alpha * y[k - 1 - i];
    std::copy_n(next.data, k, y.data);
  }
}

const bool entered = enter("loop", {{"cholesky", cholesky},
                                    {"lu", lu},
                                    {"gramschmidt", gramschmidt},
                                    {"trisolv", trisolv},
                                    {"trmm", trmm},
                                    {"durbin", durbin}});

}  // namespace
}  // namespace weft::bench
