// NPBench's kernels on complex numbers, as plain loops.
#include <algorithm>
#include <complex>
#include <cstddef>
#include <numbers>
#include <utility>
#include <vector>

#include "tools/benchmarks/suites/plain.hpp"

namespace weft::bench {
namespace {

using Complex = std::complex<double>;
using Complexes = Plain<Complex>;

/// The standard operator also looks for infinities, which keeps a loop from being vectorised.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

std::vector<Complex> room(Int count) { return std::vector<Complex>(static_cast<std::size_t>(count)); }

template <bool Second>
void mandelbrot(const Arrays& in, const Arrays& out) {
  const Int steps = number_in(in[0]);
  const Plain xs(in[1]), ys(in[2]);
  const Complexes last(out[0]);
  const Plain<Int> counts(out[1]);
  for (Int i = 0; i < ys.rows; ++i) {
    for (Int j = 0; j < xs.rows; ++j) {
      Complex z;
      Int step = 0;
      for (; step < steps && (Second ? norm(z) <= 4 : norm(z) < 4); ++step) z = times(z, z) + Complex(xs[j], ys[i]);
      const bool has_escaped = Second ? norm(z) > 4 : step < steps;
      last(i, j) = Second && !has_escaped ? 0 : z;
      counts(i, j) = !has_escaped ? 0 : Second ? step : step - 1;
    }
  }
}

void stockham_fft(const Arrays& in, const Arrays& out) {
  const Int radix = number_in(in[0]);
  const Complexes y = copied<Complex>(in[2], out[0]);
  const auto root = [](Int power, Int order) {
    return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order));
  };
  std::vector<Complex> memory = room(y.rows);
  const Complexes turned(memory.data(), radix, y.rows / radix);
  for (Int stage = 0, done = 1; stage < number_in(in[1]); ++stage, done *= radix) {
    const Int run = turned.columns / done;
    for (Int r = 0; r < radix; ++r) {
      for (Int j = 0; j < done; ++j) {
        const Complex factor = root(r * j, done * radix);
        for (Int k = 0; k < run; ++k) turned(r, j * run + k) = times(y[(j * radix + r) * run + k], factor);
      }
    }
    std::fill_n(y.data, y.rows, 0);
    for (Int to = 0; to < radix; ++to) {
      for (Int r = 0; r < radix; ++r) {
        const Complex factor = root(to * r, radix);
        for (Int k = 0; k < turned.columns; ++k) y[to * turned.columns + k] += times(factor, turned(r, k));
      }
    }
  }
}

constexpr Int orbitals = 4;
constexpr Int block = orbitals * orbitals;

void add_product(Complex* to, const Complex* a, const Complex* b) {
  for (Int i = 0; i < orbitals; ++i)
    for (Int k = 0; k < orbitals; ++k)
      for (Int j = 0; j < orbitals; ++j) to[i * orbitals + j] += times(a[i * orbitals + k], b[k * orbitals + j]);
}

/// Adds what one neighbour gives at one momentum and frequency. `weights` has a number for each pair of directions.
void scatter(Complex* sigma, const Complex* g, const Complex* dh, const Complex* weights, Int directions) {
  for (Int i = 0; i < directions; ++i) {
    for (Int j = 0; j < directions; ++j) {
      Complex left[block];
      Complex right[block];
      add_product(left, g, dh + i * block);
      for (Int k = 0; k < block; ++k) right[k] = times(dh[j * block + k], weights[i * directions + j]);
      add_product(sigma, left, right);
    }
  }
}

void self_energies(const Arrays& in, const Arrays& out) {
  const Plain<std::int32_t> neighbours(in[0]);
  const Complexes dh(in[1]), g(in[2]), d(in[3]), sigma = zeroed<Complex>(out[0]);
  const Int atoms = neighbours.rows, bonds = atoms * neighbours.columns, directions = in[1].shape[2];
  for (Int state = 0; state < g.rows * g.columns; ++state)
    for (Int q = 0; q < d.rows; ++q)
      for (Int w = 0; w < d.columns && w <= state % g.columns; ++w)
        for (Int bond = 0; bond < bonds; ++bond)
          scatter(&sigma[(state * atoms + bond / neighbours.columns) * block],
                  &g[((state - w) * atoms + neighbours[bond]) * block], &dh[bond * directions * block],
                  &d[((q * d.columns + w) * bonds + bond) * directions * directions], directions);
}

/// Gaussian elimination with partial pivoting, which leaves the solution in `x`.
void solve(Complexes a, Complexes x) {
  const auto subtract_row = [](Complexes m, Int to, Complex factor, Int from, Int first) {
    for (Int j = first; j < m.columns; ++j) m(to, j) -= times(factor, m(from, j));
  };
  for (Int k = 0; k < a.rows; ++k) {
    Int pivot = k;
    for (Int i = k + 1; i < a.rows; ++i) pivot = norm(a(i, k)) > norm(a(pivot, k)) ? i : pivot;
    for (const Complexes m : {a, x})
      for (Int j = 0; j < m.columns; ++j) std::swap(m(k, j), m(pivot, j));
    const Complex inverse = 1.0 / a(k, k);
    for (const Complexes m : {a, x})
      for (Int j = 0; j < m.columns; ++j) m(k, j) = times(m(k, j), inverse);
    for (Int i = k + 1; i < a.rows; ++i) {
      subtract_row(x, i, a(i, k), k, 0);
      subtract_row(a, i, a(i, k), k, k + 1);
    }
  }
  for (Int k = a.rows - 1; k >= 0; --k)
    for (Int i = 0; i < k; ++i) subtract_row(x, i, a(i, k), k, 0);
}

void contour_integral(const Arrays& in, const Arrays& out) {
  const Complexes hamiltonian(in[0]), y(in[2]), first = zeroed<Complex>(out[0]), second = zeroed<Complex>(out[1]);
  const Int size = y.rows * y.rows;
  for (const Complex z : in[1].elements<Complex>()) {
    std::vector<Complex> matrix = room(size);
    std::vector<Complex> sides(y.data, y.data + in[2].size());
    const Complexes a(matrix.data(), y.rows, y.rows), x(sides.data(), y.rows, y.columns);
    for (Int slab = 0; slab < hamiltonian.rows; ++slab) {
      const Complex factor = std::pow(z, static_cast<double>(hamiltonian.rows - 1 - 2 * slab) / 2);
      for (Int i = 0; i < size; ++i) a[i] += times(factor, hamiltonian[slab * size + i]);
    }
    solve(a, x);
    const double sign = std::abs(z) < 1 ? -1 : 1;
    for (Int i = 0; i < y.rows * y.columns; ++i) {
      first[i] += sign * x[i];
      second[i] += times(sign * z, x[i]);
    }
  }
}

const bool entered = enter("loop", {{"mandelbrot1", mandelbrot<false>},
                                    {"mandelbrot2", mandelbrot<true>},
                                    {"stockham_fft", stockham_fft},
                                    {"self_energies", self_energies},
                                    {"contour_integral", contour_integral}});

}  // namespace
}  // namespace weft::bench
