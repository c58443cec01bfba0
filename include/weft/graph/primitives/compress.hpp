// The routine that selects by a mask.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/primitives/lines.hpp"
#include "weft/graph/primitives/shortcut.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/compress.hpp"

namespace weft::detail {

/// Stays out of line, so that element types share it.
template <class Arch>
[[gnu::noinline]] void compress_lines(const RoutineCall& call, Index element_bytes) {
  const Lines lines(call.operands[0].dims, static_cast<int>(call.setting));
  const Index wanted = call.result.dims[static_cast<int>(call.setting)];
  const Index bytes = lines.inner * element_bytes;
  const auto* const mask = static_cast<const std::uint8_t*>(call.operands[1].data);
  for (Index outer = 0; outer < lines.outer && wanted * bytes > 0; ++outer) {
    const std::byte* const from = static_cast<const std::byte*>(call.operands[0].data) + outer * lines.length * bytes;
    std::byte* const to = static_cast<std::byte*>(call.result.data) + outer * wanted * bytes;
    Index i = 0;
    Index kept = 0;
    const auto take_blocks = [&]<Index Bytes>(std::integral_constant<Index, Bytes>) {
      for (; i + 16 <= lines.length && kept + 16 <= wanted; i += 16)
        kept += simd::copy_some_of_16<std::size_t{Bytes}, Arch>(from + i * Bytes, mask + i, to + kept * Bytes);
    };
    if (bytes == 1) take_blocks(std::integral_constant<Index, 1>{});
    if (bytes == 2) take_blocks(std::integral_constant<Index, 2>{});
    if (bytes == 4) take_blocks(std::integral_constant<Index, 4>{});
    if (bytes == 8) take_blocks(std::integral_constant<Index, 8>{});
    for (; i < lines.length && kept < wanted; ++i) {
      const auto* const next = std::memchr(mask + i, 1, static_cast<std::size_t>(lines.length - i));
      if (next == nullptr) break;
      i = static_cast<const std::uint8_t*>(next) - mask;
      std::copy_n(from + i * bytes, bytes, to + kept++ * bytes);
    }
    std::fill(to + kept * bytes, to + wanted * bytes, std::byte{});  // Only a damaged file asks for more than it marks.
  }
}

namespace prim {

/// Its operands are an array, and a bool for each position along an axis. Its setting is the axis.
struct Compress : BinaryShortcut, OnAnyType {
  static constexpr const char* name = "compress";

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& x = call.operands[0];
    const RoutineCall::Array& mask = call.operands[1];
    if (call.setting >= static_cast<Bits>(x.dims.rank)) return false;
    const auto axis = static_cast<int>(call.setting);
    return mask.dtype == DType::boolean && mask.dims == Dims{x.dims[axis]} && call.result.dtype == x.dtype &&
           call.result.dims == with_extent(x.dims, axis, call.result.dims[axis]);
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    compress_lines<Arch>(call, sizeof(T));
  }
};

}  // namespace prim
}  // namespace weft::detail
