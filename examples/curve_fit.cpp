// Fits curves by the Levenberg-Marquardt method. Only the models are written out: `weft::jacobian` differentiates them.
//
// The data, the starting points and the certified parameters are from the Statistical Reference Datasets of the US
// National Institute of Standards and Technology, https://www.itl.nist.gov/div898/strd/nls/nls_main.shtml. Each fit
// begins at NIST's first starting point, the one further from the answer.
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <tuple>
#include <utility>
#include <weft/eigen.hpp>
#include <weft/weft.hpp>

namespace {

using weft::Tensor;
using Samples = Tensor<double, weft::dyn>;

/// Tries one damped Gauss-Newton step. It keeps the step and damps less if the squared error fell, and otherwise damps
/// more.
template <class Model, weft::Index N>
constexpr auto iterate = [](auto b, auto damping, auto x, auto y) {
  const auto residuals = [&](auto parameters) { return Model{}(parameters, x) - y; };
  const auto j = weft::jacobian(residuals)(b);
  const auto normal = matmul(transpose(j), j) * (1 + damping * weft::eye<double, N>());
  const auto trial = b - weft::try_solve(normal, matmul(residuals(b), j)).first;
  const auto is_better = sum(square(residuals(trial))) < sum(square(residuals(b)));  // false for NaN
  return std::pair{where(is_better, trial, b), where(is_better, damping / 3, damping * 4)};
};

/// The parameters that bring `model(b, x)` closest to `y`. It stops when even a tiny step gains nothing.
template <class Model, weft::Index N>
Tensor<double, N> fit(Model /*model*/, Tensor<double, N> b, const Samples& x, const Samples& y) {
  Tensor<double> damping(1);
  for (int i = 0; i < 1000 && damping.item() < 1e12; ++i)
    weft::compile(iterate<Model, N>).into(std::tie(b, damping), b, damping, x, y);
  return b;
}

template <weft::Index N>
bool report(const char* name, const Tensor<double, N>& found, const Tensor<double, N>& certified) {
  double digits = 11;  // as many as NIST certifies
  bool agrees = true;
  for (weft::Index i = 0; i < N; ++i) {
    const double error = std::abs(found(i) / certified(i) - 1);
    digits = std::fmin(digits, -std::log10(error));
    agrees = agrees && error < 1e-6;
  }
  std::cout << name << ": " << found << "\n  every parameter has " << std::setprecision(2) << digits
            << " correct digits\n";
  return agrees;
}

/// Adsorption against pressure, from D. Misra's dental research.
bool misra1a() {
  const auto model = [](auto b, auto x) { return b[0] * (1 - exp(-b[1] * x)); };
  const Samples x{77.6, 114.9, 141.1, 190.8, 239.9, 289.0, 332.8, 378.4, 434.8, 477.3, 536.8, 593.1, 689.1, 760.0};
  const Samples y{10.07, 14.73, 17.94, 23.93, 29.61, 35.18, 40.02, 44.82, 50.76, 55.05, 61.01, 66.40, 75.47, 81.78};
  return report("Misra1a", fit(model, Tensor<double, 2>{500, 1e-4}, x, y), {2.3894212918e2, 5.5015643181e-4});
}

/// A sigmoid curve of growth against time.
bool rat43() {
  const auto model = [](auto b, auto x) { return b[0] / pow(1 + exp(b[1] - b[2] * x), 1 / b[3]); };
  const Samples x{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Samples y{16.08,  33.83,  65.80,  97.20,  191.55, 326.20, 386.87, 520.53,
                  590.03, 651.92, 724.93, 699.56, 689.96, 637.56, 717.41};
  return report("Rat43", fit(model, Tensor<double, 4>{100, 10, 1, 1}, x, y),
                {6.9964151270e2, 5.2771253025, 7.5962938329e-1, 1.2792483859});
}

/// The mobility of electrons in a semiconductor against the logarithm of their density, from R. Thurber.
bool thurber() {
  const auto model = [](auto b, auto x) {
    return (b[0] + x * (b[1] + x * (b[2] + x * b[3]))) / (1 + x * (b[4] + x * (b[5] + x * b[6])));
  };
  const Samples x{-3.067, -2.981, -2.921, -2.912, -2.840, -2.797, -2.702, -2.699, -2.633, -2.481,
                  -2.363, -2.322, -1.501, -1.460, -1.274, -1.212, -1.100, -1.046, -0.915, -0.714,
                  -0.566, -0.545, -0.400, -0.309, -0.109, -0.103, 0.010,  0.119,  0.377,  0.790,
                  0.963,  1.006,  1.115,  1.572,  1.841,  2.047,  2.200};
  const Samples y{80.574,   84.248,   87.264,   87.195,   89.076,   89.608,   89.868,   90.101,   92.405,   95.854,
                  100.696,  101.060,  401.672,  390.724,  567.534,  635.316,  733.054,  759.087,  894.206,  990.785,
                  1090.109, 1080.914, 1122.643, 1178.351, 1260.531, 1273.514, 1288.339, 1327.543, 1353.863, 1414.509,
                  1425.208, 1421.384, 1442.962, 1464.350, 1468.705, 1447.894, 1457.628};
  return report("Thurber", fit(model, Tensor<double, 7>{1000, 1000, 400, 40, 0.7, 0.3, 0.03}, x, y),
                {1.2881396800e3, 1.4910792535e3, 5.8323836877e2, 7.5416644291e1, 9.6629502864e-1, 3.9797285797e-1,
                 4.9727297349e-2});
}

}  // namespace

int main() {
  const bool agrees[]{misra1a(), rat43(), thurber()};
  return agrees[0] && agrees[1] && agrees[2] ? EXIT_SUCCESS : EXIT_FAILURE;
}
