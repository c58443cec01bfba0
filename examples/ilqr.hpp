// The two passes of the iterative linear-quadratic regulator, for any dynamics `step(x, u)` and a quadratic cost.
#pragma once

#include <tuple>
#include <utility>
#include <weft/eigen.hpp>
#include <weft/weft.hpp>

namespace ilqr {

/// Each step costs `(q (x - goal)² + r (u - rest)²) / 2`, and the last state `q_last (x - goal)² / 2`.
template <class Goal, class Rest, class Q, class R, class QLast>
struct Objective {
  Goal goal;
  Rest rest;
  Q q;
  R r;
  QLast q_last;
  WEFT_EXTENSION_TYPE(Objective, "example.Objective", goal, rest, q, r, q_last);
};

/// Row `t` of `controls` is applied in row `t` of `states`, and the last of them leads to `last`.
template <class States, class Controls, class Last>
struct Trajectory {
  States states;
  Controls controls;
  Last last;
  WEFT_EXTENSION_TYPE(Trajectory, "example.Trajectory", states, controls, last);
};

/// One step of the classical Runge-Kutta method.
constexpr auto runge_kutta(auto rate, double dt, auto x, auto u) {
  const auto k1 = rate(x, u);
  const auto k2 = rate(x + dt / 2 * k1, u);
  const auto k3 = rate(x + dt / 2 * k2, u);
  const auto k4 = rate(x + dt * k3, u);
  return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
}

template <weft::Index N>
constexpr auto diagonal(weft::Symbol<double, N> v) {
  return weft::eye<double, N>() * v;
}

/// Solves the Riccati equation from the end of `path` to its start, given each step's Jacobians by state and by
/// control. It returns the change of each control, and the gains that feed the state back into it.
constexpr auto backward_pass(auto objective, auto path, auto jacobians) {
  const auto riccati = [&](auto value, auto point) {
    const auto [v_x, v_xx] = value;
    const auto [x, u, slopes] = point;
    const auto [a, b] = slopes;
    const auto b_v = matmul(transpose(b), v_xx);
    const auto q_x = objective.q * (x - objective.goal) + matmul(v_x, a);
    const auto q_u = objective.r * (u - objective.rest) + matmul(v_x, b);
    const auto q_xx = diagonal(objective.q) + matmul(transpose(a), matmul(v_xx, a));
    const auto q_ux = matmul(b_v, a);
    const auto q_uu = diagonal(objective.r) + matmul(b_v, b);

    const auto change = -solve(q_uu, q_u);
    const auto gain = -solve(q_uu, q_ux);
    const auto curvature = q_xx + matmul(transpose(q_ux), gain);
    return std::pair{std::pair{q_x + matmul(change, q_ux), (curvature + transpose(curvature)) / 2},
                     std::pair{change, gain}};
  };
  const std::pair at_end{objective.q_last * (path.last - objective.goal), diagonal(objective.q_last)};
  return weft::scan<{.reverse = true}>(riccati, at_end, std::tuple{path.states, path.controls, jacobians}).second;
}

/// Runs the dynamics again under that policy, with a `fraction` of each change. It returns the new path and its cost.
constexpr auto forward_pass(auto step, auto objective, auto path, auto policy, auto fraction) {
  const auto advance = [&](auto x, auto point) {
    const auto [old_x, old_u, change, gain] = point;
    const auto u = old_u + fraction * change + matmul(gain, x - old_x);
    return std::pair{step(x, u), std::pair{x, u}};
  };
  const auto [last, visited] =
      weft::scan(advance, path.states[0], std::tuple{path.states, path.controls, policy.first, policy.second});
  const auto [states, controls] = visited;
  const auto cost = sum(objective.q * square(states - objective.goal)) +
                    sum(objective.r * square(controls - objective.rest)) +
                    dot(objective.q_last, square(last - objective.goal));
  return std::pair{rebuild(path, states, controls, last), cost / 2};
}

}  // namespace ilqr
