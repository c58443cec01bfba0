// The device memory that calls work in, and the parcels in which small host tensors travel together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "weft/cuda/driver/memory.hpp"

namespace weft::detail::gpu {

/// Numbered blocks, which only grow. A call holds the mutex while it sends its work.
class DeviceScratch {
 public:
  enum Block : std::uint8_t { fault, arguments, results, late_results, first_of_plan };

  std::mutex mutex;

  /// Readies a block for work on `stream`. It loses its contents if it grows, unless it `keeps` them.
  Address reserve(const StreamRef& stream, std::size_t block, Index bytes, bool keeps = false) {
    if (bytes == 0) return 0;
    if (block >= blocks_.size()) blocks_.resize(block + 1);
    std::shared_ptr<DeviceMemory>& memory = blocks_[block];
    if (memory != nullptr) memory->use(stream, DeviceMemory::Access::write);
    if (memory != nullptr && memory->bytes >= bytes) return memory->address;
    if (!keeps && !stream->is_captured()) memory.reset();
    auto larger = std::make_shared<DeviceMemory>(stream, bytes);
    if (memory != nullptr) stream->copy(larger->address, memory->address, memory->bytes);
    stream->mark();
    memory = std::move(larger);
    return memory->address;
  }

  [[nodiscard]] Index bytes() const {
    Index total = 0;
    for (const std::shared_ptr<DeviceMemory>& memory : blocks_) total += memory != nullptr ? memory->bytes : 0;
    return total;
  }

  /// A graph that a user has captured refers to the present blocks and to what `launches` owns. Those then outlive
  /// any growth.
  void keep_for_graph(std::shared_ptr<const void> launches) {
    captured_.insert(blocks_.begin(), blocks_.end());
    captured_.insert(std::move(launches));
  }

  void clear() {
    blocks_.clear();
    captured_.clear();
  }

 private:
  std::vector<std::shared_ptr<DeviceMemory>> blocks_;
  std::set<std::shared_ptr<const void>> captured_;
};

/// Host memory with a twin in one block on the device. A transfer takes microseconds, so the small pieces share one.
template <class Byte>
class Parcel {
 public:
  void add(std::size_t slot, Byte* host, Index bytes) { pieces_.push_back({slot, host, bytes}); }
  [[nodiscard]] bool empty() const { return pieces_.empty(); }

  /// Gives each piece's slot its address.
  void place(const StreamRef& stream, DeviceScratch& scratch, DeviceScratch::Block block, std::vector<Address>& slots) {
    std::ranges::partition(pieces_, &Piece::is_small);
    Index total = 0;
    for (Piece& piece : pieces_) {
      piece.offset = total;
      total = checked(SizeKind::add, total, checked(SizeKind::add, piece.bytes, alignment - 1) / alignment * alignment);
      if (piece.is_small()) small_.resize(static_cast<std::size_t>(total));
    }
    address_ = scratch.reserve(stream, block, total);
    for (const Piece& piece : pieces_) slots[piece.slot] = address_of(piece);
  }

  /// Returns whether the host's memory may still be in use.
  bool upload(const Stream& stream) {
    for (const Piece& piece : pieces_)
      piece.is_small() ? void(std::copy_n(piece.host, piece.bytes, small_.begin() + piece.offset))
                       : stream.upload(address_of(piece), piece.host, piece.bytes);
    stream.upload(address_, small_.data(), std::ssize(small_));
    return !std::ranges::all_of(pieces_, &Piece::is_small);
  }

  void download(const Stream& stream) {
    stream.download(small_.data(), address_, std::ssize(small_));
    for (const Piece& piece : pieces_)
      if (!piece.is_small()) stream.download(piece.host, address_of(piece), piece.bytes);
    stream.wait();
    for (const Piece& piece : pieces_)
      if (piece.is_small()) std::copy_n(small_.begin() + piece.offset, piece.bytes, piece.host);
  }

 private:
  static constexpr Index alignment = 64;

  struct Piece {
    std::size_t slot;
    Byte* host;
    Index bytes, offset = 0;

    [[nodiscard]] bool is_small() const { return bytes <= 16384; }
  };

  [[nodiscard]] Address address_of(const Piece& piece) const { return address_ + static_cast<Address>(piece.offset); }

  std::vector<Piece> pieces_;
  std::vector<std::byte> small_;
  Address address_ = 0;
};

}  // namespace weft::detail::gpu
