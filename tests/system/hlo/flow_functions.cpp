// Exports functions with control flow and gradients, written as a user would write them.
#include <iostream>
#include <tuple>
#include <utility>

#include "system/hlo/function_cases.hpp"

using namespace weft;
using test::noise;

namespace {

constexpr auto choice = [](auto x, auto w) {
  return cond(sum(x) > 0, [&] { return tanh(x) * w; }, [&] { return x - w * w; });
};

constexpr auto recurrence = [](auto w, auto xs) {
  const auto step = [&](auto state, auto x) {
    const auto next = tanh(state * w + x);
    return std::pair{next, sum(next)};
  };
  return scan(step, w, xs);
};

constexpr auto collatz_steps = [](auto start) {
  const auto step = [](auto state) {
    const auto n = state.first;
    return std::pair{cond(n % 2 == 0, [&] { return n / 2; }, [&] { return 3 * n + 1; }), state.second + 1};
  };
  return while_loop([](auto state) { return state.first != 1; }, step, std::pair{start, 0}).second;
};

constexpr auto square_roots = [](auto x) {
  return while_loop([&](auto y) { return max(abs(y * y - x)) > 1e-9; }, [&](auto y) { return (y + x / y) / 2; }, x, 3);
};

void write_control_flow(const test::FunctionCases& add) {
  const Tensor<double, dyn> positive{0.5, 2, 30};
  const Tensor<double, dyn> negative{-0.5, 2, -30};
  const Tensor<double, dyn, 3> rows = noise<double, 6, 3>(1);
  add("cond_taken", choice, positive, negative);
  add("cond_not_taken", choice, negative, positive);
  add("while_with_cond", collatz_steps, Tensor<int>(27));
  add("while_with_bound", square_roots, positive);
  add("scan", recurrence, noise<double, 3>(2), rows);
  add("scan_of_nothing", recurrence, noise<double, 3>(2), Tensor<double, dyn, 3>::zeros(0, 3));
  add("map_fn", [](auto xs) { return map_fn([](auto x) { return x / max(abs(x)); }, xs); }, rows);
  add(
      "nested_loops",
      [](auto xs, auto n) {
        return for_range(n, 0.0, [&](auto i, auto outer) {
          return for_range(i, outer,
                           [&](auto j, auto total) { return total + sum(slice(xs, at(i)) * slice(xs, at(j))); });
        });
      },
      rows, 5);
}

void write_gradients(const test::FunctionCases& add) {
  const auto w = noise<double, 3>(3);
  const auto rows = noise<double, 6, 3>(4);
  add("grad_of_classifier", value_and_grad([](auto weights, auto x, auto labels) {
        return -mean(log(take_along_axis<1>(softmax<-1>(matmul(x, weights)), labels)));
      }),
      noise<double, 3, 5>(5), rows, Tensor<int, 6, 1>{{0}, {4}, {2}, {2}, {1}, {3}});
  add("second_derivative", grad(grad([](auto x) { return sin(x) * exp(-x * x); })), Tensor<double>(0.7));
  add("vmap", vmap([](auto x) { return cond(x[0] > 0, [&] { return cumsum<0>(x); }, [&] { return x * x[1]; }); }),
      rows);
  add("hessian", hessian([](auto x) { return sum(x * roll<0>(x, 1) * exp(x)); }), w);
  add("jacobian", jacobian([](auto x) { return x / sqrt(sum(x * x)); }), w);
  add("grad_of_cumsum", grad([](auto x) { return sum(square(cumsum<0>(stop_gradient(x) * x))); }), rows);
  add("grad_of_cond", grad<0, 1>([](auto x, auto y) { return sum(choice(x, y)); }), w, noise<double, 3>(6));
  add("grad_of_scan", grad<0, 1>([](auto a, auto xs) { return sum(recurrence(a, xs).second); }), w, rows);
}

}  // namespace

int main(int count, char** words) {
  if (count != 2) {
    std::cerr << "usage: flow_functions FOLDER\n";
    return 2;
  }
  const test::FunctionCases add(words[1]);
  write_control_flow(add);
  write_gradients(add);
}
