// `cuda::Device`: a card and a stream on it, and the ways to get tensors there and back.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/cuda/function.hpp"
#include "weft/function/variable.hpp"

namespace weft {
namespace detail::gpu {

/// A tree of tensors, views, expressions and numbers, each on the host or on a device.
template <class X>
concept Transferable = tree::every_leaf<IsGiven, X>;

template <class To, class From>
struct TakesUpload : std::false_type {};
template <class To, Stored From>
struct TakesUpload<To, From> : ReceivesOnDevice<To, From> {};

template <class To, class From>
struct TakesDownload
    : std::bool_constant<Dense<To> && Receives<To, From>::value && OnDevice<From> && !has_strides<From>> {};

}  // namespace detail::gpu

namespace cuda {

/// Work on it happens in the order of the calls, most of which return before it is done. Copies share the stream and
/// the scratch memory, and any number of threads may use them.
class Device {
 public:
  /// The card with that number, and its default stream.
  explicit Device(int ordinal = 0) : queue_{detail::gpu::stream_on(detail::gpu::Context::of(ordinal))} {}

  /// How many cards there are: 0 if there is no driver.
  [[nodiscard]] static int count() {
    try {
      return detail::gpu::Context::count();
    } catch (const Error&) {
      return 0;
    }
  }

  [[nodiscard]] int ordinal() const { return context().ordinal; }
  /// Such as "NVIDIA H100 80GB HBM3".
  [[nodiscard]] const std::string& name() const { return context().name; }
  /// Null for the default stream.
  [[nodiscard]] CUstream_st* stream() const { return queue_.stream->handle; }

  /// The same card on a `cudaStream_t` of yours, with scratch memory of its own. Keep it for further calls.
  [[nodiscard]] Device with_stream(CUstream_st* stream) const {
    Device other = *this;
    other.queue_ = {detail::gpu::stream_on(context(), stream)};
    return other;
  }

  /// The same device, with ops of your own for a session or a loaded model. A compiled function needs no such mention.
  template <class... Ops>
  [[nodiscard]] Device with_ops() const {
    Device other = *this;
    (other.add_op<Ops>(), ...);
    return other;
  }

  /// Copies a tensor, a view, an expression or a variable to the device, or each one in a tuple or a struct. Numbers
  /// stay numbers.
  template <detail::Data X>
  [[nodiscard]] auto put(const X& x) const {
    detail::validate(x);
    return detail::tree::map([&](const auto& leaf) { return put_leaf(leaf); }, x);
  }

  /// The same into memory that is there already, and has the same shapes.
  template <class Destination, detail::Data X>
    requires(detail::tree::all_leaves<detail::gpu::TakesUpload, Destination, X>())
  void put_into(Destination&& destination, const X& x) const {
    detail::validate(x);
    detail::tree::for_each(
        [](auto& to, auto& from) { expect_shape("put_into", to.detail_array.dims, detail::dims_of(from)); },
        destination, x);
    const auto send = [&](const auto& to, const auto& from) {
      with_elements(from, [&](const detail::ArrayRef& dense) { upload(queue_.stream, to.detail_array, dense.data); });
    };
    detail::tree::for_each(send, destination, x);
  }

  /// Waits for a tensor, a view or a variable, or for each one in a tuple or a struct, and copies it to the host.
  template <detail::gpu::Transferable X>
  [[nodiscard]] auto get(const X& x) const {
    auto copy = detail::tree::map([&](const auto& leaf) { return get_leaf(leaf); }, x);
    detail::validate(copy);
    return copy;
  }

  /// The same into tensors or dense views that have the same shapes.
  template <class Destination, class X>
    requires(detail::tree::all_leaves<detail::gpu::TakesDownload, Destination, X>())
  void get_into(Destination&& destination, const X& x) const {
    detail::tree::for_each(
        [](auto& to, auto& from) { expect_shape("get_into", detail::dims_of(to), from.detail_array.dims); },
        destination, x);
    detail::tree::for_each([&](auto& to, auto& from) { download(queue_.stream, to.data(), from.detail_array); },
                           destination, x);
  }

  /// Views device memory that is someone else's, and must outlive the work on it. The arguments are those of
  /// `weft::view`.
  template <Index... Extents, detail::ViewElement T, class... Integers>
  [[nodiscard]] View<T, Extents...> view(T* data, Integers... extents) const {
    return View<T, Extents...>(adopt(weft::view<Extents...>(data, extents...)));
  }
  template <Index... Extents, detail::ViewElement T, std::size_t Rank>
  [[nodiscard]] StridedView<T, Extents...> view(T* data, const detail::AnyInteger (&extents)[Rank],
                                                const detail::AnyInteger (&strides)[Rank]) const {
    return StridedView<T, Extents...>(adopt(weft::view<Extents...>(data, extents, strides)));
  }

