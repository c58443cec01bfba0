// Runs the benchmarks in short, shuffled turns, and prints the best time of each beside its workload's yardstick.
//
// Other programs only ever slow a turn down, so the best of many is the steadiest figure on a busy machine.
#include <algorithm>
#include <exception>
#include <iomanip>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "benchmarks/harness.hpp"

namespace {

struct Row {
  std::string workload, variant, yardstick;
  int calls;
};

struct Registry {
  std::vector<void (*)()> set_ups;
  std::vector<Row> rows;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

class Summary : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    PrintBasicContext(&GetErrorStream(), context);
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      const double time = run.GetAdjustedRealTime();
      double& best = best_.try_emplace(run.run_name.function_name, time).first->second;
      best = std::min(best, time);
    }
  }

  void Finalize() override {
    std::cout << "| Workload | Variant | Microseconds | Ratio |\n|---|---|--:|--:|\n" << std::fixed;
    for (const Row& row : registry().rows) {
      const auto own = best_.find(row.workload + "/" + row.variant);
      if (own == best_.end()) continue;
      const double time = own->second / row.calls;
      std::cout << "| " << row.workload << " | " << row.variant << " | " << std::setprecision(time < 10 ? 3 : 0) << time
                << " | ";
      if (const auto yardstick = best_.find(row.workload + "/" + row.yardstick); yardstick != best_.end())
        std::cout << std::setprecision(2) << own->second / yardstick->second;
      std::cout << " |\n";
    }
  }

 private:
  std::map<std::string, double> best_;
};

}  // namespace

bool weft::bench::add(void (*set_up)()) noexcept {
  registry().set_ups.push_back(set_up);
  return true;
}

void weft::bench::compare(const std::string& workload, std::initializer_list<Variant> variants, int calls) {
  for (const Variant& variant : variants) {
    registry().rows.push_back({workload, variant.name, variants.begin()->name, calls});
    const auto measure = [run = variant.run](benchmark::State& state) {
      run();
      while (state.KeepRunning()) run();
    };
    benchmark::RegisterBenchmark((workload + "/" + variant.name).c_str(), measure)
        ->Unit(benchmark::kMicrosecond)
        ->MinTime(0.004)
        ->Repetitions(60);
  }
}

int main(int argc, char** argv) try {
  std::string shuffle = "--benchmark_enable_random_interleaving=true";
  std::vector<char*> arguments(argv, argv + argc);
  arguments.insert(arguments.begin() + 1, shuffle.data());
  ++argc;
  benchmark::Initialize(&argc, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(argc, arguments.data())) return 2;
  for (const auto set_up : registry().set_ups) set_up();
  Summary summary;
  benchmark::RunSpecifiedBenchmarks(&summary);
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
