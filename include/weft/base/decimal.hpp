// Reads a floating-point number from text. libc++ has std::from_chars for those only from version 20.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string>

namespace weft::detail {

/// The nearest double to a text such as "-1.25e+03" or "inf", in any locale. Nothing, if that is not a number.
inline std::optional<double> parse_decimal(std::string text) {
  // The locale decides what strtod takes for a point, so it is given none: "-125e1".
  if (const std::size_t point = text.find('.'); point != std::string::npos) {
    const std::size_t e = text.find('e', point);
    const std::string fraction = text.substr(0, e).substr(point + 1);
    const long exponent = e == std::string::npos ? 0 : std::strtol(&text[e + 1], nullptr, 10);
    text = text.substr(0, point) + fraction + 'e' + std::to_string(exponent - static_cast<long>(fraction.size()));
  }
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' ? std::optional(value) : std::nullopt;
}

}  // namespace weft::detail
