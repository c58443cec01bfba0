// Refuses a compiler or a target with which weft cannot work.
#pragma once

// After an #error the compiler would go on to thousands more, but a missing file stops it at once.
#if defined(_MSC_VER) && !defined(__clang__)
#include <weft needs the vector extensions of GCC or Clang, which MSVC lacks. Compile with MinGW-w64 or Clang>
#elif __cplusplus < 202002L
#include <weft needs C++20: compile with -std=c++20>
#elif !defined(__SSE2__) && !defined(__ARM_NEON)
#include <weft needs SIMD instructions: compile for x86-64 with SSE2 or later, or for 64-bit Arm with NEON>
#endif
