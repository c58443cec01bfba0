// Handles to the nodes of a scope whose types say less than a `Symbol`'s.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/session/scope_graph.hpp"

namespace weft {

/// A node whose element type and rank the program learns only as it runs. It can be fed and fetched as it is.
class AnySymbol {
 public:
  explicit AnySymbol(detail::Value node) : detail_node(node) {}
  template <class T, Index... Extents>
  AnySymbol(const Symbol<T, Extents...>& symbol) : detail_node(symbol.detail_value) {}

  /// NumPy's name for the element type, such as "float32".
  [[nodiscard]] std::string_view dtype() const { return detail::name_of(node().dtype); }
  [[nodiscard]] int rank() const { return node().shape.rank; }
  /// With `dyn` for each extent that depends on what is fed.
  [[nodiscard]] std::vector<Index> shape() const {
    const detail::Dims dims = known();
    return {dims.begin(), dims.end()};
  }

  /// The symbol that operations take. Another element type, or a shape that cannot fit, is an error.
  template <Element T, Index... Extents>
  [[nodiscard]] Symbol<T, Extents...> as() const {
    if (node().dtype != detail::dtype_of<T> || !detail::compatible(known(), {Extents...}))
      detail::fail("as: the node is " + std::string(dtype()) + " of shape " + detail::shape_text(known(), true) +
                   ", not " + detail::name_of(detail::dtype_of<T>) + " of shape " +
                   detail::shape_text({Extents...}, true));
    return Symbol<T, Extents...>(detail::expect_dims(detail_node, {Extents...}, "as"));
  }

  detail::Value detail_node;

 private:
  [[nodiscard]] const detail::Node& node() const { return detail::living_builder(detail_node).graph[detail_node.id]; }
  [[nodiscard]] detail::Dims known() const { return detail_node.sizes().known(node().shape); }
};

/// A value whose rank may differ from run to run. It can be fed, fetched, and passed to `Scope::call`.
template <Element T>
struct AnyRankSymbol {
  using value_type = T;

  /// The symbol that operations take. A run in which the value has another shape fails.
  template <Index... Extents>
  [[nodiscard]] Symbol<T, Extents...> as() const {
    auto& scope = static_cast<detail::ScopeGraph&>(detail::living_builder(detail_node));
    const detail::Size first_size = scope.graph.sizes.exprs.size();
    const detail::Value result = scope.add_parameter("as", detail::dtype_of<T>, {Extents...});
    const auto check = [](std::span<const detail::ArrayRef> arguments, std::span<AnyTensor> results,
                          const detail::RunContext&) {
      const detail::ArrayRef& x = arguments[0];
      if (!detail::compatible(x.dims, {Extents...})) detail::refuse_misfit("as", x.dims, {Extents...});
      detail::copy_to(results[0], x);
    };
    scope.calls.push_back({{detail_node.id}, {result.id}, first_size, check});
    scope.names.give({detail::Referent::value, result.id}, "", "as");
    return Symbol<T, Extents...>(result);
  }

  detail::Value detail_node;
};

}  // namespace weft
