// What a mesh needs from whatever connects its devices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "weft/base/dtype.hpp"
#include "weft/base/shape.hpp"

namespace weft {

/// The ways in which the devices along one axis of a mesh exchange data.
enum class CollectiveKind : std::uint8_t {
  all_reduce,      // each gets the sum
  all_gather,      // each gets every device's part
  reduce_scatter,  // each gets its own part of the sum
};

namespace detail {

/// Numbers the devices of a mesh in row-major order.
struct Grid {
  Dims sizes;

  [[nodiscard]] int devices() const { return static_cast<int>(checked_size("Mesh", sizes, 1)); }
  [[nodiscard]] int size(int axis) const { return static_cast<int>(sizes[axis]); }
  /// How far apart neighbours along an axis are.
  [[nodiscard]] int stride(int axis) const { return axis + 1 == sizes.rank ? 1 : stride(axis + 1) * size(axis + 1); }
  [[nodiscard]] int position(int device, int axis) const { return device / stride(axis) % size(axis); }
  /// The device that differs from `device` only by being at `place` along `axis`.
  [[nodiscard]] int peer(int device, int axis, int place) const {
    return device + (place - position(device, axis)) * stride(axis);
  }
};

/// One device's side of a collective. Parts lie end to end, in the order of their devices.
struct Exchange {
  CollectiveKind kind = CollectiveKind::all_reduce;
  int device = 0, axis = 0;
  DType dtype = DType::f32;
  const void* in = nullptr;
  void* out = nullptr;  // overlaps no input
  Index count = 0;      // the elements of the smaller of the two
};

/// Every process of a mesh makes the same calls in the same order.
class Transport {
 public:
  const Grid grid;
  /// The devices of this process are `held` in a row, from `first` on.
  const int first, held;

  Transport(const Grid& whole, int first_held, int count) : grid(whole), first(first_held), held(count) {}
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] bool holds_all() const { return held == grid.devices(); }

  /// Calls `work` once in each process. If it throws in any, this throws in all. Calls may nest.
  virtual void together(const std::function<void()>& work) = 0;
  /// Calls `work(device)` for all of this process's devices at once. If it throws on any, it ends on all.
  virtual void on_each_device(const std::function<void(int)>& work) = 0;
  /// Within `on_each_device`, runs a collective.
  virtual void exchange(const Exchange& exchange) = 0;
  /// Within `together`, gives each process the bitwise or of the bytes of all.
  virtual void merge(std::span<std::byte> bytes) = 0;

  /// `together` for work that has a result.
  template <class Work>
  auto result_of(const Work& work) {
    std::optional<decltype(work())> result;
    together([&] { result.emplace(work()); });
    return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access)
  }

  /// Within `together`, gives each process the value that the one with device 0 passes.
  [[nodiscard]] std::uint64_t from_first(std::uint64_t value) {
    if (first != 0) value = 0;
    merge(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  /// Within `together`, says whether these are the bytes that the process with device 0 passes.
  [[nodiscard]] bool is_same_as_first(std::string_view bytes) {
    if (holds_all()) return true;
    const std::uint64_t own = std::hash<std::string_view>{}(bytes);
    return own == from_first(own);
  }

  /// Within `together`, refuses data that differ between processes: each would compute with its own.
  void expect_same(const std::string& subject, std::string_view bytes) {
    if (!is_same_as_first(bytes))
      fail(subject + ": the processes pass different values. Each must use the same data and the same random keys");
  }
};

}  // namespace detail
}  // namespace weft
