// A user's own handlers, on the cases that TensorFlow's guide to extension types goes through.
#include <ranges>
#include <tuple>
#include <vector>

#include "support/test.hpp"
#include "weft/weft.hpp"

namespace {

using weft::dyn, weft::Tensor, weft::test::printed;

int validations = 0;

template <class Values, class Mask>
struct Veiled {
  Values values;
  Mask mask;
  // Neither an expression nor a symbol has `size`.
  void validate() const {
    ++validations;
    if (values.size() != mask.size()) throw weft::Error("Veiled: the sizes differ");
  }
  WEFT_EXTENSION_TYPE(Veiled, "test.Veiled", values, mask);
};

template <class X>
constexpr const auto& values_of(const X& x) {
  if constexpr (weft::ExtensionType<X>)
    return x.values;
  else
    return x;
}

template <class X>
constexpr auto mask_of(const X& x) {
  if constexpr (weft::ExtensionType<X>)
    return x.mask;
  else if constexpr (weft::TensorLike<X>)
    return weft::ones_like<bool>(x);
  else
    return true;
}

/// Its handlers report which of them ran.
template <class Id>
struct Probe {
  Id id;
  WEFT_EXTENSION_TYPE(Probe, "test.Probe", id);
};

template <class Inner>
struct Box {
  Inner inner;
  WEFT_EXTENSION_TYPE(Box, "test.Box", inner);
};

}  // namespace

template <class V, class M>
struct weft::Dispatch<Veiled<V, M>> {
  static constexpr auto unary(auto op, const auto& x) { return rebuild(x, op(x.values), x.mask); }
  static constexpr auto binary(auto op, const auto& x, const auto& y) {
    return Veiled{op(values_of(x), values_of(y)), mask_of(x) && mask_of(y)};
  }
  template <int Axis>
  static constexpr auto call(op::Stack<Axis> op, const auto&... xs) {
    return Veiled{op(values_of(xs)...), op(mask_of(xs)...)};
  }
  template <auto... Cuts>
  static constexpr auto call(op::Slice<Cuts...> op, const auto& x, const auto&... bounds) {
    return rebuild(x, op(x.values, bounds...), op(x.mask, bounds...));
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Sum<Keep, Axes...> op, const auto& x) {
    return op(where(x.mask, x.values, 0));
  }
  static auto list(auto op, const auto& xs) {
    using X = Veiled<V, M>;
    return Veiled{op(xs | std::views::transform(&X::values)), op(xs | std::views::transform(&X::mask))};
  }
};

template <class Id>
struct weft::Dispatch<Probe<Id>> {
  static constexpr int unary(auto /*op*/, const auto& /*x*/) { return 1; }
  static constexpr int binary(auto /*op*/, const auto& /*x*/, const auto& /*y*/) { return 20 + Id::value; }
  static constexpr int call(op::Abs /*op*/, const auto& /*x*/) { return 3; }
  static constexpr int call(ReductionOp auto /*op*/, const auto& /*x*/) { return 4; }
  template <bool Keep, int... Axes>
  static constexpr int call(op::Max<Keep, Axes...> /*op*/, const auto& /*x*/) {
    return 5;
  }
  static constexpr int call(RearrangingOp auto /*op*/, const auto&... /*x*/) { return 6; }
  static constexpr int call(JoiningOp auto /*op*/, const auto&... /*x*/) { return 7; }
};

template <class Inner>
struct weft::Dispatch<Box<Inner>> {
  static constexpr auto unary(auto op, const auto& x) { return rebuild(x, op(x.inner)); }
  static constexpr auto list(auto op, const auto& xs) {
    return Box{op(xs | std::views::transform(&Box<Inner>::inner))};
  }
};

namespace {

using Ints = Tensor<int, dyn>;
using V = Veiled<Ints, Tensor<bool, dyn>>;
using V2 = Veiled<Tensor<int, dyn, dyn>, Tensor<bool, dyn, dyn>>;

constexpr Probe<weft::Static<1>> first;
constexpr Probe<weft::Static<2>> second;
static_assert(exp(first) == 1 && -first == 1 && weft::cast<int>(first) == 1 && clip(first, 0, 1) == 1);
static_assert(first + second == 21 && second + first == 22 && 2 * first == 21 && (first < 2) == 21);
static_assert(Box{first} + second == 22, "a type without a handler leaves the call to the next argument");
static_assert(abs(first) == 3 && weft::mean<0>(first) == 4 && weft::max<0>(first, weft::keepdims) == 5);
static_assert(transpose(first) == 6 && weft::reshape<2>(first) == 6 && slice(first, weft::at(1)) == 6);
static_assert(gather(first, 0) == 6 && stack(1, first) == 7 && weft::concat<1>(first, second) == 7);
static_assert(!weft::ExtensionType<decltype(stack(Ints{}, Ints{}))>);

}  // namespace

