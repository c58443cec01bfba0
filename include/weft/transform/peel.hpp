// Fuses `pad`, `concat`, `stack` and `roll` into their readers, by computing those piece by piece.
//
// Within a piece, each read of a join falls on one side of every seam, so it can go straight to that part. Seams along
// one axis give a kernel for each piece. Seams near the edges give one kernel for the interior, and one more that a
// loop runs on every slab along the edges. A reduction combines what it finds in each piece.
#pragma once

#include <utility>

#include "weft/graph/build/elementwise.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/build/shaping.hpp"
#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/join_reads.hpp"

namespace weft::detail {

class Peeler {
 public:
  constexpr Peeler(const Graph& source, const Joins& joins, int root, Builder& builder, Rewriter& rewriter)
      : source_(source),
        result_(source[root]),
        root_(reduces() ? source[result_.operands[0]] : result_),
        builder_(builder),
        rewriter_(rewriter),
        sizes_(builder.graph.sizes),
        reads_(source, joins, reduces() ? result_.operands[0] : root, sizes_) {
    for (int read = 0; reads_.are_worth_it && read < reads_.all.size(); ++read)
      spans_.push(reads_.spans(reads_.all[read]));
  }

  /// A default `Value` if the root is better left as it is.
  constexpr Value run() {
    bool has_join = false;
    for (const JoinRead& read : reads_.all) has_join = has_join || read.form == JoinRead::join;
    if (!reads_.are_worth_it || !has_join) return {};
    const Value whole = along_one_axis();
    return whole.id != none ? whole : around_interior();
  }

 private:
  static constexpr int most_pieces = 4;
  /// The slabs on one side of an axis, and on all sides together.
  static constexpr Index widest_edge = 4, most_slabs = 64;

  /// A box of the root. `stop` is `start` plus `shape` unless that is empty.
  struct Piece {
    Extents start, stop, shape;
  };

  enum class Side : std::uint8_t { inside, outside, unknown };

  [[nodiscard]] constexpr bool reduces() const { return result_.kind == Kind::reduce; }

  constexpr Value blank() {
    return reduces() ? builder_.constant(result_.dtype, result_.identity(), result_.shape)
                     : builder_.uninitialized(root_.dtype, root_.shape);
  }

  [[nodiscard]] constexpr Piece whole_root() const {
    return {IndexMap::into(root_.shape.rank).start, root_.shape, root_.shape};
  }

  [[nodiscard]] constexpr Side side_of(int read, const Piece& piece) const {
    Side side = Side::inside;
    for (const JoinSpan& span : spans_[read]) {
      const Size start = span.axis == none ? Sizes::zero : piece.start[span.axis];
      const Size stop = span.axis == none ? Sizes::one : piece.stop[span.axis];
      if (order_.at_most(stop, span.begin) || order_.at_most(span.end, start)) return Side::outside;
      if (!order_.at_most(span.begin, start) || !order_.at_most(stop, span.end)) side = Side::unknown;
    }
    return side;
  }

  /// Whether the side of every join that a piece comes to is known.
  [[nodiscard]] constexpr bool is_settled(const Piece& piece) const {
    Vector<bool> is_needed(reads_.all.size());
    is_needed[reads_.all.size() - 1] = true;
    for (int position = reads_.all.size() - 1; position >= 0; --position) {
      if (!is_needed[position]) continue;
      const JoinRead& read = reads_.all[position];
      const Side side = side_of(position, piece);
      if (side == Side::unknown) return false;
      for (int i = 0; i < max_operands; ++i) {
        const bool is_passed_by =
            read.form == JoinRead::join && (side == Side::outside ? i == 1 : i == 0 && source_[read.node].op_id == 0);
        if (read.operands[i] != none && !is_passed_by) is_needed[read.operands[i]] = true;
      }
    }
    return true;
  }

