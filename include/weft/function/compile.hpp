// `compile`, and the functions that it makes.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/engine/pool_team.hpp"
#include "weft/function/compiler_ir.hpp"
#include "weft/function/placeholders.hpp"
#include "weft/function/signature.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(FunctionCaptures,
                    "compile: the function captures something, but it is traced while the program is built. Pass the "
                    "data as arguments.");
WEFT_DETAIL_REFUSAL(ArgumentsDoNotMatch,
                    "the call must give each parameter of the signature one value, by position or by keyword.");
WEFT_DETAIL_REFUSAL(
    ArgumentDoesNotFit,
    "an argument (third) does not fit its place (first) in the signature (second): its structure, element "
    "type or shape differs (-1 is dyn).");
WEFT_DETAIL_REFUSAL(KeywordsNeeded,
                    "an expression has no order of parameters. Pass its placeholders by keyword, or list their types: "
                    "compile<expression, decltype(a), decltype(b)>().");
WEFT_DETAIL_REFUSAL(NotAnArgument,
                    "a compiled function takes tensors, views, expressions, numbers and Static values, and tuples and "
                    "extension types of them. For a container or an Eigen object, pass weft::view(x).");

/// Stands for the lack of an input signature.
struct AnyArguments {};

/// What a refused call returns. It converts to anything, so that the mistake causes no second error.
struct Refused {
  template <class T>
  operator T() const;
};

template <auto Function>
struct FunctionConstant {
  template <class... A>
  constexpr auto operator()(A&&... arguments) const {
    return Function(std::forward<A>(arguments)...);
  }
};

template <class X, class>
struct IsNotSymbolic : std::bool_constant<!Symbolic<X>> {};
template <class X>
concept HasSymbols = !tree::all_leaves<IsNotSymbolic, X, X>();

template <class X, class>
struct IsDescribed : std::bool_constant<HasData<X> || (Ranked<X> && !Symbolic<X>)> {};

/// The graph that the first symbol in some trees belongs to.
template <class... X>
constexpr Builder& builder_in(const X&... trees) {
  Builder* builder = nullptr;
  [[maybe_unused]] const auto look = [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (Symbolic<Leaf>) builder = leaf.detail_value.builder;
  };
  (tree::for_each(look, trees), ...);
  return *builder;
}

template <class Wanted, class X, std::size_t Position>
constexpr bool argument_fits() {
  constexpr bool fits = tree::all_leaves<MayFit, Wanted, X>();
  if constexpr (!fits) refuse<ArgumentDoesNotFit<Count<Position>, Wanted, X>>();
  return fits;
}

/// Puts the arguments in the signature's order, and calls `then(positions, arguments...)` if their types fit.
template <class... Specs, std::size_t... I, class Then, class... A>
constexpr auto arrange(Signature<Specs...> /*signature*/, std::index_sequence<I...> positions, Then then,
                       const A&... arguments) {
  using S = Signature<Specs...>;
  if constexpr (!S::template is_met_by<A...>()) {
    refuse<ArgumentsDoNotMatch<S, A...>>();
    return Refused{};
  } else {
    return [&]<class... X>(const X&... ordered) {
      if constexpr ((argument_fits<Specs, X, I>() && ...))
        return then(positions, ordered...);
      else
        return Refused{};
    }(without_keyword(std::get<S::template source_of<A...>(I)>(std::tie(arguments...)))...);
  }
}

