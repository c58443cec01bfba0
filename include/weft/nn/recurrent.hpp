// The recurrent layers: one product projects the inputs of all the steps, and a `scan` does the rest.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/flow/scan.hpp"
#include "weft/nn/initializers.hpp"
#include "weft/nn/precision.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/ops/shapes.hpp"
#include "weft/ops/slice.hpp"
#include "weft/ops/split.hpp"
#include "weft/tree/extension.hpp"

namespace weft {
namespace detail::learn {

// A cell has the number of its `gates`, the bias of its inputs, its state around some `h`, and one step. Given the
// projected input, that returns the next state, whose first leaf is the output.

struct LstmCell {
  static constexpr Index gates = 4;

  static constexpr auto input_bias(const auto& bias) { return bias; }
  static constexpr auto state_like(const auto& h) { return std::pair{h, h}; }

  static constexpr auto step(const auto& state, const auto& x, const auto& kernel, const auto& /*bias*/) {
    const auto [input, forget, candidate, output] = weft::split<1, gates>(x + weft::matmul(state.first, kernel));
    const auto c = weft::sigmoid(forget) * state.second + weft::sigmoid(input) * weft::tanh(candidate);
    return std::pair{weft::sigmoid(output) * weft::tanh(c), c};
  }
};

struct GruCell {
  static constexpr Index gates = 3;

  static constexpr auto input_bias(const auto& bias) { return std::get<0>(weft::unstack<0, 2>(bias)); }
  static constexpr auto state_like(const auto& h) { return h; }

  static constexpr auto step(const auto& h, const auto& x, const auto& kernel, const auto& bias) {
    const auto [x_update, x_reset, x_candidate] = weft::split<1, gates>(x);
    const auto [h_update, h_reset, h_candidate] =
        weft::split<1, gates>(weft::matmul(h, kernel) + std::get<1>(weft::unstack<0, 2>(bias)));
    const auto update = weft::sigmoid(x_update + h_update);
    return update * h + (1 - update) * weft::tanh(x_candidate + weft::sigmoid(x_reset + h_reset) * h_candidate);
  }
};

WEFT_DETAIL_REFUSAL(NotSteps, "Lstm or Gru: the input must have the shape (batch, steps, features).");

/// Stands for a state or a mask that was not given.
using Absent = std::tuple<>;

/// `x` as an array of its own, so that a product after it takes the rows of all the examples at once.
template <class X>
constexpr X in_row_major_order(const X& x) {
  const Value value = x.detail_value;
  return X(reshape(reshape(value, {value.sizes().product(value.shape())}), value.shape()));
}

/// Gives {last state, outputs of all steps}.
template <class Cell>
struct Recurrence {
  template <class X, class State, class Mask>
  constexpr auto operator()(const X& x, const State& given, const Mask& mask, const auto& kernel,
                            const auto& recurrent_kernel, const auto& bias) const {
    const auto projected = weft::matmul(in_row_major_order(x), kernel) + Cell::input_bias(bias);
    const auto inputs = weft::transpose<1, 0, 2>(projected);
    const auto zeros = weft::zeros_like(weft::sum<0>(std::get<0>(weft::split<2, Cell::gates>(inputs))));
    auto start = Cell::state_like(zeros);
    if constexpr (tree::leaf_count<State> > 0) {
      const auto take = [&]<class S>(S& part, const auto& value) {
        part = S(expect_shape(weft::cast<typename S::value_type>(value).detail_value, zeros.detail_value.shape(),
                              "Lstm or Gru", "the state has the shape {}, but (batch, units) is {}"));
      };
      tree::for_each(take, start, given);
    }
    const auto step = [&](const auto& state, const auto& input) {
      auto next = Cell::step(state, std::get<0>(input), recurrent_kernel, bias);
      if constexpr (tree::leaf_count<Mask> > 0)
        tree::for_each([&](auto& part, const auto& old) { part = weft::where(std::get<1>(input), part, old); }, next,
                       state);
      return std::pair{next, std::get<0>(tree::leaves(next))};
    };
    const auto by_step = [](const auto& visible) { return weft::expand_dims<2>(weft::transpose<1, 0>(visible)); };
    const auto [last, outputs] = weft::scan(step, start, std::tuple{inputs, tree::map(by_step, mask)});
    return std::pair{last, in_row_major_order(weft::transpose<1, 0, 2>(outputs))};
  }
};

template <class Cell>
struct Run {
  template <class Layer, class X>
  constexpr auto operator()(const Layer& layer, const X& x, const auto& state, const auto& mask) const {
    if constexpr (X::rank != 3) {
      return refused<NotSteps<X>>(std::pair{x, x});
    } else {
      // What a masked step holds must not reach the kernel's gradient.
      const auto visible = [&] {
        if constexpr (tree::leaf_count<decltype(mask)> > 0)
          return weft::where(weft::expand_dims<2>(mask), x, 0);
        else
          return detail::to_symbol(builder_of(x), x);
      }();
      return learn::in_float(Recurrence<Cell>{}, visible, state, mask, layer.kernel, layer.recurrent_kernel,
                             layer.bias);
    }
  }
};

/// The outputs of all the steps, or the last.
template <class Cell>
struct Outputs {
  template <class Layer>
  constexpr auto operator()(const Layer& layer, const auto& x, const auto& mask) const {
    const auto [last, outputs] = Run<Cell>{}(layer, x, Absent{}, mask);
    if constexpr (decltype(Layer::return_sequences)::value)
      return outputs;
    else
      return std::get<0>(tree::leaves(last));
  }
};

template <class X>
concept StepMask = std::is_same_v<X, Absent> || (std::is_same_v<typename X::value_type, bool> && X::rank == 2);

}  // namespace detail::learn

namespace nn {

/// Long short-term memory, for inputs of shape [batch, steps, features]. The columns of the weights are those of the
/// input gate, the forget gate, the candidate and the output gate. The state is the pair of `h` and `c`.
template <class Kernel, class RecurrentKernel, class Bias, class ReturnSequences = Static<false>>
struct Lstm {
  Kernel kernel;
  RecurrentKernel recurrent_kernel;
  Bias bias;
  ReturnSequences return_sequences{};

