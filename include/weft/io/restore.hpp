// `restore`: copies saved variables into a typed module.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string>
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

inline void expect_saved_as(const std::string& name, const Outline& wanted, const Outline& saved) {
  if (!wanted.admits(saved))
    fail(in_quotes(name) + " is saved as " + saved.text() + ", but the module has " + wanted.text());
}

/// Does all that can fail, and returns the rest.
template <class Leaf>
std::function<void()> prepare_restore(Leaf& leaf, const std::string& name, const AnyTensor& saved) {
  Outline wanted = outline_of_type<Leaf>();
  if constexpr (is_variable<Leaf>)
    if (leaf.size() > 0) wanted.dims = dims_of(leaf);
  const Dims& dims = AnyTensorAccess::dims(saved);
  expect_saved_as(name, wanted, Outline::of(ref_to(saved)));
  if constexpr (Scalar<Leaf>) {
    return [&] { leaf = static_cast<Leaf>(*static_cast<const NumberType<Leaf>*>(saved.data())); };
  } else {
    if constexpr (is_variable<Leaf>) {
      if (dims_of(leaf) == dims)
        return [memory = memory_of(leaf), &saved]() mutable { copy_out(memory, saved.data()); };
    }
    auto fresh = uninitialized<Like<Tensor, typename Leaf::value_type, Leaf>>("restore", dims);
    copy_out(fresh, saved.data());
    return [&leaf, next = Leaf(std::move(fresh))]() mutable { leaf = std::move(next); };
  }
}

template <class Module>
void restore_from(const SavedVariables& saved, Module& module) {
  const std::vector<std::string> names = outline_of_type<Module>().leaf_names("module");
  std::vector<std::function<void()>> writes;
  tree::for_each(
      [&](auto& leaf) {
        const std::string& name = names[writes.size()];
        writes.push_back(io::prepare_restore(leaf, name, saved.values[saved.position(name)]));
      },
      module);
  for (const std::string& name : saved.names)
    if (std::ranges::find(names, name) == names.end()) fail("the module has no place for " + in_quotes(name));
  for (const std::function<void()>& write : writes) write();
}

}  // namespace detail::io

/// Copies a saved model's variables into a module with the same names, types and shapes: all of them, or on an error
/// none. It ignores the signatures, so it needs no ops.
template <detail::io::Restorable Module>
void restore(const std::filesystem::path& path, Module& module) {
  using namespace detail::io;
  within("restore: " + path.string(), [&] {
    const Contents contents = read_safetensors(path);
    ModelFile file = ModelFile::read(contents.bytes);
    restore_from(SavedVariables(file), module);
  });
}

}  // namespace weft
