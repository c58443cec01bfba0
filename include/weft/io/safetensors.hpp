// `load_safetensors` and `save_safetensors`: tensors by name.
#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/dynamic/any_struct.hpp"
#include "weft/io/incoming.hpp"
#include "weft/io/safetensors_file.hpp"

namespace weft {
namespace detail::io {

/// One entry of a list in braces. It refers to the caller's tensor, where an `AnyTensor` would copy it.
struct NamedTensor {
  std::string name;
  RawTensor tensor;

  template <class X>
    requires HasData<X> || std::same_as<X, AnyTensor>
  NamedTensor(std::string key, const X& x) : name(std::move(key)), tensor(RawTensor::of(x)) {}
  template <std::same_as<AnyStruct> X>
  NamedTensor(std::string key, const X& x) : NamedTensor(std::move(key), x.tensor()) {}
};

inline void save_named(const std::filesystem::path& path, std::span<const NamedTensor> tensors,
                       const Metadata& metadata) {
  within("save_safetensors: " + path.string(), [&] {
    RawTensors raw;
    for (const NamedTensor& x : tensors) add_tensor(raw, x.name, x.tensor);
    write_safetensors(path, raw, metadata);
  });
}

}  // namespace detail::io

/// An open safetensors file. If someone rewrites the file, this gives the old values or an error.
class Safetensors {
 public:
  /// Reads one tensor.
  [[nodiscard]] AnyTensor at(std::string_view name) const {
    return detail::io::within(context_, [&] { return detail::io::read_tensor(file_.at(name)); });
  }
  [[nodiscard]] bool contains(std::string_view name) const { return file_.entries.contains(name); }
  [[nodiscard]] std::size_t size() const { return file_.entries.size(); }
  /// In sorted order.
  [[nodiscard]] std::vector<std::string> names() const { return detail::io::names_in(file_.entries); }
  [[nodiscard]] std::map<std::string, std::string> metadata() const { return file_.metadata; }

 private:
  friend Safetensors load_safetensors(const std::filesystem::path& path);

  Safetensors(std::string context, const std::filesystem::path& path)
      : context_(std::move(context)), file_(path, detail::io::Use::lasting) {
    file_.verify();
  }

  std::string context_;
  detail::io::SafetensorsFile file_;
};

/// Opens a file, reads its header, and checks its checksum if it has one.
[[nodiscard]] inline Safetensors load_safetensors(const std::filesystem::path& path) {
  const std::string context = "load_safetensors: " + path.string();
  return detail::io::within(context, [&] { return Safetensors(context, path); });
}

/// Writes tensors, views or expressions by name. A save that fails loses nothing.
inline void save_safetensors(const std::filesystem::path& path, std::initializer_list<detail::io::NamedTensor> tensors,
                             const std::map<std::string, std::string>& metadata = {}) {
  detail::io::save_named(path, tensors, metadata);
}
inline void save_safetensors(const std::filesystem::path& path,
                             const std::vector<std::pair<std::string, AnyTensor>>& tensors,
                             const std::map<std::string, std::string>& metadata = {}) {
  std::vector<detail::io::NamedTensor> named;
  named.reserve(tensors.size());
  for (const auto& [name, x] : tensors) named.emplace_back(name, x);
  detail::io::save_named(path, named, metadata);
}

}  // namespace weft
