// Runs a chain of loops and kernels on one block of rows after another, so that what they hand on stays in the cache.
//
// A loop along the last axis, as of a recursive filter or a tridiagonal solve, takes one element from every row on each
// iteration. Its blocks are *turned*, which puts that axis first, so that those elements are adjacent.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/build/shaping.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/blocking/blocks.hpp"
#include "weft/transform/blocking/chains.hpp"

namespace weft::detail {

/// How large the blocks are, for each kind of gain. Lengths are the elements that an iteration takes from each array:
/// enough to repay a kernel's call, and few enough for L2 to hold those of all iterations.
struct BlockLimits {
  Index column_length = 32, strip_length = 128;
  Index state_bytes = 1 << 15, product_bytes = 1 << 18;
  Index runs = 512;
};

class ChainBlocker {
 public:
  constexpr ChainBlocker(const Graph& source, const Chain& chain, Builder& builder, Rewriter& rewriter,
                         const BlockLimits& limits)
      : source_(source),
        chain_(chain),
        limits_(limits),
        builder_(builder),
        rewriter_(rewriter),
        sizes_(builder.graph.sizes) {}

  /// Gives the root, or the results of a loop, their stand-ins.
  constexpr void run() {
    const Node& root = source_[chain_.root];
    if (root.kind == Kind::loop) return block_loop();
    BlockLoop outer = open(Vector<Value>(1, builder_.uninitialized(root.dtype, root.shape)));
    if (!reduces_runs(root)) copy_members(0);
    const Value block = reduces_runs(root) ? reduce_block() : rewriter_.value(chain_.root);
    write(outer, 0, reduces_runs(root) ? BlockRows{0} : chain_.rows_of(chain_.root), block);
    rewriter_.bind(chain_.root, outer.close()[0]);
  }

 private:
  struct Turned {
    int node = none;
    Size origin = Sizes::zero;
    Value copy{};
  };

  constexpr void block_loop() {
    const LoopBlocks loop(source_, chain_.root, sizes_);
    Vector<Value> blanks;
    for (int carry = loop.opener + 1; carry <= loop.opener + loop.carries; ++carry) {
      const Node& node = source_[carry];
      blanks.push(node.shape[loop[carry].axis] == loop.count ? builder_.uninitialized(node.dtype, node.shape)
                                                             : rewriter_.value(node.operands[0]));
    }
    BlockLoop outer = open(blanks);
    copy_members(1);
    const Vector<Value> blocks = copy_loop(loop);
    for (int i = 0; i < loop.carries; ++i) write(outer, i, loop[loop.opener + 1 + i], blocks[i]);
    rewriter_.bind_results(loop.opener, loop.end, outer.close());
  }

  constexpr BlockLoop open(const Vector<Value>& blanks) {
    const Size total = chain_.gain() == Chain::Gain::runs ? source_[chain_.root].shape[0] : chain_.count;
    const BlockSize blocks = division(total);
    BlockLoop outer(builder_, blocks.count, blanks);
    const BlockRange block = outer.overlapping(total, blocks.rows);
    first_ = block.first;
    extent_ = block.extent;
    return outer;
  }

  constexpr void write(BlockLoop& outer, int number, const BlockRows& rows, Value block) {
    outer.write(number, rows.axis, sizes_.add(rows.origin, first_), block);
  }

  /// Even without rows there is one block, for the checks in the loops. One block also takes all the rows if they would
  /// make only a few, or if threads can share each kernel.
  constexpr BlockSize division(Size total) {
    const Size last = sizes_.subtract(total, Sizes::one);
    const auto of = [&](Index rows) { return BlockSize{sizes_.constant(rows), sizes_.divide(last, rows)}; };
    const auto either = [&](Size flag, BlockSize yes, BlockSize no) {
      return BlockSize{sizes_.choose(flag, yes.rows, no.rows), sizes_.choose(flag, yes.count, no.count)};
    };
    const Chain::Gain gain = chain_.gain();
    BlockSize blocks = of(limits_.runs);
    if (gain == Chain::Gain::columns) {
      const Index most =
          chain_.across > 0 && chain_.across < limits_.column_length ? limits_.column_length / chain_.across : 1;
      blocks = chain_.width == none ? of(most)
                                    : either(sizes_.less(chain_.width, sizes_.constant(limits_.column_length)),
                                             of((most + 3) / 4), of(1));
      return {blocks.rows, sizes_.add(sizes_.maximum(blocks.count, Sizes::zero), Sizes::one)};
    }
    if (gain == Chain::Gain::strips && chain_.is_along_last_axis) {
      blocks = of(limits_.strip_length);
    } else if (gain != Chain::Gain::runs) {
      const Index bytes = gain == Chain::Gain::state ? limits_.state_bytes : limits_.product_bytes;
      blocks = blocks_of(sizes_, last, chain_.row_bytes, bytes, chain_.is_along_last_axis ? limits_.strip_length : 1);
    }
    const Size is_blocked = sizes_.multiply(sizes_.less(sizes_.constant(3), blocks.count), sizes_.is_alone());
    blocks = either(is_blocked, blocks, {total, Sizes::zero});
    return {blocks.rows, sizes_.add(blocks.count, Sizes::one)};
  }

