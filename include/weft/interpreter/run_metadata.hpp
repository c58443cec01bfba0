// `RunMetadata`: what a run reports about itself, and its form as a Chrome trace.
#pragma once

#include <chrono>
#include <concepts>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "weft/interpreter/run_context.hpp"

namespace weft {

/// Empty unless the run's options ask for something.
struct RunMetadata {
  /// In the order in which they ran, up to the first 100,000.
  std::vector<KernelRecord> kernels;
  /// The text of each pruned and simplified graph that ran. There are several only around calls of compiled functions.
  std::vector<std::string> graphs;

  /// The kernels as JSON, for Perfetto or chrome://tracing. In a name, a byte that is not UTF-8 becomes U+FFFD.
  template <std::same_as<nlohmann::json> Json = nlohmann::json>  // so that only its callers build it
  [[nodiscard]] std::string chrome_trace() const {
    using Microseconds = std::chrono::duration<double, std::micro>;
    Json events = Json::array();
    for (const KernelRecord& kernel : kernels)
      events.push_back({{"name", kernel.name},
                        {"ph", "X"},
                        {"pid", 0},
                        {"tid", 0},
                        {"ts", Microseconds(kernel.start).count()},
                        {"dur", Microseconds(kernel.duration).count()},
                        {"args", {{"output_bytes", kernel.output_bytes}, {"scratch_bytes", kernel.scratch_bytes}}}});
    return Json{{"traceEvents", std::move(events)}}.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
};

}  // namespace weft
