// What the operations in this folder check their operands with.
//
// Each operation is one function in `untyped`, which takes nodes of any type and rank and checks them. It is also the
// only rule for its result's type and shape: ops/typing.hpp finds those by running it on a scratch graph. There a
// mistake does not stop it. It goes on, or returns early with a value that has at least the right element type.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/numbers.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(types_differ, types,
                    "this operation's operands differ in element type. Convert one with weft::cast<T>(x).");
WEFT_DETAIL_MISTAKE(number_does_not_fit, types,
                    "a floating number cannot take an integer tensor's type, nor any number a bool tensor's. Convert "
                    "the tensor with weft::cast<T>(x).");
WEFT_DETAIL_MISTAKE(number_is_complex, types,
                    "a complex number cannot take this tensor's type. Convert the tensor with weft::cast<T>(x).");
WEFT_DETAIL_MISTAKE(type_not_accepted, types,
                    "this operation does not take this element type. Convert with weft::cast<T>(x).");
WEFT_DETAIL_MISTAKE(not_integers, types, "indices must be integers. Convert them with weft::cast<T>(x).");
WEFT_DETAIL_MISTAKE(not_one_number, shapes, "an extent, a bound, a count or a margin's value must have rank 0.");
WEFT_DETAIL_MISTAKE(axis_out_of_range, axis, "the axis is out of range for the operand's rank.");
WEFT_DETAIL_MISTAKE(axis_repeated, axis, "an axis is named twice.");
WEFT_DETAIL_MISTAKE(rank_too_high, shapes, "the result would have more than 8 axes.");
WEFT_DETAIL_MISTAKE(bad_setting, settings, "a setting is out of range, or there are too many or too few.");

/// A list that a call borrows. Unlike `std::span`, it can be written in braces.
template <class T>
struct Items {
  const T* first = nullptr;
  int count = 0;

  constexpr Items() = default;
  constexpr Items(std::initializer_list<T> items) : Items(items.begin(), static_cast<int>(items.size())) {}
  constexpr Items(const Vector<T>& items) : first(items.begin()), count(items.size()) {}
  constexpr explicit Items(const T* items, int size) : first(items), count(size) {}

  constexpr const T& operator[](int i) const { return first[i]; }
  [[nodiscard]] constexpr const T* begin() const { return first; }
  [[nodiscard]] constexpr const T* end() const { return first + count; }
};

using Arguments = Items<Argument>;
/// A negative axis counts from the end.
using AxisList = Items<int>;

/// Checks one call. Its errors begin with the operation's name, and show the operands.
class Checker {
 public:
  bool failed = false;

  constexpr Checker(const char* operation, Builder& builder, Arguments operands = {})
      : operation_(operation), builder_(builder), operands_(operands) {}
  constexpr Checker(const char* operation, Argument a, Argument b = {}, Argument c = {})
      : operation_(operation),
        builder_(*a.value.builder),
        own_{a, b, c},
        operands_(own_, c.value.id != none   ? 3
                        : b.value.id != none ? 2
                                             : 1) {}
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker() = default;

  /// For element types, ranks and settings. What depends on extents is a `guard` with a `Check::mistake`.
  constexpr bool require(bool holds, const Mistake& mistake) { return holds || report({&mistake, operation_}); }

  /// That the element type will do, and that no operand is complex.
  constexpr void accepts(bool holds) {
    for (const Value x : operands_) require(!is_complex(x.dtype()), no_complex_form);
    require(holds, type_not_accepted);
  }
  /// For an operation whose formula also holds for complex numbers.
  constexpr void accepts_with_complex(bool holds) { require(holds, type_not_accepted); }

  /// That `x` has this type, or is a number that can take it.
  constexpr void has_type(Argument x, DType type) {
    if (x.type().can_be(type)) return;
    require(false, !x.is_number ? types_differ : is_complex(x.value.dtype()) ? number_is_complex : number_does_not_fit);
  }

  /// The type that the operands from `first` on must share.
  constexpr ElementType common_type(int first = 0) {
    ElementType common;
    for (int i = first; i < operands_.count; ++i) common = common | operands_.first[i].type();
    for (int i = first; i < operands_.count; ++i) has_type(operands_.first[i], common.dtype);
    return common;
  }

  /// `x`, which must be one whole number.
  constexpr Value integer(Value x) {
    require(!is_floating(x.dtype()), not_integers);
    return require(x.rank() == 0, not_one_number) ? x : builder_.constant(x.dtype(), 0);
  }

  /// The axis counted from the front, or 0 after a failure.
  constexpr int axis(int axis, int rank) {
    return is_axis(axis, rank) || report({&axis_out_of_range, operation_, {axis, rank}}) ? wrap_axis(axis, rank) : 0;
  }

  /// The mask of the axes, which must be distinct.
  constexpr int axes(AxisList axes, int rank) {
    int mask = 0;
    for (const int given : axes) {
      const int own = axis(given, rank);
      if (!is_axis(given, rank)) continue;
      if (has_axis(mask, own)) report({&axis_repeated, operation_, {given, rank}});
      mask |= 1 << own;
    }
    return mask;
  }
  constexpr int axes_or_all(AxisList list, int rank) { return list.count == 0 ? all_axes(rank) : axes(list, rank); }
  constexpr int axes_or_last(AxisList list, int rank) { return list.count == 0 ? axes({-1}, rank) : axes(list, rank); }

 private:
  constexpr bool report(const Fault& fault) {
    if (builder_.checking != Checking::inferring) stop(fault);
    builder_.note(fault);
    failed = true;
    return false;
  }

  [[noreturn, gnu::cold]] void stop(const Fault& fault) const {
    std::string given;
    for (const Value x : operands_)
      given.append(given.empty() ? "" : ", ").append(name_of(x.dtype())) += ' ' + known_text(x.sizes(), x.shape());
    complain(fault, given);
  }

  const char* operation_;
  Builder& builder_;
  Argument own_[3];
  Arguments operands_;
};

}  // namespace weft::detail
