// `Layout`: which axis of a mesh splits each axis of a tensor.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "weft/mesh/mesh.hpp"

namespace weft {
namespace detail {

/// For each axis of a tensor, the position of the mesh's axis that splits it, or `none`.
using Placement = PerAxis<int>;

inline Placement nowhere_split(int rank) {
  Placement placement;
  while (placement.rank < rank) placement.push_back(none);
  return placement;
}

inline std::string axis_name(const std::vector<MeshAxis>& axes, int axis) {
  return axis == none ? unsharded : axes[static_cast<std::size_t>(axis)].name;
}

/// "[unsharded, model]"
inline std::string placement_text(const std::vector<MeshAxis>& axes, const Placement& placement) {
  std::string text;
  for (const int axis : placement) list_item(text, axis_name(axes, axis));
  return '[' + text + ']';
}

/// One name in braces. A `std::string` would take `{"X", "Y"}` for the two ends of a range.
struct AxisName {
  std::string text;

  template <std::convertible_to<std::string_view> Text>
  AxisName(const Text& name) : text(std::string_view(name)) {}  // NOLINT(*-explicit-*)
};

}  // namespace detail

/// A split axis is cut into equal runs, one for each position along its mesh axis. Devices that differ only along the
/// other mesh axes hold copies.
class Layout {
 public:
  /// Takes a mesh axis, or `unsharded`, for each axis of the tensor.
  Layout(const Mesh& mesh, std::initializer_list<detail::AxisName> axes) : mesh_(mesh) {
    for (const detail::AxisName& name : axes) add_axis(name.text);
  }
  template <std::same_as<std::vector<std::string>> Names>
  Layout(const Mesh& mesh, const Names& axes) : mesh_(mesh) {
    for (const std::string& name : axes) add_axis(name);
  }

  /// Every device holds the whole tensor.
  [[nodiscard]] static Layout replicated(const Mesh& mesh, int rank) {
    if (rank < 0) detail::fail("Layout: the rank " + std::to_string(rank) + " is negative");
    return detail_of(mesh, detail::nowhere_split(rank));
  }

  [[nodiscard]] const Mesh& mesh() const { return mesh_; }
  [[nodiscard]] int rank() const { return detail_placement.rank; }
  /// What the constructor takes.
  [[nodiscard]] std::vector<std::string> axes() const {
    std::vector<std::string> names;
    for (const int axis : detail_placement) names.push_back(detail::axis_name(mesh_.axes(), axis));
    return names;
  }

  friend bool operator==(const Layout&, const Layout&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Layout& layout) { return out << layout.detail_text(); }

  static Layout detail_of(const Mesh& mesh, const detail::Placement& placement) {
    Layout layout(mesh, {});
    layout.detail_placement = placement;
    return layout;
  }
  [[nodiscard]] std::string detail_text() const { return detail::placement_text(mesh_.axes(), detail_placement); }

  detail::Placement detail_placement;

 private:
  void add_axis(const std::string& name) {
    const int axis = name == unsharded ? detail::none : detail::MeshAccess::axis(mesh_, "Layout", name);
    if (axis != detail::none && std::ranges::count(detail_placement, axis) > 0)
      detail::fail("Layout: the mesh axis '" + name + "' is repeated, but can split only one axis of a tensor");
    detail_placement.push_back(axis);
  }

  Mesh mesh_;
};

namespace detail {

inline void expect_on(const char* operation, const Mesh& mesh, const Layout& layout) {
  if (layout.mesh() != mesh)
    fail(std::string(operation) + ": the tensors lie on different meshes, " + axes_text(mesh.axes()) + " and " +
         axes_text(layout.mesh().axes()) + (mesh.axes() == layout.mesh().axes() ? ", with other ops or ranks" : "") +
         ". Move some with relayout or distribute");
}

/// Refuses a shape that the layout cannot split. `subject` begins the message. A `dyn` extent depends on data.
inline void expect_fit(const std::string& subject, const Dims& dims, const Layout& layout) {
  const auto refuse = [&](const std::string& problem) {
    fail(subject + ": shape " + shape_text(dims, true) + " does not fit the layout " + layout.detail_text() + ": " +
         problem);
  };
  if (layout.rank() != dims.rank)
    refuse("it has rank " + std::to_string(dims.rank) + ", and the layout has rank " + std::to_string(layout.rank()));
  for (int axis = 0; axis < dims.rank; ++axis) {
    if (layout.detail_placement[axis] == none) continue;
    const MeshAxis& over = layout.mesh().axes()[static_cast<std::size_t>(layout.detail_placement[axis])];
    if (dims[axis] == dyn) refuse("the extent of axis " + std::to_string(axis) + " depends on data");
    if (dims[axis] % over.size != 0)
      refuse("axis " + std::to_string(axis) + " has extent " + std::to_string(dims[axis]) + ", which the " +
             std::to_string(over.size) + " devices of the mesh axis '" + over.name + "' do not divide");
  }
}

}  // namespace detail
}  // namespace weft
