// The `sessions` section: each cell of the sweep through a session's callable, beside the compiled function.
#include <algorithm>
#include <iostream>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "tools/benchmarks/support/timing.hpp"
#include "tools/benchmarks/sweep/cases.hpp"
#include "tools/benchmarks/sweep/functions.hpp"
#include "weft/session.hpp"

namespace weft::bench {
namespace {

constexpr double slowest = 2.5;

void expect_ok(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

/// One kernel on one case. A session takes dense tensors, so its graph cuts or transposes the matrix out of one.
template <class T>
class Cell {
 public:
  Cell(const SweptKernel<T>& kernel, const Case& c, const T* numbers) : kernel_(kernel), case_(c), numbers_(numbers) {}

  /// The session's time over the compiled function's. Both use the same memory, since its place changes their speed.
  double ratio(const std::string& title) {
    const Output result = apply(matrix());
    Session session(root_);
    CallableHandle handle = 0;
    expect_ok(session.make_callable({.feeds = feeds_, .fetches = {result}}, &handle));
    std::vector<AnyTensor> out;
    const auto in_session = [&] { expect_ok(session.run_callable(handle, inputs_, &out)); };
    in_session();
    const AnyTensor ours = out[0];
    const auto elements = [](const AnyTensor& x) { return static_cast<const T*>(x.data()); };
    const Operands<T> o = case_.operands(elements(inputs_.front()), elements(inputs_.back()), picks_.data(),
                                         static_cast<T*>(out[0].data()));
    const auto count = static_cast<std::size_t>(kernel_.run(o));
    expect_same<T>(title, {elements(ours), static_cast<std::size_t>(ours.size())}, {o.out, count});
    const Variant variants[]{{"", [&] { kernel_.run(o); }}, {"", in_session}};
    const std::vector<double> times = best_times(variants, {.count = 8, .seconds = 2e-4});
    return times[1] / times[0];
  }

 private:
  template <Index... Extents, class U>
  auto feed(const U* elements, auto... extents) {
    const auto x = root_.placeholder<U, Extents...>();
    feeds_.push_back(x);
    inputs_.push_back(view<Extents...>(elements, extents...));
    return x;
  }

  Symbol<T, dyn, dyn> matrix() {
    const auto [rows, columns, layout] = case_;
    if (layout == column_major) return transpose(feed<dyn, dyn>(numbers_, columns, rows));
    if (layout == sliced) return slice(feed<dyn, dyn>(numbers_, rows, columns + 3), whole, range<1, -2>());
    if (layout == every_other_column) return slice(feed<dyn, dyn>(numbers_, rows, 2 * columns), whole, every<2>());
    if (layout != unaligned) return feed<dyn, dyn>(numbers_, rows, columns);
    return reshape<dyn, dyn>(slice(feed<dyn>(numbers_, 1 + rows * columns), from<1>()), rows, columns);
  }

  Output apply(const Symbol<T, dyn, dyn>& x) {
    const auto [rows, columns, layout] = case_;
    const std::string& name = kernel_.name;
    if (name == "elementwise") return scale_and_shift(x, feed<dyn>(numbers_, columns));
    if (name == "row sum") return row_sums(x);
    if (name == "column sum") return column_sums(x);
    if (name == "softmax") return row_softmax(x);
    if (name == "transpose") return transposed(x);
    if (name == "gather rows") return picked_rows(x, feed<dyn>(picks_.data(), rows));
    if (name == "gather columns") return picked_columns(x, feed<dyn>(picks_.data() + rows, columns));
    if (name == "times vector") return product(x, feed<dyn>(numbers_, columns));
    return product(x, feed<dyn, dyn>(numbers_, columns, product_width(columns)));
  }

  const SweptKernel<T>& kernel_;
  const Case& case_;
  const T* numbers_;
  const std::vector<Index> picks_ = case_.picks();
  Scope root_;
  std::vector<Output> feeds_;
  std::vector<AnyTensor> inputs_;
};

template <class T>
void sweep(const std::string& type, std::vector<double>& ratios) {
  const std::shared_ptr<T[]> numbers = normal_numbers<T>(most_elements);
  const std::vector<SweptKernel<T>> kernels = swept_kernels<T>();
  std::vector<Row> rows{{type}};
  for (const SweptKernel<T>& kernel : kernels) rows[0].push_back(kernel.name);
  for (const Case& c : cases) {
    Row row{c.name()};
    const std::size_t before = ratios.size();
    for (const SweptKernel<T>& kernel : kernels) {
      std::string& cell = row.emplace_back();
      const std::string title = type + " " + kernel.name + ", " + c.name();
      if (!is_selected(title)) continue;
      const double ratio = ratios.emplace_back(Cell<T>(kernel, c, numbers.get()).ratio(title));
      cell = ratio > slowest ? "**" + fixed(ratio) + "**" : fixed(ratio);
    }
    if (ratios.size() > before) rows.push_back(row);
  }
  print_table("sessions " + type, rows);
}

}  // namespace

void run_section() {
  std::vector<double> ratios;
  sweep<float>("float", ratios);
  sweep<double>("double", ratios);
  if (ratios.empty()) return;
  const std::vector<Row> rows{
      {"Session / compiled", "Ratio"},
      {"Geometric mean of " + std::to_string(ratios.size()) + " cells", fixed(geometric_mean(ratios))},
      {"Slowest cell", fixed(std::ranges::max(ratios))}};
  print_table("sessions", rows);
}

}  // namespace weft::bench
