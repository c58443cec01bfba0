// Lays out the tensors of a call at random, in memory where a stray access shows.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "support/plain_array.hpp"

namespace weft::differential {

using detail::Dims, detail::DType, detail::PlainArray;

class Dice {
 public:
  explicit Dice(std::seed_seq&& seeds) : engine_(seeds) {}

  Index between(Index low, Index high) { return low + static_cast<Index>(engine_() % unsigned_of(high - low + 1)); }
  bool one_in(Index count) { return between(1, count) == 1; }
  Index among(std::initializer_list<Index> options) { return options.begin()[between(0, std::ssize(options) - 1)]; }

 private:
  static std::uint64_t unsigned_of(Index value) { return static_cast<std::uint64_t>(value); }

  std::mt19937_64 engine_;
};

/// A tensor within one block of a `Memory`. Offsets and strides count elements.
struct Placement {
  DType dtype;
  Dims dims, strides;
  Index offset = 0;  // of the element at position 0
  Index end = 0;     // the offset that follows the highest element
  std::size_t block = 0;

  static Placement dense(DType dtype, const Dims& dims) {
    return {dtype, dims, detail::dense_strides(dims), 0, detail::checked_size("dense", dims, 1)};
  }

  /// Axes in any order, each forwards or backwards, with gaps between elements and between rows. An axis that
  /// `may_repeat` may have stride 0.
  static Placement strided(DType dtype, const Dims& dims, bool may_repeat, Dice& dice) {
    Placement placement = dense(dtype, dims);
    if (placement.end == 0) return placement;
    Dims inner_first = dims;
    std::iota(inner_first.at, inner_first.at + dims.rank, 0);
    if (dice.one_in(2)) std::reverse(inner_first.at, inner_first.at + dims.rank);
    if (dice.one_in(4)) std::swap(inner_first[0], inner_first[static_cast<int>(dice.between(0, dims.rank - 1))]);
    const bool has_gaps = dice.one_in(2);
    Index span = 1;
    placement.end = 1;
    for (const Index position : inner_first) {
      const auto axis = static_cast<int>(position);
      const Index step = !has_gaps ? 1 : may_repeat && dice.one_in(12) ? 0 : dice.among({1, 1, 1, -1, 2, -2, 3});
      const Index reach = (dims[axis] - 1) * std::abs(step) * span;
      placement.strides[axis] = step * span;
      placement.offset += step < 0 ? reach : 0;
      placement.end += reach;
      span += reach + (has_gaps ? dice.among({0, 0, 1, 5}) : 0);
    }
    return placement;
  }

  /// Calls `f` with the offset in bytes of each element, in row-major order.
  void for_each_offset(const auto& f) const {
    const Index bytes = detail::bytes_of(dtype);
    detail::for_each_position(dims, [&](const Dims& index) {
      f(std::inner_product(index.begin(), index.end(), strides.begin(), offset) * bytes);
    });
  }

  [[nodiscard]] std::string text() const {
    return std::string(detail::name_of(dtype)) + " " + detail::shape_text(dims) + " with strides " +
           detail::shape_text(strides, false) + " at element " + std::to_string(offset) + " of block " +
           std::to_string(block);
  }
};

/// The bytes of each block of a `Memory`.
using Contents = std::vector<std::vector<std::byte>>;

inline PlainArray read(const Contents& contents, const Placement& placement) {
  const auto bytes = static_cast<std::size_t>(detail::bytes_of(placement.dtype));
  std::vector<std::byte> dense;
  const std::byte* const block = contents[placement.block].data();
  placement.for_each_offset([&](Index at) { dense.insert(dense.end(), block + at, block + at + bytes); });
  return PlainArray::from_memory(placement.dtype, placement.dims, dense.data());
}

inline void write(Contents& contents, const Placement& placement, const PlainArray& values) {
  const auto bytes = static_cast<std::size_t>(detail::bytes_of(placement.dtype));
  const std::vector<std::byte> dense = values.to_memory();
  const std::byte* from = dense.data();
  placement.for_each_offset([&](Index at) {
    std::memcpy(contents[placement.block].data() + at, from, bytes);
    from += bytes;
  });
}

/// Blocks that each start or end at a page which may not be touched.
class Memory {
 public:
  Memory(const Contents& contents, Dice dice) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    for (const std::vector<std::byte>& bytes : contents) {
      const std::size_t room = (bytes.size() + page - 1) / page * page;
      void* const pages = mmap(nullptr, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      std::byte* const inside = static_cast<std::byte*>(pages) + page;
      if (pages == MAP_FAILED || mprotect(inside, room, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
      mappings_.emplace_back(pages, [=](void* start) { munmap(start, room + 2 * page); });
      blocks_.emplace_back(inside + (dice.one_in(4) ? 0 : room - bytes.size()), bytes.size());
      std::ranges::copy(bytes, blocks_.back().begin());
    }
  }

  [[nodiscard]] void* address(const Placement& placement) const {
    return blocks_[placement.block].data() + placement.offset * detail::bytes_of(placement.dtype);
  }

  [[nodiscard]] Contents contents() const {
    Contents all;
    for (const std::span<std::byte> block : blocks_) all.emplace_back(block.begin(), block.end());
    return all;
  }

 private:
  std::vector<std::shared_ptr<void>> mappings_;
  std::vector<std::span<std::byte>> blocks_;
};

}  // namespace weft::differential
