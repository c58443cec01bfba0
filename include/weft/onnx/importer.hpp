// Walks a model's graphs and functions, and has each node's operator build it.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "weft/onnx/call.hpp"

namespace weft::detail::onnx {

/// Null unless the node's operator can be built in its opset.
inline const Operators::value_type* operator_for(const Operators& operators, const NodeProto& node, Index opset) {
  const auto found = node.domain.empty() ? operators.find(node.type) : operators.end();
  return found != operators.end() && opset >= found->second.since && opset <= newest_opset ? &*found : nullptr;
}

inline Index opset_of(const NodeProto& node, const Opsets& opsets) {
  const auto found = opsets.find(node.domain);
  return found == opsets.end() ? 0 : found->second;
}

/// Raises one error that lists every operator that the model uses and `operators` lacks.
inline void expect_supported(const ModelProto& model, const Operators& operators) {
  std::set<std::string> missing;
  std::set<const FunctionProto*> seen;
  std::vector<std::pair<const GraphProto*, const Opsets*>> waiting{{&model.graph, &model.opsets}};
  while (!waiting.empty()) {
    const auto [graph, opsets] = waiting.back();
    waiting.pop_back();
    for (const NodeProto& node : graph->nodes) {
      for (const Attribute& attribute : node.attributes)
        if (attribute.graph != nullptr) waiting.emplace_back(attribute.graph.get(), opsets);
      const Index opset = opset_of(node, *opsets);
      if (const FunctionProto* const function = model.function_of(node)) {
        if (seen.insert(function).second) waiting.emplace_back(&function->body, &function->opsets);
      } else if (operator_for(operators, node, opset) == nullptr) {
        missing.insert(node.domain + (node.domain.empty() ? "" : ".") + node.type + " (opset " + std::to_string(opset) +
                       ")");
      }
    }
  }
  if (missing.empty()) return;
  std::string message = "these operators are not supported: ";
  for (const char* separator = ""; const std::string& name : missing) message += std::exchange(separator, ", ") + name;
  if (opset_of({}, model.opsets) > newest_opset)
    message += ". The newest opset that this weft knows is " + std::to_string(newest_opset);
  std::ranges::replace(message, '\0', '?');
  fail(message);
}

class Importer {
 public:
  using Named = std::vector<std::pair<std::string_view, Value>>;

  Importer(const ModelProto& model, const Operators& operators, Translation& builder)
      : model_(model), operators_(operators), builder_(builder) {}

  /// The model's outputs, given its inputs and whichever initializers are to be replaced.
  Values run(const Named& given) {
    Frame frame{.opsets = &model_.opsets};
    frame.names.insert(given.begin(), given.end());
    Values outputs = build(model_.graph, frame);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      if (outputs[i].id == none || builder_.sequences.contains(outputs[i].id))
        fail("the output " + in_quotes(model_.graph.outputs[i].name) + " is no tensor, which is not supported");
    return outputs;
  }

 private:
  using Attributes = decltype(Call::attributes);

  /// The names of one graph, or of one call of a function.
  struct Frame {
    const Frame* outer = nullptr;
    const Opsets* opsets = nullptr;
    const Attributes* arguments = nullptr;  // of the function
    std::unordered_map<std::string_view, Value> names{};

    [[nodiscard]] Value operator[](std::string_view name) const {
      if (name.empty()) return {};
      for (const Frame* frame = this; frame != nullptr; frame = frame->outer)
        if (const auto found = frame->names.find(name); found != frame->names.end()) return found->second;
      fail("nothing before it gives the value " + in_quotes(name));
    }
  };

  void count_work(std::size_t nodes) {
    work_ += nodes;
    if (work_ > most_nodes)
      fail_at_limit("with its calls written out, it has more nodes than the limit of ", most_nodes);
    if (builder_.graph.nodes.size() > most_built_nodes)
      fail_at_limit("it needs more of weft's nodes than the limit of ", most_built_nodes);
  }

