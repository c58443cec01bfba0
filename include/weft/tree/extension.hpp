// Makes a user's struct of tensors into a tree, through Boost.Hana's reflection.
#pragma once

#include <boost/hana/accessors.hpp>
#include <boost/hana/pair.hpp>
#include <boost/hana/string.hpp>
#include <boost/hana/tuple.hpp>
#include <cstddef>
#include <iosfwd>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/base/fixed_string.hpp"
#include "weft/tensor/snapshot.hpp"
#include "weft/tree/traverse.hpp"

/// Makes a struct work wherever a tensor does. It goes in the public part of a struct template that has one type
/// parameter for each field, and lists the fields in order:
///
///     template <class Values, class Mask>
///     struct Masked {
///       Values values;
///       Mask mask;
///       WEFT_EXTENSION_TYPE(Masked, "example.Masked", values, mask);
///     };
///
/// The string names the type in files. The struct stays an aggregate, and converts to any instance of its template
/// whose fields its own convert to, so a lazy value can be assigned to a stored one.
#define WEFT_EXTENSION_TYPE(Name, saved_name, ...)                                                          \
  struct hana_accessors_impl {                                                                              \
    template <class WeftSelf = Name>                                                                        \
    static constexpr auto apply() {                                                                         \
      static_assert(                                                                                        \
          requires(WeftSelf weft_self) { WeftSelf{WEFT_DETAIL_EACH(WEFT_DETAIL_DESIGNATE, __VA_ARGS__)}; }, \
          "weft: WEFT_EXTENSION_TYPE: the struct must be an aggregate, with its fields listed in order.");  \
      return ::boost::hana::make_tuple(WEFT_DETAIL_EACH(WEFT_DETAIL_ACCESSOR, __VA_ARGS__));                \
    }                                                                                                       \
  };                                                                                                        \
  template <class... WeftFields>                                                                            \
    requires ::weft::detail::tree::ConvertibleTo<Name, Name<WeftFields...>>                                 \
  constexpr operator Name<WeftFields...>() const& {                                                         \
    return ::weft::detail::tree::convert<Name<WeftFields...>>(*this);                                       \
  }                                                                                                         \
  template <class... WeftFields>                                                                            \
    requires ::weft::detail::tree::ConvertibleTo<Name, Name<WeftFields...>>                                 \
  constexpr operator Name<WeftFields...>()&& {                                                              \
    return ::weft::detail::tree::convert<Name<WeftFields...>>(::std::move(*this));                          \
  }                                                                                                         \
  [[maybe_unused]] static constexpr ::weft::detail::ExtensionNames detail_weft_names { #Name, saved_name }

#define WEFT_DETAIL_DESIGNATE(field) .field = ::std::move(weft_self.field)
#define WEFT_DETAIL_ACCESSOR(field) ::weft::detail::accessor<#field, &WeftSelf::field>()

// `macro(a), macro(b), ...`. Each rescan expands one more argument, and there are enough for 64.
#define WEFT_DETAIL_EACH(macro, ...) WEFT_DETAIL_RESCAN(WEFT_DETAIL_EACH_STEP(macro, __VA_ARGS__))
#define WEFT_DETAIL_EACH_STEP(macro, first, ...) \
  macro(first) __VA_OPT__(, WEFT_DETAIL_EACH_NEXT WEFT_DETAIL_PARENS(macro, __VA_ARGS__))
#define WEFT_DETAIL_EACH_NEXT() WEFT_DETAIL_EACH_STEP
#define WEFT_DETAIL_PARENS ()
#define WEFT_DETAIL_RESCAN(...) WEFT_DETAIL_RESCAN_16(WEFT_DETAIL_RESCAN_16(WEFT_DETAIL_RESCAN_16(__VA_ARGS__)))
#define WEFT_DETAIL_RESCAN_16(...) \
  WEFT_DETAIL_RESCAN_4(WEFT_DETAIL_RESCAN_4(WEFT_DETAIL_RESCAN_4(WEFT_DETAIL_RESCAN_4(__VA_ARGS__))))
#define WEFT_DETAIL_RESCAN_4(...) \
  WEFT_DETAIL_RESCAN_1(WEFT_DETAIL_RESCAN_1(WEFT_DETAIL_RESCAN_1(WEFT_DETAIL_RESCAN_1(__VA_ARGS__))))
#define WEFT_DETAIL_RESCAN_1(...) __VA_ARGS__

namespace weft {

/// A struct that uses `WEFT_EXTENSION_TYPE`.
template <class T>
concept ExtensionType = requires { std::remove_cvref_t<T>::detail_weft_names; };

namespace detail {

struct ExtensionNames {
  std::string_view printed;
  std::string_view saved;
};

template <FixedString Name, auto Member>
struct Field {
  static constexpr std::string_view name = Name.view();

  template <class X>
  constexpr auto&& operator()(X&& x) const {
    return std::forward<X>(x).*Member;
  }
};

/// A key and a getter, which is how Hana describes a member of a Struct.
template <FixedString Name, auto Member>
constexpr auto accessor() {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return boost::hana::make_pair(boost::hana::string_c<Name.text[I]...>, Field<Name, Member>{});
  }(std::make_index_sequence<Name.view().size()>{});
}

template <template <class...> class Template>
struct ExtensionKind {};

template <template <class...> class Template, class... Fields>
  requires requires { typename Template<Fields...>::hana_accessors_impl; }
struct Structure<Template<Fields...>> {
  using Kind = ExtensionKind<Template>;
  static constexpr std::size_t size = sizeof...(Fields);
  template <std::size_t I>
  using Child = std::tuple_element_t<I, std::tuple<Fields...>>;
  template <class... Children>
  using With = Template<Children...>;

  template <std::size_t I>
  static constexpr auto field() {
    using Self = Template<Fields...>;
    constexpr auto accessors = boost::hana::accessors<Self>();
    static_assert(decltype(boost::hana::length(accessors))::value == size,
                  "weft: WEFT_EXTENSION_TYPE: the struct needs one type parameter for each field.");
    constexpr auto getter = boost::hana::second(boost::hana::at_c<I>(accessors));
    static_assert(std::is_same_v<decltype(getter(std::declval<Self&>())), Child<I>&>,
                  "weft: WEFT_EXTENSION_TYPE: each field's type must be the type parameter in the same position.");
    return getter;
  }

  template <std::size_t I>
  static constexpr std::string_view name = decltype(field<I>())::name;

  template <std::size_t I, class X>
  static constexpr auto&& get(X&& x) {
    return decltype(field<I>()){}(std::forward<X>(x));
  }
};

/// The position of a field, or the number of fields if there is none of that name.
template <class X>
constexpr std::size_t field_position(std::string_view name) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    std::size_t position = 0;
    static_cast<void>(((Structure<X>::template name<I> != name && ++position > 0) && ...));
    return position;
  }(tree::Positions<X>{});
}

