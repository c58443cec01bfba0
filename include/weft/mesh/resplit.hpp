// Builds the nodes with which a device turns one split of a value into another.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/lookup.hpp"
#include "weft/graph/primitives/remainder.hpp"
#include "weft/mesh/collectives.hpp"
#include "weft/transform/split_rules.hpp"

namespace weft::detail {

/// The term that changes no sum, not even that of -0.
constexpr Value no_term(Value like) {
  return like.builder->constant(like.dtype(), is_floating(like.dtype()) ? sign_bit : 0, like.shape());
}

/// Each `note` is the setting of the collective that is made.
class Resplitter {
 public:
  /// Adds two parameters: the device's position along the axis, and its `Link`.
  Resplitter(Builder& builder, Index devices)
      : builder_(builder),
        devices_(devices),
        count_(sizes().constant(devices)),
        position_(builder.parameter(DType::i64, {})),
        link_(builder.parameter(DType::u64, {})) {}

  /// The shape of one device's share.
  [[nodiscard]] Extents share_of(const Extents& whole, const Split& split) const {
    if (split.state != Split::cut) return whole;
    return with_extent(whole, split.axis, sizes().divide(whole[split.axis], devices_));
  }

  /// The device's share of a whole value.
  [[nodiscard]] Value take(Value x, const Split& split) const {
    if (split.state == Split::whole) return x;
    if (split.state == Split::partial) return where(position_ == 0, x, no_term(x));
    const Extents share = share_of(x.shape(), split);
    if (const Size run = sizes().constant(split.stride); share[split.axis] == run)
      return part_along(x, split.axis, sizes().multiply(size_of(position_), run), run);
    const auto [iterations, run] = runs_in(share, split);
    return reshaped(part_along(reshaped(x, {iterations, count_, run}), 1, size_of(position_), Sizes::one), share);
  }

  [[nodiscard]] Value all_gather(Value x, const Split& split, Bits note) const {
    const Extents share = x.shape();
    const auto [iterations, run] = runs_in(share, split);
    const Value stacked = routine<AllGather>(x.dtype(), times_devices(share, 0), note, x, link_);
    return reshaped(swap_leading(stacked, count_, iterations, run), times_devices(share, split.axis));
  }

  /// The sum of the devices' terms, whole or cut.
  [[nodiscard]] Value sum(Value term, const Split& split, Bits note) const {
    const Value x = term.dtype() == DType::boolean ? cast(term, DType::u8) : widen(term);
    if (split.state == Split::whole)
      return cast(routine<AllReduce>(x.dtype(), x.shape(), note, x, link_), term.dtype());
    const Extents share = share_of(x.shape(), split);
    const auto [iterations, run] = runs_in(share, split);
    const Value stacked = reshaped(swap_leading(x, iterations, count_, run), times_devices(share, 0));
    return cast(routine<ReduceScatter>(x.dtype(), share, note, stacked, link_), term.dtype());
  }

  /// Finishes a reduction that is no sum. The graph's own op combines the devices' results, so NaN still propagates.
  [[nodiscard]] Value combine(Value own, const Node& reduction, Bits note) const {
    return reduce(all_gather(with_unit_axis(own, 0), {Split::cut, 0, 1}, note), 1, *reduction.op, reduction.identity());
  }

  /// The device's share of an iota along the axis that is cut.
  [[nodiscard]] Value positions(const Extents& share, const Split& split) const {
    const Extents runs{sizes().divide(share[split.axis], split.stride), sizes().constant(split.stride)};
    const Value line = runs[0] == Sizes::one
                           ? builder_.iota({runs[1]}, 0) + position_ * split.stride
                           : (builder_.iota(runs, 0) * devices_ + position_) * split.stride + builder_.iota(runs, 1);
    const Value flat = reshaped(line, {share[split.axis]});
    return share.rank == 1 ? flat : insert_axes(flat, ~(1 << split.axis), share);
  }

  /// Indices along a cut axis of `extent`, as indices into the device's share, or -1 where another device has them.
  /// Looking them up checks their range, and resolves those from the end, as the unsharded node would.
  [[nodiscard]] Value own_indices(Value indices, Size extent, const Split& split) const {
    const Value all = builder_.iota({extent}, 0);
    const Value run = all / split.stride;
    const Value own = run / devices_ * split.stride + call<prim::Mod>(all, split.stride);
    IndexMap map = IndexMap::into(1);
    while (map.axis.rank < indices.rank()) map.repeat();
    return gather(where(call<prim::Mod>(run, devices_) == position_, own, -1), map, 0, indices);
  }

 private:
  [[nodiscard]] Sizes& sizes() const { return builder_.graph.sizes; }

  [[nodiscard]] Extents times_devices(const Extents& shape, int axis) const {
    return with_extent(shape, axis, sizes().multiply(shape[axis], count_));
  }

  /// How many unbroken runs of the whole a share is made of, and the elements in each.
  [[nodiscard]] std::pair<Size, Size> runs_in(const Extents& share, const Split& split) const {
    const Size iterations = sizes().divide(share[split.axis], split.stride);
    return {sizes().multiply(sizes().product(leading_axes(share, split.axis)), iterations),
            sizes().product(splice_axes(share, 0, split.axis + 1, {sizes().constant(split.stride)}))};
  }

  /// The number of elements is the same by construction, so this needs no guard.
  [[nodiscard]] Value reshaped(Value x, const Extents& shape) const {
    Node node = over(Kind::reshape, x);
    node.shape = shape;
    return x.shape() == shape ? x : builder_.add(node);
  }

  /// The elements of `x` as [first, second, rest], in the order [second, first, rest].
  [[nodiscard]] Value swap_leading(Value x, Size first, Size second, Size rest) const {
    return first == Sizes::one || second == Sizes::one ? x : permute(reshaped(x, {first, second, rest}), {1, 0, 2});
  }

  Builder& builder_;
  Index devices_;
  Size count_;
  Value position_, link_;
};

}  // namespace weft::detail
