// The `build` section: the time and memory that the compiler takes over the other files here, at -O2.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "tools/benchmarks/support/timing.hpp"

namespace weft::bench {
namespace {

struct Cost {
  double seconds = std::numeric_limits<double>::infinity();
  double gigabytes = 0;
};

/// The processor time, which other programs disturb less than the clock's.
Cost cost_of(const std::string& arguments) {
  std::array<std::string, 3> words{"/bin/sh", "-c", WEFT_COMPILE_COMMAND + arguments};
  const std::array<char*, 4> argv{words[0].data(), words[1].data(), words[2].data(), nullptr};
  const auto seconds = [](timeval t) { return static_cast<double>(t.tv_sec) + 1e-6 * static_cast<double>(t.tv_usec); };
  pid_t child = 0;
  int status = 0;
  rusage usage{};
  if (posix_spawn(&child, argv[0], nullptr, nullptr, argv.data(), environ) != 0 ||
      wait4(child, &status, 0, &usage) != child || status != 0)
    throw std::runtime_error("This failed: " + words[2]);
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime), static_cast<double>(usage.ru_maxrss) * 1024e-9};
}

/// The files take turns, so that a slow spell of the machine meets them all.
std::vector<Cost> least_costs(const std::vector<std::string>& files, int turns) {
  std::vector<Cost> least(files.size());
  for (int turn = 0; turn < turns; ++turn)
    for (std::size_t i = 0; i < files.size(); ++i)
      if (const Cost cost = cost_of(files[i]); cost.seconds < least[i].seconds) least[i] = cost;
  return least;
}

}  // namespace

void run_section() {
  std::vector<Row> rows{{"File", "Seconds", "GB", "Time / Eigen's"}};
  const auto add = [&](const std::string& title, Cost cost) -> Row& {
    return rows.emplace_back(Row{title, fixed(cost.seconds, 1), fixed(cost.gigabytes)});
  };
  if (is_selected("softmax")) {
    const std::vector<Cost> costs = least_costs({"eigen_softmax.cpp", "softmax.cpp", "softmax.cpp -DFURTHER"}, 5);
    const Cost theirs = costs[0];
    const Cost ours = costs[1];
    const Cost further = costs[2];
    add("One softmax in Eigen's Tensor module", theirs);
    add("One softmax", ours).push_back(fixed(ours.seconds / theirs.seconds));
    rows.push_back({"Each further simple expression", fixed((further.seconds - ours.seconds) / 10)});
  }
  if (is_selected("encoder")) add("The encoder layer with its gradient", cost_of("encoder.cpp"));
  print_table("build", rows);
}

}  // namespace weft::bench
