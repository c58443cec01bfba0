// `OnnxGraph`: an ONNX model as a function on the symbols of a `Scope`.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/dynamic/outline.hpp"
#include "weft/interpreter/builtin_ops.hpp"
#include "weft/onnx/import.hpp"
#include "weft/session/any_symbol.hpp"

namespace weft {
namespace detail::onnx {

using NamedSymbols = std::vector<std::pair<std::string, AnySymbol>>;

inline const StoredTensor& initializer_named(const ModelProto& model, std::string_view name) {
  const auto found = std::ranges::find(model.graph.initializers, name, &StoredTensor::name);
  if (found == model.graph.initializers.end()) fail("the model has no input or weight " + in_quotes(name));
  return *found;
}

/// `x`, provided that it fits the model's input or initializer of this name.
inline Value fitted(Value x, const ModelProto& model, const std::string& name, Dimensions& dimensions) {
  if (scope_if_open(x) != nullptr) fail(in_quotes(name) + " must have a known rank");
  const std::vector<const ValueInfo*> inputs = inputs_of(model.graph);
  const auto input = std::ranges::find(inputs, name, &ValueInfo::name);
  ValueInfo wanted = input != inputs.end() ? **input : ValueInfo{name, "", initializer_named(model, name).type, {}};
  if (input == inputs.end()) {
    wanted.shape.emplace();
    for (const Index extent : initializer_named(model, name).dims) wanted.shape->push_back({extent, {}});
  }
  Dims dims = x.sizes().known(x.shape());
  const Outline given = Outline::of({x.dtype(), dims});
  if (wanted.shape) dims = {};
  for (const Dimension& each : wanted.shape.value_or(std::vector<Dimension>())) dims.push_back(each.extent);
  if (const Outline declared = Outline::of({dtype_of_input(wanted), dims}); !declared.admits(given))
    fail(in_quotes(name) + " is " + declared.text() + ", not " + given.text());
  Extents shape = x.shape();
  for (int axis = 0; wanted.shape && axis < shape.rank; ++axis)
    shape[axis] =
        dimensions.size(*x.builder, (*wanted.shape)[static_cast<std::size_t>(axis)], [&] { return shape[axis]; });
  return expect_shape(x, shape, "OnnxGraph");
}

/// Adds the nodes of an imported graph to a scope, with `operands` for its parameters, and gives its outputs.
inline Values splice(FoldedGraph folded, const Values& operands, ScopeGraph& scope) {
  const Graph& graph = folded.graph;
  for (AnyTensor& table : folded.tables) scope.constants.push_back(std::move(table));
  Rewriter rewriter = Rewriter::across(graph, scope);
  Values outputs;
  std::vector<Check> checks;
  rewriter.walk(0, graph.nodes.size(), [&](int id) {
    const Node& node = graph[id];
    if (node.kind == Kind::parameter) {
      const Value x = operands[static_cast<std::size_t>(node.number())];
      for (int axis = 0; axis < x.rank(); ++axis) rewriter.bind_size(node.shape[axis], x.shape()[axis]);
      if (const Size measured = graph.sizes.measure_of(id); measured != none) rewriter.bind_size(measured, size_of(x));
      return x;
    }
    if (node.kind == Kind::output) {
      outputs.push_back(rewriter.value(node.operands[0]));
    } else if (node.kind == Kind::check && node.region == none) {
      const Node copy = rewriter.translate(id);
      checks.push_back(scope.graph.check_of(copy));
    } else {
      return rewriter.copy(id);
    }
    return Value{};
  });
  // The checks apply only to the runs that need the model.
  for (Value& x : outputs)
    for (const Check& check : checks) x = guard(x, check);
  return outputs;
}

template <class = void>
std::vector<AnySymbol> apply_model(const ModelProto& model, const NamedSymbols& given, const Registry& registry) {
  for (const ValueInfo* input : inputs_of(model.graph))
    if (std::ranges::count(given, input->name, &NamedSymbols::value_type::first) != 1)
      fail("the input " + in_quotes(input->name) + " must be given once");
  if (given.empty()) fail("it needs a symbol, to tell its scope");
  Builder& scope = living_builder(given[0].second.detail_node);
  if (scope.observer == nullptr) fail("its symbols must be those of a Scope");
  Translation builder(registry);
  Dimensions dimensions;
  std::map<Size, Size> sizes;  // the import's for the scope's
  Values operands;
  Importer::Named parameters;
  for (const auto& [name, symbol] : given) {
    if (&living_builder(symbol.detail_node) != &scope) fail("its symbols belong to different graphs");
    const Value x = operands.emplace_back(fitted(symbol.detail_node, model, name, dimensions));
    Extents shape;
    for (const Size size : x.shape()) {
      if (!sizes.contains(size)) sizes[size] = builder.inputs({x.sizes().value_or(size, dyn)})[0];
      shape.push_back(sizes[size]);
    }
    parameters.emplace_back(name, builder.parameter_of(x.dtype(), shape));
  }
  const Values outputs =
      splice(import_graph(model, builder, parameters, registry), operands, static_cast<ScopeGraph&>(*scope.observer));
  return {outputs.begin(), outputs.end()};
}

#ifdef WEFT_DETAIL_EXTERN_ONNX
WEFT_DETAIL_EXTERN_ONNX template std::vector<AnySymbol> apply_model(const ModelProto&, const NamedSymbols&,
                                                                    const Registry&);
#endif

}  // namespace detail::onnx

/// A model that has been read, and can be applied to symbols. It keeps its files open, and copies share them.
class OnnxGraph {
 public:
  using Named = std::vector<std::pair<std::string, AnySymbol>>;

