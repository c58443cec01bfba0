// Goes before the real header, so that clang-tidy reads a file without planning and unrolling its compiled functions.
// That would take most of the time, and show it the same lines of the engine again and again.
#pragma once

#include <cstdlib>
#include_next "weft/function/specialisation.hpp"

namespace weft::detail {

template <class F, class... Forms>
  requires true
struct Specialisation<F, Forms...> {
  using Plain = Source<F, 0, Forms...>;
  using Result = typename Plain::Result;

  static Result call(Scratch, const auto&...) { std::abort(); }
  template <bool Plainly = false>
  static void into(Scratch, const auto&...) {}
  static Workspace workspace(const auto&...) { std::abort(); }
};

}  // namespace weft::detail