  constexpr Value along_one_axis() {
    int axis = none;
    Vector<Size> seams;
    for (const Vector<JoinSpan>& spans : spans_)
      for (const JoinSpan& span : spans)
        if (span.axis != none &&
            (!add_seam(seams, axis, span.axis, span.begin) || !add_seam(seams, axis, span.axis, span.end)))
          return {};
    Vector<Piece> pieces(seams.size() + 1, whole_root());
    for (int i = 0; i < seams.size(); ++i) pieces[i].stop[axis] = pieces[i + 1].start[axis] = seams[i];
    for (Piece& piece : pieces) {
      if (axis != none) piece.shape[axis] = sizes_.subtract(piece.stop[axis], piece.start[axis]);
      if (!is_settled(piece)) return {};
    }
    Value whole = blank();
    for (const Piece& piece : pieces) whole = write(whole, piece, false);
    return whole;
  }

  /// Keeps the seams that cut the root in order. Returns false if that cannot be done along one axis.
  constexpr bool add_seam(Vector<Size>& seams, int& axis, int own_axis, Size seam) const {
    const Size extent = root_.shape[own_axis];
    if (order_.at_most(seam, Sizes::zero) || order_.at_most(extent, seam)) return true;
    if ((axis != none && axis != own_axis) || !order_.at_most(Sizes::zero, seam) || !order_.at_most(seam, extent))
      return false;
    axis = own_axis;
    int at = 0;
    for (; at < seams.size() && order_.at_most(seams[at], seam); ++at)
      if (order_.at_most(seam, seams[at])) return true;
    if (seams.size() + 1 == most_pieces || (at < seams.size() && !order_.at_most(seam, seams[at]))) return false;
    for (int i = seams.push(seam); i > at; --i) std::swap(seams[i], seams[i - 1]);
    return true;
  }

  /// The positions at each end of an axis that lie beyond some seam.
  struct Edges {
    Index front = 0, back = 0;
  };

  constexpr bool widen(Edges& edges, Size extent, Size seam) {
    for (Index width = 0; width <= widest_edge; ++width) {
      const bool in_front = order_.at_most(seam, sizes_.constant(width));
      if (!in_front && !order_.at_most(extent, seam, -width)) continue;
      Index& side = in_front ? edges.front : edges.back;
      if (width > side) side = width;
      return true;
    }
    return false;
  }

  constexpr Value around_interior() {
    Edges edges[max_rank];
    for (const Vector<JoinSpan>& spans : spans_)
      for (const JoinSpan& span : spans)
        for (const Size seam : {span.begin, span.end})
          if (span.axis != none && !widen(edges[span.axis], root_.shape[span.axis], seam)) return {};
    Piece interior = whole_root();
    Index slots = 1;
    Index centre = 0;
    Size has_elements = Sizes::one;
    for (int axis = 0; axis < root_.shape.rank; ++axis) {
      const auto [front, back] = edges[axis];
      const Size extent = root_.shape[axis];
      has_elements = sizes_.multiply(has_elements, sizes_.less(Sizes::zero, extent));
      if (front + back == 0) continue;
      if (sizes_.value_or(extent, INT64_MAX) < 4 * (front + back)) return {};
      interior.start[axis] = sizes_.constant(front);
      interior.stop[axis] = sizes_.add(extent, sizes_.constant(-back));
      interior.shape[axis] = sizes_.maximum(sizes_.add(extent, sizes_.constant(-front - back)), Sizes::zero);
      centre += slots * front;
      slots *= front + back + 1;
    }
    if (slots == 1 || slots > most_slabs || !is_settled(interior) || !has_room_for_slabs()) return {};

    const Value started = write(blank(), interior, false);
    LoopBuilder loop(builder_, sizes_.multiply(has_elements, sizes_.constant(slots - 1)));
    const Value whole = loop.carry(started);
    const Size slot = sizes_.add(loop.iteration(), sizes_.less(sizes_.constant(centre - 1), loop.iteration()));
    loop.next(whole, write(whole, slab(slot, edges), true));
    loop.close();
    return loop.result(whole);
  }

