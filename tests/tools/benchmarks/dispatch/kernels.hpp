// The functions that are timed. kernels.cpp is built once with -march=native, and once by weft_dispatch.
#pragma once

#include <string_view>

#include "weft/tensor/tensor.hpp"

namespace weft::bench {

using Rows = Tensor<float, dyn, dyn>;
using Weights = Tensor<float, dyn>;

#define WEFT_BENCH_KERNELS                                             \
  std::string_view set();                                              \
  void activate(Rows& out, const Rows& x, const Weights& weights);     \
  void normalise(Rows& out, const Rows& x, const Weights& weights);    \
  void probabilities(Rows& out, const Rows& x, const Weights& unused); \
  void smooth(Rows& out, const Rows& x, const Weights& unused);        \
  void square_matrix(Rows& out, const Rows& x, const Weights& unused);

namespace native {
WEFT_BENCH_KERNELS
}
namespace dispatched {
WEFT_BENCH_KERNELS
}

}  // namespace weft::bench
