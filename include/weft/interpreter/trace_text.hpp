// Spells texts and times for a Chrome trace. Sessions do not depend on a JSON library.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace weft::detail {

/// The bytes of the UTF-8 character that `text` begins with, or 0 if it begins with none.
constexpr std::size_t character_bytes(std::string_view text) {
  const auto byte = [&](std::size_t at) -> unsigned {
    return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U;
  };
  const unsigned first = byte(0);
  if (first < 0x80) return 1;
  if (first < 0xC2 || first > 0xF4) return 0;
  // The second byte's range rules out long forms, surrogates and whatever lies beyond Unicode.
  const unsigned least = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
  const unsigned most = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
  const std::size_t count = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  for (std::size_t at = 2; at < count; ++at)
    if (byte(at) >> 6U != 2) return 0;
  return byte(1) >= least && byte(1) <= most ? count : 0;
}

/// A JSON string. A byte that is no part of a character becomes U+FFFD.
inline std::string json_string(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string out = "\"";
  while (!text.empty()) {
    const std::size_t count = character_bytes(text);
    const auto first = static_cast<unsigned char>(text[0]);
    if (count == 0) {
      out += "\\ufffd";
    } else if (first < 0x20) {
      out += {'\\', 'u', '0', '0', digits[first / 16U], digits[first % 16U]};
    } else {
      if (first == '"' || first == '\\') out += '\\';
      out += text.substr(0, count);
    }
    text.remove_prefix(count == 0 ? 1 : count);
  }
  return out += '"';
}

/// With three decimals, whatever the locale.
inline std::string microseconds_text(std::chrono::nanoseconds time) {
  return std::to_string(time.count() / 1000) + "." + std::to_string(1000 + time.count() % 1000).substr(1);
}

}  // namespace weft::detail
