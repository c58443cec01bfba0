// A module's tensors as a plain safetensors file, such as another framework reads and writes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <list>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/io/restore.hpp"
#include "weft/io/safetensors.hpp"
#include "weft/session/any_struct.hpp"

namespace weft {

/// How a module's paths differ from a file's names. Each text matches anywhere within a path or a name.
struct WeightOptions {
  /// Replacements, made in this order, that turn a path into its name in the file.
  std::vector<std::pair<std::string, std::string>> rename{};
  /// The paths of matrices that the file holds transposed, as PyTorch does a linear layer's.
  std::vector<std::string> transposed{};
  /// The names in the file that need no place in the module.
  std::vector<std::string> unused{};
};

namespace detail::io {

inline bool mentions_any(const std::string& text, const std::vector<std::string>& parts) {
  return std::ranges::any_of(parts, [&](const std::string& part) { return text.find(part) != std::string::npos; });
}

inline std::string renamed(std::string path, const WeightOptions& options) {
  for (const auto& [from, to] : options.rename) {
    if (from.empty()) fail("a text to rename is empty");
    for (std::size_t at = path.find(from); at != std::string::npos; at = path.find(from, at + to.size()))
      path.replace(at, from.size(), to);
  }
  return path;
}

inline AnyTensor transposed_matrix(const AnyTensor& x) {
  AnyTensor result;
  AnyTensorAccess::reset(result, AnyTensorAccess::dtype(x), {x.extent(1), x.extent(0)});
  visit_dtype(AnyTensorAccess::dtype(x), [&]<class T>(std::type_identity<T>) {
    const StridedView<const T, dyn, dyn> columns(static_cast<const T*>(x.data()), AnyTensorAccess::dims(result),
                                                 Dims{1, x.extent(1)});
    for_each_element(columns, [to = static_cast<T*>(result.data())](T element) mutable { *to++ = element; });
  });
  return result;
}

/// The file's tensor for each path, as the file holds it.
inline std::vector<RawTensor> match_weights(const SafetensorsIndex& file, const std::vector<std::string>& paths,
                                            const WeightOptions& options) {
  // A square matrix would load all the same, the wrong way round.
  for (const std::string& part : options.transposed)
    if (std::ranges::none_of(paths, [&](const std::string& path) { return mentions_any(path, {part}); }))
      fail("transposed lists " + in_quotes(part) + ", which is in none of the module's paths");
  std::vector<RawTensor> found;
  std::vector<std::string> names;
  for (const std::string& path : paths) {
    const std::string& name = names.emplace_back(renamed(path, options));
    within("for " + in_quotes(path), [&] {
      const RawTensor& x = found.emplace_back(file.at(name));
      if (x.dims.rank != 2 && mentions_any(path, options.transposed))
        fail("it cannot be transposed, since it is " + Outline::of({x.dtype, x.dims}).text());
    });
  }
  for (const auto& [name, entry] : file.entries)
    if (std::ranges::find(names, name) == names.end() && !mentions_any(name, options.unused))
      fail("the module has no place for " + in_quotes(name));
  return found;
}

inline SavedVariables find_weights(const SafetensorsIndex& file, const std::vector<std::string>& paths,
                                   const WeightOptions& options) {
  SavedVariables found;
  found.names = paths;
  for (const RawTensor& x : match_weights(file, paths, options)) {
    const bool transposed = mentions_any(paths[found.values.size()], options.transposed);
    found.values.push_back(transposed ? transposed_matrix(x.copy()) : x.copy());
  }
  return found;
}

}  // namespace detail::io

/// Copies a safetensors file's tensors into those of a module that have their names as paths: all of them, or on an
/// error none. For several modules, pass `std::tie(a, b)`.
template <class Module>
  requires detail::io::Restorable<std::remove_reference_t<Module>>
void load_weights(const std::filesystem::path& path, Module&& module, const WeightOptions& options = {}) {
  using namespace detail::io;
  within("load_weights: " + path.string(), [&] {
    const Contents contents = map_file(path);
    const auto paths = detail::outline_of_type<std::remove_reference_t<Module>>().leaf_names("module");
    restore_from(find_weights(SafetensorsIndex(contents.bytes), paths, options), module);
  });
}

/// Writes a module's tensors by their paths, and replaces any old file atomically.
template <detail::Data Module>
void save_weights(const std::filesystem::path& path, const Module& module) {
  using namespace detail::io;
  within("save_weights: " + path.string(), [&] {
    std::list<AnyTensor> kept;
    write_safetensors(path, raw_tensors(detail::outline_of(module, kept)), {});
  });
}

}  // namespace weft
