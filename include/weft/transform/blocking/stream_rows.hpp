// Takes a large batch through a routine one block of rows at a time, together with the work before and after it.
//
// A routine cannot be fused, so its operand and its result would each make a round trip to main memory. A block of them
// stays in the cache.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/blocking/blocks.hpp"
#include "weft/transform/courses.hpp"
#include "weft/transform/dead_code.hpp"

namespace weft::detail {

/// The nodes around a routine whose rows, along axis 0, each need only the same row of the others.
class RowStream {
 public:
  int last = none;
  Vector<int> exits;  // the members that others read

  constexpr RowStream(const Graph& graph, int routine)
      : graph_(graph), routine_(routine), roles_(graph.nodes.size()), is_banned_(graph.nodes.size()) {
    while (!find_followers()) {
    }
    find_feeders();
  }

  [[nodiscard]] static constexpr bool can_start(const Graph& graph, const Node& node) {
    constexpr Index large = 1 << 18;
    return node.kind == Kind::routine && node.region == none && node.op->can_stream && node.op->has_rows(graph, node) &&
           (!graph.sizes.is_constant(node.shape[0]) || graph.likely_count(node) >= large);
  }

  /// Each exit has a kernel of its own, so many would repeat the work that they share.
  [[nodiscard]] constexpr bool pays() const {
    const bool saves_a_trip = roles_[graph_[routine_].operands[0]] == Role::feeder || last != routine_;
    return saves_a_trip && !exits.empty() && exits.size() <= 2;
  }
  [[nodiscard]] constexpr bool has(int id) const { return roles_[id] == Role::feeder || roles_[id] == Role::follower; }
  [[nodiscard]] constexpr bool needs_routine(int id) const { return roles_[id] >= Role::follower; }

  /// Whether each row of a node comes from the same row of an operand.
  [[nodiscard]] constexpr bool takes_rows(const Node& node, int operand) const {
    const Extents& from = graph_[node.operands[operand]].shape;
    if (from.rank == 0 || node.shape.rank == 0 || from[0] != rows() || node.shape[0] != rows()) return false;
    if (node.kind == Kind::routine) return operand == 0 && can_start(graph_, node);
    // The other factor is packed anew for each block.
    if (node.kind == Kind::dot && node.shape.rank == 2)
      return operand == 0 && graph_.likely_count(graph_[node.operands[1]]) <= 1 << 18;
    if (node.kind == Kind::dot || is_pointwise(node.kind)) return true;
    if (node.kind != Kind::view) return false;  // The order of a sum may depend on the number of rows.
    for (const Course& course : courses(graph_, node))
      if (course.result == 0 && course.operands[0] == 0 && course.start == Sizes::zero) return true;
    return false;
  }

 private:
  enum class Role : std::uint8_t {
    outside,
    feeder,    // only members read it
    follower,  // the routine, or a member that depends on it
    waiter,    // it depends on the routine, and needs all rows at once
  };

  [[nodiscard]] constexpr Size rows() const { return graph_[routine_].shape[0]; }

  /// Returns false if it has had to ban a node that is not worth storing, and must start again.
  constexpr bool find_followers() {
    exits = {};
    roles_[last = routine_] = Role::follower;
    bool is_open = true;
    bool is_sound = true;
    for (int id = routine_ + 1; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_[id];
      if (needs_routine(id - 1) && graph_.sizes.measure_of(id - 1) != none) is_open = false;
      if (!has_value(node) && node.kind != Kind::check && node.kind != Kind::output) is_open = false;
      bool depends = node.kind == Kind::output;  // so that the outputs keep their order
      bool joins = is_open && !is_banned_[id] && !depends;
      for (int i = 0; i < node.arity(); ++i) {
        if (!needs_routine(node.operands[i])) continue;
        depends = true;
        joins = joins && has(node.operands[i]) && takes_rows(node, i);
      }
      roles_[id] = !depends ? Role::outside : joins ? Role::follower : Role::waiter;
      if (has(id)) last = id;
      for (int i = 0; depends && !joins && i < node.arity(); ++i)
        if (has(node.operands[i])) is_sound = add_exit(node.operands[i]) && is_sound;
    }
    return is_sound;
  }

  constexpr bool add_exit(int id) {
    for (const int known : exits)
      if (known == id) return true;
    exits.push(id);
    const Node& node = graph_[id];
    is_banned_[id] = node.kind == Kind::view || graph_.likely_count(node) > 2 * graph_.likely_count(graph_[routine_]);
    return !is_banned_[id];
  }

