// Batches that write CUDA C++ in place of computing, so that an op's own `apply` gives its source.
#pragma once

#include <concepts>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/cuda/text/spelling.hpp"
#include "weft/simd/bits.hpp"

namespace weft::detail::gpu {

/// A variable of the function that is being written, or without a number, the constant `bits`.
struct Local {
  DType type = DType::boolean;
  int number = none;
  Bits bits = 0;

  [[nodiscard]] std::string text() const { return number == none ? literal(type, bits) : "v" + std::to_string(number); }
};

/// The statements of one function. While it lives, this thread's batches write to it.
class FunctionBody {
 public:
  FunctionBody(const char* op, int parameters) : op_(op), locals_(parameters) { current() = this; }
  FunctionBody(const FunctionBody&) = delete;
  FunctionBody& operator=(const FunctionBody&) = delete;
  ~FunctionBody() { current() = nullptr; }

  std::string text;

  /// A new variable. In `pattern`, $0 to $2 are the operands, $3 is `word`, $4 is the type, and $5 is the unsigned type
  /// in which arithmetic on it wraps.
  [[gnu::noinline]] static Local let(DType type, const char* pattern, const char* word, Local a, Local b = {},
                                     Local c = {}) {
    const Local result{type, current()->locals_++};
    if (result.number > most_locals)
      fail(std::string(current()->op_) + ": it has no device form, since its apply loops while some lane says so");
    const std::string value =
        fill(pattern, {a.text(), b.text(), c.text(), word, type_name(type), bytes_of(type) == 8 ? "u64" : "u32"});
    add(fill("$0 $1 = $2;", {type_name(type), result.text(), value}));
    return result;
  }

  [[gnu::noinline]] static void add(const std::string& statement) { current()->text += "  " + statement + '\n'; }

 private:
  static constexpr int most_locals = 50'000;

  static FunctionBody*& current() {
    static thread_local FunctionBody* body = nullptr;
    return body;
  }

  const char* op_;
  int locals_;
};

struct Printing;

template <class T>
using Printed = xsimd::batch<T, Printing>;
template <class T>
using PrintedMask = xsimd::batch_bool<T, Printing>;

}  // namespace weft::detail::gpu

template <>
inline constexpr bool weft::detail::simd::prints<weft::detail::gpu::Printing> = true;

template <class T>
class xsimd::batch_bool<T, weft::detail::gpu::Printing> {
  using Local = weft::detail::gpu::Local;

 public:
  Local local;

  explicit batch_bool(Local given) : local(given) {}
  explicit batch_bool(bool value = false) : local{.bits = value ? 1U : 0U} {}

  static batch_bool of(const char* symbol, Local a, Local b) {
    return batch_bool(weft::detail::gpu::FunctionBody::let(weft::detail::DType::boolean, "$0 $3 $1", symbol, a, b));
  }

  friend batch_bool operator&(batch_bool a, batch_bool b) { return of("&&", a.local, b.local); }
  friend batch_bool operator|(batch_bool a, batch_bool b) { return of("||", a.local, b.local); }
  friend batch_bool operator^(batch_bool a, batch_bool b) { return a != b; }
  friend batch_bool operator&&(batch_bool a, batch_bool b) { return a & b; }
  friend batch_bool operator||(batch_bool a, batch_bool b) { return a | b; }
  friend batch_bool operator==(batch_bool a, batch_bool b) { return of("==", a.local, b.local); }
  friend batch_bool operator!=(batch_bool a, batch_bool b) { return of("!=", a.local, b.local); }
  batch_bool operator~() const { return *this == batch_bool(false); }
  batch_bool operator!() const { return ~*this; }
};

/// Integers wrap, and no division or shift of them is undefined.
template <class T>
class xsimd::batch<T, weft::detail::gpu::Printing> {
  using Local = weft::detail::gpu::Local;
  static constexpr bool is_real = std::floating_point<T>;

 public:
  using value_type = T;
  using arch_type = weft::detail::gpu::Printing;
  using batch_bool_type = batch_bool<T, arch_type>;
  static constexpr std::size_t size = 1;

  Local local;

  explicit batch(Local given) : local(given) {}
  batch(T value = T{}) : local{.type = weft::detail::dtype_of<T>, .bits = weft::detail::to_bits(value)} {}

