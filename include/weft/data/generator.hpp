// Makes a dataset of what a user's function yields, and checks that against a spec.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/data/dataset.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(NotAGenerator,
                    "from_generator: the function must return a std::optional of the next element, a function that "
                    "does, or a range of all the elements.");
WEFT_DETAIL_REFUSAL(ElementUnlikeSpec,
                    "from_generator: an element (first) does not fit the spec (second): its structure, element type "
                    "or shape differs (-1 is dyn).");

template <class X, class>
struct IsRanked : std::bool_constant<Ranked<X> && !HasData<X>> {};

/// A tree of specs, each with a rank.
template <class S>
concept ElementSpec = tree::all_leaves<IsRanked, S, S>();

/// As elsewhere, a C++ number takes the tensor's type, but a floating one never becomes an integer.
template <class X, class Target>
constexpr bool may_become() {
  using T = typename Target::value_type;
  if constexpr (Scalar<X>)
    return Target::rank == 0 &&
           (Floating<T> || (std::is_integral_v<X> && (!std::is_same_v<T, bool> || std::is_same_v<X, T>)));
  else if constexpr (HasData<X>)
    return std::is_same_v<typename X::value_type, T> && compatible(dims_in<X>, dims_in<Target>);
  else
    return false;
}
template <class X, class Target>
struct MayBecome : std::bool_constant<may_become<X, Target>()> {};

/// Element `position`, or the part of it at `path`, in the type that the spec gives it. It moves the tensors of `x`.
template <class E, class X>
E conformed(X& x, Index position, const tree::Path& path) {
  if constexpr (tree::Node<E>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return E{detail::conformed<tree::Child<I, E>>(tree::child<I>(x), position,
                                                    {&path, Structure<E>::template name<I>, I})...};
    }(tree::Positions<E>{});
  } else if constexpr (!std::is_same_v<typename X::value_type, typename E::value_type>) {
    using T = typename E::value_type;
    if constexpr (std::is_integral_v<T>)
      if (!std::in_range<T>(+x.item()))
        fail("from_generator: " + path.text("element " + std::to_string(position)) + " is " + std::to_string(x.item()) +
             ", which " + name_of(dtype_of<T>) + " cannot hold");
    return E(static_cast<T>(x.item()));
  } else {
    if (!compatible(dims_of(x), dims_in<E>))
      fail("from_generator: " + path.text("element " + std::to_string(position)) + " has shape " +
           shape_text(dims_of(x)) + ", but the spec says " + shape_text(dims_in<E>, true));
    return std::move(x);
  }
}

template <class X>
inline constexpr bool is_optional = false;
template <class X>
inline constexpr bool is_optional<std::optional<X>> = true;

/// A function that gives the next element, or nothing.
template <class F>
concept Yields = std::invocable<F&> && is_optional<std::invoke_result_t<F&>>;

/// Yields the elements of the range that a function returns. It must stay where it is, as the range may point into it.
template <class F>
class RangeReader {
  using Range = std::invoke_result_t<F&>;

 public:
  explicit RangeReader(F& make) : range_(make()) {}

  auto operator()() {
    // Stepping only now computes no element that the reader has not asked for.
    if (position_)
      ++*position_;
    else
      position_.emplace(std::ranges::begin(range_));
    using Item = std::optional<std::ranges::range_value_t<Range>>;
    return *position_ == std::ranges::end(range_) ? Item() : Item(std::in_place, **position_);
  }

 private:
  Range range_;
  std::optional<std::ranges::iterator_t<Range>> position_;
};

/// One pass's copy of the user's function, and what yields the elements: that function, or what it returns.
template <class F>
struct Generation {
  explicit Generation(F copy) : function(std::move(copy)), next(start(function)) {}

  static decltype(auto) start(F& f) {
    if constexpr (Yields<F>)
      return (f);
    else if constexpr (Yields<std::invoke_result_t<F&>>)
      return f();
    else
      return RangeReader<F>(f);
  }

  F function;
  decltype(start(std::declval<F&>())) next;
};

template <class F>
using Yielded = typename decltype(std::declval<Generation<F>&>().next())::value_type;

template <class E, class F>
Pass<E> generated(const F& function) {
  using Made = std::invoke_result_t<F&>;
  if constexpr (!Yields<F> && !Yields<Made> && !std::ranges::input_range<Made>) {
    refuse<NotAGenerator<Made>>();
  } else if constexpr (!tree::all_leaves<MayBecome, Yielded<F>, E>()) {
    refuse<ElementUnlikeSpec<Yielded<F>, tree::Map<LeafSpec, E>>>();
  } else {
    return Pass<E>::streamed(
        [generation = std::make_shared<Generation<F>>(function), position = Index{0}]() mutable -> std::optional<E> {
          auto item = generation->next();
          if (!item) return std::nullopt;
          auto given = detail::to_element(std::move(*item));
          E element = detail::conformed<E>(given, position++, {});
          detail::validate(element);
          return element;
        });
  }
  return Pass<E>::indexed(0, nullptr);
}

}  // namespace detail

namespace data {

/// The elements that a function yields, each of which must fit `spec`. Each pass starts from a copy of the function.
/// It returns a `std::optional` of the next element, or a function that does, or a range of all the elements.
template <std::copy_constructible F, detail::ElementSpec S>
  requires std::invocable<F&>
[[nodiscard]] auto from_generator(F generator, const S& /*spec*/) {
  using E = detail::ElementFor<S>;
  return Dataset<E>({{}, [generator = std::move(generator)](const detail::Reading& /*reading*/) {
                       return detail::generated<E>(generator);
                     }});
}

}  // namespace data
}  // namespace weft
