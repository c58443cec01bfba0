// Words the error for a check that failed.
#pragma once

#include <string>

#include "weft/base/error.hpp"
#include "weft/base/shape.hpp"
#include "weft/graph/graph.hpp"

namespace weft::detail {

/// Raises "operation: problem". `first` and `second` are the values of `Check::shown`.
[[noreturn, gnu::cold, gnu::noinline]] inline void complain(const Check& check, const Dims& first, const Dims& second) {
  std::string message = check.operation;
  message += ": ";
  const Dims* shown = &first;
  for (const char* at = check.problem; *at != '\0'; ++at) {
    if (*at == '#') {
      message += std::to_string((*shown)[0]);
    } else if (at[0] == '{' && at[1] == '}') {
      message += shape_text(*shown);
      ++at;
    } else {
      message += *at;
      continue;
    }
    shown = &second;
  }
  fail(message);
}

}  // namespace weft::detail
