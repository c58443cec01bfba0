// Blocks a stencil over time: takes one block of rows through several iterations while it is in the cache.
//
// The loop's body is a series of updates, each of which reads rows a few away from those that it writes. If each update
// lags that far behind the one before, it finds the same values as it would after whole passes.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/blocking/blocks.hpp"
#include "weft/transform/join_reads.hpp"

namespace weft::detail {

/// The updates of a loop and what each reads, if the loop can be skewed.
class Stencil {
 public:
  struct Stage {
    int update = none;
    int walker = none;  // the axis of its values that runs down the rows. Without one it writes a single row
    Vector<JoinRead> reads{};
  };

  int opener, end;
  int carries = 0;
  Index reach = 0;  // the farthest that a read lies from its write, in rows
  Vector<Stage> stages;

  /// `sizes` must include those of the graph.
  constexpr Stencil(const Graph& graph, const Joins& joins, int loop, Sizes& sizes)
      : opener(loop),
        end(graph.end_of(loop)),
        graph_(graph),
        sizes_(sizes),
        carry_of_(end - opener, none),
        is_dependent_(end - opener) {
    is_sound_ = graph[end].operands[1] == none && !is_conditional(graph[opener]) &&
                sizes.value_or(graph[opener].size(), 4) >= 4;
    for (int id = opener + 1; is_sound_ && id < end; ++id) visit(id, joins);
  }

  [[nodiscard]] constexpr bool pays() const { return is_sound_ && reach > 0 && is_large_; }

  /// The number of the carry that a node is a version of, or `none`.
  [[nodiscard]] constexpr int carry_of(int id) const { return id > opener ? carry_of_[id - opener] : none; }
  [[nodiscard]] constexpr bool is_dependent(int id) const { return id > opener && is_dependent_[id - opener]; }

 private:
  static constexpr Index farthest = 4, large = 1 << 16;
  static constexpr int most_stages = 12;

  constexpr void visit(int id, const Joins& joins) {
    const Node& node = graph_[id];
    for (const int operand : node.operands) is_dependent_[id - opener] = is_dependent(id) || is_dependent(operand);
    if (node.kind == Kind::carry) {
      is_dependent_[id - opener] = true;
      carry_of_[id - opener] = carries++;
      latest_.push(id);
      is_sound_ = node.shape.rank > 0 && node.shape.rank < max_rank && !sizes_.is_late(node.shape);
      is_large_ =
          is_large_ || (is_sound_ && (!sizes_.is_constant(node.shape[0]) || graph_.likely_count(node) >= large));
    } else if (node.kind == Kind::next) {
      is_sound_ = node.operands[1] == latest_[carry_of(node.operands[0])];
    } else if (node.kind == Kind::update) {
      add_stage(id, joins);
    } else if (node.kind != Kind::check) {
      // Each block repeats what does not depend on the state, so that must be cheap.
      is_sound_ = (is_pointwise(node.kind) || node.kind == Kind::view || is_in(node.kind, Family::generator)) &&
                  (!is_dependent(id) || sizes_.measure_of(id) == none);
    }
  }

  constexpr void add_stage(int id, const Joins& joins) {
    const Node& node = graph_[id];
    const IndexMap& map = graph_.map_of(node);
    const int carry = carry_of(node.operands[0]);
    is_sound_ = carry != none && latest_[carry] == node.operands[0] && is_box(map) && stages.size() < most_stages &&
                !sizes_.is_late(map.start) && !sizes_.is_late(graph_[node.operands[1]].shape);
    if (!is_sound_) return;
    JoinReads reads(graph_, joins, node.operands[1], sizes_);
    is_sound_ = reads.are_worth_it;
    const int walker = walker_of(map, 0);
    for (const JoinRead& read : reads.all)
      is_sound_ = is_sound_ && read.form != JoinRead::join && is_near(read, node, walker);
    stages.push({id, walker, std::move(reads.all)});
    carry_of_[id - opener] = carry;
    latest_[carry] = id;
  }

