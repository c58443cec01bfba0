// Compares weft with the answers that NumPy and SciPy left in fixtures/, in value, element type and shape.
//
// In `add_cases(cases)` of <area>_cases.py, record cases (see fixture.py), and run `python generate.py <area>`:
//
//     for t in FLOATS:
//         cases.add("sum_0", lambda x: x.sum(0), cases.random(t, 5, 3), ulps=2, floor=4)
//
// In a TEST_CASE in this folder, a row gives the element types, the form of each argument, and the name:
//
//     numpy::row<Floats, In<dyn, 3>>("sum_0", [](auto x) { return sum<0>(x); });
//     numpy::engine_row<Types<float>, In<dyn>, Spec<Index, dyn>, int>("other", [](auto x, auto i, auto n) { ... });
//
// `In` has the row's element type, a `Spec` its own, and a plain type is a number. The function may return a tuple.
// For each type, a row runs all the cases of that name that fit its forms, and fails if there is none.
// `row` traces at run time, which is cheap to build, and `engine_row` compiles. `row` also checks that `AnySymbol`s
// give the same graph, so a function that reads its arguments' types needs `typed_row`. Ops and routines from outside
// the catalogue need `numpy::add_ops<prim::Sort>()` before either.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "support/reference.hpp"
#include "support/test.hpp"
#include "weft/session/any_symbol.hpp"
#include "weft/weft.hpp"

