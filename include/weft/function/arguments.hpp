// Hands a call's arguments to the engine: their addresses, their extents and their strides.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#include "weft/function/source.hpp"
#include "weft/unrolled/executor.hpp"

namespace weft::detail {

/// The bytes between the lowest and the highest element of a tensor.
struct Footprint {
  std::uintptr_t begin, end;
  /// For dense memory, its element's size. Two equal footprints with one then have the same elements in the same order.
  int dense_element;

  template <Stored X>
  WEFT_DETAIL_INLINE static Footprint of(const X& x) {
    constexpr Index bytes = sizeof(typename X::value_type);
    const auto origin = reinterpret_cast<std::uintptr_t>(address_of(x));
    if constexpr (Dense<X>) {
      return {origin, origin + static_cast<std::uintptr_t>(x.size() * bytes), static_cast<int>(bytes)};
    } else {
      if (x.size() == 0) return {};
      Footprint footprint{origin, origin + bytes, 0};
      for (int axis = 0; axis < X::rank; ++axis) {
        const Index reach = (x.extent(axis) - 1) * x.stride(axis) * bytes;
        (reach < 0 ? footprint.begin : footprint.end) += static_cast<std::uintptr_t>(reach);
      }
      return footprint;
    }
  }

  [[nodiscard]] bool overlaps(const Footprint& other) const {
    return begin < other.end && other.begin < end && begin < end && other.begin < other.end;
  }
  [[nodiscard]] bool coincides(const Footprint& other) const {
    return begin == other.begin && end == other.end && dense_element == other.dense_element && dense_element != 0;
  }
};

/// The slot of each input size, in the order in which tracing asked for them.
template <int Capacity>
struct InputSlots {
  int at[Capacity + 1U]{};

  constexpr explicit InputSlots(const Sizes& sizes) {
    int count = 0;
    for (const SizeExpr& size : sizes.exprs)
      if (size.kind == SizeKind::input) at[count++] = static_cast<int>(size.value);
  }
};

inline namespace WEFT_DETAIL_ARCH {

/// One call of a plan, from the moment that its arguments are known. They must outlive it.
template <class Source>
class Call {
 public:
  static constexpr const auto& plan = plan_of<Source>;
  static constexpr int parameters = plan.graph.parameters;

  Executor<Source> executor;
  const void* addresses[parameters + 1U];
  Footprint footprints[parameters + 1U];

  WEFT_DETAIL_INLINE explicit Call(Scratch scratch = {}) : executor(scratch) {}  // NOLINT(*-member-init): `bind` does

  /// Takes the arguments, in the forms that the plan was traced for. A spec gives only its extents.
  template <class... Forms, class... X>
  WEFT_DETAIL_INLINE void bind(const X&... arguments) {
    Next next;
    (bind_one<Forms>(arguments, next), ...);
    inputs_ = next.input;
  }

  /// For each strided result in turn.
  WEFT_DETAIL_INLINE void give_strides(const Dims& strides) {
    for (const Index stride : strides) executor.slots[input_slots.at[inputs_++]] = stride;
  }

  /// Follows `bind`, and runs the checks that the arguments' shapes settle.
  WEFT_DETAIL_INLINE void enter() { executor.enter(addresses); }

 private:
  /// A local, unlike a member, folds into constants.
  struct Next {
    int parameter = 0, input = 0;
  };

  static constexpr InputSlots<plan.graph.sizes.slots> input_slots{plan.graph.sizes};

  WEFT_DETAIL_INLINE void give(Index value, Next& next) { executor.slots[input_slots.at[next.input++]] = value; }

  template <class Form, class X>
  WEFT_DETAIL_INLINE void bind_one(const X& x, Next& next) {
    if constexpr (tree::Node<Form>) {
      bind_children<Form>(x, next, tree::Positions<Form>{});
    } else if constexpr (Lazy<X>) {
      bind_operands(x.detail_operands, next);
    } else if constexpr (is_lent<X>) {
      if (const auto* const old = x.old_values())
        bind_one<Form>(*old, next);
      else
        bind_one<Form>(std::as_const(*x.tensor()), next);
    } else {
      const int number = next.parameter++;
      addresses[number] = nullptr;
      footprints[number] = {};
      if constexpr (Scalar<X>) {
        const auto value = static_cast<typename SymbolFor<Form>::value_type>(x);
        addresses[number] = std::memcpy(&numbers_[number], &value, sizeof value);
      } else if constexpr (!Scalar<Form>) {
        bind_shape<Form>(x, next, Upto<Form::rank>{});
      }
      if constexpr (Stored<X>) {
        addresses[number] = address_of(x);
        footprints[number] = Footprint::of(x);
      }
    }
  }

  template <class Form, class X, std::size_t... I>
  WEFT_DETAIL_INLINE void bind_children([[maybe_unused]] const X& x, [[maybe_unused]] Next& next,
                                        std::index_sequence<I...> /*positions*/) {
    (bind_one<tree::Child<I, Form>>(tree::child<I>(x), next), ...);
  }

  template <std::size_t... I, class... X>
  WEFT_DETAIL_INLINE void bind_operands([[maybe_unused]] const ExprOperands<std::index_sequence<I...>, X...>& operands,
                                        [[maybe_unused]] Next& next) {
    (bind_one<LeafForm<X>>(static_cast<const ExprOperand<I, X>&>(operands).operand, next), ...);
  }

  template <class Form, class X, int... Axis>
  WEFT_DETAIL_INLINE void bind_shape([[maybe_unused]] const X& x, [[maybe_unused]] Next& next,
                                     std::integer_sequence<int, Axis...> /*axes*/) {
    if constexpr (Stored<X>)
      ((dims_in<Form>.at[Axis] == dyn ? give(x.extent(Axis), next) : void()), ...);
    else
      ((dims_in<Form>.at[Axis] == dyn ? give(dims_in<X>.at[Axis], next) : void()), ...);
    if constexpr (Stored<X> && !Dense<X>) (give(x.stride(Axis), next), ...);
  }

  std::uint64_t numbers_[parameters + 1U][2];  // room for a complex one
  int inputs_ = 0;
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
