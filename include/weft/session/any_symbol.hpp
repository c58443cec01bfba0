// Handles to the nodes of a scope whose types say less than a `Symbol`'s, and how operations apply to them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "weft/graph/text.hpp"
#include "weft/session/scope_graph.hpp"

namespace weft {
namespace detail {

/// The scope that `x` belongs to, if its rank is not known.
inline ScopeGraph* scope_if_open(Value x) {
  auto* const scope = static_cast<ScopeGraph*>(living_builder(x).observer);
  return scope != nullptr && scope->open_ranks.contains(x.id) ? scope : nullptr;
}

/// Builds an operation now, or if the rank of an operand is not known, for each run's ranks. `dims` is then what is
/// known of the result's shape.
inline Value apply_untyped(Builder& builder, const std::function<Argument(Builder&, Arguments)>& build,
                           Arguments operands, const std::optional<Dims>& dims = {}) {
  ScopeGraph* scope = nullptr;
  for (const Value x : operands) scope = scope != nullptr ? scope : scope_if_open(x);
  if (scope == nullptr) return build(builder, operands);

  // Any rank will do to find the element type, and the mistakes that no rank could mend.
  Vector<SymbolType> types;
  std::string given;
  for (const Argument& x : operands) {
    types.push({x.type(), scope_if_open(x) != nullptr ? Dims{dyn} : builder.graph.sizes.known(x.value.shape())});
    list_item(given, name_of(x.value.dtype()));
  }
  Builder scratch;
  const Node node = build(scratch, start_inferring(scratch, types)).value.node();
  const Fault& fault = scratch.fault;
  if (fault.mistake->about <= Mistake::settings) complain(fault, given);
  const char* const name = *fault.operation != '\0'       ? fault.operation
                           : node.kind == Kind::parameter ? "view"
                                                          : default_name(node);
  Deferred& work = scope->defer(
      name, operands, [build](ScopeGraph& ranked, Arguments x) { return Vector<Value>(1, build(ranked, x)); });
  return scope->add_result(work, name, node.dtype, dims ? std::optional(scope->inputs(*dims)) : std::nullopt);
}

/// What `AnySymbol` and `AnyRankSymbol` share.
struct UntypedSymbol {
  Value detail_node;

  /// The length of an axis, as a number within the graph. A negative axis counts from the end.
  template <class N = Index>
  [[nodiscard]] Number<N> extent(int axis) const {
    return number<N>([axis](Builder& /*builder*/, Arguments x) { return untyped::extent(x[0], axis); });
  }
  /// The number of elements, likewise.
  template <class N = Index>
  [[nodiscard]] Number<N> size() const {
    return number<N>([](Builder& builder, Arguments x) {
      return builder.value_of(builder.graph.sizes.product(x[0].value.shape()));
    });
  }

  template <class S>
  [[nodiscard]] S detail_as() const {
    return S(as(dtype_of<typename S::value_type>, dims_in<S>));
  }

 private:
  template <class N>
  [[nodiscard]] Number<N> number(const auto& build) const {
    return Number<N>(
        convert_number(apply_untyped(living_builder(detail_node), build, {detail_node}, Dims{}), dtype_of<N>));
  }

  [[nodiscard]] Value as(DType dtype, const Dims& dims) const {
    const auto convert = [=](Builder& builder, Arguments given) -> Value {
      const Value x = given[0];
      const Dims known = builder.graph.sizes.known(x.shape());
      const bool infers = builder.checking == Checking::inferring;  // and so has made the rank up
      if (x.dtype() != dtype || (!infers && !compatible(known, dims)))
        fail(std::string("as: the node is ") + name_of(x.dtype()) +
             (infers ? "" : " of shape " + shape_text(known, true)) + ", not " + name_of(dtype) + " of shape " +
             shape_text(dims, true));
      return infers ? x : expect_dims(x, dims, "as");
    };
    return apply_untyped(living_builder(detail_node), convert, {detail_node}, dims);
  }
};

}  // namespace detail

/// A value whose rank may differ from run to run.
template <Element T>
struct AnyRankSymbol : detail::UntypedSymbol {
  using value_type = T;

  explicit AnyRankSymbol(detail::Value node) : UntypedSymbol{node} {}

  /// The same as a `Symbol`. A run in which the value has another shape fails.
  template <Index... Extents>
  [[nodiscard]] Symbol<T, Extents...> as() const {
    return detail_as<Symbol<T, Extents...>>();
  }
};

/// A node whose element type the program learns only as it runs. Its rank is known then too, or else left to each run.
class AnySymbol : public detail::UntypedSymbol {
 public:
  explicit AnySymbol(detail::Value node) : UntypedSymbol{node} {}
  template <class T, Index... Extents>
  AnySymbol(const Symbol<T, Extents...>& symbol) : UntypedSymbol{symbol.detail_value} {}
  template <class T>
  AnySymbol(const AnyRankSymbol<T>& symbol) : UntypedSymbol{symbol.detail_node} {}

  /// NumPy's name for the element type, such as "float32".
  [[nodiscard]] std::string_view dtype() const {
    return detail::name_of(detail::living_builder(detail_node).graph[detail_node.id].dtype);
  }
  /// Without a rank, `rank` and `shape` are errors.
  [[nodiscard]] bool has_rank() const { return detail::scope_if_open(detail_node) == nullptr; }
  [[nodiscard]] int rank() const { return known("rank").rank; }
  /// With `dyn` for each extent that depends on what is fed.
  [[nodiscard]] std::vector<Index> shape() const {
    const detail::Dims dims = known("shape");
    return {dims.begin(), dims.end()};
  }

  /// The same as a `Symbol`. Another element type, or a shape that cannot fit, is an error.
  template <Element T, Index... Extents>
  [[nodiscard]] Symbol<T, Extents...> as() const {
    return detail_as<Symbol<T, Extents...>>();
  }

 private:
  [[nodiscard]] detail::Dims known(const char* operation) const {
    if (!has_rank()) detail::fail(std::string(operation) + ": this value's rank depends on what a run feeds");
    return detail_node.sizes().known(detail_node.shape());
  }
};

namespace detail {

/// A symbol like `X`, with any rank for one that has none.
template <class X>
using WithSomeRank = std::conditional_t<Untyped<X>, Symbol<typename X::value_type, dyn>, X>;

template <class Op>
struct OnUntyped {
  static Value apply(Builder& builder, Build build, Arguments operands) {
    return apply_untyped(builder, build, operands);
  }

  /// The result is an `AnySymbol` if an operand is one.
  template <class... X>
  static auto call(Builder& builder, const X&... x) {
    if constexpr (!requires { requires Op::detail_is_leaf; } && !requires { Op::build(Argument(node_of(x))...); }) {
      return refused<NeedsTypedSymbol<Op>>();
    } else {
      const Value result = apply(builder, build_of<Op, sizeof...(X)>, {Argument(node_of(x), Weak<X>)...});
      if constexpr ((std::is_same_v<X, AnySymbol> || ...)) {
        return AnySymbol(result);
      } else {
        if constexpr (inferred<Op, WithSomeRank<X>...>.fault.mistake->about <= Mistake::settings)
          refuse<decltype(refusal_for<inferred<Op, WithSomeRank<X>...>, typename Op::detail_shown,
                                      WithSomeRank<X>...>())>();
        return AnyRankSymbol<typename Typed<inferred<Op, WithSomeRank<X>...>>::value_type>(result);
      }
    }
  }
};

}  // namespace detail
}  // namespace weft
