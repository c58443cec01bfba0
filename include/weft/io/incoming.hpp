// Streams a saved tensor into memory, in the element type and the order of axes that are wanted there.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/io/bytes.hpp"

namespace weft::detail::io {

/// Whether every value of one floating type is a value of another, wider one.
constexpr bool widens(DType from, DType to) {
  return is_floating(from) && is_floating(to) && is_complex(from) == is_complex(to) && bytes_of(from) < bytes_of(to);
}

/// The elements of `piece` as valid ones of the type `to`, which is `from` or widens it. They may be put in `room`.
inline std::string_view converted(std::string_view piece, DType from, DType to, std::string& room) {
  if (from == to && from != DType::boolean) return piece;
  from = part_type(from);
  to = part_type(to);
  const std::size_t count = piece.size() / static_cast<std::size_t>(bytes_of(from));
  room.resize(count * static_cast<std::size_t>(bytes_of(to)));
  const auto convert = [count, in = piece.data(), out = room.data()]<class From, class To>(From saved, To wanted) {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(&saved, in + i * sizeof saved, sizeof saved);
      wanted = static_cast<To>(saved);
      std::memcpy(out + i * sizeof wanted, &wanted, sizeof wanted);
    }
  };
  const auto widen = [&](auto saved) { to == DType::f32 ? convert(saved, float{}) : convert(saved, double{}); };
  if (from == DType::boolean) convert(char{}, bool{});  // A C++ bool must be 0 or 1, and a byte in a file need not be.
  if (from == DType::f16) widen(half{});
  if (from == DType::bf16) widen(bfloat16{});
  if (from == DType::f32) widen(float{});
  return room;
}

/// Dense memory for the part of a tensor that begins at `start` and has the shape `dims`.
struct Block {
  void* data = nullptr;
  Dims dims, start{};
};

/// A saved tensor, and how it differs from the one that is wanted.
struct Incoming {
  RawTensor saved;
  DType dtype = saved.dtype;
  /// The wanted axis for each saved one. If this is empty, they are in order.
  PerAxis<int> axes{};
  /// The last saved axis runs over (channel, position) with this many channels, and (position, channel) is wanted.
  Index channels = 1;

  [[nodiscard]] int wanted_axis(int saved_axis) const { return axes.rank == 0 ? saved_axis : axes[saved_axis]; }
  [[nodiscard]] Dims dims() const {
    Dims wanted = saved.dims;
    for (int axis = 0; axis < wanted.rank; ++axis) wanted[wanted_axis(axis)] = saved.dims[axis];
    return wanted;
  }

  /// Reads only as far along the first saved axis as the blocks reach.
  void copy_to(std::span<const Block> blocks) const;
  void copy_to(void* whole) const { copy_to({{Block{whole, dims()}}}); }
  [[nodiscard]] AnyTensor copy() const {
    AnyTensor x;
    copy_to(AnyTensorAccess::reset(x, dtype, dims()));
    return x;
  }
};

/// Puts the elements of a saved tensor that belong in one block there.
class BlockWriter {
 public:
  BlockWriter(const Incoming& x, const Block& block)
      : data_(static_cast<char*>(block.data)), width_(bytes_of(x.dtype)), channels_(x.channels) {
    while (axes_.rank + x.saved.dims.rank < 2) axes_.push_back({});
    const Dims strides = dense_strides(block.dims);
    for (int axis = 0; axis < x.saved.dims.rank; ++axis) {
      const int wanted = x.wanted_axis(axis);
      axes_.push_back({x.saved.dims[axis], block.start[wanted], block.dims[wanted], strides[wanted] * width_});
    }
    if (x.axes.rank == 0 && block.dims == x.saved.dims) {
      const Index size = checked_size("tensor", block.dims, width_);
      axes_ = {Axis{}, Axis{size, 0, size, width_}};
    }
  }

