// The verifier names the rule that a damaged graph breaks, and the printer shows a sound one.
#include "weft/graph/verify.hpp"

#include <cstdint>
#include <random>
#include <string>

#include "support/test.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/text.hpp"

namespace weft::detail {
namespace {

constexpr Graph sample() {
  Builder b;
  Sizes& sizes = b.graph.sizes;
  const Value x = b.parameter(DType::f32, {dyn, 5});
  IndexMap map = IndexMap::into(2);
  map.walk(1);
  map.walk(0);
  map.start[1] = sizes.constant(2);
  const Value part = view(x, map, {sizes.constant(3), x.shape()[0]});
  const Value corner = reduce_sum(dot(part, x), 0b10);
  LoopBuilder loop(b, x.shape()[0]);
  const Value state = loop.carry(corner);
  b.value_of(loop.iteration());
  loop.next(state, state * state);
  loop.close();
  const Value power = loop.result(state);
  BranchBuilder branch(b, sizes.less(Sizes::one, x.shape()[0]));
  const Value first = branch.yield(power);
  branch.otherwise();
  const Value second = branch.yield(constant_like(corner, 0.5));
  branch.close();
  const Value chosen = branch.result(first, second);
  map = IndexMap::identity(1);
  map.start[0] = sizes.constant(2);
  map.step[0] = sizes.constant(-1);
  b.output(view(chosen, map, chosen.shape()));
  return b.graph;
}

static_assert((verify(sample()), true));

TEST_CASE("a graph prints in index notation") {
  CHECK("\n" + graph_text(sample()) == R"(
%0: float32[n0, 5] = argument 0
%1: float32[3, n0] = %0[i1, i0 + 2]
%2: float32[3, 5] = dot(%1, %0)
%3: float32[3] = reduce(%2) by add over axes [1]
%4 = loop n0 times
  %5: float32[3] = carry(%3)
  %6: int64[] = size %4
  %7: float32[3] = multiply(%5, %5)
  next %5 = %7
end
%10: float32[3] = result(%5)
branch if (1 < n0)
  %12: float32[3] = yield(%10)
end
branch if -(1 < n0) + 1
  %15: float32[3] = 0.5
  %16: float32[3] = yield(%15)
end
%18: float32[3] = result(%12, %16)
%19: float32[3] = %18[-i0 + 2]
output 0 = %19
)");
}

TEST_CASE("the verifier names the node and the rule") {
  struct Damage {
    void (*apply)(Graph&);
    const char* message;
  };
  const Damage damages[]{
      {[](Graph& g) { g.nodes[1].kind = Kind{99}; }, "node 1: unknown kind"},
      {[](Graph& g) { g.nodes[1].shape.rank = 9; }, "node 1: the rank is out of range"},
      {[](Graph& g) { g.nodes[0].attribute = 1; }, "node 0: its argument number"},
      {[](Graph& g) { g.nodes[0].shape[0] = 1000; }, "node 0: a size is out of range"},
      {[](Graph& g) { g.nodes[2].operands[0] = 3; }, "node 2: its operands must come before it"},
      {[](Graph& g) { g.nodes[2].operands[1] = none; }, "node 2: wrong number of operands"},
      {[](Graph& g) { g.nodes[2].operands[1] = 1; }, "node 2: the extents to sum over differ"},
      {[](Graph& g) { g.nodes[3].attribute = 4; }, "node 3: its axes are out of range"},
      {[](Graph& g) { g.nodes[7].dtype = DType::f64; }, "node 7: its op does not give that type"},
      {[](Graph& g) { g.nodes[7].operands[1] = 2; }, "node 7: its operands must have its shape"},
      {[](Graph& g) { g.nodes[7].op_id = 0; }, "node 7: it needs an op"},
      {[](Graph& g) { g.nodes[7].region = none; }, "node 7: it must lie in the innermost open region"},
      {[](Graph& g) { g.nodes[8] = g.nodes[7]; }, "node 5: a carry needs a next"},
      {[](Graph& g) { g.nodes[9].operands[1] = 5; }, "node 9: its condition must be a rank-0 bool"},
      {[](Graph& g) { g.nodes[12].operands[0] = 7; }, "node 12: an operand lies in a region that has ended"},
      {[](Graph& g) { g.nodes[11].attribute = g[6].attribute; }, "node 11: a size is used outside the loop"},
      {[](Graph& g) { g.nodes[4].attribute = g[6].attribute; }, "node 4: a size is measured from a later node"},
      {[](Graph& g) { g.nodes[14].kind = Kind::loop; }, "node 14: a branch must be followed by its alternative"},
      {[](Graph& g) { g.nodes[14].attribute = g[11].attribute; }, "node 14: its condition must be 1 minus the first"},
      {[](Graph& g) { g.nodes[15].bits = to_bits(0.1); }, "node 15: its number is no value of its type"},
      {[](Graph& g) { g.nodes[18].operands[1] = 16; }, "node 18: it must name the second end, and a yield of each"},
      {[](Graph& g) { g.nodes[19].attribute = 2; }, "node 19: its map is out of range"},
      {[](Graph& g) { g.maps[0].axis[0] = 2; }, "node 1: its map walks an axis that is out of range"},
      {[](Graph& g) { g.maps[1].start[0] = Sizes::one; }, "node 19: its window leaves the array"},
      {[](Graph& g) { g.nodes.shrink(8); }, "node 4: its region has no end"},
      {[](Graph& g) { g.outputs = 2; }, "output 1: no node provides it"},
      {[](Graph& g) { g.sizes.slots = 0; }, "size 2: its slot is out of range"},
      {[](Graph& g) { g.sizes.exprs[g[11].attribute].right = 1000; }, "its operands must come before it"},
  };
  for (const Damage& damage : damages) {
    Graph graph = sample();
    damage.apply(graph);
    CHECK_ERROR(verify(graph), "verify: ", damage.message);
  }
}

// A stray read shows here only under AddressSanitizer.
TEST_CASE("the verifier refuses or accepts any damage, and never crashes") {
  std::mt19937 random(1);
  const auto below = [&](int count) { return static_cast<int>(random() % static_cast<std::uint32_t>(count)); };
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    Graph graph = sample();
    for (int count = 1 + below(3); count > 0; --count) {
      Node& node = graph.nodes[below(graph.nodes.size())];
      SizeExpr& size = graph.sizes.exprs[below(graph.sizes.exprs.size())];
      IndexMap& map = graph.maps[below(2)];
      int* const fields[]{&node.operands[below(4)],
                          &node.attribute,
                          &node.region,
                          &node.shape.rank,
                          &node.shape[0],
                          &size.left,
                          &size.right,
                          &size.node,
                          &map.axis[0],
                          &map.step.rank,
                          &map.start[0]};
      if (below(5) == 0) node.kind = static_cast<Kind>(below(30));
      *fields[below(11)] = below(10) == 0 ? 1 << 30 : below(26) - 3;
    }
    try {
      verify(graph);
      static_cast<void>(graph_text(graph));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 2500);
}

}  // namespace
}  // namespace weft::detail
