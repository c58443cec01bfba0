// Saves and loads sharded models. The files are those of plain models, and no process holds more than its shards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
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
    const auto fetch = [&, number](const Sink& sink, ByteRange /*all*/) { send(transport.from_first(number), sink); };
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

/// Keeps the memory of shards of the same size.
inline void read_shards(const Incoming& x, Shards& shards) {
  shards.reset(x.dtype, x.dims());
  std::vector<Block> blocks;
  blocks.reserve(shards.parts.size());
  for (int device = shards.transport().first; AnyTensor & part : shards.parts)
    blocks.push_back({part.data(), shards.part_dims(), shards.part_start(device++)});
  x.copy_to(blocks);
}

/// Fills a module from the `Delivery` that `find(path, wanted)` gives, once every process has found that it fits.
template <class Module>
void read_into_shards(const std::string& operation, const std::filesystem::path& path, Module& module, const auto& find,
                      const std::vector<Assignment>& rules = {}) {
  const Wanted wanted = io::wanted_by(module);
  Delivery delivery;
  std::vector<std::function<void()>> writes;
  const auto prepare = [&]<class Leaf>(Leaf& leaf) {
    const std::size_t number = writes.size();
    const Incoming& x = delivery.tensors[number];
    if constexpr (is_sharded<Leaf>) {
      expect_fit(rules.empty() ? "the variable " + in_quotes(wanted[number].first) : rules[number].subject(), x.dims(),
                 leaf.layout());
      writes.emplace_back([&] { read_shards(x, leaf.detail_shards); });
    } else {
      writes.push_back(io::prepare_write(leaf, x));
    }
  };
  Transport& transport = MeshAccess::transport(mesh_of(module));
  const auto together = [&](const auto& work) {
    transport.together([&] { within(operation + ": " + path.string(), work); });
  };
  together([&] {
    delivery = find(path, wanted);
    io::expect_ties_agree(module, delivery.tensors);
    tree::for_each(prepare, module);
    if (!transport.is_same_as_first(delivery.checksums)) fail("the processes have opened different files");
  });
  together([&] { run_writes(writes); });
}

inline auto weights_by(const WeightOptions& options) {
  return [&](const std::filesystem::path& path, const Wanted& wanted) { return find_weights(path, wanted, options); };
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
    io::within("save_weights: " + path.string(), [&] { io::write_weights(path, tensors); });
  });
}

/// `restore` for a sharded module, which keeps its layouts.
template <detail::io::RestorableOnMesh Module>
void restore(const std::filesystem::path& path, Module& module) {
  detail::io::read_into_shards("restore", path, module, detail::io::find_variables<>);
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
  return detail::io::read_new_shards<Model>("restore", path, map, detail::io::find_variables<>);
}

/// What `distribute` would make of the `Model` whose weights a safetensors file holds.
template <detail::Shardable Model>
[[nodiscard]] auto load_weights(const std::filesystem::path& path, const LayoutMap& map,
                                const WeightOptions& options = {}) {
  return detail::io::read_new_shards<Model>("load_weights", path, map, detail::io::weights_by(options));
}

}  // namespace weft
