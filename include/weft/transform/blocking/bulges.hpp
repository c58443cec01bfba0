// Finds where a graph bulges: a shallow product makes an array far larger than its operands, and after some work on
// that, reductions and other products make small arrays again. Attention does, and so does its gradient.
#pragma once

#include "weft/graph/renaming.hpp"
#include "weft/transform/blocking/block_axes.hpp"

namespace weft::detail {

struct BulgeLimits {
  Index fewest_elements = 1 << 17;  // of one matrix. Smaller ones stay in the cache, and threads share a batch of them
  Index least_ratio = 2;            // of those to the elements of the product's operands
  Index block_rows = 96;            // enough to repay packing the other operand of each product again
  Index least_row_work = 22'000;    // in multiplications, for so many rows to be shared among threads
};

/// The *wide* nodes are such a product, and what is computed from it element by element. An *end* is a reduction or a
/// product of a wide node. Wide nodes that meet form one bulge. Its *statistics* are the reductions of its rows, and
/// functions of those alone.
class Bulges {
 public:
  struct Bulge {
    int product = none;  // the first
    int merged_into = none;
    bool reduces_rows = false, ends_in_product = false;
    bool skips_zeros = false;      // in such a product
    bool is_needed_whole = false;  // by a node that is neither wide nor an end
  };

  /// `sizes` must include those of the graph.
  constexpr Bulges(const Graph& graph, Sizes& sizes, const BulgeLimits& limits)
      : graph_(graph),
        sizes_(sizes),
        tracker_(graph, sizes),
        limits_(limits),
        places_(0, graph.nodes.size()),
        statistics_(0, graph.nodes.size()) {
    for (int id = 0; id < graph.nodes.size(); ++id) visit(id);
  }

  /// A quick look, which spares most graphs the search.
  static constexpr bool may_exist(const Graph& graph, const BulgeLimits& limits) {
    int products = 0;
    bool has_start = false;
    for (const Node& node : graph.nodes) {
      if (node.kind != Kind::dot) continue;
      ++products;
      has_start = has_start || may_start(graph, node, limits);
    }
    return has_start && products > 1;
  }

  [[nodiscard]] constexpr bool any() const {
    for (const Wide& wide : wides_)
      if (pays(bulges_[leader(wide.bulge)])) return true;
    return false;
  }

  /// These ask only about the bulges that are worth blocking.
  [[nodiscard]] constexpr bool is_wide(int id) const { return places_[id] != none && pays(bulge_of(id)); }
  [[nodiscard]] constexpr int wide_operand(const Node& node) const {
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i)
      if (is_wide(node.operands[i])) return i;
    return none;
  }

  [[nodiscard]] constexpr const BlockAxes& axes_of(int wide) const { return wides_[places_[wide]].axes; }
  [[nodiscard]] constexpr const Bulge& bulge_of(int wide) const { return bulges_[leader(wides_[places_[wide]].bulge)]; }

  [[nodiscard]] constexpr bool is_statistic(int id, const Bulge& of) const {
    return statistics_[id] != none && bulge_of(statistics_[id]).product == of.product;
  }

  /// 1 where a product's shape turns out to be worth blocking, and otherwise 0.
  [[nodiscard]] constexpr Size is_large(const Node& product) const {
    const Size rows = product.shape[product.shape.rank - 2];
    const Size columns = product.shape[product.shape.rank - 1];
    const Size operands = sizes_.multiply(sizes_.add(rows, columns), depth_of(graph_, product));
    const Size least = sizes_.maximum(sizes_.multiply(operands, sizes_.constant(limits_.least_ratio)),
                                      sizes_.constant(limits_.fewest_elements));
    return sizes_.less(sizes_.subtract(least, Sizes::one), sizes_.multiply(rows, columns));
  }

  /// 1 where a block's products would be too little work for threads to share, unless it has twice the rows.
  [[nodiscard]] constexpr Size needs_tall_blocks(const Node& product) const {
    const Size depth = sizes_.maximum(depth_of(graph_, product), sizes_.constant(usual_depth / 2));
    return sizes_.less(sizes_.multiply(product.shape[product.shape.rank - 1], depth),
                       sizes_.constant(limits_.least_row_work));
  }

  /// Blocks are built by a recursion over wide nodes.
  static constexpr int longest_chain = 64;

 private:
  struct Wide {
    BlockAxes axes{};
    int bulge = none;
    int chain = 0;  // the wide nodes before it
  };

  static constexpr Index long_extent = 4096, usual_depth = 64, deepest = 256;

  static constexpr Size depth_of(const Graph& graph, const Node& product) {
    return graph[product.operands[0]].shape[product.shape.rank - 1];
  }

  static constexpr bool may_start(const Graph& graph, const Node& product, const BulgeLimits& limits) {
    const auto likely = [&](int from_end) {
      const Index extent = graph.sizes.value_or(product.shape[product.shape.rank - from_end], long_extent);
      return extent < 0 ? 0 : extent < long_extent ? extent : long_extent;
    };
    const Size depth = depth_of(graph, product);
    const Index deep = graph.sizes.value_or(depth, usual_depth);
    const Index elements = likely(2) * likely(1);
    return depth != product.shape[product.shape.rank - 1] && likely(2) > 1 && likely(1) > 1 && deep > 0 &&
           deep <= deepest && elements >= limits.fewest_elements &&
           elements >= limits.least_ratio * (likely(2) + likely(1)) * deep;
  }