inline namespace WEFT_DETAIL_ARCH {

/// Resolves a call of `F`: calls `then(Specialisation<F, forms...>{}, arguments...)`, or on symbols, inlines `F`.
template <class F, class Then, class... A>
constexpr auto resolve(AnyArguments /*signature*/, Then then, const A&... arguments) {
  if constexpr ((HasSymbols<A> || ...)) {
    Builder& builder = builder_in(arguments...);
    return call_for_tree(F{},
                         tree::map([&](const auto& leaf) { return detail::to_symbol(builder, leaf); }, arguments)...);
  } else if constexpr (!(tree::all_leaves<IsDescribed, A, A>() && ...)) {
    refuse<NotAnArgument<A...>>();
    return Refused{};
  } else {
    return then(Specialisation<F, FormOf<A>...>{}, arguments...);
  }
}

template <class F, class... Specs, class Then, class... A>
constexpr auto resolve(Signature<Specs...> signature, Then then, const A&... arguments) {
  const auto admitted = [&]<std::size_t... I, class... X>(std::index_sequence<I...>, const X&... ordered) {
    if constexpr ((HasSymbols<X> || ...)) {
      Builder& builder = builder_in(ordered...);
      return call_for_tree(F{}, detail::admit_symbols<Specs>(builder, ordered)...);
    } else {
      return then(Specialisation<F, FormUnder<Specs, X>...>{}, detail::admit<Specs>(ordered, I)...);
    }
  };
  return detail::arrange(signature, std::index_sequence_for<Specs...>{}, admitted, arguments...);
}

/// The signature of an expression's placeholders, whose order means nothing to the caller.
template <class... Specs>
struct KeywordSignature : Signature<Specs...> {};

template <class F, class... Specs, class Then, class... A>
constexpr auto resolve(KeywordSignature<Specs...> /*signature*/, Then then, const A&... arguments) {
  if constexpr (sizeof...(Specs) > 1 && !(IsKeyword<A> && ...)) {
    refuse<KeywordsNeeded<Specs...>>();
    return Refused{};
  } else {
    return resolve<F>(Signature<Specs...>{}, then, arguments...);
  }
}

/// The ways to call a function, with the scratch memory that `Self::scratch()` gives.
template <class Self, class F, class S>
struct Calls {
  /// Runs the function, and returns its results as tensors. On symbols, it joins the caller's graph instead.
  template <class... A>
  constexpr auto operator()(const A&... arguments) const {
    return detail::resolve<F>(
        S{},
        [this]<class Special>(Special, const auto&... x) {
          (detail::validate(x), ...);
          return Special::call(static_cast<const Self&>(*this).scratch(), x...);
        },
        arguments...);
  }

  /// Runs the function into existing tensors or views, which may overlap the arguments. A tensor is resized if need be.
  template <class Destination, class... A>
  void into(Destination&& destination, const A&... arguments) const {
    detail::resolve<F>(
        S{},
        [&]<class Special>(Special, const auto&... x) {
          (detail::validate(x), ...);
          Special::into(static_cast<const Self&>(*this).scratch(), "into", destination, x...);
          return true;
        },
        arguments...);
  }
};

template <class F, class S, Pool P>
class OnPool : public Calls<OnPool<F, S, P>, F, S> {
 public:
  explicit OnPool(P& pool) : team_(pool) {}

 private:
  friend Calls<OnPool, F, S>;
  [[nodiscard]] Scratch scratch() const {
    Scratch scratch;
    scratch.team = &team_;
    return scratch;
  }

  PoolTeam<P> team_;
};

template <class F, class S>
class WithWorkspace : public Calls<WithWorkspace<F, S>, F, S> {
 public:
  explicit WithWorkspace(Workspace& workspace) : workspace_(&workspace) {}
  [[nodiscard]] Scratch scratch() const { return {*workspace_, false}; }

 private:
  Workspace* workspace_;
};

template <class F, class S>
struct Function : Calls<Function<F, S>, F, S> {
  /// All the scratch memory that a call on these arguments, or on smaller ones, needs.
  template <class... A>
  [[nodiscard]] auto workspace(const A&... arguments) const {
    return detail::resolve<F>(
        S{}, []<class Special>(Special, const auto&... x) { return Special::workspace(x...); }, arguments...);
  }

  /// The same function, taking its scratch memory from `workspace`.
  [[nodiscard]] WithWorkspace<F, S> with(Workspace& workspace) const { return WithWorkspace<F, S>(workspace); }

  /// The same function, sharing its larger kernels among a pool's threads. The results have the same bits.
  template <Pool P>
  [[nodiscard]] OnPool<F, S, P> on(P& pool) const {
    return OnPool<F, S, P>(pool);
  }

  /// Takes values or specs, and gives a callable that returns the text of a `Stage`.
  template <class... A>
  [[nodiscard]] auto get_compiler_ir(const A&... arguments) const {
    return detail::resolve<F>(
        S{},
        []<class... Forms>(Specialisation<F, Forms...>, const auto&... x) {
          Call<Source<F, 0, Forms...>> call;
          (call.template bind<Forms>(x), ...);
          return CompilerIr<Source<F, 0, Forms...>>(call);
        },
        arguments...);
  }

 private:
  friend Calls<Function, F, S>;
  static Scratch scratch() { return {}; }
};

}  // namespace WEFT_DETAIL_ARCH

