// `restore`: copies saved variables into a typed module.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/function/variable.hpp"
#include "weft/io/model_file.hpp"

namespace weft {
namespace detail::io {

template <class X, class>
struct IsRestorable : std::bool_constant<is_tensor<X> || is_variable<X> || std::is_arithmetic_v<X>> {};
/// A `Tensor`, a `Variable` or a number, or a tuple or a struct of such.
template <class X>
concept Restorable = !std::is_const_v<X> && tree::all_leaves<IsRestorable, X, X>();

/// A module's tensors by their paths, with any `dyn` extents that a file may choose.
using Wanted = std::vector<std::pair<std::string, Outline>>;

template <class Module>
Wanted wanted_by(const Module& module) {
  Wanted wanted;
  const std::vector<std::string> paths = paths_in<Module>();
  const auto add = [&]<class Leaf>([[maybe_unused]] const Leaf& leaf) {
    Outline& outline = wanted.emplace_back(paths[wanted.size()], detail::outline_of_type<Leaf>()).second;
    if constexpr (is_variable<Leaf>)
      if (leaf.size() > 0) outline.dims = dims_of(leaf);
  };
  tree::for_each(add, module);
  return wanted;
}

inline void expect_admitted(const std::string& path, const Outline& wanted, const Incoming& x,
                            const std::string& advice = {}) {
  if (!wanted.admits(Outline::of({x.dtype, x.dims()})))
    fail(in_quotes(path) + " is saved as " + Outline::of({x.saved.dtype, x.saved.dims}).text() +
         (x.axes.rank == 0 ? "" : ", which transposed is " + shape_text(x.dims())) + ", but the module has " +
         wanted.text() + advice);
}

/// What a module gets from a file: a tensor that fits for each of its own, in their order.
struct Delivery {
  std::vector<Incoming> tensors;
  std::string checksums;  // of the files that have one
};

inline std::vector<Incoming> match_variables(const Variables& variables, const Wanted& wanted) {
  const RawTensors by_path(variables.begin(), variables.end());
  RawTensors left = by_path;
  std::vector<Incoming> found;
  for (const auto& [path, outline] : wanted) {
    if (!by_path.contains(path))
      fail("the model has no variable " + in_quotes(path) + listing("variables", names_in(by_path)));
    expect_admitted(path, outline, found.emplace_back(Incoming{by_path.at(path)}));
    left.erase(path);
  }
  for (const auto& [path, x] : variables)
    if (left.contains(path)) fail("the module has no place for " + in_quotes(path));
  return found;
}

template <class = void>
Delivery find_variables(const std::filesystem::path& path, const Wanted& wanted) {
  ModelFile file = ModelFile::read(path);
  return {match_variables(file.take_variables(), wanted), file.checksum};
}

/// Refuses to give two values to a tensor that a module holds twice.
template <class Module>
void expect_ties_agree(const Module& module, const std::vector<Incoming>& tensors) {
  const auto fingerprint = [](const Incoming& x) {
    std::uint32_t crc = 0;
    x.saved.pour([&](std::string_view piece) { crc = crc32(piece, crc); });
    return std::tuple(crc, x.saved.dtype, x.saved.dims, x.axes, x.channels);
  };
  std::map<const void*, std::size_t> first_at;
  std::size_t number = 0;
  const auto check = [&]<class Leaf>(const Leaf& leaf) {
    const void* place = &leaf;
    if constexpr (is_variable<Leaf>)
      if (leaf.size() > 0) place = leaf.data();
    const std::size_t first = first_at.emplace(place, number).first->second;
    if (first != number && fingerprint(tensors[first]) != fingerprint(tensors[number]))
      fail("the module holds one tensor as " + in_quotes(paths_in<Module>()[first]) + " and " +
           in_quotes(paths_in<Module>()[number]) + ", but their saved values differ");
    ++number;
  };
  tree::for_each(check, module);
}

/// Allocates what a leaf needs for `x`, and returns the step that reads `x` into it. New memory is first touched once
/// the old is free.
template <class Leaf>
std::function<void()> prepare_write(Leaf& leaf, const Incoming& x) {
  if constexpr (Scalar<Leaf>) {
    return [&] {
      NumberType<Leaf> number{};
      x.copy_to(&number);
      leaf = static_cast<Leaf>(number);
    };
  } else {
    std::shared_ptr<Leaf> fresh;
    if (dims_of(leaf) != x.dims())
      fresh = std::make_shared<Leaf>(uninitialized<Like<Tensor, typename Leaf::value_type, Leaf>>("restore", x.dims()));
    return [&, fresh] {
      if (fresh) leaf = std::move(*fresh);
      if constexpr (is_variable<Leaf>)
        x.copy_to(memory_of(leaf).data());
      else
        x.copy_to(leaf.data());
    };
  }
}

/// All has been checked by now, so only a failing disk or another program that writes to the file can stop this.
inline void run_writes(const std::vector<std::function<void()>>& writes) {
  within("the module is partly loaded", [&] {
    for (const std::function<void()>& write : writes) write();
  });
}

template <class Module>
void deliver(const Delivery& delivery, Module& module) {
  io::expect_ties_agree(module, delivery.tensors);
  std::vector<std::function<void()>> writes;
  tree::for_each([&](auto& leaf) { writes.push_back(io::prepare_write(leaf, delivery.tensors[writes.size()])); },
                 module);
  run_writes(writes);
}

#ifdef WEFT_DETAIL_EXTERN_IO
WEFT_DETAIL_EXTERN_IO template Delivery find_variables(const std::filesystem::path& path, const Wanted& wanted);
#endif

}  // namespace detail::io

/// Copies a saved model's variables into a module with the same names, types and shapes: all of them, or on an error
/// none. It ignores the signatures, so it needs no ops.
template <detail::io::Restorable Module>
void restore(const std::filesystem::path& path, Module& module) {
  using namespace detail::io;
  within("restore: " + path.string(), [&] { deliver(find_variables(path, wanted_by(module)), module); });
}

}  // namespace weft
