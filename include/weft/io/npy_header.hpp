// The header of a .npy file: a Python literal that gives the element type, the order and the shape.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/dynamic/any_tensor.hpp"
#include "weft/io/errors.hpp"

namespace weft::detail::io {

/// A kind and a width, such as "f4".
inline std::string npy_type(DType dtype) {
  return (dtype == DType::boolean ? "b"
          : is_complex(dtype)     ? "c"
          : is_floating(dtype)    ? "f"
          : is_unsigned(dtype)    ? "u"
                                  : "i") +
         std::to_string(bytes_of(dtype));
}

/// The element type of this machine's C integer.
template <class Integer>
inline constexpr DType c_integer = static_cast<DType>(
    static_cast<int>(std::is_signed_v<Integer> ? DType::i8 : DType::u8) + std::countr_zero(sizeof(Integer)));

/// The letters and the names, of NumPy 1 and 2, that `np.dtype` takes beside those such as "f4" and "float32".
struct NpyAliases {
  DType dtype;
  std::string_view words;  // each between spaces
};
inline constexpr NpyAliases npy_aliases[]{
    {DType::boolean, " ? bool_ bool8 "},
    {DType::i8, " b byte "},
    {DType::u8, " B ubyte "},
    {DType::i16, " h short "},
    {DType::u16, " H ushort "},
    {DType::i32, " i intc "},
    {DType::u32, " I uintc "},
    {c_integer<long>, " l long "},
    {c_integer<unsigned long>, " L ulong "},
    {DType::i64, " q longlong "},
    {DType::u64, " Q ulonglong "},
    {c_integer<std::intptr_t>, " n p int int_ intp int0 "},
    {c_integer<std::uintptr_t>, " N P uint uintp uint0 "},
    {DType::f16, " e half "},
    {DType::f32, " f single "},
    {DType::f64, " d double float float_ "},
    {DType::c64, " F csingle singlecomplex "},
    {DType::c128, " D cdouble complex complex_ cfloat "},
};

/// `type` is without its byte order.
inline std::optional<DType> npy_dtype(std::string type) {
  if (type.find(' ') == std::string::npos)
    for (const NpyAliases& aliases : npy_aliases)
      if (aliases.words.find(' ' + type + ' ') != std::string::npos) return aliases.dtype;
  if (const auto named = dtype_spelled(type, name_of)) return named;
  if (type.size() > 2) type.erase(1, type.find_first_not_of(" +0", 1) - 1);  // NumPy reads the width with strtol.
  return dtype_spelled(type, npy_type);  // "f2" finds float16, which comes before bfloat16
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
    take("u");  // Python 2 marked Unicode strings.
    const std::string_view quote = take("\"") ? "\"" : (expect("'"), "'");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  /// Each element may be a subarray of one number, as in `('<f4', ())` and `'(1,)<f4'`.
  void read_type() {
    if (take("[")) fail("structured element types are not supported");
    const bool is_pair = take("(");
    const std::string_view whole = read_string();
    const std::string_view after = std::exchange(rest_, whole);
    take_byte_order();
    skip_subarray();
    take_byte_order();
    const auto found = npy_dtype(std::string(std::exchange(rest_, after)));
    if (!found) fail("the element type " + in_quotes(whole) + " is not supported");
    dtype = *found;
    if (!is_pair) return;
    expect(",");
    skip_subarray();
    expect(")");
  }

  void take_byte_order() {
    if (take(">"))
      is_big_endian = true;
    else
      static_cast<void>(take("<") || take("=") || take("|"));
  }

  void skip_subarray() {
    if (take("1") || !take("(")) return;
    read_list(")", [&] {
      if (read_extent() != 1) fail("an element type that is an array is not supported");
    });
  }

  Index read_extent() {
    Index extent = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
    if (error != std::errc{}) fail("the header is malformed: an extent is no 64-bit integer");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    take("L");  // Python 2 marked long integers.
    return extent;
  }

  void read_shape() {
    expect("(");
    read_list(")", [&] { dims.push_back(read_extent()); });
  }

  std::string_view rest_;
};

}  // namespace weft::detail::io