  /// Along each axis, a slab is one position of an edge or else the interior. A short axis leaves some empty.
  constexpr Piece slab(Size slot, const Edges* edges) {
    Piece piece = whole_root();
    for (int axis = 0; axis < root_.shape.rank; ++axis) {
      const Index count = edges[axis].front + edges[axis].back + 1;
      if (count == 1) continue;
      const Size extent = root_.shape[axis];
      const Size front = sizes_.constant(edges[axis].front);
      const auto boundary = [&](Size number) {
        const Size from_end = sizes_.add(sizes_.add(extent, number), sizes_.constant(-count));
        const Size at_least = sizes_.minimum(sizes_.minimum(number, front), extent);
        return sizes_.maximum(at_least, sizes_.multiply(sizes_.less(front, number), from_end));
      };
      const Size own = sizes_.remainder(slot, count);
      piece.start[axis] = boundary(own);
      piece.stop[axis] = boundary(sizes_.add(own, Sizes::one));
      piece.shape[axis] = sizes_.subtract(piece.stop[axis], piece.start[axis]);
      slot = sizes_.divide(slot, count);
    }
    return piece;
  }

  /// The slabs' kernel reads both sides of each seam, and chooses. So the other side needs something to read.
  [[nodiscard]] constexpr bool has_room_for_slabs() const {
    for (const JoinRead& read : reads_.all) {
      if (has_room(read)) continue;
      const Node& node = source_[read.node];
      if (node.kind != Kind::view || source_[node.operands[0]].kind != Kind::parameter ||
          !is_always_read(node.operands[0]))
        return false;
    }
    return true;
  }

  /// Whether any slab's window fits somewhere in a leaf.
  [[nodiscard]] constexpr bool has_room(const JoinRead& read) const {
    const Node& node = source_[read.node];
    if (read.form != JoinRead::leaf || !read.is_hidden || node.kind == Kind::constant) return true;
    for (int axis = 0; axis < node.shape.rank; ++axis) {
      const int walker = walker_of(read.map, axis);
      if (!order_.at_most(walker == none ? Sizes::one : root_.shape[walker], node.shape[axis])) return false;
    }
    return true;
  }

  /// Whether each element of the root reads some view of an array, which then has a first element.
  [[nodiscard]] constexpr bool is_always_read(int array) const {
    Vector<bool> finds;
    for (const JoinRead& read : reads_.all) {
      const Node& node = source_[read.node];
      bool found = node.kind == Kind::view && node.operands[0] == array;
      for (const int operand : read.operands) found = found || (operand != none && finds[operand]);
      if (read.form == JoinRead::join)
        found = finds[read.operands[1]] && (read.operands[0] == none || finds[read.operands[0]]);
      finds.push(found);
    }
    return finds.pop();
  }

  constexpr Value write(Value whole, const Piece& piece, bool is_slab) {
    IndexMap place = IndexMap::identity(root_.shape.rank);
    place.start = piece.start;
    Vector<int> made(reads_.all.size(), none);
    const int values = compute(reads_.all.size() - 1, {piece, place, is_slab, made});
    if (!reduces()) return update(whole, place, {&builder_, values});
    const Value part =
        builder_.add(with_op(reduce_node(builder_.graph, values, result_.axes(), result_.identity()), *result_.op));
    place = IndexMap::identity(part.rank());
    place.start = pick_axes(piece.start, ~result_.axes());
    const Value both =
        builder_.add(with_op(over(Kind::elementwise, view(whole, place, part.shape()), part.id), *result_.op));
    return part.shape() == result_.shape ? both : update(whole, place, both);
  }

  struct Task {
    const Piece& piece;
    const IndexMap& place;
    bool is_slab;
    Vector<int>& made;  // for each read
  };

  constexpr int compute(int position, const Task& task) {
    if (task.made[position] != none) return task.made[position];
    const JoinRead& read = reads_.all[position];
    Node node = source_[read.node];
    node.shape = task.piece.shape;
    if (read.form == JoinRead::join) return task.made[position] = choose(position, task);
    if (read.form == JoinRead::leaf && node.kind != Kind::constant) return task.made[position] = leaf(read, task);
    for (int i = 0; i < max_operands && read.operands[i] != none; ++i)
      node.operands[i] = compute(read.operands[i], task);
    return task.made[position] = builder_.add(node).id;
  }

