// The steps of an import, from a file's messages to a graph that can be planned.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "weft/graph/verify.hpp"
#include "weft/onnx/folding.hpp"
#include "weft/onnx/importer.hpp"
#include "weft/onnx/operators/all.hpp"
#include "weft/onnx/reader.hpp"
#include "weft/onnx/transposes.hpp"

namespace weft::detail::onnx {

/// A file whose operators are all supported.
template <class = void>
ModelProto read_supported(const std::filesystem::path& path, io::Use use) {
  ModelProto model = Reader::read(path, use);
  expect_supported(model, operators());
  return model;
}

#ifdef WEFT_DETAIL_EXTERN_ONNX
WEFT_DETAIL_EXTERN_ONNX template ModelProto read_supported(const std::filesystem::path& path, io::Use use);
#endif

/// The inputs that a caller must give. One that has an initializer is a weight.
inline std::vector<const ValueInfo*> inputs_of(const GraphProto& graph) {
  std::set<std::string_view> names;
  for (const StoredTensor& x : graph.initializers) names.insert(x.name);
  std::vector<const ValueInfo*> inputs;
  for (const ValueInfo& input : graph.inputs)
    if (names.insert(input.name).second) inputs.push_back(&input);
  return inputs;
}

inline DType dtype_of_input(const ValueInfo& input) {
  if (*input.kind != '\0') fail(std::string("it is of the kind '") + input.kind + "', which is not supported");
  return supported_dtype(input.type);
}

/// The sizes of a model's dimensions. Those with one name are one size.
class Dimensions {
 public:
  /// `extent()` makes the size of a dynamic one that has none yet.
  Size size(Builder& builder, const Dimension& dimension, const auto& extent) {
    if (dimension.extent != dyn) return builder.graph.sizes.constant(dimension.extent);
    if (dimension.name.empty() || dimension.name == "?") return extent();
    if (!named_.contains(dimension.name)) named_[dimension.name] = extent();
    return named_[dimension.name];
  }

 private:
  std::map<std::string, Size> named_;
};

/// The model's outputs as a function of the parameters that `builder` has, which are `given` by name.
inline FoldedGraph import_graph(const ModelProto& model, Translation& builder, const Importer::Named& given,
                                const Registry& registry, bool may_pack = true) {
  for (const Value x : Importer(model, operators(), builder).run(given)) builder.output(x);
  const Graph graph = pruned(builder.graph);
  verify(graph);
  return fold_constants(pruned(sink_transposes(graph)), registry, may_pack);
}

}  // namespace weft::detail::onnx
