// Numbers and tensors as the little-endian bytes that files hold.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "weft/session/any_tensor.hpp"

namespace weft::detail::io {

static_assert(std::endian::native == std::endian::little, "weft: files need a little-endian machine.");

inline std::uint64_t read_unsigned(std::string_view bytes) {
  std::uint64_t number = 0;
  std::ranges::copy(bytes, reinterpret_cast<char*>(&number));
  return number;
}

inline std::string unsigned_bytes(std::uint64_t number, std::size_t count) {
  return {reinterpret_cast<const char*>(&number), count};
}

/// A C++ bool must be 0 or 1, and a byte in a file need not be.
inline AnyTensor with_valid_bools(AnyTensor x) {
  if (!x.holds<bool>()) return x;
  for (char& byte : std::span(static_cast<char*>(x.data()), static_cast<std::size_t>(x.size())))
    byte = byte != 0 ? 1 : 0;
  return x;
}

/// Takes the bytes of something, a piece at a time.
using Sink = std::function<void(std::string_view)>;

/// Dense elements that someone else owns, at any alignment.
struct RawTensor {
  DType dtype = DType::boolean;
  Dims dims;
  std::string_view bytes;
  /// If set, it gives the bytes, which then need never be in memory all at once.
  std::function<void(const Sink&)> source{};

  void pour(const Sink& sink) const { source ? source(sink) : sink(bytes); }

  static RawTensor of(const ArrayRef& x) { return {x.dtype, x.dims, x.bytes()}; }
  static RawTensor of(const AnyTensor& x) { return of(ref_to(x)); }

  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the shape gives the size
  [[nodiscard]] AnyTensor copy() const { return with_valid_bools(copy_of({dtype, dims, bytes.data()})); }
};

}  // namespace weft::detail::io
