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

}  // namespace detail

/// A type that a tensor can hold.
template <class T>
concept Element = detail::OneOf<T, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                                std::uint16_t, std::uint32_t, std::uint64_t, half, bfloat16, float, double>;

namespace detail {

enum class DType : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };

struct DTypeFacts {
  const char* name;  // NumPy's
  int bytes;
};
inline constexpr DTypeFacts dtype_facts[]{
    {"bool", 1},   {"int8", 1},   {"int16", 2},   {"int32", 4},    {"int64", 8},   {"uint8", 1},   {"uint16", 2},
    {"uint32", 4}, {"uint64", 8}, {"float16", 2}, {"bfloat16", 2}, {"float32", 4}, {"float64", 8},
};

constexpr const char* name_of(DType type) { return dtype_facts[static_cast<int>(type)].name; }
constexpr int bytes_of(DType type) { return dtype_facts[static_cast<int>(type)].bytes; }
constexpr bool is_floating(DType type) { return type >= DType::f16; }
constexpr bool is_integer(DType type) { return type >= DType::i8 && type <= DType::u64; }
constexpr bool is_unsigned(DType type) { return type >= DType::u8 && type <= DType::u64; }
constexpr bool is_storage_only(DType type) { return type == DType::f16 || type == DType::bf16; }

/// Calls `f(std::type_identity<T>{})` for the C++ type that `type` stands for.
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
    case DType::f32: return f(std::type_identity<float>{});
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

template <DType D>
using TypeOf = typename TypeOfImpl<D>::type;
template <class T>
inline constexpr DType dtype_of = DTypeOfImpl<T>::value;

template <class T>
concept Floating = OneOf<T, half, bfloat16, float, double>;

}  // namespace detail
}  // namespace weft
