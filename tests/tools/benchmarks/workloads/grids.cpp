// weft's solutions of the workloads that broadcast, slice, or reduce more than a row.
#include "tools/benchmarks/workloads/contender.hpp"

namespace weft::bench {
namespace {

const bool entered[]{
    enter_function("masked_mean", masked_mean, Takes<Matrix, Typed<bool, dyn, dyn>, Vector>{}, Gives<Floats<>>{}),
    enter_function("balance", balance, Takes<Matrix, Floats<dyn, dyn, dyn>>{}, Gives<Matrix>{}),
    enter_function("stencil", stencil, Takes<Matrix>{}, Gives<Matrix>{}),
    enter_function("nbody", nbody, Takes<Floats<3, dyn>, Vector>{}, Gives<Floats<3, dyn>>{}),
    enter_function("column_stats", column_stats, Takes<Matrix>{}, Gives<Vector, Vector>{}),
};

}  // namespace
}  // namespace weft::bench
