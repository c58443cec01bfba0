// The first two derivatives of every op in the catalogue, against central differences.
#include <cmath>
#include <type_traits>
#include <vector>

#include "support/differences.hpp"
#include "weft/ops/catalogue.hpp"

namespace {

using namespace weft::detail;
using namespace weft::test;

/// Spares the build the op's other element types.
template <class Op>
struct InDouble : Op {
  template <class T>
  static constexpr bool accepts = OneOf<T, double, bool> && op_accepts<Op, T>();
};

#define WEFT_TEST_TYPE(function, Tag, arity) , InDouble<prim::Tag>
#define WEFT_TEST_INFO(function, Tag, arity) &op_info<prim::Tag, arity>,

}  // namespace

TEST_CASE("every elementwise op has the right derivatives", "[grad]") {
  const auto table =
      OpTable::of<InDouble<prim::Digamma>, InDouble<prim::Trigamma> WEFT_DETAIL_CATALOGUE(WEFT_TEST_TYPE)>();
  for (const OpInfo* op : {WEFT_DETAIL_CATALOGUE(WEFT_TEST_INFO)}) {
    if (!op->accepts(DType::f64)) continue;
    const Differentiable f = [op](Values operands) { return cast(elementwise(*op, operands.data()), DType::f64); };
    int points_in_domain = 0;
    for (const double first : {-0.7, 0.4, 1.7}) {
      for (const double second : {-1.3, 0.3}) {
        std::vector point(static_cast<std::size_t>(op->arity), array<double>({}, {second}));
        point[0] = array<double>({}, {first});
        if (std::isnan(numbers(run_traced(trace(f, point, false), point, table)[0])[0])) continue;
        INFO(op->name << " at " << first << ", " << second);
        check_derivatives(f, point, 2, table);
        ++points_in_domain;
      }
    }
    INFO(op->name);
    CHECK(points_in_domain > 0);
  }
}