  /// Whether a read of the state keeps its distance from the write, and finds nothing that this update has changed.
  constexpr bool is_near(const JoinRead& read, const Node& update, int walker) {
    if (read.form != JoinRead::leaf || !is_dependent(read.node)) return true;
    const IndexMap& map = graph_.map_of(update);
    const int carry = carry_of(read.node);
    if (carry == none || latest_[carry] != read.node || walker_of(read.map, 0) != walker) return false;
    SizeOrder::Sum distance;
    SizeOrder(graph_, sizes_).add(distance, read.map.start[0], 1);
    SizeOrder(graph_, sizes_).add(distance, map.start[0], -1);
    if (distance.count != 0) return false;
    const Index rows = distance.constant < 0 ? -distance.constant : distance.constant;
    if (rows > reach) reach = rows;
    return rows <= farthest && (read.node != update.operands[0] || read.map == map || (walker == none && rows > 0));
  }

  const Graph& graph_;
  Sizes& sizes_;
  Vector<int> carry_of_;       // for each node of the loop
  Vector<bool> is_dependent_;  // likewise: on the state
  Vector<int> latest_;         // for each carry
  bool is_sound_ = false, is_large_ = false;
};

class LoopSkewer {
  // Clang evaluates a member template only if it is defined above its first use.
  template <class Body>
  constexpr void repeat(Size count, const Body& body) {
    LoopBuilder loop(builder_, count);
    for (Value& x : state_) x = loop.carry(x);
    const Vector<Value> carries = state_;
    body(loop.iteration());
    for (int i = 0; i < carries.size(); ++i) loop.next(carries[i], state_[i]);
    loop.close();
    for (int i = 0; i < carries.size(); ++i) state_[i] = loop.result(carries[i]);
  }

 public:
  constexpr LoopSkewer(const Graph& source, const Stencil& stencil, Builder& builder, Rewriter& rewriter)
      : source_(source), stencil_(stencil), builder_(builder), rewriter_(rewriter), sizes_(builder.graph.sizes) {
    for (int i = 0; i < stencil.carries; ++i) state_.push(rewriter.value(source[stencil.opener + 1 + i].operands[0]));
  }

  /// Returns the final value of each carry.
  constexpr Vector<Value> run() && {
    const Size iterations = source_[stencil_.opener].size();
    const Index lag = stencil_.stages.size() * stencil_.reach;
    const Index depth = lag < most_lag / 2 ? most_lag / lag : 2;
    const BlockSize blocks = division(depth * lag);
    repeat(sizes_.divide(sizes_.add(iterations, sizes_.constant(depth - 1)), depth), [&](Size round) {
      const Size done = sizes_.multiply(round, sizes_.constant(depth));
      repeat(blocks.count, [&](Size block) {
        repeat(sizes_.minimum(sizes_.constant(depth), sizes_.subtract(iterations, done)), [&](Size step) {
          const Size first =
              sizes_.subtract(sizes_.multiply(block, blocks.rows), sizes_.multiply(step, sizes_.constant(lag)));
          copy_body(sizes_.add(done, step), first, blocks.rows);
        });
      });
    });
    return std::move(state_);
  }

 private:
  /// The rows that the last update of a round lags behind the first. They stay in the cache beside the block's own.
  static constexpr Index most_lag = 24;
  static constexpr Index block_bytes = 1 << 17, line_block_bytes = 1 << 15, cached_bytes = 1 << 20;

  /// One block takes all the rows if they fit the cache, or if threads could share each pass. No bit depends on it.
  constexpr BlockSize division(Index lag) {
    Size rows = Sizes::zero;
    Size row_bytes = Sizes::zero;
    bool are_lines = true;
    for (const Value x : state_) {
      rows = rows == Sizes::zero ? x.shape()[0] : sizes_.maximum(rows, x.shape()[0]);
      row_bytes = sizes_.add(
          row_bytes, sizes_.multiply(sizes_.product(pick_axes(x.shape(), ~1)), sizes_.constant(bytes_of(x.dtype()))));
      are_lines = are_lines && x.rank() == 1;
    }
    const Size span = sizes_.add(rows, sizes_.constant(lag));
    const BlockSize blocks = blocks_of(sizes_, span, row_bytes, are_lines ? line_block_bytes : block_bytes, 4);
    const Size is_large =
        sizes_.less(sizes_.constant(are_lines ? line_block_bytes : cached_bytes), sizes_.multiply(rows, row_bytes));
    const Size blocked = sizes_.multiply(is_large, sizes_.is_alone());
    return {sizes_.choose(blocked, blocks.rows, span), sizes_.add(sizes_.multiply(blocked, blocks.count), Sizes::one)};
  }

