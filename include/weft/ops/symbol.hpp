// Typed handles to the nodes of a graph that is being traced.
#pragma once

#include <complex>  // which xsimd reads in any case
#include <cstdint>
#include <type_traits>

#include "weft/graph/build/numbers.hpp"
#include "weft/graph/primitives/complex.hpp"
#include "weft/ops/refused.hpp"
#include "weft/tensor/concepts.hpp"
#include "weft/tensor/layout.hpp"

namespace weft {
namespace detail {

template <OneOf<float, double> Part>
inline constexpr bool is_complex_type<std::complex<Part>> = true;
template <>
struct TypeOfImpl<DType::c64> : std::type_identity<std::complex<float>> {};
template <>
struct TypeOfImpl<DType::c128> : std::type_identity<std::complex<double>> {};

template <Element N>
struct Number;

WEFT_DETAIL_REFUSAL(SymbolAsCondition,
                    "a symbol has no value while its function is traced, so it cannot steer a C++ if, while or ?:. "
                    "Use weft::cond or weft::while_loop, or weft::where for each element.");
WEFT_DETAIL_REFUSAL(SymbolHasNoValue,
                    "a symbol has no value while its function is traced, so item() cannot work. A symbol of rank 0 "
                    "serves as a number.");
WEFT_DETAIL_REFUSAL(SymbolInCmath,
                    "<cmath> takes only numbers, and a symbol has no value while its function is traced. Write "
                    "weft::cos(x) for std::cos(x), and so on.");
WEFT_DETAIL_REFUSAL(SymbolWrittenTo,
                    "a symbol has no memory, so nothing can be written into it or through x[i] or a slice. Make a new "
                    "value: x = weft::update_slice(x, y, weft::at(i)), or for all of it, x = y.");
WEFT_DETAIL_REFUSAL(SymbolKeepsItsType,
                    "a C++ variable keeps its type (first), so this value (second) needs a new variable. To start "
                    "from a constant, write zeros_like(x) or full_like(x, value).");

/// ops/subscript.hpp defines `x[i]` and `x(i, j)`.
template <class X>
struct Subscript;

/// `x` with the static extents of `dims`, which a run-time check confirms where the graph cannot.
constexpr Value expect_dims(Value x, const Dims& dims, const char* operation) {
  Sizes& sizes = living_builder(x).graph.sizes;
  Extents shape = x.shape();
  for (int axis = 0; axis < dims.rank; ++axis)
    if (dims[axis] != dyn) shape[axis] = sizes.constant(dims[axis]);
  return expect_shape(x, shape, operation);
}

}  // namespace detail

/// What a function receives, in place of each tensor, while `compile` traces it. Copies are free and name one node.
template <Element T, Index... Extents>
  requires detail::ValidExtents<Extents...>
struct Symbol {
  using value_type = T;
  using shape_type = detail::Shape<Extents...>;
  static constexpr int rank = sizeof...(Extents);

  detail::Value detail_value;

  constexpr explicit Symbol(detail::Value value) : detail_value(value) {}
  Symbol(const Symbol&) = default;
  Symbol& operator=(const Symbol&) & = default;
  constexpr ~Symbol() = default;

  /// Converts where each extent is equal or `dyn`. From `dyn` to static, it records a check.
  template <Index... Others>
    requires(detail::compatible(shape_type::dims, detail::Shape<Others...>::dims))
  constexpr Symbol(const Symbol<T, Others...>& other)
      : detail_value(detail::expect_dims(other.detail_value, shape_type::dims, "Symbol")) {}

  /// The length of an axis, as a number within the graph. A negative axis counts from the end.
  template <class N = Index>
  [[nodiscard]] constexpr detail::Number<N> extent(int axis) const {
    detail::Builder& builder = detail::living_builder(detail_value);
    return detail::Number<N>(builder.value_of(detail_value.shape()[detail::checked_axis("extent", axis, rank)]));
  }
  /// The number of elements, likewise.
  template <class N = Index>
  [[nodiscard]] constexpr detail::Number<N> size() const {
    detail::Builder& builder = detail::living_builder(detail_value);
    return detail::Number<N>(builder.value_of(builder.graph.sizes.product(detail_value.shape())));
  }

  /// Row `index`, or an element of a vector. A negative index counts from the end, and one out of range is an error.
  constexpr auto operator[](const auto& index) const { return detail::Subscript<Symbol>::leading(*this, index); }
  /// One element, likewise.
  constexpr auto operator()(const auto&... indices) const {
    return detail::Subscript<Symbol>::element(*this, indices...);
  }

