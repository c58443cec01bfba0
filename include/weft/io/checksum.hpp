// CRC-32, as zlib and PNG define it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace weft::detail::io {

/// Continues `crc` over more bytes, sixteen at a time.
inline std::uint32_t crc32(std::string_view bytes, std::uint32_t crc = 0) {
  // Row k holds what each byte adds once k more bytes have followed it.
  static const auto table = [] {
    std::array<std::array<std::uint32_t, 256>, 16> rows{};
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
  for (; bytes.size() >= 16; bytes.remove_prefix(16)) {
    std::uint32_t words[4];
    std::memcpy(words, bytes.data(), 16);
    words[0] ^= crc;
    crc = 0;
    // Backwards, so that the bytes which wait for the last iteration come last.
#pragma GCC unroll 16
    for (std::size_t k = 0; k < 16; ++k) crc ^= table[k][words[3 - k / 4] >> (24 - 8 * (k % 4)) & 0xFFU];
  }
  for (const char byte : bytes) crc = (crc >> 8U) ^ table[0][(crc ^ static_cast<unsigned char>(byte)) & 0xFFU];
  return ~crc;
}

}  // namespace weft::detail::io