  /// The runs of a block have any number of rows, so those go to the start of an array with room for all.
  constexpr Value reduce_block() {
    Node node = source_[chain_.root];
    const Node& rows = source_[node.operands[0]];
    const Value offsets = part_along(rewriter_.value(node.operands[1]), 0, first_, sizes_.add(extent_, Sizes::one));
    const auto offset = [&](Size position) { return view(offsets, row_of_stack(position, 0), {}); };
    const auto within = [&](Value x) { return sizes_.minimum(sizes_.maximum(size_of(x), Sizes::zero), chain_.count); };
    const Size first_run = first_;
    const Size runs = extent_;
    first_ = within(offset(Sizes::zero));
    extent_ = sizes_.maximum(sizes_.subtract(within(offset(runs)), first_), Sizes::zero);
    copy_members(0);
    const Value room = builder_.uninitialized(rows.dtype, rows.shape);
    const Value block = update(room, IndexMap::identity(room.rank()), rewriter_.value(node.operands[0]));
    node.operands[0] = node.operands[2] = block.id;
    node.operands[1] = (offsets - builder_.value_of(first_)).id;
    node.shape[0] = runs;
    first_ = first_run;
    return builder_.add(node);
  }

  /// All but the first so many of the chain's list.
  constexpr void copy_members(int skipped) {
    for (int position = chain_.members.size() - 1; position >= skipped; --position) {
      const int id = chain_.members[position];
      if (source_[id].kind != Kind::loop) {
        rewriter_.bind(id, narrowed(id, chain_.rows_of(id), id));
        continue;
      }
      const LoopBlocks loop(source_, id, sizes_);
      rewriter_.bind_results(id, loop.end, copy_loop(loop));
    }
  }

  /// The block of a node that lies outside the loop at hand.
  constexpr Value block_of(int id, const BlockRows& rows) {
    const Node& node = source_[id];
    if (chain_.has(id) || rows.axis == none) return rewriter_.value(id);
    const Extents shape = with_extent(node.shape, rows.axis, extent_);
    if (node.kind == Kind::uninitialized) return builder_.uninitialized(node.dtype, shape);
    return view(rewriter_.value(id), offset_along(shape.rank, rows.axis, sizes_.add(rows.origin, first_)), shape);
  }

  /// Puts the last axis first, or takes it back.
  static constexpr Value turn(Value x, bool back = false) {
    return back ? move_axis(x, 0, x.rank() - 1) : move_axis(x, x.rank() - 1, 0);
  }

  /// The turned block of an array that a loop reads by columns, if one has been made.
  [[nodiscard]] constexpr Value turned_copy(int id, Size origin) const {
    for (const Turned& each : turned_copies_)
      if (each.node == id && each.origin == origin) return each.copy;
    return {};
  }

  constexpr void turn_inputs(const LoopBlocks& loop) {
    for (int id = loop.opener + 1; id < loop.end; ++id) {
      const Node& node = source_[id];
      const int x = node.operands[0];
      if (node.kind != Kind::view || x > loop.opener || loop[id].axis == none ||
          !LoopBlocks::takes_column(source_, node))
        continue;
      const BlockRows rows = rows_needed(sizes_, node, loop[id], course_along(source_, node, loop[id].axis), 0);
      const bool is_turned =
          chain_.has(x) && source_[x].kind == Kind::result && turned_[source_[x].operands[1]] != none;
      if (rows.axis != 0 || sizes_[rows.origin].late || is_turned || turned_copy(x, rows.origin).id != none) continue;
      turned_copies_.push({x, rows.origin, turn(stored(turn(block_of(x, rows))), true)});
    }
  }

