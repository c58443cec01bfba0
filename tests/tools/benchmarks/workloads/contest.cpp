// The `workloads` section: checks that the contenders agree on each workload, and then times them side by side.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tools/benchmarks/support/timing.hpp"
#include "tools/benchmarks/workloads/problems.hpp"

namespace weft::bench {
namespace {

namespace fs = std::filesystem;

/// Things by workload, and then by contender.
template <class T>
using Grid = std::map<std::string, std::map<std::string, T>>;

auto& solutions() {
  static Grid<decltype(Solution::run)> instance;
  return instance;
}

void check(const Problem& problem) {
  std::vector<std::vector<float>> wanted;
  for (const auto& [contender, run] : solutions()[problem.name]) {
    for (const Array& out : problem.outputs) std::ranges::fill(out.floats(), std::numeric_limits<float>::quiet_NaN());
    run(problem.inputs, problem.outputs);
    for (std::size_t i = 0; i < problem.outputs.size(); ++i) {
      const std::span<float> result = problem.outputs[i].floats();
      if (wanted.size() == i) wanted.emplace_back(result.begin(), result.end());
      expect_same<float>(problem.name + ", " + contender, result, wanted[i]);
    }
  }
}

/// Lowers the entries of `times` to the best of these turns.
void time_contenders(const std::vector<Problem>& selected, Grid<double>& times) {
  const auto record = [&](const Problem& problem, const std::string& contender, double time) {
    double& best = times[problem.name].try_emplace(contender, time).first->second;
    best = std::min(best, time);
  };
  std::vector<Variant> variants;
  std::vector<const Problem*> problem_of;
  for (const Problem& problem : selected) {
    for (const auto& [contender, run] : solutions()[problem.name])
      variants.push_back({contender, [&problem, &solve = run] { solve(problem.inputs, problem.outputs); }});
    if (problem.matrix_flops > 0) variants.push_back({"hand", run_at_peak});
    problem_of.resize(variants.size(), &problem);
  }
  const std::vector<double> best = best_times(variants, {.count = 20});
  for (std::size_t i = 0; i < best.size(); ++i) {
    const double flops = variants[i].name == "hand" ? problem_of[i]->matrix_flops : 0;
    record(*problem_of[i], variants[i].name, flops > 0 ? best[i] * flops / peak_flops : best[i]);
  }
}

/// Hands the inputs and the agreed results to with_python.py, which says what its files hold, and reads its times.
void time_python(const std::string& command, const std::vector<Problem>& selected, Grid<double>& times) {
  const fs::path folder = WEFT_EXCHANGE_FOLDER;
  fs::remove_all(folder);
  fs::create_directories(folder);
  for (const Problem& problem : selected) {
    std::ofstream file(folder / (problem.name + ".arrays"), std::ios::binary);
    file << problem.inputs.size() << ' ' << problem.outputs.size() << '\n';
    for (const Arrays& arrays : {problem.inputs, problem.outputs}) {
      for (const Array& array : arrays) {
        file << (array.is_mask ? "bool" : "float32");
        for (const std::int64_t extent : array.shape) file << ' ' << extent;
        file << '\n';
        file.write(array.data<char>(), static_cast<std::streamsize>(array.size() * (array.is_mask ? 1 : 4)));
      }
    }
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the pool's threads are idle
  if (std::system((command + " '" + folder.string() + "'").c_str()) != 0)
    throw std::runtime_error("The Python peers failed: " + command);
  std::ifstream file(folder / "times");
  for (std::string problem, contender; file >> problem >> contender;) file >> times[problem][contender];
}

void report(const std::vector<Problem>& selected, const Grid<double>& times) {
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

}  // namespace

bool enter(const std::string& contender, const std::vector<Solution>& entries) {
  for (const Solution& solution : entries) solutions()[solution.problem][contender] = solution.run;
  return true;
}

void run_section() {
  std::vector<Problem> selected = problems();
  // A program for one group of workloads has weft's solutions of only those.
  std::erase_if(selected, [](const Problem& problem) {
    return !is_selected(problem.name) || !solutions()[problem.name].contains("weft");
  });
  if (selected.empty()) throw std::runtime_error("No workload matches the filter.");
  for (const Problem& problem : selected) check(problem);

  // The Python peers run between two rounds of the others, to meet the machine in the same state.
  Grid<double> times;
  time_contenders(selected, times);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets variables
  if (const char* command = std::getenv("WEFT_PYTHON_PEERS")) time_python(command, selected, times);
  time_contenders(selected, times);
  report(selected, times);
}

}  // namespace weft::bench
