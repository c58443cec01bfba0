// `OpSet`: the code of ops that a graph may name when it is run, found by id or by name.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/graph/primitives/bitwise.hpp"
#include "weft/interpreter/folds.hpp"
#include "weft/interpreter/functions.hpp"

namespace weft {
namespace detail {

template <class Op>
concept Routine = requires(const RoutineCall& call) { Op::template run<float, simd::Native>(call); };

/// A file may name it, so it must judge the types and the shapes that it is given.
template <class Op>
concept CheckedRoutine = Routine<Op> && requires(const RoutineCall& call) { Op::fits(call); };

template <class Op, class T, std::size_t... I>
constexpr std::size_t operands_taken(std::index_sequence<I...> /*tried*/) {
  if constexpr (sizeof...(I) == max_operands || requires(TilePack<T, simd::Native> x) { Op::apply(x.part[I * 0]...); })
    return sizeof...(I);
  else
    return operands_taken<Op, T>(std::make_index_sequence<sizeof...(I) + 1>{});
}

/// The fewest operands that an op's body can be called with.
template <class Op, int Type = static_cast<int>(DType::f64)>
constexpr std::size_t arity_of() {
  using T = TypeOf<static_cast<DType>(Type)>;
  if constexpr (op_accepts<Op, T>() && !std::is_class_v<T>)
    return operands_taken<Op, T>(std::index_sequence<0>{});
  else
    return arity_of<Op, Type - 1>();
}

using EveryType = std::make_integer_sequence<int, static_cast<int>(DType::f64) + 1>;

template <class Op, class T, class Arch, std::size_t... I>
constexpr void add_code(OpCode& code, std::index_sequence<I...> /*operands*/) {
  if constexpr (op_accepts<Op, T>() && Routine<Op>) {
    for_type(code.routine, dtype_of<T>) = &Op::template run<T, Arch>;
    code.fits = &Op::fits;
  } else if constexpr (op_accepts<Op, T>() && !std::is_class_v<T>) {
    for_type(code.tile, dtype_of<T>) = &apply_to_tile<Op, T, Arch, I...>;
  }
  constexpr bool on_floats =
      std::is_floating_point_v<T> && OneOf<Op, prim::Add, prim::Fma, prim::Multiply, prim::Maximum, prim::Minimum>;
  constexpr bool on_integers = (OneOf<T, std::int32_t, Index> && std::is_same_v<Op, prim::Add>) ||
                               (std::is_same_v<T, Index> && std::is_same_v<Op, prim::Minimum>);  // for `argmax`
  if constexpr (on_floats || on_integers || (std::is_same_v<T, bool> && OneOf<Op, prim::LogicalAnd, prim::LogicalOr>)) {
    constexpr Bits identity = std::is_same_v<Op, prim::Maximum>    ? lowest(dtype_of<T>)
                              : std::is_same_v<Op, prim::Minimum>  ? highest(dtype_of<T>)
                              : std::is_same_v<Op, prim::Multiply> ? to_bits(1.0)
                                                                   : Bits{std::is_same_v<Op, prim::LogicalAnd>};
    using P = typename TilePack<std::conditional_t<sizeof(T) == 8, T, float>, Arch>::template With<T>;
    for_type(code.fold, dtype_of<T>) = &Fold<Op, identity, P>::run;
  }
}

/// A loaded graph is never differentiated, and a pointer to the derivative would have every program build it.
template <class Op, std::size_t Arity>
inline constexpr OpInfo info_to_run = [] {
  OpInfo info = op_info<Op, Arity>;
  info.can_derive = false;
  info.derive = nullptr;
  return info;
}();

template <class Op, std::size_t Arity, class Arch, int... Type>
constexpr OpCode make_op_code(std::integer_sequence<int, Type...> /*types*/) {
  OpCode code{.info = &info_to_run<Op, Arity>};
  (add_code<Op, TypeOf<static_cast<DType>(Type)>, Arch>(code, std::make_index_sequence<Arity>{}), ...);
  return code;
}

template <class Op, std::size_t Arity, class Arch>
inline constexpr OpCode op_code = make_op_code<Op, Arity, Arch>(EveryType{});

}  // namespace detail

/// Ops beyond the built-in ones, for a session or a loaded model to run.
class OpSet {
 public:
  /// Adds an elementwise op, as `weft::elementwise` takes it, or a group of ops, such as `weft::EigenOps`.
  template <class Op, class Arch = detail::simd::Native>
    requires(!detail::Routine<Op>)
  OpSet& add() {
    if constexpr (requires { Op::template detail_add_to<Arch>(*this); })
      return Op::template detail_add_to<Arch>(*this);
    else
      return add<Op, detail::arity_of<Op>(), Arch>();
  }

  /// The same for an op of `Arity` operands whose `apply` could take fewer.
  template <class Op, std::size_t Arity, class Arch = detail::simd::Native>
    requires(!detail::Routine<Op> || detail::CheckedRoutine<Op>)
  OpSet& add() {
    detail_codes.push_back(&detail::op_code<Op, Arity, Arch>);
    return *this;
  }

  std::vector<const detail::OpCode*> detail_codes;
};

namespace detail {

/// All the code that a plan can be run with.
struct Registry {
  const CoreCode* core = nullptr;
  OpSet ops;

  [[nodiscard]] Registry with(const OpSet& more) const {
    Registry all{core, more};  // first, so that a built-in op that is added later cannot take a user's name
    for (const OpCode* code : ops.detail_codes) all.ops.detail_codes.push_back(code);
    return all;
  }

  /// Null if there is none.
  [[nodiscard]] const OpCode* find(std::string_view name) const {
    for (const OpCode* code : ops.detail_codes)
      if (code->info->name == name) return code;
    return nullptr;
  }

  [[nodiscard]] const OpCode& at(const OpInfo& op) const {
    for (const OpCode* code : ops.detail_codes)
      if (code->info->id == op.id && code->info->arity == op.arity) return *code;
    fail(std::string(op.name) + ": this op is not built in. Add it to the OpSet in the options");
  }
};

}  // namespace detail
}  // namespace weft
