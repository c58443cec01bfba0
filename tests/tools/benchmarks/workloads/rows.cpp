// weft's solutions of the elementwise and row-wise steps of a transformer and its optimiser.
#include "tools/benchmarks/workloads/contender.hpp"

namespace weft::bench {
namespace {

const bool entered[]{
    enter_function("bias_gelu", bias_gelu, Takes<Matrix, Vector>{}, Gives<Matrix>{}),
    enter_function("softmax", row_softmax, Takes<Matrix>{}, Gives<Matrix>{}),
    enter_function("add_layer_norm", add_layer_norm, Takes<Matrix, Matrix, Vector, Vector>{}, Gives<Matrix>{}),
    enter_function("adam", adam, Takes<Vector, Vector, Vector, Vector>{}, Gives<Vector, Vector, Vector>{}),
};

}  // namespace
}  // namespace weft::bench
