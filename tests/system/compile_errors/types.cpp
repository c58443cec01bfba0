// Mistakes with dispatch and the shipped types. cmake/check_compile_error.cmake describes the format.
#include "weft/types.hpp"

#include <vector>

using Floats = weft::Tensor<float, 3>;
using Flags = weft::Tensor<bool, 3>;
using MaskedFloats = weft::types::Masked<Floats, Flags>;
using Rows = weft::types::Ragged<Floats, weft::Tensor<int, 3>>;

template <class Amount>
struct Price {
  Amount amount;
  WEFT_EXTENSION_TYPE(Price, "test.Price", amount);
};

#ifndef BAD
template <class Amount>
struct weft::Dispatch<Price<Amount>> {
  static constexpr auto unary(auto op, const auto& x) { return rebuild(x, op(x.amount)); }
  static constexpr auto call(ReductionOp auto op, const auto& x) { return op(x.amount); }
  static auto list(auto /*op*/, const auto& xs) { return xs.front(); }
};
#endif

#if CASE == 1
// expect: weft: this function has no handler for this extension type
// expect: weft::op::Abs
// expect: Dispatch<Price<
void no_unary_handler(Price<Floats>& price) { price = abs(price); }
#endif

#if CASE == 2
// expect: Specialise weft::Dispatch
// expect: weft::op::Sum<false
float no_reduction_handler(const Price<Floats>& price) {
  return weft::compile([](auto x) { return sum(x) + 1; })(price).item();
}
#endif

#if CASE == 3
// expect: with list(op, range)
auto no_list_handler(const std::vector<Price<Floats>>& prices) { return stack(prices); }
#endif

#if CASE == 4
// expect: do not broadcast
// expect: weft::op::Add
#ifdef BAD
constexpr weft::Index length = 2;
#else
constexpr weft::Index length = 1;
#endif
auto masked_sum(const MaskedFloats& a,
                const weft::types::Masked<weft::Tensor<float, length>, weft::Tensor<bool, length>>& b) {
  return weft::compile([](auto x, auto y) { return x + y; })(a, b);
}
#endif

#if CASE == 5
// expect: weft: Masked: the mask must hold bools
#ifdef BAD
auto float_mask(const weft::types::Masked<Floats, Floats>& x) { return abs(x); }
#else
auto bool_mask(const MaskedFloats& x) { return abs(x); }
#endif
#endif

#if CASE == 6
// expect: For one value a row, use the shape (rows, 1)
#ifdef BAD
Rows along_rows(const Rows& x, const weft::Tensor<float, 2>& y) { return x + y; }
#else
Rows one_a_row(const Rows& x, const weft::Tensor<float, 2, 1>& y) { return x + y; }
#endif
#endif

#if CASE == 7
// expect: differ in element type
// expect: weft::op::Multiply
#ifdef BAD
using Factor = weft::Tensor<double>;
#else
using Factor = weft::Tensor<float>;
#endif
auto masked_product(const MaskedFloats& a, const Factor& b) {
  return weft::compile([](auto x, auto y) { return x * y; })(a, b);
}
#endif

#if CASE == 8
// expect: weft: expect: the condition must be a bool of rank 0
#ifdef BAD
Floats many_conditions(const Floats& x) { return weft::expect<"root", "x is negative">(x >= 0, x); }
#else
Floats one_condition(const Floats& x) { return weft::expect<"root", "x is negative">(all(x >= 0), x); }
#endif
#endif
