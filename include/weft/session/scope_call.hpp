// Records a call of a compiled function in a scope, so that a session runs the function's own kernels.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/dynamic/outline.hpp"
#include "weft/function/calls.hpp"
#include "weft/session/any_symbol.hpp"

namespace weft::detail {

template <class X>
inline constexpr bool has_open_rank = false;
template <class T>
inline constexpr bool has_open_rank<AnyRankSymbol<T>> = true;

template <class X, class>
struct IsNotOpen : std::bool_constant<!has_open_rank<X>> {};
template <class X, class>
struct IsCallArgument : std::bool_constant<Symbolic<X> || has_open_rank<X> || Scalar<X>> {};

inline namespace WEFT_DETAIL_ARCH {

/// Calls a compiled function with the threads and the deadline of a run.
template <class F, class S>
class InRun final : public Calls<InRun<F, S>, F, S>, Watch {
 public:
  explicit InRun(const RunContext& context) : context_(&context) {}

  [[nodiscard]] Scratch scratch() const {
    Scratch scratch;
    scratch.team = context_->team;
    if (context_->deadline) scratch.watch = this;
    return scratch;
  }

 private:
  void expect_time_left() const override { context_->expect_time_left(); }

  const RunContext* context_;
};

/// Turns the symbols of a call into views of their values. An open rank is taken to be `Rank`.
template <int Rank>
struct ArgumentViews {
  const ArrayRef* next;

  template <class X>
  auto operator()(const X& leaf) {
    if constexpr (Scalar<X>) {
      return leaf;
    } else {
      using T = typename X::value_type;
      const ArrayRef& x = *next++;
      constexpr Dims dims = dims_at_rank<X, Rank>();
      if (!compatible(x.dims, dims)) refuse_misfit("call", x.dims, dims);
      return WithDims<View, const T, dims>(static_cast<const T*>(x.data), x.dims);
    }
  }
};

template <class Tensors>
struct KeptResults {
  Tensors tensors{};

  [[nodiscard]] Index tensor_bytes() const {
    Index total = 0;
    tree::for_each([&](const auto& x) { total += x.size() * Index{sizeof(*x.data())}; }, tensors);
    return total;
  }
};

/// `Arguments` is a tuple of trees of symbols and numbers.
template <class F, class S, class Arguments>
struct CompiledCall {
  template <int Rank>
  using Views = decltype(tree::map(std::declval<ArgumentViews<Rank>&>(), std::declval<const Arguments&>()));
  template <int Rank>
  using Result = decltype(std::apply(std::declval<InRun<F, S>>(), std::declval<Views<Rank>>()));

  Arguments symbols;

  template <int Rank>
  void run(std::span<const ArrayRef> arguments, std::span<AnyTensor> results, const RunContext& context) const {
    ArgumentViews<Rank> to_view{arguments.data()};
    const ThreadLoan<KeptResults<Result<Rank>>> kept;
    std::apply([&](const auto&... views) { InRun<F, S>(context).into(kept->tensors, views...); },
               tree::map(to_view, symbols));
    tree::for_each([next = results.begin()](const auto& x) mutable { copy_to(*next++, detail::ref_to(x)); },
                   kept->tensors);
  }

  /// Runs the specialisation for the rank of argument `open`.
  template <int Least, int Most>
  void run_at_rank(std::size_t open, std::span<const ArrayRef> arguments, std::span<AnyTensor> results,
                   const RunContext& context) const {
    const int rank = arguments[open].dims.rank;
    const bool found = [&]<int... I>(std::integer_sequence<int, I...>) {
      return ((rank == Least + I && (run<Least + I>(arguments, results, context), true)) || ...);
    }(Upto<Most - Least + 1>{});
    if (!found)
      fail("call: an argument has rank " + std::to_string(rank) + ", but the function was built for ranks " +
           std::to_string(Least) + " to " + std::to_string(Most));
  }
};

/// Where the ranks are known, the function is also traced into the scope. That gives its results their shapes and their
/// gradients, and a run then replaces them with what its own kernels compute.
template <int Least, int Most, class F, class S, class... A>
auto record_call(ScopeGraph& scope, const std::string& prefix, const Function<F, S>& function, const A&... arguments) {
  ScopeCall call{.arguments = {}, .results = {}, .first_size = scope.graph.sizes.exprs.size(), .function = {}};
  std::size_t open = 0;
  const auto take = [&]<class X>(const X& leaf) {
    if constexpr (Scalar<X>) {
      return leaf;
    } else if constexpr (has_open_rank<X>) {
      if (&living_builder(leaf.detail_node) != &scope) fail("call: a symbol of one graph cannot be used in another");
      open = call.arguments.size();
      call.arguments.push_back(leaf.detail_node.id);
      return leaf;
    } else {
      const Value value = detail::to_symbol(scope, leaf).detail_value;
      call.arguments.push_back(value.id);
      return Like<Symbol, typename X::value_type, X>(value);
    }
  };
  const auto symbols = tree::map(take, std::tuple<A...>(arguments...));
  using Compiled = CompiledCall<F, S, std::remove_const_t<decltype(symbols)>>;
  const auto keep = [&](Value result) {
    call.results.push_back(result.id);
    scope.names.give({Referent::value, result.id}, prefix, "call");
    return result;
  };
  if constexpr ((tree::all_leaves<IsNotOpen, A, A>() && ...)) {
    const auto traced = std::apply(function, symbols);
    const auto results = tree::map(
        [&](const auto& leaf) {
          const auto symbol = detail::to_symbol(scope, leaf);
          using X = std::remove_const_t<decltype(symbol)>;
          return Like<Symbol, typename X::value_type, X>(scope.region == none ? keep(scope.twin(symbol.detail_value.id))
                                                                              : symbol.detail_value);
        },
        traced);
    call.function = [compiled = Compiled{symbols}](const auto&... given) { compiled.template run<0>(given...); };
    if (scope.region == none) scope.calls.push_back(std::move(call));
    return results;
  } else {
    const auto results = tree::map(
        [&]<class X>(const X& /*leaf*/) {
          using T = typename X::value_type;
          return AnyRankSymbol<T>{keep(scope.add_open_rank("call", dtype_of<T>))};
        },
        typename Compiled::template Result<Least>{});
    call.function = [compiled = Compiled{symbols}, open](const auto&... given) {
      compiled.template run_at_rank<Least, Most>(open, given...);
    };
    scope.calls.push_back(std::move(call));
    return results;
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
