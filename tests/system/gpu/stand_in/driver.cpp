// The driver: two cards, their contexts, memory, streams, events, graphs and modules.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stand_in.hpp"

using stand_in::require;
using Work = std::function<void()>;

struct CUstream_st {
  CUcontext context = nullptr;
  std::deque<Work> pending{};
  std::size_t done = 0;
  std::optional<std::vector<Work>> captured{};
  bool is_destroyed = false;

  void finish(std::size_t count = SIZE_MAX) {
    for (; done < count && !pending.empty(); ++done) {
      pending.front()();
      pending.pop_front();
    }
  }
};
struct CUctx_st {
  int ordinal;
  std::deque<CUstream_st> streams{{this}};  // the default one first
};
struct CUevent_st {
  CUcontext context;
  CUstream stream = nullptr;
  std::size_t count = 0;
};
struct CUgraph_st {
  std::vector<Work> work;
};
struct CUgraphExec_st {
  std::shared_ptr<const std::vector<Work>> work;
};
struct CUmemPoolHandle_st {
  CUcontext context;
};
struct CUmod_st {
  CUcontext context;
  void* library;
};
struct CUfunc_st {
  CUcontext context;
  const stand_in::Kernel* kernel;
};

namespace {

constexpr int devices = 2;
constexpr std::size_t capacity = std::size_t{16} << 30U;

struct Allocation {
  std::size_t bytes;
  int ordinal;
};

struct State {
  std::recursive_mutex mutex;
  CUctx_st contexts[devices]{{0}, {1}};
  std::map<CUdeviceptr, Allocation> allocations;
  std::map<std::string, long> counts;
  std::size_t bytes = 0;
};
State& state = *new State;
thread_local std::vector<CUcontext>& stack = *new std::vector<CUcontext>;

CUcontext current() {
  require(!stack.empty(), "no context is current");
  return stack.back();
}

CUstream_st& resolve(CUstream stream) {
  if (stream == nullptr) return current()->streams.front();
  require(!stream->is_destroyed, "a stream is used after it was destroyed");
  require(stream->context == current(), "a stream is of another context");
  return *stream;
}

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }  // NOLINT(*-no-int-to-ptr)

auto holder_of(CUdeviceptr address) {
  auto found = state.allocations.upper_bound(address);
  const bool is_held = found != state.allocations.begin() && (--found, address <= found->first + found->second.bytes);
  return is_held ? found : state.allocations.end();
}

/// Takes the lock, and counts the call.
std::unique_lock<std::recursive_mutex> enter(const char* name = __builtin_FUNCTION()) {
  std::unique_lock lock(state.mutex);
  ++state.counts[name];
  return lock;
}

CUresult transfer(CUstream stream, CUdeviceptr on_device, std::size_t bytes, Work work) {
  stand_in::require_inside(on_device, bytes);
  stand_in::enqueue(stream, std::move(work));
  return CUDA_SUCCESS;
}

}  // namespace

void stand_in::enqueue(CUstream stream, Work work) {
  const std::scoped_lock lock(state.mutex);
  CUstream_st& own = resolve(stream);
  own.captured ? own.captured->push_back(std::move(work)) : own.pending.push_back(std::move(work));
}

