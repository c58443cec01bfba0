// Traces a function for a device, and turns the typed arguments and destinations of a call into flat lists.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <list>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/cuda/run/accelerator.hpp"
#include "weft/cuda/tensor.hpp"
#include "weft/function/calls.hpp"

namespace weft::detail::gpu {

/// The graph comes from the C++ compiler, as for the CPU, with the same errors. Only its planning waits for the first
/// use.
template <class Traced>
constexpr const Graph& graph_of() {
  constexpr Obstacle obstacle = frozen<Tracing<Traced>>.obstacle;
  report_obstacle<obstacle.cause, obstacle.op_id>();
  return frozen<Compacting<frozen<Tracing<Traced>>>>;
}

/// All that a plan depends on in a leaf of an argument, beside its form.
template <class X>
using Passing = std::integral_constant<int, Scalar<X>                       ? 1
                                            : has_strides<X> && OnDevice<X> ? 2
                                                                            : 0>;

/// The arguments of `GpuPlan`'s constructor, for `make`.
template <class Traced, class... Passings>
auto planned(const auto& make) {
  std::vector<bool> numbers;
  std::vector<bool> strided;
  [[maybe_unused]] const auto note = [&]<class Leaf>(std::type_identity<Leaf>) {
    numbers.push_back(Leaf::value == 1);
    strided.push_back(Leaf::value == 2);
    return 0;
  };
  (static_cast<void>(tree::make<Passings>(note)), ...);
  return make(graph_of<Traced>(), op_texts_for<real_graph_of<Traced>>(), numbers, strided);
}

template <class Traced, class... Passings>
const GpuProgram& program_for() {
  static const GpuProgram program = planned<Traced, Passings...>([](const auto&... all) { return GpuProgram(all...); });
  return program;
}

/// One call of `F`, whose arguments and destinations must outlive it. Those on the host travel with it.
template <class F, class... Forms>
class DeviceCall {
 public:
  using Traced = Source<F, 0, Forms...>;
  using Result = tree::Map<DeviceTensorFor, typename Traced::Result>;

  template <class... X>
  explicit DeviceCall(const X&... x) : program_(program_for<Traced, tree::Map<Passing, X>...>()) {
    (add_argument<Forms>(x), ...);
  }
  DeviceCall(const DeviceCall&) = delete;
  DeviceCall& operator=(const DeviceCall&) = delete;
  ~DeviceCall() = default;

  template <class Targets>
  void run(const Queue& queue, Targets& targets) {
    std::array<DeviceResult, outputs> results;
    auto next = results.begin();
    tree::for_each([&](auto& leaf) { *next++ = result_for(leaf); }, targets);
    std::array<DeviceArray, assigned> variables;
    if constexpr (assigned > 0) {
      for (std::size_t k = 0; const std::size_t slot : assigned_slots<Traced, assigned, variable_count>) {
        expect_passed_once(*variables_[slot]);
        *next++ = {&(variables[k++] = *variables_[slot]), false};
      }
    }
    program_.run(queue.stream, *queue.scratch, arguments_, results, {});
  }

  void rehearse(const Queue& queue) const { program_.rehearse(queue.stream, *queue.scratch, arguments_); }

 private:
  template <class Form>
  static constexpr std::size_t count_variables() {
    if constexpr (tree::Node<Form>) {
      return []<std::size_t... I>(std::index_sequence<I...>) {
        return (std::size_t{0} + ... + count_variables<tree::Child<I, Form>>());
      }(tree::Positions<Form>{});
    } else {
      return is_variable<detail::Traced<Form>> ? 1 : 0;
    }
  }

  static constexpr auto parameters = static_cast<std::size_t>(frozen<Tracing<Traced>>.parameters);
  static constexpr auto outputs = static_cast<std::size_t>(frozen<Tracing<Traced>>.outputs);
  static constexpr std::size_t assigned = outputs - tree::leaf_count<Result>;
  static constexpr std::size_t variable_count = (std::size_t{0} + ... + count_variables<Forms>());

  template <class Form, class X>
  void add_argument(const X& x) {
    if constexpr (tree::Node<Form>) {
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        (add_argument<tree::Child<I, Form>>(tree::child<I>(x)), ...);
      }(tree::Positions<Form>{});
    } else if constexpr (OnDevice<X>) {
      if constexpr (is_variable<X> && count_variables<Form>() > 0) variables_[variables_seen_++] = &x.detail_array;
      arguments_[arguments_seen_++] = DeviceArgument::of(x.detail_array);
    } else if constexpr (Scalar<X>) {
      const auto value = static_cast<typename SymbolFor<Form>::value_type>(x);
      const void* const copy = std::memcpy(&numbers_[arguments_seen_], &value, sizeof value);
      arguments_[arguments_seen_++] = {{dtype_of<std::remove_const_t<decltype(value)>>, {}, copy}};
    } else if constexpr (Dense<X>) {
      arguments_[arguments_seen_++] = {detail::ref_to(x)};
    } else {
      arguments_[arguments_seen_++] = {ref_to(evaluated_.emplace_back(x))};
    }
  }

  template <class X>
  static DeviceResult result_for(X& x) {
    if constexpr (OnDevice<X>) {
      // A view or a variable keeps its memory, so nothing writes to the handle.
      return {const_cast<DeviceArray*>(&x.detail_array), owns_on_device<X>};  // NOLINT(*-const-cast)
    } else if constexpr (Scalar<X>) {
      return {.on_host = [&x](DType, const Dims&) { return &x; }};
    } else {
      return {.on_host = [&x](DType, const Dims& dims) {
        if (dims != dims_of(x)) refuse_destination("into", dims, dims_of(x), false);
        return x.data();
      }};
    }
  }

  /// The trace took each variable for a different one.
  void expect_passed_once(const DeviceArray& variable) const {
    if (std::ranges::count(variables_, variable.memory, &DeviceArray::memory) > 1)
      fail("call: a Variable that the function assigns to is passed more than once");
  }

  const GpuProgram& program_;
  std::array<DeviceArgument, parameters> arguments_;
  std::array<std::uint64_t[2], parameters> numbers_{};  // room for a complex one
  std::array<const DeviceArray*, variable_count> variables_{};
  std::size_t arguments_seen_ = 0, variables_seen_ = 0;
  std::list<AnyTensor> evaluated_;
};

}  // namespace weft::detail::gpu
