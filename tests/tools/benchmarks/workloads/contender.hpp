// Enters a compiled function as weft's solution of a workload, on one thread and on two.
#pragma once

#include <string>

#include "tools/benchmarks/support/with_weft.hpp"
#include "tools/benchmarks/workloads.hpp"
#include "weft/threads.hpp"

namespace weft::bench {

template <Index... Extents>
using Floats = Typed<float, Extents...>;
using Vector = Floats<dyn>;
using Matrix = Floats<dyn, dyn>;

inline ThreadPool& two_threads() {
  static ThreadPool pool(2);
  return pool;
}

bool enter_function(const std::string& problem, auto function, auto takes, auto gives) {
  enter("weft", {{problem, solving_by(function, takes, gives)}});
  return enter("two threads", {{problem, solving_by(function.on(two_threads()), takes, gives)}});
}

}  // namespace weft::bench
