// Traces a function for one set of argument types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/function/invoke.hpp"
#include "weft/function/variable_symbol.hpp"
#include "weft/ops/callable.hpp"
#include "weft/tensor/tensor.hpp"
#include "weft/tree/traverse.hpp"

namespace weft::detail {
inline namespace WEFT_DETAIL_ARCH {

template <class T, Index... Extents>
struct StridedSpec : Spec<T, Extents...> {};
template <class T, Index... Extents>
struct VariableSpec : Spec<T, Extents...> {};

/// Whether a leaf of an argument brings strides of its own.
template <class X>
inline constexpr bool has_strides = holding<X> == Holding::strided;

/// All that a specialisation depends on in one leaf of an argument, so that tensors and views share their code.
template <class X>
struct FormOfImpl {
  using type = Like<Spec, typename X::value_type, X>;
};
template <class X>
  requires has_strides<X>
struct FormOfImpl<X> {
  using type = Like<StridedSpec, typename X::value_type, X>;
};
template <Scalar X>
struct FormOfImpl<X> {
  using type = NumberType<X>;
};
template <class Op, class... X>
struct FormOfImpl<Expr<Op, X...>> {
  using type = Expr<Op, typename FormOfImpl<X>::type...>;
};
template <class X>
using LeafForm = typename FormOfImpl<X>::type;

/// A variable can be assigned to as an argument, but within an expression it is only read.
template <class X, bool = is_variable<X>>
struct ArgumentFormImpl : FormOfImpl<X> {};
template <class X>
struct ArgumentFormImpl<X, true> : LikeImpl<VariableSpec, typename X::value_type, typename X::shape_type> {};
template <class X>
using ArgumentForm = typename ArgumentFormImpl<X>::type;

template <class X>
using FormOf = tree::Map<ArgumentForm, X>;

/// Adds the parameters for an argument of some form, and gives what the function receives for it.
template <class Form>
struct Parameter {
  static constexpr auto trace(Builder& builder) {
    using T = typename Form::value_type;
    constexpr bool strided = std::is_same_v<Form, Like<StridedSpec, T, Form>>;
    return Like<Symbol, T, Form>(builder.parameter(dtype_of<T>, dims_in<Form>, strided));
  }
};
template <class T, Index... Extents>
struct Parameter<VariableSpec<T, Extents...>> {
  static constexpr auto trace(Builder& builder) {
    return VariableSymbol<Symbol<T, Extents...>>(builder.parameter(dtype_of<T>, Shape<Extents...>::dims));
  }
};
template <Scalar N>
struct Parameter<N> {
  static constexpr auto trace(Builder& builder) { return Number<N>(builder.parameter(dtype_of<N>, {})); }
};
/// An expression joins the graph of the function that it is passed to.
template <class Op, class... X>
struct Parameter<Expr<Op, X...>> {
  static constexpr typename Expr<Op, X...>::detail_symbol trace(Builder& builder) {
    const ExprOperands<std::index_sequence_for<X...>, SymbolFor<X>...> symbols{{Parameter<X>::trace(builder)}...};
    return symbols.unpack([&](const auto&... symbol) { return Op::trace(builder, symbol...); });
  }
};
template <tree::Node Tree>
struct Parameter<Tree> {
  static constexpr auto trace(Builder& builder) {
    return tree::make<Tree>([&]<class Form>(std::type_identity<Form>) { return Parameter<Form>::trace(builder); });
  }
};

template <class Form>
using Traced = decltype(Parameter<Form>::trace(std::declval<Builder&>()));

/// What `F` returns for arguments of the given forms.
template <class F, class... Forms>
using ResultOf = decltype(detail::call_for_tree(std::declval<const F&>(), std::declval<Traced<Forms>&>()...));

template <class X>
using TensorFor = Like<Tensor, typename SymbolFor<X>::value_type, SymbolFor<X>>;

/// The function that evaluates an expression.
struct Identity {
  template <class X>
  constexpr X operator()(const X& x) const {
    return x;
  }
};

/// The function `F` on arguments of the given forms. Bit k of `Strided` says that result k goes to a strided view.
/// After the results comes one output for each variable that it assigns to.
template <class F, std::uint64_t Strided, class... Forms>
struct Source {
  using Result = tree::Map<TensorFor, ResultOf<F, Forms...>>;
  static constexpr bool is_expression = std::is_same_v<F, Identity>;

  /// Returns the slots of the variables that have outputs.
  static constexpr Vector<int> trace(Builder& builder) {
    return run(builder, {{Parameter<Forms>::trace(builder)}...}, std::index_sequence_for<Forms...>{});
  }

 private:
  template <std::size_t... I>
  static constexpr Vector<int> run(
      Builder& builder, [[maybe_unused]] ExprOperands<std::index_sequence_for<Forms...>, Traced<Forms>...> arguments,
      std::index_sequence<I...> /*positions*/) {
    const Vector<int> before = builder.variables;
    const auto results = detail::call_for_tree(F{}, static_cast<ExprOperand<I, Traced<Forms>>&>(arguments).operand...);
    tree::for_each(
        [&](const auto& result) {
          const int number = builder.graph.outputs;
          const Value value = detail::to_symbol(builder, result).detail_value;
          // A shape that depends on data can be compared with the view's only afterwards.
          builder.output(value, number < 64 && (Strided >> number & 1U) != 0 && !value.sizes().is_late(value.shape()));
        },
        results);
    Vector<int> assigned;
    for (int slot = 0; slot < before.size(); ++slot) {
      if (builder.variables[slot] == before[slot]) continue;
      builder.output({&builder, builder.variables[slot]});
      assigned.push(slot);
    }
    return assigned;
  }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
