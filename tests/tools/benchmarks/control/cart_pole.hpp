// The cart-pole of models.hpp in weft.
#pragma once

#include "examples/ilqr.hpp"
#include "tools/benchmarks/control/models.hpp"
#include "weft/weft.hpp"

namespace weft::bench {

inline constexpr auto cart_pole_rate = [](auto x, auto u) {
  using M = CartPole;
  const auto [position, angle, speed, spin] = unstack(x);
  const auto s = sin(angle);
  const auto c = cos(angle);
  const auto swing = M::pole * M::length * spin * spin;
  const auto mass = M::cart + M::pole * s * s;
  return stack(speed, spin, (u[0] + s * (swing + M::pole * M::gravity * c)) / mass,
               -(c * (u[0] + swing * s) + (M::cart + M::pole) * M::gravity * s) / (M::length * mass));
};

inline constexpr auto cart_pole_step = [](auto x, auto u) {
  return ilqr::runge_kutta(cart_pole_rate, CartPole::period, x, u);
};

}  // namespace weft::bench
