// Extension types for data with gaps: `Masked`, `Ragged` and `Sparse`.
#pragma once

#include "weft/weft.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/types/masked.hpp"
#include "weft/types/masked_dispatch.hpp"
#include "weft/types/ragged.hpp"
#include "weft/types/ragged_dispatch.hpp"
#include "weft/types/sparse.hpp"
#include "weft/types/sparse_dispatch.hpp"