void stand_in::require_inside(CUdeviceptr address, std::size_t bytes) {
  const std::scoped_lock lock(state.mutex);
  const auto found = holder_of(address);
  require(found != state.allocations.end() && address + bytes <= found->first + found->second.bytes,
          "some memory is outside every allocation");
  require(found->second.ordinal == current()->ordinal, "some memory is on another device");
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

/// For tests: how often a function has been called, or with "allocations", how many are live.
long stand_in_count(const char* name) {
  const std::scoped_lock lock(state.mutex);
  return name == std::string("allocations") ? std::ssize(state.allocations) : state.counts[name];
}

CUresult cuInit(unsigned flags) { return flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }
CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "invalid argument";
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int* count) { return *count = devices, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  require(ordinal >= 0 && ordinal < devices, "there is no such device");
  return *device = ordinal, CUDA_SUCCESS;
}
CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  std::strncpy(name, "stand-in", static_cast<std::size_t>(length));
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  const bool is_major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  require(is_major || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, "an attribute is unknown");
  return *value = is_major ? 9 : 0, CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return *context = &state.contexts[device], CUDA_SUCCESS;
}
CUresult cuCtxGetCurrent(CUcontext* context) { return *context = stack.empty() ? nullptr : stack.back(), CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext context) { return stack.push_back(context), CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext* context) { return *context = current(), stack.pop_back(), CUDA_SUCCESS; }
CUresult cuCtxSynchronize() {
  const auto lock = enter();
  for (CUstream_st& stream : current()->streams) {
    require(!stream.captured, "a context is waited for while one of its streams is being captured");
    stream.finish();
  }
  return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  CUmemPoolProps wanted{};
  wanted.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  wanted.location = {CU_MEM_LOCATION_TYPE_DEVICE, current()->ordinal};
  require(std::memcmp(properties, &wanted, sizeof wanted) == 0, "a pool has other properties");  // NOLINT(*-comparison)
  return *pool = new CUmemPoolHandle_st{current()}, CUDA_SUCCESS;
}
CUresult cuMemPoolSetAttribute(CUmemoryPool /*pool*/, CUmemPool_attribute attribute, void* /*value*/) {
  return attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuMemPoolTrimTo(CUmemoryPool /*pool*/, std::size_t /*bytes*/) { return CUDA_SUCCESS; }

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool pool, CUstream stream) {
  const auto lock = enter();
  require(bytes > 0 && pool->context == current() && !resolve(stream).captured, "an allocation is invalid");
  void* memory = nullptr;
  if (bytes > capacity - state.bytes || posix_memalign(&memory, 256, bytes) != 0) return CUDA_ERROR_OUT_OF_MEMORY;
  std::memset(memory, 0xFF, std::min<std::size_t>(bytes, 1U << 24U));
  state.allocations[*address = reinterpret_cast<CUdeviceptr>(memory)] = {bytes, current()->ordinal};
  state.bytes += bytes;
  return CUDA_SUCCESS;
}
/// A free takes effect as early as it may, so that work which it should have waited for touches dead memory.
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  const auto lock = enter();
  require(state.allocations.contains(address), "a free is of no live allocation");
  stand_in::require_inside(address, 0);
  resolve(stream).finish();
  std::memset(pointer(address), 0xFF, std::min<std::size_t>(state.allocations[address].bytes, 1U << 24U));
  std::free(pointer(address));
  state.bytes -= state.allocations.extract(address).mapped().bytes;
  return CUDA_SUCCESS;
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values, CUdeviceptr address) {
  const auto lock = enter();
  const auto found = holder_of(address);
  for (unsigned i = 0; i < count && found != state.allocations.end(); ++i) {
    const auto give = [&](auto value) { std::memcpy(values[i], &value, sizeof value); };
    switch (attributes[i]) {
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: give(CU_MEMORYTYPE_DEVICE); break;
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: give(found->second.ordinal); break;
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: give(found->first); break;
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE: give(found->second.bytes); break;
      default: return CUDA_ERROR_INVALID_VALUE;
    }
  }
  return CUDA_SUCCESS;
}

/// The source counts as pageable, and so is read at once.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  const auto lock = enter();
  return transfer(stream, to, bytes, [to, copy = std::string(static_cast<const char*>(from), bytes)] {
    std::memcpy(pointer(to), copy.data(), copy.size());
  });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  const auto lock = enter();
  return transfer(stream, from, bytes, [=] { std::memcpy(to, pointer(from), bytes); });
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  const auto lock = enter();
  stand_in::require_inside(from, bytes);
  require(to + bytes <= from || from + bytes <= to, "a copy overlaps itself");
  return transfer(stream, to, bytes, [=] { std::memcpy(pointer(to), pointer(from), bytes); });
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  const auto lock = enter();
  return transfer(stream, to, bytes, [=] { std::memset(pointer(to), value, bytes); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  const auto lock = enter();
  require(flags == CU_STREAM_NON_BLOCKING, "a stream would wait for the default one");
  return *stream = &current()->streams.emplace_back(CUstream_st{current()}), CUDA_SUCCESS;
}
CUresult cuStreamDestroy(CUstream stream) {
  const auto lock = enter();
  return resolve(stream).is_destroyed = true, CUDA_SUCCESS;
}
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return *context = stream == nullptr ? current() : stream->context, CUDA_SUCCESS;
}
CUresult cuStreamSynchronize(CUstream stream) {
  const auto lock = enter();
  require(!resolve(stream).captured, "the host waits for a stream that is being captured");
  return resolve(stream).finish(), CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) { return *event = new CUevent_st{current()}, CUDA_SUCCESS; }
