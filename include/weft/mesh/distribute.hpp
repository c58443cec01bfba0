// `distribute`: lays out each variable of a model by its path.
#pragma once

#include <algorithm>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "weft/dynamic/outline.hpp"
#include "weft/mesh/layout_map.hpp"
#include "weft/mesh/sharded.hpp"

namespace weft {
namespace detail {

/// The layout that a map gives one variable.
struct Assignment {
  std::string path;
  std::optional<std::string> rule;
  Layout layout;

  /// For the message of an error.
  [[nodiscard]] std::string subject() const {
    return "the variable '" + path + "', " + (rule ? "by the rule '" + *rule + "'" : "by no rule");
  }
};

[[noreturn]] inline void refuse_unmatched(const std::string& operation, const std::string& path) {
  fail(operation + ": no rule matches the variable '" + path + "', and the map has no default mesh to replicate it on");
}

/// One for each leaf of `model`, all on one mesh.
inline std::vector<Assignment> assign_layouts(const std::string& operation, const Outline& model,
                                              const LayoutMap& map) {
  std::vector<Assignment> all;
  const std::vector<const Outline*> leaves = model.leaves();
  const std::optional<Mesh> usual = map.get_default_mesh();
  for (const std::string& path : model.leaf_names({})) {
    if (const auto found = map.find(path); found != map.end())
      all.push_back({path, found->first, found->second});
    else if (usual)
      all.push_back({path, std::nullopt, Layout::replicated(*usual, leaves[all.size()]->dims.rank)});
    else
      refuse_unmatched(operation, path);
    if (const Mesh& own = all.back().layout.mesh(); own != all.front().layout.mesh())
      fail(operation + ": " + all.back().subject() + ": it lies on the mesh " + axes_text(own.axes()) + ", but '" +
           all.front().path + "' lies on another, " + axes_text(all.front().layout.mesh().axes()));
  }
  return all;
}

}  // namespace detail

/// Prints which rule would place each variable of a `Model`, and which rules would place none. It needs no data.
template <detail::Shardable Model>
void report_layouts(const LayoutMap& map, std::ostream& out) {
  using detail::Assignment;
  const std::vector<Assignment> all = detail::assign_layouts("report_layouts", detail::outline_of_type<Model>(), map);
  for (const Assignment& each : all)
    out << each.path << ": " << each.layout << ", " << (each.rule ? "by the rule '" + *each.rule + "'" : "replicated")
        << '\n';
  for (const auto& [key, layout] : map)
    if (std::ranges::none_of(all, [&key = key](const Assignment& each) { return each.rule == key; }))
      out << "unused: the rule '" << key << "' placed no variable\n";
}

/// A model of the same structure with a `Sharded` for each tensor, in the layout that `map` gives its dotted path. The
/// others are replicated over the map's default mesh. Numbers stay numbers. The model may be sharded already.
template <detail::Shardable Model>
[[nodiscard]] auto distribute(const Model& model, const LayoutMap& map) {
  using namespace detail;
  const std::vector<Assignment> all = assign_layouts("distribute", outline_of_type<Model>(), map);
  auto next = all.begin();
  const auto split = [&]<class Leaf>(const Leaf& leaf) {
    const Assignment& own = *next++;
    if constexpr (Scalar<Leaf>)
      return leaf;
    else
      return ShardedFor<Leaf>(detail::split_up("distribute: " + own.subject(), leaf, own.layout));
  };
  return tree::map(split, model);
}

/// The same, after `report_layouts`.
template <detail::Shardable Model>
[[nodiscard]] auto distribute(const Model& model, const LayoutMap& map, std::ostream& report) {
  weft::report_layouts<Model>(map, report);
  return weft::distribute(model, map);
}

}  // namespace weft
