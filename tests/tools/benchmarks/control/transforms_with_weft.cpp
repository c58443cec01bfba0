// `jacobian`, `hessian` and `vmap`, each beside what a user of weft would write without it.
#include "tools/benchmarks/control/cart_pole.hpp"
#include "tools/benchmarks/support/with_weft.hpp"

namespace weft::bench {
namespace {

using State = Typed<double, 4>;
using Force = Typed<double, 1>;

auto jacobian_by(auto function) {
  return solving_by(compile(function), Takes<Typed<double, 3>, Typed<double, dyn>>{}, Gives<Typed<double, dyn, 3>>{});
}

constexpr auto decay = [](auto p, auto t) { return p[0] * exp(-p[1] * t) + p[2]; };
constexpr auto decay_slopes = [](auto p, auto t) {
  const auto e = exp(-p[1] * t);
  return stack<1>(e, -p[0] * t * e, ones_like(t));
};

/// Of the exact Jacobian, which takes 8 calls where differences of the step itself would take 33.
void central_differences(const Arrays& in, const Arrays& out) {
  static constexpr auto slopes = compile(jacobian(cart_pole_step));
  constexpr double h = 1e-5;
  const auto second = Typed<double, 4, 4, 4>::output(out[0]);
  for (int k = 0; k < 4; ++k) {
    const auto slopes_at = [&](double offset) {
      Tensor<double, 4> x;
      for (int i = 0; i < 4; ++i) x(i) = in[0].data<double>()[i] + (i == k ? offset : 0);
      return slopes(x, Force::input(in[1]));
    };
    const Tensor<double, 4, 4> above = slopes_at(h);
    const Tensor<double, 4, 4> below = slopes_at(-h);
    for (int i = 0; i < 16; ++i) second.data()[4 * i + k] = (above.data()[i] - below.data()[i]) * (0.5 / h);
  }
}

auto rollouts_by(auto function) {
  using Batch = Typed<double, dyn, 4>;
  return solving_by(compile(function), Takes<Batch, Typed<double, CartPole::horizon, 1>>{}, Gives<Batch>{});
}

constexpr auto rollout = [](auto start, auto forces) {
  return for_range(CartPole::horizon, start, [&](auto t, auto x) { return cart_pole_step(x, forces[t]); });
};
/// This model happens to work with a batch as its last axis, since it never reduces or multiplies matrices.
constexpr auto batched_rollout = [](auto starts, auto forces) { return transpose(rollout(transpose(starts), forces)); };

const bool entered[]{
    enter("weft", {{"jacobian", jacobian_by(jacobian(decay))},
                   {"hessian", solving_by(compile(hessian(cart_pole_step)), Takes<State, Force>{},
                                          Gives<Typed<double, 4, 4, 4>>{})},
                   {"rollouts", rollouts_by(vmap<0, unmapped>(rollout))}}),
    enter("Derived by hand", {{"jacobian", jacobian_by(decay_slopes)}}),
    enter("Central differences", {{"hessian", central_differences}}),
    enter("Batched by hand", {{"rollouts", rollouts_by(batched_rollout)}}),
};

}  // namespace
}  // namespace weft::bench
