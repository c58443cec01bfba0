// Says in an error which file, and which part of it, the error is about.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "weft/base/error.hpp"

namespace weft::detail::io {

/// Runs `work`, and puts `context` in front of the message of any error.
template <class Work>
decltype(auto) within(const std::string& context, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    std::string shown = context;
    std::ranges::replace(shown, '\0', '?');  // `what()` would end there
    fail(shown + ": " + error.what());
  }
}

inline std::string in_quotes(std::string_view name) { return "'" + std::string(name) + "'"; }

}  // namespace weft::detail::io
