// What side.cpp offers, once for each set of -m flags that it is built with.
#pragma once

#include <string_view>
#include <vector>

#include "weft/tensor/tensor.hpp"

using Matrix = weft::Tensor<float, weft::dyn, weft::dyn>;

struct Side {
  std::string_view (*instruction_set)();
  /// softmax<1>(x @ x^T)
  Matrix (*attend)(const Matrix& x);
  /// How many lanes the kernel had, for each way to start one.
  std::vector<float> (*lanes)();
};

extern const Side baseline;
extern const Side wide;
