// Lists the names that exist, for the error about one that does not.
#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <string>

namespace weft::detail {

/// Such as ". The variables are w, b". `what` is a plural.
template <class Name = std::identity>
std::string listing(const std::string& what, const auto& items, Name name = {}) {
  constexpr std::size_t most_shown = 40;
  if (std::empty(items)) return ". There are no " + what;
  std::string text = ". The " + what + " are ";
  for (std::size_t shown = 0; const auto& item : items) {
    if (shown == most_shown) return text + " and " + std::to_string(std::size(items) - shown) + " more";
    text.append(shown++ == 0 ? "" : ", ").append(std::invoke(name, item));
  }
  return text;
}

}  // namespace weft::detail
