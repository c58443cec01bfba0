// Compile errors that come one at a time.
#pragma once

namespace weft::detail {

template <class... Facts>
inline constexpr bool accepted = false;

/// Puts a number among the facts of an error.
template <long N>
struct Axis;
template <long N>
struct Rank;
template <long N>
struct Count;

/// Reports `Refusal` once the file has been read. Nothing calls the function that holds the assertion, so the caller
/// stays valid, can return a stand-in, and causes no further error.
template <class Refusal>
constexpr void refuse() {
  if (accepted<Refusal>) Refusal::report();
}

}  // namespace weft::detail

/// Defines an error for `refuse<Name<Facts...>>()`. The compiler shows the facts beside the message.
#define WEFT_DETAIL_REFUSAL(Name, message)                                                        \
  template <class... Facts>                                                                       \
  struct Name {                                                                                   \
    static void report() { static_assert(::weft::detail::accepted<Facts...>, "weft: " message); } \
  }
