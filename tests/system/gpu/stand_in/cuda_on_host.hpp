// Enough of CUDA C++ for a host compiler to build weft's kernels unchanged. It includes no standard header, to be
// quick.
#pragma once

#include "thread.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): these names are CUDA's.
#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(threads)
#define __shared__ static

static const stand_in::Thread* stand_in_thread;
#define threadIdx (stand_in_thread->index)
#define blockIdx (stand_in_thread->block)
#define blockDim (stand_in_thread->block_size)
#define gridDim (stand_in_thread->grid_size)

static inline void __syncthreads() { stand_in_thread->barrier(false); }
static inline bool __syncthreads_or(bool flag) { return stand_in_thread->barrier(flag); }
static inline unsigned __shfl_sync(unsigned mask, unsigned word, int lane) {
  if (mask != ~0U) __builtin_trap();
  return stand_in_thread->shuffle(word, lane);
}
// NOLINTEND(bugprone-reserved-identifier)

static inline unsigned long long atomicCAS(unsigned long long* word, unsigned long long old, unsigned long long next) {
  return __sync_val_compare_and_swap(word, old, next);
}
template <class T>
static inline T atomicAdd(T* word, T term) {
  return __sync_fetch_and_add(word, term);
}

#define memcpy __builtin_memcpy
#define FROM_C(name)                               \
  template <class... T>                            \
  static inline float name(float x, T... more) {   \
    return __builtin_##name##f(x, more...);        \
  }                                                \
  template <class... T>                            \
  static inline double name(double x, T... more) { \
    return __builtin_##name(x, more...);           \
  }
// clang-format off
FROM_C(fma) FROM_C(sqrt) FROM_C(fabs) FROM_C(rint) FROM_C(floor) FROM_C(ceil) FROM_C(trunc)
FROM_C(sin) FROM_C(cos) FROM_C(tan) FROM_C(fmod)

// On a device, these two are single instructions.
static inline float from_half(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
static inline unsigned short to_half(float x) { return __builtin_bit_cast(unsigned short, _Float16(x)); }
// clang-format on

namespace stand_in {

template <int... I>
struct Positions {};

template <auto Function, class... Parameter, int... I>
void call(void (* /*function*/)(Parameter...), Positions<I...> /*positions*/, const unsigned long long* arguments) {
  Function(__builtin_bit_cast(Parameter, arguments[I])...);  // which refuses a parameter of another size
}

template <auto Function, class... Parameter>
constexpr Kernel describe(void (* /*function*/)(Parameter...)) {
  return {[](const Thread& thread, const unsigned long long* arguments) {
            stand_in_thread = &thread;
            call<Function>(Function, Positions<__integer_pack(int{sizeof...(Parameter)})...>{}, arguments);
          },
          (0 + ... + sizeof(Parameter))};
}

}  // namespace stand_in
