// Weights that are laid out once for the matrix kernels.
#pragma once

#include "weft/function/compile.hpp"
#include "weft/graph/build/untyped/packing.hpp"
#include "weft/products/call.hpp"
#include "weft/weights/handlers.hpp"

namespace weft {
namespace detail {

static_assert(Strips::width == strip_lines && Strips::fields == nibbles_in_word, "the kernels must read this format");

struct OutlineOf : Callable<OutlineOf> {
  static constexpr Value build(auto weights) { return untyped::outline(weights); }
};
struct PackInStrips : Callable<PackInStrips> {
  static constexpr Value build(auto weights) { return untyped::pack(weights); }
};
struct Unpack : Callable<Unpack> {
  static constexpr Value build(auto strips, auto outline) { return untyped::unpack(strips, outline); }
};
template <int Axis>
struct GatherPacked : Callable<GatherPacked<Axis>> {
  static constexpr Value build(auto strips, auto outline, auto indices) {
    return untyped::gather_packed(strips, outline, indices, Axis);
  }
};

}  // namespace detail

/// What `pack` gives.
template <class Strips, class Outline>
struct Packed {
  Strips strips;    // [strips, rows, 64]
  Outline outline;  // has no elements. Its shape is 0, and then that of the weights

  [[nodiscard]] constexpr auto detail_values() const { return detail::Unpack{}(strips, outline); }
  template <int Axis>
  [[nodiscard]] constexpr auto detail_gather(const auto& indices) const {
    return detail::GatherPacked<Axis>{}(strips, outline, indices);
  }

  WEFT_EXTENSION_TYPE(Packed, "weft.Packed", strips, outline);
};

template <class Strips, class Outline>
struct Dispatch<Packed<Strips, Outline>> : detail::WeightHandlers {};

namespace detail {
inline constexpr auto packed =
    weft::compile([](const auto& weights) { return Packed{PackInStrips{}(weights), OutlineOf{}(weights)}; });
}  // namespace detail

/// The same floating weights, in the order in which `matmul(x, weights)` and convolutions read them. It pays where they
/// are used many times.
template <TensorLike W>
  requires(!ExtensionType<W>)
[[nodiscard]] constexpr auto pack(const W& weights) {
  return detail::packed(weights);
}

/// The weights that were packed.
template <class Strips, class Outline>
[[nodiscard]] constexpr auto unpack(const Packed<Strips, Outline>& packed) {
  return packed.detail_values();
}

}  // namespace weft
