// Checks that the contenders agree on each problem, and then times them side by side.
#include "tools/benchmarks/support/contest.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace weft::bench {
namespace {

namespace fs = std::filesystem;

auto& solutions() {
  static Grid<decltype(Solution::run)> instance;
  return instance;
}

/// Calls `f(span)` with the elements of an array, or with the parts of complex ones.
void with_elements(const Array& array, const auto& f) {
  if (array.type == "float32") return f(array.elements<float>());
  if (array.type == "float64") return f(array.elements<double>());
  if (array.type == "complex64") return f(std::span(array.data<float>(), 2 * array.size()));
  if (array.type == "complex128") return f(std::span(array.data<double>(), 2 * array.size()));
  if (array.type == "int32") return f(array.elements<std::int32_t>());
  if (array.type == "int64") return f(array.elements<std::int64_t>());
  if (array.type == "uint16") return f(array.elements<std::uint16_t>());
  f(array.elements<std::uint8_t>());
}

void check(const Problem& problem) {
  std::vector<std::vector<double>> wanted;
  for (const auto& [contender, run] : solutions()[problem.name]) {
    for (const Array& out : problem.outputs)
      with_elements(out, [](auto elements) { std::memset(elements.data(), 0xFF, elements.size_bytes()); });
    run(problem.inputs, problem.outputs);
    for (std::size_t i = 0; i < problem.outputs.size(); ++i) {
      std::vector<double> result;
      with_elements(problem.outputs[i], [&](auto elements) {
        for (const auto element : elements) result.push_back(static_cast<double>(element));
      });
      if (wanted.size() == i) wanted.push_back(result);
      expect_same<double>(problem.name + ", " + contender, result, wanted[i]);
    }
  }
}

/// Lowers the entries of `times` to the best of these turns.
void time_contenders(const std::vector<Problem>& selected, Turns turns, Grid<double>& times) {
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
  const std::vector<double> best = best_times(variants, turns);
  for (std::size_t i = 0; i < best.size(); ++i) {
    const double flops = variants[i].name == "hand" ? problem_of[i]->matrix_flops : 0;
    record(*problem_of[i], variants[i].name, flops > 0 ? best[i] * flops / peak_flops : best[i]);
  }
}

/// Hands the inputs and the agreed results to a script, in files that with_python.py describes, and reads its times.
void time_python(const std::string& command, const std::vector<Problem>& selected, Grid<double>& times) {
  const fs::path folder = WEFT_EXCHANGE_FOLDER;
  fs::remove_all(folder);
  fs::create_directories(folder);
  for (const Problem& problem : selected) {
    std::ofstream file(folder / (problem.name + ".arrays"), std::ios::binary);
    file << problem.inputs.size() << ' ' << problem.outputs.size() << '\n';
    for (const Arrays& arrays : {problem.inputs, problem.outputs}) {
      for (const Array& array : arrays) {
        file << array.type;
        for (const std::int64_t extent : array.shape) file << ' ' << extent;
        file << '\n';
        with_elements(array, [&](auto elements) {
          file.write(array.data<char>(), static_cast<std::streamsize>(elements.size_bytes()));
        });
      }
    }
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the pool's threads are idle
  if (std::system((command + " '" + folder.string() + "'").c_str()) != 0)
    throw std::runtime_error("The Python peers failed: " + command);
  std::ifstream file(folder / "times");
  for (std::string problem, contender; file >> problem >> contender;) file >> times[problem][contender];
}

}  // namespace

std::size_t Array::size() const {
  return static_cast<std::size_t>(std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
}

bool enter(const std::string& contender, const std::vector<Solution>& entries) {
  for (const Solution& solution : entries) solutions()[solution.problem][contender] = solution.run;
  return true;
}

std::vector<Problem> selected_problems() {
  std::vector<Problem> selected = problems();
  // A program for one group of workloads has weft's solutions of only those.
  std::erase_if(selected, [](const Problem& problem) {
    return !is_selected(problem.name) || !solutions()[problem.name].contains("weft");
  });
  if (selected.empty()) throw std::runtime_error("No workload matches the filter.");
  return selected;
}

Grid<double> hold_contest(const std::vector<Problem>& selected, Turns turns) {
  for (const Problem& problem : selected) check(problem);

  // The Python peers run between two rounds of the others, to meet the machine in the same state.
  Grid<double> times;
  time_contenders(selected, turns, times);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets variables
  if (const char* command = std::getenv("WEFT_PYTHON_PEERS")) time_python(command, selected, times);
  time_contenders(selected, turns, times);
  return times;
}

}  // namespace weft::bench
