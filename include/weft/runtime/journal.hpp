// Keeps the parts of a destination that a call overwrites, and puts them back if the call fails.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"

namespace weft::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_gathered_index(Index index, Index extent) {
  fail("gather or scatter: index " + std::to_string(index) + " is out of range for extent " + std::to_string(extent));
}

/// Wraps a negative index once, and raises an error if it is then out of range.
WEFT_DETAIL_INLINE Index checked_index(Index index, Index extent) {
  const Index wrapped = index < 0 ? index + extent : index;
  if (static_cast<std::uint64_t>(wrapped) >= static_cast<std::uint64_t>(extent)) refuse_gathered_index(index, extent);
  return wrapped;
}

/// The elements of a dense array that an index map reaches.
struct MappedWindow {
  Index offset = 0;
  Dims strides;

  MappedWindow() = default;
  /// `axes`, `steps` and `start` are the map's.
  MappedWindow(const Dims& array, const PerAxis<int>& axes, const Dims& steps, const Dims& start) : strides(steps) {
    const Dims dense = dense_strides(array);
    for (int axis = 0; axis < array.rank; ++axis) offset += start[axis] * dense[axis];
    for (int axis = 0; axis < axes.rank; ++axis) strides[axis] *= axes[axis] < 0 ? 0 : dense[axes[axis]];
  }
};

/// What an update or a scatter writes, as runs of adjacent elements.
template <class IndexType>
struct Writes {
  Dims dims;
  MappedWindow place;
  const IndexType* indices = nullptr;
  MappedWindow index_place;
  Index extent = 0, scale = 0;  // of the axis that the indices run along
  Index run = 1;

  /// Follows the setting of the rest.
  void merge_runs() {
    for (int last = dims.rank - 1; last >= 0 && place.strides[last] == run && index_place.strides[last] == 0; --last)
      run *= dims[--dims.rank];
  }

  /// Calls `f(offset)` for each run. An index out of range is an error.
  void for_each_run(const auto& f) const {
    if (run > 0) walk(0, place.offset, index_place.offset, f);
  }

  void check() const {
    for_each_run([](Index /*offset*/) {});
  }

 private:
  void walk(int axis, Index offset, Index at, const auto& f) const {
    const Index count = axis < dims.rank ? dims[axis] : 1;
    const Index step = place.strides[axis];
    const Index index_step = index_place.strides[axis];
    if (axis + 1 < dims.rank)
      for (Index i = 0; i < count; ++i) walk(axis + 1, offset + (i * step), at + (i * index_step), f);
    else if (indices == nullptr)
      for (Index i = 0; i < count; ++i) f(offset + (i * step));
    else
      for (Index i = 0; i < count; ++i)
        f(offset + (i * step) + (checked_index(indices[at + (i * index_step)], extent) * scale));
  }
};

class Journal {
 public:
  Journal() = default;
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal() {
    for (Entry entry{}; end_ != begin_; std::memcpy(entry.place, end_ -= entry.bytes, entry.bytes))
      std::memcpy(&entry, end_ -= sizeof entry, sizeof entry);
  }

  /// The memory that `save` takes.
  template <class IndexType>
  static Index bytes_for(const Writes<IndexType>& writes, Index element_bytes) {
    const Index entry_bytes = (writes.run * element_bytes) + Index{sizeof(Entry)};
    return checked_size("journal", writes.dims, entry_bytes) * entry_bytes;
  }

  void open(void* memory) { begin_ = end_ = static_cast<std::byte*>(memory); }
  [[nodiscard]] bool is_open() const { return begin_ != nullptr; }

  template <class T, class IndexType>
  void save(T* array, const Writes<IndexType>& writes) {
    writes.for_each_run([&](Index offset) {
      const Entry entry{array + offset, static_cast<std::size_t>(writes.run) * sizeof(T)};
      writes.run == 1 ? std::memcpy(end_, entry.place, sizeof(T)) : std::memcpy(end_, entry.place, entry.bytes);
      std::memcpy(end_ + entry.bytes, &entry, sizeof entry);
      end_ += entry.bytes + sizeof entry;
    });
  }

  /// The call has succeeded.
  void discard() { end_ = begin_; }

 private:
  /// Follows the bytes that it describes, so that the journal reads backwards.
  struct Entry {
    void* place;
    std::size_t bytes;
  };

  std::byte* begin_ = nullptr;
  std::byte* end_ = nullptr;
};

}  // namespace weft::detail
