// The interpreter agrees with the reference evaluator on random graphs. WEFT_SEEDS sets how many are tried.
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "interpreter/cases.hpp"
#include "support/dense_case.hpp"
#include "support/test.hpp"

namespace weft::detail {
namespace {

TEST_CASE("the interpreter agrees with the reference on random graphs") {
  for (std::uint32_t seed = 0; seed < seeds(); ++seed) {
    const RandomCase given = dense_case(seed);
    if (given.must_fail) {
      CHECK_ERROR(run(given), "planted");
      continue;
    }
    try {
      expect_same(run(given), evaluate_reference(given.graph, RandomCase::ops(), given.arguments, given.slots));
    } catch (const Error& error) {
      FAIL("seed " << seed << ", " << error.what() << "\n" << graph_text(given.graph));
    }
  }
}

// A stray access shows under the sanitizers. The count shows that it is the engine that stops them.
TEST_CASE("a graph with damaged windows is refused or stays within its memory") {
  int stopped = 0;
  for (std::uint32_t seed = 0; seed < seeds(); ++seed) {
    RandomCase given = dense_case(seed);
    damage_windows(seed, given.graph);
    try {
      run(given);
    } catch (const Error& error) {
      if (std::string(error.what()).ends_with("reaches outside a buffer")) ++stopped;
    }
  }
  CHECK(stopped > static_cast<int>(seeds() / 20));
}

}  // namespace
}  // namespace weft::detail
