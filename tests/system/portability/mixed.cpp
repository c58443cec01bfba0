// A program that picks its instruction set at run time. It prints the sets that it used, and fails on a wrong result.
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "side.hpp"

namespace {

void expect(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "wrong: " << what << '\n';
  std::abort();
}

/// Takes `diagonal * I + rest`, whose product with itself has only two values, and returns another such matrix.
Matrix check(const Side& side, float lanes, const Matrix& x) {
  std::cout << side.instruction_set() << '\n';
  for (const float each : side.lanes()) expect(each == lanes, "a kernel came from the other file");
  const weft::Index n = x.extent(0);
  const double peak = std::exp(std::pow(double{x(0, 0)} - x(0, 1), 2));
  Matrix y = side.attend(x);
  for (weft::Index i = 0; i < n; ++i)
    for (weft::Index j = 0; j < n; ++j)
      expect(std::abs(y(i, j) - (i == j ? peak : 1) / (peak + static_cast<double>(n - 1))) < 1e-5, "attend");
  return y;
}

}  // namespace

int main() {
  auto x = Matrix::zeros(37, 37);
  for (weft::Index i = 0; i < 37; ++i) x(i, i) = 2;
  x = check(baseline, 4, x);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) check(baseline, 4, check(wide, 8, x));
}
