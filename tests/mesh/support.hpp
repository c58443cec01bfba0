// Short ways to make layouts and to look at plans.
#pragma once

#include <string>

#include "support/tensors.hpp"
#include "support/test.hpp"
#include "weft/mesh.hpp"

namespace weft::test {

inline constexpr const char* u = unsharded;

/// The collectives of a plan, such as "all-reduce X, all-gather Y".
inline std::string traffic(const MeshPlan& plan) {
  std::string text;
  for (const Collective& each : plan.collectives)
    detail::list_item(text, detail::collective_name(each.kind) + (' ' + each.axis));
  return text;
}

/// The elements of every tensor in a tree, which may be sharded.
template <class X>
Elements all_elements(const X& x) {
  if constexpr (detail::OnMesh<X>) {
    return all_elements(unshard(x));
  } else {
    Elements all;
    detail::tree::for_each([&](const auto& leaf) { all.insert(all.end(), leaf.begin(), leaf.end()); }, x);
    return all;
  }
}

}  // namespace weft::test
