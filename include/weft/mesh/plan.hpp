// `MeshPlan`: what each device does in one call, and what it sends.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "weft/base/shape.hpp"
#include "weft/mesh/transport.hpp"

namespace weft {

/// One exchange among the devices along an axis of the mesh.
struct Collective {
  CollectiveKind kind = CollectiveKind::all_reduce;
  std::string axis;
  /// What each device sends, if the data go round a ring. It is `dyn` where the shape depends on data.
  Index bytes = 0;
  /// Which value is exchanged, and which operation needs that.
  std::string reason;
  /// How often it runs in one call. It is `dyn` where that depends on data, as in a branch or a `while_loop`.
  Index times = 1;

  /// Whether both `bytes` and `times` are known.
  [[nodiscard]] bool is_known() const { return bytes != dyn && times != dyn; }
};

/// Printing it shows the layouts of the arguments and the results, and every kernel and collective.
struct MeshPlan {
  /// In the order in which they run. One within a loop is listed once.
  std::vector<Collective> collectives;
  std::string detail_text;

  /// What each device sends in one call, apart from the collectives that are not known.
  [[nodiscard]] Index bytes() const {
    Index total = 0;
    for (const Collective& collective : collectives)
      total += collective.is_known() ? collective.bytes * collective.times : 0;
    return total;
  }

  friend std::ostream& operator<<(std::ostream& out, const MeshPlan& plan) { return out << plan.detail_text; }
};

}  // namespace weft
