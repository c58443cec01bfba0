// Unrolls a kernel without loops into scalar code.
//
// In a chain of single numbers, each step waits for the last. Scalar instructions have the shorter waits, and keep
// integers beside the addresses that they go into.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/unrolled/instructions.hpp"

namespace weft::detail {

constexpr bool is_scalar(const Program& program) {
  for (const Instruction& instruction : program.instructions)
    if (instruction.opcode.code > Code::store || is_storage_only(instruction.opcode.dtype)) return false;
  return true;
}

/// A register that can hold a number of any type but the 16-bit floats.
struct ScalarSlot {
  float single;
  double wide;
  std::int64_t integer;

  template <class T>
  [[nodiscard]] WEFT_DETAIL_INLINE T get() const {
    if constexpr (std::is_same_v<T, float>)
      return single;
    else if constexpr (std::is_same_v<T, double>)
      return wide;
    else
      return static_cast<T>(integer);
  }

  template <class T>
  WEFT_DETAIL_INLINE void set(T value) {
    if constexpr (std::is_same_v<T, float>)
      single = value;
    else if constexpr (std::is_same_v<T, double>)
      wide = value;
    else
      integer = static_cast<std::int64_t>(value);  // NOLINT(bugprone-signed-char-misuse): an int8 is a number
  }
};

inline namespace WEFT_DETAIL_ARCH {

template <class T>
WEFT_DETAIL_INLINE auto in_lanes(T x) {
  return simd::splat<simd::Pack<T, simd::register_bytes<simd::Native> / 4, simd::Native>>(x);
}

/// An op that has no scalar form runs on one register's worth of copies.
template <class Op, class T, class... More>
WEFT_DETAIL_INLINE auto apply_to_scalars(T x, More... more) {
  if constexpr (requires { requires Op::template takes_scalars<T>; }) {
    return Op::apply(x, more...);
  } else {
    using P = simd::Pack<T, simd::register_bytes<simd::Native> / (sizeof(T) == 8 ? 8 : 4), simd::Native>;
    return simd::first(simd::apply<Op>(simd::splat<P>(x), simd::splat<P>(more)...));
  }
}

/// It knows nothing of its kernel, so all share its instantiation.
template <Opcode O>
WEFT_DETAIL_INLINE void execute_scalar(const void* /*frame*/, ScalarSlot& out, [[maybe_unused]] const ScalarSlot& a,
                                       [[maybe_unused]] const ScalarSlot& b, [[maybe_unused]] const ScalarSlot& c,
                                       [[maybe_unused]] const ScalarSlot& d)
  requires(is_pure(O.code))
{
  using T = TypeOf<O.dtype>;
  using S = TypeOf<O.source>;
  if constexpr (O.code == Code::constant) {
    constexpr T value = from_bits<T>(O.bits);
    out.set(value);
  } else if constexpr (O.code == Code::select) {
    out.set(a.get<bool>() ? b.get<T>() : c.get<T>());
  } else if constexpr (O.code == Code::cast && is_floating(O.source) && is_integer(O.dtype)) {
    out.set(simd::first(simd::convert<T>(in_lanes(a.get<S>()))));  // It saturates.
  } else if constexpr (O.code == Code::cast) {
    out.set(static_cast<T>(a.get<S>()));  // NOLINT(bugprone-signed-char-misuse)
  } else {
    using Op = OpWithId<O.op_id>;
    if constexpr (O.arity == 1) out.set<T>(apply_to_scalars<Op>(a.get<S>()));
    if constexpr (O.arity == 2) out.set<T>(apply_to_scalars<Op>(a.get<S>(), b.get<S>()));
    if constexpr (O.arity == 3) out.set<T>(apply_to_scalars<Op>(a.get<S>(), b.get<S>(), c.get<S>()));
    if constexpr (O.arity == 4) out.set<T>(apply_to_scalars<Op>(a.get<S>(), b.get<S>(), c.get<S>(), d.get<S>()));
  }
}

template <class Source>
struct ScalarFrame {
  const Index* slots;
  void* const* allocations;
};

template <Opcode O, class Source>
WEFT_DETAIL_INLINE void execute_scalar(const ScalarFrame<Source>* frame, [[maybe_unused]] ScalarSlot& out,
                                       [[maybe_unused]] const ScalarSlot& a, [[maybe_unused]] const ScalarSlot& b,
                                       const ScalarSlot& /*c*/, const ScalarSlot& /*d*/)
  requires(!is_pure(O.code))
{
  using T = TypeOf<O.dtype>;
  Index offset = size_value<Source, O.offset>(frame->slots);
  if constexpr (O.code == Code::position) {
    out.set(offset);
  } else if constexpr (O.code == Code::index) {
    out.set(checked_index(a.get<Index>(), offset));
  } else {
    if constexpr (O.arity == (O.code == Code::store ? 2 : 1))
      offset += (O.code == Code::store ? b : a).get<Index>() * size_value<Source, O.scale>(frame->slots);
    T& element = static_cast<T*>(frame->allocations[O.allocation])[offset];
    if constexpr (O.code == Code::load)
      out.set(element);
    else if constexpr (O.op_id == 0)
      element = a.get<T>();
    else
      element = simd::add(element, a.get<T>());
  }
}

template <int N>
inline constexpr int constant_of = N;

template <class Source, int Number, int... I>
WEFT_DETAIL_INLINE void run_scalar_kernel(const Index* slots, void* const* allocations,
                                          std::integer_sequence<int, I...> /*instructions*/) {
  constexpr const Instruction* code = program_of<Source, Number>.instructions.begin();
  const ScalarFrame<Source> frame{slots, allocations};
  ScalarSlot locals[program_of<Source, Number>.local_slots + 0U]{};
  [[maybe_unused]] const int each[]{(execute_scalar<code[I].opcode>(&frame, locals[constant_of<code[I].result.slot>],
                                                                    locals[constant_of<code[I].operands[0].slot>],
                                                                    locals[constant_of<code[I].operands[1].slot>],
                                                                    locals[constant_of<code[I].operands[2].slot>],
                                                                    locals[constant_of<code[I].operands[3].slot>]),
                                     0)...};
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
