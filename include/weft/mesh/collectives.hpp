// The collectives as routines, so that a device's whole program is one graph, loops and all.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "weft/graph/build/combining.hpp"
#include "weft/mesh/transport.hpp"

namespace weft::detail {

/// A device's connection to its peers along one axis. A graph takes its address as a rank-0 uint64 argument.
struct Link {
  Transport* transport = nullptr;
  int device = 0, axis = 0;
};

constexpr const char* collective_name(CollectiveKind kind) {
  return kind == CollectiveKind::all_reduce   ? "all-reduce"
         : kind == CollectiveKind::all_gather ? "all-gather"
                                              : "reduce-scatter";
}

/// Takes (x, link). Gathering and scattering change only the first extent. Its setting numbers a note for the plan.
template <CollectiveKind How>
struct CollectiveOp {
  static constexpr const char* name = collective_name(How);
  static constexpr bool is_separable = true;
  template <class T>
  static constexpr bool accepts = true;

  /// Only the partitioner makes these nodes: no file can name them.
  static constexpr bool fits(const RoutineCall& /*call*/) { return true; }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    const Link& link = *std::bit_cast<const Link*>(*static_cast<const std::uintptr_t*>(call.operands[1].data));
    const Dims& smaller = How == CollectiveKind::all_gather ? call.operands[0].dims : call.result.dims;
    link.transport->exchange({How, link.device, link.axis, dtype_of<T>, call.operands[0].data, call.result.data,
                              checked_size(name, smaller, 1)});
  }
};

using AllReduce = CollectiveOp<CollectiveKind::all_reduce>;
using AllGather = CollectiveOp<CollectiveKind::all_gather>;
using ReduceScatter = CollectiveOp<CollectiveKind::reduce_scatter>;

constexpr std::optional<CollectiveKind> collective_kind(const Node& node) {
  if (node.op_id == op_id<AllReduce>) return CollectiveKind::all_reduce;
  if (node.op_id == op_id<AllGather>) return CollectiveKind::all_gather;
  if (node.op_id == op_id<ReduceScatter>) return CollectiveKind::reduce_scatter;
  return std::nullopt;
}

}  // namespace weft::detail
