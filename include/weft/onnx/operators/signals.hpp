// ONNX's window functions.
#pragma once

#include <numbers>

#include "weft/onnx/operators/shapes.hpp"

namespace weft::detail::onnx {

/// a - b cos(t) + d cos(2 t), over one period.
inline Value cosine_window(const Call& c, double a, double b, double d) {
  const Integer length = c.scalar(0);
  const Value period = c.value(c.flag("periodic", true) ? length : length - 1, DType::f64);
  const Value t = cast(c.builder.iota(valid_shape(c, {length}), 0), DType::f64) * (2 * std::numbers::pi) / period;
  return cast(a - b * call<prim::Cos>(t) + d * call<prim::Cos>(2 * t), c.dtype("output_datatype", DType::f32));
}

inline void add_signals(Operators& all) {
  all["BlackmanWindow"] = {[](const Call& c) { return cosine_window(c, 0.42, 0.5, 0.08); }};
  all["HammingWindow"] = {[](const Call& c) {
    return c.opset < 29 ? cosine_window(c, 25.0 / 46, 21.0 / 46, 0)
                        : cosine_window(c, c.number("alpha", 0.54F), c.number("beta", 0.46F), 0);
  }};
  all["HannWindow"] = {[](const Call& c) { return cosine_window(c, 0.5, 0.5, 0); }};
}

}  // namespace weft::detail::onnx
