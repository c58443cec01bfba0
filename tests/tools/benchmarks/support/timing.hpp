// Times several pieces of code side by side, and prints tables. It does not include weft, so the peers can use it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weft::bench {

/// One way to do a workload.
struct Variant {
  std::string name;
  std::function<void()> run;
};

/// How long to measure each variant.
struct Turns {
  int count = 40;
  double seconds = 0.002;
};

/// The microseconds of one call of each variant, in the best of many short, shuffled turns. Other programs only ever
/// slow a turn down, so the best is the steadiest figure on a busy machine.
std::vector<double> best_times(std::span<const Variant> variants, Turns turns = {});

/// `count` normal numbers, the same on every run, that start on a cache line.
template <class T>
std::shared_ptr<T[]> normal_numbers(std::size_t count, T scale = 1);

/// Does `peak_flops` operations on floats, or half as many on doubles, as fast as one core can.
void run_at_peak();
extern const double peak_flops;

/// Whether the regular expression that the program was given is found in `name`.
bool is_selected(const std::string& name);

/// Stops the program unless the numbers agree to about four digits, taking small ones at the scale of the rest.
template <class T>
void expect_same(const std::string& what, std::span<const T> ours, std::span<const T> theirs);

std::string fixed(double value, int decimals = 2);
/// A time with at least three digits.
std::string figure(double value);
double geometric_mean(std::span<const double> values);

using Row = std::vector<std::string>;
/// Prints Markdown, with the first row as the heading, between the markers that `publish.py` looks for.
void print_table(const std::string& marker, std::span<const Row> rows, std::size_t text_columns = 1);

/// Each benchmark program defines this, and `main` calls it.
void run_section();

}  // namespace weft::bench
