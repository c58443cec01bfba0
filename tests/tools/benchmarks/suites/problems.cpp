// The shapes and random inputs of the kernels from NPBench and GradBench.
#include <algorithm>
#include <new>
#include <numeric>
#include <random>
#include <utility>

#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {
namespace {

using Extents = std::vector<std::int64_t>;

/// Uniform in [low, high).
template <class T>
Array uniform(const char* type, Extents shape, double low, double high) {
  static std::minstd_rand engine;
  Array array{std::move(shape), type, nullptr};
  static constexpr std::align_val_t line{64};
  array.memory = {::operator new(array.size() * sizeof(T) + 64, line),
                  [](void* memory) { ::operator delete(memory, line); }};
  const double scale = (high - low) / std::minstd_rand::modulus;
  for (T& x : array.elements<T>()) x = static_cast<T>(low + scale * static_cast<double>(engine()));
  return array;
}

Array reals(Extents shape, double low = 0, double high = 1) {
  return uniform<double>("float64", std::move(shape), low, high);
}
Array complexes(Extents shape) {
  shape.push_back(2);
  Array array = uniform<double>("complex128", std::move(shape), 0, 1);
  array.shape.pop_back();
  return array;
}
Array floats(Extents shape) { return uniform<float>("float32", std::move(shape), 0, 1); }
Array ints(Extents shape, double low = 0, double high = 1000) {
  return uniform<std::int32_t>("int32", std::move(shape), low, high);
}
Array longs(Extents shape) { return uniform<std::int64_t>("int64", std::move(shape), 0, 1000); }
Array number(double value) { return uniform<std::int64_t>("int64", {}, value, value + 0.5); }

Array spaced(std::int64_t count, double first, double last) {
  Array array = reals({count});
  for (double at = 0; double& x : array.elements<double>())
    x = first + (last - first) * at++ / static_cast<double>(count - 1);
  return array;
}

/// Symmetric, and positive definite by its heavy diagonal.
Array definite(std::int64_t n) {
  Array array = reals({n, n});
  double* const a = array.data<double>();
  for (std::int64_t i = 0; i < n; ++i) {
    a[i * n + i] += static_cast<double>(n);
    for (std::int64_t j = 0; j < i; ++j) a[j * n + i] = a[i * n + j];
  }
  return array;
}

Problem sparse_product(std::int64_t rows) {
  const Array offsets = ints({rows + 1}, 0, 17);
  const std::span<std::int32_t> ends = offsets.elements<std::int32_t>();
  ends[0] = 0;
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const Array columns = ints({ends.back()}, 0, static_cast<double>(rows));
  return {"spmv", {offsets, columns, reals({ends.back()}), reals({rows})}, {reals({rows})}};
}

Arrays several(int count, const Extents& shape) {
  Arrays arrays;
  while (std::ssize(arrays) < count) arrays.push_back(reals(shape));
  return arrays;
}

Arrays operator+(Array first, Arrays others) {
  others.insert(others.begin(), std::move(first));
  return others;
}

}  // namespace

