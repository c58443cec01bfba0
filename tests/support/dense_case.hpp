// Random graphs in the form that the interpreter takes, and the ops that they need.
#pragma once

#include <cstdint>
#include <random>
#include <utility>

#include "support/agreement.hpp"
#include "support/seeds.hpp"
#include "weft/interpreter/builtin_ops.hpp"

namespace weft::detail {

inline std::uint32_t seeds() { return test::seed_count(500); }

inline const Registry& registry() {
  static const Registry all =
      builtin_ops<simd::Native>().with(OpSet().add<CostlyNegative>().add<Reversal, 1>().add<Mirror, 1>());
  return all;
}

/// The engine takes only dense arrays, so a strided argument becomes a window on all the memory behind it.
/// One more argument gives the window's extents.
inline RandomCase dense_case(std::uint32_t seed) {
  RandomCase given = random_case(seed);
  Graph& graph = given.graph;
  for (int id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    if (node.kind == Kind::output && has_map(node)) {
      node.attribute = none;
      node.shape = graph[node.operands[0]].shape;
    }
    if (node.kind != Kind::parameter || node.shape != Extents{graph.sizes.constant(dyn)}) continue;
    PlainArray& memory = given.arguments[static_cast<std::size_t>(node.attribute)];
    node.shape = {graph.sizes.constant(memory.dims[0])};
    IndexMap& map = graph.maps[graph[id + 1].attribute];
    map.start[0] = graph.sizes.constant(std::exchange(memory.origin, 0));
    for (int axis = 0; axis < map.step.rank; ++axis)
      map.step[axis] = graph.sizes.constant(graph.sizes.evaluate(map.step[axis], given.slots.data()));
    const Extents window = graph[id + 1].shape;
    graph.nodes.push({.kind = Kind::parameter, .shape = window, .attribute = graph.parameters++});
    given.arguments.push_back(PlainArray::filled(DType::boolean, graph.sizes.evaluate(window, given.slots.data()), 0));
  }
  return given;
}

/// Moves or stretches some windows, as a forged file might.
inline void damage_windows(std::uint32_t seed, Graph& graph) {
  Sizes& sizes = graph.sizes;
  std::mt19937 random(seed);
  for (IndexMap& map : graph.maps) {
    Extents& damaged = random() % 2 == 0 ? map.start : map.step;
    if (damaged.rank == 0 || random() % 3 != 0) continue;
    Size& size = damaged[static_cast<int>(random() % static_cast<unsigned>(damaged.rank))];
    const Index changes[]{-1, 1, 2, 1000, -1000, Index{1} << 40, Index{1} << 62};
    size = sizes.add(size, sizes.constant(changes[random() % std::size(changes)]));
  }
}

}  // namespace weft::detail
