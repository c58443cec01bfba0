// Counts the basic blocks that code built with -fsanitize-coverage=trace-pc runs.
#include <cstdint>

namespace {
std::uint64_t blocks = 0;  // NOLINT(*-non-const-global-variables)
}  // namespace

extern "C" void __sanitizer_cov_trace_pc() {
  ++blocks;
}  // NOLINT(*-reserved-identifier, cert-dcl*, *-identifier-naming)

namespace weft::test {
std::uint64_t blocks_run() { return blocks; }
}  // namespace weft::test
