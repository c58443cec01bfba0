// Tells which SIMD instructions the kernels use.
#pragma once

#include <string_view>

#include "weft/simd/target.hpp"

namespace weft {
inline namespace WEFT_DETAIL_ARCH {

/// The instruction set that this file's kernels are built for, such as "AVX2+FMA". The compiler's flags decide it.
[[nodiscard]] constexpr std::string_view instruction_set() { return detail::simd::name<detail::simd::Native>(); }

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