  static batch of(const char* pattern, const char* word, Local a, Local b = {}, Local c = {}) {
    return batch(weft::detail::gpu::FunctionBody::let(weft::detail::dtype_of<T>, pattern, word, a, b, c));
  }

#define WEFT_DETAIL_OPERATOR(symbol, on_reals, on_integers)                 \
  friend batch operator symbol(batch a, batch b) {                          \
    return of(is_real ? on_reals : on_integers, #symbol, a.local, b.local); \
  }                                                                         \
  batch& operator symbol##=(batch other) { return *this = *this symbol other; }
  WEFT_DETAIL_OPERATOR(+, "$0 + $1", "$4($5($0) + $5($1))")
  WEFT_DETAIL_OPERATOR(-, "$0 - $1", "$4($5($0) - $5($1))")
  WEFT_DETAIL_OPERATOR(*, "$0 * $1", "$4($5($0) * $5($1))")
  WEFT_DETAIL_OPERATOR(/, "$0 / $1", "quotient($0, $1)")
  WEFT_DETAIL_OPERATOR(&, "from_word<$4>(to_word($0) & to_word($1))", "$4($0 & $1)")
  WEFT_DETAIL_OPERATOR(|, "from_word<$4>(to_word($0) | to_word($1))", "$4($0 | $1)")
  WEFT_DETAIL_OPERATOR(^, "from_word<$4>(to_word($0) ^ to_word($1))", "$4($0 ^ $1)")
#undef WEFT_DETAIL_OPERATOR

  friend batch operator%(batch a, batch b) { return a - a / b * b; }
  friend batch operator<<(batch x, batch count) { return of("shifted_left($0, $1)", "", x.local, count.local); }
  friend batch operator>>(batch x, batch count) { return of("shifted_right($0, $1)", "", x.local, count.local); }
  friend batch operator<<(batch x, int count) { return x << batch(static_cast<T>(count)); }
  friend batch operator>>(batch x, int count) { return x >> batch(static_cast<T>(count)); }

  batch operator+() const { return *this; }
  batch operator-() const { return is_real ? of("-$0", "", local) : batch() - *this; }
  batch operator~() const { return of("from_word<$4>(~to_word($0))", "", local); }

#define WEFT_DETAIL_COMPARISON(symbol) \
  friend batch_bool_type operator symbol(batch a, batch b) { return batch_bool_type::of(#symbol, a.local, b.local); }
  WEFT_DETAIL_COMPARISON(==)
  WEFT_DETAIL_COMPARISON(!=)
  WEFT_DETAIL_COMPARISON(<)
  WEFT_DETAIL_COMPARISON(<=)
  WEFT_DETAIL_COMPARISON(>)
  WEFT_DETAIL_COMPARISON(>=)
#undef WEFT_DETAIL_COMPARISON
};

namespace weft::detail::gpu {

/// The instruction set, with the primitives that simd/ asks of one that prints.
struct Printing {
  template <class U, class T>
  static Printed<U> bit_cast(Printed<T> x) {
    if constexpr (std::is_same_v<U, T>) {
      return x;
    } else {
      return Printed<U>::of("bit_cast<$4>($0)", "", x.local);
    }
  }

  template <class T, class U>
  static Printed<T> select(PrintedMask<U> mask, Printed<T> yes, Printed<T> no) {
    return Printed<T>::of("$0 ? $1 : $2", "", mask.local, yes.local, no.local);
  }

  /// A function that CUDA has for floats, and rounds correctly.
  template <class T, class... More>
  static Printed<T> call(const char* function, Printed<T> x, More... more) {
    return Printed<T>::of(sizeof...(More) == 0 ? "$3($0)" : "$3($0, $1, $2)", function, x.local, more.local...);
  }

  /// The rare way stays a branch, to a function that is not inlined.
  template <class T, class Function>
  static Printed<T> redo(PrintedMask<T> chosen, Printed<T> result, Function /*function*/, auto... operands) {
    std::string arguments;
    (append(arguments, ", ", operands.local.text()), ...);
    const std::string call = fill("rare_$0($1)", {Function::name, arguments});
    return Printed<T>::of("$0 ? $3 : $1", call.c_str(), chosen.local, result.local);
  }

  template <class... T>
  static void loop(auto condition, auto step, Printed<T>&... state) {
    const auto renew = [&] { ((state = Printed<T>::of("$0", "", state.local)), ...); };
    renew();
    const Local variables[]{state.local...};
    FunctionBody::add("for (;;) {");
    FunctionBody::add(fill("if (!$0) break;", {condition().local.text()}));
    step();
    renew();
    const Local* variable = variables;
    ((FunctionBody::add(fill("$0 = $1;", {variable->text(), std::exchange(state.local, *variable).text()})),
      ++variable),
     ...);
    FunctionBody::add("}");
  }
};

}  // namespace weft::detail::gpu
