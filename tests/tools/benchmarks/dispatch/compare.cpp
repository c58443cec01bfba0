// The `dispatch` section: functions that pick their instruction set at run time, beside the same with -march=native.
#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "tools/benchmarks/dispatch/kernels.hpp"
#include "tools/benchmarks/support/timing.hpp"

namespace weft::bench {
namespace {

using Kernel = void (*)(Rows&, const Rows&, const Weights&);

struct Case {
  const char* name;
  Index rows, columns;
  Kernel native, dispatched;
};

constexpr Case cases[]{{"Bias and GELU", 128, 768, native::activate, dispatched::activate},
                       {"Add and layer norm", 128, 768, native::normalise, dispatched::normalise},
                       {"Softmax", 128, 768, native::probabilities, dispatched::probabilities},
                       {"Softmax", 1, 16, native::probabilities, dispatched::probabilities},
                       {"Stencil", 256, 256, native::smooth, dispatched::smooth},
                       {"Matrix product", 384, 384, native::square_matrix, dispatched::square_matrix},
                       {"Matrix product", 32, 32, native::square_matrix, dispatched::square_matrix}};

std::vector<float> elements(const Rows& x) { return {x.data(), x.data() + x.size()}; }

}  // namespace

void run_section() {
  std::vector<Row> rows{{"Workload", "Native " + std::string(native::set()) + ", µs",
                         "Dispatched " + std::string(dispatched::set()) + " / native"}};
  std::vector<double> ratios;
  for (const Case& c : cases) {
    const std::string title = c.name + (", " + std::to_string(c.rows)) + " × " + std::to_string(c.columns);
    if (!is_selected(title)) continue;
    auto x = Rows::zeros(c.rows, c.columns);
    auto weights = Weights::zeros(c.columns);
    const auto numbers = normal_numbers<float>(static_cast<std::size_t>(x.size()));
    std::copy_n(numbers.get(), x.size(), x.data());
    std::copy_n(numbers.get(), weights.size(), weights.data());

    // Both use the same memory, since its place changes their speed.
    Rows out;
    const Variant variants[]{{"", [&] { c.native(out, x, weights); }}, {"", [&] { c.dispatched(out, x, weights); }}};
    variants[1].run();
    const std::vector<float> ours = elements(out);
    variants[0].run();
    expect_same<float>(title, ours, elements(out));
    const std::vector<double> times = best_times(variants, {.count = 150});
    rows.push_back({title, figure(times[0]), fixed(ratios.emplace_back(times[1] / times[0]))});
  }
  if (!ratios.empty()) rows.push_back({"Geometric mean", "", fixed(geometric_mean(ratios))});
  print_table("dispatch", rows);
}

}  // namespace weft::bench
