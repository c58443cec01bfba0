// `Scope`: a graph that is built at run time, for a `Session` to run.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/session/feeds.hpp"
#include "weft/session/scope_call.hpp"

namespace weft {
namespace detail {

template <class X, class = X>
struct IsLeafSpec : std::false_type {};
template <class T, Index... Extents, class Same>
struct IsLeafSpec<Spec<T, Extents...>, Same> : std::true_type {};
template <class T, class Same>
struct IsLeafSpec<AnyRank<T>, Same> : std::true_type {};

inline DType dtype_called(std::string_view name) {
  if (const auto dtype = dtype_spelled(name, name_of)) return *dtype;
  fail("placeholder: there is no element type '" + std::string(name) + "'" +
       listing("types", dtype_facts, &DTypeFacts::name));
}

struct ScopeAccess;

}  // namespace detail

/// Copies and sub-scopes share one graph, which lasts as long as any of them or any session on it. One thread at a time
/// may add to it, and not while a session is running it. A name that is taken gets a number: `x`, `x_1`.
class Scope {
 public:
  Scope() = default;
  // No moves, so that no scope is ever left without its graph.
  Scope(const Scope&) = default;
  Scope& operator=(const Scope&) = default;
  ~Scope() = default;

  /// The same graph, with `name/` before the names that it gives.
  [[nodiscard]] Scope sub_scope(std::string_view name) const {
    Scope sub = *this;
    if (!name.empty()) sub.prefix_.append(name) += '/';
    return sub;
  }

  /// A value that each run feeds.
  template <Element T, Index... Extents>
  [[nodiscard]] Symbol<T, Extents...> placeholder(std::string_view name = {}) const {
    return placeholder<Spec<T, Extents...>>(name);
  }

  /// The same for a `Spec` or an `AnyRank`, or for a struct of them, whose leaves are named `name.field`.
  template <class Specs>
    requires(detail::tree::all_leaves<detail::IsLeafSpec, Specs, Specs>())
  [[nodiscard]] auto placeholder(std::string_view name = {}) const {
    const auto add = [&]<class Leaf>(const Leaf& /*spec*/) {
      using T = typename Leaf::value_type;
      if constexpr (detail::Ranked<Leaf>)
        return detail::Like<Symbol, T, Leaf>(
            graph_->add_parameter("placeholder", detail::dtype_of<T>, detail::dims_in<Leaf>));
      else
        return AnyRankSymbol<T>(graph_->add_open_placeholder(detail::dtype_of<T>));
    };
    return this->name(detail::tree::map(add, Specs{}), name);
  }

  /// The same for an element type, such as "float32", and a shape that are known only at run time.
  [[nodiscard]] AnySymbol placeholder(std::string_view name, std::string_view dtype,
                                      const std::vector<Index>& shape) const {
    detail::Dims dims;
    for (const Index extent : shape) dims.push_back(extent);
    return this->name(AnySymbol(graph_->add_parameter("placeholder", detail::dtype_called(dtype), dims)), name);
  }
  /// Without a shape, each run may feed any rank.
  [[nodiscard]] AnySymbol placeholder(std::string_view name, std::string_view dtype) const {
    return this->name(AnySymbol(graph_->add_open_placeholder(detail::dtype_called(dtype))), name);
  }

  /// A copy of a tensor, an expression or a number, or of a struct of them.
  template <class X>
    requires(detail::tree::all_leaves<detail::IsFeedable, X, X>())
  [[nodiscard]] auto constant(const X& x, std::string_view name = {}) const {
    detail::validate(x);
    const auto add = [&]<class Leaf>(const Leaf& leaf) {
      if constexpr (std::is_same_v<Leaf, AnyTensor>)
        return AnySymbol(graph_->add_constant(leaf));
      else
        return SymbolOf<Leaf>(graph_->add_constant(leaf));
    };
    return this->name(detail::tree::map(add, x), name);
  }

  /// State of which each session has its own, starting from a copy of `initial`. A struct gives a struct of variables.
  template <class X>
    requires(detail::tree::all_leaves<detail::IsFeedable, X, X>() && !std::is_same_v<X, AnyTensor>)
  [[nodiscard]] auto variable(const X& initial, std::string_view name = {}) const {
    detail::validate(initial);
    const auto add = [&]<class Leaf>(const Leaf& leaf) {
      const AnyTensor value = leaf;
      return add_variable<SymbolOf<Leaf>>(detail::AnyTensorAccess::dims(value), value);
    };
    return this->name(detail::tree::map(add, initial), name.empty() ? "variable" : name);
  }

