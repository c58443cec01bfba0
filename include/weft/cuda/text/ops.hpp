// The ops that a device can run, each as a function that prints it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/cuda/text/xsimd_functions.hpp"
#include "weft/fft/routine.hpp"
#include "weft/interpreter/builtin_ops.hpp"

namespace weft::detail::gpu {

/// A function that kernels call.
struct Helper {
  std::string name, definition;

  friend bool operator==(const Helper&, const Helper&) = default;
};

/// As in a register, a bool operand is a lane of all ones or of zeros.
template <class T>
auto operand_of(Local x) {
  if constexpr (std::is_same_v<T, bool>) {
    return Printed<std::uint8_t>::of("$0 ? 255 : 0", "", x);
  } else {
    return Printed<T>(x);
  }
}

template <class Op, class T, std::size_t... I>
Local print_op() {
  const decltype(operand_of<T>({})) operands[]{operand_of<T>({dtype_of<T>, int{I}})...};
  return Op::apply(operands[I]...).local;
}

class OpTexts {
 public:
  /// Adds `Op` on elements of type `T`, if it takes those, and if its `apply` takes batches of any instruction set.
  template <class Op, class T, std::size_t... I>
  void add(std::index_sequence<I...> /*operands*/) {
    if constexpr (op_accepts<Op, T>() && !std::is_class_v<T>) {
      Local (*print)() = nullptr;
      if constexpr (requires { Op::apply(operand_of<T>({.number = I})...); }) print = &print_op<Op, T, I...>;
      entries_.push_back({op_id<Op>, dtype_of<T>, sizeof...(I), print});
    }
  }

  /// The same for every element type.
  template <class Op, std::size_t Arity>
  void add() {
    [&]<int... Type>(std::integer_sequence<int, Type...>) {
      (add<Op, TypeOf<static_cast<DType>(Type)>>(std::make_index_sequence<Arity>{}), ...);
    }(EveryType{});
  }

  /// These come first, so that a built-in op that is added later cannot take a user's name.
  [[nodiscard]] OpTexts then(const OpTexts& others) const {
    OpTexts all = *this;
    all.entries_.insert(all.entries_.end(), others.entries_.begin(), others.entries_.end());
    return all;
  }

  void expect(const OpInfo& op, DType type) const { static_cast<void>(find(op, type)); }

  /// The device function for `op` on operands of `type`.
  [[nodiscard]] Helper function(const OpInfo& op, DType type) const {
    const Entry& entry = find(op, type);
    const FunctionBody body(op.name, op.arity);
    const Local result = entry.print();
    std::string parameters;
    for (int number = 0; number < op.arity; ++number)
      append(parameters, ", ", fill("$0 v$1", {type_name(type), number}));
    const std::string rest = fill("($0) {\n$1  return $2;\n}\n", {parameters, body.text, result.text()});
    const std::string name = identifier(std::string("op_") + op.name, rest);
    return {name, fill("DEVICE $0 $1$2", {type_name(op.returns_bool ? DType::boolean : type), name, rest})};
  }

 private:
  struct Entry {
    std::uint64_t id;
    DType type;
    int arity;
    Local (*print)();
  };

  [[nodiscard]] const Entry& find(const OpInfo& op, DType type) const {
    for (const Entry& entry : entries_) {
      if (entry.id != op.id || entry.type != type || entry.arity != op.arity) continue;
      if (entry.print != nullptr) return entry;
      fail(std::string(op.name) + ": it has no device form, since its apply takes only the host's batches");
    }
    fail(std::string(op.name) + ": the device does not know this op. Give it as device.with_ops<Op>()");
  }

  std::vector<Entry> entries_;
};

/// It is a template so that only a file which gives a device to a session or a model builds these.
template <class = void>
const OpTexts& builtin_op_texts() {
  static const OpTexts all = []<class Texts>(Texts texts) {
#define WEFT_DETAIL_TEXT(Op, arity) texts.template add<prim::Op, arity>();
#define WEFT_DETAIL_PUBLIC_TEXT(function, Op, arity) WEFT_DETAIL_TEXT(Op, arity)
    WEFT_DETAIL_CATALOGUE(WEFT_DETAIL_PUBLIC_TEXT)
    WEFT_DETAIL_INTERNAL_OPS(WEFT_DETAIL_TEXT)
#undef WEFT_DETAIL_PUBLIC_TEXT
#undef WEFT_DETAIL_TEXT
    return texts;
  }(OpTexts());
  return all;
}

/// One op on one type, as a graph uses it.
struct OpUse {
  std::uint64_t id = 0;
  DType type = DType::boolean;
  std::size_t arity = 0;

  friend constexpr bool operator==(const OpUse&, const OpUse&) = default;
};

/// The ops that the kernels of a traced graph may need: its own, and those that the passes put in their place.
constexpr Vector<OpUse> ops_used(const Graph& graph) {
  Vector<OpUse> uses;
  const auto use = [&](const OpInfo& op, DType type) {
    const OpUse next{op.id, type, static_cast<std::size_t>(op.arity)};
    for (const OpUse& known : uses)
      if (known == next) return;
    uses.push(next);
  };
  for (const Node& node : graph.nodes) {
    if (node.kind == Kind::routine && node.op_id == op_id<prim::Fft>) {
      use(op_info<prim::Divide, 2>, DType::f64);
      use(op_info<prim::Equal, 2>, DType::i64);
      use(op_info<prim::Multiply, 2>, node.dtype);
    }
    const bool is_dot = node.kind == Kind::dot;
    if (!is_dot && (node.op_id == 0 || !is_fusible(node.kind) || node.kind == Kind::identity)) continue;
    const DType type = graph[node.operands[0]].dtype;
    use(is_dot ? op_info<prim::Add, 2> : *node.op, type);
    if (is_dot) use(op_info<prim::NotEqual, 2>, type);
    if (is_dot || node.op_id == op_id<prim::Divide>) use(op_info<prim::Multiply, 2>, type);
    if (node.kind == Kind::scatter) use(op_info<prim::Equal, 2>, DType::i64);
    if (!is_floating(type)) continue;
    if (node.op_id == op_id<prim::Add>) use(op_info<prim::Fma, 3>, type);
    if (node.op_id == op_id<prim::Subtract>) use(op_info<prim::Fms, 3>, type), use(op_info<prim::Fnma, 3>, type);
  }
  return uses;
}

/// Only what one graph needs is built, and a user's op needs no mention.
template <const Graph& Traced>
OpTexts op_texts_for() {
  constexpr auto count = static_cast<std::size_t>(ops_used(Traced).size());
  [[maybe_unused]] static constexpr auto uses = [] {
    std::array<OpUse, count> all;
    std::size_t next = 0;
    for (const OpUse& use : ops_used(Traced)) all[next++] = use;
    return all;
  }();
  OpTexts texts;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (texts.add<OpWithId<uses[I].id>, TypeOf<uses[I].type>>(std::make_index_sequence<uses[I].arity>{}), ...);
  }(std::make_index_sequence<count>{});
  return texts;
}

}  // namespace weft::detail::gpu
