// The cart-pole and the quadrotor as plain C++ on any type of number.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

namespace weft::bench {

/// How much of its step an iLQR iteration takes.
inline constexpr double ilqr_fraction = 0.5;

/// The state is the cart's position, the pole's angle from hanging down, and their rates.
struct CartPole {
  static constexpr int states = 4, controls = 1, horizon = 100;
  static constexpr double period = 0.02, cart = 1, pole = 0.1, length = 0.5, gravity = 9.81;

  template <class T>
  static std::array<T, 4> rate(const std::array<T, 4>& x, const std::array<T, 1>& u) {
    using std::cos, std::sin;
    const T s = sin(x[1]);
    const T c = cos(x[1]);
    const T swing = pole * length * x[3] * x[3];
    const T mass = cart + pole * s * s;
    return {x[2], x[3], (u[0] + s * (swing + pole * gravity * c)) / mass,
            -(c * (u[0] + swing * s) + (cart + pole) * gravity * s) / (length * mass)};
  }
};

/// That of examples/quadrotor.hpp, with the zeros and the divisions by constants worked out by hand.
struct Quadrotor {
  static constexpr int states = 13, controls = 4, horizon = 50;
  static constexpr double period = 0.05, mass = 0.5, gravity = 9.81, arm = 0.175, drag = 0.0245;
  static constexpr double roll_inertia = 0.0023, yaw_inertia = 0.004;

  template <class T>
  static std::array<T, 13> rate(const std::array<T, 13>& x, const std::array<T, 4>& u) {
    const auto& [px, py, pz, s, i, j, k, vx, vy, vz, p, q, r] = x;
    constexpr double coupling = (yaw_inertia - roll_inertia) / roll_inertia;
    const T thrust = (u[0] + u[1] + u[2] + u[3]) * (2 / mass);
    return {vx,
            vy,
            vz,
            -0.5 * (i * p + j * q + k * r),
            0.5 * (s * p + j * r - k * q),
            0.5 * (s * q + k * p - i * r),
            0.5 * (s * r + i * q - j * p),
            thrust * (i * k + s * j),
            thrust * (j * k - s * i),
            thrust * (0.5 - i * i - j * j) - gravity,
            (u[1] - u[3]) * (arm / roll_inertia) - coupling * q * r,
            (u[2] - u[0]) * (arm / roll_inertia) + coupling * p * r,
            (u[0] - u[1] + u[2] - u[3]) * (drag / yaw_inertia)};
  }
};

/// One step of the classical Runge-Kutta method.
template <class Model, class T, std::size_t N, std::size_t M>
[[gnu::flatten]] std::array<T, N> plain_step(const std::array<T, N>& x, const std::array<T, M>& u) {
  constexpr double dt = Model::period;
  const auto ahead = [&](double time, const std::array<T, N>& rate) {
    std::array<T, N> y;
    for (std::size_t i = 0; i < N; ++i) y[i] = x[i] + time * rate[i];
    return y;
  };
  const auto k1 = Model::rate(x, u);
  const auto k2 = Model::rate(ahead(dt / 2, k1), u);
  const auto k3 = Model::rate(ahead(dt / 2, k2), u);
  const auto k4 = Model::rate(ahead(dt, k3), u);
  std::array<T, N> y;
  for (std::size_t i = 0; i < N; ++i) y[i] = x[i] + dt / 6 * (k1[i] + 2.0 * (k2[i] + k3[i]) + k4[i]);
  return y;
}

}  // namespace weft::bench
