// The routine for running products.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "weft/graph/primitives/lines.hpp"
#include "weft/graph/primitives/shortcut.hpp"

namespace weft::detail {

namespace prim {

/// Its setting is the axis.
struct Cumprod {
  static constexpr const char* name = "cumprod";
  static constexpr const char* hlo = "$1";
  static constexpr bool is_shortcut = true;
  static constexpr bool may_fail = false;
  template <class T>
  static constexpr bool accepts = OneOf<T, std::int64_t, std::uint64_t, float, double>;
  static constexpr Bits on_batch(Bits setting) { return setting + 1; }

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& x = call.operands[0];
    return !is_storage_only(x.dtype) && call.setting < static_cast<Bits>(x.dims.rank) && call.result.dims == x.dims &&
           call.result.dtype == x.dtype;
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    if constexpr (accepts<T>) {
      const Lines lines(call.result.dims, static_cast<int>(call.setting));
      const Index size = lines.length * lines.inner;
      for (Index outer = 0; outer < lines.outer && size > 0; ++outer) {
        const T* const x = static_cast<const T*>(call.operands[0].data) + outer * size;
        T* const y = static_cast<T*>(call.result.data) + outer * size;
        std::copy_n(x, lines.inner, y);
        for (Index i = lines.inner; i < size; ++i) y[i] = Multiply::fold(y[i - lines.inner], x[i]);
      }
    }
  }

  static constexpr auto derivative(auto g, auto /*y*/, auto /*x*/, auto /*formula*/) {
    return std::array<decltype(g), 2>{{{}, g}};
  }
};

}  // namespace prim
}  // namespace weft::detail
