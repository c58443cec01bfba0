// The parts of a tensor that this process holds, and how elements get into and out of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "weft/dynamic/any_tensor.hpp"
#include "weft/mesh/layout.hpp"

namespace weft::detail {

/// Offsets here count bytes of the whole tensor, in row-major order.
class Shards {
 public:
  /// The most that a process holds of other devices' data while a tensor streams past.
  static constexpr Index piece_bytes = Index{1} << 22;

  DType dtype = DType::f32;
  Dims dims;
  Layout layout;
  std::vector<AnyTensor> parts;  // one for each device of this process

  /// For the devices to fill, each with its own part. `take_shape_from_parts` follows.
  explicit Shards(Layout how) : layout(std::move(how)), parts(static_cast<std::size_t>(transport().held)) {}
  void take_shape_from_parts() {
    dtype = AnyTensorAccess::dtype(first_part());
    dims = AnyTensorAccess::dims(first_part());
    for (int axis = 0; axis < dims.rank; ++axis) dims[axis] *= devices_along(axis);
  }

  /// Leaves the elements unset. The shape fits the layout.
  Shards(DType type, const Dims& whole, const Layout& how) : Shards(how) { reset(type, whole); }
  void reset(DType type, const Dims& whole) {
    dtype = type;
    dims = whole;
    parts.resize(static_cast<std::size_t>(transport().held));
    for (AnyTensor& part : parts) AnyTensorAccess::reset(part, dtype, part_dims());
  }

  static Shards zeros(DType type, const Dims& whole, const Layout& how) {
    Shards shards(type, whole, how);
    for (AnyTensor& part : shards.parts)
      std::fill_n(static_cast<std::byte*>(part.data()), AnyTensorAccess::bytes(part), std::byte{0});
    return shards;
  }

  [[nodiscard]] Transport& transport() const { return MeshAccess::transport(layout.mesh()); }
  [[nodiscard]] Index bytes() const { return byte_count("shard", dtype, dims); }
  [[nodiscard]] const AnyTensor& part(int device) const { return parts[slot(device)]; }
  [[nodiscard]] AnyTensor& part(int device) { return parts[slot(device)]; }
  [[nodiscard]] const AnyTensor& first_part() const { return part(transport().first); }

  [[nodiscard]] Dims part_dims() const {
    Dims part = dims;
    for (int axis = 0; axis < dims.rank; ++axis) part[axis] /= devices_along(axis);
    return part;
  }

  /// Where a device's part begins in the whole.
  [[nodiscard]] Dims part_start(int device) const {
    Dims start = part_dims();
    for (int axis = 0; axis < dims.rank; ++axis) {
      const int over = layout.detail_placement[axis];
      start[axis] *= over == none ? 0 : transport().grid.position(device, over);
    }
    return start;
  }

  /// Keeps what this process's devices own of `piece`, which begins at `offset`. It reads nothing else of it.
  void write(Index offset, std::span<const std::byte> piece) {
    for_each_run(offset, piece.size(), [&](const Run& run) {
      for (int device = transport().first; device < transport().first + transport().held; ++device)
        if (first_copy(device) == run.owner)
          std::memcpy(static_cast<std::byte*>(part(device).data()) + run.in_part, &piece[run.in_piece], run.length);
    });
  }

  /// Fills `piece` from `offset` on, in every process. Call it within `Transport::together`.
  void read(Index offset, std::span<std::byte> piece) const {
    const bool is_replicated = part_dims() == dims;
    const bool is_at_hand = is_replicated || transport().holds_all();
    if (!is_at_hand) std::ranges::fill(piece, std::byte{0});
    for_each_run(offset, piece.size(), [&](const Run& run) {
      const int device = is_replicated ? transport().first : run.owner;
      if (layout.mesh().is_local(device))
        std::memcpy(&piece[run.in_piece], static_cast<const std::byte*>(part(device).data()) + run.in_part, run.length);
    });
    if (!is_at_hand) transport().merge(piece);
  }

  /// Calls `f(offset, length)` for one piece of the whole tensor after another.
  void for_each_piece(const auto& f) const {
    for (Index offset = 0; offset < bytes(); offset += piece_bytes)
      f(offset, static_cast<std::size_t>(std::min(piece_bytes, bytes() - offset)));
  }

  /// Gives every process the whole tensor. Call it within `Transport::together`.
  void read_all(void* whole) const {
    for_each_piece(
        [&](Index offset, std::size_t length) { read(offset, {static_cast<std::byte*>(whole) + offset, length}); });
  }

  /// Calls `f(offset, piece)` with all the elements, in every process. Call it within `Transport::together`.
  void stream(const auto& f) const {
    std::vector<std::byte> piece;
    for_each_piece([&](Index offset, std::size_t length) {
      piece.resize(length);
      read(offset, piece);
      f(offset, std::span<const std::byte>(piece));
    });
  }

 private:
  /// Bytes that are neighbours both in the whole and in a part.
  struct Run {
    int owner = 0;  // the first device that holds them
    std::size_t in_piece = 0, in_part = 0, length = 0;
  };

  [[nodiscard]] std::size_t slot(int device) const {
    if (parts.empty()) fail("Sharded: the tensor has been moved from");
    return static_cast<std::size_t>(device - transport().first);
  }

  [[nodiscard]] int devices_along(int axis) const {
    const int over = layout.detail_placement[axis];
    return over == none ? 1 : transport().grid.size(over);
  }

  /// The first device that holds the same part as `device`.
  [[nodiscard]] int first_copy(int device) const {
    const Grid& grid = transport().grid;
    int owner = 0;
    for (const int over : layout.detail_placement)
      if (over != none) owner += grid.position(device, over) * grid.stride(over);
    return owner;
  }

  void for_each_run(Index offset, std::size_t length, const auto& f) const {
    const Dims part = part_dims();
    int last = dims.rank - 1;  // A run spans the last axis that is split, and all after it.
    Index unit = bytes_of(dtype);
    for (; last >= 0 && part[last] == dims[last]; --last) unit *= dims[last];
    const Index longest = last < 0 ? unit : unit * part[last];
    for (Run run; run.in_piece < length; run.in_piece += run.length) {
      const Index at = offset + static_cast<Index>(run.in_piece);
      Index in_part = at % unit;
      run.owner = 0;
      Index rest = at / unit;
      Index stride = unit;
      for (int axis = last; axis >= 0; rest /= dims[axis], stride *= part[axis--]) {
        in_part += rest % part[axis] * stride;
        if (const int over = layout.detail_placement[axis]; over != none)
          run.owner += static_cast<int>(rest % dims[axis] / part[axis]) * transport().grid.stride(over);
      }
      run.in_part = static_cast<std::size_t>(in_part);
      run.length = std::min(static_cast<std::size_t>(longest - at % longest), length - run.in_piece);
      f(run);
    }
  }
};

}  // namespace weft::detail
