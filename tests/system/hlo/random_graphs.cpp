// Exports random graphs, whose arithmetic is exact, so XLA must give the reference evaluator's very numbers.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>

#include "support/random_graph.hpp"
#include "system/hlo/graph_cases.hpp"

using namespace weft::detail;

namespace {

struct Negation {
  static constexpr const char* name = "negation";
  static constexpr const char* hlo = "negate($0)";
  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    const T* const from = static_cast<const T*>(call.operands[0].data);
    std::transform(from, from + hlo::count_of(call.result.dims), static_cast<T*>(call.result.data), [](T x) {
      return std::is_integral_v<T> ? from_bits<T>(0 - to_bits(x)) : from_bits<T>(to_bits(x) ^ sign_bit);
    });
  }
};

/// Gives the generator's own ops a spelling, and makes the memory behind a strided argument an ordinary argument.
void make_exportable(RandomCase& random) {
  Graph& graph = random.graph;
  for (int id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    if (node.op_id == op_id<Reversal> || node.op_id == op_id<Mirror>) node = with_op(node, op_info<Negation, 1>);
    if (node.kind == Kind::part) node.kind = Kind::reshape;
    if (node.op_id == op_id<CostlyNegative>) {
      static OpInfo spelled = *node.op;
      spelled.hlo = spelled.hlo_integer = prim::Negative::hlo;
      node.op = &spelled;
    }
    if (node.kind == Kind::parameter && node.shape == Extents{graph.sizes.constant(weft::dyn)}) {
      PlainArray& memory = random.arguments[static_cast<std::size_t>(node.attribute)];
      node.shape[0] = graph.sizes.constant(memory.dims[0]);
      graph.maps[graph[id + 1].attribute].start[0] = graph.sizes.constant(std::exchange(memory.origin, 0));
    }
  }
}

}  // namespace

int main(int count, char** words) {
  if (count != 2 && count != 4) {
    std::cerr << "usage: random_graphs FOLDER [FIRST_SEED CASES]\n";
    return 2;
  }
  const OpTable ops = RandomCase::ops().with<Negation>();
  auto seed = static_cast<std::uint32_t>(count == 4 ? std::stoi(words[2]) : 0);
  for (int wanted = count == 4 ? std::stoi(words[3]) : 60; wanted > 0; ++seed) {
    RandomCase random = random_case(seed);
    if (random.must_fail) continue;
    make_exportable(random);
    try {
      weft::test::write_graph({std::string(words[1]) + "/random_" + std::to_string(seed), 0, 0}, random.graph, ops,
                              random.arguments, random.slots);
      --wanted;
    } catch (const weft::Error& error) {
      // Both branches of a choice that data make must have sound shapes.
      const std::string_view message = error.what();
      if (!message.ends_with("depends on data") && !message.starts_with("untaken")) throw;
    }
  }
}