  Values build(const GraphProto& graph, Frame& frame) {
    if (++depth_ > deepest_nesting + 1)
      fail_at_limit("its graphs and functions nest deeper than the limit of ", deepest_nesting);
    count_work(graph.initializers.size() + (graph.inputs.size() + graph.outputs.size()) / 16);
    for (const StoredTensor& x : graph.initializers)
      if (!frame.names.contains(x.name))
        frame.names[x.name] = within("the initializer", x.name, [&] { return builder_.tensor(x); });
    for (const NodeProto& node : graph.nodes) {
      count_work(1 + (node.inputs.size() + node.outputs.size() + node.attributes.size()) / 16);
      const std::string& label = node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
      within(node.type, label, [&] { build(node, frame); });
    }
    Values outputs;
    for (const ValueInfo& output : graph.outputs)
      outputs.push_back(within("an output", [&] { return frame[output.name]; }));
    --depth_;
    return outputs;
  }

  void build(const NodeProto& node, Frame& frame) {
    Values inputs;
    for (const std::string& name : node.inputs) inputs.push_back(frame[name]);
    const FunctionProto* const function = model_.function_of(node);
    const Values results = function != nullptr ? call(*function, inputs, attributes_of(node, frame))
                                               : apply(node, std::move(inputs), frame);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      if (i >= results.size() || results[i].id == none) fail("output " + std::to_string(i) + " is not supported");
      frame.names[node.outputs[i]] = results[i];
    }
  }

  static Attributes attributes_of(const NodeProto& node, const Frame& frame) {
    Attributes all;
    for (const Attribute& attribute : node.attributes) {
      if (attribute.reference.empty()) {
        all.emplace_back(attribute.name, &attribute);
      } else if (frame.arguments != nullptr) {
        const auto found = std::ranges::find(*frame.arguments, attribute.reference, &Attributes::value_type::first);
        if (found == frame.arguments->end()) continue;
        if (found->second->graph != nullptr) fail("a graph as a function's attribute is not supported");
        all.emplace_back(attribute.name, found->second);
      }
    }
    return all;
  }

  Values call(const FunctionProto& function, const Values& inputs, Attributes arguments) {
    for (const Attribute& attribute : function.defaults) arguments.emplace_back(attribute.name, &attribute);
    Frame frame{.opsets = &function.opsets, .arguments = &arguments};
    for (std::size_t i = 0; i < function.body.inputs.size(); ++i)
      frame.names[function.body.inputs[i].name] = i < inputs.size() ? inputs[i] : Value{};
    return build(function.body, frame);
  }

  Values apply(const NodeProto& node, Values inputs, const Frame& frame) {
    const Index opset = opset_of(node, *frame.opsets);
    const Operators::value_type* const found = operator_for(operators_, node, opset);
    if (found == nullptr) fail("it is not supported");
    const auto is_sequence = [&](Value x) { return builder_.sequences.contains(x.id); };
    if (!found->second.takes_sequences && std::ranges::any_of(inputs, is_sequence))
      fail("a sequence as its input is not supported");
    const auto build_graph = [&](const GraphProto& graph, const Values& given) {
      if (given.size() != graph.inputs.size()) fail("its graph has the wrong number of inputs");
      Frame inner{&frame, frame.opsets, frame.arguments};
      for (std::size_t i = 0; i < given.size(); ++i) inner.names[graph.inputs[i].name] = given[i];
      Values outputs = build(graph, inner);
      if (std::ranges::any_of(outputs, [&](Value x) { return x.id == none || is_sequence(x); }))
        fail("a sequence as an output of its graph is not supported");
      return outputs;
    };
    return found->second.build({builder_, found->first.c_str(), opset, std::move(inputs), node.outputs,
                                attributes_of(node, frame), build_graph});
  }

  const ModelProto& model_;
  const Operators& operators_;
  Translation& builder_;
  std::size_t work_ = 0;
  int depth_ = 0;
};

}  // namespace weft::detail::onnx
