// The `build` section: the time and memory that the compiler takes over the other files here, at -O2.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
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
Cost run(const std::string& command) {
  std::array<std::string, 3> words{"/bin/sh", "-c", command};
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

/// `arguments` begins with the name of a file in this folder.
Cost cost_of(const std::string& arguments) {
  return run(WEFT_COMPILE_COMMAND " -c -o /dev/null '" WEFT_MEASURED_FOLDER "'/" + arguments);
}

/// The files take turns, so that a slow spell of the machine meets them all.
std::vector<Cost> least_costs(const std::vector<std::string>& files, int turns) {
  std::vector<Cost> least(files.size());
  for (int turn = 0; turn < turns; ++turn)
    for (std::size_t i = 0; i < files.size(); ++i)
      if (const Cost cost = cost_of(files[i]); cost.seconds < least[i].seconds) least[i] = cost;
  return least;
}

/// The flags of a file whose target links weft::prebuilt, for which this first precompiles `<weft/COMPONENT.hpp>`.
std::string with_prebuilt(const std::string& component, const std::vector<std::string>& parts) {
  const std::string header = WEFT_SCRATCH_FOLDER "/" + component + ".hpp";
  std::string flags;
  for (const std::string& part : parts) flags += " -DWEFT_DETAIL_EXTERN_" + part + "=extern";
  std::ofstream(header) << "#include <weft/" << component << ".hpp>\n";
  run(WEFT_COMPILE_COMMAND + flags + " -x c++-header '" + header + "' -o '" + header + ".gch'");
  return flags + " -Werror=invalid-pch -include '" + header + "'";
}

}  // namespace

void run_section() {
  std::vector<Row> rows{{"File", "Seconds", "GB", "Time / the row above"}};
  const auto add = [&](const std::string& title, Cost cost) -> Row& {
    return rows.emplace_back(Row{title, fixed(cost.seconds, 1), fixed(cost.gigabytes)});
  };
  const auto add_pair = [&](const std::string& first, const std::string& second, const std::vector<Cost>& costs) {
    add(first, costs[0]);
    add(second, costs[1]).push_back(fixed(costs[1].seconds / costs[0].seconds));
  };
  if (is_selected("softmax")) {
    const std::vector<Cost> costs = least_costs({"eigen_softmax.cpp", "softmax.cpp", "softmax.cpp -DFURTHER"}, 3);
    add_pair("One softmax in Eigen's Tensor module", "One softmax", costs);
    rows.push_back({"Each further simple expression", fixed((costs[2].seconds - costs[1].seconds) / 10)});
  }
  if (is_selected("prebuilt"))
    add_pair("One softmax, with `weft::prebuilt`", "Loading and running a model, with `weft::prebuilt`",
             least_costs({"softmax.cpp" + with_prebuilt("weft", {"PRODUCTS"}),
                          "model.cpp" + with_prebuilt("io", {"PRODUCTS", "OPS", "INTERPRETER", "IO"})},
                         3));
  if (is_selected("ilqr"))
    add_pair("The quadrotor's iLQR in Eigen, with `AutoDiffScalar`", "`examples/quadrotor_ilqr.cpp`",
             least_costs({"eigen_ilqr.cpp", "../../../../examples/quadrotor_ilqr.cpp"}, 1));
  if (is_selected("layers"))
    add_pair("One residual block", "Thirty such blocks", least_costs({"layers.cpp", "layers.cpp -DLAYERS=30"}, 2));
  if (is_selected("encoder")) add("The encoder layer with its gradient", cost_of("encoder.cpp"));
  if (is_selected("large")) add("A graph of 5,000 nodes", cost_of("large.cpp"));
  print_table("build", rows);
}

}  // namespace weft::bench
