// `cuda::source`: a function as a whole .cu file, for nvcc.
#pragma once

#include <string>

#include "weft/cuda/call.hpp"
#include "weft/cuda/launch/host_text.hpp"

namespace weft::cuda {

/// Takes specs or values, of which only the types count, and needs neither a GPU nor the toolkit. The text has the
/// kernels, and a C function that launches them for any `dyn` extents. Its opening comment says how to call that.
template <class F, class S, class... A>
[[nodiscard]] auto source(const detail::Function<F, S>& /*function*/, const A&... arguments) {
  using namespace detail;
  return detail::describe<F, S>(
      []<class... Forms>(Specialisation<F, Forms...>, const auto&... /*arguments*/) {
        using Traced = DenseForm<Source<F, 0, Forms...>>;
        return gpu::planned<Traced, tree::Map<gpu::Passing, Forms>...>([](const auto&... all) {
          const gpu::GpuPlan plan(all...);
          return gpu::HostWriter(plan).run();
        });
      },
      arguments...);
}

}  // namespace weft::cuda
