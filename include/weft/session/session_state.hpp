// The values of one session's variables.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "weft/interpreter/variable_lock.hpp"
#include "weft/session/scope_graph.hpp"

namespace weft::detail {

class SessionState {
 public:
  struct Cell {
    std::optional<AnyTensor> value;
    AnyTensor next;  // a run writes here, so that a failure leaves `value` alone
  };

  /// The cell of the variable at a node. It stays where it is.
  Cell& cell(const ScopeGraph& scope, int node) {
    const std::scoped_lock finding(cells_mutex_);
    const auto [place, is_new] = cells_.try_emplace(node);
    if (is_new) place->second.value = scope.variable_at.at(node).initial;
    return place->second;
  }

  VariableLock lock;

 private:
  std::mutex cells_mutex_;
  std::map<int, Cell> cells_;
};

}  // namespace weft::detail
