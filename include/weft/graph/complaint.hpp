// Words the error for a check that failed, or for a mistake.
#pragma once

#include <string>
#include <string_view>

#include "weft/base/error.hpp"
#include "weft/base/shape.hpp"
#include "weft/graph/graph.hpp"

namespace weft::detail {

/// "(2, dyn)": a shape as far as the graph knows it.
inline std::string known_text(const Sizes& sizes, const Extents& shape) {
  std::string text;
  for (const Size extent : shape)
    text.append(text.empty() ? "" : ", ")
        .append(sizes.is_constant(extent) ? std::to_string(sizes[extent].value) : "dyn");
  return '(' + text + ')';
}

/// Raises "operation: problem". `first` and `second` are the texts of `Check::shown`, as shapes.
[[noreturn, gnu::cold]] inline void complain_of(const Check& check, const std::string& first,
                                                const std::string& second) {
  std::string message = check.operation;
  message += ": ";
  const std::string* shown = &first;
  for (const char* at = check.problem; *at != '\0'; ++at) {
    if (*at == '#') {
      message.append(*shown, 1, shown->find_first_of(",)") - 1);
    } else if (at[0] == '{' && at[1] == '}') {
      message += *shown;
      ++at;
    } else {
      message += *at;
      continue;
    }
    shown = &second;
  }
  fail(message);
}

/// The same, given the values of `Check::shown`.
[[noreturn, gnu::cold, gnu::noinline]] inline void complain(const Check& check, const Dims& first, const Dims& second) {
  complain_of(check, shape_text(first), shape_text(second));
}

/// Raises a mistake, in the words of its compile error. `given` describes the operands.
[[noreturn, gnu::cold]] inline void complain(const Fault& fault, const std::string& given) {
  constexpr std::string_view legend = " (-1 is dyn)";
  const std::string start = std::string(fault.operation) + ": ";
  std::string message = fault.mistake->message;
  if (!message.starts_with(start)) message.insert(0, start);
  if (const auto at = message.find(legend); at != std::string::npos) message.erase(at, legend.size());
  if (!given.empty()) message.append(" It was given ").append(given);
  if (fault.mistake->about == Mistake::axis) message.append(", and axis ").append(std::to_string(fault.first[0]));
  fail(message);
}

}  // namespace weft::detail
