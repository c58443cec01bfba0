// The `control` section: its inputs and its table.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tools/benchmarks/control/models.hpp"
#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {
namespace {

/// Normal numbers.
Array noise(std::vector<std::int64_t> shape, double scale = 1) {
  Array array{std::move(shape), "float64", nullptr};
  array.memory = normal_numbers<double>(array.size() + 8, scale);
  return array;
}

Array vector_of(const std::vector<double>& values) {
  Array array = noise({std::ssize(values)});
  std::ranges::copy(values, array.data<double>());
  return array;
}

/// The inputs are a path under noisy controls, and then the fields of an `ilqr::Objective`.
template <class Model>
Problem ilqr_problem(std::string name, std::array<double, Model::states> x, const std::vector<double>& goal,
                     double rest) {
  constexpr int n = Model::states;
  constexpr int m = Model::controls;
  const Array states = noise({Model::horizon, n});
  const Array controls = noise({Model::horizon, m}, 0.01);
  for (int t = 0; t < Model::horizon; ++t) {
    std::array<double, m> u;
    for (int i = 0; double& control : u) control = controls.data<double>()[t * m + i++] += rest;
    std::ranges::copy(x, states.data<double>() + t * n);
    x = plain_step<Model>(x, u);
  }
  const auto filled = [](std::size_t count, double value) { return vector_of(std::vector(count, value)); };
  return {std::move(name),
          {states, controls, vector_of({x.begin(), x.end()}), vector_of(goal), filled(m, rest), filled(n, 1),
           filled(m, 1), filled(n, 100)},
          {noise(states.shape), noise(controls.shape), noise({n}), noise({})}};
}

}  // namespace

std::vector<Problem> problems() {
  constexpr double hover = Quadrotor::mass * Quadrotor::gravity / 4;
  return {
      ilqr_problem<CartPole>("ilqr_cart_pole", {0, 0.5, 0, 0}, {1, 0, 0, 0}, 0),
      ilqr_problem<Quadrotor>("ilqr_quadrotor", {0, 0, 0, 1}, {1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0}, hover),
      {"jacobian", {vector_of({2, 0.7, 0.1}), noise({10'000})}, {noise({10'000, 3})}},
      {"hessian", {vector_of({0.1, 0.2, 0.3, 0.4}), vector_of({0.5})}, {noise({4, 4, 4})}},
      {"rollouts", {noise({4096, 4}, 0.5), noise({CartPole::horizon, 1})}, {noise({4096, 4})}},
  };
}

void run_section() {
  const std::vector<Problem> selected = selected_problems();
  const Grid<double> times = hold_contest(selected, {.count = 10});
  std::vector<Row> rows{{"Problem", "Peer", "weft, µs", "Peer, µs", "Peer / weft"}};
  for (const Problem& problem : selected) {
    const double ours = times.at(problem.name).at("weft");
    for (const auto& [peer, time] : times.at(problem.name))
      if (peer != "weft") rows.push_back({problem.name, peer, figure(ours), figure(time), fixed(time / ours)});
  }
  print_table("control", rows, 2);
}

}  // namespace weft::bench
