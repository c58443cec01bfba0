// Plans a flight by iLQR: a quadrotor starts on its side and spinning, and must come to hover three metres away. Only
// the dynamics are written out, in quadrotor.hpp: `weft::jacobian` differentiates them. The search allocates nothing.
// With Clang, build it with -fconstexpr-steps=20000000.
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <tuple>
#include <utility>
#include <weft/weft.hpp>

#include "allocations.hpp"
#include "ilqr.hpp"
#include "quadrotor.hpp"

namespace {

using weft::Tensor;

constexpr weft::Index horizon = 50;
using State = Tensor<double, 13>;
using Thrusts = Tensor<double, 4>;
using Path = ilqr::Trajectory<Tensor<double, horizon, 13>, Tensor<double, horizon, 4>, State>;
using Jacobians = std::tuple<Tensor<double, horizon, 13, 13>, Tensor<double, horizon, 13, 4>>;
using Policy = std::pair<Tensor<double, horizon, 4>, Tensor<double, horizon, 4, 13>>;

constexpr auto linearise = weft::compile(quadrotor::linearise);
constexpr auto backward = weft::compile(
    [](auto objective, auto path, auto jacobians) { return ilqr::backward_pass(objective, path, jacobians); });
constexpr auto forward = weft::compile([](auto objective, auto path, auto policy, auto fraction) {
  return ilqr::forward_pass(quadrotor::step, objective, path, policy, fraction);
});

}  // namespace

int main() {
  const State start{0, 0, 0, std::sqrt(0.5), std::sqrt(0.5), 0, 0, 0, 0, 0, 0, 0, 2};
  const State goal{2, 2, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  const State weights{1, 1, 1, 1, 1, 1, 1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1};
  const double hover = -quadrotor::mass * quadrotor::gravity(2) / 4;
  const ilqr::Objective objective{goal, Thrusts::full(hover), weights, Thrusts::full(1), State::full(1000)};

  Path path;
  Path trial;
  Jacobians jacobians;
  Policy policy;
  Tensor<double> cost;
  Tensor<double> trial_cost;
  assign(path.states, start);
  assign(path.controls, hover);
  auto linearise_memory = linearise.workspace(path.states, path.controls);
  auto backward_memory = backward.workspace(objective, path, jacobians);
  auto forward_memory = forward.workspace(objective, path, policy, 1.0);

  const std::size_t allocations_before = allocations();
  const auto try_step = [&](double fraction) {
    forward.with(forward_memory).into(std::tie(trial, trial_cost), objective, path, policy, fraction);
  };
  try_step(0);  // the policy is still zero, so this is the fall under a hover's thrust
  const double first_cost = trial_cost.item();
  int iterations = 0;
  bool converged = false;
  for (; iterations < 200 && !converged; ++iterations) {
    std::swap(path, trial);
    cost = trial_cost;
    linearise.with(linearise_memory).into(jacobians, path.states, path.controls);
    backward.with(backward_memory).into(policy, objective, path, jacobians);
    for (int halvings = 0; halvings < 20; ++halvings) {
      try_step(std::ldexp(1, -halvings));
      converged = halvings == 0 && std::abs(trial_cost.item() - cost.item()) < 1e-10 * cost.item();
      if (converged || trial_cost.item() < cost.item()) break;
    }
  }
  const std::size_t allocated = allocations() - allocations_before;

  const double miss = std::hypot(trial.last(0) - goal(0), trial.last(1) - goal(1), trial.last(2) - goal(2));
  std::cout << "cost: " << first_cost << " at first, and " << trial_cost.item() << " after " << iterations
            << " iterations\n"
            << "distance from the goal after " << horizon * quadrotor::period << " s: " << miss << " m\n"
            << "allocations: " << allocated << '\n';
  return converged && miss < 0.01 && allocated == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
