// The values of one session's variables.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "weft/interpreter/device.hpp"
#include "weft/interpreter/variable_lock.hpp"
#include "weft/session/scope_graph.hpp"

namespace weft::detail {

class SessionState {
 public:
  struct Cell {
    std::optional<AnyTensor> value;
    AnyTensor next;                         // a run writes here, so that a failure leaves `value` alone
    DeviceArray on_device, next_on_device;  // in place of those two, in a session with a device
  };

  explicit SessionState(const Accelerator* given) : device(given) {}

  /// The cell of the variable at a node. It stays where it is.
  Cell& cell(const ScopeGraph& scope, int node) {
    const std::scoped_lock finding(cells_mutex_);
    if (const auto known = cells_.find(node); known != cells_.end()) return known->second;
    Cell first;
    const std::optional<AnyTensor>& initial = scope.variable_at.at(node).initial;
    if (device == nullptr) first.value = initial;
    if (device != nullptr && initial) first.on_device = device->put(ref_to(*initial));
    return cells_.emplace(node, std::move(first)).first->second;
  }

  const Accelerator* const device;  // or null
  VariableLock lock;

 private:
  std::mutex cells_mutex_;
  std::map<int, Cell> cells_;
};

}  // namespace weft::detail
