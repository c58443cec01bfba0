// NumPy's .npy files.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/bytes.hpp"
#include "weft/io/file.hpp"

namespace weft {
namespace detail::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::size_t longest_npy_header = 1 << 20;

/// A kind and a width, such as "f4".
inline std::string npy_type(DType dtype) {
  return (dtype == DType::boolean ? "b"
          : is_floating(dtype)    ? "f"
          : is_unsigned(dtype)    ? "u"
                                  : "i") +
         std::to_string(bytes_of(dtype));
}

/// Reads a Python literal such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class NpyHeader {
 public:
  DType dtype = DType::boolean;
  bool is_big_endian = false, is_column_major = false;
  Dims dims;

  explicit NpyHeader(std::string_view text) : rest_(text) {
    bool has_type = false;
    bool has_order = false;
    bool has_shape = false;
    expect("{");
    read_list("}", [&] {
      const std::string_view key = read_string();
      expect(":");
      if (key == "descr" && !std::exchange(has_type, true)) return read_type();
      if (key == "shape" && !std::exchange(has_shape, true)) return read_shape();
      if (key != "fortran_order" || std::exchange(has_order, true))
        fail("the header has an unknown or repeated key " + in_quotes(key));
      is_column_major = take("True");
      if (!is_column_major) expect("False");
    });
    if (!has_type || !has_order || !has_shape) fail("the header needs 'descr', 'fortran_order' and 'shape'");
    skip_spaces();
    if (!rest_.empty()) fail("the header is malformed: text follows its closing brace");
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }
  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) fail("the header is malformed: expected " + in_quotes(token));
  }

  void read_list(std::string_view closer, const auto& read_item) {
    while (!take(closer)) {
      read_item();
      if (!take(",")) return expect(closer);
    }
  }

  std::string_view read_string() {
    const std::string_view quote = take("\"") ? "\"" : (expect("'"), "'");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  void read_type() {
    if (take("[")) fail("structured element types are not supported");
    const std::string_view whole = read_string();
    is_big_endian = whole.starts_with('>');
    const std::string_view type = whole.substr(whole.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto found = dtype_spelled(type, npy_type);  // "f2" finds float16, which comes before bfloat16
    if (!found) fail("the element type " + in_quotes(whole) + " is not supported");
    dtype = *found;
  }

  void read_shape() {
    expect("(");
    read_list(")", [&] {
      Index extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc{}) fail("the header is malformed: an extent is no 64-bit integer");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      take("L");  // Python 2 marked long integers.
      dims.push_back(extent);
    });
  }

  std::string_view rest_;
};

/// `x` has its shape already, but its elements in column-major order.
inline AnyTensor from_column_major(const AnyTensor& x) {
  const ArrayRef from = ref_to(x);
  AnyTensor result;
  AnyTensorAccess::reset(result, from.dtype, from.dims);
  const Dims strides = dense_strides(from.dims);
  const Index width = bytes_of(from.dtype);
  Dims index;
  Index offset = 0;
  for (Index position = 0; position < x.size(); ++position) {
    std::copy_n(static_cast<const char*>(from.data) + position * width, width,
                static_cast<char*>(result.data()) + offset * width);
    for (int axis = 0; axis < from.dims.rank; ++axis) {
      offset += strides[axis];
      if (++index[axis] < from.dims[axis]) break;
      offset -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

/// `file` has the `size` and the `read` of an `InputFile`.
AnyTensor read_npy(const auto& file) {
  std::size_t offset = 0;
  const auto pass = [&](std::size_t count, const char* part) {
    if (count > file.size() - offset)
      fail("the file is truncated: " + std::to_string(file.size() - offset) + " of the " + std::to_string(count) +
           " bytes of its " + part + " are there");
    return std::exchange(offset, offset + count);
  };
  const auto text_at = [&](std::size_t start, std::size_t count) {
    std::string text(count, '\0');
    file.read(start, text.data(), count);
    return text;
  };
  const auto take = [&](std::size_t count, const char* part) { return text_at(pass(count, part), count); };
  const std::string magic = text_at(0, std::min(file.size(), npy_magic.size()));
  if (magic.starts_with("PK")) fail("it is a zip archive, such as .npz. Unzip it, and load the .npy files inside");
  if (!npy_magic.starts_with(magic)) fail("it is not a .npy file");
  pass(npy_magic.size(), "signature");
  const std::uint64_t major = read_unsigned(take(1, "version"));
  const std::uint64_t minor = read_unsigned(take(1, "version"));
  if (major < 1 || major > 3 || minor != 0)
    fail("format version " + std::to_string(major) + "." + std::to_string(minor) + " is not 1.0, 2.0 or 3.0");
  const std::uint64_t length = read_unsigned(take(major == 1 ? 2 : 4, "header length"));
  if (length > longest_npy_header) fail("the header is over the limit of 1 MiB");
  const std::string text = take(length, "header");
  const NpyHeader header(text);

  // As in NumPy, more may follow the data, such as a second array.
  const auto bytes = static_cast<std::size_t>(byte_count("tensor", header.dtype, header.dims));
  const std::size_t start = pass(bytes, "data");
  AnyTensor x;
  file.read(start, AnyTensorAccess::reset(x, header.dtype, header.dims), bytes);
  if (header.is_big_endian) {
    char* element = static_cast<char*>(x.data());
    const int width = bytes_of(header.dtype);
    for (Index left = x.size(); left > 0; --left, element += width) std::reverse(element, element + width);
  }
  if (header.is_column_major) x = from_column_major(x);
  return with_valid_bools(std::move(x));
}

inline void write_npy(const std::filesystem::path& path, const RawTensor& x) {
  within("save_npy: " + path.string(), [&] {
    if (x.dtype == DType::bf16) fail("the format has no bfloat16. Cast to float, or use save_safetensors");
    std::string shape = shape_text(x.dims);
    if (x.dims.rank == 1) shape.insert(shape.size() - 1, 1, ',');
    std::string header = std::string("{'descr': '") + (bytes_of(x.dtype) == 1 ? '|' : '<') + npy_type(x.dtype) +
                         "', 'fortran_order': False, 'shape': " + shape + ", }";
    const std::string start = std::string(npy_magic) + unsigned_bytes(1, 2);
    while ((start.size() + 2 + header.size() + 1) % 64 != 0) header += ' ';
    header += '\n';
    replace_file(path, [&](const Sink& sink) {
      sink(std::string(start) + unsigned_bytes(header.size(), 2) + header);
      x.pour(sink);
    });
  });
}

}  // namespace detail::io

/// Reads a .npy file of format 1, 2 or 3, in either order and of either endianness.
[[nodiscard]] inline AnyTensor load_npy(const std::filesystem::path& path) {
  using namespace detail::io;
  return within("load_npy: " + path.string(), [&] { return read_npy(InputFile(path)); });
}

/// Writes a tensor, a view or an expression, and replaces any old file atomically.
inline void save_npy(const std::filesystem::path& path, const AnyTensor& x) {
  detail::io::write_npy(path, detail::io::RawTensor::of(x));
}
template <detail::Dense X>
void save_npy(const std::filesystem::path& path, const X& x) {
  detail::io::write_npy(path, detail::io::RawTensor::of(detail::ref_to(x)));
}

}  // namespace weft
