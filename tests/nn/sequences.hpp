// Reads what sequence_cases.py wrote.
#pragma once

#include <filesystem>
#include <string>

#include "weft/io.hpp"

namespace weft::test {

/// `like` with the tensors whose names are `prefix`, and then their paths.
template <class X>
X from_pytorch(const std::string& prefix, X like) {
  const auto file = load_safetensors(std::filesystem::path(__FILE__).parent_path() / "fixtures/sequences.safetensors");
  const auto read = [&]<class T, Index... Extents>(const detail::tree::Path& path, Tensor<T, Extents...>& leaf) {
    leaf = file.at(path.text(prefix)).template as<T, Extents...>();
  };
  detail::tree::for_each_with_path(read, like);
  return like;
}

inline Tensor<float, dyn, dyn, 3> sequences() { return from_pytorch("x", Tensor<float, dyn, dyn, 3>()); }

}  // namespace weft::test
