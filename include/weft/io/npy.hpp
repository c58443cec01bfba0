// NumPy's .npy files.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "weft/io/file.hpp"
#include "weft/io/incoming.hpp"
#include "weft/io/npy_header.hpp"

namespace weft {
namespace detail::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::size_t longest_npy_header = 1 << 20;

/// Reads a file of `size` bytes.
template <class = void>
AnyTensor read_npy(std::size_t size, const ReadNext& read) {
  const auto pass = [&](std::size_t count, const char* part) {
    if (count > size)
      fail("the file is truncated: " + std::to_string(size) + " of the " + std::to_string(count) + " bytes of its " +
           part + " are there");
    size -= count;
  };
  const auto take = [&](std::size_t count, const char* part) {
    pass(count, part);
    std::string text(count, '\0');
    read(text.data(), count);
    return text;
  };
  const std::string magic = take(std::min(size, npy_magic.size()), "signature");
  if (magic.starts_with("PK")) fail("it is a zip archive. For a .npz file, use load_npz");
  if (!npy_magic.starts_with(magic)) fail("it is not a .npy file");
  const std::uint64_t major = read_unsigned(take(1, "version"));
  const std::uint64_t minor = read_unsigned(take(1, "version"));
  if (major < 1 || major > 3 || minor != 0)
    fail("format version " + std::to_string(major) + "." + std::to_string(minor) + " is not 1.0, 2.0 or 3.0");
  const std::uint64_t length = read_unsigned(take(major == 1 ? 2 : 4, "header length"));
  if (length > longest_npy_header) fail("the header is over the limit of 1 MiB");
  const std::string text = take(length, "header");
  const NpyHeader header(text);

  const auto read_elements = [&](char* to, std::size_t count) {
    read(to, count);
    if (!header.is_big_endian) return;
    const int width = bytes_of(part_type(header.dtype));
    for (char* element = to; element != to + count; element += width) std::reverse(element, element + width);
  };
  Incoming x{{header.dtype, header.dims}};
  x.saved.source = [&](const Sink& sink, ByteRange all) { pass_on(all.size(), read_elements, sink); };
  pass(x.saved.size(), "data");  // As in NumPy, more may follow, such as a second array.
  if (header.is_column_major) {
    std::ranges::reverse_copy(header.dims, x.saved.dims.at);
    for (int axis = header.dims.rank; axis-- > 0;) x.axes.push_back(axis);
  }
  return x.copy();
}

template <class = void>
void write_npy(const std::filesystem::path& path, const RawTensor& x) {
  within("save_npy: " + path.string(), [&] {
    if (x.dtype == DType::bf16) fail("the format has no bfloat16. Cast to float, or use save_safetensors");
    std::string shape = shape_text(x.dims);
    if (x.dims.rank == 1) shape.insert(shape.size() - 1, 1, ',');
    std::string header = std::string("{'descr': '") + (bytes_of(x.dtype) == 1 ? '|' : '<') + npy_type(x.dtype) +
                         "', 'fortran_order': False, 'shape': " + shape + ", }";
    const std::string start = std::string(npy_magic) + unsigned_bytes(1, 2);
    while ((start.size() + 2 + header.size() + 1) % 64 != 0) header += ' ';
    header += '\n';
    write_file(path, [&](const Sink& sink) {
      sink(std::string(start) + unsigned_bytes(header.size(), 2) + header);
      x.pour(sink);
    });
  });
}

#ifdef WEFT_DETAIL_EXTERN_IO
WEFT_DETAIL_EXTERN_IO template AnyTensor read_npy(std::size_t size, const ReadNext& read);
WEFT_DETAIL_EXTERN_IO template void write_npy(const std::filesystem::path& path, const RawTensor& x);
#endif

}  // namespace detail::io

/// Reads a .npy file of format 1, 2 or 3, in either order and of either endianness.
[[nodiscard]] inline AnyTensor load_npy(const std::filesystem::path& path) {
  using namespace detail::io;
  return within("load_npy: " + path.string(), [&] {
    const InputFile file(path, Use::brief);
    return read_npy(file.size(), file.reader(0));
  });
}

/// Writes a tensor, a view or an expression. A save that fails loses nothing.
inline void save_npy(const std::filesystem::path& path, const AnyTensor& x) {
  detail::io::write_npy(path, detail::io::RawTensor::of(x));
}
template <detail::HasData X>
void save_npy(const std::filesystem::path& path, const X& x) {
  detail::io::write_npy(path, detail::io::RawTensor::of(x));
}

}  // namespace weft
