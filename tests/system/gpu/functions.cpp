// Compiled functions on a device, as a user calls them: destinations, variables, streams, views and errors.
#include <complex>
#include <cstdint>
#include <thread>
#include <tuple>
#include <vector>

#include "support/tensors.hpp"
#include "support/test.hpp"
#include "system/gpu/support.hpp"
#include "weft/cuda.hpp"
#include "weft/dlpack.hpp"
#include "weft/types.hpp"

namespace weft::test {
namespace {

using detail::gpu::calls_of, detail::gpu::driver, detail::gpu::is_stand_in;
using Numbers = Tensor<float, dyn>;
using Table = Tensor<float, dyn, dyn>;

constexpr auto affine = compile([](auto x, auto a) { return x * a + 1; });
/// Three kernels, with scratch memory between them.
constexpr auto centred_flip = compile([](auto x) { return flip(cumsum(x)) - sum(x); });
constexpr auto add_rows = compile([](auto table, auto at, auto rows) { return scatter_add(table, at, rows); });
constexpr auto one_hot_rows = compile(
    [](auto x, auto at) { return grad([&](auto y) { return sum(take_along_axis<1>(y, expand_dims<1>(at))); })(x); });

/// A stream of the user's.
class OwnStream {
 public:
  explicit OwnStream(const cuda::Device& gpu) : context_(detail::gpu::Context::of(gpu.ordinal())) {
    const detail::gpu::Context::Current current(context_);
    REQUIRE(driver().create_stream(&handle, detail::gpu::Driver::non_blocking) == 0);
  }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() {
    const detail::gpu::Context::Current current(context_);
    driver().library.find<int(CUstream_st*)>("cuStreamDestroy_v2")(handle);
  }

  CUstream_st* handle = nullptr;

