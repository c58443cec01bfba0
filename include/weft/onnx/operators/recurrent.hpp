// ONNX's recurrent layers.
#pragma once

#include "weft/onnx/operators/control.hpp"
#include "weft/onnx/operators/elementwise.hpp"
#include "weft/onnx/operators/products.hpp"
#include "weft/onnx/operators/shapes.hpp"

namespace weft::detail::onnx {

/// One direction of a layer. Its gates lie side by side along the last axis.
struct Cell {
  const Call& c;
  Index direction;
  Index gates;
  std::vector<std::string> activations;
  Value recurrence = transpose_matrices(row_of(c.floats(2, 3, 3), direction));
  Integer width = extent(recurrence, 0);

  [[nodiscard]] Value gate(Value all, Index first, Index count = 1) const {
    return part_of(all, all.rank() - 1, width * first, width * count);
  }

  /// That of the input if `which` is 0, and otherwise that of the state.
  [[nodiscard]] Value bias(Index which) const {
    if (!c.has(3)) return c.filled(recurrence.dtype(), 0, {width * gates});
    return gate(c.with_length(row_of(c.floats(3, 2, 2), direction), 0, width * 2 * gates), which * gates, gates);
  }

  [[nodiscard]] Value from_state(Value h, Index first, Index count) const {
    return plus(multiply_matrices(h, gate(recurrence, first, count)), gate(bias(1), first, count));
  }

  [[nodiscard]] Value activate(std::size_t which, Value x, bool clips = true) const {
    if (clips && c.find("clip") != nullptr) x = clamped(x, -c.number("clip", 0), c.number("clip", 0));
    const std::string& name = activations[which];
    if (name == "Sigmoid") return call<prim::Sigmoid>(x);
    if (name == "Tanh") return call<prim::Tanh>(x);
    if (name == "Relu") return call<prim::Relu>(x);
    fail("the activation " + in_quotes(name) + " is not supported");
  }

  [[nodiscard]] Values gru(Value x, Value h) const {
    const Value both = activate(0, gate(x, 0, 2) + from_state(h, 0, 2));
    const Value reset = gate(both, 1);
    const Value kept = c.flag("linear_before_reset") ? reset * from_state(h, 2, 1) : from_state(reset * h, 2, 1);
    return {(1 - gate(both, 0)) * activate(1, gate(x, 2) + kept) + gate(both, 0) * h};
  }

  [[nodiscard]] Values lstm(Value x, Value h, Value memory) const {
    const Value all = x + from_state(h, 0, 4);
    const auto opened = [&](Index which, Value seen) {
      if (!c.has(7)) return activate(0, gate(all, which));
      const Value peepholes = c.with_length(row_of(c.floats(7, 2, 2), direction), 0, width * 3);
      return activate(0, gate(all, which) + times(gate(peepholes, which), seen));
    };
    const Value input = opened(0, memory);
    memory = (c.flag("input_forget") ? 1 - input : opened(2, memory)) * memory + input * activate(1, gate(all, 3));
    return {opened(1, memory) * activate(2, memory, false), memory};
  }

  /// The next state, given the input's share of each gate.
  [[nodiscard]] Values step(Value x, const Values& state) const {
    if (gates == 1) return {activate(0, x + from_state(state[0], 0, 1))};
    return gates == 3 ? gru(x, state[0]) : lstm(x, state[0], state[1]);
  }

  /// The last state, and then the output of each step. `x` is [length, batch, inputs].
  [[nodiscard]] Values run(Value x, Values state, bool backwards) const {
    c.require(extent(recurrence, 1) == width * gates, "the recurrent weights have the wrong shape");
    const Value weights = c.with_length(transpose_matrices(row_of(c.floats(1, 3, 3), direction)), 1, width * gates);
    const Value shares = plus(multiply_matrices(x, weights), bias(0));
    const Integer length = extent(x, 0);
    for (Value& each : state) each = c.with_shape(each, {extent(x, 1), width});
    state.push_back(c.filled(x.dtype(), 0, {length, extent(x, 1), width}));
    return repeated(c, length, state, [&](Integer i, Values& now) {
      const Integer time = backwards ? length - 1 - i : i;
      Values next = step(row_of(shares, time), now);
      Value output = next[0];
      if (c.has(4)) {
        const Value is_within = along(c.value(time) < c.with_shape(c.indices(4), {extent(x, 1)}), 0, 2);
        for (std::size_t k = 0; k < next.size(); ++k) next[k] = where(is_within, next[k], now[k]);
        output = where(is_within, output, 0);
      }
      next.push_back(with_row(now.back(), time, output));
      now = next;
    });
  }
};

inline Results recurrent(const Call& c, Index gates, const std::vector<std::string>& usual) {
  const std::string order = c.choice("direction", {"forward", "reverse", "bidirectional"});
  const Index directions = order == "bidirectional" ? 2 : 1;
  const auto by_layout = [&](Value x) { return c.flag("layout") ? move_axis(x, 0, 1) : x; };
  const Value x = by_layout(c.floats(0, 3, 3));
  for (const std::size_t input : {1U, 2U, 3U, 7U})
    if (c.has(input)) c.require(extent(c.ranked(input, 2), 0) == directions, "the weights lack a direction");
  const std::size_t states = gates == 4 ? 2 : 1;
  std::vector<Values> results(states + 1);
  for (Index direction = 0; direction < directions; ++direction) {
    Cell cell{c, direction, gates, usual};
    if (const Attribute* const named = c.find("activations")) {
      if (std::ssize(named->texts) < directions * std::ssize(usual)) fail("it has too few activations");
      std::copy_n(named->texts.begin() + direction * std::ssize(usual), usual.size(), cell.activations.begin());
    }
    Values state;
    for (std::size_t input = 5; input < 5 + states; ++input)
      state.push_back(c.has(input) ? row_of(c.with_length(by_layout(c.floats(input, 3, 3)), 0, directions), direction)
                                   : c.filled(x.dtype(), 0, {extent(x, 1), cell.width}));
    state = cell.run(x, state, direction == 1 || order == "reverse");
    for (std::size_t k = 0; k <= states; ++k) results[k].push_back(c.rounded(state[k]));
  }
  const Value y = joined(results.back(), 1, true);
  Values outputs{c.flag("layout") ? move_axis(y, 2, 0) : y};
  for (std::size_t k = 0; k < states; ++k) outputs.push_back(by_layout(joined(results[k], 0, true)));
  return outputs;
}

inline void add_recurrent(Operators& all) {
  all["GRU"] = {[](const Call& c) { return recurrent(c, 3, {"Sigmoid", "Tanh"}); }, 7};
  all["LSTM"] = {[](const Call& c) { return recurrent(c, 4, {"Sigmoid", "Tanh", "Tanh"}); }, 7};
  all["RNN"] = {[](const Call& c) { return recurrent(c, 1, {"Tanh"}); }, 7};
}

}  // namespace weft::detail::onnx
