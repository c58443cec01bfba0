// A variable within a trace, where each assignment gives it a new node.
#pragma once

#include <tuple>

#include "weft/ops/assignment.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/ops/subscript.hpp"
#include "weft/tree/structure.hpp"

namespace weft {

template <Element T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class Variable;

/// What an assignment to a variable returns. The assignment happens in program order whether or not this is used,
/// except in a `Scope`, where it happens in the runs that have this as a target.
struct Operation {
  const detail::Builder* detail_scope = nullptr;
  int detail_first = 0, detail_end = 0;  // in its `effects`
  unsigned detail_generation = __builtin_is_constant_evaluated() ? 0 : detail::generation_of(detail_scope);
};

namespace detail {

template <>
struct Structure<Operation> : PositionalStructure<std::tuple<>> {
  template <class...>
  using With = Operation;
};

template <class T, Index... Extents>
inline constexpr Holding holding<Variable<T, Extents...>> = Holding::shared;

/// What a traced function receives for a `Variable`. As an operand, it is the symbol `S` for its present value.
template <class S>
struct VariableSymbol {
  using value_type = typename S::value_type;
  using shape_type = typename S::shape_type;
  static constexpr int rank = S::rank;

  struct Place {
    Builder* builder;
    int slot;  // in `Builder::variables`
    unsigned generation;
  } detail_value;

  /// A new variable that holds `initial`.
  constexpr explicit VariableSymbol(Value initial)
      : detail_value{initial.builder, initial.builder->variables.push(initial.id), initial.generation} {}

  [[nodiscard]] constexpr S read() const { return S(Value{detail_value.builder, node()}); }
  [[nodiscard]] constexpr S value() const { return read(); }
  constexpr operator S() const { return read(); }
  constexpr auto operator[](const auto& index) const { return read()[index]; }
  constexpr auto operator()(const auto&... indices) const { return read()(indices...); }

  template <class Self = S>
  constexpr explicit operator bool() const {
    return refused<SymbolAsCondition<Self>>(false);
  }

  template <Operand X>
  constexpr Operation assign(const X& x) const {  // NOLINT(*-nodiscard): the effect is the point
    Builder& builder = living_builder(detail_value);
    const Value value = Reassign::trace(builder, detail::to_symbol(builder, x), read()).detail_value;
    const int effect = builder.assign(detail_value.slot, node(), value.id);
    builder.has_assigned = true;
    return effect == none ? Operation{} : Operation{&builder, effect, effect + 1};
  }
  template <Operand X>
    requires Untyped<X>
  Operation assign(const X& x) const {  // NOLINT(*-nodiscard)
    return assign(Reassign{}(x, *this).template detail_as<S>());
  }
  template <Operand X>
  constexpr Operation assign_add(const X& x) const {  // NOLINT(*-nodiscard)
    return assign(op::Add{}(*this, x));
  }
  template <Operand X>
  constexpr Operation assign_sub(const X& x) const {  // NOLINT(*-nodiscard)
    return assign(op::Subtract{}(*this, x));
  }

 private:
  [[nodiscard]] constexpr int node() const { return living_builder(detail_value).variables[detail_value.slot]; }
};

/// A `Variable`, or what stands for one in a trace.
template <class X>
inline constexpr bool is_variable = false;
template <class T, Index... Extents>
inline constexpr bool is_variable<Variable<T, Extents...>> = true;
template <class S>
inline constexpr bool is_variable<VariableSymbol<S>> = true;

/// A tree as the argument of a function that is inlined into the graph in `builder`. Its variables stay variables.
template <class X>
constexpr auto to_argument(Builder& builder, const X& x) {
  const auto pass = [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (is_variable<Leaf> && Symbolic<Leaf>)
      return leaf;
    else
      return detail::to_any_symbol(builder, leaf);
  };
  return tree::map(pass, x);
}

}  // namespace detail
}  // namespace weft
