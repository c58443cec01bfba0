// Turns an op's struct into the description that nodes point at, and back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/graph/builder.hpp"

namespace weft::detail {

/// What the passes know of an elementwise op or a routine, for every element type at once.
struct OpInfo {
  const char* name = "";
  std::uint64_t id = 0;
  int arity = 0;
  int results = 1;
  int cost = 1;             // roughly, vector instructions
  std::uint32_t types = 0;  // one bit for each `DType` that it accepts
  bool returns_bool = false;
  bool piecewise_constant = false;
  const char* hlo = "";
  const char* hlo_integer = "";

  // The flags stand in for null tests, which GCC's sanitizer refuses in a constant expression.
  bool can_derive = false;
  void (*derive)(const Value* cotangents, const Value* results, const Value* operands, Value* derived) = nullptr;
  int linear_operand = none;  // see `RoutineCall`
  Value (*reach)(Value result, Value paths) = nullptr;
  bool is_separable =
      false;  // a routine or a rule that holds for a slice, along any axis, of its operand and its result
  bool takes_batch = false;  // see `RoutineCall`
  Bits (*on_batch)(Bits setting) = nullptr;
  int columns_operand = none;
  /// A routine whose last operand is a formula for its result. It never reads that, but derivatives, HLO and engines
  /// without the routine do.
  bool is_shortcut = false;
  bool can_fold = false;
  Bits (*fold)(DType, const Bits* operands) = nullptr;

  // What belongs to a routine's algorithm and not to its meaning, and so stays out of files.
  bool may_fail = true;  // on some data
  bool has_scratch = false;
  Node (*scratch)(Graph&, const Node& routine) = nullptr;  // its last operand
  bool can_stream = false;
  bool (*has_rows)(const Graph&, const Node& routine) = nullptr;  // along axis 0, which it can take a few at a time

