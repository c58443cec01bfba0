// The CUDA C++ that every kernel starts with, and a kernel's text as a whole.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/cuda/text/ops.hpp"

namespace weft::detail::gpu {

/// Where kernels report the first index that was out of range. The prelude has its twin.
struct Fault {
  // NOLINTNEXTLINE(performance-enum-size): it has the layout of that twin
  enum Cause : std::uint64_t { nothing, index_of_element, id_of_segment };

  Cause cause = nothing;
  Index index = 0, extent = 0;
};

/// It includes nothing, since NVRTC may have no headers. It must be compiled with --fmad=false: the planner alone
/// contracts. The conversions have the meaning of simd/convert.hpp.
inline constexpr std::string_view prelude =
    R"(using i8 = signed char; using i16 = short; using i32 = int; using i64 = long long;
using u8 = unsigned char; using u16 = unsigned short; using u32 = unsigned; using u64 = unsigned long long;
using f32 = float; using f64 = double;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
template <class T, int N> struct alignas(N * sizeof(T)) Pack { T at[N]; };
struct Fault { u64 cause; i64 index, extent; };

#ifndef KERNEL
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#endif
#define DEVICE [[maybe_unused]] static __device__ __forceinline__
#define STEP(k, count, step) _Pragma("unroll") for (int k = 0; k < count; k += step)
#define EACH(k, count) STEP(k, count, 1)
// Spreads the values of i over all the threads of the grid.
#define SPREAD(i, count) \
  for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < (count); i += i64(gridDim.x) * blockDim.x)

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_real = same<T, f32> || same<T, f64>;
template <class T> constexpr bool is_short_real = same<T, f16> || same<T, bf16>;
template <class T> constexpr bool is_signed = same<T, i8> || same<T, i16> || same<T, i32> || same<T, i64>;

