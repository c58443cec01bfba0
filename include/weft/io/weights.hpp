// A module's tensors as a plain safetensors file, such as another framework reads and writes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/io/checkpoint.hpp"
#include "weft/io/restore.hpp"

namespace weft {

/// How a module's paths differ from a file's names. Each text matches anywhere within a path or a name.
struct WeightOptions {
  /// Replacements, made in this order, that turn a path into its name in the file.
  std::vector<std::pair<std::string, std::string>> rename{};
  /// The paths of kernels that the file holds as PyTorch does: (outputs, inputs, window...), where the module has
  /// (window..., inputs, outputs). For a matrix, that is its transpose.
  std::vector<std::string> transposed{};
  /// The names in the file that need no place in the module.
  std::vector<std::string> unused{};
  /// The paths of kernels that the file holds as the module does, though it looks like PyTorch's and both layouts fit.
  std::vector<std::string> untransposed{};
  /// The paths of transposed matrices that take a flattened image, each with the image's number of channels. PyTorch
  /// flattens the channels first and weft last, so the rows are reordered. With 1 channel they stay as they are.
  std::vector<std::pair<std::string, Index>> flattened{};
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

/// (outputs, inputs, window...) as (window..., inputs, outputs)
inline Incoming from_pytorch_layout(Incoming x) {
  const int rank = x.saved.dims.rank;
  x.axes = {rank - 1, rank - 2};
  for (int axis = 0; axis < rank - 2; ++axis) x.axes.push_back(axis);
  return x;
}

/// Finds a file's tensor for each of a module's, in turn. No shape decides a layout: a wrong one may fit too.
class WeightMatcher {
 public:
  WeightMatcher(const std::filesystem::path& path, const WeightOptions& options) : file_(path), options_(&options) {}

  Delivery run(const Wanted& wanted) && {
    for (const std::string& part : options_->transposed) expect_listed_path("transposed", part, wanted);
    for (const auto& [part, channels] : options_->flattened) expect_listed_path("flattened", part, wanted);
    std::set<std::string> used;
    std::vector<Incoming> found;
    for (const auto& [path, outline] : wanted)
      found.push_back(match(path, *used.insert(renamed(path, *options_)).first, outline));
    for (const std::string& name : file_.names())
      if (!used.contains(name) && !mentions_any(name, options_->unused))
        fail("the module has no place for " + in_quotes(name));
    return {std::move(found), file_.verify()};
  }

 private:
  /// A square matrix would load all the same, the wrong way round.
  static void expect_listed_path(const std::string& option, const std::string& part, const Wanted& wanted) {
    if (std::ranges::none_of(wanted, [&](const auto& leaf) { return mentions_any(leaf.first, {part}); }))
      fail(option + " lists " + in_quotes(part) + ", which is in none of the module's paths");
  }

  Incoming match(const std::string& path, const std::string& name, const Outline& wanted) {
    Incoming x{within("for " + in_quotes(path), [&] { return file_.at(name); })};
    if (widens(x.dtype, wanted.dtype)) x.dtype = wanted.dtype;
    const int rank = x.saved.dims.rank;
    const bool is_decided = mentions_any(path, options_->untransposed);
    if (!is_decided && mentions_any(path, options_->transposed)) {
      if (rank < 2)
        fail(in_quotes(path) + " cannot be transposed, since it is " +
             Outline::of({x.saved.dtype, x.saved.dims}).text());
      x = from_pytorch_layout(std::move(x));
    }
    const bool may_be_pytorchs = !is_decided && x.axes.rank == 0 && rank >= 2 &&
                                 wanted.admits(Outline::of({x.dtype, from_pytorch_layout(x).dims()}));
    expect_admitted(path, wanted, x,
                    may_be_pytorchs ? ". If that is PyTorch's layout, list the path in transposed" : "");
    const bool layouts_differ = std::ranges::count_if(x.saved.dims, [](Index extent) { return extent != 1; }) > 1;
    if (may_be_pytorchs && layouts_differ && looks_like_pytorchs(path, name, rank))
      fail(in_quotes(name) + " looks like a kernel of PyTorch's, and its shape " + shape_text(x.saved.dims) + " fits " +
           in_quotes(path) + " in either layout. List the path in transposed, or else in untransposed");
    x.channels = channels_of(path, x);
    if (rank >= 2) filters_ = rank > 2 && x.axes.rank > 0 ? x.saved.dims[0] : 1;
    return x;
  }

  /// PyTorch calls a kernel "weight", and Hugging Face marks its files. An embedding has one layout in both libraries.
  bool looks_like_pytorchs(const std::string& path, const std::string& name, int rank) {
    if (path.ends_with("kernel")) return name.ends_with("weight") || file_.is_marked_pytorch(name);
    return rank > 2 && name.ends_with("weight") && !path.ends_with("weight");
  }

  [[nodiscard]] Index channels_of(const std::string& path, const Incoming& x) const {
    const bool is_transposed_matrix = x.axes.rank == 2;
    const Index rows = x.dims()[0];
    for (const auto& [part, channels] : options_->flattened) {
      if (!mentions_any(path, {part})) continue;
      if (!is_transposed_matrix) fail(in_quotes(path) + " is listed in flattened, but is no transposed matrix");
      if (channels < 1 || rows % channels != 0)
        fail(in_quotes(path) + " has " + std::to_string(rows) + " rows, which are no image of " +
             std::to_string(channels) + " channels");
      return channels;
    }
    if (is_transposed_matrix && filters_ > 1 && rows > filters_ && rows % filters_ == 0)
      fail(in_quotes(path) +
           " seems to take a flattened image, whose channels PyTorch puts first and weft last. Pass " +
           ".flattened = {{\"" + path + "\", " + std::to_string(filters_) +
           "}} to reorder its rows, or 1 in place of " + std::to_string(filters_) + " to keep them");
    return 1;
  }

  Checkpoint file_;
  const WeightOptions* options_;
  Index filters_ = 1;  // of the last kernel, if that was a convolution's in PyTorch's layout
};

template <class = void>
Delivery find_weights(const std::filesystem::path& path, const Wanted& wanted, const WeightOptions& options) {
  return WeightMatcher(path, options).run(wanted);
}

inline void write_weights(const std::filesystem::path& path, const RawTensors& tensors) {
  write_safetensors(path, tensors, {{checksum_key, {}}});
}

#ifdef WEFT_DETAIL_EXTERN_IO
WEFT_DETAIL_EXTERN_IO template Delivery find_weights(const std::filesystem::path& path, const Wanted& wanted,
                                                     const WeightOptions& options);
#endif

}  // namespace detail::io

/// Copies a checkpoint's tensors into those of a module that have their names as paths: all of them, or if the file is
/// refused, none. `path` is a safetensors file, the JSON index of several, or a folder as Hugging Face lays it out. For
/// several modules, pass `std::tie(a, b)`.
template <class Module>
  requires detail::io::Restorable<std::remove_reference_t<Module>>
void load_weights(const std::filesystem::path& path, Module&& module, const WeightOptions& options = {}) {
  using namespace detail::io;
  within("load_weights: " + path.string(), [&] { deliver(find_weights(path, wanted_by(module), options), module); });
}

/// Writes a module's tensors by their paths, with a checksum. A save that fails loses nothing.
template <detail::Data Module>
void save_weights(const std::filesystem::path& path, const Module& module) {
  using namespace detail::io;
  within("save_weights: " + path.string(), [&] { write_weights(path, raw_tensors(module)); });
}

}  // namespace weft
