// Finds the elements of the matrix that has a window of an array in each row, with zeros beyond the array's edges.
#pragma once

#include "weft/products/call.hpp"
#include "weft/products/matrix.hpp"

namespace weft::detail::simd {

/// It works on a range of the columns at a time, which `select` chooses.
template <class T, class Arch>
class WindowReader {
 public:
  static constexpr int side = WindowMap::side;
  static constexpr int most_edges = ProductOperand::most_axes;

  /// An element, or a displacement. It has a coordinate on each axis of the array whose *edges* the windows cross.
  struct Place {
    Index offset = 0;
    Index at[most_edges]{};
  };
  /// Columns that lie wholly inside the array or wholly outside it, in any row.
  struct Run {
    Place place;
    Index count;
  };
  /// Columns that are contiguous in the array. They start at `at[0]` in a copy, and at `at[1]` from `in_place`.
  struct Span {
    Index at[2];
    Index count;
  };

 private:
  struct Axis {
    Index extent = 1, stride = 1, step = 0;
    int edge = none;
  };

 public:
  /// Goes through the positions of four axes in order.
  class Walk {
   public:
    Place place;

    Walk(const Axis* axes, const Place& origin, Index position) : place(origin), axes_(axes) {
      for (int w = side - 1; w >= 0 && position > 0; position /= axes[w--].extent)
        move(axes[w], index_[w] = position % axes[w].extent);
    }
    WEFT_DETAIL_INLINE void next() {
      for (int w = side - 1; w >= 0; --w) {
        if (++index_[w] < axes_[w].extent) return move(axes_[w], 1);
        move(axes_[w], 1 - axes_[w].extent);
        index_[w] = 0;
      }
    }
    /// The positions until the last axis starts again.
    [[nodiscard]] Index left_in_line() const { return axes_[side - 1].extent - index_[side - 1]; }
    /// Moves on by some of those.
    WEFT_DETAIL_INLINE void skip(Index count) {
      index_[side - 1] += count - 1;
      move(axes_[side - 1], count - 1);
      next();
    }

   private:
    WEFT_DETAIL_INLINE void move(const Axis& axis, Index by) {
      place.offset += by * axis.stride;
      if (axis.edge != none) place.at[axis.edge] += by * axis.step;
    }

    const Axis* axes_;
    Index index_[side]{};
  };

  /// The matrix has some elements. `runs` and `spans` each have room for as many as will be selected.
  WindowReader(const ProductOperand& array, const WindowMap& map, Run* runs, Span* spans)
      : data_(reinterpret_cast<const T*>(array.data)), runs_(runs), spans_(spans) {
    for (int w = 0; w < 2 * side; ++w)
      if (const int a = map.axis[w]; a != none)
        axes_[w] = {map.extents[w], map.steps[w] * array.strides[a], map.steps[w]};
    for (int a = 0; a < map.rank; ++a) {
      Index low = map.starts[a];
      Index high = low;
      for (int w = 0; w < 2 * side; ++w)
        if (map.axis[w] == a) (map.steps[w] < 0 ? low : high) += map.steps[w] * (map.extents[w] - 1);
      origin_.offset += map.starts[a] * array.strides[a];
      if (low >= 0 && high < array.extents[a]) continue;
      for (int w = 0; w < 2 * side; ++w)
        if (map.axis[w] == a) axes_[w].edge = edges_;
      origin_.at[edges_] = map.starts[a];
      limits_[edges_++] = array.extents[a];
    }
    Axis& last = axes_[2 * side - 1];
    if (last.edge != none) return;
    run_ = last;
    last = {};
  }

  [[nodiscard]] Walk rows_from(Index row) const { return {axes_, origin_, row}; }

  [[gnu::noinline]] void select(Index first, Index count) {
    Walk walk(axes_ + side, {}, first / run_.extent);
    low_ = high_ = walk.place;
    run_count_ = span_count_ = 0;
    for (Index done = 0, skip = first % run_.extent; done < count; skip = 0, walk.next()) {
      Run& run = runs_[run_count_++] = {walk.place, at_most(run_.extent - skip, count - done)};
      run.place.offset += skip * run_.stride;
      for (int e = 0; e < edges_; ++e) {
        if (run.place.at[e] < low_.at[e]) low_.at[e] = run.place.at[e];
        if (run.place.at[e] > high_.at[e]) high_.at[e] = run.place.at[e];
      }
      const Index offset = run.place.offset - runs_[0].place.offset;
      if (span_count_ == 0 || offset != spans_[span_count_ - 1].at[1] + spans_[span_count_ - 1].count)
        spans_[span_count_++] = {{done, offset}, 0};
      spans_[span_count_ - 1].count += run.count;
      done += run.count;
    }
  }

