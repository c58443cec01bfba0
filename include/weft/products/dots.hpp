// The matrix kernel for results too thin to fill registers: lanes run along the depth, and are added up at the end.
#pragma once

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/products/matrix.hpp"

namespace weft::detail::simd {

/// Dot products of each of many vectors with each of a few. All of them are contiguous.
template <class T, class Arch>
struct DotProducts {
  using P = Full<T, Arch>;
  using V = typename P::Raw;
  static constexpr int lanes = P::size;

  /// Enough sums in flight to hide the latency of each.
  static constexpr int sum_count = 8;
  /// No lane adds more than 256 terms in a row.
  static constexpr Index block_depth = Index{256} * lanes;

  struct Vectors {
    const T* data;
    Index stride;
    Index count;
    Index out_stride;  // between the results of one vector and the next
  };

  /// Adds up the lanes of `Count` registers. Lane `i` of the result is for `sums[i]`, and each is the same tree.
  template <int Count>
  WEFT_DETAIL_INLINE static V add_lanes(const V* sums) {
    if constexpr (Count == 1) {
      return *sums;
    } else {
      V a = add_lanes<Count / 2>(sums);
      V b = a;
      if constexpr (Count <= sum_count) b = add_lanes<Count / 2>(sums + Count / 2);
      raw::Shuffles<lanes>::template transpose<Count / 2>(a, b);
      return a + b;
    }
  }

  /// Multiplies all of `many` by the first `Few` of `few`, over one block of depth.
  template <int Few>
  [[gnu::noinline]] static void sweep(const Vectors& many, const Vectors& few, Index depth, T* out, bool add) {
    constexpr int group = sum_count / Few;
    for (Index first = 0; first < many.count; first += group) {
      // A group that is short computes its last vector again.
      const Index count = at_most(many.count - first, group);
      const T* from[static_cast<unsigned>(group)];
#pragma GCC unroll 8
      for (int i = 0; i < group; ++i) from[i] = many.data + at_most(first + i, many.count - 1) * many.stride;

      V sums[sum_count]{};
      const auto step = [&](auto read) __attribute__((always_inline)) {
        V factors[static_cast<unsigned>(Few)];
#pragma GCC unroll 8
        for (int j = 0; j < Few; ++j) factors[j] = read(few.data + j * few.stride);
#pragma GCC unroll 8
        for (int i = 0; i < group; ++i) {
          const V x = read(from[i]);
#pragma GCC unroll 8
          for (int j = 0; j < Few; ++j) sums[i * Few + j] = add_product<P>(sums[i * Few + j], x, factors[j]);
        }
      };
      Index k = 0;
      for (; k + lanes <= depth; k += lanes) step([&](const T* at) { return raw::read<V>(at + k); });
      if (k < depth) step([&](const T* at) { return load<P>(at + k, static_cast<int>(depth - k)).template get<0>(); });

      T totals[lanes < sum_count ? sum_count : lanes];
#pragma GCC unroll 8
      for (int i = 0; i < sum_count; i += lanes) raw::write(totals + i, add_lanes<lanes>(sums + i));
      if (Few == 1 && count == group && many.out_stride == 1 && !add) {
        __builtin_memcpy(out + first, totals, sizeof(T) * group);
        continue;
      }
      for (Index i = 0; i < count; ++i) {
#pragma GCC unroll 8
        for (int j = 0; j < Few; ++j) {
          T& to = out[(first + i) * many.out_stride + j * few.out_stride];
          to = add ? to + totals[i * Few + j] : totals[i * Few + j];
        }
      }
    }
  }

  [[gnu::noinline]] static void multiply(const Vectors& many, const Vectors& few, Index depth, T* out) {
    if (few.count == 1 && depth <= block_depth) return sweep<1>(many, few, depth, out, false);
    // Each run of `many` is read from memory once, and then from L1 or L2 for the rest of `few`.
    const Index run = few.count > 2 ? 2 * sum_count : many.count;
    for (Index i = 0; i < many.count; i += run) {
      for (Index k = 0; k < depth; k += block_depth) {
        const Vectors some{many.data + i * many.stride + k, many.stride, at_most(many.count - i, run), many.out_stride};
        for (Index j = 0; j < few.count; j += 2) {
          const Vectors next{few.data + j * few.stride + k, few.stride, few.count - j, few.out_stride};
          T* const to = out + i * many.out_stride + j * few.out_stride;
          if (next.count > 1)
            sweep<2>(some, next, at_most(depth - k, block_depth), to, k > 0);
          else
            sweep<1>(some, next, at_most(depth - k, block_depth), to, k > 0);
        }
      }
    }
  }

  /// One dot product alone, which finds its sums in flight along the depth.
  static T single(const T* a, const T* b, Index depth) {
    constexpr int ways = 4;
    V total{};
    for (Index k = 0; k < depth;) {
      const Index end = at_most(k + ways * block_depth, depth);
      V sums[ways]{};
      for (; k + Index{ways} * lanes <= end; k += Index{ways} * lanes)
#pragma GCC unroll 4
        for (int i = 0; i < ways; ++i)
          sums[i] = add_product<P>(sums[i], raw::read<V>(a + k + i * lanes), raw::read<V>(b + k + i * lanes));
      for (; k < end; k += lanes) {
        const int count = static_cast<int>(at_most(end - k, lanes));
        sums[0] =
            add_product<P>(sums[0], load<P>(a + k, count).template get<0>(), load<P>(b + k, count).template get<0>());
      }
      total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    return first(fold_lanes<Plus>(P::of(total)));
  }

  struct Plus {
    WEFT_DETAIL_INLINE static typename P::Part apply(typename P::Part a, typename P::Part b) { return a + b; }
  };
};

}  // namespace weft::detail::simd
