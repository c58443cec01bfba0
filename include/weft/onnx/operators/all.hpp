// The table of ONNX's operators. Each is a composition of weft's operations.
#pragma once

#include "weft/onnx/operators/attention.hpp"
#include "weft/onnx/operators/control.hpp"
#include "weft/onnx/operators/detection.hpp"
#include "weft/onnx/operators/elementwise.hpp"
#include "weft/onnx/operators/indexing.hpp"
#include "weft/onnx/operators/normalization.hpp"
#include "weft/onnx/operators/products.hpp"
#include "weft/onnx/operators/quantization.hpp"
#include "weft/onnx/operators/recurrent.hpp"
#include "weft/onnx/operators/reductions.hpp"
#include "weft/onnx/operators/sampling.hpp"
#include "weft/onnx/operators/sequences.hpp"
#include "weft/onnx/operators/shapes.hpp"
#include "weft/onnx/operators/signals.hpp"
#include "weft/onnx/operators/slices.hpp"
#include "weft/onnx/operators/windows.hpp"

namespace weft::detail::onnx {

inline const Operators& operators() {
  static const Operators& table = *[] {  // never destroyed, since the checks of a graph point at its names
    auto* const all = new Operators;
    for (const auto add : {add_activations, add_arithmetic, add_attention, add_control, add_detection, add_indexing,
                           add_normalization, add_products, add_quantization, add_recurrent, add_reductions,
                           add_sampling, add_sequences, add_shapes, add_signals, add_slices, add_windows})
      add(*all);
    return all;
  }();
  return table;
}

}  // namespace weft::detail::onnx
