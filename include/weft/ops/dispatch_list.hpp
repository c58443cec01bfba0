// Routes `stack` and `concat` of a run-time list of extension values to that type's handler.
#pragma once

#include <iterator>
#include <utility>

#include "weft/ops/join_list.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(NoListHandler,
                    "stack or concat of a range has no handler for this extension type. Specialise weft::Dispatch for "
                    "the type, with list(op, range).");

template <class List>
concept ExtensionList =
    !OperandTuple<List> && std::forward_iterator<decltype(std::ranges::begin(std::declval<List&>()))> &&
    ExtensionType<ListElement<List>>;

/// The `op` of a `list` handler. It takes a range of tensors, of symbols, or of extension values.
template <class Op, int Axis, bool IsNew>
struct JoinRange : Op {
  template <TensorList List>
  constexpr auto operator()(List&& list) const {
    return detail::join_list<Op, Axis, IsNew>(list);
  }

  template <ExtensionList List>
  constexpr auto operator()(List&& list) const {
    using Handlers = Dispatch<ListElement<List>>;
    if (std::ranges::begin(list) == std::ranges::end(list)) Joint{Axis, IsNew}.refuse_empty_list();
    for (const auto& element : list) detail::validate(element);
    if constexpr (requires { Handlers::list(*this, list); })
      return Handlers::list(*this, list);
    else
      return detail::refused<NoListHandler<Op, Handlers>>(*std::ranges::begin(list));
  }
};

}  // namespace detail

/// Stacks a list of extension values, which must not be empty, through the handler `list` of their `Dispatch`.
template <int Axis = 0, detail::ExtensionList List>
constexpr auto stack(List&& list) {
  return detail::JoinRange<op::Stack<Axis>, Axis, true>{}(list);
}

/// Concatenates a list of extension values, which must not be empty, through the handler `list` of their `Dispatch`.
template <int Axis = 0, detail::ExtensionList List>
constexpr auto concat(List&& list) {
  return detail::JoinRange<op::Concat<Axis>, Axis, false>{}(list);
}

}  // namespace weft
