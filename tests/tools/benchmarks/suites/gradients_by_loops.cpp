// GradBench's kernels as plain loops, with gradients that are derived on paper.
#include "tools/benchmarks/suites/plain.hpp"

namespace weft::bench {
namespace {

/// The gradient goes to `slopes`, unless that is null.
double log_sum_exp(Plain<> x, double* slopes) {
  double top = x[0], total = 0;
  for (Int i = 1; i < x.rows; ++i) top = std::max(top, x[i]);
  if (slopes == nullptr) {
    for (Int i = 0; i < x.rows; ++i) total += std::exp(x[i] - top);
  } else {
    for (Int i = 0; i < x.rows; ++i) total += slopes[i] = std::exp(x[i] - top);
    for (Int i = 0; i < x.rows; ++i) slopes[i] /= total;
  }
  return top + std::log(total);
}

void lse(const Arrays& in, const Arrays& out) { *out[0].data<double>() = log_sum_exp(Plain(in[0]), nullptr); }

void lse_grad(const Arrays& in, const Arrays& out) { log_sum_exp(Plain(in[0]), out[0].data<double>()); }

struct Mixture {
  Plain<> alpha, mu, q, l, x;
  Int count = mu.rows, d = mu.columns;
  Work diagonal{count, d}, base{count}, beta{count}, centred{count, d}, z{count, d};

  explicit Mixture(const Arrays& in) : alpha(in[0]), mu(in[1]), q(in[2]), l(in[3]), x(in[4]) {
    std::copy_n(alpha.data, count, base.data);
    for (Int at = 0; at < count * d; ++at) {
      diagonal[at] = std::exp(q[at]);
      base[at / d] += q[at];
    }
  }

  /// Fills in `centred`, `z` and `beta` for one sample.
  void score(Int sample) const {
    for (Int k = 0; k < count; ++k) {
      double* __restrict const c = &centred(k, 0);
      double* __restrict const y = &z(k, 0);
      for (Int i = 0; i < d; ++i) y[i] = diagonal(k, i) * (c[i] = x(sample, i) - mu(k, i));
      const double* lower = &l(k, 0);
      for (Int j = 0; j < d; ++j)
        for (Int i = j + 1; i < d; ++i) y[i] += *lower++ * c[j];
      double squares = 0;
      for (Int i = 0; i < d; ++i) squares += y[i] * y[i];
      beta[k] = base[k] - 0.5 * squares;
    }
  }
};

void gmm(const Arrays& in, const Arrays& out) {
  const Mixture m(in);
  double value = -static_cast<double>(m.x.rows) * log_sum_exp(m.alpha, nullptr);
  for (const double scale : m.diagonal.memory) value -= 0.5 * scale * scale;
  for (const double entry : in[3].elements<double>()) value -= 0.5 * entry * entry;
  for (Int sample = 0; sample < m.x.rows; ++sample) {
    m.score(sample);
    value += log_sum_exp(m.beta, nullptr);
  }
  *out[0].data<double>() = value;
}

void gmm_grad(const Arrays& in, const Arrays& out) {
  const Mixture m(in);
  const Plain by_alpha(out[0]), by_mu = zeroed(out[1]), by_q(out[2]), by_l(out[3]);
  const Work shares(m.count);
  log_sum_exp(m.alpha, shares.data);
  for (Int k = 0; k < m.count; ++k) by_alpha[k] = -static_cast<double>(m.x.rows) * shares[k];
  for (Int at = 0; at < m.count * m.d; ++at) by_q[at] = -m.diagonal[at] * m.diagonal[at];
  for (Int at = 0; at < m.count * m.l.columns; ++at) by_l[at] = -m.l[at];
  for (Int sample = 0; sample < m.x.rows; ++sample) {
    m.score(sample);
    log_sum_exp(m.beta, shares.data);
    for (Int k = 0; k < m.count; ++k) {
      const double* __restrict const c = &m.centred(k, 0);
      double* __restrict const z = &m.z(k, 0);
      const double share = shares[k];
      by_alpha[k] += share;
      for (Int i = 0; i < m.d; ++i) by_q(k, i) += share - (z[i] *= share) * c[i] * m.diagonal(k, i);
      for (Int j = 0, at = k * m.l.columns; j < m.d; ++j) {
        double back = m.diagonal(k, j) * z[j];
        for (Int i = j + 1; i < m.d; ++i, ++at) {
          by_l[at] -= z[i] * c[j];
          back += m.l[at] * z[i];
        }
        by_mu(k, j) += back;
      }
    }
  }
}

struct RungeKutta {
  Plain<> x;
  Int n = x.rows, steps;
  double h = 2 / static_cast<double>(steps);
  Work rates{4, n}, points{3, n};

  explicit RungeKutta(const Arrays& in) : x(in[0]), steps(number_in(in[2])) {}

  void find_rates(const double* y) const {
    const double* point = y;
    for (Int stage = 0; stage < 4; ++stage) {
      rates(stage, 0) = x[0];
      for (Int i = 1; i < n; ++i) rates(stage, i) = x[i] * point[i - 1];
      if (stage == 3) return;
      const double length = stage < 2 ? h / 2 : h;
      for (Int i = 0; i < n; ++i) points(stage, i) = y[i] + length * rates(stage, i);
      point = &points(stage, 0);
    }
  }

  void advance(const double* y, double* next) const {
    find_rates(y);
    const double length = h / 6;
    for (Int i = 0; i < n; ++i)
      next[i] = y[i] + length * (rates(0, i) + 2 * rates(1, i) + 2 * rates(2, i) + rates(3, i));
  }
};

void ode(const Arrays& in, const Arrays& out) {
  const RungeKutta method(in);
  double* const y = copied(in[1], out[0]).data;
  for (Int step = 0; step < method.steps; ++step) method.advance(y, y);
}

void ode_grad(const Arrays& in, const Arrays& out) {
  const RungeKutta method(in);
  const Int n = method.n;
  const double h = method.h;
  static const Work tape(method.steps + 1, n);
  std::copy_n(in[1].data<double>(), n, tape.data);
  for (Int step = 0; step < method.steps; ++step) method.advance(&tape(step, 0), &tape(step + 1, 0));

  const Plain x = method.x, by_x = zeroed(out[0]);
  const Work by_y(n), by_next(n), by_rate(n), by_point(n);
  by_y[n - 1] = 1;
  for (Int step = method.steps - 1; step >= 0; --step) {
    method.find_rates(&tape(step, 0));
    std::copy_n(by_y.data, n, by_next.data);
    for (Int stage = 3; stage >= 0; --stage) {
      const double* const point = stage > 0 ? &method.points(stage - 1, 0) : &tape(step, 0);
      const double weight = stage % 3 == 0 ? h / 6 : h / 3, onward = stage == 3 ? 0 : stage == 2 ? h : h / 2;
      for (Int i = 0; i < n; ++i) by_rate[i] = weight * by_next[i] + onward * by_point[i];
      by_x[0] += by_rate[0];
      for (Int i = 1; i < n; ++i) by_x[i] += by_rate[i] * point[i - 1];
      for (Int i = 1; i < n; ++i) by_y[i - 1] += by_point[i - 1] = by_rate[i] * x[i];
    }
  }
}

const bool entered = enter(
    "loop",
    {{"lse", lse}, {"lse_grad", lse_grad}, {"gmm", gmm}, {"gmm_grad", gmm_grad}, {"ode", ode}, {"ode_grad", ode_grad}});

}  // namespace
}  // namespace weft::bench
