// Prints the largest error of each maths function as a Markdown table, and fails if one exceeds its bound.
// Usage: ulp [samples for each function and type]
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "support/accuracy.hpp"

namespace {

/// Prints one cell, and says whether it is within the bound.
template <class T>
bool report(const weft::test::Function<T>& f, std::size_t samples) {
  if constexpr (!weft::test::has_reference<T>) {
    std::printf(" no reference |");
    return true;
  }
  const auto worst = weft::test::measure(f, samples);
  std::printf(" %.2f |", worst.error);
  if (worst.error <= f.bound) return true;
  std::fprintf(stderr, "%s of %zu-bit floats is off by %.2f ULP at %.17g", f.name, 8 * sizeof(T), worst.error,
               double{worst.x});
  if (f.arity == 2) std::fprintf(stderr, ", %.17g", double{worst.y});
  std::fprintf(stderr, "\n");
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  const long long requested = argc == 2 ? std::strtoll(argv[1], nullptr, 10) : 1'000'000;
  if (argc > 2 || requested <= 0) {
    std::fprintf(stderr, "usage: ulp [samples], where samples is a positive integer\n");
    return 2;
  }
  const auto samples = static_cast<std::size_t>(requested);
  const auto floats = weft::test::functions<float>();
  const auto doubles = weft::test::functions<double>();
  std::printf("Instruction set: %s\n\n", weft::detail::simd::Native::name());
  std::printf("| Function | Bound | float | double |\n|---|--:|--:|--:|\n");
  bool within = true;
  for (std::size_t i = 0; i < floats.size(); ++i) {
    std::printf("| `%s` | %.0f |", floats[i].name, floats[i].bound);
    within &= report(floats[i], samples);
    within &= report(doubles[i], samples);
    std::printf("\n");
  }
  return within ? 0 : 1;
}
