// Mistakes with the symbols of a scope. cmake/check_compile_error.cmake describes the format.
#include "weft/session.hpp"

#if CASE == 1
// expect: op::Multiply
// expect: cast
#ifdef BAD
auto scaled(weft::AnyRankSymbol<int> x) { return sum(x * 0.5); }
#else
auto scaled(weft::AnyRankSymbol<int> x) { return sum(cast<float>(x) * 0.5); }
#endif
#endif

#if CASE == 2
// expect: for_range
// expect: AnySymbol
auto looped(const weft::AnySymbol& x) {
#ifdef BAD
  return weft::for_range(3, x, [](auto, auto s) { return s * 2; });
#else
  return weft::for_range(3, x.as<float, 2>(), [](auto, auto s) { return s * 2; });
#endif
}
#endif

#if CASE == 3
// expect: Convert with x.as<...>()
auto chosen(weft::Symbol<bool> flag, weft::AnyRankSymbol<float> x) {
#ifdef BAD
  return weft::cond(flag, [&] { return x; }, [&] { return -x; });
#else
  return where(flag, x, -x);
#endif
}
#endif