  explicit OnnxGraph(const std::filesystem::path& path)
      : model_(std::make_shared<detail::onnx::ModelProto>(detail::io::within("OnnxGraph: " + path.string(), [&] {
          return detail::onnx::read_supported(path, detail::io::Use::lasting);
        }))) {}

  [[nodiscard]] std::vector<std::string> input_names() const {
    std::vector<std::string> names;
    for (const auto* input : detail::onnx::inputs_of(model_->graph)) names.push_back(input->name);
    return names;
  }

  [[nodiscard]] std::vector<std::string> output_names() const {
    std::vector<std::string> names;
    for (const auto& output : model_->graph.outputs) names.push_back(output.name);
    return names;
  }

  /// Those of the initializers that hold floats and have a rank above 0.
  [[nodiscard]] std::vector<std::string> weight_names() const {
    std::vector<std::string> names;
    for (const auto& x : model_->graph.initializers)
      if (const auto type = detail::onnx::dtype_numbered(x.type); type && is_floating(*type) && x.dims.rank > 0)
        names.push_back(x.name);
    return names;
  }

  /// An initializer's value in the file.
  [[nodiscard]] AnyTensor weight(std::string_view name) const {
    return detail::io::within("weight", [&] { return detail::onnx::initializer_named(*model_, name).read(); });
  }

  /// Some float32 weights end to end, so that one variable can hold them all.
  [[nodiscard]] Tensor<float, dyn> flatten(const std::vector<std::string>& names) const {
    Index count = 0;
    for (const std::string& name : names) count += detail::checked_size("flatten", float_weight(name).dims, 4);
    auto all = Tensor<float, dyn>::zeros(count);
    for (float* to = all.data(); const std::string& name : names) {
      const AnyTensor x = weight(name);
      to = std::copy_n(static_cast<const float*>(x.data()), x.size(), to);
    }
    return all;
  }

  /// The parts of such a vector, in their weights' shapes.
  [[nodiscard]] Named unflatten(const std::vector<std::string>& names, const AnySymbol& all) const {
    using namespace detail;
    Index count = 0;
    for (const std::string& name : names) count += checked_size("unflatten", float_weight(name).dims, 4);
    Value whole = all.as<float, dyn>().detail_value;
    whole = expect_shape(whole, whole.builder->inputs({count}), "unflatten");
    Named parts;
    for (Size start = Sizes::zero; const std::string& name : names) {
      const Extents shape = whole.builder->inputs(float_weight(name).dims);
      const Size length = whole.sizes().product(shape);
      parts.emplace_back(name, AnySymbol(detail::reshape(part_along(whole, 0, start, length), shape)));
      start = whole.sizes().add(start, length);
    }
    return parts;
  }

  /// The outputs in order, given every input and any weights. The other weights become constants of the scope.
  template <class Arch = detail::simd::Native>
  [[nodiscard]] std::vector<AnySymbol> operator()(Named inputs, const Named& weights = {}) const {
    inputs.insert(inputs.end(), weights.begin(), weights.end());
    return detail::io::within("OnnxGraph",
                              [&] { return detail::onnx::apply_model(*model_, inputs, detail::builtin_ops<Arch>()); });
  }

 private:
  [[nodiscard]] const detail::onnx::StoredTensor& float_weight(const std::string& name) const {
    const auto& x = detail::onnx::initializer_named(*model_, name);
    if (x.dtype() != detail::DType::f32) detail::fail("OnnxGraph: the weight '" + name + "' is not float32");
    return x;
  }

  std::shared_ptr<const detail::onnx::ModelProto> model_;
};

}  // namespace weft
