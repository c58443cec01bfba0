// Counts the kernels that a function compiles to.
#pragma once

#include "weft/weft.hpp"

namespace weft::test {

template <class... Specs>
constexpr int kernels(auto function) {
  return decltype(compile(function).get_concrete_function(Specs{}...))::kernel_count;
}

}  // namespace weft::test
