// GradBench's kernels and their gradients, in weft.
#include "tools/benchmarks/suites/contender.hpp"

namespace weft::bench {
namespace {

constexpr auto lse = [](auto x) {
  const auto top = max(x);
  return top + log(sum(exp(x - top)));
};

/// Without the constant terms, and with a prior of gamma = 1 and m = 0.
constexpr auto gmm = [](auto alpha, auto mu, auto q, auto l, auto x) {
  const auto d = extent<1>(x);
  const auto j = arange(d);
  const auto i = expand_dims<1>(j);
  const auto place = where(i > j, j * d - j * (j + 1) / 2 + i - j - 1, 0);
  const auto factor = where(i > j, gather<1>(l, place), where(i == j, expand_dims<2>(exp(q)), 0));
  const auto z = einsum<"kij,knj->kni">(factor, x - expand_dims<1>(mu));
  const auto beta = expand_dims<1>(alpha + sum<1>(q)) - 0.5 * sum<2>(square(z));
  return sum(logsumexp<0>(beta)) - extent<0>(x) * logsumexp(alpha) - 0.5 * (sum(square(exp(q))) + sum(square(l)));
};

constexpr auto ode = [](auto x, auto start, auto steps) {
  const auto h = 2.0 / steps;
  const auto rate = [&](auto y) { return x * pad<1, 0>(slice(y, head), 1); };
  return for_range(steps, start, [&](auto /*step*/, auto y) {
    const auto k1 = rate(y);
    const auto k2 = rate(y + h / 2 * k1);
    const auto k3 = rate(y + h / 2 * k2);
    const auto k4 = rate(y + h * k3);
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
  });
};

constexpr auto ode_last = [](auto x, auto start, auto steps) { return slice(ode(x, start, steps), at<-1>()); };

using Mixture = Takes<Vector, Matrix, Matrix, Matrix, Matrix>;
const bool entered[]{
    enter_kernel("lse", lse, Takes<Vector>{}, Gives<Real>{}),
    enter_kernel("lse_grad", grad(lse), Takes<Vector>{}, Gives<Vector>{}),
    enter_kernel("gmm", gmm, Mixture{}, Gives<Real>{}),
    enter_kernel("gmm_grad", grad<0, 1, 2, 3>(gmm), Mixture{}, Gives<Vector, Matrix, Matrix, Matrix>{}),
    enter_kernel("ode", ode, Takes<Vector, Vector, Count>{}, Gives<Vector>{}),
    enter_kernel("ode_grad", grad(ode_last), Takes<Vector, Vector, Count>{}, Gives<Vector>{}),
};

}  // namespace
}  // namespace weft::bench