  [[nodiscard]] const Span* spans() const { return spans_; }
  [[nodiscard]] Index span_count() const { return span_count_; }

  /// How many rows in a line, up to `most`, have all that is selected where the spans find it.
  [[nodiscard]] WEFT_DETAIL_INLINE Index rows_in_place(const Walk& walk, Index most) const {
    if (run_.stride != 1 || !is_inside(walk.place, low_, high_)) return 0;
    const Index count = at_most(walk.left_in_line(), most);
    const Axis& axis = axes_[side - 1];
    if (axis.edge == none) return count;
    if (axis.step <= 0) return 1;
    return at_most(count, (limits_[axis.edge] - 1 - walk.place.at[axis.edge] - high_.at[axis.edge]) / axis.step + 1);
  }
  /// From one of those to the next.
  [[nodiscard]] Index row_stride() const { return axes_[side - 1].stride; }
  [[nodiscard]] const T* in_place(const Place& row) const { return data_ + (row.offset + runs_[0].place.offset); }

  /// Writes where each run of a row begins, `stride` pointers apart. For one that lies outside, that is `zeros`.
  WEFT_DETAIL_INLINE void locate(const Place& row, const T* zeros, const T** to, Index stride) const {
    const bool is_whole = is_inside(row, low_, high_);
    const T* const data = data_;
    for (const Run* run = runs_; run != runs_ + run_count_; ++run, to += stride)
      *to = is_whole || is_inside(row, run->place, run->place) ? data + (row.offset + run->place.offset) : zeros;
  }

  /// Writes what is selected of some rows that are in place, densely and `pitch` elements apart.
  WEFT_DETAIL_INLINE void copy_in_place(const Place& first, Index rows, T* to, Index pitch) const {
    const Index stride = row_stride();
    for (const Span* span = spans_; span != spans_ + span_count_; ++span) {
      const T* const from = in_place(first) + span->at[1];
      for (Index i = 0, count = span->count, at = span->at[0]; i < rows; ++i)
        fill(to + i * pitch + at, count, from + i * stride);
    }
  }

  /// The same for any one row.
  [[gnu::noinline]] void copy(const Place& row, T* to) const {
    if (run_.extent == 1) {
      for (const Run* run = runs_; run != runs_ + run_count_; ++run)
        *to++ = is_inside(row, run->place, run->place) ? data_[row.offset + run->place.offset] : 0;
      return;
    }
    for (const Run* run = runs_; run != runs_ + run_count_; to += run++->count) {
      if (!is_inside(row, run->place, run->place))
        fill(to, run->count);
      else if (const T* const from = data_ + (row.offset + run->place.offset); run_.stride == 1)
        fill(to, run->count, from);
      else
        copy_matrix<Arch, T>({from, 0, run_.stride}, 1, run->count, to, 0);
    }
  }

 private:
  using P = Full<T, Arch>;

  [[nodiscard]] WEFT_DETAIL_INLINE bool is_inside(const Place& row, const Place& low, const Place& high) const {
    for (int e = 0; e < edges_; ++e)
      if (row.at[e] + low.at[e] < 0 || row.at[e] + high.at[e] >= limits_[e]) return false;
    return true;
  }

  /// With zeros, unless there is a source.
  template <class... Source>
  WEFT_DETAIL_INLINE static void fill(T* to, Index count, Source... from) {
    const auto write = [&](Index at, auto... some) __attribute__((always_inline)) {
      if constexpr (sizeof...(from) == 0)
        store(to + at, splat<P>(T{}), some...);
      else
        store(to + at, load<P>((from, ...) + at, some...), some...);
    };
    Index at = 0;
    for (; at + P::size <= count; at += P::size) write(at);
    if (at < count) write(at, static_cast<int>(count - at));
  }

  const T* data_;
  Axis axes_[2 * side];
  Axis run_;  // the last axis of the columns, unless that crosses an edge
  Place origin_;
  Index limits_[most_edges]{};
  int edges_ = 0;

  Run* runs_;
  Span* spans_;
  Index run_count_ = 0, span_count_ = 0;
  Place low_, high_;  // of the runs
};

}  // namespace weft::detail::simd