std::vector<Problem> problems() {
  const Array matrix = reals({2000, 2000});
  const Array large = reals({3000, 3000});
  const auto mixture = [] {
    return Arrays{reals({50}, -1, 1), reals({50, 20}), reals({50, 20}, -1, 1), reals({50, 190}, -1, 1)};
  };
  Arrays samples = mixture();
  samples.push_back(reals({1000, 20}, -1, 1));
  return {
      {"jacobi_1d", number(799) + several(2, {12'000}), several(2, {12'000})},
      {"jacobi_2d", number(79) + several(2, {350, 350}), several(2, {350, 350})},
      {"heat_3d", number(49) + several(2, {40, 40, 40}), several(2, {40, 40, 40})},
      {"fdtd_2d", reals({60}) + several(3, {400, 450}), several(3, {400, 450})},
      {"hdiff", {reals({132, 132, 160}), reals({128, 128, 160})}, {reals({128, 128, 160})}},

      {"gemver", matrix + several(8, {2000}), reals({2000, 2000}) + several(2, {2000})},
      {"gesummv", {matrix, reals({2000, 2000}), reals({2000})}, {reals({2000})}},
      {"atax", large + several(1, {3000}), several(1, {3000})},
      {"bicg", large + several(2, {3000}), several(2, {3000})},
      {"mvt", large + several(4, {3000}), several(2, {3000})},
      {"covariance", {reals({600, 500})}, {reals({500, 500})}},

      {"cholesky", {definite(300)}, {reals({300, 300})}},
      {"lu", {definite(220)}, {reals({220, 220})}},
      {"gramschmidt", {reals({180, 160}, -1, 1)}, {reals({180, 160}), reals({160, 160})}},
      {"trisolv", {definite(2000), reals({2000})}, {reals({2000})}},
      {"trmm", {reals({200, 200}), reals({200, 250})}, {reals({200, 250})}},
      {"durbin", {reals({2000}, 0, 4e-4)}, {reals({2000})}},

      {"seidel_2d", {number(14), reals({100, 100})}, {reals({100, 100})}},
      {"adi", {number(10), reals({200, 200})}, {reals({200, 200})}},
      {"deriche", {reals({1500, 1000})}, {reals({1500, 1000})}},
      {"nussinov", {ints({200}, 0, 4)}, {ints({200, 200})}},
      {"crc16", {uniform<std::uint8_t>("uint8", {16'000}, 0, 256)}, {ints({})}},
      {"floyd_warshall", {ints({400, 400}, 1, 999)}, {ints({400, 400})}},

      {"arc_distance", several(4, {500'000}), several(1, {500'000})},
      {"compute", {longs({2000, 2000}), longs({2000, 2000}), number(4), number(3), number(9)}, {longs({2000, 2000})}},
      {"go_fast", {matrix}, {reals({2000, 2000})}},
      {"softmax", {floats({16, 16, 128, 128})}, {floats({16, 16, 128, 128})}},
      {"azimint_naive", number(100) + several(2, {400'000}), {reals({100})}},
      {"azimint_hist", number(1000) + several(2, {400'000}), {reals({1000})}},
      sparse_product(131'072),
      {"mandelbrot", {number(150), spaced(250, -1.75, 0.25), spaced(250, -1, 1)}, {longs({250, 250})}},
      {"nbody",
       {number(200), reals({100}, 0.1, 0.3), reals({100, 3}, -1, 1), reals({100, 3}, -1, 1)},
       several(2, {200})},

      {"lse", {reals({1'280'000})}, {reals({})}},
      {"lse_grad", {reals({1'280'000})}, {reals({1'280'000})}},
      {"gmm", samples, {reals({})}},
      {"gmm_grad", samples, mixture()},
      {"ode", {reals({10'000}), reals({10'000}), number(100)}, {reals({10'000})}},
      {"ode_grad", {reals({10'000}), reals({10'000}), number(100)}, {reals({10'000})}},

      {"mandelbrot1",
       {number(150), spaced(250, -1.75, 0.25), spaced(250, -1, 1)},
       {complexes({250, 250}), longs({250, 250})}},
      {"mandelbrot2",
       {number(80), spaced(500, -2, 0.5), spaced(500, -1.25, 1.25)},
       {complexes({500, 500}), longs({500, 500})}},
      {"stockham_fft", {number(2), number(15), complexes({1 << 15})}, {complexes({1 << 15})}},
      {"self_energies",
       {ints({10, 3}, 0, 10), complexes({10, 3, 2, 4, 4}), complexes({3, 5, 10, 4, 4}), complexes({3, 2, 10, 3, 2, 2})},
       {complexes({3, 5, 10, 4, 4})}},
      {"contour_integral",
       {complexes({3, 50, 50}), complexes({32}), complexes({50, 150})},
       {complexes({50, 150}), complexes({50, 150})}},
  };
}

}  // namespace weft::bench
