// CRC-32, as zlib and PNG define it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace weft::detail::io {

/// Continues `crc` over more bytes, eight at a time.
inline std::uint32_t crc32(std::string_view bytes, std::uint32_t crc = 0) {
  // Row k holds what each byte adds once k more bytes have followed it.
  static const auto table = [] {
    std::array<std::array<std::uint32_t, 256>, 8> rows{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t state = byte;
      for (auto& row : rows) {
        for (int bit = 0; bit < 8; ++bit) state = (state >> 1U) ^ (state % 2 * 0xEDB88320U);
        row[byte] = state;
      }
    }
    return rows;
  }();
  crc = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < 8; ++k) crc ^= table[7 - k][word >> (8 * k) & 0xFFU];
  }
  for (const char byte : bytes) crc = (crc >> 8U) ^ table[0][(crc ^ static_cast<unsigned char>(byte)) & 0xFFU];
  return ~crc;
}

}  // namespace weft::detail::io
