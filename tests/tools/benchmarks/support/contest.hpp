// A contest on some problems, whose data is plain memory that every contender reads and writes alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tools/benchmarks/support/timing.hpp"

namespace weft::bench {

/// Row-major elements. They start on a cache line and have a spare one after them, for loops without tails.
struct Array {
  std::vector<std::int64_t> shape;
  std::string type;  // as NumPy names it
  std::shared_ptr<void> memory;

  [[nodiscard]] std::size_t size() const;
  template <class T = float>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory.get());
  }
  template <class T = float>
  [[nodiscard]] std::span<T> elements() const {
    return {data<T>(), size()};
  }
};

using Arrays = std::vector<Array>;

struct Problem {
  std::string name;
  Arrays inputs;
  Arrays outputs;
  /// Where matrix products are nearly all the work, their time at the FMA peak stands for the hand-written loop.
  double matrix_flops = 0;
};

/// Each section that holds a contest defines this.
std::vector<Problem> problems();

struct Solution {
  std::string problem;
  std::function<void(const Arrays& in, const Arrays& out)> run;
};

/// Enters a contender's solutions: `const bool entered = enter("Eigen", {...});`
bool enter(const std::string& contender, const std::vector<Solution>& solutions);

/// Those that the filter picks, and that this program has weft's solution of.
std::vector<Problem> selected_problems();

/// Things by problem, and then by contender.
template <class T>
using Grid = std::map<std::string, std::map<std::string, T>>;

/// Checks the results against each other, and returns the microseconds of each solution.
Grid<double> hold_contest(const std::vector<Problem>& selected, Turns turns);

}  // namespace weft::bench
