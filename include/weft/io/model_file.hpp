// The envelope of a saved model: its version, its checksum and its variables.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/checksum.hpp"
#include "weft/io/safetensors.hpp"
#include "weft/io/schema.hpp"
#include "weft/session/outline.hpp"

namespace weft::detail::io {

/// It does not depend on where the tensors lie, so another library may rewrite the file.
inline std::string model_checksum(std::string_view description, const RawTensors& tensors) {
  std::uint32_t crc = crc32(description);
  for (const auto& [name, x] : tensors) {
    std::string label = '\n' + name + ' ' + name_of(x.dtype);
    for (const Index extent : x.dims) label += ' ' + std::to_string(extent);
    crc = crc32(label + '\n', crc);
    x.pour([&](std::string_view piece) { crc = crc32(piece, crc); });
  }
  return std::to_string(crc);
}

inline void write_model(const std::filesystem::path& path, const std::string& description, const RawTensors& tensors) {
  write_safetensors(path, tensors,
                    {{version_key, std::to_string(format_version)},
                     {model_key, description},
                     {checksum_key, model_checksum(description, tensors)}});
}

/// A file whose version and checksum are right. The tensors point into its bytes.
struct ModelFile {
  Json description;
  RawTensors tensors;
  std::string text{};  // of the description

  /// Each tensor goes through `adapt` before anything reads it.
  static ModelFile read(std::string_view bytes, const std::function<RawTensor(RawTensor)>& adapt = std::identity()) {
    const SafetensorsIndex index(bytes);
    const auto item = [&](const char* key) -> const std::string& {
      if (!index.metadata.contains(key))
        fail("it is no saved model, since its metadata lack " + in_quotes(key) +
             ". Plain tensors are for load_weights or load_safetensors");
      return index.metadata.at(key);
    };
    if (item(version_key) != std::to_string(format_version))
      fail("its format version is " + item(version_key) + ", but this weft reads only version " +
           std::to_string(format_version) + ". It needs a newer weft");
    RawTensors tensors;
    for (const auto& [name, entry] : index.entries) tensors.emplace(name, adapt(index.at(name)));
    if (item(checksum_key) != model_checksum(item(model_key), tensors))
      fail("the file is corrupt: its checksum is wrong");
    return {within(in_quotes(model_key), [&] { return parse_json(item(model_key)); }), std::move(tensors),
            item(model_key)};
  }

  [[nodiscard]] JsonField operator[](const char* key) const { return JsonField(description, model_key)[key]; }
};

/// A module's tensors by their paths. They point at its elements.
inline RawTensors raw_tensors(const Outline& module) {
  RawTensors tensors;
  const std::vector<std::string> names = module.leaf_names("module");
  auto name = names.begin();
  module.for_each_leaf([&](const Outline& leaf) { tensors.emplace(*name++, RawTensor::of(leaf.array())); });
  return tensors;
}

/// A module's tensors, in the order in which every graph takes them.
struct SavedVariables {
  std::vector<std::string> names;
  std::vector<AnyTensor> values;

  SavedVariables() = default;
  /// Takes them out of the file's tensors.
  explicit SavedVariables(ModelFile& file) {
    for (const JsonField& name : file["variables"].list(most_nodes)) {
      const auto taken = file.tensors.extract(name.text());
      if (!taken) fail("the variable " + in_quotes(name.text()) + " has no tensor of its own");
      names.push_back(name.text());
      values.push_back(taken.mapped().copy());
    }
  }

  [[nodiscard]] std::size_t position(std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) fail("the model has no variable " + in_quotes(name) + listing("variables", names));
    return static_cast<std::size_t>(found - names.begin());
  }
};

}  // namespace weft::detail::io
