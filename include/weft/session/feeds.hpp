// How a run is told what to feed and what to fetch.
#pragma once

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/interpreter/status.hpp"
#include "weft/session/any_symbol.hpp"

namespace weft {
namespace detail {

template <class X, class = X>
struct IsHandle : std::bool_constant<(Symbolic<X> || Untyped<X>)> {};

/// A symbol, a variable, an `AnySymbol` or an `AnyRankSymbol`, or a tuple or an extension value of them.
template <class X>
concept NodeHandles = tree::all_leaves<IsHandle, X, X>() && !std::is_same_v<X, Operation>;

template <class X, class = X>
struct IsFeedable : std::bool_constant<std::is_convertible_v<const X&, AnyTensor>> {};

template <class X>
Mention mention_of(const X& x) {
  if constexpr (is_variable<X>)
    return {x.detail_value.builder, x.detail_value.generation, none, x.detail_value.slot};
  else
    return {node_of(x).builder, node_of(x).generation, node_of(x).id};
}

}  // namespace detail

/// Something to feed or to fetch: a node of a scope, or its name. A struct of nodes stands for its leaves, in order.
struct Output {
  Output(std::string name) : detail_name_given(std::move(name)) {}
  Output(const char* name) : detail_name_given(name) {}
  template <detail::NodeHandles X>
  Output(const X& x) : detail_by_name(false) {
    detail::tree::for_each([&](const auto& leaf) { detail_leaves.push_back(detail::mention_of(leaf)); }, x);
  }

  bool detail_by_name = true;
  std::string detail_name_given;
  std::vector<detail::Mention> detail_leaves;
};

/// A copy of a value, for a node to have in one run.
struct Feed {
  Feed(Output node, AnyTensor value) : detail_node_fed(std::move(node)) { detail_values.push_back(std::move(value)); }

  /// Feeds a struct of nodes with a struct of values.
  template <detail::NodeHandles Nodes, class Values>
    requires(detail::tree::Node<Values> && detail::tree::same_structure<Nodes, Values> &&
             detail::tree::all_leaves<detail::IsFeedable, Values, Values>())
  Feed(const Nodes& nodes, const Values& values)
      : detail_node_fed(nodes), detail_status(detail::status_of([&] { detail::validate(values); })) {
    detail::tree::for_each([&](const auto& leaf) { detail_values.emplace_back(leaf); }, values);
  }

  Output detail_node_fed;
  std::vector<AnyTensor> detail_values;
  Status detail_status;  // from the values' `validate`, for the run to report
};

}  // namespace weft