CUresult cuEventDestroy(CUevent event) { return delete event, CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  const auto lock = enter();
  CUstream_st& own = resolve(stream);
  require(event->context == own.context && !own.captured, "an event is of another context, or is captured");
  return *event = {own.context, &own, own.done + own.pending.size()}, CUDA_SUCCESS;
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  const auto lock = enter();
  require(!resolve(stream).captured, "a capture waits for work outside it");
  if (event->stream != nullptr) stand_in::enqueue(stream, [mark = *event] { mark.stream->finish(mark.count); });
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  const auto lock = enter();
  return *status = resolve(stream).captured ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE,
         CUDA_SUCCESS;
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  const auto lock = enter();
  require(stream != nullptr && !resolve(stream).captured, "this stream cannot be captured");
  return stream->captured.emplace(), CUDA_SUCCESS;
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  const auto lock = enter();
  return *graph = new CUgraph_st{std::exchange(resolve(stream).captured, {}).value()}, CUDA_SUCCESS;
}
CUresult cuGraphDestroy(CUgraph graph) { return delete graph, CUDA_SUCCESS; }
CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph, unsigned long long /*flags*/) {
  return *instance = new CUgraphExec_st{std::make_shared<std::vector<Work>>(graph->work)}, CUDA_SUCCESS;
}
CUresult cuGraphExecDestroy(CUgraphExec instance) { return delete instance, CUDA_SUCCESS; }
CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  const auto lock = enter();
  require(!resolve(stream).captured, "a graph is launched into a capture");
  stand_in::enqueue(stream, [all = instance->work] { std::ranges::for_each(*all, &Work::operator()); });
  return CUDA_SUCCESS;
}

/// An image from the stand-in for NVRTC is the length of a shared library, and then that.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const auto lock = enter();
  std::size_t bytes = 0;
  std::memcpy(&bytes, image, sizeof bytes);
  // The loader takes two files with one name for the same.
  std::string path = "/tmp/weft-kernel-" + std::to_string(state.counts[__func__]) + "-XXXXXX";
  const int file = mkstemp(path.data());
  require(write(file, static_cast<const char*>(image) + sizeof bytes, bytes) == static_cast<ssize_t>(bytes),
          "a write failed");
  close(file);
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  unlink(path.c_str());
  require(library != nullptr, library != nullptr ? "" : dlerror());  // NOLINT(concurrency-mt-unsafe)
  return *module = new CUmod_st{current(), library}, CUDA_SUCCESS;
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  if (dlsym(module->library, name) == nullptr) return CUDA_ERROR_NOT_FOUND;
  *function =
      new CUfunc_st{module->context, static_cast<const stand_in::Kernel*>(dlsym(module->library, "stand_in_kernel"))};
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** parameters,
                        void** extra) {
  const auto lock = enter();
  const stand_in::Kernel& kernel = *function->kernel;
  require(function->context == current(), "a kernel is of another context");
  require(blocks >= 1 && blocks <= INT32_MAX && threads >= 32 && threads <= 1024 && threads % 32 == 0,
          "a launch is over a limit");
  require(grid_y * grid_z * block_y * block_z == 1 && shared_bytes == 0, "a launch has several dimensions");
  require(parameters == nullptr && extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER &&
              extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == CU_LAUNCH_PARAM_END,
          "the arguments are in no buffer");
  require(*static_cast<std::size_t*>(extra[3]) == kernel.argument_bytes && kernel.argument_bytes <= 32764,
          "the arguments have another size than the parameters");
  const auto* const first = static_cast<const unsigned long long*>(extra[1]);
  const std::vector arguments(first, first + kernel.argument_bytes / 8);
  stand_in::enqueue(stream, [=, &kernel] { stand_in::run_grid(kernel, blocks, threads, arguments.data()); });
  return CUDA_SUCCESS;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
