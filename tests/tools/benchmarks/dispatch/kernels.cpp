// WAY is `native` or `dispatched`.
#include "tools/benchmarks/dispatch/kernels.hpp"

#include "tools/benchmarks/workloads.hpp"

namespace weft::bench::WAY {

std::string_view set() { return instruction_set(); }

void activate(Rows& out, const Rows& x, const Weights& weights) { bias_gelu.into(out, x, weights); }

void normalise(Rows& out, const Rows& x, const Weights& weights) { add_layer_norm.into(out, x, x, weights, weights); }

void probabilities(Rows& out, const Rows& x, const Weights& /*unused*/) { row_softmax.into(out, x); }

void smooth(Rows& out, const Rows& x, const Weights& /*unused*/) { stencil.into(out, x); }

void square_matrix(Rows& out, const Rows& x, const Weights& /*unused*/) { out = matmul(x, x); }

}  // namespace weft::bench::WAY