/// A leaf of a concrete function's signature. A number stays one, so that it still takes a tensor's type.
template <class X>
using ConcreteLeaf = typename std::conditional_t<Scalar<X>, FormOfImpl<X>, LeafSpecImpl<X>>::type;

}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// One specialisation of a compiled function. It refuses arguments that do not fit its specs.
template <class F, class... Specs>
struct ConcreteFunction : detail::Function<F, detail::Signature<Specs...>> {
  /// How many loop nests it runs as.
  static constexpr int kernel_count = detail::plan_of<detail::Source<F, 0, detail::FormOf<Specs>...>>.kernels.size();
};

/// What `compile` returns: an empty value that specialises `F` for each set of argument types that it meets.
template <class F, class Signature = detail::AnyArguments>
struct CompiledFunction : detail::Function<F, Signature> {
  /// The specialisation for some values or specs. With an input signature, it needs none.
  template <class... A>
  [[nodiscard]] constexpr auto get_concrete_function(const A&... /*arguments*/) const {
    if constexpr (std::is_same_v<Signature, detail::AnyArguments>) {
      return ConcreteFunction<F, detail::tree::Map<detail::ConcreteLeaf, A>...>{};
    } else {
      return []<class... Specs>(detail::Signature<Specs...>) { return ConcreteFunction<F, Specs...>{}; }(Signature{});
    }
  }
};

/// Compiles a lambda without captures, optionally for an input signature of specs or placeholders.
template <class... Specs, class F>
  requires(!TensorLike<F>)
[[nodiscard]] constexpr auto compile(const F& /*function*/) {
  using Signature =
      std::conditional_t<sizeof...(Specs) == 0, detail::AnyArguments, detail::Signature<std::remove_const_t<Specs>...>>;
  if constexpr (std::is_empty_v<F> && std::is_default_constructible_v<F>) {
    return CompiledFunction<F, Signature>{};
  } else {
    detail::refuse<detail::FunctionCaptures<F>>();
    return [](const auto&...) { return detail::Refused{}; };
  }
}

/// Compiles a function, or an expression on placeholders, optionally for an input signature.
template <auto Function, class... Specs>
[[nodiscard]] constexpr auto compile() {
  using F = std::remove_const_t<decltype(Function)>;
  if constexpr (!TensorLike<F> && std::is_empty_v<F>) {
    return weft::compile<Specs...>(Function);
  } else if constexpr (!TensorLike<F>) {
    return weft::compile<Specs...>(detail::FunctionConstant<Function>{});
  } else if constexpr (sizeof...(Specs) > 0) {
    return weft::compile<Specs...>(detail::ExpressionFunction<Function, std::remove_const_t<Specs>...>{});
  } else {
    return []<class... Found>(detail::Signature<Found...>) {
      return CompiledFunction<detail::ExpressionFunction<Function, Found...>, detail::KeywordSignature<Found...>>{};
    }(detail::PlaceholdersOf<F>{});
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
