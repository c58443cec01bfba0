// The `suites` section: the table of the kernels from NPBench and GradBench.
#include <algorithm>
#include <vector>

#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {

void run_section() {
  const std::vector<Problem> selected = selected_problems();
  const Grid<double> times = hold_contest(selected, {.count = 4});
  std::vector<Row> rows{{"Kernel", "weft, µs", "Loop", "JAX", "Better peer / weft"}};
  std::vector<double> ratios;
  for (const Problem& problem : selected) {
    const auto& time = times.at(problem.name);
    const double loop = time.at("loop");
    const bool has_jax = time.contains("JAX");
    ratios.push_back((has_jax ? std::min(loop, time.at("JAX")) : loop) / time.at("weft"));
    rows.push_back({problem.name, figure(time.at("weft")), figure(loop), has_jax ? figure(time.at("JAX")) : "",
                    fixed(ratios.back())});
  }
  rows.push_back({"Geometric mean", "", "", "", fixed(geometric_mean(ratios))});
  print_table("suites", rows);
}

}  // namespace weft::bench
