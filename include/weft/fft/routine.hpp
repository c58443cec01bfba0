// The routine behind every transform: it finds the lines along an axis, and has their derivative.
#pragma once

#include <algorithm>
#include <concepts>

#include "weft/fft/any_length.hpp"
#include "weft/fft/butterflies.hpp"
#include "weft/fft/real.hpp"
#include "weft/graph/build/axes.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/primitives/complex.hpp"
#include "weft/graph/primitives/lines.hpp"

namespace weft::detail {
namespace fourier {

/// A routine's setting, which files hold.
struct Form {
  bool is_inverse = false;
  bool is_real = false;  // on the side of the signal. The spectrum then has only its first half
  bool divides = false;  // by the length
  int later_axes = 0;    // after the one that is transformed, so that any number of batch axes may come before it

  static constexpr Form of(Bits setting) {
    return {(setting & 1U) != 0, (setting & 2U) != 0, (setting & 4U) != 0, static_cast<int>(setting / 8 % max_rank)};
  }
  [[nodiscard]] constexpr Bits setting() const {
    return (is_inverse ? 1U : 0U) + (is_real ? 2U : 0U) + (divides ? 4U : 0U) + 8 * static_cast<Bits>(later_axes);
  }

  [[nodiscard]] constexpr bool takes_reals() const { return is_real && !is_inverse; }
  [[nodiscard]] constexpr bool gives_reals() const { return is_real && is_inverse; }
  [[nodiscard]] constexpr int axis(int rank) const { return rank - 1 - later_axes; }
};

/// Up to this length, several lines at once fit a cache.
inline constexpr Index longest_side_by_side = 4096;

/// One call of the routine.
template <class T, class Arch>
class Runner {
 public:
  explicit Runner(const RoutineCall& call)
      : form_(Form::of(call.setting)),
        from_(side(call.operands[0], form_.takes_reals())),
        to_(side(call.result, form_.gives_reals())),
        n_(form_.is_inverse ? to_.lines.length : from_.lines.length),
        scale_(form_.divides ? static_cast<T>(1 / static_cast<double>(n_)) : 1),
        arena_(call.operands[1].data, checked_size("fft", call.operands[1].dims, sizeof(T)) * Index{sizeof(T)}) {}

  void run() {
    if (to_.lines.count() == 0) return;
    if (form_.is_real && n_ % 2 == 0) return each_line(RealTransform<T, Arch>(n_, form_.is_inverse, arena_));
    if (!form_.is_real && to_.lines.inner > 1 && n_ <= longest_side_by_side && is_smooth(n_)) return side_by_side();
    each_line(ComplexTransform<T, Arch>(n_, arena_));
  }

 private:
  using Z = simd::ComplexLanes<T, Arch>;

  struct Side {
    T* data;
    Index parts;  // of an element
    Lines lines;

    [[nodiscard]] Index reals() const { return parts * lines.length; }
    [[nodiscard]] T* line(Index number) const { return data + parts * lines.start(number); }
    [[nodiscard]] Index step() const { return parts * lines.inner; }
  };

  [[nodiscard]] Side side(const RoutineCall::Array& array, bool is_real) const {
    const Dims dims = leading_axes(array.dims, array.dims.rank - (is_real ? 0 : 1));
    return {static_cast<T*>(array.data), is_real ? 1 : 2, Lines(dims, form_.axis(dims.rank))};
  }

  /// Along an axis that is not the last, neighbouring lines already lie as lanes do.
  void side_by_side() {
    const Butterflies<T, Arch> butterflies(n_, Roots(n_, arena_), 1, arena_);
    Z* const strip = arena_.take<Z>(n_);
    const Index inner = to_.lines.inner;
    for (Index outer = 0; outer < to_.lines.outer && inner > 0; ++outer) {
      for (Index column = 0; column < inner; column += Z::lanes) {
        const Index line = outer * inner + column;
        const Index ahead = column + Z::lanes < inner ? 2 * Z::lanes : 0;
        butterflies.run(strip, {from_.line(line), 2 * inner, inner - column, ahead, form_.is_inverse},
                        {to_.line(line), 2 * inner, inner - column, ahead, form_.is_inverse, scale_});
      }
    }
  }

  /// Lines that are strided, or real and of odd length, go through a copy.
  void each_line(const auto& transform) {
    const Index total = to_.lines.count();
    const bool widens = form_.is_real && n_ % 2 != 0;
    if (to_.lines.inner == 1 && !widens)
      return transform.run({from_.data, from_.reals(), to_.data, to_.reals(), total, form_.is_inverse, scale_});
    const Index group = transform.group();
    const Index pitch = form_.is_real && !widens ? n_ + 2 : 2 * n_;
    T* const given = arena_.take<T>(group * pitch);
    T* const found = form_.is_real && !widens ? arena_.take<T>(group * pitch) : given;
    for (Index first = 0; first < total; first += group) {
      const Index count = std::min(total - first, group);
      for (Index line = 0; line < count; ++line) collect(from_.line(first + line), given + line * pitch, widens);
      transform.run({given, pitch, found, pitch, count, form_.is_inverse, scale_});
      for (Index line = 0; line < count; ++line) {
        T* const y = to_.line(first + line);
        copy(found + line * pitch, widens ? 2 : to_.parts, y, to_.step(), to_);
        if (form_.takes_reals()) y[1] = 0;
      }
    }
  }

