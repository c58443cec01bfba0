// Turns a loop over independent samples into nodes that take them all at once. The loop stays, as dead code.
#pragma once

#include <cstdint>

#include "weft/transform/batch/positions.hpp"
#include "weft/transform/batch/regions.hpp"
#include "weft/transform/batch/serial.hpp"
#include "weft/transform/blocking/blocks.hpp"
#include "weft/transform/scalarise.hpp"

namespace weft::detail {

enum class Batching : std::uint8_t {
  whole,   // every value that varies gets a row for each sample
  blocks,  // a few samples at a time, so that the memory does not grow with their number
};

/// For each node of the loop, from its opener on: whether all that it is needed for is one reduction, whose kernel
/// computes it on the way.
constexpr Vector<bool> find_fused_away(const Graph& graph, const SampleLoop& loop, const Samples& samples) {
  constexpr int in_memory = -2;
  const int count = loop.end - loop.opener;
  Vector<int> reduction(count, none);
  Vector<bool> is_fused(count);
  for (const int row : loop.rows)
    if (row > loop.opener) reduction[row - loop.opener] = in_memory;
  for (int position = samples.live_nodes().size() - 1; position >= 0; --position) {
    const int id = samples.live_nodes()[position];
    const Node& node = graph[id];
    const int own = reduction[id - loop.opener];
    const bool is_in_step = is_in(node.kind, Family::generator | Family::pointwise | Family::mark);
    is_fused[id - loop.opener] =
        own > none && (is_in_step || node.kind == Kind::reduce) && graph[own].region == node.region;
    const int passed = node.kind == Kind::reduce ? id : is_fused[id - loop.opener] ? own : in_memory;
    for (int i = 0; i < node.arity(); ++i) {
      if (node.operands[i] <= loop.opener) continue;
      int& theirs = reduction[node.operands[i] - loop.opener];
      theirs = theirs == none || theirs == passed ? passed : in_memory;
    }
  }
  return is_fused;
}

/// The size of a sample's largest value that may go to memory, among those whose shapes are known before the loop.
constexpr Size largest_sample_bytes(Graph& graph, const SampleLoop& loop, const Samples& samples) {
  const Vector<bool> is_fused = find_fused_away(graph, loop, samples);
  Vector<Size> seen;
  Index most_static = sizeof(double);
  Size largest = none;
  Extents latest;
  for (const int id : samples.live_nodes()) {
    if (!samples.varies(id) || graph[id].kind == Kind::view || is_fused[id - loop.opener] || graph[id].shape == latest)
      continue;
    latest = graph[id].shape;
    const Size bytes =
        graph.sizes.multiply(graph.sizes.product(graph[id].shape), graph.sizes.constant(bytes_of(graph[id].dtype)));
    bool is_new = !graph.sizes.is_constant(bytes) && graph.sizes.is_steady(bytes, loop.opener);
    for (const Size other : seen) is_new = is_new && other != bytes;
    if (graph.sizes.value_or(bytes, 0) > most_static) most_static = graph.sizes[bytes].value;
    if (!is_new) continue;
    seen.push(bytes);
    largest = largest == none ? bytes : graph.sizes.maximum(largest, bytes);
  }
  const Size fixed = graph.sizes.constant(most_static);
  return largest == none ? fixed : graph.sizes.maximum(largest, fixed);
}

/// A block has from `fewest` samples up to 256 times as many.
constexpr Vector<Value> batch_in_blocks(Builder& builder, const SampleLoop& loop, const Samples& samples,
                                        Index fewest) {
  constexpr Index block_bytes = 1 << 20;
  constexpr Index few = 8;  // samples, whose memory is then a small multiple of one's
  Sizes& sizes = builder.graph.sizes;
  const Size count = builder.graph[loop.opener].size();
  const Size last = sizes.subtract(count, Sizes::one);
  auto [rows, blocks] = blocks_of(sizes, last, largest_sample_bytes(builder.graph, loop, samples), block_bytes, fewest);
  blocks = sizes.minimum(sizes.add(blocks, Sizes::one), count);
  if (!samples.can_batch() || sizes.value_or(count, few + 1) <= few || blocks == Sizes::one)
    return Batcher::run(builder, loop, samples, Sizes::zero, count);
  if (sizes.is_constant(blocks)) rows = sizes.constant(sizes[last].value / sizes[blocks].value + 1);

  const BatchAxis axis{count, loop.stacks_last};
  Vector<Value> stacks;
  for (const int row : loop.rows)
    stacks.push(builder.uninitialized(builder.graph[row].dtype, axis.added_to(builder.graph[row].shape)));
  BlockLoop outer(builder, blocks, stacks);
  const auto [first, extent] = outer.overlapping(count, rows);
  const Vector<Value> block = Batcher::run(builder, loop, samples, first, extent);
  for (int i = 0; i < block.size(); ++i) outer.write(i, axis.among(block[i].rank() - 1), first, block[i]);
  return outer.close();
}

/// Each of the loop's rows for all its samples, stacked. The loop's count is not negative.
constexpr Vector<Value> stack_samples(Builder& builder, const SampleLoop& loop, Batching batching) {
  const Samples samples(builder.graph, loop);
  if (batching == Batching::blocks) return batch_in_blocks(builder, loop, samples, 1);
  // A slow sample then holds up only its own block, which is still large enough for threads to share.
  if (samples.wait_for_each_other()) return batch_in_blocks(builder, loop, samples, 16);
  return Batcher::run(builder, loop, samples, Sizes::zero, builder.graph[loop.opener].size());
}

/// The same loop with one node for each element of the small tensors that it cuts and joins. In a batch, each of those
/// becomes a vector, and they all fuse into one kernel.
constexpr SampleLoop with_scalar_samples(Builder& builder, SampleLoop loop) {
  const int begin = builder.graph.nodes.size();
  if (!append_as_scalars(builder, loop.opener, loop.end + 1, loop.rows, 1)) return loop;
  return {begin, builder.graph.nodes.size() - 1, loop.rows, loop.stacks_last};
}

/// Stacks the values that `body(i)` builds, for each size `i` from 0 up to `count`.
template <class Body>
constexpr Vector<Value> for_each_sample(Builder& builder, Size count, Batching batching, const Body& body,
                                        bool stacks_last = false) {
  LoopBuilder loop(builder, count);
  SampleLoop samples{.opener = builder.region, .rows = {}, .stacks_last = stacks_last};
  for (const Value row : body(loop.iteration())) samples.rows.push(row.id);
  loop.close();
  samples.end = builder.graph.nodes.size() - 1;
  return stack_samples(builder, samples, batching);
}

/// `OpInfo::derive` for a rule whose arguments and results have `batch_axes` more leading axes than it knows of.
constexpr void derive_batched(const OpInfo& rule, int batch_axes, const Vector<Value>& cotangents,
                              const Vector<Value>& results, const Vector<Value>& arguments, Vector<Value>& derived) {
  if (batch_axes == 0) return rule.derive(cotangents.begin(), results.begin(), arguments.begin(), derived.begin());
  const Vector<Value> stacks =
      for_each_sample(*results[0].builder, results[0].shape()[0], Batching::whole, [&](Size sample) {
        const auto rows_of = [&](Vector<Value> all) {
          for (Value& x : all) x = view(x, row_of_stack(sample, x.rank() - 1), pick_axes(x.shape(), ~1));
          return all;
        };
        const Vector<Value> g = rows_of(cotangents);
        const Vector<Value> y = rows_of(results);
        derive_batched(rule, batch_axes - 1, g, y, rows_of(arguments), derived);
        Vector<Value> rows;
        for (const Value slope : derived)
          if (slope.id != none) rows.push(slope);
        return rows;
      });
  const Value* stack = stacks.begin();
  for (Value& slope : derived)
    if (slope.id != none) slope = *stack++;
}

}  // namespace weft::detail
