// A quadrotor as a rigid body. Its state is a position, an attitude quaternion, a velocity and a rate of turn in the
// body's frame, and its controls are the thrusts of the four rotors. Units are SI.
#pragma once

#include <weft/weft.hpp>

#include "ilqr.hpp"

namespace quadrotor {

inline constexpr double period = 0.05;
inline constexpr double mass = 0.5;
inline constexpr weft::Tensor<double, 3> gravity{0, 0, -9.81};
inline constexpr weft::Tensor<double, 3> inertia{0.0023, 0.0023, 0.004};
inline constexpr weft::Tensor<double, 3> inverse_inertia{1 / inertia(0), 1 / inertia(1), 1 / inertia(2)};
/// The torque about each axis, for a unit of each rotor's thrust.
inline constexpr weft::Tensor<double, 3, 4> levers{
    {0, 0.175, 0, -0.175}, {-0.175, 0, 0.175, 0}, {0.0245, -0.0245, 0.0245, -0.0245}};

inline constexpr auto rate = [](auto x, auto u) {
  using weft::constant;
  const auto [position, quaternion, v, w] = weft::split_at<0, 3, 7, 10>(x);
  const auto s = quaternion[0];
  const auto e = slice(quaternion, weft::from<1>());
  const auto up = 2 * weft::stack(e[0] * e[2] + s * e[1], e[1] * e[2] - s * e[0], 0.5 - e[0] * e[0] - e[1] * e[1]);
  const auto torque = matmul(constant<levers>(), u) - cross(w, constant<inertia>() * w);
  return concat(v, weft::stack(-0.5 * dot(e, w)), 0.5 * (s * w + cross(e, w)), constant<gravity>() + sum(u) / mass * up,
                constant<inverse_inertia>() * torque);
};

inline constexpr auto step = [](auto x, auto u) { return ilqr::runge_kutta(rate, period, x, u); };

/// The Jacobians of each step of a path, by its state and by its control.
inline constexpr auto linearise = weft::vmap(weft::jacobian<0, 1>(step));

}  // namespace quadrotor
