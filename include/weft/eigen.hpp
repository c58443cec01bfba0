// Eigen and weft together: views of each other's arrays, linear solvers, and decompositions.
#pragma once

#include "weft/weft.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
//
// GCC 12 warns falsely within its own AVX-512 intrinsics, dozens of times for one `solve`. It goes by the setting
// where Eigen's functions were defined, so this has no effect if the program has already included Eigen.
#if defined(__AVX512F__) && !defined(__clang__) && __GNUC__ == 12
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <Eigen/Core>
#pragma GCC diagnostic pop
#endif

#include "weft/eigen/decompositions.hpp"
#include "weft/eigen/maps.hpp"
#include "weft/eigen/solvers.hpp"
#include "weft/eigen/views.hpp"
