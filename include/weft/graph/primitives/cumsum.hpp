// The routine for running sums.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "weft/graph/primitives/complex.hpp"
#include "weft/graph/primitives/lines.hpp"

namespace weft::detail {

/// A sum that is kept more precisely than `T`, so that its error does not grow with its length.
template <class T, class Arch>
struct RunningTotal {
  double sum = -0.0;
  T add(T term) { return static_cast<float>(sum += static_cast<double>(term)); }
};
template <class Arch>
struct RunningTotal<double, Arch> {
  double sum = -0.0, lost = 0;
  double add(double term) {
    const double before = sum;
    sum += term;
    const double taken = sum - before;
    lost += (before - (sum - taken)) + (term - taken);
    return std::abs(lost) > 0 ? sum + lost : sum;  // Past an infinity, `lost` is NaN.
  }
};
template <std::integral T, class Arch>
struct RunningTotal<T, Arch> {
  std::uint64_t sum = 0;
  T add(T term) { return static_cast<T>(sum += static_cast<std::uint64_t>(term)); }
};

constexpr Value cumulative_sum(Value x, int axis, bool backwards = false);

namespace prim {

/// Its setting is twice the axis, plus 1 if it runs from the end.
struct Cumsum {
  static constexpr const char* name = "cumsum";
  static constexpr bool may_fail = false;
  template <class T>
  static constexpr bool accepts = OneOf<T, std::int64_t, std::uint64_t, float, double>;
  static constexpr const char* hlo = "reduce-window.add($0, 0) | reverse(reduce-window.add(reverse($0), 0))";

  static constexpr int axis(Bits setting) { return static_cast<int>(setting / 2); }
  static constexpr bool backwards(Bits setting) { return setting % 2 != 0; }

  static constexpr Bits on_batch(Bits setting) { return setting + 2; }

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& x = call.operands[0];
    return call.setting / 2 < static_cast<Bits>(x.dims.rank) && call.result.dims == x.dims &&
           call.result.dtype == x.dtype;
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    const Lines lines(call.result.dims, axis(call.setting));
    const Index step = backwards(call.setting) ? -lines.inner : lines.inner;
    for (Index outer = 0; outer < lines.outer && lines.length * lines.inner > 0; ++outer) {
      const Index first = (outer * lines.length + (step < 0 ? lines.length - 1 : 0)) * lines.inner;
      const Index blocked = lines.inner - lines.inner % block;
      for (Index line = 0; line < blocked; line += block) sweep<T, Arch, block>(call, first + line, step, lines.length);
      for (Index line = blocked; line < lines.inner; ++line) sweep<T, Arch, 1>(call, first + line, step, lines.length);
    }
  }

  static constexpr auto derivative(auto g, auto y, auto /*x*/) {
    const Bits setting = y.node().setting();
    return cumulative_sum(g, axis(setting), !backwards(setting));
  }
  static constexpr int linear_operand = 0;
  static constexpr Value reach(Value y, Value paths) {
    const Bits setting = y.node().setting();
    return cumulative_sum(paths, axis(setting), backwards(setting));
  }

 private:
  /// Neighbouring lines go together, so that a step uses a whole cache line of floats.
  static constexpr int block = 16;

  template <class T, class Arch, int Width>
  static void sweep(const RoutineCall& call, Index offset, Index step, Index length) {
    const T* const x = static_cast<const T*>(call.operands[0].data);
    T* const y = static_cast<T*>(call.result.data);
    RunningTotal<T, Arch> totals[Width];
    for (Index i = 0; i < length; ++i, offset += step) {
      T terms[Width];  // The copy shows the compiler that no store changes a later term.
      std::copy_n(x + offset, Width, terms);
      for (int line = 0; line < Width; ++line) y[offset + line] = totals[line].add(terms[line]);
    }
  }
};

}  // namespace prim

/// `x` is a 64-bit integer, a float, a double or complex.
constexpr Value cumulative_sum(Value x, int axis, bool backwards) {
  if (is_complex(x.dtype())) {
    const Value re = cumulative_sum(real_part(x), axis, backwards);
    return from_parts(re, cumulative_sum(imaginary_part(x), axis, backwards));
  }
  return routine<prim::Cumsum>(x.dtype(), x.shape(), 2 * static_cast<Bits>(axis) + (backwards ? 1U : 0U), x);
}

}  // namespace weft::detail
