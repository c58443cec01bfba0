// What a call does about the holds that its arguments have on tensors.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "weft/ops/expr.hpp"
#include "weft/tensor/snapshot.hpp"
#include "weft/tree/traverse.hpp"

namespace weft::detail {

/// How many holds a tree of tensors and expressions has.
template <class X>
inline constexpr std::size_t hold_count = Held<X> ? 1 : 0;
template <class TensorType>
inline constexpr std::size_t hold_count<Lent<TensorType>> = hold_count<Kept<TensorType>>;
template <class Op, class... X>
inline constexpr std::size_t hold_count<Expr<Op, X...>> = (hold_count<X> + ... + 0);
template <tree::Node X>
inline constexpr std::size_t hold_count<X> = []<std::size_t... I>(std::index_sequence<I...>) {
  return (hold_count<tree::Child<I, X>> + ... + 0);
}(tree::Positions<X>{});

template <class X, class F>
WEFT_DETAIL_INLINE void for_each_hold(X& x, const F& f);

template <class F>
struct ForEachHold {
  const F& f;
  template <class X>
  WEFT_DETAIL_INLINE void operator()(X& x) const {
    detail::for_each_hold(x, f);
  }
};

template <class X, class F>
WEFT_DETAIL_INLINE void for_each_hold([[maybe_unused]] X& x, [[maybe_unused]] const F& f) {
  if constexpr (hold_count<std::remove_const_t<X>> == 0)
    return;
  else if constexpr (Held<X>)
    f(x.detail_hold);
  else if constexpr (is_lent<std::remove_const_t<X>>)
    x.old_values() == nullptr ? void() : f(x.old_values()->detail_hold);
  else if constexpr (Lazy<X>)
    detail::for_each_operand(x, ForEachHold<F>{f});
  else
    tree::for_each(ForEachHold<F>{f}, x);
}

template <class X>
concept Writable = Stored<X> && !std::is_const_v<std::remove_pointer_t<decltype(std::declval<X&>().data())>>;

/// Returns whether anything holds old elements of the target.
template <Writable X>
WEFT_DETAIL_INLINE bool prepare_write([[maybe_unused]] X& target) {
  if constexpr (is_tensor<X> && !Held<Kept<X>>) {
    return false;
  } else {
    target.detail_header()->prepare_write();
    return target.detail_header()->has_copies();
  }
}

struct YieldTo {
  const BufferHeader* target;
  void operator()(Hold& hold) const { hold.yield_to(target); }
  void operator()(const Hold& /*hold*/) const {}
};

/// In `x = x + 1`, nothing reads the expression afterwards, so it needs no copy of `x`. The engine sees the overlap.
template <class Targets, class X>
WEFT_DETAIL_INLINE void yield_temporaries([[maybe_unused]] Targets& targets, [[maybe_unused]] X&& argument) {
  if constexpr (!std::is_same_v<X, std::remove_cvref_t<X>> || hold_count<std::remove_cvref_t<X>> == 0) {
  } else if constexpr (tree::Node<Targets>) {
    tree::for_each([&](auto& target) { detail::yield_temporaries(target, std::forward<X>(argument)); }, targets);
  } else if constexpr (tree::Node<X>) {
    // A tuple of references is a temporary, but what it refers to is not.
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (detail::yield_temporaries(targets, tree::child<I>(std::forward<X>(argument))), ...);
    }(tree::Positions<X>{});
  } else if constexpr (Writable<Targets>) {
    detail::for_each_hold(argument, YieldTo{targets.detail_header()});
  }
}

template <class Targets, std::size_t... I>
WEFT_DETAIL_INLINE bool prepare_writes([[maybe_unused]] const Targets& targets, std::index_sequence<I...> /*all*/) {
  return (0 + ... + int{detail::prepare_write(std::get<I>(targets))}) > 0;
}

/// While it lasts, a thread that writes to a tensor which the values hold waits.
template <std::size_t Count>
class ReadLocks {
 public:
  template <class... X>
  WEFT_DETAIL_INLINE explicit ReadLocks(const X&... values) {
    ReadLock* next = locks_;
    (detail::for_each_hold(values, Take{&next}), ...);
  }

 private:
  struct Take {
    ReadLock** next;
    WEFT_DETAIL_INLINE void operator()(const Hold& hold) const { (*next)++->take(hold); }
  };

  ReadLock locks_[Count];
};

template <>
class ReadLocks<0> {
 public:
  explicit ReadLocks(const auto&... /*values*/) {}
};

template <class... X>
ReadLocks(const X&...) -> ReadLocks<(hold_count<X> + ... + 0)>;

}  // namespace weft::detail
