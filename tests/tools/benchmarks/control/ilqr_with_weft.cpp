// An iLQR iteration in weft: the Jacobians, and then the two passes of examples/ilqr.hpp.
#include <tuple>
#include <utility>

#include "examples/ilqr.hpp"
#include "examples/quadrotor.hpp"
#include "tools/benchmarks/control/cart_pole.hpp"
#include "tools/benchmarks/support/with_weft.hpp"

namespace weft::bench {
namespace {

template <class Model, class Step>
auto iteration(Step /*step*/) {
  constexpr Index n = Model::states;
  constexpr Index m = Model::controls;
  constexpr Index horizon = Model::horizon;
  using States = Typed<double, horizon, n>;
  using Controls = Typed<double, horizon, m>;
  using X = Typed<double, n>;
  using U = Typed<double, m>;
  using Jacobians = std::tuple<Tensor<double, horizon, n, n>, Tensor<double, horizon, n, m>>;
  using Policy = std::pair<Tensor<double, horizon, m>, Tensor<double, horizon, m, n>>;

  static constexpr auto linearise = compile(vmap(jacobian<0, 1>(Step{})));
  static constexpr auto backward = compile(
      [](auto objective, auto path, auto jacobians) { return ilqr::backward_pass(objective, path, jacobians); });
  static constexpr auto forward = compile([](auto objective, auto path, auto policy) {
    return ilqr::forward_pass(Step{}, objective, path, policy, ilqr_fraction);
  });
  return [jacobians = Jacobians(), policy = Policy()](const Arrays& in, const Arrays& out) mutable {
    const ilqr::Trajectory path{States::input(in[0]), Controls::input(in[1]), X::input(in[2])};
    const ilqr::Objective objective{X::input(in[3]), U::input(in[4]), X::input(in[5]), U::input(in[6]),
                                    X::input(in[7])};
    const ilqr::Trajectory next{States::output(out[0]), Controls::output(out[1]), X::output(out[2])};
    linearise.into(jacobians, path.states, path.controls);
    backward.into(policy, objective, path, jacobians);
    forward.into(std::pair{next, Typed<double>::output(out[3])}, objective, path, policy);
  };
}

const bool entered = enter("weft", {{"ilqr_cart_pole", iteration<CartPole>(cart_pole_step)},
                                    {"ilqr_quadrotor", iteration<Quadrotor>(quadrotor::step)}});

}  // namespace
}  // namespace weft::bench
