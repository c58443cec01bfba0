// The kernel of a depthwise convolution: each channel is a sum of its own over the places of a window.
#pragma once

#include <cstddef>

#include "weft/products/window_reader.hpp"

namespace weft::detail::simd {

template <class T, class Arch>
class DepthwiseProduct {
 public:
  [[gnu::noinline]] static void rows(const ProductCode& /*code*/, const ProductCall& call, Index first_row,
                                     Index row_count, std::byte* out, std::byte* scratch, bool /*is_panel*/) {
    const Index channels = call.columns;
    if (row_count <= 0 || channels == 0) return;
    T* const zeros = reinterpret_cast<T*>(scratch);
    T* const sums = reinterpret_cast<T*>(out);
    for (Index i = 0; i < channels; ++i) zeros[i] = 0;
    for (Index i = 0; call.depth == 0 && i < row_count * channels; ++i) sums[i] = 0;
    const Index most = at_most(call.depth, block_depth);
    auto* const places = reinterpret_cast<const T**>(scratch + bytes_of_zeros(call));
    auto* const runs = reinterpret_cast<typename Reader::Run*>(places + most * height);
    for (Index k = 0; k < call.depth; k += block_depth) {
      Reader reader(call.left, call.windows, runs, reinterpret_cast<typename Reader::Span*>(runs + most));
      Band band{places, matrix_of<T>(call.right).from(k, 0).data, 0, at_most(call.depth - k, block_depth), channels,
                k > 0};
      reader.select(k * channels, band.depth * channels);
      auto walk = reader.rows_from(first_row);
      for (Index row = 0; row < row_count; row += height) {
        band.rows = at_most(row_count - row, height);
        // A band that is short computes its last row again.
        for (Index i = 0; i < height; ++i) {
          reader.locate(walk.place, zeros, places + i, height);
          if (row + i + 1 < row_count) walk.next();
        }
        Index column = 0;
        for (; column + registers * lanes <= channels; column += registers * lanes)
          tile<registers>(band, column, sums + row * channels);
        for (; column < channels; column += lanes)
          tile<1>(band, column, sums + row * channels, static_cast<int>(at_most(channels - column, lanes)));
      }
    }
  }

  static Index scratch_bytes(const ProductCall& call) {
    constexpr Index each = height * sizeof(const T*) + sizeof(typename Reader::Run) + sizeof(typename Reader::Span);
    return bytes_of_zeros(call) + at_most(call.depth, block_depth) * each;
  }

  /// The channels must be contiguous, and never cross an edge.
  static bool fits(const ProductCall& call) {
    constexpr int last = 2 * WindowMap::side - 1;
    const WindowMap& map = call.windows;
    const int axis = map.axis[last];
    if (call.rows == 0 || call.columns == 0 || call.depth == 0) return true;
    for (int w = 0; w < last; ++w)
      if (map.axis[w] == axis) return false;
    Index places = 0;
    return axis != none && map.extents[last] == call.columns && map.steps[last] == 1 && call.left.strides[axis] == 1 &&
           map.starts[axis] >= 0 && map.starts[axis] <= call.left.extents[axis] - call.columns &&
           call.right.strides[1] == 1 && (call.depth == 1 || call.right.strides[0] == call.columns) &&
           !product_overflows(call.depth, call.columns, places) && map.suits(call.left, call.rows, places);
  }

 private:
  using Reader = WindowReader<T, Arch>;
  using P = Full<T, Arch>;
  using V = typename P::Raw;
  static constexpr Index lanes = P::size;
  static constexpr int height = 4, registers = 2;
  static constexpr Index block_depth = 512;  // as in other products, so that the error grows no faster

  struct Band {
    const T* const* places;  // for each step in depth, the channels of each row
    const T* weights;
    Index rows, depth, channels;
    bool add;  // to what earlier blocks left in the result
  };

  static Index bytes_of_zeros(const ProductCall& call) { return (call.columns * Index{sizeof(T)} + 63) / 64 * 64; }

  /// `count`, if given, is the lanes to use.
  template <int Registers, class... Count>
  WEFT_DETAIL_INLINE static void tile(const Band& band, Index column, T* out, Count... count) {
    const auto read = [&](const T* from)
                          __attribute__((always_inline)) { return load<P>(from, count...).template get<0>(); };
    V sums[height][static_cast<unsigned>(Registers)];
#pragma GCC unroll 8
    for (int n = 0; n < height * Registers; ++n) sums[n / Registers][n % Registers] = V{};
    // The last place of a window is the one that no earlier window has read.
#pragma GCC unroll 8
    for (int n = 0; n < height * Registers; ++n)
      fetch_ahead<V>(band.places[(band.depth - 1) * height + n / Registers], column + n % Registers * lanes + 1024);
    for (Index k = 0; k < band.depth; ++k) {
#pragma GCC unroll 8
      for (int j = 0; j < Registers; ++j) {
        const Index at = column + j * lanes;
        const V weight = read(band.weights + k * band.channels + at);
#pragma GCC unroll 8
        for (int i = 0; i < height; ++i)
          sums[i][j] = add_product<P>(sums[i][j], read(band.places[k * height + i] + at), weight);
      }
    }
#pragma GCC unroll 8
    for (int n = 0; n < height * Registers; ++n) {
      if (n / Registers >= band.rows) break;
      T* const to = out + n / Registers * band.channels + column + n % Registers * lanes;
      const V sum = sums[n / Registers][n % Registers];
      store(to, P::of(band.add ? sum + read(to) : sum), count...);
    }
  }
};

}  // namespace weft::detail::simd