  /// Returns the final block of each carry.
  constexpr Vector<Value> copy_loop(const LoopBlocks& loop) {
    const int outside = builder_.region;
    const int first = loop.opener + 1;
    turn_inputs(loop);
    Vector<Value> state;
    for (int carry = first; carry < first + loop.carries; ++carry) {
      const Value initial = block_of(source_[carry].operands[0], loop[carry]);
      if (!loop.is_filled_by_columns(carry))
        state.push(initial);
      else if (initial.node().kind == Kind::uninitialized)
        state.push(builder_.uninitialized(initial.dtype(), turn(initial).shape()));
      else
        state.push(turn(initial));
    }
    rewriter_.bind(loop.opener, rewriter_.copy(loop.opener));
    builder_.region = rewriter_[loop.opener];
    for (Value& x : state) x = builder_.add(over(Kind::carry, x));
    for (int i = 0; i < loop.carries; ++i) {
      if (loop.is_filled_by_columns(first + i)) turned_.set(first + i, state[i].id);
      rewriter_.bind(first + i, turned_[first + i] == none ? state[i] : turn(state[i], true));
    }
    rewriter_.walk(first, loop.end, [&](int id) {
      const Node& node = source_[id];
      if (node.kind != Kind::next)
        return loop[id].axis == none ? rewriter_.copy(id) : narrowed(id, loop[id], loop.opener);
      const int value = node.operands[1];
      return builder_.add(over(Kind::next, state[node.operands[0] - first],
                               turned_[value] == none ? rewriter_[value] : turned_[value]));
    });
    builder_.region = outside;
    const int end = rewriter_.copy(loop.end).id;
    for (int i = 0; i < loop.carries; ++i) {
      state[i] = final_state(end, state[i]);
      if (turned_[first + i] != none) state[i] = turn(state[i], true);
    }
    return state;
  }

  /// A node for the rows of the block. Its operands from node `inside` on are blocks already.
  constexpr Value narrowed(int id, const BlockRows& rows, int inside) {
    const Node& old = source_[id];
    const Course course = course_along(source_, old, rows.axis);
    Node node = rewriter_.translate(id);
    node.shape[rows.axis] = extent_;
    if (has_map(node) && course.operands[0] != none)
      builder_.graph.maps[node.map()].start[course.operands[0]] = Sizes::zero;
    for (int i = 0; i < old.arity(); ++i) {
      if (old.operands[i] >= inside) continue;
      const BlockRows wanted = rows_needed(sizes_, old, rows, course, i);
      const Value copy = wanted.axis == 0 ? turned_copy(old.operands[i], wanted.origin) : Value{};
      node.operands[i] = copy.id != none ? copy.id : block_of(old.operands[i], wanted).id;
    }
    if (old.kind != Kind::update || turned_[old.operands[0]] == none) return builder_.add(node);
    const Value base{&builder_, turned_[old.operands[0]]};
    const IndexMap map = builder_.graph.map_of(turn(base, true).node());
    node.attribute = builder_.graph.maps.push(map.after(sizes_, builder_.graph.map_of(node)));
    node.operands[0] = base.id;
    node.shape = base.shape();
    const Value written = builder_.add(node);
    turned_.set(id, written.id);
    return turn(written, true);
  }

  const Graph& source_;
  const Chain& chain_;
  const BlockLimits& limits_;
  Builder& builder_;
  Rewriter& rewriter_;
  Sizes& sizes_;
  Size first_ = none, extent_ = none;  // of the block's rows
  Renaming turned_;                    // for each version of a turned carry, the node that holds it
  Vector<Turned> turned_copies_;
};

/// The result needs simplifying.
constexpr Graph block_chains(const Graph& graph, const BlockLimits& limits) {
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  Sizes& sizes = builder.graph.sizes;
  const Vector<int> uses = count_uses(graph);
  Vector<ChainRoot> roots = find_chains(graph, sizes);
  Vector<bool> is_moved(graph.nodes.size());
  for (const ChainRoot& root : roots) {
    const Chain chain(graph, uses, root.node, root.axis, sizes);
    for (const int member : chain.members)
      for (int id = graph[member].kind == Kind::loop ? graph.end_of(member) : member; id >= member; --id)
        is_moved[id] = true;
  }
  rewriter.walk(0, graph.nodes.size(), [&](int id) {
    if (!roots.empty() && roots[roots.size() - 1].node == id) {
      const Chain chain(graph, uses, id, roots.pop().axis, sizes);
      ChainBlocker(graph, chain, builder, rewriter, limits).run();
      return Value{};
    }
    const bool waits = is_moved[id] || (graph[id].kind == Kind::result && is_moved[graph[id].operands[0]]);
    return waits ? Value{} : rewriter.copy(id);
  });
  return std::move(builder.graph);
}

constexpr Graph block_loops(const Graph& graph, int /*most_nodes*/) { return block_chains(graph, {}); }

}  // namespace weft::detail
