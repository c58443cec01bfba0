// The ways to call a compiled function: for new results or into old ones, with a workspace, or on a pool.
#pragma once

#include <type_traits>

#include "weft/function/compiler_ir.hpp"
#include "weft/function/resolve.hpp"
#include "weft/runtime/pool_team.hpp"

namespace weft::detail {

WEFT_DETAIL_REFUSAL(WorkspaceNeedsExtents, "workspace: a spec with a dyn extent has no size. Pass the largest value.");

template <class X>
concept KnownExtents = HasData<X> || X::shape_type::is_static;
template <class X>
struct HasExtents : std::bool_constant<KnownExtents<X>> {};

inline namespace WEFT_DETAIL_ARCH {

/// As `resolve`, for a question about the function: without arguments, the signature stands in for them.
template <class F, class S, class Then, class... A>
constexpr auto describe(Then then, const A&... arguments) {
  if constexpr (sizeof...(A) > 0 || std::is_same_v<S, AnyArguments>) {
    return detail::resolve<F>(S{}, then, arguments...);
  } else {
    return [&]<class... Specs>(Signature<Specs...> signature) {
      return detail::resolve<F>(signature, then, Specs{}...);
    }(S{});
  }
}

/// The ways to call a function, with the scratch memory that `Self::scratch()` gives.
template <class Self, class F, class S, bool HasWorkspace = false>
struct Calls {  // NOLINT(bugprone-crtp-constructor-accessibility): the functions that derive from it are aggregates
  /// Runs the function, and returns its results as tensors. On symbols, it joins the caller's graph instead.
  template <class... A>
  constexpr auto operator()(const A&... arguments) const {
    return detail::resolve<F>(
        S{},
        [&]<class Special, class... X>(Special, const X&... x) {
          if constexpr (data_are_given<X...>()) {
            (detail::validate(x), ...);
            return Special::call(static_cast<const Self&>(*this).scratch(), x...);
          } else {
            return typename Special::Result{};
          }
        },
        arguments...);
  }

  /// Runs the function into existing tensors or views, which may overlap the arguments. A tensor is resized if need be.
  template <class Destination, class... A>
  void into(Destination&& destination, A&&... arguments) const {
    // Under a signature, an expression is evaluated first, and the call would not know that it read the destination.
    if constexpr (std::is_same_v<S, AnyArguments>)
      (detail::yield_temporaries(destination, std::forward<A>(arguments)), ...);
    detail::resolve<F>(
        S{},
        [&]<class Special, class... X>(Special, const X&... x) {
          if constexpr (data_are_given<X...>()) {
            (detail::validate(x), ...);
            Special::template into<HasWorkspace>(static_cast<const Self&>(*this).scratch(), "into", destination, x...);
          }
          return true;
        },
        // NOLINTNEXTLINE(bugprone-use-after-move): only what the call does not read has been taken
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
class WithWorkspace : public Calls<WithWorkspace<F, S>, F, S, true> {
 public:
  explicit WithWorkspace(Workspace& workspace) : workspace_(&workspace) {}

 private:
  friend Calls<WithWorkspace, F, S, true>;
  [[nodiscard]] Scratch scratch() const { return {*workspace_, false}; }

  Workspace* workspace_;
};

template <class F, class S>
struct Function : Calls<Function<F, S>, F, S> {
  /// All the scratch memory that a call on these arguments, or on smaller ones, needs.
  template <class... A>
  [[nodiscard]] auto workspace(const A&... arguments) const {
    return detail::describe<F, S>(
        []<class Special, class... X>(Special, const X&... x) {
          if constexpr (!(tree::every_leaf<HasExtents, X> && ...)) refuse<WorkspaceNeedsExtents<X...>>();
          return Special::workspace(x...);
        },
        arguments...);
  }

  /// The same function, taking its scratch memory from `workspace`.
  [[nodiscard]] WithWorkspace<F, S> with(Workspace& workspace) const { return WithWorkspace<F, S>(workspace); }

  /// The same function, sharing its larger kernels among a pool's threads. The results have the same bits.
  template <Pool P>
  [[nodiscard]] auto on(P&& pool) const {
    return OnPool<F, S, std::remove_reference_t<P>>(pool);
  }

  /// The same function on a `cuda::Device`, where it takes and gives tensors on that device.
  template <class Device>
    requires Device::detail_is_device
  [[nodiscard]] auto on(const Device& device) const {
    return device.template detail_bind<F, S>();
  }

  /// Takes values or specs, and gives a callable that returns the text of a `Stage`.
  template <class... A>
  [[nodiscard]] auto get_compiler_ir(const A&... arguments) const {
    return detail::describe<F, S>(
        []<class... Forms>(Specialisation<F, Forms...>, const auto&... x) {
          Call<Source<F, 0, Forms...>> call;
          call.template bind<Forms...>(x...);
          return CompilerIr<Source<F, 0, Forms...>>(call);
        },
        arguments...);
  }

 private:
  friend Calls<Function, F, S>;
  static Scratch scratch() { return {}; }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
