// Moves a tile to or from memory in which its elements are not side by side.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/unrolled/instructions.hpp"

namespace weft::detail {

/// Lane i of a tile is element `start + i * stride + indices[i] * scale` of some memory.
struct Scattering {
  Index start = 0, stride = 0;
  const Index* indices = nullptr;
  Index scale = 0;

  /// Calls `f(lane, element)` in order.
  template <class F>
  WEFT_DETAIL_INLINE void for_each(Index count, F f) const {
    const Scattering own = *this;  // No store through a byte pointer can change a copy.
    if (own.indices == nullptr) {
      for (Index lane = 0; lane < count; ++lane) f(lane, own.start + lane * own.stride);
    } else {
      for (Index lane = 0; lane < count; ++lane) f(lane, own.start + lane * own.stride + own.indices[lane] * own.scale);
    }
  }
};

template <class F>
WEFT_DETAIL_INLINE void visit_width(int bytes, F f) {
  switch (bytes) {
    case 1: return f(std::uint8_t{});
    case 2: return f(std::uint16_t{});
    case 4: return f(std::uint32_t{});
    default: return f(std::uint64_t{});
  }
}

inline void gather_tile(std::byte* tile, const std::byte* memory, const Scattering& where, int bytes, int count) {
  visit_width(bytes, [=]<class T>(T) {
    constexpr Index width = sizeof(T);
    where.for_each(count, [=](Index lane, Index at) { std::memcpy(tile + lane * width, memory + at * width, width); });
  });
}

/// `step` is 1 for a tile, and 0 for one value.
inline void scatter_tile(std::byte* memory, const Scattering& where, const std::byte* tile, Index step, int bytes,
                         int count) {
  visit_width(bytes, [=]<class T>(T) {
    constexpr Index width = sizeof(T);
    where.for_each(count,
                   [=](Index lane, Index at) { std::memcpy(memory + at * width, tile + lane * step * width, width); });
  });
}

/// Adds lane by lane, since two lanes may name one element.
inline void add_tile(std::byte* memory, const Scattering& where, const std::byte* tile, Index step, DType type,
                     int count) {
  const auto add = [=]<class T>(T) {
    where.for_each(count, [=](Index lane, Index at) {
      T& sum = reinterpret_cast<T*>(memory)[at];
      sum = prim::Add::fold(sum, reinterpret_cast<const T*>(tile)[lane * step]);
    });
  };
  if (type == DType::f32) return add(float{});
  if (type == DType::f64) return add(double{});
  visit_width(bytes_of(type), add);
}

/// Wraps negative indices once, and raises an error for any that is then out of range.
inline void check_indices(Index* out, const Index* indices, Index extent, int count) {
  for (int lane = 0; lane < count; ++lane) {
    const Index index = indices[lane];
    if (extent <= 0 || index < -extent || index >= extent) refuse_gathered_index(index, extent);
    out[lane] = index < 0 ? index + extent : index;
  }
}

}  // namespace weft::detail
