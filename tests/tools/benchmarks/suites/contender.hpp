// What weft's solutions of the suites' kernels share.
#pragma once

#include <string>

#include "tools/benchmarks/support/with_weft.hpp"

namespace weft::bench {

/// An argument that is passed as a plain number.
struct Count {
  static Index input(const Array& array) { return *array.data<Index>(); }
};

using Real = Typed<double>;
using Vector = Typed<double, dyn>;
using Matrix = Typed<double, dyn, dyn>;
using Field = Typed<double, dyn, dyn, dyn>;

// NumPy's 1:-1, :-2, 2:, :-1 and 1:
inline constexpr auto inner = range<1, -1>();
inline constexpr auto before = upto<-2>();
inline constexpr auto after = from<2>();
inline constexpr auto head = upto<-1>();
inline constexpr auto tail = from<1>();

bool enter_kernel(const std::string& problem, auto function, auto takes, auto gives) {
  return enter("weft", {{problem, solving_by(compile(function), takes, gives)}});
}

}  // namespace weft::bench