  constexpr void copy_body(Size iteration, Size first, Size rows) {
    for (Size own = source_.sizes.measure_of(stencil_.opener); own != none;
         own = source_.sizes.measure_of(stencil_.opener, own))
      rewriter_.bind_size(own, iteration);
    for (int id = stencil_.opener + 1, stage = 0; id < stencil_.end; ++id) {
      if (source_[id].kind == Kind::update) {
        write(stencil_.stages[stage], sizes_.add(first, sizes_.constant(-stage * stencil_.reach)), rows);
        ++stage;
      } else if (!stencil_.is_dependent(id)) {
        rewriter_.bind(id, rewriter_.copy(id));
      }
    }
  }

  /// What a stage writes to the `rows` from `first` on. A single row gets an axis, whose extent is 1 or 0.
  constexpr void write(const Stencil::Stage& stage, Size first, Size rows) {
    Node node = source_[stage.update];
    Extents shape = source_[node.operands[1]].shape;
    const IndexMap& map = source_.map_of(node);
    const Size length = stage.walker == none ? Sizes::one : shape[stage.walker];
    const auto within = [&](Size row) {
      return sizes_.minimum(sizes_.maximum(sizes_.subtract(row, map.start[0]), Sizes::zero), length);
    };
    const Size begin = within(first);
    const Size count = sizes_.subtract(within(sizes_.add(first, rows)), begin);
    IndexMap part = IndexMap::into(shape.rank);
    if (stage.walker == none) part.repeat();
    for (int axis = 0; axis < shape.rank; ++axis) part.walk(axis);
    if (stage.walker != none) part.start[stage.walker] = begin;
    shape = stage.walker == none ? stacked(count, shape) : with_extent(shape, stage.walker, count);
    Vector<int> made;
    for (const JoinRead& read : stage.reads) made.push(compute(read, made, part, shape));
    Value& array = state_[stencil_.carry_of(stage.update)];
    node.operands[0] = array.id;
    node.operands[1] = made.pop();
    node.attribute = builder_.graph.maps.push(map.after(sizes_, part));
    array = builder_.add(node);
  }

  constexpr int compute(const JoinRead& read, const Vector<int>& made, const IndexMap& part, const Extents& shape) {
    if (read.form == JoinRead::leaf) {
      const int carry = stencil_.carry_of(read.node);
      IndexMap map = read.map;
      for (int axis = 0; axis < map.start.rank; ++axis) map.start[axis] = rewriter_.size(map.start[axis]);
      return view(carry == none ? rewriter_.value(read.node) : state_[carry], map.after(sizes_, part), shape).id;
    }
    Node node = source_[read.node];
    node.shape = shape;
    for (int i = 0; i < max_operands && read.operands[i] != none; ++i) node.operands[i] = made[read.operands[i]];
    return builder_.add(node).id;
  }

  const Graph& source_;
  const Stencil& stencil_;
  Builder& builder_;
  Rewriter& rewriter_;
  Sizes& sizes_;
  Vector<Value> state_;
};

constexpr bool has_stencil(const Graph& graph) {
  // A loop's first update is enough to rule most out.
  bool has_candidate = false;
  for (const Node& node : graph.nodes)
    has_candidate = has_candidate || (node.kind == Kind::update && graph[node.operands[0]].kind == Kind::carry &&
                                      !graph.sizes.is_late(graph.map_of(node).start));
  if (!has_candidate) return false;
  const Joins joins(graph);
  Sizes sizes = graph.sizes;
  for (int id = 0; id < graph.nodes.size(); ++id)
    if (graph[id].kind == Kind::loop && Stencil(graph, joins, id, sizes).pays()) return true;
  return false;
}

/// The result has about `most_nodes` at most, and needs simplifying.
constexpr Graph skew_loops(const Graph& graph, int most_nodes) {
  if (!has_stencil(graph)) return graph;
  const Joins joins(graph);
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  rewriter.replace_regions([&](int opener) {
    if (graph[opener].kind != Kind::loop) return none;
    const Stencil stencil(graph, joins, opener, builder.graph.sizes);
    int nodes = builder.graph.nodes.size() + graph.nodes.size() - stencil.end;
    for (const Stencil::Stage& stage : stencil.stages) nodes += stage.reads.size();
    if (!stencil.pays() || nodes > most_nodes) return none;
    rewriter.bind_results(opener, stencil.end, LoopSkewer(graph, stencil, builder, rewriter).run());
    return stencil.end;
  });
  return std::move(builder.graph);
}

}  // namespace weft::detail
