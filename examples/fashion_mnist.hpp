// Reads Fashion-MNIST from its four .gz files.
#pragma once

#include <zlib.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <weft/weft.hpp>

namespace fashion {

using weft::dyn;
using weft::Index;
using weft::Tensor;

inline constexpr Index pixels = Index{28} * 28;
inline constexpr Index classes = 10;
inline constexpr Index training_count = 60000;
inline constexpr Index test_count = 10000;

/// Where the package dataset-fashion-mnist puts the files.
inline constexpr const char* debian_folder = "/usr/share/datasets/fashion-mnist";

struct Examples {
  Tensor<std::uint8_t, dyn, pixels> images;
  Tensor<std::uint8_t, dyn> labels;

  explicit Examples(Index count)
      : images(decltype(images)::zeros(count, pixels)), labels(decltype(labels)::zeros(count)) {}
};

/// Reads a compressed IDX file of bytes that must have the shape of `into`.
void read_idx(const std::filesystem::path& path, auto& into) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  const auto read = [&](void* to, Index bytes) {
    if (!file || gzread(file.get(), to, static_cast<unsigned>(bytes)) != bytes)
      throw std::runtime_error(path.string() + " is missing or cut short");
  };
  const auto next_word = [&] {
    std::array<std::uint8_t, 4> bytes{};
    read(bytes.data(), 4);
    return ((bytes[0] * Index{256} + bytes[1]) * 256 + bytes[2]) * 256 + bytes[3];
  };
  const Index rank = next_word() - 0x800;
  Index size = 1;
  for (Index axis = 0; axis < rank && rank <= 3 && size <= into.size(); ++axis) size *= next_word();
  if (size != into.size()) throw std::runtime_error(path.string() + " is not Fashion-MNIST's");
  read(into.data(), size);
}

inline void read(const std::filesystem::path& folder, Examples& train, Examples& test) {
  read_idx(folder / "train-images-idx3-ubyte.gz", train.images);
  read_idx(folder / "train-labels-idx1-ubyte.gz", train.labels);
  read_idx(folder / "t10k-images-idx3-ubyte.gz", test.images);
  read_idx(folder / "t10k-labels-idx1-ubyte.gz", test.labels);
}

}  // namespace fashion
