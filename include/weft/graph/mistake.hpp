// The wrong uses of operations that types can show. Each is a compile error on symbols, and an `Error` on untyped
// values.
#pragma once

#include <cstdint>

#include "weft/base/refusal.hpp"
#include "weft/base/shape.hpp"

namespace weft::detail {

struct Mistake {
  /// What a compile error shows beside the operation. Of two mistakes in one call, the kind that comes first is told.
  enum About : std::uint8_t {
    types,     // the operands' element types
    settings,  // no more than the operation's own template arguments
    axis,      // an axis and a rank
    shapes,    // the operands' shapes
    misfit,    // the two shapes that a check shows
    nothing,
  };

  About about = nothing;
  const char* message = "";
};

inline constexpr Mistake no_mistake;

/// A mistake that a call has made.
struct Fault {
  const Mistake* mistake = &no_mistake;
  const char* operation = "";
  Dims first{}, second{};  // a misfit's shapes, or in `first` an axis and a rank
};

/// How a graph's builder treats a mistake.
enum class Checking : std::uint8_t {
  untyped,    // It raises an `Error`.
  inferring,  // It notes the fault and goes on, for the graph is only built to find a type.
  typed,      // The types have passed. Extents that they hid are left to the run, which may never need them.
};

/// The refusal for a mistake.
template <const Mistake* Made, class... Facts>
struct Misuse;

}  // namespace weft::detail

#define WEFT_DETAIL_MISTAKE(name, about, message)                                               \
  inline constexpr Mistake name{Mistake::about, message};                                       \
  template <class... Facts>                                                                     \
  struct Misuse<&name, Facts...> {                                                              \
    static WEFT_DETAIL_REPORT report() { static_assert(accepted<Facts...>, "weft: " message); } \
  }
