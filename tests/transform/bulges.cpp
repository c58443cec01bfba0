// Random programs with attention in them mean the same when they run in blocks.
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "support/plan_interpreter.hpp"
#include "support/random_graph.hpp"
#include "support/seeds.hpp"
#include "support/test.hpp"
#include "weft/graph/build/untyped/attention.hpp"
#include "weft/graph/build/untyped/matmul.hpp"
#include "weft/graph/build/untyped/normalization.hpp"
#include "weft/graph/text.hpp"
#include "weft/plan/pipeline.hpp"
#include "weft/transform/blocking/block_bulges.hpp"
#include "weft/transform/differentiate.hpp"

namespace weft::detail {
namespace {

class RandomAttention : RandomValues {
 public:
  explicit RandomAttention(std::uint32_t seed) : RandomValues(seed) {}

  RandomCase make() && {
    if (chance(40)) batch_.push_back(extent(one_of({1, 2, 2, 0}), 60));
    const Index key_heads = one_of({1, 2});
    const Size heads = extent(key_heads * one_of({1, 1, 2, 3}), 15);
    const Size keys = extent(one_of({1, 5, 19, 36}), 100);
    const Size queries = chance(50) ? keys : extent(one_of({0, 1, 7, 22}), 100);
    const Extents pairs = batched({keys, extent(key_heads, 15), number(2)});
    Vector<Value> inputs;
    for (const Extents& shape : {batched({queries, heads, number(2)}), pairs, pairs, Extents{heads, queries, keys}})
      inputs.push(argument(DType::f64, shape));
    const Value mask = argument(DType::boolean, batched({Sizes::one, chance(50) ? queries : Sizes::one, keys}));

    Value y = attend(inputs[0], inputs[1], inputs[2], inputs[3], mask);
    if (chance(20)) y = attend(y + inputs[0], inputs[2], inputs[1], inputs[3], mask);
    if (chance(20)) y = y + attend(y, y, inputs[0], {}, {});
    builder_.output(y);
    if (chance(50)) {
      Value g = chance(50) ? constant_like(y, 0.5) : y * reduce_sum(y, all_axes(y.rank())) / 100;
      if (chance(30)) g = where(inputs[0] > 0, g, 0);
      for (const Value slope : Pullback(builder_, inputs)(y, g))
        if (slope.rank() == y.rank() || chance(30)) builder_.output(slope);
    }
    case_.graph = std::move(builder_.graph);
    case_.slots = slots_;
    return std::move(case_);
  }

 private:
  Size extent(Index value, int percent_dyn) {
    return chance(percent_dyn) ? expect(sizes().input(), value) : number(value);
  }
  [[nodiscard]] Extents batched(const Extents& shape) const { return splice_axes(shape, 0, 0, batch_); }

  Value argument(DType type, const Extents& shape) {
    PlainArray& given =
        case_.arguments.emplace_back(PlainArray::filled(type, sizes().evaluate(shape, slots_.data()), 0));
    for (Bits& bits : given.elements) bits = type == DType::f64 ? to_bits(below(200) / 100.0 - 1) : to_bits(chance(80));
    return builder_.parameter_of(type, shape);
  }

  Value attend(Value q, Value k, Value v, Value bias, Value mask) {
    const int at = batch_.rank;
    if (q.shape()[at + 1] == k.shape()[at + 1] && chance(60))
      return move_axis(plainly(move_axis(q, at, at + 1), move_axis(k, at, at + 1), move_axis(v, at, at + 1)), at,
                       at + 1);
    Vector<Argument> operands;
    for (const Value x : {q, k, v}) operands.push(x);
    if (bias.id != none && chance(25)) operands.push(bias);
    if (mask.id != none && chance(35)) operands.push(mask);
    return untyped::attention(operands, {.causal = chance(60)});
  }

  Value plainly(Value q, Value k, Value v) {
    const int last = q.rank() - 1;
    Value scores = untyped::matmul(q * 0.5, transpose_matrices(k));
    const Value row = builder_.iota(scores.shape(), last - 1) + one_of({-20, 0, 3});
    const Value column = builder_.iota(scores.shape(), last);
    const Value sides[]{column <= row, (column < row), (row > column), row <= column, column >= row};
    const Value side = sides[below(5)];
    if (chance(40)) scores = where(side, scores, -1e30);
    const Value weights = untyped::softmax(scores, {chance(85) ? last : last - 1});
    if (chance(10)) builder_.output(weights);
    if (chance(20)) builder_.output(reduce_sum(weights * scores, 1 + below(all_axes(last + 1))));
    if (chance(50)) return untyped::matmul(weights, v);
    const Value zeros = constant_like(weights, 0);
    return dot(chance(50) ? where(side, weights, zeros) : where(side, zeros, weights), v, 0);
  }

  RandomCase case_;
  Extents batch_;
};

/// Whether the columns of a product differ from block to block.
bool leaves_out_columns(const Graph& graph) {
  for (const Node& node : graph.nodes)
    if (node.kind == Kind::dot && graph.sizes[node.shape[node.shape.rank - 1]].late) return true;
  return false;
}

bool are_close(const std::vector<PlainArray>& got, const std::vector<PlainArray>& wanted) {
  for (std::size_t output = 0; output < wanted.size(); ++output) {
    if (got.at(output).dims != wanted[output].dims) return false;
    for (std::size_t i = 0; i < wanted[output].elements.size(); ++i) {
      const auto expected = from_bits<double>(wanted[output].elements[i]);
      const double error = std::abs(from_bits<double>(got[output].elements[i]) - expected);
      if (std::isnan(error) || error > 1e-11 * (1 + std::abs(expected))) return false;
    }
  }
  return true;
}

TEST_CASE("attention and its gradient agree with the reference when they run in blocks") {
  const OpTable ops = RandomCase::ops().with<prim::Exp, prim::Rsqrt, prim::LogicalAnd>();
  const std::uint32_t seeds = test::seed_count(40);
  std::uint32_t blocked = 0;
  std::uint32_t narrowed = 0;
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    const RandomCase given = RandomAttention(seed).make();
    const Graph rewritten = BulgeBlocker(simplify(given.graph), {30, 1, Index{seed % 3} * 4 + 2, 640}).run();
    INFO("seed " << seed);
    verify(rewritten);
    const Graph graph = simplify(rewritten, {.keeps_products = true});
    std::vector<Index> slots = given.slots;
    slots.resize(static_cast<std::size_t>(graph.sizes.slots));
    const std::vector<PlainArray> wanted = evaluate_reference(given.graph, ops, given.arguments, slots);
    if (!are_close(PlanInterpreter(make_plan(graph, {}), ops, given.arguments, slots).run(), wanted))
      FAIL(graph_text(graph));
    blocked += std::ranges::count(graph.nodes, Kind::loop, &Node::kind) > 0 ? 1U : 0U;
    narrowed += leaves_out_columns(graph) ? 1U : 0U;
  }
  CHECK(blocked > seeds * 3 / 4);
  CHECK(narrowed > seeds / 4);
}

}  // namespace
}  // namespace weft::detail
