// Checks the gradient of a hand-built graph against central differences, through the reference evaluator.
#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <random>
#include <vector>

#include "support/evaluate.hpp"
#include "support/test.hpp"
#include "weft/transform/differentiate.hpp"
#include "weft/transform/simplify.hpp"

namespace weft::test {

using detail::Value;
using Values = std::vector<Value>;
using Differentiable = std::function<Value(const Values&)>;

inline PlainArray random_array(const detail::Dims& dims, std::mt19937& engine) {
  PlainArray array = PlainArray::filled(detail::DType::f64, dims, 0);
  for (detail::Bits& element : array.elements) element = detail::to_bits(0.2 + 0x1p-32 * static_cast<double>(engine()));
  return array;
}

/// A sum in which every element has a weight of its own, so that a misplaced cotangent shows.
inline Value weighted_sum(Value x) {
  Value weights = constant_like(x, 0.7);
  for (int axis = 0; axis < x.rank(); ++axis)
    weights = weights + cast(x.builder->iota(x.shape(), axis), x.dtype()) / (2.3 + axis * axis);
  return reduce_sum(x * weights, detail::all_axes(x.rank()));
}

/// The gradient of a rank-0 function by each argument.
inline Values gradient(const Differentiable& f, const Values& arguments) {
  detail::Vector<Value> inputs;
  for (const Value argument : arguments) inputs.push(alias(argument));
  const Value result = f(Values(inputs.begin(), inputs.end()));
  const detail::Pullback pullback(*result.builder, inputs);
  const detail::Vector<Value> cotangents = pullback(pullback.primal(result), constant_like(result, 1));
  return {cotangents.begin(), cotangents.end()};
}

/// The graph of `f`, or of its gradient, for arguments like these. With `is_static` unset, extents above 1 are `dyn`.
inline detail::Graph trace(const Differentiable& f, const std::vector<PlainArray>& arguments, bool derived,
                           bool is_static = true) {
  detail::Builder builder;
  Values parameters;
  for (const PlainArray& argument : arguments) {
    detail::Dims dims = argument.dims;
    for (int axis = 0; axis < dims.rank; ++axis)
      if (!is_static && dims[axis] != 1) dims[axis] = dyn;
    parameters.push_back(builder.parameter(argument.dtype, dims));
  }
  for (const Value output : derived ? gradient(f, parameters) : Values{f(parameters)}) builder.output(output);
  return builder.graph;
}

/// The outputs of a simplified `trace`. Its parameters may have come to share extents, so they cannot supply the slots.
inline std::vector<PlainArray> run_traced(const detail::Graph& graph, const std::vector<PlainArray>& arguments,
                                          const detail::OpTable& table = ops()) {
  std::vector<Index> slots;
  for (const PlainArray& argument : arguments)
    for (const Index extent : argument.dims)
      if (extent != 1) slots.push_back(extent);
  return evaluate_reference(graph, table, arguments, slots);
}

inline void check_against_differences(const Differentiable& f, std::vector<PlainArray> arguments,
                                      const detail::OpTable& table, bool is_static) {
  const detail::Graph forward = simplify(trace(f, arguments, false, is_static));
  const detail::Graph backward = trace(f, arguments, true, is_static);
  verify(backward);
  const std::vector<PlainArray> derived = run_traced(simplify(backward), arguments, table);
  for (std::size_t which = 0; which < arguments.size(); ++which) {
    REQUIRE(derived[which].dims == arguments[which].dims);
    const std::vector<double> slopes = numbers(derived[which]);
    for (std::size_t i = 0; i < slopes.size() && is_floating(arguments[which].dtype); ++i) {
      constexpr double step = 1e-6;
      const auto moved = [&](double by) {
        std::vector<PlainArray> point = arguments;
        point[which].elements[i] = detail::to_bits(detail::from_bits<double>(point[which].elements[i]) + by);
        return numbers(run_traced(forward, point, table)[0])[0];
      };
      const double above = moved(step);
      const double expected = (above - moved(-step)) / (2 * step);
      INFO("argument " << which << ", element " << i << ": " << slopes[i] << " against " << expected);
      CHECK(std::abs(slopes[i] - expected) <= 1e-6 * std::abs(expected) + 1e-8 * (1 + std::abs(above)));
    }
  }
}

/// Checks the derivatives of a weighted sum of `f`, up to the given order, with static and with `dyn` extents.
inline void check_derivatives(const Differentiable& f, const std::vector<PlainArray>& arguments, int orders = 2,
                              const detail::OpTable& table = ops()) {
  Differentiable scalar = [f](const Values& x) { return weighted_sum(f(x)); };
  for (int order = 1; order <= orders; ++order) {
    for (const bool is_static : {true, false}) {
      INFO("order " << order << (is_static ? ", static" : ", dyn"));
      check_against_differences(scalar, arguments, table, is_static);
    }
    scalar = [scalar](const Values& x) {
      Value total = constant_like(weighted_sum(x[0]), 0);
      for (const Value slope : gradient(scalar, x))
        if (is_floating(slope.dtype())) total = total * 0.9 + weighted_sum(slope);
      return total;
    };
  }
}

}  // namespace weft::test
