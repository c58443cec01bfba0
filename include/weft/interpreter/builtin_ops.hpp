// The run-time code of every built-in op. It is built only in files that call `builtin_ops`.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/graph/primitives/complex.hpp"
#include "weft/graph/primitives/random.hpp"
#include "weft/graph/primitives/routines.hpp"
#include "weft/interpreter/op_set.hpp"
#include "weft/interpreter/pair_functions.hpp"
#include "weft/ops/catalogue.hpp"
#include "weft/products/table.hpp"

/// The primitives that are not public functions. A test compares this list with the headers in graph/.
// clang-format off
#define WEFT_DETAIL_INTERNAL_OPS(X) \
  X(Fma, 3) X(Fms, 3) X(Fnma, 3) \
  X(Conj, 1) X(Imag, 1) X(Compose, 2) \
  X(Digamma, 1) X(Trigamma, 1) X(Tetragamma, 1) \
  X(ThreefryFirst, 4) X(ThreefrySecond, 4) X(ThreefryMixed, 4) X(NormalFromUniform, 1)
// clang-format on

namespace weft::detail {

/// Between integers, only the source's sign matters, and only if it is widened, so many casts share their code.
template <class From, class To, class Arch>
constexpr TileFunction cast_function() {
  using UnsignedFrom = simd::Unsigned<sizeof(From)>;
  if constexpr (std::is_same_v<From, To>)
    return &cast_tile<UnsignedFrom, UnsignedFrom, Arch>;
  else if constexpr (std::is_same_v<From, bool> && is_integer(dtype_of<To>))
    return &cast_tile<std::uint8_t, simd::Unsigned<sizeof(To)>, Arch>;
  else if constexpr (is_integer(dtype_of<From>) && std::is_same_v<To, bool>)
    return &cast_tile<UnsignedFrom, bool, Arch>;
  else if constexpr (is_integer(dtype_of<From>) && is_integer(dtype_of<To>))
    return &cast_tile<std::conditional_t<(sizeof(To) > sizeof(From)), From, UnsignedFrom>, simd::Unsigned<sizeof(To)>,
                      Arch>;
  else
    return &cast_tile<From, To, Arch>;
}

template <class From, class Arch, int... Type>
constexpr PerType<TileFunction> casts_from(std::integer_sequence<int, Type...> /*types*/) {
  return {cast_function<From, TypeOf<static_cast<DType>(Type)>, Arch>()...};
}

/// A tile has no tails. Recomputing any op on a loaded value would take a pass of its own.
constexpr Target interpreter_target(int register_bytes) {
  return {.register_bytes = register_bytes,
          .worth_spilling = 2,
          .cost_of_fold = 3,
          .cost_of_entering = 0,
          .cost_of_chunks = 0,
          .shortest_part = 16384,
          .tile_bytes = 8192};
}

template <class Arch, int... Type>
constexpr CoreCode make_core_code(std::integer_sequence<int, Type...> types) {
  CoreCode code{.target = interpreter_target(simd::register_bytes<Arch>),
                .cast = {casts_from<TypeOf<static_cast<DType>(Type)>, Arch>(types)...},
                .select = {&select_tile<simd::Unsigned<bytes_of(static_cast<DType>(Type))>, Arch>...},
                .copy = {&copy_plane<simd::Unsigned<bytes_of(static_cast<DType>(Type))>, Arch>...},
                .add = {&add_plane<simd::Unsigned<bytes_of(static_cast<DType>(Type))>, Arch>...},
                .positions = &write_positions<Arch>,
                .product = &simd::product_code_for<Arch>,
                .pairs = tile_pairs<Arch>};
  for_type(code.add, DType::f32) = &add_plane<float, Arch>;
  for_type(code.add, DType::f64) = &add_plane<double, Arch>;
  return code;
}

/// Call it from a template, with a dependent `Arch`: a plain inline function would build it in every file.
template <class Arch>
const Registry& builtin_ops() {
  static constexpr CoreCode core = make_core_code<Arch>(EveryType{});
#define WEFT_DETAIL_CODE(Op, arity) &op_code<prim::Op, arity, Arch>,
#define WEFT_DETAIL_PUBLIC_CODE(function, Op, arity) WEFT_DETAIL_CODE(Op, arity)
  static const Registry registry{&core,
                                 {{WEFT_DETAIL_CATALOGUE(WEFT_DETAIL_PUBLIC_CODE) WEFT_DETAIL_INTERNAL_OPS(
                                     WEFT_DETAIL_CODE) WEFT_DETAIL_ROUTINES(WEFT_DETAIL_CODE)}}};
#undef WEFT_DETAIL_PUBLIC_CODE
#undef WEFT_DETAIL_CODE
  return registry;
}

// Without weft::prebuilt, a program with sessions in several files defines WEFT_EXTERN_OPS in all of them, and
// WEFT_DEFINE_OPS in one.
#if defined(WEFT_DETAIL_EXTERN_OPS)
WEFT_DETAIL_EXTERN_OPS template const Registry& builtin_ops<simd::Native>();
#elif defined(WEFT_DEFINE_OPS)
template const Registry& builtin_ops<simd::Native>();
#elif defined(WEFT_EXTERN_OPS)
extern template const Registry& builtin_ops<simd::Native>();
#endif

}  // namespace weft::detail