  void collect(const T* x, T* line, bool widens) const {
    if (widens) std::fill_n(line, 2 * n_, T{});
    copy(x, from_.step(), line, widens ? 2 : from_.parts, from_);
    if (!widens || !form_.is_inverse) return;
    line[1] = 0;
    for (Index k = 1; 2 * k < n_; ++k) {
      line[2 * (n_ - k)] = line[2 * k];
      line[2 * (n_ - k) + 1] = -line[2 * k + 1];
    }
  }

  static void copy(const T* from, Index from_step, T* to, Index to_step, const Side& like) {
    for (Index k = 0; k < like.lines.length; ++k) {
      to[k * to_step] = from[k * from_step];
      if (like.parts == 2) to[k * to_step + 1] = from[k * from_step + 1];
    }
  }

  Form form_;
  Side from_, to_;
  Index n_;
  T scale_;
  Arena arena_;
};

constexpr Size half_spectrum(Sizes& sizes, Size n) { return sizes.add(sizes.divide(n, 2), Sizes::one); }

constexpr Value transformed(std::same_as<Value> auto x, Form form, Size n);

}  // namespace fourier

namespace prim {

struct Fft {
  static constexpr const char* name = "fft";
  static constexpr bool may_fail = false;
  static constexpr bool takes_batch = true;
  static constexpr bool takes_complex = true;
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;

  /// Enough for the widest registers, and if the length is not known yet, for a prime one.
  static constexpr Node scratch(Graph& graph, const Node& routine) {
    const auto form = fourier::Form::of(routine.setting());
    const Node& signal = form.is_inverse ? routine : graph[routine.operands[0]];
    const int axis = form.axis(signal.shape.rank);
    const Size n = axis < 0 ? Sizes::one : signal.shape[axis];
    Sizes& sizes = graph.sizes;
    const Index known = sizes.value_or(n, 0);
    const Size large = sizes.multiply(n, sizes.constant(known > 0 && fourier::is_smooth(known) ? 12 : 25));
    const Size small = sizes.minimum(n, sizes.constant(fourier::longest_side_by_side));
    const Size reals = sizes.add(large, sizes.add(sizes.multiply(small, sizes.constant(64)), sizes.constant(2048)));
    return {.kind = Kind::uninitialized, .dtype = part_type(routine.dtype), .shape = {reals}};
  }

  static constexpr bool has_rows(const Graph& graph, const Node& routine) {
    const auto form = fourier::Form::of(routine.setting());
    return form.axis((form.is_inverse ? graph[routine.operands[0]] : routine).shape.rank - 1) > 0;
  }

  static constexpr bool fits(const RoutineCall& call) {
    const auto form = fourier::Form::of(call.setting);
    const RoutineCall::Array& x = call.operands[0];
    const RoutineCall::Array& room = call.operands[1];
    Dims signal = form.is_inverse ? call.result.dims : x.dims;
    const int rank = signal.rank - (form.is_real ? 0 : 1);
    const int axis = form.axis(rank);
    if (form.setting() != call.setting || axis < 0 || rank == max_rank || signal[axis] < 1) return false;
    Dims spectrum = splice_axes(leading_axes(signal, rank), rank, 0, {2});
    if (form.is_real)
      spectrum[axis] = signal[axis] / 2 + 1;
    else if (signal != spectrum)
      return false;
    return spectrum == (form.is_inverse ? x.dims : call.result.dims) && call.result.dtype == x.dtype &&
           !is_storage_only(x.dtype) && room.is_scratch && room.dtype == x.dtype;
  }

  template <class T, class Arch>
  static void run([[maybe_unused]] const RoutineCall& call) {
    if constexpr (std::floating_point<T>) fourier::Runner<T, Arch>(call).run();
  }

  /// The matrix of a transform is symmetric. Half a spectrum stands for the whole, in which most terms come twice.
  static constexpr auto derivative(auto g, auto y, auto x, auto /*scratch*/) {
    auto form = fourier::Form::of(y.node().setting());
    const int axis = form.axis(x.rank());
    const Size n = (form.is_inverse ? y : x).shape()[axis];
    if (!form.is_real) return fourier::transformed(g, form, n);
    const auto weighted_conjugate = [&](Value z, double weight) {
      const Value twice = z.builder->iota(z.shape(), axis) * 2;
      const Value re = real_part(z);
      const Value is_lone = call<LogicalOr>(twice == 0, twice == z.builder->value_of(n));
      const Value weights = where(is_lone, constant_like(re, 1), weight);
      const Value scaled = re * weights;
      return from_parts(scaled, imaginary_part(z) * -weights);
    };
    form.is_inverse = !form.is_inverse;
    if (form.is_inverse) return fourier::transformed(weighted_conjugate(g, 0.5), form, n);
    return weighted_conjugate(fourier::transformed(g, form, n), 2);
  }
  static constexpr int linear_operand = 0;
  static constexpr Value reach(Value y, Value paths) {
    const int axis = 1 << fourier::Form::of(y.node().setting()).axis(y.rank());
    return project(insert_axes(reduce_sum(paths, axis), axis, y.shape()), y.dtype());
  }
};

}  // namespace prim

/// `x` has the type that the form takes, and the extent that goes with a signal of length `n`, which is at least 1.
constexpr Value fourier::transformed(std::same_as<Value> auto x, Form form, Size n) {
  const Size extent = form.takes_reals() ? half_spectrum(x.sizes(), n) : n;
  const DType type = form.gives_reals() ? part_type(x.dtype()) : complex_of(x.dtype());
  return routine<prim::Fft>(type, with_extent(x.shape(), form.axis(x.rank()), extent), form.setting(), x);
}

}  // namespace weft::detail
