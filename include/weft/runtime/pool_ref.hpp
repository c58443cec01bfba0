// `PoolRef`: how options name a thread pool.
#pragma once

#include <memory>

#include "weft/runtime/pool_team.hpp"

namespace weft {

/// Refers to a pool of any type, which must outlive it, or to none.
struct PoolRef {
  PoolRef() = default;
  template <Pool P>
  PoolRef(P& pool) : detail_team(std::make_shared<detail::PoolTeam<P>>(pool)) {}

  std::shared_ptr<const detail::Team> detail_team;
};

}  // namespace weft
