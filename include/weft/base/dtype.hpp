// The element types, as C++ types and as values.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/base/half.hpp"

namespace weft {
namespace detail {

template <class T, class... Options>
concept OneOf = (std::same_as<T, Options> || ...);

/// ops/symbol.hpp enters `std::complex<float>` and `<double>`, so that the layers below xsimd do without <complex>.
template <class T>
inline constexpr bool is_complex_type = false;
template <class T>
concept Complex = is_complex_type<T>;

}  // namespace detail

/// A type that a tensor can hold.
template <class T>
concept Element = detail::OneOf<T, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                                std::uint16_t, std::uint32_t, std::uint64_t, half, bfloat16, float, double> ||
                  detail::Complex<T>;

namespace detail {

/// The engines know the types up to `f64`.
enum class DType : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, c64, c128 };

struct DTypeFacts {
  const char* name;  // NumPy's
  int bytes;
};
inline constexpr DTypeFacts dtype_facts[]{
    {"bool", 1},     {"int8", 1},    {"int16", 2},   {"int32", 4},     {"int64", 8},
    {"uint8", 1},    {"uint16", 2},  {"uint32", 4},  {"uint64", 8},    {"float16", 2},
    {"bfloat16", 2}, {"float32", 4}, {"float64", 8}, {"complex64", 8}, {"complex128", 16},
};

constexpr const char* name_of(DType type) { return dtype_facts[static_cast<int>(type)].name; }
constexpr int bytes_of(DType type) { return dtype_facts[static_cast<int>(type)].bytes; }
/// Real or complex: the types that have derivatives.
constexpr bool is_floating(DType type) { return type >= DType::f16; }
constexpr bool is_complex(DType type) { return type >= DType::c64; }
constexpr bool is_real_floating(DType type) { return type >= DType::f16 && type <= DType::f64; }
constexpr bool is_integer(DType type) { return type >= DType::i8 && type <= DType::u64; }
constexpr bool is_unsigned(DType type) { return type >= DType::u8 && type <= DType::u64; }
constexpr bool is_storage_only(DType type) { return type == DType::f16 || type == DType::bf16; }

/// The type of a complex type's parts, and any other type itself.
constexpr DType part_type(DType type) {
  return type == DType::c64 ? DType::f32 : type == DType::c128 ? DType::f64 : type;
}
/// The narrowest complex type that holds a floating type.
constexpr DType complex_of(DType type) { return part_type(type) == DType::f64 ? DType::c128 : DType::c64; }

/// Calls `f(std::type_identity<T>{})` for the C++ type that `type` stands for, or for that of a complex type's parts.
template <class F>
constexpr decltype(auto) visit_dtype(DType type, F&& f) {
  switch (type) {
    case DType::boolean: return f(std::type_identity<bool>{});
    case DType::i8: return f(std::type_identity<std::int8_t>{});
    case DType::i16: return f(std::type_identity<std::int16_t>{});
    case DType::i32: return f(std::type_identity<std::int32_t>{});
    case DType::i64: return f(std::type_identity<std::int64_t>{});
    case DType::u8: return f(std::type_identity<std::uint8_t>{});
    case DType::u16: return f(std::type_identity<std::uint16_t>{});
    case DType::u32: return f(std::type_identity<std::uint32_t>{});
    case DType::u64: return f(std::type_identity<std::uint64_t>{});
    case DType::f16: return f(std::type_identity<half>{});
    case DType::bf16: return f(std::type_identity<bfloat16>{});
    case DType::c64:
    case DType::f32: return f(std::type_identity<float>{});
    case DType::c128:
    case DType::f64: break;
  }
  return f(std::type_identity<double>{});
}

template <DType D>
struct TypeOfImpl;
template <class T>
struct DTypeOfImpl;

#define WEFT_DETAIL_PAIR(Type, tag)            \
  template <>                                  \
  struct TypeOfImpl<DType::tag> {              \
    using type = Type;                         \
  };                                           \
  template <>                                  \
  struct DTypeOfImpl<Type> {                   \
    static constexpr DType value = DType::tag; \
  }
WEFT_DETAIL_PAIR(bool, boolean);
WEFT_DETAIL_PAIR(std::int8_t, i8);
WEFT_DETAIL_PAIR(std::int16_t, i16);
WEFT_DETAIL_PAIR(std::int32_t, i32);
WEFT_DETAIL_PAIR(std::int64_t, i64);
WEFT_DETAIL_PAIR(std::uint8_t, u8);
WEFT_DETAIL_PAIR(std::uint16_t, u16);
WEFT_DETAIL_PAIR(std::uint32_t, u32);
WEFT_DETAIL_PAIR(std::uint64_t, u64);
WEFT_DETAIL_PAIR(half, f16);
WEFT_DETAIL_PAIR(bfloat16, bf16);
WEFT_DETAIL_PAIR(float, f32);
WEFT_DETAIL_PAIR(double, f64);
#undef WEFT_DETAIL_PAIR
template <Complex T>
struct DTypeOfImpl<T> {
  static constexpr DType value = complex_of(DTypeOfImpl<typename T::value_type>::value);
};

template <DType D>
using TypeOf = typename TypeOfImpl<D>::type;
template <class T>
inline constexpr DType dtype_of = DTypeOfImpl<T>::value;

template <class T>
concept Floating = OneOf<T, half, bfloat16, float, double>;
template <class T>
concept Inexact = Floating<T> || Complex<T>;

}  // namespace detail
}  // namespace weft
