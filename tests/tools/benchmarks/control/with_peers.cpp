// An iLQR iteration on Eigen's fixed-size matrices, with Jacobians from AutoDiffScalar or from CasADi's generated C,
// and a Jacobian as a SIMD loop.
#include <dlfcn.h>

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <unsupported/Eigen/AutoDiff>
#include <xsimd/xsimd.hpp>

#include "tools/benchmarks/control/models.hpp"
#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {
namespace {

template <int Rows, int Columns = 1>
using Matrix = Eigen::Matrix<double, Rows, Columns>;

template <class Model>
struct ByAutoDiff {
  static constexpr int n = Model::states, m = Model::controls;
  /// A multiple of 4 derivatives is faster than the exact number, and than a multiple of 8.
  static constexpr int width = (n + m + 3) / 4 * 4;
  using Dual = Eigen::AutoDiffScalar<Matrix<width>>;

  void step(const double* x, const double* u, double* next) const {
    std::array<double, n> state;
    std::array<double, m> control;
    std::copy_n(x, n, state.begin());
    std::copy_n(u, m, control.begin());
    std::ranges::copy(plain_step<Model>(state, control), next);
  }

  void linearise(const double* x, const double* u, Matrix<n, n>& a, Matrix<n, m>& b) const {
    std::array<Dual, n> state;
    std::array<Dual, m> control;
    for (int i = 0; Dual & each : state) {
      each = Dual(x[i], width, i);
      ++i;
    }
    for (int i = 0; Dual & each : control) {
      each = Dual(u[i], width, n + i);
      ++i;
    }
    for (int i = 0; const Dual& each : plain_step<Model>(state, control)) {
      a.row(i) = each.derivatives().template head<n>();
      b.row(i++) = each.derivatives().template segment<m>(n);
    }
  }
};

/// Calls the functions that with_casadi.py has generated.
struct ByCasadi {
  using Function = int (*)(const double** arguments, double** results, long long* integers, double* reals, int memory);
  Function step_function, jacobian_function;

  ByCasadi(void* library, const std::string& model)
      : step_function(reinterpret_cast<Function>(dlsym(library, (model + "_step").c_str()))),
        jacobian_function(reinterpret_cast<Function>(dlsym(library, (model + "_jacobian").c_str()))) {
    if (step_function == nullptr || jacobian_function == nullptr)
      throw std::runtime_error("CasADi's library lacks " + model);
  }

  void step(const double* x, const double* u, double* next) const {
    const double* arguments[]{x, u};
    step_function(arguments, &next, nullptr, nullptr, 0);
  }

