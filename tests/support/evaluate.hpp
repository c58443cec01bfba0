// Runs a hand-built graph on plain numbers, through the reference evaluator.
#pragma once

#include <vector>

#include "support/reference.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/primitives/comparison.hpp"

namespace weft::test {

using detail::PlainArray;

/// `array<float>({2, 2}, {1, 2, 3, 4})`
template <class T>
PlainArray array(const detail::Dims& dims, const std::vector<T>& values) {
  PlainArray result{detail::dtype_of<T>, dims, {}};
  if (std::ssize(values) != detail::checked_size("array", dims, 1)) detail::fail("array: wrong number of values");
  for (const T value : values) result.elements.push_back(detail::to_bits(value));
  return result;
}

/// The elements of an array of any type, in row-major order.
inline std::vector<double> numbers(const PlainArray& array) {
  std::vector<double> result;
  result.reserve(array.elements.size());
  for (const detail::Bits bits : array.elements)
    result.push_back(detail::from_bits<double>(detail::cast_element(bits, array.dtype, detail::DType::f64)));
  return result;
}

/// The ops behind the operators on `Value`, `maximum`, `minimum` and their derivatives, and then `More`.
template <class... More>
const detail::OpTable& ops() {
  using namespace detail::prim;
  static const auto table =
      detail::OpTable::of<Add, Subtract, Multiply, Divide, Negative, Maximum, Minimum, Less, LessEqual, Greater,
                          GreaterEqual, Equal, NotEqual, LogicalOr, More...>();
  return table;
}

/// `numbers(evaluate<prim::Sqrt>(builder.graph, {array<double>({2}, {4, 9})})[0])`
template <class... MoreOps>
std::vector<PlainArray> evaluate(const detail::Graph& graph, const std::vector<PlainArray>& arguments = {}) {
  return detail::evaluate_reference(graph, ops<MoreOps...>(), arguments);
}

}  // namespace weft::test
