// NPBench's kernels of maps, reductions and scatters, as plain loops.
#include "tools/benchmarks/suites/plain.hpp"

namespace weft::bench {
namespace {

void arc_distance(const Arrays& in, const Arrays& out) {
  const Plain theta1(in[0]), phi1(in[1]), theta2(in[2]), phi2(in[3]), result(out[0]);
  for (Int i = 0; i < result.rows; ++i) {
    const double a = std::sin((theta2[i] - theta1[i]) / 2), b = std::sin((phi2[i] - phi1[i]) / 2);
    const double h = a * a + std::cos(theta1[i]) * std::cos(theta2[i]) * b * b;
    result[i] = 2 * std::atan2(std::sqrt(h), std::sqrt(1 - h));
  }
}

void compute(const Arrays& in, const Arrays& out) {
  const Plain<Int> x(in[0]), y(in[1]), result(out[0]);
  const Int a = number_in(in[2]), b = number_in(in[3]), c = number_in(in[4]);
  for (Int i = 0; i < x.rows * x.columns; ++i) result[i] = std::clamp<Int>(x[i], 2, 10) * a + y[i] * b + c;
}

void go_fast(const Arrays& in, const Arrays& out) {
  const Plain a(in[0]), result(out[0]);
  double trace = 0;
  for (Int i = 0; i < a.rows; ++i) trace += std::tanh(a(i, i));
  for (Int i = 0; i < a.rows * a.columns; ++i) result[i] = a[i] + trace;
}

void softmax(const Arrays& in, const Arrays& out) {
  const Int n = in[0].shape.back(), rows = static_cast<Int>(in[0].size()) / n;
  const Plain x(in[0].data(), rows, n), y(out[0].data(), rows, n);
  for (Int i = 0; i < rows; ++i) {
    float top = x(i, 0), total = 0;
    for (Int j = 1; j < n; ++j) top = std::max(top, x(i, j));
    for (Int j = 0; j < n; ++j) total += y(i, j) = std::exp(x(i, j) - top);
    for (Int j = 0; j < n; ++j) y(i, j) /= total;
  }
}

void azimint_naive(const Arrays& in, const Arrays& out) {
  const Plain data(in[1]), radius(in[2]), means(out[0]);
  const double top = std::ranges::max(in[2].elements<double>());
  const auto edge = [&](Int i) { return top * static_cast<double>(i) / static_cast<double>(means.rows); };
  for (Int i = 0; i < means.rows; ++i) {
    const double low = edge(i), high = edge(i + 1);
    double total = 0, count = 0;
    for (Int j = 0; j < data.rows; ++j) {
      // One branch that is seldom taken, in place of two that cannot be foreseen.
      if (int{low <= radius[j]} + int{radius[j] < high} < 2) continue;
      total += data[j];
      ++count;
    }
    means[i] = total / count;
  }
}

void azimint_hist(const Arrays& in, const Arrays& out) {
  const Plain data(in[1]), radius(in[2]), means = zeroed(out[0]);
  const Work counts(means.rows);
  double least = radius[0], top = least;
  for (Int j = 1; j < data.rows; ++j) {
    least = std::min(least, radius[j]);
    top = std::max(top, radius[j]);
  }
  const double scale = static_cast<double>(means.rows) / (top - least);
  for (Int j = 0; j < data.rows; ++j) {
    const Int bin = std::min(static_cast<Int>((radius[j] - least) * scale), means.rows - 1);
    means[bin] += data[j];
    ++counts[bin];
  }
  for (Int i = 0; i < means.rows; ++i) means[i] /= counts[i];
}

void spmv(const Arrays& in, const Arrays& out) {
  const Plain<std::int32_t> offsets(in[0]), columns(in[1]);
  const Plain values(in[2]), x(in[3]), y(out[0]);
  for (Int i = 0; i < y.rows; ++i) {
    double total = 0;
    for (Int k = offsets[i]; k < offsets[i + 1]; ++k) total += values[k] * x[columns[k]];
    y[i] = total;
  }
}

void mandelbrot(const Arrays& in, const Arrays& out) {
  const Int steps = number_in(in[0]);
  const Plain xs(in[1]), ys(in[2]);
  const Plain<Int> counts(out[0]);
  for (Int i = 0; i < ys.rows; ++i) {
    for (Int j = 0; j < xs.rows; ++j) {
      Int step = 0;
      for (double re = 0, im = 0; step < steps && re * re + im * im < 4; ++step) {
        const double next = re * re - im * im + xs[j];
        im = 2 * re * im + ys[i];
        re = next;
      }
      counts(i, j) = step == steps ? 0 : step - 1;
    }
  }
}

void nbody(const Arrays& in, const Arrays& out) {
  constexpr double dt = 0.002;
  const Plain masses(in[1]), kinetic = zeroed(out[0]), potential = zeroed(out[1]);
  const Int n = masses.rows;
  const Work p(n, 3), v(n, 3), a(n, 3);
  std::copy_n(in[2].data<double>(), 3 * n, p.data);
  std::copy_n(in[3].data<double>(), 3 * n, v.data);
  const auto apart = [&](Int i, Int j, Int axis) { return p[3 * j + axis] - p[3 * i + axis]; };
  const auto squared = [&](Int i, Int j) {
    return apart(i, j, 0) * apart(i, j, 0) + apart(i, j, 1) * apart(i, j, 1) + apart(i, j, 2) * apart(i, j, 2);
  };
  const auto pull = [&] {
    for (Int i = 0; i < n; ++i) {
      double total[3]{};
      for (Int j = 0; j < n; ++j) {
        const double r2 = squared(i, j) + 0.01, strength = masses[j] / (r2 * std::sqrt(r2));
        for (Int axis = 0; axis < 3; ++axis) total[axis] += apart(i, j, axis) * strength;
      }
      std::ranges::copy(total, &a(i, 0));
    }
  };
  pull();
  for (Int step = 0; step < kinetic.rows; ++step) {
    for (Int k = 0; k < 3 * n; ++k) p[k] += (v[k] += a[k] * (dt / 2)) * dt;
    pull();
    double moving = 0, bound = 0;
    for (Int k = 0; k < 3 * n; ++k) {
      v[k] += a[k] * (dt / 2);
      moving += masses[k / 3] * v[k] * v[k];
    }
    for (Int i = 0; i < n; ++i)
      for (Int j = i + 1; j < n; ++j) bound += masses[i] * masses[j] / std::sqrt(squared(i, j));
    kinetic[step] = 0.5 * moving;
    potential[step] = -bound;
  }
}

const bool entered = enter("loop", {{"arc_distance", arc_distance},
                                    {"compute", compute},
                                    {"go_fast", go_fast},
                                    {"softmax", softmax},
                                    {"azimint_naive", azimint_naive},
                                    {"azimint_hist", azimint_hist},
                                    {"spmv", spmv},
                                    {"mandelbrot", mandelbrot},
                                    {"nbody", nbody}});

}  // namespace
}  // namespace weft::bench
