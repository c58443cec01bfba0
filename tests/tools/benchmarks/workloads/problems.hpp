// The data of the twelve workloads, as plain memory that every contender reads and writes alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weft::bench {

/// Row-major floats, or bools. They start on a cache line and have a spare one after them, for loops without tails.
struct Array {
  std::vector<std::int64_t> shape;
  bool is_mask = false;
  std::shared_ptr<void> memory;

  [[nodiscard]] std::size_t size() const;
  template <class T = float>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory.get());
  }
  [[nodiscard]] std::span<float> floats() const { return {data(), size()}; }
};

using Arrays = std::vector<Array>;

struct Problem {
  std::string name;
  Arrays inputs;
  Arrays outputs;
  /// Where matrix products are nearly all the work, their time at the FMA peak stands for the hand-written loop.
  double matrix_flops = 0;
};

std::vector<Problem> problems();

struct Solution {
  std::string problem;
  std::function<void(const Arrays& in, const Arrays& out)> run;
};

/// Enters a contender's solutions: `const bool entered = enter("Eigen", {...});`
bool enter(const std::string& contender, const std::vector<Solution>& solutions);

}  // namespace weft::bench
