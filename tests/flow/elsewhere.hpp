// Functions that are compiled in one file and called from another.
#pragma once

#include <utility>

#include "flow/types.hpp"

namespace flow {

inline constexpr auto scale = [](auto x, auto factor) { return x * factor; };

struct Scaler {
  weft::ConcreteFunction<decltype(scale), weft::Spec<float, weft::dyn>, float> function;
};
Scaler make_scaler();

/// Adds `factor` times the sums of a matrix's columns to a total, and returns the softmax of those sums.
using Accumulate = weft::AnyFunction<Floats(weft::Variable<float, weft::dyn>, weft::Spec<float, 2, weft::dyn>, float)>;
Accumulate make_accumulate();

}  // namespace flow