namespace weft::test {

template <class... T>
struct Types {};
using Floats = Types<half, bfloat16, float, double>;
using Signed = Types<std::int8_t, std::int16_t, std::int32_t, std::int64_t>;
using Unsigned = Types<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>;

template <class... A, class... B>
Types<A..., B...> join(Types<A...>, Types<B...>);
using Integers = decltype(join(Signed{}, Unsigned{}));
using Numbers = decltype(join(Integers{}, Floats{}));
using All = decltype(join(Types<bool>{}, Numbers{}));

/// An argument with the element type that the row is being run on.
template <Index... Extents>
struct In {};

namespace numpy {

using Arrays = std::vector<detail::PlainArray>;

using Run = std::function<Arrays(const Arrays&)>;

/// If a program sets this, graphs are checked on what it makes of them and on nothing else. It may pass one over.
inline Run (*other_engine)(const detail::Graph&) = nullptr;

/// What a type says about an argument or a result.
struct Slot {
  detail::DType dtype;
  detail::Dims dims;
};

/// Checks `run` on the cases of this name and type that fit `arguments`.
void check_cases(const std::string& name, detail::DType type, const std::vector<Slot>& arguments, const Run& run);

/// Likewise checks a graph, as traced and as planned. `results` is what the types of its symbols promise.
void check_graph(const std::string& name, detail::DType type, const std::vector<Slot>& arguments,
                 const std::vector<Slot>& results, const detail::Graph& graph);

void check_same(const std::string& name, const detail::Graph& typed, const detail::Graph& untyped);

detail::OpTable& op_table();

template <class... Ops>
void add_ops() {
  op_table() = op_table().with<Ops...>();
}

template <class T, class Argument>
struct Form {
  using type = Argument;
};
template <class T, Index... Extents>
struct Form<T, In<Extents...>> {
  using type = Spec<T, Extents...>;
};

template <class X>
Slot slot_of() {
  using S = detail::SymbolFor<X>;
  return {detail::dtype_of<typename S::value_type>, S::shape_type::dims};
}

template <class... Forms, class F>
detail::Graph trace_and_check(const std::string& name, detail::DType type, const F& function) {
  detail::Builder builder;
  std::vector<Slot> results;
  const auto record = [&]<class X>(const X& result) {
    builder.output(detail::to_symbol(builder, result).detail_value);
    results.push_back(slot_of<X>());
  };
  const detail::ExprOperands<std::index_sequence_for<Forms...>, detail::Traced<Forms>...> arguments{
      {detail::Parameter<Forms>::trace(builder)}...};
  detail::tree::for_each(record, arguments.unpack(function));
  check_graph(name, type, {slot_of<Forms>()...}, results, builder.graph);
  return builder.graph;
}

template <class T, class... Arguments>
detail::Graph trace_and_check_as(const std::string& name, const auto& function) {
  return trace_and_check<typename Form<T, Arguments>::type...>(name, detail::dtype_of<T>, function);
}

/// `S` are `AnySymbol`s and numbers, so all element types share this code.
template <class... S, class F>
detail::Graph trace_untyped(const std::vector<Slot>& slots, const F& function) {
  detail::Builder builder;
  const Slot* slot = slots.data();
  const auto parameter = [&](const Slot& of) { return builder.parameter(of.dtype, of.dims); };
  const detail::ExprOperands<std::index_sequence_for<S...>, S...> arguments{{S(parameter(*slot++))}...};
  const auto record = [&](const auto& result) {
    builder.output(AnySymbol(detail::to_any_symbol(builder, result)).detail_node);
  };
  detail::tree::for_each(record, arguments.unpack(function));
  return builder.graph;
}

template <class Argument>
struct UntypedFor : std::type_identity<AnySymbol> {};
template <detail::Scalar N>
struct UntypedFor<N> : std::type_identity<detail::Number<N>> {};

template <class X>
auto argument_from(const detail::PlainArray& array) {
  if constexpr (detail::Scalar<X>) {
    return detail::from_bits<X>(array.elements[0]);
  } else {
    using T = typename X::value_type;
    auto tensor = detail::uninitialized<detail::Like<Tensor, T, X>>("fixture", array.dims);
    for (std::size_t i = 0; i < array.elements.size(); ++i) tensor.data()[i] = detail::from_bits<T>(array.elements[i]);
    return tensor;
  }
}

template <class... Forms, class F, std::size_t... I>
void compile_and_check(const std::string& name, detail::DType type, F function, std::index_sequence<I...> /*forms*/) {
  check_cases(name, type, {slot_of<Forms>()...}, [&]([[maybe_unused]] const Arrays& inputs) {
    Arrays outputs;
    const auto record = [&]<class X>(const X& result) {
      outputs.push_back(detail::PlainArray::from_memory(slot_of<X>().dtype, detail::dims_of(result), result.data()));
    };
    detail::tree::for_each(record, compile(function)(argument_from<Forms>(inputs[I])...));
    return outputs;
  });
}

/// Traces `function` at run time, and checks it on the reference evaluator and, after the passes, on the interpreter.
template <class TypeList, class... Arguments, class F>
void typed_row(const std::string& name, const F& function) {
  [&]<class... T>(Types<T...>) { (trace_and_check_as<T, Arguments...>(name, function), ...); }(TypeList{});
}

/// The same, and then on `AnySymbol`s.
template <class TypeList, class... Arguments, class F>
void row(const std::string& name, const F& function) {
  [&]<class... T>(Types<T...>) {
    const auto one = [&]<class U>(std::type_identity<U>) {
      check_same(name, trace_and_check_as<U, Arguments...>(name, function),
                 trace_untyped<typename UntypedFor<Arguments>::type...>(
                     {slot_of<typename Form<U, Arguments>::type>()...}, function));
    };
    (one(std::type_identity<T>{}), ...);
  }(TypeList{});
}

/// Checks `compile(function)`.
template <class TypeList, class... Arguments, class F>
void engine_row(const std::string& name, F function) {
  [&]<class... T>(Types<T...>) {
    const auto one = [&]<class U>(std::type_identity<U>) {
      compile_and_check<typename Form<U, Arguments>::type...>(name, detail::dtype_of<U>, function,
                                                              std::index_sequence_for<Arguments...>{});
    };
    (one(std::type_identity<T>{}), ...);
  }(TypeList{});
}

}  // namespace numpy
}  // namespace weft::test
