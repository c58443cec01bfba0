// Every finite half against the formula that defines it.
#include "weft/base/half.hpp"

#include <bit>
#include <cmath>
#include <cstdint>

#include "support/test.hpp"
#include "weft/simd/convert.hpp"

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace {

int misread_halves() {
  int count = 0;
  for (int bits = 0; bits < 0x7C00; ++bits) {
    const int exponent = bits >> 10;
    const double exact = exponent == 0 ? std::ldexp(bits, -24) : std::ldexp(1024 + bits % 1024, exponent - 25);
    const auto read = [](int all) { return double{std::bit_cast<weft::half>(static_cast<std::uint16_t>(all))}; };
    using Lanes = weft::detail::simd::raw::Builtin<std::uint32_t, 16>;
    const Lanes decoded = weft::detail::simd::raw::Decode<weft::half>::apply(Lanes{static_cast<std::uint32_t>(bits)});
    if (double{std::bit_cast<float>(std::uint32_t{decoded[0]})} != exact) ++count;
    if (read(bits) != exact || read(bits | 0x8000) != -exact) ++count;
  }
  return count;
}

TEST_CASE("a half is read exactly, even on a thread that flushes subnormal numbers") {
  CHECK(misread_halves() == 0);
#if defined(__SSE2__)
  const unsigned usual = _mm_getcsr();
  _mm_setcsr(usual | 0x8040U);  // flush to zero, and denormals are zero
  const int misread = misread_halves();
  _mm_setcsr(usual);
  CHECK(misread == 0);
#endif
}

}  // namespace