TEST_CASE("elementwise functions and operators reach the unary and binary handlers") {
  V u{{1, -2, -3}, {true, false, true}};
  const Ints c{4, 5, 6};
  const auto [ones, clipped, left, right, number] =
      weft::eval(std::tuple{weft::ones_like<float>(u), clip(u, -2, 0), u + c, c - u, 1 + u});
  CHECK(printed(ones) == "Veiled(values=[1. 1. 1.], mask=[ True False  True])");
  CHECK(identical(clipped, V{{0, -2, -2}, u.mask}));
  CHECK(identical(left, V{{5, 3, 3}, u.mask}));
  CHECK(identical(right, V{{3, 7, 9}, u.mask}));
  CHECK(identical(number, V{{2, -1, -2}, u.mask}));

  u = abs(u);
  CHECK(identical(u, V{{1, 2, 3}, {true, false, true}}));
  u *= V{{2, 2, 2}, {false, true, true}};
  CHECK(identical(u, V{{2, 4, 6}, {false, false, true}}));
}

TEST_CASE("handlers for one function take mixed lists, bounds and axes") {
  const V x{{1, 2, 3}, {true, true, false}};
  const auto [stacked, tail, total] = weft::compile([](auto v, auto c, auto from) {
    v += 0;
    return std::tuple{weft::stack<1>(v, c), slice(v, weft::range(from, 3)), sum(v)};
  })(x, Ints{4, 5, 6}, 1);
  CHECK(identical(stacked, V2{{{1, 4}, {2, 5}, {3, 6}}, {{true, true}, {true, true}, {false, true}}}));
  CHECK(identical(tail, V{{2, 3}, {true, false}}));
  CHECK(total.item() == 3);
}

TEST_CASE("a run-time list reaches the list handler") {
  const std::vector<V> list{{{1, 2}, {true, false}}, {{3, 4}, {false, true}}};
  CHECK(identical(weft::stack<1>(list), V2{{{1, 3}, {2, 4}}, {{true, false}, {false, true}}}));
  CHECK(identical(concat(std::vector{Box{list[0]}, Box{list[1]}}).inner, V{{1, 2, 3, 4}, {true, false, false, true}}));
  CHECK_ERROR(stack(std::vector<V>{}), "stack: the list is empty");
  CHECK_ERROR(stack(std::vector{list[0], V{{1}, {}}}), "sizes differ");
}

TEST_CASE("a lazy result outlives its operands and settings, and shares their buffers") {
  const auto lazy = clip(Box{V{{1, 5, 9}, {true, false, true}}}, Ints{2, 2, 2}, 8 - 1);
  CHECK(identical(lazy.inner, V{{2, 5, 7}, {true, false, true}}));

  const V v{{1}, {true}};
  CHECK(abs(v).mask.data() == v.mask.data());
  CHECK(weft::replace<"values">(v, -v.values).mask.data() != v.mask.data());
}

TEST_CASE("validate runs once where stored values enter, and not on what is built from them") {
  constexpr auto twice = weft::compile([](auto x) { return abs(x) + x; });
  const V good{{1}, {true}};
  validations = 0;
  static_cast<void>(twice(good));
  CHECK(validations == 1);
  static_cast<void>(weft::eval(abs(abs(good))));
  CHECK(validations == 2);
  static_cast<void>(twice.get_concrete_function(weft::spec_of(good)));
  const auto rebuilt = rebuild(good, Ints{1, 2}, good.mask);
  CHECK(validations == 2);

  CHECK_ERROR(twice(rebuilt), "sizes differ");
  CHECK_ERROR(abs(Box{rebuilt}), "sizes differ");
  CHECK_ERROR(weft::eval(rebuilt), "sizes differ");
}

TEST_CASE("expect checks a computed condition") {
  constexpr auto root =
      weft::compile([](auto x) { return sqrt(weft::expect<"root", "x is negative">(min(x) >= 0, x)); });
  using Floats = Tensor<float, dyn>;
  CHECK(identical(root(Floats{4, 9}), Floats{2, 3}));
  CHECK_ERROR(root(Floats{4, -9}), "root: x is negative");
}
