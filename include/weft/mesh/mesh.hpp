// `Mesh`: devices in a grid with named axes.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph/text.hpp"
#include "weft/interpreter/op_set.hpp"
#include "weft/mesh/thread_transport.hpp"

namespace weft {

/// In a `Layout`, marks an axis of a tensor that every device holds whole.
inline constexpr const char* unsharded = "unsharded";

/// The name of an axis of a mesh, and the number of devices along it.
struct MeshAxis {
  std::string name;
  Index size = 1;

  friend bool operator==(const MeshAxis&, const MeshAxis&) = default;
};

namespace detail {

struct MeshAccess;

/// Keeps the numbers of devices within an int.
inline constexpr Index most_devices = Index{1} << 24;

/// "(batch=2, model=4)"
inline std::string axes_text(const std::vector<MeshAxis>& axes) {
  std::string text;
  for (const MeshAxis& axis : axes) list_item(text, axis.name + '=' + std::to_string(axis.size));
  return '(' + text + ')';
}

/// Refuses axes that make no mesh.
inline Grid grid_of(const std::vector<MeshAxis>& axes) {
  const auto refuse = [&](const std::string& problem) { fail("Mesh: " + axes_text(axes) + ": " + problem); };
  if (axes.empty() || axes.size() > max_rank) refuse("a mesh has 1 to 8 axes");
  Grid grid;
  for (const MeshAxis& axis : axes) {
    if (axis.name.empty() || axis.name == unsharded) refuse("an axis cannot be named '" + axis.name + "'");
    if (std::ranges::count(axes, axis.name, &MeshAxis::name) > 1) refuse("the axis '" + axis.name + "' is repeated");
    if (axis.size < 1) refuse("the axis '" + axis.name + "' needs at least 1 device");
    if (axis.size > most_devices / grid.devices()) refuse("it has too many devices");
    grid.sizes.push_back(axis.size);
  }
  return grid;
}

}  // namespace detail

/// Devices, numbered in row-major order. Copies share them.
class Mesh {
 public:
  /// One thread of this process for each device. They can run `ops` as well as the built-in ones.
  explicit Mesh(const std::vector<MeshAxis>& axes, const OpSet& ops = {})
      : Mesh(std::in_place, {axes, ops, std::make_shared<detail::ThreadTransport>(detail::grid_of(axes))}) {}
  explicit Mesh(std::initializer_list<MeshAxis> axes, const OpSet& ops = {}) : Mesh(std::vector(axes), ops) {}

  // No moves, so that no mesh is ever left without its devices.
  Mesh(const Mesh&) = default;  // NOLINT(*-special-member-functions)
  Mesh& operator=(const Mesh&) = default;
  ~Mesh() = default;

  [[nodiscard]] const std::vector<MeshAxis>& axes() const { return state_->axes; }
  [[nodiscard]] bool contains(std::string_view axis) const { return find(axis) != detail::none; }
  /// The number of devices.
  [[nodiscard]] int size() const { return state_->transport->grid.devices(); }
  /// The number of devices along an axis.
  [[nodiscard]] int size(std::string_view axis) const { return state_->transport->grid.size(at("Mesh", axis)); }
  /// Whether a device belongs to this process.
  [[nodiscard]] bool is_local(int device) const {
    return device >= state_->transport->first && device < state_->transport->first + state_->transport->held;
  }

  /// Meshes within one process are equal if their axes and ops are. One of several processes equals only its copies.
  friend bool operator==(const Mesh& a, const Mesh& b) {
    return a.state_ == b.state_ ||
           (a.axes() == b.axes() && a.state_->transport->holds_all() && b.state_->transport->holds_all() &&
            std::ranges::is_permutation(a.state_->ops.detail_codes, b.state_->ops.detail_codes));
  }
  friend std::ostream& operator<<(std::ostream& out, const Mesh& mesh) {
    return out << "Mesh" << detail::axes_text(mesh.axes());
  }

 private:
  friend struct detail::MeshAccess;

  struct State {
    std::vector<MeshAxis> axes;
    OpSet ops;
    std::shared_ptr<detail::Transport> transport;
  };

  Mesh(std::in_place_t /*tag*/, State state) : state_(std::make_shared<const State>(std::move(state))) {}

  [[nodiscard]] int find(std::string_view axis) const {
    const auto found = std::ranges::find(axes(), axis, &MeshAxis::name);
    return found == axes().end() ? detail::none : static_cast<int>(found - axes().begin());
  }
  [[nodiscard]] int at(const std::string& operation, std::string_view axis) const {
    if (!contains(axis))
      detail::fail(operation + ": the mesh " + detail::axes_text(axes()) + " has no axis '" + std::string(axis) + "'");
    return find(axis);
  }

  std::shared_ptr<const State> state_;
};

namespace detail {

struct MeshAccess {
  static Mesh make(const std::vector<MeshAxis>& axes, const OpSet& ops, std::shared_ptr<Transport> transport) {
    return {std::in_place, {axes, ops, std::move(transport)}};
  }
  static const OpSet& ops(const Mesh& mesh) { return mesh.state_->ops; }
  static Transport& transport(const Mesh& mesh) { return *mesh.state_->transport; }
  static int axis(const Mesh& mesh, const std::string& operation, std::string_view name) {
    return mesh.at(operation, name);
  }
};

}  // namespace detail
}  // namespace weft
