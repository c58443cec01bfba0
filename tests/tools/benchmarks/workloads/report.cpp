// The `workloads` section: the table of the twelve workloads.
#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {

void run_section() {
  const std::vector<Problem> selected = selected_problems();
  const Grid<double> times = hold_contest(selected, {.count = 20});
  Row peers{"Eigen", "xtensor", "XLA", "torch.compile"};
  std::erase_if(peers, [&](const std::string& peer) {
    return std::ranges::none_of(times, [&](const auto& problem) { return problem.second.contains(peer); });
  });
  std::vector<Row> rows{{"Workload", "Hand, µs", "weft"}};
  rows[0].insert(rows[0].end(), peers.begin(), peers.end());
  rows[0].insert(rows[0].end(), {"Best peer / weft", "Two threads, speed-up"});

  std::vector<std::vector<double>> columns(rows[0].size());
  for (const Problem& problem : selected) {
    const auto& time = times.at(problem.name);
    Row& row = rows.emplace_back(Row{problem.name, figure(time.at("hand"))});
    const auto add = [&](double ratio) {
      columns[row.size()].push_back(ratio);
      row.push_back(fixed(ratio));
    };
    add(time.at("weft") / time.at("hand"));
    double best_peer = std::numeric_limits<double>::infinity();
    for (const std::string& peer : peers) {
      if (time.contains(peer)) {
        add(time.at(peer) / time.at("hand"));
        best_peer = std::min(best_peer, time.at(peer));
      } else {
        row.emplace_back();
      }
    }
    add(best_peer / time.at("weft"));
    add(time.at("weft") / time.at("two threads"));
  }
  Row& means = rows.emplace_back();
  for (const auto& column : columns) means.push_back(column.empty() ? "" : fixed(geometric_mean(column)));
  means[0] = "Geometric mean";
  print_table("workloads", rows);
}

}  // namespace weft::bench