  /// `piece` begins with the element whose position in the saved order is `first`.
  void write(Index first, std::string_view piece) const {
    const Axis& down = axes_[axes_.rank - 2];
    const Axis& across = axes_[axes_.rank - 1];
    const Index end = first + std::ssize(piece) / width_;
    for (Index at = first; at < end;) {
      Tile tile{piece.data() + (at - first) * width_, at / across.extent % down.extent, at % across.extent};
      tile.columns = std::min(across.extent - tile.column, end - at);
      if (tile.columns == across.extent)
        tile.rows = std::min({(end - at) / across.extent, down.extent - tile.row, most_rows});
      Index offset = 0;
      bool is_inside = true;
      Index outer = at / across.extent / down.extent;
      for (int axis = axes_.rank - 3; axis >= 0; outer /= axes_[axis--].extent) {
        is_inside = is_inside && axes_[axis].holds(outer % axes_[axis].extent);
        offset += axes_[axis].offset(outer % axes_[axis].extent);
      }
      if (is_inside) write_tile(tile, offset);
      at += tile.rows * tile.columns;
    }
  }

 private:
  /// A saved axis, of which the block has `count` positions from `start` on, `stride` bytes apart.
  struct Axis {
    Index extent = 1, start = 0, count = 1, stride = 0;

    [[nodiscard]] bool holds(Index position) const { return position >= start && position < start + count; }
    [[nodiscard]] Index offset(Index position) const { return (position - start) * stride; }
    /// The first and the end of those among `length` positions from `first` on that the block has.
    [[nodiscard]] std::pair<Index, Index> clip(Index first, Index length) const {
      return {std::max(first, start), std::min(first + length, start + count)};
    }
  };

  /// Neighbours in the saved order, along its last two axes: a part of one row, or several whole rows.
  struct Tile {
    const char* data = nullptr;
    Index row = 0, column = 0, rows = 1, columns = 0;
  };
  /// With this many, a transposition writes whole cache lines.
  static constexpr Index most_rows = 32;

  void write_tile(const Tile& tile, Index offset) const {
    const Axis down = axes_[axes_.rank - 2];
    const Axis across = axes_[axes_.rank - 1];
    const std::pair rows = down.clip(tile.row, tile.rows);
    const auto copy = [&, to = data_](Index saved_column, Index column, std::size_t bytes) {
      const Index row_bytes = tile.columns * width_;
      const Index from = (saved_column - tile.column) * width_ - tile.row * row_bytes;
      for (Index row = rows.first; row < rows.second; ++row)
        std::memcpy(to + (offset + down.offset(row) + across.offset(column)), tile.data + (from + row * row_bytes),
                    bytes);
    };
    if (across.stride == width_ && channels_ == 1) {
      const auto [begin, end] = across.clip(tile.column, tile.columns);
      if (begin < end) copy(begin, begin, static_cast<std::size_t>((end - begin) * width_));
      return;
    }
    const Index positions = across.extent / channels_;
    for (Index saved = tile.column; saved < tile.column + tile.columns; ++saved) {
      const Index column = channels_ == 1 ? saved : saved % positions * channels_ + saved / positions;
      // A constant size makes the commonest copy one instruction.
      if (across.holds(column))
        width_ == 4 ? copy(saved, column, 4) : copy(saved, column, static_cast<std::size_t>(width_));
    }
  }

  char* data_;
  Index width_, channels_;
  PerAxis<Axis> axes_;  // at least two
};

inline void Incoming::copy_to(std::span<const Block> blocks) const {
  const auto width = static_cast<std::size_t>(bytes_of(saved.dtype));
  ByteRange range{0, saved.size()};
  if (saved.dims.rank > 0 && range.size() > 0) {
    const std::size_t step = range.size() / static_cast<std::size_t>(saved.dims[0]);
    std::swap(range.begin, range.end);
    for (const int axis = wanted_axis(0); const Block& block : blocks) {
      range.begin = std::min(range.begin, step * static_cast<std::size_t>(block.start[axis]));
      range.end = std::max(range.end, step * static_cast<std::size_t>(block.start[axis] + block.dims[axis]));
    }
  }
  std::string room;
  std::size_t first = range.begin / width;
  const auto write = [&](std::string_view piece) {
    const std::string_view elements = converted(piece, saved.dtype, dtype, room);
    for (const Block& block : blocks) BlockWriter(*this, block).write(static_cast<Index>(first), elements);
    first += piece.size() / width;
  };
  saved.pour(write, range);
}

inline AnyTensor read_tensor(RawTensor saved) { return Incoming{std::move(saved)}.copy(); }

}  // namespace weft::detail::io
