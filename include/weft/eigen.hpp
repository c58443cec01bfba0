// Eigen and weft together: views of each other's arrays, and linear solvers.
#pragma once

#include "weft/weft.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/eigen/maps.hpp"
#include "weft/eigen/solvers.hpp"
#include "weft/eigen/views.hpp"
