// Saves and loads sharded models. The files are those of plain models, and no process holds more than its shards.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/io/save.hpp"
#include "weft/io/weights.hpp"
#include "weft/mesh/distribute.hpp"
#include "weft/mesh/leaves.hpp"

namespace weft {
namespace detail::io {

template <class X, class>
struct IsRestorableOnMesh : std::bool_constant<is_sharded<X> || IsRestorable<X, X>::value> {};
template <class X>
concept RestorableOnMesh = OnMesh<X> && !std::is_const_v<X> && tree::all_leaves<IsRestorableOnMesh, X, X>();

template <class Module>
std::vector<std::string> paths_in() {
  return detail::outline_of_type<Module>().leaf_names("module");
}

/// Calls `write(tensors)` in the process of device 0. The others send it each tensor that it reads, piece by piece.
/// Call it within `Transport::together`.
inline void stream_to_first(const Mesh& mesh, const MeshArguments& leaves, const std::vector<std::string>& paths,
                            const std::function<void(RawTensors)>& write) {
  Transport& transport = MeshAccess::transport(mesh);
  for (const MeshArgument& leaf : leaves.all)
    if (leaf.shards != nullptr) expect_on("save", mesh, leaf.shards->layout);
  const std::uint64_t finished = leaves.all.size();
  const auto send = [&](std::uint64_t number, const Sink& sink) {
    leaves.all[number].shards->stream([&](Index /*offset*/, std::span<const std::byte> piece) {
      sink({reinterpret_cast<const char*>(piece.data()), piece.size()});
    });
  };
  if (transport.first != 0) {
    for (std::uint64_t number = 0; (number = transport.from_first(0)) != finished;)
      send(number, [](std::string_view) {});
    return;
  }
  RawTensors tensors;
  for (std::uint64_t number = 0; number < finished; ++number) {
    const auto& [x, shards] = leaves.all[number];
    const auto fetch = [&, number](const Sink& sink) { send(transport.from_first(number), sink); };
    tensors[paths[number]] = shards == nullptr ? RawTensor::of(x) : RawTensor{x.dtype, x.dims, {}, fetch};
  }
  write(std::move(tensors));
  static_cast<void>(transport.from_first(finished));
}

/// The same for the leaves of a module.
template <class Module>
void write_from_shards(const Module& module, const std::function<void(RawTensors)>& write) {
  const Mesh& mesh = detail::mesh_of(module);
  MeshAccess::transport(mesh).together([&] {
    detail::validate(module);
    stream_to_first(mesh, MeshArguments(module), paths_in<Module>(), write);
  });
}

/// A tensor in a mapped file, on its way to one leaf of a module.
struct Incoming {
  RawTensor saved;
  bool is_transposed = false;

  [[nodiscard]] Dims dims() const { return is_transposed ? Dims{saved.dims[1], saved.dims[0]} : saved.dims; }

