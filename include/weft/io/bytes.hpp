// Numbers and tensors as the little-endian bytes that files hold.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "weft/dynamic/any_tensor.hpp"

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

/// Takes the bytes of something, a piece at a time.
using Sink = std::function<void(std::string_view)>;

/// Gives the next `count` bytes of something, or an error.
using ReadNext = std::function<void(char* to, std::size_t count)>;

/// Few enough to stay in a cache, and a multiple of every element's size.
inline constexpr std::size_t piece_bytes = std::size_t{1} << 19;

struct ByteRange {
  std::size_t begin = 0, end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// Gives the sink the next `count` bytes.
inline void pass_on(std::size_t count, const ReadNext& read_next, const Sink& sink) {
  for (std::string piece; count > 0; count -= piece.size()) {
    piece.resize(std::min(piece_bytes, count));
    read_next(piece.data(), piece.size());
    sink(piece);
  }
}

/// The row-major elements of a tensor on its way to or from a file. They need never be in memory all at once.
struct RawTensor {
  DType dtype = DType::boolean;
  Dims dims;
  /// The elements, where they lie dense in memory that someone else owns.
  std::string_view bytes{};
  /// Or else this gives them, in pieces of whole elements. Only one that reads a safetensors file is asked for a part.
  std::function<void(const Sink&, ByteRange)> source{};

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(byte_count("tensor", dtype, dims)); }
  void pour(const Sink& sink) const { pour(sink, {0, size()}); }
  void pour(const Sink& sink, ByteRange range) const {
    source ? source(sink, range) : sink(bytes.substr(range.begin, range.size()));
  }

  static RawTensor of(const ArrayRef& x) { return {x.dtype, x.dims, x.bytes()}; }
  static RawTensor of(const AnyTensor& x) { return of(ref_to(x)); }

  /// It refers to a tensor or a view, and holds the value of an expression or a number.
  template <HasData X>
  static RawTensor of(const X& x) {
    if constexpr (Dense<X>) {
      return of(detail::ref_to(x));
    } else if constexpr (Stored<X>) {
      return {dtype_of<typename X::value_type>, dims_of(x), {}, [&x](const Sink& sink, ByteRange /*all*/) {
                std::string piece;
                detail::for_each_element(x, [&](auto element) {
                  piece.append(reinterpret_cast<const char*>(&element), sizeof element);
                  if (piece.size() < piece_bytes) return;
                  sink(piece);
                  piece.clear();
                });
                sink(piece);
              }};
    } else if constexpr (Scalar<X>) {
      return holding(Tensor<NumberType<X>>(x));
    } else {
      return holding(weft::eval(x));
    }
  }

 private:
  template <Dense X>
  static RawTensor holding(X x) {
    const auto held = std::make_shared<const X>(std::move(x));
    return {dtype_of<typename X::value_type>, dims_of(*held), {}, [held](const Sink& sink, ByteRange range) {
              of(*held).pour(sink, range);
            }};
  }
};

}  // namespace weft::detail::io
