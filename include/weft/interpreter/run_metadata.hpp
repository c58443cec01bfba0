// `RunMetadata`: what a run reports about itself, and its form as a Chrome trace.
#pragma once

#include <string>
#include <vector>

#include "weft/interpreter/run_context.hpp"
#include "weft/interpreter/trace_text.hpp"

namespace weft {

/// Empty unless the run's options ask for something.
struct RunMetadata {
  /// In the order in which they ran, up to the first 100,000.
  std::vector<KernelRecord> kernels;
  /// The text of each pruned and simplified graph that ran. There are several only around calls of compiled functions.
  std::vector<std::string> graphs;

  /// The kernels as JSON, for Perfetto or chrome://tracing.
  [[nodiscard]] std::string chrome_trace() const {
    std::string json = R"({"traceEvents":[)";
    for (const KernelRecord& kernel : kernels) {
      json += &kernel == kernels.data() ? "\n" : ",\n";
      json += R"({"name":)" + detail::json_string(kernel.name) + R"(,"ph":"X","pid":0,"tid":0,"ts":)" +
              detail::microseconds_text(kernel.start) + R"(,"dur":)" + detail::microseconds_text(kernel.duration) +
              R"(,"args":{"output_bytes":)" + std::to_string(kernel.output_bytes) + R"(,"scratch_bytes":)" +
              std::to_string(kernel.scratch_bytes) + "}}";
    }
    return json + "\n]}\n";
  }
};

}  // namespace weft
