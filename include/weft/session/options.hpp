// The options of a session, of a run and of a callable.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "weft/interpreter/device.hpp"
#include "weft/interpreter/op_set.hpp"
#include "weft/runtime/pool_ref.hpp"
#include "weft/session/feeds.hpp"

namespace weft {

struct SessionOptions {
  /// Where the graph runs. The only target is the empty one, which is this process.
  std::string target{};
  /// For each run that sets none of its own. Zero means none.
  std::chrono::milliseconds timeout{};
  /// Shares the larger kernels among its threads. Without one, a run stays on the thread that calls it.
  PoolRef pool{};
  /// The user's own ops that the graph holds.
  OpSet ops{};
  /// How many of the most recently used plans `run` keeps. A callable keeps its own.
  std::size_t cached_plans = 64;
  /// A `cuda::Device` that runs the graph and holds the variables. Feeds and fetches are still on the host.
  DeviceRef device{};
};

struct RunOptions {
  /// Zero means the session's. It is checked between kernels and between the iterations of a loop.
  std::chrono::milliseconds timeout{};
  /// Whether to fill in `RunMetadata::kernels`.
  bool trace = false;
  /// Whether to fill in `RunMetadata::graphs`.
  bool output_graphs = false;
};

struct CallableOptions {
  /// In the order of the callable's inputs and outputs.
  std::vector<Output> feeds{}, fetches{};
  /// The names of operations, or of nodes to run and not fetch.
  std::vector<std::string> targets{};
  RunOptions run_options{};
};

/// They count from 1, so 0 names no callable. They are never reused.
using CallableHandle = std::int64_t;

}  // namespace weft
