// `load_onnx`: an ONNX file as a `Model`.
#pragma once

#include <filesystem>
#include <memory>
#include <utility>

#include "weft/io/model.hpp"
#include "weft/io/save.hpp"
#include "weft/onnx/import.hpp"

namespace weft {
namespace detail::onnx {

inline Value parameter_for(const ValueInfo& input, Builder& builder, Dimensions& dimensions) {
  const DType type = dtype_of_input(input);
  if (!input.shape) fail("an unknown rank is not supported");
  Extents shape;
  for (const Dimension& each : *input.shape)
    shape.push_back(dimensions.size(builder, each, [&] { return builder.graph.sizes.input(); }));
  return builder.parameter_of(type, shape);
}

/// The nodes of one kind as a tuple, with the names that they have in the file.
inline Outline outline_of_nodes(const Graph& graph, Kind kind, const auto& name_of_number) {
  Outline all;
  for (const Node& node : graph.nodes)
    if (node.kind == kind)
      all.children.emplace_back(Outline::of({node.dtype, graph.sizes.known(node.shape)})).field =
          name_of_number(static_cast<std::size_t>(node.number()));
  return all;
}

inline io::ImportedSignature import_signature(const std::filesystem::path& path, const Registry& registry,
                                              bool may_pack) {
  const ModelProto model = read_supported(path, io::Use::brief);
  Translation builder(registry);
  Dimensions dimensions;
  Importer::Named inputs;
  for (const ValueInfo* input : inputs_of(model.graph))
    within("the input " + in_quotes(input->name),
           [&] { inputs.emplace_back(input->name, parameter_for(*input, builder, dimensions)); });
  const auto folded = std::make_shared<const FoldedGraph>(import_graph(model, builder, inputs, registry, may_pack));
  const Outline arguments = outline_of_nodes(folded->graph, Kind::parameter, [&](auto i) { return inputs[i].first; });
  Outline result = outline_of_nodes(folded->graph, Kind::output, [&](auto i) { return model.graph.outputs[i].name; });
  if (result.children.size() == 1) result = Outline(result.children[0]);
  const auto save = [=](const std::filesystem::path& to) {
    io::ModelWriter writer({}, {});
    writer.add("main", arguments, result, folded->graph);
    writer.write(to);
  };
  return {"main", arguments, result, {folded, &folded->graph}, save};
}

}  // namespace detail::onnx

/// Reads an ONNX file, folds its constants, packs its weights for the CPU, and plans it. The model's one
/// signature is "main".
template <class Arch = detail::simd::Native>
[[nodiscard]] Model load_onnx(const std::filesystem::path& path, const LoadOptions& options = {}) {
  using namespace detail;
  return io::within("load_onnx: " + path.string(), [&] {
    const Registry& builtin = builtin_ops<Arch>();
    const bool is_for_cpu = options.device.detail_accelerator == nullptr;
    return io::ModelAccess::of(
        std::make_shared<io::LoadedModel>(onnx::import_signature(path, builtin, is_for_cpu), builtin, options));
  });
}

#ifdef WEFT_DETAIL_EXTERN_ONNX
WEFT_DETAIL_EXTERN_ONNX template Model load_onnx(const std::filesystem::path& path, const LoadOptions& options);
#endif

}  // namespace weft
