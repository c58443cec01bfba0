// What the reference evaluator says that a call gives, and whether a result is near enough to that.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "support/evaluate.hpp"
#include "weft/graph/primitives/routines.hpp"
#include "weft/graph/text.hpp"
#include "weft/ops/catalogue.hpp"

namespace weft::differential {

using detail::PlainArray;

enum class Match {
  exact,
  rounded,    // within what the order of sums explains
  undecided,  // the order of sums changes the result so much that comparing shows nothing
};

class Expectation {
 public:
  Expectation(const detail::Graph& graph, std::vector<PlainArray> arguments)
      : graph_(graph), arguments_(std::move(arguments)) {
    try {
      outputs_ = detail::evaluate_reference(graph_, ops(), arguments_);
    } catch (const Error& error) {
      error_ = error.what();
    }
  }

  /// Empty if the reference has outputs.
  [[nodiscard]] const std::string& error() const { return error_; }

  /// Raises an error at the first element that is wrong.
  Match compare(std::size_t output, const PlainArray& got) {
    const PlainArray& wanted = outputs_.at(output);
    const std::string name = "output " + std::to_string(output);
    if (got.dtype != wanted.dtype || got.dims != wanted.dims) detail::fail(name + " has the wrong type or shape");
    const Gap gap = widest_gap(got, wanted);
    if (gap.width == 0) return Match::exact;

    double largest = 0;
    for (const double value : test::numbers(wanted))
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    for (std::size_t run = 0; run < noisy_runs; ++run) {
      if (run == noisy_.size() && !add_noisy_run()) break;
      const double last_bits = is_floating(got.dtype) ? 2 * detail::epsilon_of(got.dtype) * largest : 0;
      const double allowed = last_bits + safety * widest_gap(noisy_[run][output], wanted).width;
      if (gap.width <= allowed) return gap.width <= 0.05 * std::max(largest, 1.0) ? Match::rounded : Match::undecided;
    }
    detail::fail(name + ", element " + std::to_string(gap.position) + " is " +
                 bits_text(got.dtype, got.elements[gap.position]) + ", not " +
                 bits_text(got.dtype, wanted.elements[gap.position]));
  }

 private:
  static constexpr std::size_t noisy_runs = 8;
  static constexpr double safety = 4;

  struct Gap {
    double width = 0;
    std::size_t position = 0;
  };

  static const detail::OpTable& ops() {
    using namespace detail::prim;
#define WEFT_ROUTINE(Op, arity) , Op
    return test::ops<Abs, Square, Sqrt, Rsqrt, Sign, IsNan, IsInf, IsFinite, LogicalAnd, LogicalXor, LogicalNot,
                     BitwiseAnd, BitwiseOr, BitwiseXor, Invert, RightShift, FloorDiv, Mod, Fmod, Relu, Sigmoid, Exp,
                     Log, Log1p, Tanh, Sin, Cos WEFT_DETAIL_ROUTINES(WEFT_ROUTINE)>();
#undef WEFT_ROUTINE
  }

  /// All NaNs are alike, and so are both zeros, whose sign is left to the order of a reduction.
  static Gap widest_gap(const PlainArray& a, const PlainArray& b) {
    Gap widest;
    for (std::size_t i = 0; i < a.elements.size(); ++i) {
      if (a.elements[i] == b.elements[i]) continue;
      const auto x = detail::from_bits<double>(cast_element(a.elements[i], a.dtype, detail::DType::f64));
      const auto y = detail::from_bits<double>(cast_element(b.elements[i], b.dtype, detail::DType::f64));
      if (is_floating(a.dtype) && (x == y || (std::isnan(x) && std::isnan(y)))) continue;
      const double width = std::isnan(x - y) ? HUGE_VAL : std::max(std::abs(x - y), is_floating(a.dtype) ? 0.0 : 1.0);
      if (width > widest.width) widest = {width, i};
    }
    return widest;
  }

  /// False if every sum is exact, so that there is only one right answer.
  bool add_noisy_run() {
    detail::RoundingNoise noise(static_cast<unsigned>(noisy_.size()) + 1);
    std::vector<PlainArray> outputs = detail::ReferenceEvaluator(graph_, ops(), arguments_, {}, &noise).run();
    if (noise.has_disturbed()) noisy_.push_back(std::move(outputs));
    return noise.has_disturbed();
  }

  const detail::Graph& graph_;
  std::vector<PlainArray> arguments_, outputs_;
  std::vector<std::vector<PlainArray>> noisy_;
  std::string error_;
};

}  // namespace weft::differential