  /// Without a reduction, it may as well be the hidden layer of a network, which is seldom far larger than its ends.
  [[nodiscard]] constexpr bool is_far_larger(const Bulge& bulge) const {
    const Node& product = graph_[bulge.product];
    return bulge.reduces_rows || (sizes_.is_constant(depth_of(graph_, product)) &&
                                  sizes_.value_or(product.shape[product.shape.rank - 1], long_extent) >= long_extent);
  }
  /// Reductions alone take a product's rows from its panel, and store nothing wide.
  [[nodiscard]] static constexpr bool pays(const Bulge& bulge) {
    return bulge.ends_in_product && !bulge.is_needed_whole;
  }

  [[nodiscard]] constexpr int leader(int bulge) const {
    while (bulges_[bulge].merged_into != none) bulge = bulges_[bulge].merged_into;
    return bulge;
  }
  constexpr Bulge& own_bulge(int wide) { return bulges_[leader(wides_[places_[wide]].bulge)]; }

  constexpr void visit(int id) {
    const Node& node = graph_[id];
    int first = none;
    for (int i = max_operands - 1; i >= 0; --i)
      if (node.operands[i] != none && places_[node.operands[i]] != none) first = i;
    if (first != none && follow(id, first)) return;
    if (first == none && AxisTracker::is_in_step(node)) return note_statistic(id);
    for (int i = 0; first != none && i < node.arity(); ++i)
      if (places_[node.operands[i]] != none) own_bulge(node.operands[i]).is_needed_whole = true;
    if (node.kind == Kind::dot && may_start(graph_, node, limits_))
      places_.set(id, wides_.push({axes_of_product(node.shape), bulges_.push({id})}));
  }

  constexpr void note_statistic(int id) {
    int wide = none;
    for (int i = 0; i < max_operands && graph_[id].operands[i] != none; ++i) {
      const int x = graph_[id].operands[i];
      if (statistics_[x] != none)
        wide = statistics_[x];
      else if (!is_fill(graph_, graph_[x]))
        return;
    }
    if (wide != none) statistics_.set(id, wide);
  }

  /// Reports whether a node with a wide operand is wide itself, or an end.
  constexpr bool follow(int id, int first) {
    const Node& node = graph_[id];
    const int x = node.operands[first];
    const bool is_end = node.kind == Kind::reduce || node.kind == Kind::dot;
    if ((!is_end && !AxisTracker::is_in_step(node)) || node.region != graph_[x].region) return false;
    const AxisTracker::Passage passage = tracker_.from_operand(node, first, axes_of(x));
    if (!passage.is_sound) return false;
    if (is_end) return end(id, first, passage);

    Wide wide{passage.result, leader(wides_[places_[x]].bulge)};
    for (int i = first; i < node.arity(); ++i) {
      const int other = node.operands[i];
      if (places_[other] == none) continue;
      if (axes_of(other) != passage.operands[i] || graph_[other].region != node.region ||
          graph_[own_bulge(other).product].shape != graph_[own_bulge(x).product].shape)
        return false;
      wide.bulge = merge(wide.bulge, leader(wides_[places_[other]].bulge));
      if (const int chain = wides_[places_[other]].chain + 1; chain > wide.chain) wide.chain = chain;
    }
    if (wide.chain > longest_chain) return false;
    places_.set(id, wides_.push(wide));
    return true;
  }

  constexpr bool end(int id, int first, const AxisTracker::Passage& passage) {
    const Node& node = graph_[id];
    Bulge& bulge = own_bulge(node.operands[first]);
    if (node.kind == Kind::reduce) {
      bulge.reduces_rows = bulge.reduces_rows || (has_rows(passage.result) && !has_columns(passage.result));
      if (!passage.is_summed) statistics_.set(id, node.operands[0]);
      return passage.is_summed || !has_columns(passage.result);
    }
    const bool is_narrower = !has_rows(passage.result) || !has_columns(passage.result);
    if (!is_narrower || !is_far_larger(bulge) || (first == 0 && places_[node.operands[1]] != none)) return false;
    bulge.ends_in_product = true;
    bulge.skips_zeros = bulge.skips_zeros || node.skips() == first;
    return true;
  }

  constexpr int merge(int a, int b) {
    if (a == b) return a;
    if (b < a) return merge(b, a);
    Bulge& kept = bulges_[a];
    Bulge& gone = bulges_[b];
    gone.merged_into = a;
    kept.reduces_rows = kept.reduces_rows || gone.reduces_rows;
    kept.ends_in_product = kept.ends_in_product || gone.ends_in_product;
    kept.skips_zeros = kept.skips_zeros || gone.skips_zeros;
    kept.is_needed_whole = kept.is_needed_whole || gone.is_needed_whole;
    return a;
  }

  const Graph& graph_;
  Sizes& sizes_;
  AxisTracker tracker_;
  BulgeLimits limits_;
  Renaming places_;      // among the wide nodes
  Renaming statistics_;  // a wide node that each comes from
  Vector<Wide> wides_;
  Vector<Bulge> bulges_;
};

}  // namespace weft::detail
