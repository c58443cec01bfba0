// The `sweep` section: looks for cliffs, where a shape or layout costs much more for each element than a round one.
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "tools/benchmarks/support/timing.hpp"
#include "tools/benchmarks/sweep/cases.hpp"

namespace weft::bench {
namespace {

constexpr double steepest = 1.5;

template <class T>
class Sweep {
 public:
  explicit Sweep(std::string type) : type_(std::move(type)) {
    for (const Case& c : cases) {
      picks_.push_back(c.picks());
      rows_.push_back({c.name() + (c.layout == round_shape ? ", ns" : "")});
    }
  }

  /// Prints the table, and adds to the list of cliffs.
  void run(std::multimap<double, std::string, std::greater<>>& cliffs) {
    for (const SweptKernel<T>& kernel : swept_kernels<T>()) {
      const std::vector<std::size_t> chosen = cases_for(kernel);
      if (chosen.empty()) continue;
      std::vector<Variant> variants;
      for (const std::size_t i : chosen) {
        check(kernel, i);
        variants.push_back({"", [&kernel, o = operands(i)] { kernel.run(o); }});
      }
      const std::vector<double> times = best_times(variants, {.count = 8, .seconds = 2e-4});
      rows_[0].push_back(kernel.name);
      double usual = 0;
      for (std::size_t n = 0; n < chosen.size(); ++n) {
        const Case& c = cases[chosen[n]];
        const double time = 1e3 * times[n] / static_cast<double>(c.rows * c.columns);
        if (c.layout == round_shape) usual = time;
        std::string cell = c.layout == round_shape ? figure(time) : fixed(time / usual);
        if (time > steepest * usual) {
          cliffs.emplace(time / usual, title(kernel, chosen[n]));
          cell = "**" + cell + "**";
        }
        rows_[1 + chosen[n]].resize(rows_[0].size());
        rows_[1 + chosen[n]].back() = cell;
      }
    }
    if (rows_[0].size() > 1) std::erase_if(rows_, [](const Row& row) { return row.size() == 1; });
    if (rows_[0].size() > 1) print_table("sweep " + type_, rows_);
  }

 private:
  [[nodiscard]] std::string title(const SweptKernel<T>& kernel, std::size_t i) const {
    return type_ + " " + kernel.name + ", " + cases[i].name();
  }

  /// Those that the filter selects, and the round ones that they need.
  [[nodiscard]] std::vector<std::size_t> cases_for(const SweptKernel<T>& kernel) const {
    std::vector<std::size_t> chosen;
    bool needs_round = false;
    for (std::size_t i = std::size(cases); i-- > 0;) {
      const bool is_round = cases[i].layout == round_shape;
      if (!is_selected(title(kernel, i)) && !(is_round && needs_round)) continue;
      chosen.insert(chosen.begin(), i);
      needs_round = !is_round;
    }
    return chosen;
  }

  [[nodiscard]] Operands<T> operands(std::size_t i) const {
    return cases[i].operands(matrix_.get(), weights_.get(), picks_[i].data(),
                             out_.get() + (cases[i].layout == unaligned ? 1 : 0));
  }

  /// Compares elements from all over the result, the first and the last among them.
  void check(const SweptKernel<T>& kernel, std::size_t i) const {
    constexpr std::int64_t gaps = 13;
    const Operands<T> o = operands(i);
    const std::int64_t last = kernel.run(o) - 1;
    std::vector<double> ours;
    std::vector<double> wanted;
    for (std::int64_t n = 0; n <= gaps; ++n) {
      ours.push_back(o.out[last * n / gaps]);
      wanted.push_back(kernel.wanted(o, last * n / gaps));
    }
    expect_same<double>(title(kernel, i), ours, wanted);
  }

  std::string type_;
  std::shared_ptr<T[]> matrix_ = normal_numbers<T>(most_elements);
  std::shared_ptr<T[]> weights_ = normal_numbers<T>(most_elements);
  std::shared_ptr<T[]> out_ = normal_numbers<T>(most_elements);
  std::vector<std::vector<std::int64_t>> picks_;
  std::vector<Row> rows_{{type_}};
};

}  // namespace

void run_section() {
  std::cout << "Round shapes give nanoseconds for each element. The rows below each give multiples of that.\n\n";
  std::multimap<double, std::string, std::greater<>> cliffs;
  Sweep<float>("float").run(cliffs);
  Sweep<double>("double").run(cliffs);
  std::vector<Row> rows{{std::to_string(cliffs.size()) + " cases over " + fixed(steepest, 1), "Multiple"}};
  for (const auto& [multiple, title] : cliffs) rows.push_back({title, fixed(multiple)});
  print_table("cliffs", rows);
}

}  // namespace weft::bench
