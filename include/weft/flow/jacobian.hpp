// `jacobian`, `jacfwd`, `jacrev` and `hessian`: the derivative of every element of a result.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "weft/flow/transformed.hpp"
#include "weft/transform/differentiate/jacobian.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(JacobianRankTooHigh, "jacobian: the result and the argument have more than 8 axes between them.");

template <Direction Way, class Y, class X>
constexpr auto jacobian_block(Value block) {
  if constexpr (Complex<typename Y::value_type> || (Way == Direction::forward && Complex<typename X::value_type>)) {
    refuse<Misuse<&no_complex_form, Y, X>>();
    return X(block);
  } else if constexpr (Y::rank + X::rank > max_rank) {
    refuse<JacobianRankTooHigh<typename Y::shape_type, typename X::shape_type>>();
    return X(block);
  } else {
    constexpr Dims dims = [] {
      Dims both = dims_in<Y>;
      for (const Index extent : dims_in<X>) both.push_back(extent);
      return both;
    }();
    return SymbolOf<typename X::value_type, dims>(block);
  }
}

template <class F, class Choice, Direction Way>
struct Jacobian {
  [[no_unique_address]] F function;

  template <class... S>
  constexpr auto trace(Builder& builder, const S&... arguments) const {
    const auto call = detail::record<Jacobian, Choice>(builder, function, std::tuple<S...>{arguments...});
    const Vector<Value> blocks = find_blocks(builder, call.inputs, detail::nodes_of(call.results), call.begin);
    const Value* block = blocks.begin();
    const auto of_result = [&]<class Y>(const Y& /*y*/) {
      return tree::map([&]<class X>(const X& /*leaf*/) { return jacobian_block<Way, Y, X>(*block++); }, call.chosen);
    };
    return tree::map(of_result, call.results);
  }

 private:
  static Vector<Value> derive_later(const Vector<Value>& inputs, Value y) {
    return Jacobians::of(inputs, Vector<Value>(1, y), Way);
  }

  static constexpr Vector<Value> find_blocks(Builder& builder, const Vector<Value>& inputs,
                                             const Vector<Value>& results, int begin) {
    for (const Value y : results)
      for (const Value x : inputs)
        if (y.rank() + x.rank() > max_rank) return {inputs.size() * results.size(), x};  // It will be refused.
    if (!builder.defers(begin)) return Jacobians::of(inputs, results, Way);
    Vector<Value> blocks;
    for (const Value y : results)
      for (const Value block : builder.observer->defer(&derive_later, begin, inputs, y)) blocks.push(block);
    return blocks;
  }
};

}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// The derivative of every element of `f`'s result by every element of the arguments chosen as for `grad`. The result's
/// axes come first, and its structure is outermost. It is `jacfwd` or `jacrev`, whichever the shapes make cheaper.
template <std::size_t First = 0, std::size_t... More, detail::FunctionObject F>
[[nodiscard]] constexpr auto jacobian(F f) {
  using namespace detail;
  return Transformed<Jacobian<F, Chosen<First, More...>, Direction::cheaper>>{{std::move(f)}};
}

/// `jacobian` in forward mode, whose cost grows with the elements of the arguments.
template <std::size_t First = 0, std::size_t... More, detail::FunctionObject F>
[[nodiscard]] constexpr auto jacfwd(F f) {
  using namespace detail;
  return Transformed<Jacobian<F, Chosen<First, More...>, Direction::forward>>{{std::move(f)}};
}

/// `jacobian` in reverse mode, whose cost grows with the elements of the result.
template <std::size_t First = 0, std::size_t... More, detail::FunctionObject F>
[[nodiscard]] constexpr auto jacrev(F f) {
  using namespace detail;
  return Transformed<Jacobian<F, Chosen<First, More...>, Direction::backward>>{{std::move(f)}};
}

/// The second derivatives: the Jacobian of the Jacobian.
template <std::size_t First = 0, std::size_t... More, detail::FunctionObject F>
[[nodiscard]] constexpr auto hessian(F f) {
  return weft::jacfwd<First, More...>(weft::jacobian<First, More...>(std::move(f)));
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
