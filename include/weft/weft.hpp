// The core of weft: tensors, expressions, operations and compiled functions.
#pragma once

#include "weft/engine/instruction_set.hpp"
#include "weft/function/compile.hpp"
#include "weft/function/eval.hpp"
#include "weft/function/grad.hpp"
#include "weft/function/grad_rules.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/ops/shapes.hpp"
#include "weft/ops/slice.hpp"
#include "weft/ops/softmax.hpp"
#include "weft/tensor/spec.hpp"
#include "weft/tensor/tensor.hpp"
#include "weft/tensor/view.hpp"
#include "weft/tree/extension.hpp"
#include "weft/tree/identical.hpp"
#include "weft/tree/specs.hpp"
