// Sizes the scratch areas of a kernel.
#pragma once

#include <utility>

#include "weft/unrolled/products.hpp"
#include "weft/unrolled/size_code.hpp"

namespace weft::detail {

/// The sizes of a kernel's scratch areas, as far as the plan knows them.
struct AreaFacts {
  /// Static areas up to this size lie on the stack.
  static constexpr Index most_on_stack = 8192;
  /// At most what `area_bytes` adds: two registers, and the rest of a cache line.
  static constexpr Index padding = 2 * 64 + 64;

  bool late = false;
  Index static_bytes = 0;  // an upper bound, or `dyn`

  /// Whether they are sized at run time, before the first step.
  [[nodiscard]] constexpr bool is_foreseen() const { return static_bytes == dyn && !late; }
};

constexpr AreaFacts area_facts(const Plan& plan, const Kernel& kernel, const Program& program) {
  const Sizes& sizes = plan.graph.sizes;
  AreaFacts facts{.late = sizes[kernel.condition].late};
  for (const Area& area : program.areas) {
    const Index extent = sizes.value_or(area.extent, dyn);
    facts.late = facts.late || sizes[area.extent].late;
    if (area.product != none) {
      const PanelProduct& product = plan.products[area.product];
      facts.late = facts.late || sizes.is_late({product.rows, product.columns, product.depth}) ||
                   sizes.is_late(product.left.extents) || sizes.is_late(product.right.extents);
    }
    const bool known =
        facts.static_bytes != dyn && area.product == none && extent >= 0 && extent <= AreaFacts::most_on_stack;
    facts.static_bytes =
        known ? facts.static_bytes + (extent + area.iterations) * area.pitch * bytes_of(area.dtype) + AreaFacts::padding
              : dyn;
  }
  if (facts.static_bytes > AreaFacts::most_on_stack) facts.static_bytes = dyn;
  return facts;
}

inline namespace WEFT_DETAIL_ARCH {

/// The bytes of one scratch area, in whole cache lines.
template <class Source, int Number, int AreaNumber>
WEFT_DETAIL_INLINE Index area_bytes(const Index* slots) {
  constexpr Area area = program_of<Source, Number>.areas[AreaNumber];
  using T = TypeOf<area.dtype>;
  const auto at_least_zero = [](Index extent) { return extent < 0 ? 0 : extent; };
  Index bytes = 0;
  if constexpr (area.product == none) {
    const Index extent = at_least_zero(size_value<Source, area.extent, true>(slots)) + area.iterations;
    bytes = checked(SizeKind::multiply, extent, area.pitch * Index{sizeof(T)}) + 2 * simd::register_bytes<simd::Native>;
  } else {
    constexpr PanelProduct product = plan_of<Source>.products[area.product];
    const Index rows = at_least_zero(size_value<Source, product.rows, true>(slots));
    const Index columns = at_least_zero(size_value<Source, product.columns, true>(slots));
    bytes = (product.bare_store == none ? panel_bytes<T>(rows, columns) : 0) +
            scratch_of_product<Source, product>(slots, rows, columns,
                                                at_least_zero(size_value<Source, product.depth, true>(slots)));
  }
  return (bytes + 63) / 64 * 64;
}

template <class Source, int Number>
WEFT_DETAIL_INLINE Index kernel_scratch_bytes([[maybe_unused]] const Index* slots) {
  return [&]<int... A>(std::integer_sequence<int, A...>) {
    return (Index{0} + ... + area_bytes<Source, Number, A>(slots));
  }(Upto<program_of<Source, Number>.areas.size()>{});
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