 private:
  detail::gpu::Context& context_;
};

struct Softsign {
  static constexpr const char* name = "a \"name\" */ $0 \n#error";
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;
  static auto apply(auto x) {
    if (xsimd::all(x == 0)) return x;
    return xsimd::select(x < 0, x / (1 + xsimd::abs(x)), xsimd::sqrt(x));
  }
};
struct HostOnly {
  static constexpr const char* name = "test.host_only";
  static auto apply(xsimd::batch<float> x) { return x; }
};

TEST_CASE("tensors go to the device and back, and no memory is left behind", "[api]") {
  const long before = calls_of("allocations");
  {
    const cuda::Device gpu;
    const Numbers x{1, 2, 3};
    auto dx = gpu.put(x);
    auto dy = affine.on(gpu)(dx, 2);
    static_assert(std::is_same_v<decltype(dy), cuda::Tensor<float, dyn>>);
    const Numbers y = gpu.get(dy);
    CHECK(elements(y) == Elements{3, 5, 7});
    CHECK(printed(dy) == "float32 (3) on a device");

    const cuda::Tensor<float, 3> copy = dy;
    affine.on(gpu).into(dy, dy, 0.5);
    gpu.put_into(dx, Numbers{7, 8, 9});
    Tensor<float, 3> fetched;
    gpu.get_into(fetched, dx);
    const auto [a, b, number] = gpu.get(std::tuple{copy, dy, 5});
    CHECK(elements(a) == Elements{3, 5, 7});
    CHECK(elements(b) == Elements{2.5, 3.5, 4.5});
    CHECK(elements(fetched) == Elements{7, 8, 9});
    CHECK(number == 5);
    CHECK(elements(gpu.get(gpu.put(flip(x) * 2))) == Elements{6, 4, 2});
    CHECK(gpu.get(affine.on(gpu)(gpu.put(Numbers()), 2)).size() == 0);
    CHECK_ERROR(gpu.put_into(dx, Numbers{1}), "put_into", "(1)", "(3)");

    const types::Masked masked{x, Tensor<bool, dyn>{true, false, true}};
    CHECK(gpu.get(compile([](auto m) { return sum(m * 2); }).on(gpu)(gpu.put(masked))).item() == 8);
  }
  CHECK(calls_of("allocations") == before);
}

TEST_CASE("complex tensors and numbers run on the device", "[api]") {
  using Complexes = Tensor<std::complex<float>, dyn>;
  constexpr auto turn = compile([](auto z, auto factor) { return z * factor + sum(conj(z)); });
  const cuda::Device gpu;
  const Complexes z{{1, 2}, {3, -1}};
  const Complexes expected{{2, 0}, {5, 2}};
  CHECK(identical(gpu.get(turn.on(gpu)(gpu.put(z), std::complex<double>(0, 1))), expected));
  auto y = gpu.put(z);
  turn.on(gpu).into(y, y, std::complex<double>(0, 1));
  CHECK(identical(gpu.get(y), expected));
}

TEST_CASE("a warm call allocates nothing, and is one launch of a graph", "[api]") {
  const cuda::Device gpu;
  const auto x = gpu.put(Numbers{1, 2, 3});
  cuda::Workspace workspace = centred_flip.on(gpu).workspace(x);
  const Index bytes = workspace.bytes();
  CHECK(bytes > 0);
  auto y = gpu.put(Numbers::zeros(3));
  const long allocations = calls_of("cuMemAllocFromPoolAsync");
  const long graphs = calls_of("cuGraphLaunch");
  for (int iteration = 0; iteration < 4; ++iteration) {
    gpu.put_into(x, Numbers{1, 2, static_cast<float>(iteration)});
    const long waits = calls_of("cuStreamSynchronize");
    centred_flip.on(gpu).with(workspace).into(y, x);
    CHECK(calls_of("cuStreamSynchronize") == waits);
    CHECK(elements(gpu.get(y)) == Elements{0, -iteration + 0.0, -2.0 - iteration});
  }
  CHECK(workspace.bytes() == bytes);
  CHECK(calls_of("cuMemAllocFromPoolAsync") == allocations);
  CHECK(calls_of("cuGraphLaunch") == graphs + (is_stand_in() ? 3 : 0));
}

TEST_CASE("views of device memory may be strided, unaligned, and overlap the destination", "[api]") {
  const cuda::Device gpu;
  const Numbers all = arange<float>(64);
  const auto memory = gpu.put(all);
  const auto turned = gpu.view<dyn, 2>(memory.data() + 9, {3, 2}, {-1, 20});
  CHECK(elements(gpu.get(turned)) == Elements{9, 29, 8, 28, 7, 27});
  CHECK(elements(gpu.get(affine.on(gpu)(turned, 2))) == Elements{19, 59, 17, 57, 15, 55});

  affine.on(gpu).into(gpu.view<dyn>(memory.data() + 1, 32), gpu.view<dyn>(memory.data(), 32), 1);
  affine.on(gpu).into(gpu.view<dyn>(memory.data() + 33, 28), gpu.view<dyn>(memory.data() + 33, 28), 1);
  CHECK(identical(gpu.get(memory), Numbers(all + cast<float>(all > 32 && all < 61))));

  CHECK_ERROR(gpu.view<dyn>(all.data(), 3), "view", "not to device memory");
  CHECK_ERROR(gpu.view<dyn>(memory.data(), Index{1} << 50), "view", "outside the allocation");
  CHECK_ERROR(affine.on(gpu).into(gpu.view<dyn>(memory.data(), 3), memory, 1), "into", "(64)", "(3)");
}

TEST_CASE("a failed call leaves its arguments and variables as they were", "[api]") {
  const cuda::Device gpu;
  auto table = gpu.put(Table{{1, 2}, {3, 4}});
  const auto rows = gpu.put(Table{{10, 10}, {20, 20}});
  const auto good = gpu.put(Tensor<int, dyn>{1, -1});
  const auto bad = gpu.put(Tensor<int, dyn>{0, 2});
  const long copies = calls_of("cuMemcpyDtoDAsync_v2");
  for (int iteration = 0; iteration < 3; ++iteration)
    CHECK_ERROR(add_rows.on(gpu).into(table, table, bad, rows), "index 2 is out of range for extent 2");
  add_rows.on(gpu).into(table, table, good, rows);
  CHECK(calls_of("cuMemcpyDtoDAsync_v2") == copies);
  CHECK(elements(gpu.get(table)) == Elements{1, 2, 33, 34});

  constexpr auto count_and_look = compile([](auto total, auto at) {
    total.assign_add(1);
    return std::tuple{gather(cumsum(total.read()), at), segment_max<2>(at, at * at)};
  });
  const auto total = gpu.put(Variable<float, 2>(Tensor<float, 2>{5, 6}));
  CHECK_ERROR(count_and_look.on(gpu)(total, gpu.put(Tensor<int, dyn>{-3})), "out of range");
  CHECK_ERROR(count_and_look.on(gpu)(total, gpu.put(Tensor<int, dyn>{-2})), "segment_", "id 4 is out of range");
  CHECK(elements(gpu.get(std::get<0>(count_and_look.on(gpu)(total, good)))) == Elements{13, 13});
  CHECK(elements(gpu.get(total)) == Elements{6, 7});

  // The memory for the last step is asked for only once the host has read the condition.
  constexpr auto count_and_overreach = compile([](auto count, auto n) {
    count.assign_add(1);
    const auto scale = cond(sum(count.read()) > 0, [&] { return count.read() * 2; }, [&] { return count.read() * 3; });
    return sum(cumsum(arange<float>(n) * sum(scale)));
  });
  CHECK_ERROR(count_and_overreach.on(gpu)(total, Index{1} << 40), "out of memory");
  CHECK(elements(gpu.get(total)) == Elements{6, 7});
}

TEST_CASE("a scatter that needs no sort also looks at its indices before it writes", "[api]") {
  const cuda::Device gpu;
  auto counts = gpu.put(Tensor<int, dyn>{1, 2});
  const auto ones = gpu.put(Tensor<int, dyn>{1, 1, 1});
  CHECK_ERROR(add_rows.on(gpu).into(counts, counts, gpu.put(Tensor<int, dyn>{0, 1, 2}), ones), "index 2");
  add_rows.on(gpu).into(counts, counts, gpu.put(Tensor<int, dyn>{1, 1, -1}), ones);
  CHECK(elements(gpu.get(counts)) == Elements{1, 5});

  const auto x = gpu.put(Table::zeros(2, 2));
  CHECK(elements(gpu.get(one_hot_rows.on(gpu)(x, gpu.put(Tensor<int, dyn>{-1, 0})))) == Elements{0, 1, 1, 0});
  constexpr auto first_row = compile([](auto y, auto at) { return slice(one_hot_rows(y, at), upto<1>()); });
  CHECK_ERROR(first_row.on(gpu)(x, gpu.put(Tensor<int, dyn>{0, 2})), "index 2");
}

TEST_CASE("an empty array with an enormous axis takes no time", "[api]") {
  const cuda::Device gpu;
  const auto [y, total] = compile([](auto x, auto row) {
                            return std::tuple{cumsum<1>(x + row), sum(sort(x) * row + 1)};
                          }).on(gpu)(gpu.put(Table::zeros(Index{1} << 50, 0)), gpu.put(Numbers()));
  CHECK(extent<0>(gpu.get(y)) == Index{1} << 50);
  CHECK(gpu.get(total).item() == 0);
}

TEST_CASE("bad input gives a clear error, and the device stays usable", "[api]") {
  const cuda::Device gpu;
  const Numbers host{1, 2};
  const auto x = gpu.put(host);
  Numbers on_host;
  cuda::Tensor<float, dyn> y;
  CHECK_ERROR(cuda::Device(cuda::Device::count()), "there is no device");
  CHECK_ERROR(affine.on(gpu)(x, host), "argument 1 is on the host", "put");
  CHECK_ERROR(affine.on(gpu).into(on_host, x, 1), "destination 0 is on the host");
  CHECK_ERROR(affine.on(gpu)(x, gpu.put(Numbers{1, 2, 3})), "multiply", "(2)", "(3)");
  CHECK_ERROR(affine.on(gpu)(cuda::Tensor<float, 2>(), 1), "no value yet");
  CHECK_ERROR(compile([](auto a) { return std::tuple{a, -a}; }).on(gpu).into(std::tie(y, y), x), "share memory");
  CHECK_ERROR(compile([](auto n) { return arange(n); }).on(gpu)(Index{1} << 40), "cannot allocate 8796093022208 bytes",
              "out of memory");
  CHECK_ERROR(compile([](auto a) { return elementwise<HostOnly>(a); }).on(gpu)(x), "test.host_only", "no device form");
  if (cuda::Device::count() > 1)
    CHECK_ERROR(affine.on(cuda::Device(1))(x, 1), "on device 0 cannot be used on device 1");
  gpu.release_memory();
  CHECK(elements(gpu.get(affine.on(gpu)(x, 2))) == Elements{3, 5});
}

TEST_CASE("a user's op runs from its own body, whatever its name", "[api]") {
  const cuda::Device gpu;
  const auto y = compile([](auto x) { return elementwise<Softsign>(x); }).on(gpu)(gpu.put(Numbers{-3, 0, 9}));
  CHECK(elements(gpu.get(y)) == Elements{-0.75, 0, 3});
}

TEST_CASE("tensors keep the streams that use them in order, and may outlive those", "[api]") {
  const cuda::Device gpu;
  auto x = gpu.put(Numbers{1, 2, 3});
  cuda::Tensor<float, dyn> y;
  cuda::Tensor<float, dyn> z;
  {
    const OwnStream first(gpu);
    const OwnStream second(gpu);
    const cuda::Device a = gpu.with_stream(first.handle);
    const cuda::Device b = gpu.with_stream(second.handle);
    y = centred_flip.on(b)(affine.on(a)(affine.on(gpu)(x, 2), 1));
    z = affine.on(a)(x, 10);
    affine.on(b).into(x, x, 0);
  }
  CHECK(elements(gpu.get(x)) == Elements{1, 1, 1});
  CHECK(elements(gpu.get(z)) == Elements{11, 21, 31});
  CHECK(elements(gpu.get(y)) == Elements{0, -8, -14});
}

TEST_CASE("warm calls can be captured in a user's graph", "[api]") {
  const cuda::Device any;
  const OwnStream stream(any);
  const cuda::Device gpu = any.with_stream(stream.handle);
  auto x = gpu.put(Numbers{1, 2, 3});
  for (int iteration = 0; iteration < 2; ++iteration) centred_flip.on(gpu).into(x, x);

  const detail::gpu::Context::Current current(detail::gpu::Context::of(0));
  CUgraph_st* graph = nullptr;
  CUgraphExec_st* instance = nullptr;
  REQUIRE(driver().begin_capture(stream.handle, 0) == 0);
  centred_flip.on(gpu).into(x, x);
  CHECK_ERROR(centred_flip.on(gpu)(x), "being captured");
  REQUIRE(driver().end_capture(stream.handle, &graph) == 0);
  REQUIRE(driver().instantiate(&instance, graph, 0) == 0);
  gpu.put_into(x, Numbers{1, 2, 3});
  // The device needs more scratch memory for this, but the graph still refers to what it had.
  CHECK(gpu.get(centred_flip.on(gpu)(gpu.put(Numbers::zeros(1000)))).size() == 1000);
  CHECK(driver().launch_graph(instance, stream.handle) == 0);
  CHECK(elements(gpu.get(x)) == Elements{0, -3, -5});
  driver().destroy_instance(instance);
  driver().destroy_graph(graph);
}

TEST_CASE("threads may share a device and a function", "[api]") {
  const cuda::Device gpu;
  int right[4]{};
  std::vector<std::jthread> threads;
  for (int& own : right)
    threads.emplace_back([&, scale = static_cast<float>(&own - right)] {
      const auto x = gpu.put(Numbers{scale, 2, 3});
      for (int iteration = 0; iteration < 20; ++iteration)
        own += elements(gpu.get(centred_flip.on(gpu)(x))) == Elements{0, -3, -5} ? 1 : 0;
    });
  threads.clear();
  CHECK(std::ranges::count(right, 20) == 4);
}

template <class Managed>
void check_dlpack() {
  const cuda::Device gpu;
  const long before = calls_of("allocations");
  Managed* const lent = to_dlpack<Managed>(gpu.put(Table{{1, 2, 3}, {4, 5, 6}}));
  DLTensor& x = lent->dl_tensor;
  CHECK((x.device.device_type == kDLCUDA && x.dtype.code == kDLFloat && x.dtype.bits == 32 && x.ndim == 2));
  CHECK((x.shape[0] == 2 && x.shape[1] == 3 && x.strides[0] == 3 && x.strides[1] == 1));
  CHECK_ERROR((from_dlpack<cuda::View<int, dyn, dyn>>(lent)), "from_dlpack", "not int32");
  CHECK_ERROR((from_dlpack<cuda::View<float, dyn, 4>>(lent)), "(2, 3), not (dyn, 4)");
  x.shape[1] = 2;
  x.byte_offset = 4;
  CHECK_ERROR((from_dlpack<cuda::View<float, dyn, dyn>>(lent)), "StridedView");
  x.device.device_type = kDLCPU;
  CHECK_ERROR((from_dlpack<cuda::StridedView<float, dyn, 2>>(lent)), "on the host");
  x.device.device_type = kDLCUDA;
  auto y = affine.on(gpu)(from_dlpack<cuda::StridedView<float, dyn, 2>>(lent), 2);
  CHECK(elements(gpu.get(y)) == Elements{5, 7, 11, 13});
  y = {};
  CHECK(calls_of("allocations") == before);
}

TEST_CASE("DLPack lends and borrows without a copy", "[api]") {
  check_dlpack<DLManagedTensor>();
#if defined(DLPACK_MAJOR_VERSION)
  check_dlpack<DLManagedTensorVersioned>();
#endif
}

}  // namespace
}  // namespace weft::test
