// Runs an op, found by its id, on single elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/base/config.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/op.hpp"
#include "weft/simd/pack.hpp"

namespace weft::detail {
inline namespace WEFT_DETAIL_ARCH {

/// The ops that the reference evaluator may meet. It runs their own SIMD bodies, so that it tests what is done with
/// an op, and the op's accuracy is a separate question.
class OpTable {
 public:
  /// Takes elementwise ops and routines.
  template <class... Ops>
  static OpTable of() {
    return OpTable().with<Ops...>();
  }
  template <class... Ops>
  [[nodiscard]] OpTable with() const {
    OpTable table = *this;
    (table.entries_.push_back({op_id<Ops>, &dispatch<Ops>}), ...);
    return table;
  }

  /// An elementwise op on operands of `type`.
  Bits apply(const OpInfo& op, DType type, const Bits* operands) const {
    return find(op, type)(type, operands, nullptr);
  }
  void run(const OpInfo& op, DType type, const RoutineCall& call) const { find(op, type)(type, nullptr, &call); }

 private:
  using Function = Bits (*)(DType, const Bits*, const RoutineCall*);
  struct Entry {
    std::uint64_t id;
    Function function;
  };

  [[nodiscard]] Function find(const OpInfo& op, DType type) const {
    if (!op.accepts(type)) fail(std::string(op.name) + ": it does not take " + name_of(type));
    for (const Entry& entry : entries_)
      if (entry.id == op.id) return entry.function;
    fail(std::string(op.name) + ": this op is not in the reference evaluator's table");
  }

  template <class Op>
  static Bits dispatch(DType type, const Bits* operands, const RoutineCall* call) {
    return visit_dtype(type, [&]<class T>(std::type_identity<T>) -> Bits {
      if constexpr (op_accepts<Op, T>()) {
        if constexpr (requires { Op::template run<T, simd::Native>(*call); }) {
          Op::template run<T, simd::Native>(*call);
        } else if constexpr (!std::is_class_v<T>) {
          return apply_to<Op, T>(operands, std::index_sequence<0>{});
        }
      }
      return 0;
    });
  }

  /// Takes one more operand until the op's body can be called.
  template <class Op, class T, std::size_t... I>
  static Bits apply_to(const Bits* operands, std::index_sequence<I...> /*operands*/) {
    using P = simd::Pack<T, simd::register_bytes<simd::Native> / 4, simd::Native>;
    if constexpr (sizeof...(I) == max_operands || requires(P x) { Op::apply(x.part[I * 0]...); }) {
      return to_bits(simd::first(simd::apply<Op>(simd::splat<P>(from_bits<T>(operands[I]))...)));
    } else {
      return apply_to<Op, T>(operands, std::make_index_sequence<sizeof...(I) + 1>{});
    }
  }

  std::vector<Entry> entries_;
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
