// The `features` section: prints the time of each registered variant beside its workload's yardstick.
#include "tools/benchmarks/harness.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace weft::bench {
namespace {

struct Entry {
  std::string workload;
  std::size_t yardstick;
  int calls;
};

struct Registry {
  std::vector<void (*)()> set_ups;
  std::vector<Variant> variants;
  std::vector<Entry> entries;  // one for each variant
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

bool add(void (*set_up)()) noexcept {
  registry().set_ups.push_back(set_up);
  return true;
}

void compare(const std::string& workload, std::initializer_list<Variant> variants, int calls) {
  if (!is_selected(workload)) return;
  Registry& all = registry();
  all.entries.insert(all.entries.end(), variants.size(), {workload, all.variants.size(), calls});
  all.variants.insert(all.variants.end(), variants);
}

void run_section() {
  const auto& [set_ups, variants, entries] = registry();
  for (const auto set_up : set_ups) set_up();
  const std::vector<double> times = best_times(variants);
  std::vector<Row> rows{{"Workload", "Variant", "µs", "Ratio"}};
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double time = times[i] / entries[i].calls;
    rows.push_back({entries[i].workload, variants[i].name, time < 0.1 ? fixed(time, 4) : figure(time),
                    fixed(times[i] / times[entries[i].yardstick])});
  }
  print_table("features", rows, 2);
}

}  // namespace weft::bench
