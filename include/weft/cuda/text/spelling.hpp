// How types, numbers and names are written in CUDA C++.
#pragma once

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "weft/graph/op.hpp"

namespace weft::detail::gpu {

/// The prelude defines these.
constexpr const char* type_name(DType type) {
  constexpr const char* names[]{"bool", "i8",  "i16", "i32",  "i64", "u8", "u16",
                                "u32",  "u64", "f16", "bf16", "f32", "f64"};
  return names[static_cast<int>(type)];
}

/// A bool in memory is a byte, since a foreign one need not be 0 or 1.
constexpr const char* stored_name(DType type) { return type_name(type == DType::boolean ? DType::u8 : type); }

/// A piece of text, or a number as one.
struct Piece {
  std::string text;

  Piece(std::string given) : text(std::move(given)) {}
  Piece(const char* given) : text(given) {}
  Piece(std::integral auto number) : text(std::to_string(number)) {}
};

/// `pattern` with the pieces in place of $0 to $9.
inline std::string fill(std::string_view pattern, std::initializer_list<Piece> pieces) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '$') {
      text += pieces.begin()[pattern[++at] - '0'].text;
    } else {
      text += pattern[at];
    }
  }
  return text;
}

/// Adds to a list whose items have `separator` between them.
inline void append(std::string& list, std::string_view separator, std::string_view item) {
  list.append(list.empty() ? "" : separator).append(item);
}

inline std::string hexadecimal(std::uint64_t number) {
  char digits[16];
  return {digits, std::to_chars(digits, digits + sizeof digits, number, 16).ptr};
}

/// An expression with exactly the value that `bits` has as a `type`.
inline std::string literal(DType type, Bits bits) {
  if (type == DType::boolean) return bits != 0 ? "true" : "false";
  if (is_storage_only(type)) {
    const float value = from_bits<float>(bits);
    return fill("$0{$1}", {type_name(type), type == DType::f16 ? half(value).bits : bfloat16(value).bits});
  }
  if (is_integer(type)) return fill("$0(0x$1ULL)", {type_name(type), hexadecimal(bits)});
  const double value = from_bits<double>(bits);
  if (!std::isfinite(value)) {
    const Bits own = type == DType::f32 ? std::bit_cast<std::uint32_t>(from_bits<float>(bits)) : bits;
    return fill("from_word<$0>(0x$1ULL)", {type_name(type), hexadecimal(own)});
  }
  char digits[32];
  char* const end = std::to_chars(digits, digits + sizeof digits, std::abs(value), std::chars_format::hex).ptr;
  return fill(std::signbit(value) ? "(-0x$0$1)" : "0x$0$1", {std::string(digits, end), type == DType::f32 ? "f" : ""});
}

/// An identifier that shows `name`, which may be any text of a user's, and differs for each `definition`.
inline std::string identifier(std::string_view name, const std::string& definition) {
  constexpr std::size_t longest = 40;
  std::string text;
  for (const char letter : name.substr(0, longest)) {
    const bool is_plain = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    if (is_plain || !text.ends_with('_')) text += is_plain ? letter : '_';
  }
  return text + (text.ends_with('_') ? "" : "_") + hexadecimal(hash_name(definition.c_str()));
}

}  // namespace weft::detail::gpu