template <class To, class From> DEVICE To bit_cast(From x) { To y; memcpy(&y, &x, sizeof y); return y; }
template <class T> DEVICE u64 to_word(T x) { u64 word = 0; memcpy(&word, &x, sizeof x); return word; }
template <class T> DEVICE T from_word(u64 word) { return bit_cast<T>(word); }
template <class T> DEVICE T lesser(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T plus(T a, T b) { return a + b; }

// The greater and the lesser, where a NaN wins and +0 is above -0.
#if __CUDA_ARCH__ >= 800
DEVICE f32 nan_max(f32 a, f32 b) { asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
DEVICE f32 nan_min(f32 a, f32 b) { asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
DEVICE u16 to_bfloat(f32 x) { u16 bits; asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits; }
#else
DEVICE f32 nan_max(f32 a, f32 b) { return a != a || a > b || (a == b && bit_cast<i32>(b) < 0) ? a : b; }
DEVICE f32 nan_min(f32 a, f32 b) { return -nan_max(-a, -b); }
DEVICE u16 to_bfloat(f32 x) {
  const u32 all = bit_cast<u32>(x);
  return u16((x != x ? all | 0x400000 : all + 0x7FFF + (all >> 16 & 1)) >> 16);
}
#endif
#ifdef __CUDACC__
DEVICE f32 from_half(u16 bits) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }
DEVICE u16 to_half(f32 x) { u16 bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits; }
#endif

// Unlike rounding to nearest, this leaves a later rounding with the result that it would have had alone.
template <int Bits> DEVICE u64 round_to_odd(u64 x) {
  constexpr u64 low = (1ULL << Bits) - 1;
  return (x | ((x & low) + low)) & ~low;
}

template <class To, class From> DEVICE To convert(From x) {
  if constexpr (same<To, From>) {
    return x;
  } else if constexpr (is_short_real<From>) {
    return convert<To>(same<From, f16> ? from_half(x.bits) : bit_cast<f32>(u32(x.bits) << 16));
  } else if constexpr (is_short_real<To> && same<From, f32>) {
    return {same<To, f16> ? to_half(x) : to_bfloat(x)};
  } else if constexpr (is_short_real<To> && same<From, f64>) {
    return convert<To>(f32(bit_cast<f64>(round_to_odd<40>(to_word(x)))));
  } else if constexpr (is_short_real<To>) {
    return convert<To>(f64(sizeof x == 8 && fabs(f64(x)) >= 0x1p53 ? From(round_to_odd<11>(u64(x))) : x));
  } else if constexpr (is_real<From> && !is_real<To> && !same<To, bool>) {
    constexpr u64 most = ~0ULL >> (64 - 8 * sizeof(To) + is_signed<To>);
    constexpr To least = is_signed<To> ? To(~most) : To(0);
    return x != x ? To(0) : x >= From(most / 2 + 1) * 2 ? To(most) : x <= From(least) ? least : To(x);
  } else {
    return To(x);
  }
}

template <class T> DEVICE T quotient(T a, T b) { return b == 0 ? T(0) : is_signed<T> && b == T(-1) ? T(0 - u64(a)) : T(a / b); }
template <class T> DEVICE T shifted_left(T x, T count) {
  return u64(count) >= 8 * sizeof x ? T(0) : sizeof x == 8 ? T(u64(x) << count) : T(u32(x) << count);
}
template <class T> DEVICE T shifted_right(T x, T count) {
  return u64(count) < 8 * sizeof x ? T(x >> count) : is_signed<T> ? T(x >> (8 * sizeof x - 1)) : T(0);
}

#define RARE(name) template <class... T> static __device__ __noinline__ auto rare_##name(T... x) { return name(x...); }
RARE(sin) RARE(cos) RARE(tan) RARE(fmod)

[[maybe_unused]] static __device__ __noinline__ void report(Fault* fault, u64 cause, i64 index, i64 extent) {
  if (atomicCAS(&fault->cause, 0ULL, cause) == 0) fault->index = index, fault->extent = extent;
}
// Wraps a negative index once. One that is then out of range gives -1, and is reported unless it is padding.
DEVICE i64 checked(i64 index, i64 extent, bool is_inside, Fault* fault) {
  const i64 wrapped = index < 0 ? index + extent : index;
  if (u64(wrapped) < u64(extent)) return wrapped;
  if (is_inside) report(fault, 1, index, extent);
  return -1;
}

// The x of another thread of this warp.
template <class T> DEVICE T from_lane(T x, int lane) {
  u32 words[(sizeof x + 3) / 4] = {};
  memcpy(words, &x, sizeof x);
  EACH(k, int(sizeof words / 4)) words[k] = __shfl_sync(~0u, words[k], lane);
  memcpy(&x, words, sizeof x);
  return x;
}

DEVICE u64* exchange() { __shared__ u64 words[512]; return words; }

// Combines x among the threads whose numbers differ only in the bits of Mask, in a fixed order, and gives it to each.
template <int Mask, auto Op, class T, bool Commutes = true> DEVICE T fold(T x) {
  const int thread = threadIdx.x;
  EACH(bit, 5) if (Mask >> bit & 1) {
    const T other = from_lane(x, (thread ^ 1 << bit) & 31);
    const bool is_second = !Commutes && thread >> bit & 1;
    x = Op(is_second ? other : x, is_second ? x : other);
  }
  if constexpr (constexpr int warps = Mask & ~31; warps != 0) {
    __syncthreads();
    exchange()[thread] = to_word(x);
    __syncthreads();
    x = from_word<T>(exchange()[thread & ~warps]);
    EACH(warp, 16) if (warp > 0 && (warp * 32 & ~warps) == 0) x = Op(x, from_word<T>(exchange()[(thread & ~warps) | warp * 32]));
  }
  return x;
}
)";

/// One kernel. Each of its parameters is 8 bytes: a pointer, a size, or the bits of a number.
struct KernelText {
  /// `fold` has room for no more.
  static constexpr int most_threads = 512;

  std::string name, definition;
  int threads;
  std::vector<Helper> helpers;

  /// `rest` begins with the parameters.
  KernelText(std::string_view purpose, int block, const std::string& rest, std::vector<Helper> needed = {})
      : name(identifier(purpose, rest)),
        definition(fill("KERNEL($0) $1$2", {block, name, rest})),
        threads(block),
        helpers(std::move(needed)) {}

  /// A program with this kernel alone.
  [[nodiscard]] std::string program() const {
    std::string text(prelude);
    for (const Helper& helper : helpers) text += helper.definition;
    return text + definition;
  }
};

}  // namespace weft::detail::gpu
