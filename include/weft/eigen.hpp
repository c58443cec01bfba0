// Eigen and weft together: views of each other's arrays, and linear solvers.
#pragma once

#include "weft/eigen/maps.hpp"
#include "weft/eigen/solvers.hpp"
#include "weft/eigen/views.hpp"
#include "weft/weft.hpp"
