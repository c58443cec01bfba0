// The work of building and planning a scope grows in step with its nodes. The compiler has each basic block of this
// file call a counter, so the measure is exact, and the same however busy the machine is.
#include <cstdint>

#include "support/large_scopes.hpp"
#include "support/test.hpp"

namespace weft::test {

std::uint64_t blocks_run();

TEST_CASE("four times the nodes take little more than four times the work") {
  using Form = LargeScope::Form;
  for (const LargeScope::Kind& kind : LargeScope::kinds()) {
    for (const Form form : {Form::chain, Form::gradient, Form::fan, Form::loop}) {
      if (form == Form::loop && !kind.fits_a_loop) continue;
      INFO(kind.name << ", form " << static_cast<int>(form));
      const auto work = [&](int count) {
        const std::uint64_t before = blocks_run();
        const Status status = LargeScope::plan(kind.step, form, count);
        INFO(status);
        REQUIRE(status.ok());
        return static_cast<double>(blocks_run() - before);
      };
      const double small = work(300);
      const double growth = work(1200) / small;
      CHECK(growth > 3);
      CHECK(growth < 4.8);
    }
  }
}

}  // namespace weft::test
