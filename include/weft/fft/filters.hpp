// `convolve` and `sosfilt`: filters along the last axis, with a finite response and with an infinite one.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/fft/windows.hpp"
#include "weft/flow/construct.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/build/untyped/pad.hpp"
#include "weft/ops/callable.hpp"

namespace weft {

/// Which part of a convolution to keep, as in NumPy.
enum class ConvolveMode : std::uint8_t {
  full,   // wherever the two operands meet
  same,   // the middle, as long as the longer operand
  valid,  // wherever one lies wholly within the other
};

namespace detail {

WEFT_DETAIL_MISTAKE(
    cannot_convolve, shapes,
    "convolve: the signal needs an axis, the taps must be a vector, and neither may be empty (-1 is dyn).");
WEFT_DETAIL_MISTAKE(
    not_sections, shapes,
    "sosfilt: the sections must have the shape [sections, 6], the signal needs an axis, and a state must "
    "have the shape [sections, batch..., 2] (-1 is dyn).");

/// A signal on its way through second-order sections, each in the transposed direct form II.
class Cascade {
 public:
  Value signal;  // time is its first axis, so that a batch fills the lanes
  Value state;

  constexpr Cascade(Value sections, Value x, Value initial) : signal(x), state(initial), sections_(sections) {
    Builder& builder = *x.builder;
    const Size count = sections.shape()[0];
    if (const Index known = x.sizes().value_or(count, dyn); known >= 0 && known <= most_at_once) {
      pass(Sizes::zero, static_cast<int>(known));
      return;
    }
    LoopBuilder loop(builder, count);
    const Value carries[]{loop.carry(signal), loop.carry(state)};
    signal = carries[0];
    state = carries[1];
    pass(loop.iteration(), 1);
    loop.next(carries[0], signal);
    loop.next(carries[1], state);
    loop.close();
    signal = loop.result(carries[0]);
    state = loop.result(carries[1]);
  }

 private:
  /// Each sample waits for the one before it, so sections that share a loop overlap in the processor.
  static constexpr Index most_at_once = 8;

  /// Runs the whole signal through `count` sections from `first` on.
  constexpr void pass(Size first, int count) {
    Builder& builder = *signal.builder;
    Sizes& sizes = signal.sizes();
    const Extents batch = pick_axes(signal.shape(), ~1);
    const auto section = [&](int number) { return sizes.add(first, sizes.constant(number)); };
    const auto place_of_delay = [&](int number) {
      IndexMap map = row_of_stack(section(number / 2), batch.rank);
      map.start.push_back(sizes.constant(number % 2));
      return map;
    };
    Vector<Value> weights;
    Vector<Value> delays;
    for (int i = 0; i < count; ++i) {
      const auto entry = [&](int column) {
        return view(sections_, {.start = {section(i), sizes.constant(column)}}, {});
      };
      const Value divisor = entry(3);
      for (const int column : {0, 1, 2, 4, 5}) weights.push(entry(column) / divisor);
      for (const int number : {2 * i, 2 * i + 1}) delays.push(view(state, place_of_delay(number), batch));
    }
    const Value blank = builder.uninitialized(signal.dtype(), signal.shape());

    LoopBuilder loop(builder, signal.shape()[0]);
    const Value output = loop.carry(blank);
    for (Value& delay : delays) delay = loop.carry(delay);
    const IndexMap now = row_of_stack(loop.iteration(), batch.rank);
    Value x = view(signal, now, batch);
    Vector<Value> next;
    for (int i = 0; i < count; ++i) {
      const Value* const w = &weights[5 * i];
      const Value y = w[0] * x + delays[2 * i];
      const Value once = w[1] * x + delays[2 * i + 1];
      next.push(once - w[3] * y);
      const Value twice = w[2] * x;
      next.push(twice - w[4] * y);
      x = y;
    }
    loop.next(output, update(output, now, x));
    for (int number = 0; number < 2 * count; ++number) loop.next(delays[number], next[number]);
    loop.close();
    signal = loop.result(output);
    for (int number = 0; number < 2 * count; ++number)
      state = update(state, place_of_delay(number), loop.result(delays[number]));
  }