  /// Starts from zeros. Where a mask of shape [batch, steps] is false, the state and the output stay as they were.
  template <TensorLike X, detail::learn::StepMask Mask = detail::learn::Absent>
  constexpr auto operator()(const X& x, const Mask& mask = {}) const {
    return CompiledFunction<detail::learn::Outputs<detail::learn::LstmCell>>{}(*this, x, mask);
  }
  /// Goes on from `state`, and gives the pair of the last state and the outputs of all the steps.
  template <TensorLike X, class State = detail::learn::Absent, detail::learn::StepMask Mask = detail::learn::Absent>
  [[nodiscard]] constexpr auto run(const X& x, const State& state = {}, const Mask& mask = {}) const {
    return CompiledFunction<detail::learn::Run<detail::learn::LstmCell>>{}(*this, x, state, mask);
  }

  WEFT_EXTENSION_TYPE(Lstm, "weft.nn.Lstm", kernel, recurrent_kernel, bias, return_sequences);
};

/// A gated recurrent unit, called as an `Lstm` is. The columns of the weights are those of the update gate, the reset
/// gate and the candidate. The bias has a row for each kernel, and the state is `h`.
template <class Kernel, class RecurrentKernel, class Bias, class ReturnSequences = Static<false>>
struct Gru {
  Kernel kernel;
  RecurrentKernel recurrent_kernel;
  Bias bias;
  ReturnSequences return_sequences{};

  template <TensorLike X, detail::learn::StepMask Mask = detail::learn::Absent>
  constexpr auto operator()(const X& x, const Mask& mask = {}) const {
    return CompiledFunction<detail::learn::Outputs<detail::learn::GruCell>>{}(*this, x, mask);
  }
  template <TensorLike X, class State = detail::learn::Absent, detail::learn::StepMask Mask = detail::learn::Absent>
  [[nodiscard]] constexpr auto run(const X& x, const State& state = {}, const Mask& mask = {}) const {
    return CompiledFunction<detail::learn::Run<detail::learn::GruCell>>{}(*this, x, state, mask);
  }

  WEFT_EXTENSION_TYPE(Gru, "weft.nn.Gru", kernel, recurrent_kernel, bias, return_sequences);
};

/// The options of `lstm` and `gru`.
struct RecurrentOptions {
  bool return_sequences = false;  ///< Gives the outputs of all the steps, and not only the last.
};

inline namespace WEFT_DETAIL_ARCH {

/// An `Lstm` with a Glorot-uniform kernel, an orthogonal recurrent kernel, and a bias of 1 for the forget gate alone.
template <Index Inputs, Index Units, RecurrentOptions Options = RecurrentOptions{}, detail::Floating T = float,
          detail::learn::Key K>
  requires(Inputs > 0 && Units > 0)
[[nodiscard]] constexpr auto lstm(const K& key) {
  using namespace detail::learn;
  const auto [first, second] = rng::split(key);
  auto bias = constant_weights<T, 4 * Units>(key, 0);
  bias = weft::update_slice(bias, constant_weights<T, Units>(key, 1), weft::range<Units, 2 * Units>());
  return Lstm{glorot_uniform<T, Inputs, 4 * Units>(first), orthogonal<T, Units, 4 * Units>(second), std::move(bias),
              Static<Options.return_sequences>{}};
}

/// A `Gru` with a Glorot-uniform kernel, an orthogonal recurrent kernel and a bias of zeros.
template <Index Inputs, Index Units, RecurrentOptions Options = RecurrentOptions{}, detail::Floating T = float,
          detail::learn::Key K>
  requires(Inputs > 0 && Units > 0)
[[nodiscard]] constexpr auto gru(const K& key) {
  using namespace detail::learn;
  const auto [first, second] = rng::split(key);
  return Gru{glorot_uniform<T, Inputs, 3 * Units>(first), orthogonal<T, Units, 3 * Units>(second),
             constant_weights<T, 2, 3 * Units>(key, 0), Static<Options.return_sequences>{}};
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace nn
}  // namespace weft
