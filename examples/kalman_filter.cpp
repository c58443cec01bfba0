// An extended Kalman filter follows a vehicle by its distance to three beacons. Only the models are written out: their
// Jacobians come from `weft::jacobian`. Every shape is static, so a step allocates nothing.
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <random>
#include <tuple>
#include <utility>
#include <weft/eigen.hpp>
#include <weft/weft.hpp>

#include "allocations.hpp"

namespace {

using weft::Tensor;
using State = Tensor<double, 5>;  // x, y, heading, speed, rate of turn

constexpr double period = 0.1;                // seconds
constexpr double range_noise = 0.5;           // metres
constexpr State drift{0, 0, 0, 0.02, 0.005};  // the standard deviation of what each step adds
constexpr Tensor<double, 3, 2> beacons{{-150, -100}, {150, -100}, {0, 200}};

constexpr auto motion = [](auto state) {
  const auto [x, y, heading, speed, turn] = unstack(state);
  return state + period * weft::stack<0>(speed * cos(heading), speed * sin(heading), turn, 0, 0);
};

constexpr auto ranges = [](auto state) {
  return sqrt(weft::sum<1>(square(weft::constant<beacons>() - slice(state, weft::upto<2>()))));
};

constexpr auto filter_step = weft::compile([](auto state, auto covariance, auto measured) {
  const auto f = weft::jacobian(motion)(state);
  const auto predicted = motion(state);
  const auto spread =
      matmul(matmul(f, covariance), transpose(f)) + weft::eye<double, 5>() * square(weft::constant<drift>());

  const auto h = weft::jacobian(ranges)(predicted);
  const auto cross = matmul(h, spread);
  const auto innovation = matmul(cross, transpose(h)) + weft::eye<double, 3>() * (range_noise * range_noise);
  const auto gain = transpose(weft::solve(innovation, cross));
  const auto corrected = spread - matmul(gain, cross);
  return std::pair{predicted + matmul(gain, measured - ranges(predicted)), (corrected + transpose(corrected)) / 2};
});

}  // namespace

int main() {
  constexpr int steps = 1000;
  constexpr int settling_steps = 50;
  std::mt19937 engine(7);  // NOLINT(cert-msc51-cpp): every run is the same
  std::normal_distribution<double> noise;

  State truth{0, -50, 0, 5, 0.1};
  State estimate{4, -46, 0.3, 3, 0};
  Tensor<double, 5, 5> covariance = weft::eye<double, 5>() * State{25, 25, 0.25, 9, 0.04};
  double squared_error = 0;

  const std::size_t allocations_before = allocations();
  for (int step = 0; step < steps; ++step) {
    truth = motion(truth);
    for (int i = 0; i < truth.size(); ++i) truth(i) += drift(i) * noise(engine);
    Tensor<double, 3> measured = ranges(truth);
    for (int i = 0; i < measured.size(); ++i) measured(i) += range_noise * noise(engine);

    filter_step.into(std::tie(estimate, covariance), estimate, covariance, measured);
    if (step >= settling_steps)
      squared_error += std::pow(std::hypot(estimate(0) - truth(0), estimate(1) - truth(1)), 2);
  }
  const std::size_t allocated = allocations() - allocations_before;

  const double error = std::sqrt(squared_error / (steps - settling_steps));
  std::cout << "position error (RMS): " << error << " m, from ranges with " << range_noise << " m of noise\n"
            << "the filter's own estimate of it: " << std::sqrt(covariance(0, 0) + covariance(1, 1)) << " m\n"
            << "allocations in " << steps << " steps: " << allocated << '\n';
  return error < range_noise && allocated == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
