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
#include "weft/runtime/thread_loan.hpp"
#include "weft/session/any_symbol.hpp"

namespace weft::detail {

template <class X, class>
struct IsNotOpen : std::bool_constant<!Untyped<X>> {};
template <class X, class>
struct IsCallArgument : std::bool_constant<Symbolic<X> || (Untyped<X> && !std::is_same_v<X, AnySymbol>) || Scalar<X>> {
};

template <class X>
using OfAnyRank = AnyRankSymbol<typename X::value_type>;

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

/// Turns the symbols of a call into views of their values.
struct ArgumentViews {
  const ArrayRef* next;

  template <class X>
  auto operator()(const X& leaf) {
    if constexpr (Scalar<X>) {
      return leaf;
    } else {
      using T = typename X::value_type;
      const ArrayRef& x = *next++;
      constexpr Dims dims = dims_in<X>;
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

/// `symbols` is a tuple of trees of symbols and numbers.
template <class F, class S, class Symbols>
ScopeCall::Function compiled_call(const Symbols& symbols) {
  return [symbols](std::span<const ArrayRef> arguments, std::span<AnyTensor> results, const RunContext& context) {
    ArgumentViews to_view{arguments.data()};
    const auto views = tree::map(to_view, symbols);
    const ThreadLoan<KeptResults<decltype(std::apply(InRun<F, S>(context), views))>> kept;
    std::apply([&](const auto&... x) { InRun<F, S>(context).into(kept->tensors, x...); }, views);
    tree::for_each([next = results.begin()](const auto& x) mutable { copy_to(*next++, detail::ref_to(x)); },
                   kept->tensors);
  };
}

/// The function is also traced into the scope. That gives its results their shapes and their gradients, and a run then
/// replaces them with what its own kernels compute.
template <class F, class S, class Given>
auto record_call(ScopeGraph& scope, const std::string& prefix, const Function<F, S>& function, const Given& arguments) {
  ScopeCall call{{}, {}, scope.graph.nodes.size(), scope.graph.sizes.exprs.size(), {}};
  const auto take = [&]<class X>(const X& leaf) {
    if constexpr (Scalar<X>) {
      return leaf;
    } else {
      const Value value = detail::to_symbol(scope, leaf).detail_value;
      call.arguments.push_back(value.id);
      return Like<Symbol, typename X::value_type, X>(value);
    }
  };
  const auto give = [&](const auto& leaf) {
    using X = decltype(detail::to_symbol(scope, leaf));
    Value result = detail::to_symbol(scope, leaf).detail_value;
    if (scope.region == none) call.results.push_back((result = alias(result)).id);
    if (scope.region == none && scope.origin == &scope) scope.names.give({Referent::value, result.id}, prefix, "call");
    return Like<Symbol, typename X::value_type, X>(result);
  };
  const auto symbols = tree::map(take, arguments);
  const auto results = tree::map(give, std::apply(function, symbols));
  call.function = compiled_call<F, S>(symbols);
  if (!call.results.empty()) scope.calls.push_back(std::move(call));
  return results;
}

/// Records the call on `operands`, which take the places of the symbols in `arguments`. Those of no rank get `Rank`.
template <int Rank, class F, class S, class Given>
auto record_at_rank(ScopeGraph& scope, const Function<F, S>& function, const Given& arguments,
                    const Argument* operands) {
  const auto ranked = [&]<class X>(const X& leaf) {
    if constexpr (Scalar<X>) {
      return leaf;
    } else {
      constexpr Dims dims = dims_at_rank<X, Rank>();
      const Value x = *operands++;
      if (x.rank() != dims.rank) fail("call: its arguments of unknown rank differ in rank");
      return SymbolOf<typename X::value_type, dims>(x);
    }
  };
  return record_call(scope, "", function, tree::map(ranked, arguments));
}

/// The same for arguments of unknown rank, once a run has fed that.
template <int Least, int Most, class F, class S, class Given>
auto defer_call(ScopeGraph& scope, const std::string& prefix, const Function<F, S>& function, const Given& arguments) {
  Vector<Argument> operands;
  int open = 0;
  const auto take = [&]<class X>(const X& leaf) {
    if constexpr (Untyped<X>) open = operands.size();
    if constexpr (!Scalar<X>) {
      const auto symbol = detail::to_any_symbol(scope, leaf);
      operands.push(node_of(symbol));
    }
  };
  tree::for_each(take, arguments);
  Deferred& work = scope.defer("call", operands, [=](ScopeGraph& ranked, Arguments given) {
    const int rank = given[open].value.rank();
    if (rank < Least || rank > Most)
      fail("call: an argument has rank " + std::to_string(rank) + ", but the function was built for ranks " +
           std::to_string(Least) + " to " + std::to_string(Most));
    Vector<Value> results;
    const auto keep = [&](const auto& result) { results.push(result.detail_value); };
    [&]<int... I>(std::integer_sequence<int, I...>) {
      ((rank == Least + I ? tree::for_each(keep, record_at_rank<Least + I>(ranked, function, arguments, given.first))
                          : void()),
       ...);
    }(Upto<Most - Least + 1>{});
    return results;
  });
  using Results = decltype(record_at_rank<Least>(scope, function, arguments, nullptr));
  const auto stand_in = [&]<class X>(std::type_identity<X>) {
    const Value result = scope.add_result(work, "call", dtype_of<typename X::value_type>);
    scope.names.give({Referent::value, result.id}, prefix, "call");
    return X(result);
  };
  return tree::make<tree::Map<OfAnyRank, Results>>(stand_in);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