  /// Waits for all the work on its stream.
  void synchronize() const {
    const detail::gpu::Context::Current current(context());
    queue_.stream->wait();
  }

  /// Gives the system back its scratch memory and that of dead tensors, which is otherwise kept for later calls.
  void release_memory() const {
    using namespace detail::gpu;
    const std::scoped_lock lock(queue_.scratch->mutex);
    queue_.scratch->clear();
    const Context::Current current(context());
    driver().check(context().wait(), "finish the work on the device");
    driver().check(driver().trim_pool(context().pool, 0), "release memory");
  }

  static constexpr bool detail_is_device = true;
  [[nodiscard]] const detail::gpu::Queue& detail_queue() const { return queue_; }
  template <class F, class S>
  [[nodiscard]] auto detail_bind() const {
    return detail::gpu::DeviceFunction<F, S>(queue_);
  }
  template <class Later = void>
  [[nodiscard]] std::shared_ptr<const detail::Accelerator> detail_accelerator() const {
    return std::make_shared<detail::gpu::GpuAccelerator>(queue_, ops_.then(detail::gpu::builtin_op_texts<Later>()));
  }

 private:
  [[nodiscard]] detail::gpu::Context& context() const { return queue_.stream->context; }

  /// A group such as `FftOps` has routines, of which the device knows all that it can run.
  template <class Op>
  void add_op() {
    if constexpr (!requires(OpSet set) { Op::template detail_add_to<detail::simd::Native>(set); })
      ops_.add<Op, detail::arity_of<Op>()>();
  }

  static void expect_shape(const char* operation, const detail::Dims& to, const detail::Dims& from) {
    if (to != from) detail::refuse_destination(operation, from, to, false);
  }

  template <class X>
  static auto with_elements(const X& x, const auto& use) {
    if constexpr (detail::Dense<X>) {
      return use(detail::ArrayRef{detail::dtype_of<typename X::value_type>, detail::dims_of(x), detail::address_of(x)});
    } else {
      return use(detail::ref_to(AnyTensor(x)));
    }
  }

  template <class X>
  [[nodiscard]] auto put_leaf(const X& x) const {
    if constexpr (detail::Scalar<X>) {
      return x;
    } else {
      using Put = std::conditional_t<detail::is_variable<X>, detail::Like<Variable, typename X::value_type, X>,
                                     detail::gpu::DeviceTensorFor<X>>;
      return Put(with_elements(x, [&](const detail::ArrayRef& dense) { return uploaded(queue_.stream, dense); }));
    }
  }

  template <class X>
  [[nodiscard]] auto get_leaf(const X& x) const {
    using namespace detail;
    if constexpr (!gpu::OnDevice<X>) {
      return x;
    } else {
      using T = typename X::value_type;
      using Copy = Like<weft::Tensor, T, X>;
      const DeviceArray& array = x.detail_array;
      if constexpr (has_strides<X>) {
        const gpu::Span span = gpu::Span::of(array);
        auto all = uninitialized<weft::Tensor<T, dyn>>("get", {span.bytes() / Index{sizeof(T)}});
        download(queue_.stream, all.data(), array);
        return Copy(Like<weft::StridedView, const T, X>(all.data() + (array.address - span.begin) / sizeof(T),
                                                        array.dims, array.strides.value_or(Dims{})));
      } else {
        auto copy = uninitialized<Copy>("get", array.dims);
        download(queue_.stream, copy.data(), array);
        return std::conditional_t<is_variable<X>, Like<weft::Variable, T, X>, Copy>(std::move(copy));
      }
    }
  }

  /// A host view has checked the extents, and is never read.
  template <class X>
  [[nodiscard]] detail::DeviceArray adopt(const X& x) const {
    detail::DeviceArray array{detail::dtype_of<typename X::value_type>, detail::dims_of(x),
                              reinterpret_cast<std::uintptr_t>(x.data())};
    if constexpr (detail::has_strides<X>) array.strides = detail::strides_of(x);
    return detail::gpu::adopt(context(), "view", std::move(array));
  }

  detail::gpu::Queue queue_;
  detail::gpu::OpTexts ops_;
};

}  // namespace cuda
}  // namespace weft
