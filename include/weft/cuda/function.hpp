// A compiled function on a device, as `f.on(device)` gives it, and its workspaces.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/cuda/call.hpp"

namespace weft {
namespace cuda {

/// Scratch memory on a device, in place of the device's own. It grows if a call needs more, and never moves otherwise.
class Workspace {
 public:
  [[nodiscard]] Index bytes() const {
    const std::scoped_lock lock(detail_scratch->mutex);
    return detail_scratch->bytes();
  }

  std::shared_ptr<detail::gpu::DeviceScratch> detail_scratch = std::make_shared<detail::gpu::DeviceScratch>();
};

}  // namespace cuda

namespace detail::gpu {

template <class X>
struct IsNotOnHost : std::bool_constant<OnDevice<X> || Scalar<X> || !HasData<X>> {};
template <class X>
struct IsGiven : std::bool_constant<OnDevice<X> || HasData<X>> {};
template <class To, class From>
struct ReceivesAnywhere : std::bool_constant<ReceivesOnDevice<To, From>::value || Stored<To>> {};

/// Raises the error for the first leaf that is on the host, in one of some trees.
template <class... X>
[[noreturn]] void refuse_host_tensor(const std::string& role, const X&... trees) {
  std::string found;
  int position = 0;
  const auto look = [&]<class Leaf>(const tree::Path& path, const Leaf& /*leaf*/) {
    if (!IsNotOnHost<Leaf>::value && found.empty()) found = path.text(std::to_string(position));
  };
  ((tree::for_each_with_path(look, trees), ++position), ...);
  fail(role + ' ' + found + " is on the host, but the function runs on a device. Copy it there with put");
}

template <class F, class S>
class DeviceFunction {
 public:
  explicit DeviceFunction(Queue queue) : queue_(std::move(queue)) {}

  /// Starts the function, and returns its results as tensors on the device.
  template <class... A>
  auto operator()(const A&... arguments) const {
    return resolved([]<class Call>(std::type_identity<Call>) { return typename Call::Result{}; },
                    [&](auto& call, auto& results) { call.run(queue_, results); }, arguments...);
  }

  /// Starts the function into tensors or views on the device, which may overlap the arguments. A tensor is resized if
  /// need be.
  template <class Destination, class... A>
  void into(Destination&& destination, const A&... arguments) const {
    using Targets = std::remove_reference_t<Destination>;
    const auto run = [&]<class Call>([[maybe_unused]] Call& call, bool /*result*/) {
      if constexpr ((std::is_const_v<Targets> && owns_on_device<std::remove_const_t<Targets>>) ||
                    !tree::all_leaves<ReceivesAnywhere, Targets, typename Call::Result>()) {
        refuse<DestinationDoesNotFit<Targets, typename Call::Result>>();
      } else if constexpr (!tree::every_leaf<IsNotOnHost, Targets>) {
        refuse_host_tensor("into: destination", destination);
      } else {
        call.run(queue_, destination);
      }
    };
    resolved([](auto /*call*/) { return true; }, run, arguments...);
  }

  /// Compiles the kernels for a call on these arguments, and gives the scratch memory that it needs.
  template <class... A>
  [[nodiscard]] auto workspace(const A&... arguments) const {
    return resolved([](auto /*call*/) { return cuda::Workspace(); },
                    [&](auto& call, cuda::Workspace& made) { call.rehearse({queue_.stream, made.detail_scratch}); },
                    arguments...);
  }

  /// The same function, taking its scratch memory from `workspace`.
  [[nodiscard]] DeviceFunction with(cuda::Workspace& workspace) const {
    return DeviceFunction({queue_.stream, workspace.detail_scratch});
  }

 private:
  /// Returns `make(type of the call)`, once `use(call, that)` has filled it.
  template <class... A>
  static auto resolved(const auto& make, const auto& use, const A&... arguments) {
    const auto then = [&]<class... Forms, class... X>(Specialisation<F, Forms...>, const X&... x) {
      using Call = DeviceCall<F, Forms...>;
      auto result = make(std::type_identity<Call>{});
      if constexpr (!(tree::every_leaf<IsGiven, X> && ...)) {
        refuse<SpecHasNoData<X...>>();
      } else if constexpr (!(tree::every_leaf<IsNotOnHost, X> && ...)) {
        refuse_host_tensor("call: argument", x...);
      } else {
        Call call(x...);
        use(call, result);
      }
      return result;
    };
    return detail::resolve<F>(S{}, then, arguments...);
  }

  Queue queue_;
};

}  // namespace detail::gpu
}  // namespace weft
