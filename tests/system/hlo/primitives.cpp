// Exports every elementwise op that has a spelling, and every cast, on awkward numbers of each type.
#include <cstddef>
#include <iostream>
#include <limits>
#include <string>
#include <vector>

#include "system/hlo/graph_cases.hpp"
#include "weft/ops/catalogue.hpp"

using namespace weft::detail;
using weft::Index;

namespace {

constexpr int type_count = static_cast<int>(DType::f64) + 1;

/// There are no subnormal numbers, since XLA flushes them to zero.
std::vector<Bits> awkward_numbers(DType type) {
  std::vector<Bits> numbers;
  if (is_floating(type)) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    // Just past 88 and 709, exp overflows before sinh and cosh do.
    const double greatest = type == DType::f64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
    for (const double size : {0.0,  1e-25, 1e-3, 0.3,  0.5,   0.99,  1.0,  1.5,  2.0,      2.5,     3.0,
                              7.25, 20.0,  70.0, 89.0, 300.0, 710.0, 1e10, 1e25, greatest, infinity})
      for (const double sign : {1, -1}) numbers.push_back(number_as(type, sign * size));
    constexpr Bits nan = to_bits(std::numeric_limits<double>::quiet_NaN());
    numbers.insert(numbers.end(), {nan, nan | sign_bit});
  } else {
    for (const int number : {0, 1, 2, 3, 7, 8, 31, 64, 100, -1, -2, -7}) numbers.push_back(number_as(type, number));
    numbers.insert(numbers.end(), {lowest(type), highest(type)});
  }
  return numbers;
}

/// Operand `which` of all combinations of `arity` awkward numbers.
PlainArray combinations(DType type, int arity, int which) {
  const std::vector<Bits> numbers = awkward_numbers(type);
  Dims dims;
  while (dims.rank < arity) dims.push_back(std::ssize(numbers));
  PlainArray array = PlainArray::filled(type, dims, 0);
  for_each_position(dims, [&](const Dims& index) { array[index] = numbers[static_cast<std::size_t>(index[which])]; });
  return array;
}

void write_op(const std::string& folder, const OpInfo& op, const OpTable& table) {
  if (*op.hlo == '\0') return;
  Builder builder;
  std::vector<PlainArray> arguments;
  for (int number = 0; number < type_count; ++number) {
    const auto type = static_cast<DType>(number);
    if (!op.accepts(type) || is_storage_only(type)) continue;
    Value operands[max_operands];
    for (int which = 0; which < op.arity; ++which) {
      arguments.push_back(combinations(type, op.arity, which));
      operands[which] = builder.parameter(type, arguments.back().dims);
    }
    builder.output(elementwise(op, operands));
  }
  // These two pass on the rounding error of a square through exp. Any op may flush a subnormal result.
  const double tolerance = op.id == op_id<prim::Erfc> || op.id == op_id<prim::Ndtr> ? 2000 : 32;
  weft::test::write_graph({folder + "/op_" + op.name, tolerance, 1e-30}, builder.graph, table, arguments);
}

void write_casts(const std::string& folder, DType from) {
  Builder builder;
  const PlainArray argument = combinations(from, 1, 0);
  const Value x = builder.parameter(from, argument.dims);
  const std::vector<std::byte> memory = argument.to_memory();
  builder.output(builder.table(from, memory.data(), x.shape()));
  for (int to = 0; to < type_count; ++to) builder.output(cast(x, static_cast<DType>(to)));
  weft::test::write_graph({folder + "/cast_" + name_of(from), 0, 0}, builder.graph, {}, {argument});
}

}  // namespace

int main(int count, char** words) {
  if (count != 2) {
    std::cerr << "usage: primitives FOLDER\n";
    return 2;
  }
#define WRITE(function, Tag, arity) write_op(words[1], op_info<prim::Tag, arity>, OpTable::of<prim::Tag>());
  WEFT_DETAIL_CATALOGUE(WRITE)
  for (int from = 0; from < type_count; ++from) write_casts(words[1], static_cast<DType>(from));
}
