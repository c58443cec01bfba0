// Writes a loop as HLO's `while`, and a pair of branches as its `conditional`.
#pragma once

#include <string>

#include "weft/print/hlo/scope.hpp"

namespace weft::detail::hlo {

/// Decides how a graph's nodes become instructions.
class Writer {
 public:
  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  virtual ~Writer() = default;

  /// Writes what lies in `region`, or outside every region for `none`, and binds the nodes that others use.
  virtual void write(Scope& out, int region) const = 0;
};

inline Vector<int> results_of(const Graph& graph, int end) {
  Vector<int> results;
  for (int id = end; id < graph.nodes.size(); ++id)
    if (graph[id].kind == Kind::result && graph[id].operands[0] == end) results.push(id);
  return results;
}

/// The state is the iteration, the carries, and then the outer values that the loop uses, which pass through unchanged.
inline int write_loop(Scope& out, int opener, const Writer& writer) {
  const Graph& graph = out.graph();
  const int end = graph.end_of(opener);
  const Size iterations = graph[opener].size();
  if (out.fixed(iterations).value_or(1) <= 0) {
    // The body of a loop that never runs may slice what is empty.
    for (const int id : results_of(graph, end)) out.bind(id, out.value(graph[graph[id].operands[1]].operands[0]));
    return end;
  }

  Scope body(out, Scope::as_tuple);
  body.bind(opener, body.take(out.integer(0)));
  for (int id = opener + 1; graph[id].kind == Kind::carry; ++id)
    body.bind(id, body.take(out.value(graph[id].operands[0])));
  Vector<Array> next(body.inputs().size());
  const int limit = next.size();
  if (!out.fixed(iterations)) body.take(out.size(iterations));
  writer.write(body, opener);
  for (int id = end - 1; graph[id].kind == Kind::next; --id)
    next[graph[id].operands[0] - opener] = body.value(graph[id].operands[1]);
  next[0] = body.binary("add", body.value(opener), body.integer(1));
  const Vector<Array>& state = body.inputs();
  const auto read = [&](Computation& from, const std::string& tuple, int position) {
    return from.element(tuple, position, state[position].dtype, state[position].dims);
  };
  while (next.size() < state.size()) next.push(read(body, body.state(), next.size()));
  const std::string type = tuple_type(state);
  body.declare_state(type);

  Computation test(out.module());
  test.declare_state(type);
  const Array iteration = read(test, test.state(), 0);
  const auto count = out.fixed(iterations);
  Array go_on = test.compare(iteration, "LT", count ? test.integer(*count) : read(test, test.state(), limit));
  if (const int carry = graph[end].operands[1]; carry != none)
    go_on = test.binary("and", go_on, read(test, test.state(), carry - opener));

  const std::string number = std::to_string(opener);
  std::string attributes = ", condition=" + test.finish("%condition." + number, go_on.name);
  attributes += ", body=" + body.finish("%body." + number, body.tuple(next));
  const std::string loop = out.instruction(type, "while", out.tuple(state), attributes);
  for (const int id : results_of(graph, end)) out.bind(id, read(out, loop, graph[id].operands[1] - opener));
  return end;
}

inline int write_branches(Scope& out, int first, const Writer& writer) {
  const Graph& graph = out.graph();
  const int openers[]{first, graph.end_of(first) + 1};
  const int end = graph.end_of(openers[1]);
  const Vector<int> results = results_of(graph, end);
  const auto yielded = [&](int result, int side) { return graph[graph[result].operands[1 + side]].operands[0]; };
  if (const auto condition = out.fixed(graph[first].size())) {
    // The other branch may make no sense for these shapes.
    const int side = *condition != 0 ? 0 : 1;
    writer.write(out, openers[side]);
    for (const int id : results) out.bind(id, out.value(yielded(id, side)));
    return end;
  }

  Vector<Array> types;
  for (const int id : results) types.push({"", graph[id].dtype, out.dims(graph[id])});
  const Array condition = out.size(graph[first].size());
  std::string operands = out.compare(condition, "NE", out.integer(0)).name;
  std::string attributes;
  for (int side = 0; side < 2; ++side) {
    Scope branch(out, Scope::as_tuple);
    writer.write(branch, openers[side]);
    Vector<Array> values;
    for (const int id : results) values.push(branch.value(yielded(id, side)));
    branch.declare_state(tuple_type(branch.inputs()));
    list_item(operands, out.tuple(branch.inputs()));
    attributes += side == 0 ? ", true_computation=" : ", false_computation=";
    attributes += branch.finish("%branch." + std::to_string(openers[side]), branch.tuple(values));
  }
  const std::string choice = out.instruction(tuple_type(types), "conditional", operands, attributes);
  for (int i = 0; i < results.size(); ++i) out.bind(results[i], out.element(choice, i, types[i].dtype, types[i].dims));
  return end;
}

/// Writes the loop or the pair of branches that starts at `opener`, binds its results, and returns its last `end`.
inline int write_region(Scope& out, int opener, const Writer& writer) {
  return out.graph()[opener].kind == Kind::loop ? write_loop(out, opener, writer) : write_branches(out, opener, writer);
}

}  // namespace weft::detail::hlo