  void linearise(const double* x, const double* u, auto& a, auto& b) const {
    const double* arguments[]{x, u};
    double* results[]{a.data(), b.data()};
    jacobian_function(arguments, results, nullptr, nullptr, 0);
  }
};

/// The passes of examples/ilqr.hpp. At these sizes `lazyProduct` is at least as fast as `*`.
template <class Model>
void ilqr_iteration(const auto& dynamics, const Arrays& in, const Arrays& out) {
  constexpr int n = Model::states;
  constexpr int m = Model::controls;
  constexpr int horizon = Model::horizon;
  const Eigen::Map<const Matrix<n, horizon>> states(in[0].data<double>());
  const Eigen::Map<const Matrix<m, horizon>> controls(in[1].data<double>());
  const auto vector = [&]<int Size>(std::size_t i) {
    return Matrix<Size>(Eigen::Map<const Matrix<Size>>(in[i].data<double>()));
  };
  const Matrix<n> last = vector.template operator()<n>(2);
  const Matrix<n> goal = vector.template operator()<n>(3);
  const Matrix<m> rest = vector.template operator()<m>(4);
  const Matrix<n> q = vector.template operator()<n>(5);
  const Matrix<m> r = vector.template operator()<m>(6);
  const Matrix<n> q_last = vector.template operator()<n>(7);

  Matrix<m, horizon> changes;
  Matrix<m, n> gains[horizon];
  Matrix<n> v_x = q_last.cwiseProduct(last - goal);
  Matrix<n, n> v_xx = q_last.asDiagonal();
  for (int t = horizon - 1; t >= 0; --t) {
    Matrix<n, n> a;
    Matrix<n, m> b;
    dynamics.linearise(states.col(t).data(), controls.col(t).data(), a, b);
    const Matrix<n, n> a_t = a.transpose();
    const Matrix<m, n> b_t = b.transpose();
    const Matrix<n, n> v_a = v_xx.lazyProduct(a);
    const Matrix<n, m> v_b = v_xx.lazyProduct(b);
    const Matrix<n> q_x = q.cwiseProduct(states.col(t) - goal) + a_t.lazyProduct(v_x);
    const Matrix<m> q_u = r.cwiseProduct(controls.col(t) - rest) + b_t.lazyProduct(v_x);
    Matrix<n, n> q_xx = a_t.lazyProduct(v_a);
    q_xx.diagonal() += q;
    const Matrix<m, n> q_ux = b_t.lazyProduct(v_a);
    Matrix<m, m> q_uu = b_t.lazyProduct(v_b);
    q_uu.diagonal() += r;

    const Matrix<m, m> inverse = -q_uu.inverse();  // in closed form, which beats Eigen's Cholesky at these sizes
    changes.col(t) = inverse.lazyProduct(q_u);
    gains[t] = inverse.lazyProduct(q_ux);
    const Matrix<n, m> q_xu = q_ux.transpose();
    q_xx += q_xu.lazyProduct(gains[t]);
    v_x = q_x + q_xu.lazyProduct(changes.col(t));
    v_xx = 0.5 * (q_xx + q_xx.transpose());
  }

  Eigen::Map<Matrix<n, horizon>> new_states(out[0].data<double>());
  Eigen::Map<Matrix<m, horizon>> new_controls(out[1].data<double>());
  Matrix<n> x = states.col(0);
  double cost = 0;
  for (int t = 0; t < horizon; ++t) {
    const Matrix<n> drift = x - states.col(t);
    const Matrix<m> u = controls.col(t) + ilqr_fraction * changes.col(t) + gains[t].lazyProduct(drift);
    new_states.col(t) = x;
    new_controls.col(t) = u;
    cost += q.dot((x - goal).cwiseAbs2()) + r.dot((u - rest).cwiseAbs2());
    dynamics.step(new_states.col(t).data(), u.data(), x.data());
  }
  std::copy_n(x.data(), n, out[2].data<double>());
  *out[3].data<double>() = (cost + q_last.dot((x - goal).cwiseAbs2())) / 2;
}

template <class Model>
Solution ilqr(const std::string& model, const auto& dynamics) {
  return {"ilqr_" + model,
          [dynamics](const Arrays& in, const Arrays& out) { ilqr_iteration<Model>(dynamics, in, out); }};
}

bool enter_casadi() {
  const char* const path = std::getenv("WEFT_CASADI_LIBRARY");  // NOLINT(concurrency-mt-unsafe): nothing sets variables
  if (path == nullptr) return false;
  void* const library = dlopen(path, RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(std::string("Cannot load ") + path);
  return enter("CasADi", {ilqr<CartPole>("cart_pole", ByCasadi(library, "cart_pole")),
                          ilqr<Quadrotor>("quadrotor", ByCasadi(library, "quadrotor"))});
}

/// Of `p[0] * exp(-p[1] * t) + p[2]`. The compiler interleaves the columns of each block with shuffles.
void decay_jacobian(const Arrays& in, const Arrays& out) {
  using Batch = xsimd::batch<double>;
  constexpr std::size_t block = 80;  // which divides the number of samples
  const double height = in[0].data<double>()[0];
  const double rate = in[0].data<double>()[1];
  for (std::size_t first = 0; first < in[1].size(); first += block) {
    const double* __restrict const t = in[1].data<double>() + first;
    double* __restrict const rows = out[0].data<double>() + 3 * first;
    double decay[block];
    for (std::size_t i = 0; i < block; i += Batch::size)
      xsimd::exp(-rate * Batch::load_aligned(t + i)).store_unaligned(decay + i);
    for (std::size_t i = 0; i < block; ++i) {
      rows[3 * i] = decay[i];
      rows[3 * i + 1] = -height * t[i] * decay[i];
      rows[3 * i + 2] = 1;
    }
  }
}

const bool entered[]{
    enter("AutoDiffScalar",
          {ilqr<CartPole>("cart_pole", ByAutoDiff<CartPole>{}), ilqr<Quadrotor>("quadrotor", ByAutoDiff<Quadrotor>{})}),
    enter_casadi(),
    enter("SIMD loop", {{"jacobian", decay_jacobian}}),
};

}  // namespace
}  // namespace weft::bench