  /// A variable that a session must assign to before it can read it.
  template <Element T, Index... Extents>
    requires(detail::Shape<Extents...>::is_static)
  [[nodiscard]] auto variable(std::string_view name = {}) const {
    return this->name(add_variable<Symbol<T, Extents...>>({Extents...}, std::nullopt),
                      name.empty() ? "variable" : name);
  }

  /// Calls `body()`, and gives one operation for all the assignments that it makes, also in loops and branches. If it
  /// has a result, this gives a pair of that and the operation.
  template <std::invocable Body>
  [[nodiscard]] auto operation(const Body& body, std::string_view name = {}) const {
    if (graph_->region != detail::none) detail::fail("operation: it cannot be made inside a loop or a branch");
    const int first = graph_->effects.size();
    const auto made = [&] { return this->name(Operation{graph_.get(), first, graph_->effects.size()}, name); };
    if constexpr (detail::OneOf<std::invoke_result_t<const Body&>, void, Operation>) {
      body();
      return made();
    } else {
      auto result = body();
      return std::pair{std::move(result), made()};
    }
  }

  /// Calls a compiled function, whose own kernels then run. With `AnyRankSymbol`s, which must all have one rank in a
  /// run, it is built for each rank from `LeastRank` to `MostRank`, and its results are `AnyRankSymbol`s too.
  template <int LeastRank = 0, int MostRank = 5, class F, class S, class... A>
    requires(0 <= LeastRank && LeastRank <= MostRank && MostRank <= max_rank &&
             (detail::tree::all_leaves<detail::IsCallArgument, A, A>() && ...) && !(detail::Scalar<A> && ...))
  [[nodiscard]] auto call(const detail::Function<F, S>& function, const A&... arguments) const {
    if constexpr ((detail::tree::all_leaves<detail::IsNotOpen, A, A>() && ...))
      return detail::record_call(*graph_, prefix_, function, std::tuple<A...>(arguments...));
    else
      return detail::defer_call<LeastRank, MostRank>(*graph_, prefix_, function, std::tuple<A...>(arguments...));
  }

  /// Names a node, or the leaves of a struct, and returns it. Without a name, it takes that of its op.
  template <detail::NodeHandles X>
  X name(const X& x, std::string_view name = {}) const {  // NOLINT(*-nodiscard): the name is the point
    detail::tree::for_each_with_path(
        [&](const detail::tree::Path& path, const auto& leaf) {
          graph_->names.give(graph_->referent_of(detail::mention_of(leaf)), prefix_, path.text(name));
        },
        x);
    return x;
  }
  Operation name(const Operation& operation, std::string_view name = {}) const {  // NOLINT(*-nodiscard)
    graph_->names.give(graph_->referent_of(operation), prefix_, name);
    return operation;
  }

  /// The latest name of a node or an operation.
  template <detail::NodeHandles X>
    requires(!detail::tree::Node<X>)
  [[nodiscard]] std::string name_of(const X& x) const {
    return graph_->names.of(graph_->referent_of(detail::mention_of(x)));
  }
  [[nodiscard]] std::string name_of(const Operation& operation) const {
    return graph_->names.of(graph_->referent_of(operation));
  }

 private:
  friend struct detail::ScopeAccess;

  /// A number is no longer weak once it can be fed.
  template <class X, class S = detail::SymbolFor<X>>
  using SymbolOf = detail::Like<Symbol, typename S::value_type, S>;

  template <class S>
  [[nodiscard]] detail::VariableSymbol<S> add_variable(const detail::Dims& dims,
                                                       std::optional<AnyTensor> initial) const {
    const detail::Value node = graph_->add_parameter("variable", detail::dtype_of<typename S::value_type>, dims);
    const detail::VariableSymbol<S> variable(node);
    graph_->variable_at[node.id] = {variable.detail_value.slot, std::move(initial)};
    graph_->node_of_slot[variable.detail_value.slot] = node.id;
    return variable;
  }

  std::shared_ptr<detail::ScopeGraph> graph_ = detail::ScopeGraph::make();
  std::string prefix_;
};

namespace detail {

struct ScopeAccess {
  static const std::shared_ptr<ScopeGraph>& graph(const Scope& scope) { return scope.graph_; }
};

}  // namespace detail

}  // namespace weft
