// Compares what a session computes with the arrays that cases.py recorded.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "support/test.hpp"
#include "weft/io.hpp"
#include "weft/session.hpp"

namespace weft::test::recorded {

using Symbols = std::vector<AnySymbol>;
using Wide = std::complex<double>;

inline const Npz& arrays() {
  static const Npz file = load_npz(std::filesystem::path(__FILE__).parent_path() / "fixtures/cases.npz");
  return file;
}

inline std::vector<Wide> widened(const AnyTensor& x) {
  const detail::DType type = detail::ref_to(x).dtype;
  std::vector<Wide> all;
  detail::visit_dtype(type, [&]<class T>(std::type_identity<T>) {
    const auto part = [&](Index i) { return static_cast<double>(static_cast<const T*>(x.data())[i]); };
    for (Index i = 0; i < x.size(); ++i) all.push_back(is_complex(type) ? Wide(part(2 * i), part(2 * i + 1)) : part(i));
  });
  return all;
}

/// An element may be off by `ulps` epsilons of the larger of its size and `floor`. With no floor, so may each part.
struct Tolerance {
  double ulps = 8, floor = 1;
};

inline void check_close(const AnyTensor& found, const AnyTensor& expected, Tolerance tolerance = {}) {
  REQUIRE(found.dtype() == expected.dtype());
  REQUIRE(std::ranges::equal(found.shape(), expected.shape()));
  const bool is_single = part_type(detail::ref_to(found).dtype) == detail::DType::f32;
  const std::vector<Wide> got = widened(found);
  std::string misses;
  for (std::size_t i = 0; const Wide want : widened(expected)) {
    const auto finite_size = [](double x) { return std::isfinite(x) ? std::abs(x) : 0; };
    const double size = std::max({finite_size(want.real()), finite_size(want.imag()), tolerance.floor});
    const auto agrees = [&](double a, double b) {
      if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
      const double unit = (tolerance.floor == 0 ? std::abs(b) : size) * (is_single ? 0x1p-23 : 0x1p-52);
      return std::abs(a - b) <= tolerance.ulps * std::max(unit, is_single ? 0x1p-149 : 0x1p-1074);
    };
    if (!agrees(got[i].real(), want.real()) || !agrees(got[i].imag(), want.imag()))
      misses += std::to_string(i) + ": " + printed(got[i]) + " for " + printed(want) + "\n";
    ++i;
  }
  CHECK(misses == std::string());
}

/// Runs `function` on placeholders, in each precision that the case has.
inline void check_case(const std::string& name, const std::function<Symbols(const Symbols&)>& function,
                       Tolerance tolerance = {}, const SessionOptions& options = {}) {
  REQUIRE((arrays().contains(name + "/32/out0") || arrays().contains(name + "/64/out0")));
  for (const std::string& prefix : {name + "/32/", name + "/64/"}) {
    const auto key = [&](const char* role, std::size_t i) { return prefix + role + std::to_string(i); };
    if (!arrays().contains(key("out", 0))) continue;
    const Scope root;
    Symbols inputs;
    std::vector<Feed> feeds;
    while (arrays().contains(key("in", inputs.size()))) {
      const AnyTensor x = arrays().at(key("in", inputs.size()));
      std::vector<Index> shape;
      for (const Index extent : x.shape()) shape.push_back(extent == 1 ? 1 : dyn);
      inputs.push_back(root.placeholder("x" + std::to_string(inputs.size()), x.dtype(), shape));
      feeds.emplace_back(inputs.back(), x);
    }
    const Symbols results = function(inputs);
    std::vector<AnyTensor> found;
    const Status status = Session(root, options).run(feeds, {results.begin(), results.end()}, &found);
    INFO(status);
    REQUIRE(status.ok());
    CHECK(!arrays().contains(key("out", found.size())));
    for (std::size_t i = 0; i < found.size(); ++i) {
      INFO(key("out", i));
      check_close(found[i], arrays().at(key("out", i)), tolerance);
    }
  }
}

}  // namespace weft::test::recorded
