// Whether a random graph means the same as traced, as simplified and as planned.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "support/plan_interpreter.hpp"
#include "support/random_graph.hpp"
#include "weft/graph/text.hpp"
#include "weft/plan/pipeline.hpp"
#include "weft/transform/blocking/block_loops.hpp"
#include "weft/transform/blocking/share_matrix.hpp"
#include "weft/transform/blocking/skew_loops.hpp"
#include "weft/transform/peel.hpp"
#include "weft/transform/scalarise.hpp"
#include "weft/transform/trim_fills.hpp"
#include "weft/transform/unroll.hpp"

namespace weft::detail {

/// Raises an error at the first element that differs. The sign of a zero is left to the order of a reduction.
inline void expect_same(const std::vector<PlainArray>& got, const std::vector<PlainArray>& wanted) {
  for (std::size_t output = 0; output < wanted.size(); ++output) {
    const PlainArray& a = got.at(output);
    const PlainArray& b = wanted[output];
    const std::string name = "output " + std::to_string(output);
    if (a.dtype != b.dtype || a.dims != b.dims) fail(name + " has the wrong type or shape");
    for (std::size_t i = 0; i < b.elements.size(); ++i)
      if (is_floating(a.dtype) ? from_bits<double>(a.elements[i]) != from_bits<double>(b.elements[i])
                               : a.elements[i] != b.elements[i])
        fail(name + ", element " + std::to_string(i) + " is " + bits_text(a.dtype, a.elements[i]) + ", not " +
             bits_text(b.dtype, b.elements[i]));
  }
}

/// After the passes that only the unrolled engine runs.
inline Graph rewritten(Graph graph) {
  // Small arrays are to have several blocks.
  const auto block = +[](const Graph& x, int /*most_nodes*/) { return block_chains(x, {4, 2, 16, 16, 2}); };
  for (const auto pass : {unroll, scalarise, block, skew_loops, share_matrix, peel, trim_fills}) {
    graph = pass(graph, 2000);
    verify(graph);
    graph = simplify(graph, {.keeps_products = true});
  }
  return graph;
}

/// Empty if all stages agree. Otherwise names the first that does not, and how.
inline std::string disagreement(const RandomCase& given) {
  std::string stage = "traced";
  std::vector<PlainArray> wanted;
  const auto outcome = [&](const auto& run) {
    try {
      const std::vector<PlainArray> outputs = run();
      insist(!given.must_fail, "the planted check did not fail");
      if (wanted.empty()) wanted = outputs;
      expect_same(outputs, wanted);
    } catch (const Error& error) {
      if (!given.must_fail || !std::string(error.what()).starts_with("planted")) throw;
    }
  };
  const OpTable& ops = RandomCase::ops();
  try {
    outcome([&] { return evaluate_reference(given.graph, ops, given.arguments, given.slots); });
    stage = "simplified";
    const Graph simplified = simplify(given.graph);
    outcome([&] { return evaluate_reference(simplified, ops, given.arguments, given.slots); });
    stage = "rewritten";
    const Graph changed = rewritten(simplified);
    std::vector<Index> slots = given.slots;
    slots.resize(static_cast<std::size_t>(changed.sizes.slots), 1);
    outcome([&] { return evaluate_reference(changed, ops, given.arguments, slots); });
    stage = "rewritten and planned";
    if (changed.nodes.size() != simplified.nodes.size())
      outcome([&] { return PlanInterpreter(make_plan(changed, given.target), ops, given.arguments, slots).run(true); });
    stage = "planned";
    const Plan plan = make_plan(simplified, given.target);
    PlanInterpreter in_place(plan, ops, given.arguments, given.slots);
    outcome([&] { return PlanInterpreter(plan, ops, given.arguments, given.slots).run(); });
    stage = "in place";
    outcome([&] { return in_place.run(true); });
  } catch (const Error& error) {
    return stage + ": " + error.what();
  }
  return {};
}

}  // namespace weft::detail
