// Matches a call's arguments with an input signature: by position or keyword, and then leaf by leaf.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/function/eval.hpp"
#include "weft/tree/specs.hpp"

namespace weft::detail {

template <class X>
concept IsKeyword = requires { X::keyword; };

template <class X>
inline constexpr std::string_view name_in = [] {
  if constexpr (IsKeyword<X>)
    return X::keyword.view();
  else if constexpr (Named<X>)
    return X::detail_name.view();
  else
    return std::string_view{};
}();

template <class... Specs>
struct Signature {
  static constexpr std::size_t size = sizeof...(Specs);
  static constexpr std::size_t missing = ~std::size_t{0};

  /// Which of the arguments `A` is for parameter `position`.
  template <class... A>
  static constexpr std::size_t source_of(std::size_t position) {
    const std::string_view parameters[]{name_in<Specs>..., {}};
    const std::string_view keywords[]{(IsKeyword<A> ? name_in<A> : std::string_view{})..., {}};
    if (position < sizeof...(A) && keywords[position].empty()) return position;
    if (size == 1 && sizeof...(A) == 1 && parameters[0].empty()) return 0;  // a lone keyword can mean nothing else
    for (std::size_t i = 0; i < sizeof...(A); ++i)
      if (!keywords[i].empty() && keywords[i] == parameters[position]) return i;
    return missing;
  }

  /// Whether the arguments give each parameter exactly one value. One that is all in its type, such as a `Static`, may
  /// be left out.
  template <class... A>
  static constexpr bool is_met_by() {
    const bool needed[]{(tree::leaf_count<Specs> > 0)..., false};
    std::size_t given = 0;
    for (std::size_t position = 0; position < size; ++position) {
      const bool found = source_of<A...>(position) != missing;
      if (!found && needed[position]) return false;
      given += found ? 1 : 0;
    }
    return given == sizeof...(A);
  }
};

template <class X>
constexpr const auto& without_keyword(const X& x) {
  if constexpr (IsKeyword<X>)
    return x.value;
  else
    return x;
}

/// Whether a leaf's type allows it to fit a leaf of a signature. A number fits rank 0 as it would join a tensor.
template <class Wanted, class X>
constexpr bool may_fit() {
  if constexpr (is_variable<Wanted> && !is_variable<X>) {
    return false;
  } else if constexpr (Scalar<Wanted>) {
    if constexpr (Scalar<X> || Weak<X>)
      return can_be<std::conditional_t<Scalar<X>, SymbolFor<X>, X>, Wanted>;
    else if constexpr (Ranked<X>)
      return X::rank == 0 && std::is_same_v<Wanted, typename X::value_type>;
    else
      return false;
  } else {
    using T = typename Wanted::value_type;
    // NOLINTNEXTLINE(modernize-type-traits): only the chosen trait may be instantiated.
    using Given = std::conditional_t<Weak<X> || !Scalar<X>, std::type_identity<X>, SymbolForImpl<X>>::type;
    constexpr bool same_type = can_be<Given, T>;
    if constexpr (Ranked<Wanted> && Ranked<Given>)
      return same_type && compatible(dims_in<Wanted>, dims_in<Given>);
    else
      return same_type && (Ranked<Given> || std::is_same_v<Wanted, X>);
  }
}

template <class Wanted, class X>
struct MayFit : std::false_type {};
template <class Wanted, class X>
  requires requires { typename LeafSpec<X>::value_type; } || Scalar<X> || is_lent<X>
struct MayFit<Wanted, X> : std::bool_constant<may_fit<Wanted, X>()> {};

template <class X>
struct HasKnownRank : std::bool_constant<Ranked<X> || Scalar<X>> {};
template <class... Specs>
inline constexpr bool ranks_are_known = (tree::every_leaf<HasKnownRank, Specs> && ...);

/// The form that a leaf `X` is traced with under a signature's leaf.
template <class Wanted, class X>
constexpr auto form_under() {
  if constexpr (tree::Node<Wanted>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return std::type_identity<typename Structure<Wanted>::template With<
          typename decltype(form_under<tree::Child<I, Wanted>, tree::Child<I, X>>())::type...>>{};
    }(tree::Positions<Wanted>{});
  } else if constexpr (Scalar<Wanted>) {
    return std::type_identity<Wanted>{};
  } else {
    constexpr Dims dims = [] {
      if constexpr (Ranked<Wanted>) return dims_in<Wanted>;
      Dims open;
      if constexpr (Ranked<X>)
        while (open.rank < X::rank) open.push_back(dyn);
      return open;
    }();
    if constexpr (is_variable<X>)
      return std::type_identity<WithDims<VariableSpec, typename Wanted::value_type, dims>>{};
    else if constexpr (has_strides<X>)
      return std::type_identity<WithDims<StridedSpec, typename Wanted::value_type, dims>>{};
    else
      return std::type_identity<WithDims<Spec, typename Wanted::value_type, dims>>{};
  }
}
template <class Wanted, class X>
using FormUnder = typename decltype(form_under<Wanted, X>())::type;

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_argument(const tree::Path& path, std::string_view name,
                                                                   std::size_t position, const Dims& given,
                                                                   const Dims& wanted) {
  fail("call: argument " + path.text(name.empty() ? std::to_string(position) : std::string(name)) + " has shape " +
       shape_text(given) + ", but the signature says " + shape_text(wanted, true));
}