  Value sections_;
};

struct Filtered {
  Value signal, state;
};

namespace untyped {

constexpr Value convolve(Value x, Value taps, ConvolveMode mode) {
  if (is_complex(x.dtype())) taps = Argument(taps).promoted();
  if (is_complex(taps.dtype())) x = Argument(x).promoted();
  Checker check("convolve", x, taps);
  check.accepts_with_complex(check.common_type().dtype != DType::boolean);
  check.require(x.rank() > 0 && taps.rank() == 1, cannot_convolve);
  check.require(x.rank() < max_rank, rank_too_high);
  if (check.failed) return x;
  Sizes& sizes = x.sizes();
  const int last = x.rank() - 1;
  const Size n = x.shape()[last];
  const Size m = taps.shape()[0];
  const Size shorter = sizes.minimum(n, m);
  x = guard(x, {Sizes::one,
                Check::at_most,
                shorter,
                "convolve",
                "shape {} or {} is empty along its last axis",
                {x.shape(), taps.shape()},
                &cannot_convolve});
  const Size ramp = sizes.subtract(shorter, Sizes::one);
  const Size longer = sizes.maximum(n, m);
  const Size start = mode == ConvolveMode::full   ? Sizes::zero
                     : mode == ConvolveMode::same ? sizes.divide(ramp, 2)
                                                  : ramp;
  const Size count = mode == ConvolveMode::full   ? sizes.add(longer, ramp)
                     : mode == ConvolveMode::same ? longer
                                                  : sizes.subtract(longer, ramp);
  const Extents margin = with_extent(IndexMap::into(x.rank()).start, last, sizes.subtract(m, Sizes::one));
  const Value padded = pad_with(widen(x), {margin, margin}, x.builder->constant(computed_type(x.dtype()), 0));
  const Value reversed = flip_axes(widen(taps), 1);
  // A zero of the margins times an infinite tap would be NaN, so the results near the ends leave those terms out.
  const Value is_signal = pad_with(x.builder->constant(DType::boolean, 1, {n}), {{margin[last]}, {margin[last]}},
                                   x.builder->constant(DType::boolean, 0));
  const auto sums = [&](Size begin, Size end, bool meets_margin) {
    const auto stretches = [&](Value of) {
      return sliding_view(of, sizes.add(start, begin), sizes.subtract(end, begin), Sizes::one, m);
    };
    const Value terms = stretches(padded) * reversed;
    return reduce_sum(meets_margin ? where(stretches(is_signal), terms, 0) : terms, 1 << (last + 1));
  };
  const Size first_whole = sizes.minimum(sizes.maximum(sizes.subtract(margin[last], start), Sizes::zero), count);
  const Size cuts[]{Sizes::zero, first_whole,
                    sizes.minimum(sizes.maximum(sizes.subtract(n, start), first_whole), count), count};
  Value result = x.builder->uninitialized(padded.dtype(), with_extent(x.shape(), last, count));
  for (int piece = 0; piece < 3; ++piece)
    if (cuts[piece] != cuts[piece + 1])
      result =
          update(result, offset_along(x.rank(), last, cuts[piece]), sums(cuts[piece], cuts[piece + 1], piece != 1));
  return cast(result, x.dtype());
}

/// `state` may be left empty, for a filter at rest.
constexpr Filtered sosfilt(Value sections, Value x, Value state = {}) {
  if (is_complex(x.dtype())) sections = Argument(sections).promoted();
  Checker check("sosfilt", sections, x, state);
  const DType type = check.common_type().dtype;
  check.accepts_with_complex(is_floating(type));
  check.require(sections.rank() == 2 && x.rank() > 0 && (state.id == none || state.rank() == x.rank() + 1),
                not_sections);
  check.require(x.rank() < max_rank, rank_too_high);
  if (check.failed) return {x, state};
  Sizes& sizes = x.sizes();
  const int last = x.rank() - 1;
  sections = expect_extent(sections, 1, sizes.constant(6),
                           {.operation = "sosfilt",
                            .problem = "sections of shape {} must have 6 columns",
                            .shown = {sections.shape()},
                            .mistake = &not_sections});
  const Extents shape = stacked(sections.shape()[0], with_extent(x.shape(), last, sizes.constant(2)));
  if (state.id == none) state = x.builder->constant(type, 0, shape);
  const Check complaint{.operation = "sosfilt",
                        .problem = "the state has shape {}, and not {}",
                        .shown = {state.shape(), shape},
                        .mistake = &not_sections};
  for (int axis = 0; axis < shape.rank; ++axis) state = expect_extent(state, axis, shape[axis], complaint);

  const Value weights = widen(sections);
  const Value by_time = move_axis(widen(x), last, 0);
  const Cascade cascade(weights, by_time, widen(state));
  const Value y = cast(move_axis(cascade.signal, 0, last), type);
  return {y, cast(cascade.state, type)};
}

}  // namespace untyped
}  // namespace detail

namespace op {

template <ConvolveMode Mode = ConvolveMode::full>
struct Convolve : detail::Callable<Convolve<Mode>> {
  static constexpr detail::Value build(auto x, auto taps) { return detail::untyped::convolve(x, taps, Mode); }
};

struct Sosfilt : detail::Callable<Sosfilt> {
  static constexpr detail::Value build(auto sections, auto x, auto... state) {
    return detail::untyped::sosfilt(sections, x, state...).signal;
  }
};

}  // namespace op

namespace detail {

/// Both results come from one loop, which an expression for each would run twice.
struct FilterWithState {
  template <class S, class X, class State>
  constexpr auto trace(Builder& builder, const S& given_sections, const X& given_x, const State& given_state) const {
    const auto sections = detail::to_symbol(builder, given_sections);
    const auto x = detail::to_symbol(builder, given_x);
    auto state = detail::to_symbol(builder, given_state);
    using Y = decltype(op::Sosfilt::trace(builder, sections, x, state));
    if constexpr (inferred<op::Sosfilt, SymbolFor<S>, SymbolFor<X>, SymbolFor<State>>.fault.mistake->about !=
                  Mistake::nothing) {
      return std::pair{op::Sosfilt::trace(builder, sections, x, state), state};
    } else {
      const Filtered both = untyped::sosfilt(sections.detail_value, x.detail_value, state.detail_value);
      state.detail_value = expect_shape(both.state, state.detail_value.shape(), "sosfilt");
      return std::pair{Y(both.signal), state};
    }
  }
};

}  // namespace detail

/// The convolution of each line along the last axis of `x` with a vector. It takes a product for each pair of elements.
template <ConvolveMode Mode = ConvolveMode::full, TensorLike X, TensorLike Taps>
constexpr auto convolve(X&& x, Taps&& taps) {
  return op::Convolve<Mode>{}(std::forward<X>(x), std::forward<Taps>(taps));
}

/// Filters the last axis of `x` by a cascade of second-order sections. Each row of those is b0, b1, b2, a0, a1, a2.
template <TensorLike Sections, TensorLike X>
constexpr auto sosfilt(Sections&& sections, X&& x) {
  return op::Sosfilt{}(std::forward<Sections>(sections), std::forward<X>(x));
}

inline namespace WEFT_DETAIL_ARCH {

/// The same from a state of shape [sections, batch..., 2], SciPy's `zi`. It gives the signal and the next state.
template <TensorLike Sections, TensorLike X, TensorLike State>
constexpr auto sosfilt(const Sections& sections, const X& x, const State& state) {
  return detail::run_construct(detail::FilterWithState{}, sections, x, state);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
