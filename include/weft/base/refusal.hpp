// Compile errors that come one at a time.
#pragma once

#include <cstdint>
#include <type_traits>

namespace weft::detail {

struct Refused;

/// A refusal that is about the outcome of another one stays silent.
template <class... Facts>
inline constexpr bool accepted = (std::is_same_v<std::remove_cvref_t<Facts>, Refused> || ...);

/// Puts a number among the facts of an error.
template <long N>
struct Axis;
template <long N>
struct Rank;
template <long N>
struct Count;

[[gnu::error("weft: the compiler could not trace a function, and has not said why")]] void failure_was_not_reported();

/// For code that stands in for what an earlier error has spoilt. Should a compiler have kept that error to itself, the
/// build stops when it comes to emit this, or at the latest when it links.
[[gnu::always_inline]] constexpr void expect_earlier_error() {
  if (!std::is_constant_evaluated()) failure_was_not_reported();
}

/// Reports `Refusal` once the file has been read. Nothing calls the function that holds the assertion, so the caller
/// stays valid, can return a stand-in, and causes no further error. The deduced result keeps the backtrace true.
template <class Refusal>
constexpr auto refuse() {
  if (accepted<Refusal>) Refusal::report();
  expect_earlier_error();
}

/// A wrong use of an operation. It is a compile error where types show it, and an `Error` on untyped values.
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

/// The refusal for a mistake.
template <const Mistake* Made, class... Facts>
struct Misuse;

}  // namespace weft::detail

// Clang forgets which line asked for a function that it instantiates late. A deduced result makes it do so at once.
#if defined(WEFT_BACKTRACE) && defined(__clang__)
#define WEFT_DETAIL_REPORT auto
#else
#define WEFT_DETAIL_REPORT void
#endif

/// Defines an error for `refuse<Name<Facts...>>()`. The compiler shows the facts beside the message.
#define WEFT_DETAIL_REFUSAL(Name, message)                                                                      \
  template <class... Facts>                                                                                     \
  struct Name {                                                                                                 \
    static WEFT_DETAIL_REPORT report() { static_assert(::weft::detail::accepted<Facts...>, "weft: " message); } \
  }

/// Defines a `Mistake`, and its refusal.
#define WEFT_DETAIL_MISTAKE(name, about, message)                                               \
  inline constexpr Mistake name{Mistake::about, message};                                       \
  template <class... Facts>                                                                     \
  struct Misuse<&name, Facts...> {                                                              \
    static WEFT_DETAIL_REPORT report() { static_assert(accepted<Facts...>, "weft: " message); } \
  }
