// How far the passes that write things out may let a graph grow.
#pragma once

#include <type_traits>

namespace weft::detail {

/// The nodes that can still be planned within the C++ compiler's limit on a constant evaluation.
constexpr int most_written_out() {
#if defined(__clang__)
  if (std::is_constant_evaluated()) return 600;
#endif
  return 2400;
}

}  // namespace weft::detail
