// Every routine of the core, as `X(Struct, number of operands)`, for whatever finds ops by name or by id.
#pragma once

#include "weft/graph/primitives/compress.hpp"
#include "weft/graph/primitives/cumprod.hpp"
#include "weft/graph/primitives/cumsum.hpp"
#include "weft/graph/primitives/order.hpp"
#include "weft/graph/primitives/order_statistics.hpp"
#include "weft/graph/primitives/reduce_runs.hpp"
#include "weft/graph/primitives/repeat_runs.hpp"
#include "weft/graph/primitives/search.hpp"
#include "weft/graph/primitives/segment_extremum.hpp"

// clang-format off
#define WEFT_DETAIL_ROUTINES(X) \
  X(Cumsum, 1) X(Argsort, 2) X(ArgTopK, 2) X(SegmentExtremum, 2) X(ReduceRuns, 3) X(RepeatRuns, 3) \
  X(Compress, 3) X(OrderStatistics, 3) X(Searchsorted, 3) X(Interp, 4) X(Cumprod, 2)
// clang-format on
