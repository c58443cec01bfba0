// The base of the elementwise functions that are short compositions of primitives.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/ops/elementwise.hpp"

namespace weft::detail {

/// The public face `Op` of `Op::formula`, which gets its operands in one shape and the 16-bit floats as float.
/// They are `Value`s, declared `auto` so that a file which does not use the op does not instantiate its parts.
/// `Op::name` opens the error messages. Operands after the first `Inputs` are settings.
template <class Op, std::size_t Inputs>
struct Formula : Callable<Op> {
  static constexpr std::size_t detail_inputs = Inputs;
  template <class T>
  static constexpr bool detail_accepts = Floating<T>;

  template <class... S>
  static constexpr auto trace(const S&... x) {
    using T = CommonElement<S...>;
    using Result = ElementwiseResult<T, S...>;
    if constexpr (operands_agree<Op, Op::template detail_accepts<T>, S...>()) {
      Value operands[]{computed_as<T>(x)...};
      broadcast_together(Op::name, operands, sizeof...(S));
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return Result(cast(Op::formula(operands[I]...), dtype_of<T>));
      }(std::index_sequence_for<S...>{});
    } else {
      return stand_in_for<Result>(builder_of(x...));
    }
  }
};

}  // namespace weft::detail