  constexpr int choose(int position, const Task& task) {
    const JoinRead& read = reads_.all[position];
    const Side side = task.is_slab && !spans_[position].empty() ? Side::unknown : side_of(position, task.piece);
    if (side == Side::outside) return compute(read.operands[0], task);
    Value inside{&builder_, compute(read.operands[1], task)};
    if (const Node& join = source_[read.node]; join.op_id != 0 && read.operands[0] != none)
      inside = builder_.add(
          with_op(over(Kind::elementwise, {&builder_, compute(read.operands[0], task)}, inside.id), *join.op));
    if (side == Side::inside) return inside.id;
    Size flag = Sizes::one;
    for (const JoinSpan& span : spans_[position]) {
      const Size at = span.axis == none ? Sizes::zero : task.piece.start[span.axis];
      flag = sizes_.multiply(
          flag, sizes_.multiply(sizes_.less(span.begin, sizes_.add(at, Sizes::one)), sizes_.less(at, span.end)));
    }
    const Value mask = stretch(cast(builder_.value_of(flag), DType::boolean), task.piece.shape, {});
    Node choice = over(Kind::select, inside, inside.id, compute(read.operands[0], task));
    choice.operands[0] = mask.id;
    return builder_.add(choice).id;
  }

  constexpr int leaf(const JoinRead& read, const Task& task) {
    const Node& node = source_[read.node];
    const Extents& shape = task.piece.shape;
    IndexMap map = read.map.after(sizes_, task.place);
    for (int axis = 0; task.is_slab && axis < node.shape.rank; ++axis) {
      const int walker = walker_of(map, axis);
      const Size last =
          sizes_.subtract(node.shape[axis], walker == none ? Sizes::one : sizes_.maximum(shape[walker], Sizes::one));
      if (read.is_hidden || walker != none)
        map.start[axis] = sizes_.maximum(sizes_.minimum(map.start[axis], last), Sizes::zero);
    }
    if (task.is_slab && !has_room(read)) return window_or_first(node, map, shape);
    // A view of a gather would store all of it for the loop.
    if (node.kind != Kind::gather || node.region != root_.region)
      return view(rewriter_.value(read.node), map, shape).id;
    const Value indices = view(rewriter_.value(node.operands[1]), map, shape);
    return gather(rewriter_.value(node.operands[0]), source_.map_of(node).after(sizes_, map), node.axis(), indices).id;
  }

  /// A window of a view, or wherever that does not fit, the first element of its array.
  constexpr int window_or_first(const Node& part, const IndexMap& window, const Extents& shape) {
    Size fits = Sizes::one;
    for (int axis = 0; axis < part.shape.rank; ++axis) {
      const int walker = walker_of(window, axis);
      const Size length = walker == none ? Sizes::one : shape[walker];
      fits = sizes_.multiply(fits, sizes_.less(length, sizes_.add(part.shape[axis], Sizes::one)));
    }
    IndexMap map = source_.map_of(part).after(sizes_, window);
    for (int axis = 0; axis < map.start.rank; ++axis) map.start[axis] = sizes_.multiply(map.start[axis], fits);
    for (int w = 0; w < map.step.rank; ++w) map.step[w] = sizes_.multiply(map.step[w], fits);
    return view(rewriter_.value(part.operands[0]), map, shape).id;
  }

  const Graph& source_;
  const Node& result_;
  const Node& root_;  // that, or what it reduces
  Builder& builder_;
  Rewriter& rewriter_;
  Sizes& sizes_;
  SizeOrder order_{builder_.graph};
  JoinReads reads_;
  Vector<Vector<JoinSpan>> spans_;  // for each read
};

/// The result has about `most_nodes` at most, and needs simplifying.
constexpr Graph peel(const Graph& graph, int most_nodes) {
  constexpr int usual_growth = 200;
  const Joins joins(graph);
  if (!joins.any_root()) return graph;
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  rewriter.walk(0, graph.nodes.size(), [&](int id) {
    const bool has_room = builder.graph.nodes.size() + graph.nodes.size() - id + usual_growth < most_nodes;
    const Value peeled = joins.is_root(id) && has_room ? Peeler(graph, joins, id, builder, rewriter).run() : Value{};
    return peeled.id != none ? peeled : rewriter.copy(id);
  });
  return std::move(builder.graph);
}

}  // namespace weft::detail
