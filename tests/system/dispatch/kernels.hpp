// What kernels.cpp offers, and inline code that it and program.cpp both hold a copy of.
#pragma once

#include <memory>
#include <numeric>
#include <string_view>
#include <vector>

#include "weft/tensor/tensor.hpp"

using Matrix = weft::Tensor<float, weft::dyn, weft::dyn>;
using Floats = weft::Tensor<float, weft::dyn>;

/// Built for AVX, each of these would stop an older processor.
[[gnu::noinline]] inline float halve(float x) { return x / 2; }

template <class T>
[[gnu::noinline]] T total(const std::vector<T>& values) {
  return std::accumulate(values.begin(), values.end(), T{});
}

struct Shape {
  virtual ~Shape() = default;
  [[nodiscard]] virtual float area(float side) const { return side * side; }
};

/// These must stay one in the whole program, and be initialised once.
inline int& count() {
  static int calls = 0;
  return calls;
}
inline thread_local int per_thread = 0;
inline const float started = halve(static_cast<float>(++count()));

struct Refusal {
  float value;
};

std::string_view instruction_set();
/// softmax<1>(x @ x^T)
Matrix attend(const Matrix& x);
void increase(Floats& to, const Floats& x);
/// It has more arguments than there are registers for.
float use_inline_code(float a, float b, float c, float d, float e, float f, float g, float h, float i);
float initialised_value();
std::unique_ptr<Shape> make_shape();
[[noreturn]] void refuse(float value);