template <class X, FixedString Name>
concept HasField = (field_position<X>(Name.view()) < Structure<X>::size);

template <class X>
struct IsAtHand : std::bool_constant<Stored<X> || Element<X> || std::is_arithmetic_v<X>> {};
template <class X>
struct IsNotLazy : std::bool_constant<!Lazy<X>> {};

/// Calls `validate()` on every extension value in a tree that has one, inner values first. It leaves out a value that
/// holds an expression, a symbol or a spec, since that has no elements to look at.
template <class X>
constexpr void validate(const X& x) {
  if constexpr (tree::Node<X>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (detail::validate(tree::child<I>(x)), ...);
    }(tree::Positions<X>{});
    if constexpr (requires {
                    requires tree::every_leaf<IsAtHand, X>;
                    x.validate();
                  }) {
      if (!std::is_constant_evaluated()) x.validate();
    } else {
      static_assert(
          !tree::every_leaf<IsAtHand, X> || !requires(X& changeable) { changeable.validate(); },
          "weft: validate() must be a const member, or it would never run.");
    }
  }
}

template <class X, class... Fields>
constexpr auto with_fields(Fields&&... fields) {
  return typename Structure<X>::template With<std::remove_cvref_t<Fields>...>{std::forward<Fields>(fields)...};
}

template <class Stream, class X>
void print_children(Stream& out, const X& x) {
  const auto print = [&](bool first, std::string_view name, const auto& child) {
    out << (first ? "" : ", ") << name << (name.empty() ? "" : "=");
    if constexpr (tree::Node<decltype(child)> && !requires { out << child; }) {
      detail::print_children(out, child);
    } else {
      out << child;
    }
  };
  out << '(';
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (print(I == 0, Structure<X>::template name<I>, tree::child<I>(x)), ...);
  }(tree::Positions<X>{});
  out << ')';
}

}  // namespace detail

/// Prints `Name(field=value, ...)`. A type's own `operator<<` takes precedence.
template <class Traits, ExtensionType X>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const X& x) {
  out << X::detail_weft_names.printed;
  detail::print_children(out, x);
  return out;
}

/// A value of the same struct template as `like`, with the given fields. If one of them is an expression, the value is
/// lazy as a whole, and keeps its tensors as an expression does, without copying them.
template <ExtensionType X, class... Fields>
  requires(sizeof...(Fields) == detail::Structure<X>::size)
[[nodiscard]] constexpr auto rebuild(const X& /*like*/, Fields&&... fields) {
  if constexpr ((detail::tree::every_leaf<detail::IsNotLazy, Fields> && ...)) {
    return detail::with_fields<X>(std::forward<Fields>(fields)...);
  } else {
    return detail::with_fields<X>(detail::keep(std::forward<Fields>(fields))...);
  }
}

/// A copy of `x` with another value, of any type, in one field: `replace<"values">(x, v)`.
template <detail::FixedString Name, ExtensionType X, class Value>
  requires detail::HasField<X, Name>
[[nodiscard]] constexpr auto replace(const X& x, Value&& value) {
  constexpr std::size_t position = detail::field_position<X>(Name.view());
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    // NOLINTBEGIN(bugprone-use-after-move): only one position takes the value.
    return detail::with_fields<X>(std::get<std::size_t{I == position}>(
        std::forward_as_tuple(detail::tree::child<I>(x), std::forward<Value>(value)))...);
    // NOLINTEND(bugprone-use-after-move)
  }(detail::tree::Positions<X>{});
}

}  // namespace weft
