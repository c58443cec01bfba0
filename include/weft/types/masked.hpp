// A tensor of which some entries are hidden.
#pragma once

#include <ostream>
#include <type_traits>
#include <utility>

#include "weft/types/operands.hpp"
#include "weft/types/print.hpp"
#include "weft/weft.hpp"

namespace weft::types {

/// Values, and bools of the same shape that are true where a value is visible. A hidden value, even a NaN, reaches
/// neither a visible result nor a gradient.
template <class Values, class Mask>
struct Masked {
  Values values;
  Mask mask;
  static constexpr bool derivative_keeps_indices = true;

  /// The values, with `fill` in place of the hidden ones.
  template <detail::Plain Fill>
  [[nodiscard]] constexpr auto with_default(Fill&& fill) const {
    return weft::where(mask, values, std::forward<Fill>(fill));
  }

  /// The same mask over other values of the same shape.
  template <detail::Plain Others>
  [[nodiscard]] constexpr auto with_values(Others&& others) const {
    return weft::rebuild(*this, std::forward<Others>(others), mask);
  }

  void validate() const {
    static_assert(std::is_same_v<detail::ElementOf<Mask>, bool> && Mask::rank == Values::rank,
                  "weft: Masked: the mask must hold bools, and have the rank of the values.");
    for (int axis = 0; axis < Values::rank && axis < Mask::rank; ++axis)
      detail::require(values.extent(axis) == mask.extent(axis), [&] {
        return "Masked: the values have shape " + detail::shape_text(values) + ", but the mask has " +
               detail::shape_text(mask);
      });
  }

  WEFT_EXTENSION_TYPE(Masked, "weft.Masked", values, mask);
};

/// Prints `[1, _, 3]`.
template <detail::Evaluable Values, detail::Evaluable Mask>
std::ostream& operator<<(std::ostream& out, const Masked<Values, Mask>& masked) {
  const auto x = detail::validated(masked);
  detail::print_nested(out, x.values, 0, 0, [&](Index offset) {
    if (x.mask.data()[offset])
      detail::print_element(out, x.values, offset);
    else
      out << '_';
  });
  return out;
}

}  // namespace weft::types

template <class Values, class Mask>
struct weft::BatchEncoder<weft::types::Masked<Values, Mask>> : weft::FieldwiseBatching {};
