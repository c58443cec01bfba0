// Arithmetic that reports overflow, also in a constant expression, where nvcc lacks the compiler's built-ins for it.
#pragma once

#include <cstdint>
#include <type_traits>

namespace weft::detail {

constexpr bool sum_overflows(std::int64_t a, std::int64_t b, std::int64_t& result) {
  result = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  return (b < 0) != (result < a);
}

constexpr bool product_overflows(std::int64_t a, std::int64_t b, std::int64_t& result) {
#if defined(__NVCC__)
  if (std::is_constant_evaluated()) {
    result = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
    return a == -1 ? b == INT64_MIN : a != 0 && result / a != b;
  }
#endif
  return __builtin_mul_overflow(a, b, &result);
}

}  // namespace weft::detail