  /// It reads only the pages that hold this process's shards, and keeps the memory of shards of the same size.
  void copy_to(Shards& shards) const {
    if (is_transposed) {
      const Placement& placement = shards.layout.detail_placement;
      Shards turned(Layout::detail_of(shards.layout.mesh(), {placement[1], placement[0]}));
      Incoming{saved}.copy_to(turned);
      for (AnyTensor& part : turned.parts) part = transposed_matrix(part);
      shards.parts = std::move(turned.parts);
      return shards.take_shape_from_parts();
    }
    shards.reset(saved.dtype, saved.dims);
    Index offset = 0;
    passing_through(saved).pour([&](std::string_view piece) {
      shards.write(std::exchange(offset, offset + std::ssize(piece)), std::as_bytes(std::span(piece)));
    });
    for (AnyTensor& part : shards.parts)
      if (saved.dtype == DType::boolean) part = RawTensor::of(part).copy();  // which makes each byte 0 or 1
  }
};

inline std::vector<Incoming> variables_in(std::string_view bytes, const std::vector<std::string>& paths) {
  const ModelFile file = ModelFile::read(bytes, passing_through);
  std::vector<Incoming> found;
  for (const std::string& path : paths) {
    if (!file.tensors.contains(path)) fail("the model has no variable " + in_quotes(path));
    found.push_back({file.tensors.at(path)});
  }
  for (const JsonField& name : file["variables"].list(most_nodes))
    if (std::ranges::count(paths, name.text()) == 0) fail("the module has no place for " + in_quotes(name.text()));
  return found;
}

inline auto weights_by(const WeightOptions& options) {
  return [&options](std::string_view bytes, const std::vector<std::string>& paths) {
    std::vector<Incoming> found;
    for (const RawTensor& x : match_weights(SafetensorsIndex(bytes), paths, options))
      found.push_back({x, mentions_any(paths[found.size()], options.transposed)});
    return found;
  };
}

/// Fills a module from the tensors that `find(bytes, paths)` gives, once every process has found that they fit.
template <class Module>
void read_into_shards(const std::string& operation, const std::filesystem::path& path, Module& module, const auto& find,
                      const std::vector<Assignment>& rules = {}) {
  const std::vector<std::string> paths = paths_in<Module>();
  Contents file;
  std::vector<Incoming> found;
  std::list<AnyTensor> kept;
  std::vector<std::function<void()>> writes;
  const auto prepare = [&]<class Leaf>(Leaf& leaf) {
    const std::string& name = paths[writes.size()];
    const Incoming& x = found[writes.size()];
    if constexpr (is_sharded<Leaf>) {
      expect_saved_as(name, detail::outline_of_type<Leaf>(), Outline::of({x.saved.dtype, x.dims()}));
      expect_fit(rules.empty() ? "the variable " + in_quotes(name) : rules[writes.size()].subject(), x.dims(),
                 leaf.layout());
      writes.emplace_back([&] { x.copy_to(leaf.detail_shards); });
    } else {
      kept.push_back(x.is_transposed ? transposed_matrix(x.saved.copy()) : x.saved.copy());
      writes.push_back(io::prepare_restore(leaf, name, kept.back()));
    }
  };
  Transport& transport = MeshAccess::transport(mesh_of(module));
  transport.together([&] {
    within(operation + ": " + path.string(), [&] {
      file = map_file(path);
      found = find(file.bytes, paths);
      tree::for_each(prepare, module);
    });
  });
  transport.together([&] {
    for (const std::function<void()>& write : writes) write();
  });
}

/// The same for a new module with the structure of `Model`.
template <class Model>
auto read_new_shards(const std::string& operation, const std::filesystem::path& path, const LayoutMap& map,
                     const auto& find) {
  const std::vector<Assignment> rules = assign_layouts(operation, detail::outline_of_type<Model>(), map);
  auto next = rules.begin();
  auto module = tree::make<Model>([&]<class Leaf>(std::type_identity<Leaf>) {
    const Layout& layout = next++->layout;
    if constexpr (Scalar<Leaf>)
      return Leaf{};
    else
      return ShardedFor<Leaf>(Shards(layout));
  });
  io::read_into_shards(operation, path, module, find, rules);
  return module;
}

}  // namespace detail::io

// Every process of the mesh must make each of these calls. The process of device 0 writes, and all read.

/// `save` for a sharded module.
template <detail::OnMesh Module, detail::io::IsSavedSignature... Signatures>
void save(const std::filesystem::path& path, const Module& module, Signatures... /*signatures*/) {
  using namespace detail;
  io::write_from_shards(module, [&](io::RawTensors tensors) {
    io::within("save: " + path.string(), [&] {
      io::ModelWriter writer(io::paths_in<Module>(), std::move(tensors));
      (Signatures::template detail_add_to<tree::Map<MeshForm, Module>>(writer, {}), ...);
      writer.write(path);
    });
  });
}

/// `save_weights` for a sharded module.
template <detail::OnMesh Module>
void save_weights(const std::filesystem::path& path, const Module& module) {
  using namespace detail;
  io::write_from_shards(module, [&](const io::RawTensors& tensors) {
    io::within("save_weights: " + path.string(), [&] { io::write_safetensors(path, tensors, {}); });
  });
}

/// `restore` for a sharded module, which keeps its layouts.
template <detail::io::RestorableOnMesh Module>
void restore(const std::filesystem::path& path, Module& module) {
  detail::io::read_into_shards("restore", path, module, detail::io::variables_in);
}

/// `load_weights` for a sharded module, which keeps its layouts.
template <class Module>
  requires detail::io::RestorableOnMesh<std::remove_reference_t<Module>>
void load_weights(const std::filesystem::path& path, Module&& module, const WeightOptions& options = {}) {
  detail::io::read_into_shards("load_weights", path, module, detail::io::weights_by(options));
}

/// What `distribute` would make of the `Model` that a saved model holds.
template <detail::Shardable Model>
[[nodiscard]] auto restore(const std::filesystem::path& path, const LayoutMap& map) {
  return detail::io::read_new_shards<Model>("restore", path, map, detail::io::variables_in);
}

/// What `distribute` would make of the `Model` whose weights a safetensors file holds.
template <detail::Shardable Model>
[[nodiscard]] auto load_weights(const std::filesystem::path& path, const LayoutMap& map,
                                const WeightOptions& options = {}) {
  return detail::io::read_new_shards<Model>("load_weights", path, map, detail::io::weights_by(options));
}

}  // namespace weft
