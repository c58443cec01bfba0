// The twin of examples/quadrotor_ilqr.cpp in Eigen, with Jacobians from AutoDiffScalar.
#include <Eigen/Dense>
#include <array>
#include <cmath>
#include <iostream>
#include <unsupported/Eigen/AutoDiff>
#include <utility>

namespace {

template <class T, int Rows, int Columns = 1>
using Matrix = Eigen::Matrix<T, Rows, Columns>;
using State = Matrix<double, 13>;
using Thrusts = Matrix<double, 4>;

constexpr std::size_t horizon = 50;
constexpr double period = 0.05, mass = 0.5, gravity = 9.81;

template <class T>
Matrix<T, 13> rate(const Matrix<T, 13>& x, const Matrix<T, 4>& u) {
  const Matrix<double, 3> inertia{0.0023, 0.0023, 0.004};
  const Matrix<double, 3, 4> levers{{0, 0.175, 0, -0.175}, {-0.175, 0, 0.175, 0}, {0.0245, -0.0245, 0.0245, -0.0245}};
  const T& s = x[3];
  const Matrix<T, 3> e = x.template segment<3>(4);
  const Matrix<T, 3> w = x.template tail<3>();
  const Matrix<T, 3> up{e[0] * e[2] + s * e[1], e[1] * e[2] - s * e[0], 0.5 - e[0] * e[0] - e[1] * e[1]};
  const Matrix<T, 3> torque = levers.cast<T>() * u - w.cross(inertia.cast<T>().cwiseProduct(w));
  Matrix<T, 13> result;
  result << x.template segment<3>(7), -0.5 * e.dot(w), 0.5 * (s * w + e.cross(w)), T(2 * u.sum() / mass) * up,
      torque.cwiseQuotient(inertia.cast<T>());
  result[9] -= gravity;
  return result;
}

template <class T>
Matrix<T, 13> step(const Matrix<T, 13>& x, const Matrix<T, 4>& u) {
  const Matrix<T, 13> k1 = rate<T>(x, u);
  const Matrix<T, 13> k2 = rate<T>(x + period / 2 * k1, u);
  const Matrix<T, 13> k3 = rate<T>(x + period / 2 * k2, u);
  const Matrix<T, 13> k4 = rate<T>(x + period * k3, u);
  return x + period / 6 * (k1 + 2.0 * k2 + 2.0 * k3 + k4);
}

/// By the state and by the control.
std::pair<Matrix<double, 13, 13>, Matrix<double, 13, 4>> linearise(const State& x, const Thrusts& u) {
  using Dual = Eigen::AutoDiffScalar<Matrix<double, 17>>;
  Matrix<Dual, 17> point;
  for (int i = 0; i < 17; ++i) point[i] = Dual(i < 13 ? x[i] : u[i - 13], 17, i);
  const Matrix<Dual, 13> next = step<Dual>(point.head<13>(), point.tail<4>());
  Matrix<double, 13, 17> slopes;
  for (int i = 0; i < 13; ++i) slopes.row(i) = next[i].derivatives();
  return {slopes.leftCols<13>(), slopes.rightCols<4>()};
}

struct Objective {
  State goal, q, q_last;
  Thrusts rest, r;
};

struct Path {
  std::array<State, horizon + 1> states;
  std::array<Thrusts, horizon> controls;
  double cost = 0;
};

struct Policy {
  std::array<Thrusts, horizon> changes;
  std::array<Matrix<double, 4, 13>, horizon> gains;
};

void backward_pass(Policy& policy, const Objective& objective, const Path& path) {
  State v_x = objective.q_last.cwiseProduct(path.states[horizon] - objective.goal);
  Matrix<double, 13, 13> v_xx = objective.q_last.asDiagonal();
  for (std::size_t t = horizon; t-- > 0;) {
    const auto [a, b] = linearise(path.states[t], path.controls[t]);
    const State q_x = objective.q.cwiseProduct(path.states[t] - objective.goal) + a.transpose() * v_x;
    const Thrusts q_u = objective.r.cwiseProduct(path.controls[t] - objective.rest) + b.transpose() * v_x;
    Matrix<double, 13, 13> q_xx = a.transpose() * v_xx * a;
    const Matrix<double, 4, 13> q_ux = b.transpose() * v_xx * a;
    Matrix<double, 4, 4> q_uu = b.transpose() * v_xx * b;
    q_xx.diagonal() += objective.q;
    q_uu.diagonal() += objective.r;
    const auto factors = q_uu.llt();
    policy.changes[t] = -factors.solve(q_u);
    policy.gains[t] = -factors.solve(q_ux);
    q_xx += q_ux.transpose() * policy.gains[t];
    v_x = q_x + q_ux.transpose() * policy.changes[t];
    v_xx = (q_xx + q_xx.transpose()) / 2;
  }
}

Path forward_pass(const Objective& objective, const Path& path, const Policy& policy, double fraction) {
  Path next = path;
  double cost = 0;
  for (std::size_t t = 0; t < horizon; ++t) {
    const State& x = next.states[t];
    next.controls[t] += fraction * policy.changes[t] + policy.gains[t] * (x - path.states[t]);
    next.states[t + 1] = step<double>(x, next.controls[t]);
    cost += objective.q.dot((x - objective.goal).cwiseAbs2()) +
            objective.r.dot((next.controls[t] - objective.rest).cwiseAbs2());
  }
  next.cost = (cost + objective.q_last.dot((next.states[horizon] - objective.goal).cwiseAbs2())) / 2;
  return next;
}

}  // namespace

int main() {
  const Objective objective{{2, 2, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0},
                            {1, 1, 1, 1, 1, 1, 1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1},
                            State::Constant(1000),
                            Thrusts::Constant(mass * gravity / 4),
                            Thrusts::Ones()};
  Path path;
  path.states.fill({0, 0, 0, std::sqrt(0.5), std::sqrt(0.5), 0, 0, 0, 0, 0, 0, 0, 2});
  path.controls.fill(objective.rest);
  Policy policy;
  policy.changes.fill(Thrusts::Zero());
  policy.gains.fill(Matrix<double, 4, 13>::Zero());

  Path trial = forward_pass(objective, path, policy, 0);
  const double first_cost = trial.cost;
  int iterations = 0;
  for (bool converged = false; iterations < 200 && !converged; ++iterations) {
    path = trial;
    backward_pass(policy, objective, path);
    for (int halvings = 0; halvings < 20; ++halvings) {
      trial = forward_pass(objective, path, policy, std::ldexp(1, -halvings));
      converged = halvings == 0 && std::abs(trial.cost - path.cost) < 1e-10 * path.cost;
      if (converged || trial.cost < path.cost) break;
    }
  }
  std::cout << "cost: " << first_cost << " at first, and " << trial.cost << " after " << iterations << " iterations\n";
}