  [[nodiscard]] constexpr bool accepts(DType type) const { return (types >> static_cast<int>(type) & 1U) != 0; }
};

constexpr std::uint64_t hash_name(const char* name) {
  std::uint64_t hash = 14695981039346656037U;  // FNV-1a
  for (; *name != '\0'; ++name) hash = (hash ^ static_cast<unsigned char>(*name)) * 1099511628211U;
  return hash;
}

template <class Op>
inline constexpr std::uint64_t op_id = hash_name(Op::name);

template <class Op, class T>
concept AcceptsType = (requires { Op::template accepts<T>; } && Op::template accepts<T>) ||
                      (!requires { Op::template accepts<T>; } && !std::is_same_v<T, bool>);

/// The 16-bit floats are computed as float.
template <class T>
using ComputedAs = std::conditional_t<OneOf<T, half, bfloat16>, float, T>;

/// Whether `Op` takes elements of type `T`.
template <class Op, class T>
constexpr bool op_accepts() {
  return AcceptsType<Op, ComputedAs<T>>;
}

template <class Op>
concept Predicate = Op::returns_bool;

// Calling `derivative` to find it would instantiate it, and a derivative may use its own op. Instead, the name is
// ambiguous in a class that inherits it twice.
struct NamesDerivative {
  int derivative;
};
template <class Op>
struct DerivativeProbe : Op, NamesDerivative {};
template <class Op>
concept HasDerivative = !requires { &DerivativeProbe<Op>::derivative; };

// A plan is a value, so it names an op by its id, and the unrolled engine needs the op's type back. Describing an op
// defines this friend, whose return type is that answer. Two ops with one name therefore do not compile.
template <std::uint64_t Id>
struct OpKey {
#if !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
  friend auto op_with_this_name(OpKey);
#if !defined(__clang__)
#pragma GCC diagnostic pop
#endif
};
// The base puts the declaration before the definition. In the other order, GCC may take them for two functions.
template <class Op>
struct OpEntry : OpKey<op_id<Op>> {
  static constexpr std::uint64_t id = op_id<Op>;
  friend auto op_with_this_name(OpKey<id>) { return static_cast<Op*>(nullptr); }
};
template <std::uint64_t Id>
using OpWithId = std::remove_pointer_t<decltype(op_with_this_name(OpKey<Id>{}))>;

template <class Op>
inline constexpr int result_count = 1;
template <class Op>
  requires requires { Op::results; }
inline constexpr int result_count<Op> = Op::results;

template <class Op, std::size_t... I>
constexpr void derive_op(const Value* cotangents, const Value* results, const Value* operands, Value* derived) {
  if constexpr (result_count<Op> > 1) {
    Op::derivative(cotangents, results, operands, derived);
  } else if constexpr (const auto slopes = Op::derivative(*cotangents, *results, operands[I]...);
                       std::is_convertible_v<decltype(slopes), Value>) {
    derived[0] = slopes;
  } else {
    ((derived[I] = get<I>(slopes)), ...);
  }
}

template <class Op, std::size_t... I>
constexpr Bits fold_op(DType type, const Bits* operands) {
  if (is_floating(type)) return to_bits(Op::fold(from_bits<double>(operands[I])...));
  if (is_unsigned(type)) return to_bits(Op::fold(operands[I]...));
  return to_bits(Op::fold(from_bits<std::int64_t>(operands[I])...));
}

template <class Op, int... Type>
constexpr std::uint32_t accepted_types(std::integer_sequence<int, Type...>) {
  return ((AcceptsType<Op, ComputedAs<TypeOf<static_cast<DType>(Type)>>> ? 1U << Type : 0U) | ...);
}

/// One bit for each `DType`. An elementwise op that `takes_complex` has a formula in transform/complex_formulas.hpp,
/// and a `derivative` that holds for complex numbers too.
template <class Op>
inline constexpr std::uint32_t types_taken_by =
    accepted_types<Op>(std::make_integer_sequence<int, static_cast<int>(DType::f64) + 1>{}) |
    (requires { Op::takes_complex; } ? 3U << static_cast<int>(DType::c64) : 0U);

template <class Op, std::size_t... I>
constexpr OpInfo describe(std::index_sequence<I...>) {
  OpInfo info{.name = Op::name, .id = OpEntry<Op>::id, .arity = sizeof...(I), .returns_bool = Predicate<Op>};
  info.types = types_taken_by<Op>;
  static_assert(result_count<Op> <= max_results);
  info.results = result_count<Op>;
  if constexpr (requires { Op::is_separable; }) info.is_separable = Op::is_separable;
  if constexpr (requires { Op::is_shortcut; }) info.is_shortcut = Op::is_shortcut;
  if constexpr (requires { Op::cost; }) info.cost = Op::cost;
  if constexpr (requires { Op::piecewise_constant; }) info.piecewise_constant = Op::piecewise_constant;
  if constexpr (requires { Op::may_fail; }) info.may_fail = Op::may_fail;
  if constexpr (requires { Op::hlo; }) info.hlo = info.hlo_integer = Op::hlo;
  if constexpr (requires { Op::hlo_integer; }) info.hlo_integer = Op::hlo_integer;
  if constexpr (HasDerivative<Op>) {
    info.can_derive = true;
    info.derive = &derive_op<Op, I...>;
  }
  if constexpr (requires { Op::fold(static_cast<double>(I)...); }) {
    info.can_fold = true;
    info.fold = &fold_op<Op, I...>;
  }
  if constexpr (requires { &Op::reach; }) {
    info.linear_operand = Op::linear_operand;
    info.reach = &Op::reach;
  }
  if constexpr (requires { &Op::on_batch; }) {
    info.takes_batch = true;
    info.on_batch = &Op::on_batch;
  }
  if constexpr (requires { Op::columns_operand; }) info.columns_operand = Op::columns_operand;
  if constexpr (requires { &Op::scratch; }) {
    info.has_scratch = true;
    info.scratch = &Op::scratch;
  }
  if constexpr (requires { &Op::has_rows; }) {
    info.can_stream = true;
    info.has_rows = &Op::has_rows;
  }
  return info;
}

template <class Op, std::size_t Arity>
inline constexpr OpInfo op_info = describe<Op>(std::make_index_sequence<Arity>{});

/// Calls `f(node)` for each result of a routine or a call, in order.
template <class F>
constexpr void for_each_result(const Graph& graph, int call, F f) {
  for (int number = 0; number < graph[call].op->results; ++number) f(graph.result_of(call, number));
}

constexpr Node with_op(Node node, const OpInfo& op) {
  node.op = &op;
  node.op_id = op.id;
  return node;
}

}  // namespace weft::detail
