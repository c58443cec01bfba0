// Shows what the compiler made of a function.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "weft/function/arguments.hpp"
#include "weft/passes/explain.hpp"

namespace weft {

/// What `get_compiler_ir` can show.
enum class Stage : std::uint8_t {
  plan,  ///< For a person: what was fused, and what goes to memory.
};

namespace detail {
inline namespace WEFT_DETAIL_ARCH {

/// What `get_compiler_ir` returns: call it with a `Stage`.
template <class Source>
class CompilerIr {
 public:
  explicit CompilerIr(const Call<Source>& /*call*/) {}

  [[nodiscard]] std::string operator()(Stage /*stage*/) const {
    return [&]<int... K>(std::integer_sequence<int, K...>) {
      const Program* const programs[]{&program_of<Source, K>..., nullptr};
      return explain(plan_of<Source>, {programs, sizeof...(K)});
    }(Upto<plan_of<Source>.kernels.size()>{});
  }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail
}  // namespace weft
