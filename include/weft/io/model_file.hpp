// The envelope of a saved model: its version, its checksum and its variables.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/dynamic/outline.hpp"
#include "weft/io/incoming.hpp"
#include "weft/io/safetensors_file.hpp"
#include "weft/io/schema.hpp"

namespace weft::detail::io {

inline void write_model(const std::filesystem::path& path, const std::string& description, const RawTensors& tensors) {
  write_safetensors(path, tensors,
                    {{version_key, std::to_string(format_version)}, {model_key, description}, {checksum_key, {}}});
}

/// By their paths.
using Variables = std::vector<std::pair<std::string, RawTensor>>;

/// A file whose version and checksum are right. The tensors keep it open.
struct ModelFile {
  Json description;
  RawTensors tensors;
  std::string text{};  // of the description
  std::string checksum{};

  static ModelFile read(const std::filesystem::path& path, Use use = Use::brief) {
    SafetensorsFile index(path, use);
    const auto item = [&](const char* key) -> const std::string& {
      if (!index.metadata.contains(key))
        fail("it is no saved model, since its metadata lack " + in_quotes(key) +
             ". Plain tensors are for load_weights or load_safetensors");
      return index.metadata.at(key);
    };
    if (item(version_key) != std::to_string(format_version))
      fail("its format version is " + item(version_key) + ", but this weft reads only version " +
           std::to_string(format_version) + ". It needs a newer weft");
    const std::string& text = item(model_key);
    const std::string& checksum = item(checksum_key);
    index.verify();
    RawTensors tensors;
    for (const auto& [name, entry] : index.entries) tensors.emplace(name, index.at(name));
    return {within(in_quotes(model_key), [&] { return parse_json(text); }), std::move(tensors), text, checksum};
  }

  /// Takes the variables out of `tensors`, in the order in which every graph takes them.
  [[nodiscard]] Variables take_variables() {
    Variables variables;
    for (const JsonField& name : (*this)["variables"].list(most_nodes)) {
      auto taken = tensors.extract(name.text());
      if (!taken) fail("the variable " + in_quotes(name.text()) + " has no tensor of its own");
      variables.emplace_back(name.text(), std::move(taken.mapped()));
    }
    return variables;
  }

  [[nodiscard]] JsonField operator[](const char* key) const { return JsonField(description, model_key)[key]; }
};

template <class Module>
std::vector<std::string> paths_in() {
  return detail::outline_of_type<Module>().leaf_names("module");
}

/// A module's tensors by their paths. They refer to its elements.
template <Data Module>
RawTensors raw_tensors(const Module& module) {
  RawTensors tensors;
  const std::vector<std::string> paths = paths_in<Module>();
  tree::for_each([&](const auto& leaf) { add_tensor(tensors, paths[tensors.size()], RawTensor::of(leaf)); }, module);
  return tensors;
}

/// A module's tensors, in the order in which every graph takes them.
struct SavedVariables {
  std::vector<std::string> names;
  std::vector<AnyTensor> values;

  SavedVariables() = default;
  explicit SavedVariables(ModelFile& file) {
    for (const auto& [name, x] : file.take_variables()) {
      names.push_back(name);
      values.push_back(read_tensor(x));
    }
  }

  /// They refer to `values`.
  [[nodiscard]] Variables raw() const {
    Variables all;
    for (const std::string& name : names) all.emplace_back(name, RawTensor::of(values[all.size()]));
    return all;
  }

  [[nodiscard]] std::size_t position(std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) fail("the model has no variable " + in_quotes(name) + listing("variables", names));
    return static_cast<std::size_t>(found - names.begin());
  }
};

}  // namespace weft::detail::io
