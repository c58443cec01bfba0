// C++ numbers in a graph, which take the element type of whatever tensor they meet.
#pragma once

#include <cstdint>

#include "weft/graph/build/combining.hpp"

namespace weft::detail {

struct ElementType {
  DType dtype = DType::boolean;
  bool is_number = true;

  /// The type of the first tensor, and of two numbers, the one that holds the most.
  friend constexpr ElementType operator|(ElementType a, ElementType b) {
    if (!a.is_number || !b.is_number) return a.is_number ? b : a;
    if (is_floating(a.dtype) != is_floating(b.dtype)) return is_floating(a.dtype) ? a : b;
    if (is_floating(a.dtype) && is_complex(a.dtype) != is_complex(b.dtype))
      return ElementType{complex_of(a.dtype)} | ElementType{complex_of(b.dtype)};
    return bytes_of(b.dtype) > bytes_of(a.dtype) || a.dtype == DType::boolean ? b : a;
  }

  [[nodiscard]] constexpr bool can_be(DType type) const {
    if (!is_number) return dtype == type;
    if (is_complex(dtype)) return is_complex(type);
    return is_floating(type) || dtype == DType::boolean || (!is_floating(dtype) && type != DType::boolean);
  }
};

/// Sets `bits` to the value of a cast of the constant `x`, where that is sure to be what the engines would give.
constexpr bool fold_cast(const Node& x, DType type, Bits& bits) {
  if (is_floating(x.dtype)) {
    if (!is_floating(type) || (is_storage_only(type) && part_type(x.dtype) == DType::f64)) return false;
    bits = narrow(type, x.value());
  } else if (is_floating(type)) {
    const auto value = from_bits<Index>(x.value());
    const Index exact = Index{1} << 24;  // beyond it, going through double could round twice
    if (value > exact || value < (x.dtype == DType::u64 ? 0 : -exact)) return false;
    bits = number_as(type, value);
  } else {
    bits = narrow(type, x.value());
  }
  return true;
}

/// A number in another element type. An integer that the type cannot hold is an error, as in NumPy.
constexpr Value convert_number(Value number, DType type) {
  const Node node = number.node();
  if (node.dtype == type) return number;
  Bits bits = 0;
  const bool folds = node.kind == Kind::constant && fold_cast(node, type, bits);
  Value result = folds ? number.builder->constant(type, bits) : cast(number, type);
  if (!is_integer(type) || !is_integer(node.dtype)) return result;

  const auto bound = [](Bits limit, DType of) {
    return of == DType::u64 && limit != 0 ? INT64_MAX : from_bits<Index>(limit);
  };
  Sizes& sizes = number.sizes();
  const auto require = [&](Index limit, bool upper) {
    const Size value = size_of(number);
    const Size edge = sizes.constant(limit);
    result = guard(result, {upper ? value : edge,
                            Check::at_most,
                            upper ? edge : value,
                            name_of(type),
                            "the number # is out of this type's range. Cast the tensor to a wider type",
                            {{value}}});
  };
  if (const Index least = bound(lowest(type), type); least > bound(lowest(node.dtype), node.dtype))
    require(least, false);
  if (const Index most = bound(highest(type), type); most < bound(highest(node.dtype), node.dtype)) require(most, true);
  return result;
}

/// An operand or a result of an operation: a tensor, or a number.
struct Argument {
  Value value;
  bool is_number;

  constexpr Argument(Value node = {}, bool number = false) : value(node), is_number(number) {}
  constexpr operator Value() const { return value; }

  [[nodiscard]] constexpr ElementType type() const { return {value.dtype(), is_number}; }
  /// A tensor as it is, and a number in `type`.
  [[nodiscard]] constexpr Value as(DType type) const { return is_number ? convert_number(value, type) : value; }
  /// The same in the type that `type` is computed in. A number goes there directly, and so keeps its precision.
  [[nodiscard]] constexpr Value computed_as(DType type) const { return widen(as(computed_type(type))); }

  /// A tensor of floats or doubles as one of complex numbers, and anything else as it is.
  [[nodiscard]] constexpr Argument promoted() const {
    const DType own = value.dtype();
    return !is_number && (own == DType::f32 || own == DType::f64) ? Argument(cast(value, complex_of(own))) : *this;
  }
};

/// Lets real tensors meet complex operands, in the operations that allow it.
constexpr void promote_together(Argument* operands, int count) {
  bool has_complex = false;
  for (int i = 0; i < count; ++i) has_complex = has_complex || operands[i].value.dtype() >= DType::c64;
  for (int i = 0; has_complex && i < count; ++i) operands[i] = operands[i].promoted();
}

}  // namespace weft::detail