  /// What is computed from positions alone is repeated within the loop, whoever else reads it.
  constexpr void find_feeders() {
    Vector<bool> is_read_outside(graph_.nodes.size());
    for (int id = graph_.nodes.size() - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      bool is_generated = true;
      for (int i = 0; i < node.arity(); ++i)
        is_generated = is_generated && is_in(graph_[node.operands[i]].kind, Family::generator);
      if (roles_[id] == Role::feeder && is_read_outside[id] && !is_generated) roles_[id] = Role::outside;
      for (int i = 0; i < node.arity(); ++i) {
        const int x = node.operands[i];
        const Node& operand = graph_[x];
        if (!has(id) || !takes_rows(node, i))
          is_read_outside[x] = true;
        else if (roles_[x] == Role::outside &&
                 (is_pointwise(operand.kind) || (operand.kind == Kind::view && takes_rows(operand, 0) &&
                                                 is_pointwise(graph_[operand.operands[0]].kind))))
          roles_[x] = Role::feeder;
      }
    }
  }

  const Graph& graph_;
  int routine_;
  Vector<Role> roles_;
  Vector<bool> is_banned_;
};

/// Builds the loop. A batch of few blocks is taken whole, and so is one that threads can share.
constexpr Graph streamed(const Graph& source, int routine, const RowStream& stream) {
  constexpr Index block_bytes = 1 << 18;
  constexpr Index longest_row = 1 << 15;  // in bytes
  constexpr Index fewest_rows = 64;       // Fewer would change a product's kernel, and so its bits.
  constexpr Index fewest_blocks = 8;
  Builder builder;
  Sizes& sizes = builder.graph.sizes;
  Rewriter rewriter = Rewriter::anew(source, builder);
  rewriter.walk(0, stream.last, [&](int id) { return stream.needs_routine(id) ? Value{} : rewriter.copy(id); });

  const Node& batch = source[source[routine].operands[0]];
  const Size rows = batch.shape[0];
  const Size row_bytes =
      sizes.multiply(sizes.product(pick_axes(batch.shape, ~1)), sizes.constant(bytes_of(batch.dtype)));
  const BlockSize blocks = blocks_of(sizes, rows, row_bytes, block_bytes, fewest_rows);
  const Size is_long = sizes.product({sizes.less(sizes.constant(fewest_blocks - 1), blocks.count),
                                      sizes.less(row_bytes, sizes.constant(longest_row + 1)), sizes.is_alone()});
  const Size count = sizes.add(blocks.count, sizes.less(sizes.multiply(blocks.count, blocks.rows), rows));

  Vector<Value> wholes;
  for (const int id : stream.exits) wholes.push(builder.uninitialized(source[id].dtype, source[id].shape));
  BlockLoop loop(builder, sizes.choose(is_long, count, Sizes::one), wholes);
  const auto [first, height] = loop.overlapping(rows, sizes.choose(is_long, blocks.rows, rows));
  Renaming in_block;
  for (int id = 0; id <= stream.last; ++id) {
    if (!stream.has(id)) continue;
    Node node = rewriter.translate(id);
    node.shape[0] = height;
    for (int i = 0; i < source[id].arity(); ++i) {
      const int x = source[id].operands[i];
      if (stream.takes_rows(source[id], i))
        node.operands[i] = stream.has(x) ? in_block[x] : part_along(rewriter.value(x), 0, first, height).id;
      else if (source[x].kind == Kind::uninitialized)
        node.operands[i] = rewriter.copy(x).id;
    }
    in_block.set(id, builder.add(node).id);
  }
  for (int i = 0; i < wholes.size(); ++i) loop.write(i, 0, first, {&builder, in_block[stream.exits[i]]});
  wholes = loop.close();
  for (int i = 0; i < wholes.size(); ++i) rewriter.bind(stream.exits[i], wholes[i]);
  rewriter.walk(routine, source.nodes.size(), [&](int id) { return stream.has(id) ? Value{} : rewriter.copy(id); });
  return std::move(builder.graph);
}

/// The first routine that gains, or `none`.
constexpr int routine_to_stream(const Graph& graph) {
  for (int id = 0; id < graph.nodes.size(); ++id)
    if (graph[id].kind == Kind::routine && RowStream::can_start(graph, graph[id]) && RowStream(graph, id).pays())
      return id;
  return none;
}

/// The result needs simplifying.
constexpr Graph stream_rows(const Graph& graph, int most_nodes) {
  const int routine = graph.nodes.size() < most_nodes / 2 ? routine_to_stream(graph) : none;
  if (routine == none) return graph;
  return stream_rows(without_dead_code(streamed(graph, routine, RowStream(graph, routine))), most_nodes);
}

}  // namespace weft::detail
