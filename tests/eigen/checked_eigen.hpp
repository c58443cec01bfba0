// Eigen, able to assert that it does not allocate. Every file of the program must have it so, or the linker may choose
// functions without the assertion.
#pragma once

#undef NDEBUG
#define EIGEN_RUNTIME_NO_MALLOC
#include <Eigen/Core>
#include <Eigen/LU>
