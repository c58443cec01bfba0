// The unit vectors of a Jacobian: one direction for each element of some tensors.
#pragma once

#include "weft/transform/differentiate.hpp"

namespace weft::detail {

/// Of the floating values.
constexpr Size element_count(const Vector<Value>& values) {
  Size count = Sizes::zero;
  for (const Value x : values)
    if (is_floating(x.dtype())) count = x.sizes().add(count, x.sizes().product(x.shape()));
  return count;
}

/// Where a node is one known element of a tensor, it gets a seed of its own. The sweep then knows in which directions
/// each value is 0, without a mask that a run would have to work out.
class Basis {
 public:
  struct Leaf {
    int number = none;  // among the values that it was made of
    Value value;
    Size first = Sizes::zero, count = Sizes::zero;  // of its directions
    bool is_split = false;                          // its elements have the seeds

    [[nodiscard]] constexpr Value part_of(Value stack, int axis) const {
      return count == stack.shape()[axis] ? stack : part_along(stack, axis, first, count);
    }
  };

  /// Small values share a basis, and so a sweep. Any other has its own, in which the rest are known to be 0.
  static constexpr Vector<Basis> of(const Vector<Value>& values) {
    Vector<Basis> all;
    for (int number = 0, shared = none; number < values.size(); ++number) {
      const Value x = values[number];
      if (!is_floating(x.dtype())) continue;
      Sizes& sizes = x.sizes();
      const Size count = sizes.product(x.shape());
      const auto fits = [&](Size before) { return sizes.value_or(sizes.add(before, count), most + 1) <= most; };
      const bool may_share = fits(Sizes::zero) && x.rank() < max_rank;
      const int which = may_share && shared != none && fits(all[shared].count_) ? shared : all.push({});
      if (may_share) shared = which;
      all[which].leaves_.push({number, x, all[which].count_, count});
      all[which].count_ = sizes.add(all[which].count_, count);
    }
    return all;
  }

  [[nodiscard]] constexpr Size count() const { return count_; }
  [[nodiscard]] constexpr const Vector<Leaf>& leaves() const { return leaves_; }

  /// For inputs: finds the views of one element, among the nodes from `begin` up to `end`.
  constexpr void find_reads(int begin, int end) {
    Graph& graph = builder().graph;
    for (int id = begin; is_small() && id < end; ++id) {
      if (graph[id].kind != Kind::view || graph[id].shape.rank != 0 || graph[id].region != graph[begin].region)
        continue;
      Extents index;
      for (int at = id; at >= begin && graph[at].kind == Kind::view && leaf_at(at) == none;) {
        index = graph.map_of(graph[at]).apply(graph.sizes, index);
        at = graph[at].operands[0];
        if (const int leaf = leaf_at(at); leaf != none)
          if (const int direction = direction_of(leaves_[leaf], index); direction != none)
            elements_.push({id, direction});
      }
    }
  }

  /// For results: finds those that were put together one element at a time.
  constexpr void find_pieces() {
    const Graph& graph = builder().graph;
    for (Leaf& leaf : leaves_) {
      const int before = elements_.size();
      Bits written = 0;
      int id = leaf.value.id;
      for (; is_small() && graph[id].kind == Kind::update && graph[id].op_id == 0; id = graph[id].operands[0]) {
        const int value = graph[id].operands[1];
        const int direction = graph[value].shape.rank > 0 ? none : direction_of(leaf, graph.map_of(graph[id]).start);
        if (direction == none || (written >> direction & 1U) != 0) break;
        written |= Bits{1} << direction;
        elements_.push({value, direction});
      }
      leaf.is_split = graph[id].kind == Kind::uninitialized;
      if (!leaf.is_split) elements_.shrink(before);
    }
  }

  /// Without their values.
  [[nodiscard]] constexpr Seeds seeded_nodes() const {
    Seeds made{.all = {}, .count = is_small() ? static_cast<int>(sizes()[count_].value) : 0};
    for (const Leaf& leaf : leaves_) {
      if (leaf.is_split) continue;
      made.all.push({leaf.value.id});
      made.positions.push(is_small() && leaf.count == Sizes::one ? static_cast<int>(sizes()[leaf.first].value) : none);
    }
    for (const Element& element : elements_) {
      made.all.push({element.node});
      made.positions.push(element.direction);
    }
    return made;
  }

  /// 1 in the element that `direction` stands for, and 0 in all others. Where that is sure to be all of a node's
  /// elements, it has no seed.
  [[nodiscard]] constexpr Seeds seeds(Size direction) const {
    Seeds made = seeded_nodes();
    const Index known = sizes().value_or(direction, none);
    const Value wanted = builder().value_of(direction);
    const Leaf* leaf = leaves_.begin();
    for (int i = 0; i < made.all.size(); ++i, leaf += leaf == leaves_.end() ? 0 : 1) {
      while (leaf != leaves_.end() && leaf->is_split) ++leaf;
      const Value x{&builder(), made.all[i].node};
      const DType type = computed_type(x.dtype());
      Value& seed = made.all[i].cotangent;
      if (const int position = made.positions[i]; position != none) {
        if (known == position) seed = builder().constant(type, to_bits(1.0), x.shape());
        if (known == none) seed = stretch(cast(wanted == position, type), x.shape(), {});
      } else if (known == none || is_among(*leaf, known)) {
        const Value own = builder().value_of(sizes().subtract(direction, leaf->first));
        seed = cast(reshape(builder().iota({leaf->count}, 0), x.shape()) == own, type);
      }
    }
    if (known == none)
      made.direction = direction;
    else
      made.positions = {};
    return made;
  }

 private:
  /// So that a set of directions fits in a word.
  static constexpr Index most = 63;

  struct Element {
    int node = none, direction = none;
  };

  [[nodiscard]] constexpr Builder& builder() const { return *leaves_[0].value.builder; }
  [[nodiscard]] constexpr Sizes& sizes() const { return builder().graph.sizes; }
  [[nodiscard]] constexpr bool is_small() const { return sizes().value_or(count_, most + 1) <= most; }

  [[nodiscard]] constexpr bool is_among(const Leaf& leaf, Index direction) const {
    const Index own = direction - sizes()[leaf.first].value;
    return own >= 0 && own < sizes()[leaf.count].value;
  }

  [[nodiscard]] constexpr int leaf_at(int id) const {
    for (int i = 0; i < leaves_.size(); ++i)
      if (leaves_[i].value.id == id) return i;
    return none;
  }

  /// `none` unless the index is constant.
  [[nodiscard]] constexpr int direction_of(const Leaf& leaf, const Extents& index) const {
    const Index offset = sizes().value_or(sizes().offset(index, leaf.value.shape()), none);
    return offset < 0 || offset >= sizes()[leaf.count].value ? none
                                                             : static_cast<int>(sizes()[leaf.first].value + offset);
  }

  Vector<Leaf> leaves_;
  Vector<Element> elements_;
  Size count_ = Sizes::zero;
};

}  // namespace weft::detail
