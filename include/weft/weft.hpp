// The core of weft: tensors, expressions, operations and compiled functions.
#pragma once

// From the lowest layer up, since an error opens with the chain of includes that first reached its file.
#include "weft/base/language.hpp"
#include "weft/base/refusal.hpp"
#include "weft/base/version.hpp"

// Data
#include "weft/tensor/spec.hpp"
#include "weft/tensor/tensor.hpp"
#include "weft/tensor/view.hpp"
#include "weft/tree/extension.hpp"
#include "weft/tree/identical.hpp"
#include "weft/tree/map.hpp"
#include "weft/tree/specs.hpp"

// Operations
#include "weft/ops/assignment.hpp"
#include "weft/ops/composites.hpp"
#include "weft/ops/constant.hpp"
#include "weft/ops/dispatch_list.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/ops/fill.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/join.hpp"
#include "weft/ops/join_list.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/neural/attention.hpp"
#include "weft/ops/neural/convolution.hpp"
#include "weft/ops/neural/resize.hpp"
#include "weft/ops/normalization.hpp"
#include "weft/ops/numeric/grids.hpp"
#include "weft/ops/numeric/selection.hpp"
#include "weft/ops/numeric/statistics.hpp"
#include "weft/ops/pad.hpp"
#include "weft/ops/random.hpp"
#include "weft/ops/ranges.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/ops/shapes.hpp"
#include "weft/ops/slice.hpp"
#include "weft/ops/sort.hpp"
#include "weft/ops/split.hpp"
#include "weft/ops/subscript.hpp"

// The engine
#include "weft/unrolled/instruction_set.hpp"
#include "weft/unrolled/stages.hpp"

// Expressions
#include "weft/function/assign.hpp"
#include "weft/function/eval.hpp"

// Compiled functions
#include "weft/function/any_function.hpp"
#include "weft/function/compile.hpp"
#include "weft/function/compile_and_run.hpp"
#include "weft/function/variable.hpp"

// Control flow and gradients
#include "weft/flow/batch_shape.hpp"
#include "weft/flow/batching.hpp"
#include "weft/flow/cond.hpp"
#include "weft/flow/generator.hpp"
#include "weft/flow/grad.hpp"
#include "weft/flow/grad_rules.hpp"
#include "weft/flow/jacobian.hpp"
#include "weft/flow/jvp.hpp"
#include "weft/flow/loops.hpp"
#include "weft/flow/map_fn.hpp"
#include "weft/flow/scan.hpp"
#include "weft/flow/vmap.hpp"

// Weights for inference
#include "weft/weights/packed.hpp"
#include "weft/weights/quantized.hpp"
