// Facts about an instruction set.
#pragma once

#include <type_traits>

#include "weft/simd/batch.hpp"

namespace weft::detail::simd {

/// How many vector registers there are.
template <class Arch>
inline constexpr int register_count = register_bytes<Arch> == 64 || std::is_base_of_v<xsimd::neon64, Arch> ? 32 : 16;

/// The name of the instruction set, for people.
template <class Arch>
constexpr const char* name() {
  if (std::is_base_of_v<xsimd::avx512f, Arch>) return "AVX-512";
  if (std::is_base_of_v<xsimd::fma3<xsimd::avx2>, Arch>) return "AVX2+FMA";
  if (std::is_base_of_v<xsimd::avx2, Arch>) return "AVX2";
  if (std::is_base_of_v<xsimd::avx, Arch>) return "AVX";
  if (std::is_base_of_v<xsimd::sse4_1, Arch>) return "SSE4";
  if (std::is_base_of_v<xsimd::sse2, Arch>) return "SSE2";
  if (std::is_base_of_v<xsimd::neon, Arch>) return "NEON";
  return Arch::name();
}

}  // namespace weft::detail::simd