template <class N>
[[noreturn, gnu::cold, gnu::noinline]] void refuse_number(const tree::Path& path, std::string_view name,
                                                          std::size_t position, N given, DType wanted) {
  fail("call: argument " + path.text(name.empty() ? std::to_string(position) : std::string(name)) + " is " +
       std::to_string(given) + ", which the signature's " + name_of(wanted) + " cannot hold");
}

template <class X>
concept WholeNumber = std::is_integral_v<X> && !std::is_same_v<X, bool>;

template <class Wanted, class X>
WEFT_DETAIL_INLINE constexpr void expect_fit(const X& x, const tree::Path& path, std::string_view name,
                                             std::size_t position) {
  if constexpr (tree::Node<Wanted>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (expect_fit<tree::Child<I, Wanted>>(tree::child<I>(x), {&path, Structure<Wanted>::template name<I>, I}, name,
                                          position),
       ...);
    }(tree::Positions<Wanted>{});
  } else if constexpr (Stored<X> && Ranked<Wanted>) {
    if (!compatible(dims_of(x), dims_in<Wanted>)) refuse_argument(path, name, position, dims_of(x), dims_in<Wanted>);
  } else if constexpr (WholeNumber<X>) {
    using T = typename SymbolFor<FormUnder<Wanted, X>>::value_type;
    if constexpr (WholeNumber<T>)
      if (const auto number = static_cast<NumberType<X>>(x); !std::in_range<T>(number))
        refuse_number(path, name, position, number, dtype_of<T>);
  }
}

template <class X>
struct IsComputed : std::bool_constant<!Lazy<X>> {};

/// An argument for a signature, which fixes the graph, so an expression cannot join it and is evaluated first.
template <class Wanted, class X>
decltype(auto) admit(const X& x, std::size_t position) {
  if constexpr (tree::every_leaf<IsComputed, X>) {
    expect_fit<Wanted>(x, {}, name_in<Wanted>, position);
    return x;
  } else {
    auto ready = tree::map(
        []<class Leaf>(const Leaf& leaf) {
          if constexpr (is_variable<Leaf>)
            return leaf;
          else
            return detail::computed(leaf);
        },
        x);
    expect_fit<Wanted>(ready, {}, name_in<Wanted>, position);
    return ready;
  }
}

/// The same within a trace, where the argument becomes symbols of the signature's types.
template <class Wanted, class X>
constexpr auto admit_symbols(Builder& builder, const X& x) {
  if constexpr (tree::Node<Wanted>) {
    return tree::assemble<Wanted>([&]<std::size_t I>(tree::Position<I>) {
      return detail::admit_symbols<tree::Child<I, Wanted>>(builder, tree::child<I>(x));
    });
  } else if constexpr (is_variable<X> && Symbolic<X> && !Scalar<Wanted>) {
    return x;
  } else {
    using Result = Traced<FormUnder<Wanted, X>>;
    return Result(
        expect_dims(value_as<typename Result::value_type>(detail::to_symbol(builder, x)), dims_in<Result>, "call"));
  }
}

}  // namespace weft::detail
