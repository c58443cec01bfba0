// Writes the cases that run_on_xla.py reads: two HLO modules, their arguments, and weft's own results.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

#include "weft/print/hlo/module.hpp"

namespace weft::test {

/// A case is a folder. An array is a file of raw elements, named like "argument.0.float32.2,3".
class CaseWriter {
 public:
  /// Floating results may differ from XLA's by `tolerance * |element| + floor`, in units of their type's epsilon.
  CaseWriter(std::filesystem::path folder, double tolerance, double floor)
      : folder_(std::move(folder)), tolerance_(tolerance), floor_(floor) {}

  /// Comes first, and makes the folder.
  void modules(const std::string& hlo, const std::string& optimized_hlo) const {
    std::filesystem::create_directories(folder_);
    std::ofstream(folder_ / "tolerance") << tolerance_ << ' ' << floor_;
    std::ofstream(folder_ / "hlo") << hlo;
    std::ofstream(folder_ / "optimized_hlo") << optimized_hlo;
  }
  void argument(detail::DType dtype, const detail::Dims& dims, const void* data) {
    write("argument." + std::to_string(arguments_++), dtype, dims, data);
  }
  void result(detail::DType dtype, const detail::Dims& dims, const void* data) {
    write("result." + std::to_string(results_++), dtype, dims, data);
  }

 private:
  void write(const std::string& stem, detail::DType dtype, const detail::Dims& dims, const void* data) const {
    std::ofstream(folder_ / (stem + '.' + name_of(dtype) + '.' + detail::hlo::numbers(dims)), std::ios::binary)
        .write(static_cast<const char*>(data), detail::hlo::count_of(dims) * bytes_of(dtype));
  }

  std::filesystem::path folder_;
  double tolerance_, floor_;
  int arguments_ = 0, results_ = 0;
};

}  // namespace weft::test