  // The rest are likely mistakes, which C++ alone would answer with a cascade of errors.
  template <class Self = Symbol>
  constexpr explicit operator bool() const {
    return detail::refused<detail::SymbolAsCondition<Self>>(false);
  }
  template <class X>
    requires(!std::is_convertible_v<const X&, Symbol> || detail::WasRefused<X>)
  constexpr Symbol& operator=(const X& /*other*/) & {
    detail::refuse<detail::SymbolKeepsItsType<Symbol, X>>();
    return *this;
  }
  template <class X>
  constexpr Symbol& operator=(const X& /*other*/) && {
    detail::refuse<detail::SymbolWrittenTo<Symbol, X>>();
    return *this;
  }
  [[nodiscard]] constexpr auto item() const { return detail::refused<detail::SymbolHasNoValue<Symbol>>(); }
  template <class Real>
    requires detail::selects_cmath_overload<Real>
#if defined(__clang__)
  // Clang cannot evaluate <cmath> while it traces, so a stand-in would cause a second error.
  operator Real() const = delete;  // <cmath> takes only numbers: write weft::cos(x) for std::cos(x), and so on
#else
  constexpr operator Real() const {
    return detail::refused<detail::SymbolInCmath<Symbol>>(Real{1});
  }
#endif
};

namespace detail {

/// A C++ number within a graph. It takes the element type of whatever tensor it meets.
template <Element N>
struct Number : Symbol<N> {
  using Symbol<N>::Symbol;
  static constexpr bool is_number = true;
};

template <class X>
concept Symbolic = requires(std::remove_cvref_t<X> x) { x.detail_value; };
/// An `AnySymbol` or an `AnyRankSymbol`, which session/ defines.
template <class X>
concept Untyped = requires(std::remove_cvref_t<X> x) { x.detail_node; };
template <class X>
concept Weak = std::remove_cvref_t<X>::is_number;

/// A plain C++ number.
template <class X>
concept Scalar = std::is_arithmetic_v<std::remove_cvref_t<X>> || OneOf<std::remove_cvref_t<X>, half, bfloat16> ||
                 Complex<std::remove_cvref_t<X>>;

/// The element type that stands for a C++ number type, such as `long long`.
template <class N>
using NumberType =
    std::conditional_t<Element<N>, N,
                       std::conditional_t<std::is_floating_point_v<N>, double,
                                          std::conditional_t<std::is_signed_v<N>, std::int64_t, std::uint64_t>>>;

template <Element N>
constexpr Value constant_of(Builder& builder, N number) {
  if constexpr (Complex<N>) {
    const Value re = constant_of(builder, number.real());
    return from_parts(re, constant_of(builder, number.imag()));
  } else {
    return builder.constant(dtype_of<N>, to_bits(number));
  }
}

template <class T, Dims D>
using SymbolOf = WithDims<Symbol, T, D>;

/// A reference, since nvcc cannot always read a copy in a constant expression.
template <class X>
inline constexpr const Dims& dims_in = X::shape_type::dims;

/// The node of a symbol, typed or not.
template <class X>
constexpr auto& node_of(X& x) {
  if constexpr (Untyped<X>)
    return x.detail_node;
  else
    return x.detail_value;
}

/// What an operation returns after a refusal, so that tracing can go on without further errors.
template <class T, Dims D>
constexpr SymbolOf<T, D> stand_in(Builder& builder) {
  Extents shape;
  for (const Index extent : D) shape.push_back(builder.graph.sizes.constant(extent == dyn ? 1 : extent));
  return SymbolOf<T, D>(builder.constant(dtype_of<T>, 0, shape));
}

WEFT_DETAIL_REFUSAL(
    NeedsTypedSymbol,
    "loops, branches, vmap, derivatives other than grad, and some layers take only symbols whose type and rank "
    "are static. Convert with x.as<...>().");

template <class X>
constexpr auto refuse_untyped(Builder& builder) {
  refuse<NeedsTypedSymbol<X>>();
  return stand_in<float, Dims{}>(builder);
}

/// The node of a symbol of type `T`, or of a number converted to it.
template <class T, class X>
constexpr Value value_as(const X& x) {
  if constexpr (Weak<X>)
    return convert_number(x.detail_value, dtype_of<T>);
  else
    return x.detail_value;
}

/// The size that a rank-0 integer symbol stands for.
template <class X>
constexpr Size size_in(const X& x) {
  return size_of(x.detail_value);
}

}  // namespace detail
}  // namespace weft
