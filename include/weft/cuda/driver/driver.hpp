// The part of the CUDA driver's interface that weft uses.
#pragma once

#include <cstddef>
#include <string>

#include "weft/cuda/driver/library.hpp"
#include "weft/interpreter/status.hpp"

// NOLINTBEGIN(bugprone-forward-declaration-namespace): with NVIDIA's tags, a cudaStream_t needs no cast.
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUmemPoolHandle_st;
struct CUmod_st;
struct CUstream_st;
// NOLINTEND(bugprone-forward-declaration-namespace)

namespace weft::detail::gpu {

using Address = unsigned long long;

/// CUmemPoolProps
struct PoolProperties {
  int allocation_type = 0, handle_types = 0, location_type = 0, location = 0;
  void* security = nullptr;
  unsigned char rest[64]{};
};

// clang-format off
#define WEFT_DETAIL_DRIVER_FUNCTIONS(X) \
  X(init, cuInit, int(unsigned)) \
  X(error_text, cuGetErrorString, int(int, const char**)) \
  X(device_count, cuDeviceGetCount, int(int*)) \
  X(device, cuDeviceGet, int(int*, int)) \
  X(device_name, cuDeviceGetName, int(char*, int, int)) \
  X(device_attribute, cuDeviceGetAttribute, int(int*, int, int)) \
  X(retain_context, cuDevicePrimaryCtxRetain, int(CUctx_st**, int)) \
  X(push_context, cuCtxPushCurrent_v2, int(CUctx_st*)) \
  X(pop_context, cuCtxPopCurrent_v2, int(CUctx_st**)) \
  X(wait_for_context, cuCtxSynchronize, int()) \
  X(create_pool, cuMemPoolCreate, int(CUmemPoolHandle_st**, const PoolProperties*)) \
  X(set_pool_attribute, cuMemPoolSetAttribute, int(CUmemPoolHandle_st*, int, void*)) \
  X(trim_pool, cuMemPoolTrimTo, int(CUmemPoolHandle_st*, std::size_t)) \
  X(allocate, cuMemAllocFromPoolAsync, int(Address*, std::size_t, CUmemPoolHandle_st*, CUstream_st*)) \
  X(free, cuMemFreeAsync, int(Address, CUstream_st*)) \
  X(pointer_attributes, cuPointerGetAttributes, int(unsigned, int*, void**, Address)) \
  X(upload, cuMemcpyHtoDAsync_v2, int(Address, const void*, std::size_t, CUstream_st*)) \
  X(download, cuMemcpyDtoHAsync_v2, int(void*, Address, std::size_t, CUstream_st*)) \
  X(copy, cuMemcpyDtoDAsync_v2, int(Address, Address, std::size_t, CUstream_st*)) \
  X(fill, cuMemsetD8Async, int(Address, unsigned char, std::size_t, CUstream_st*)) \
  X(create_stream, cuStreamCreate, int(CUstream_st**, unsigned)) \
  X(context_of_stream, cuStreamGetCtx, int(CUstream_st*, CUctx_st**)) \
  X(wait_for_stream, cuStreamSynchronize, int(CUstream_st*)) \
  X(create_event, cuEventCreate, int(CUevent_st**, unsigned)) \
  X(destroy_event, cuEventDestroy_v2, int(CUevent_st*)) \
  X(record_event, cuEventRecord, int(CUevent_st*, CUstream_st*)) \
  X(follow_event, cuStreamWaitEvent, int(CUstream_st*, CUevent_st*, unsigned)) \
  X(capture_status, cuStreamIsCapturing, int(CUstream_st*, int*)) \
  X(begin_capture, cuStreamBeginCapture_v2, int(CUstream_st*, int)) \
  X(end_capture, cuStreamEndCapture, int(CUstream_st*, CUgraph_st**)) \
  X(destroy_graph, cuGraphDestroy, int(CUgraph_st*)) \
  X(instantiate, cuGraphInstantiateWithFlags, int(CUgraphExec_st**, CUgraph_st*, unsigned long long)) \
  X(destroy_instance, cuGraphExecDestroy, int(CUgraphExec_st*)) \
  X(launch_graph, cuGraphLaunch, int(CUgraphExec_st*, CUstream_st*)) \
  X(load_module, cuModuleLoadData, int(CUmod_st**, const void*)) \
  X(find_function, cuModuleGetFunction, int(CUfunc_st**, CUmod_st*, const char*)) \
  X(launch, cuLaunchKernel, int(CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                                CUstream_st*, void**, void**))

#define WEFT_DETAIL_DRIVER_CONSTANTS(X) \
  X(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(major_version, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(minor_version, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(pinned, CU_MEM_ALLOCATION_TYPE_PINNED, 1) \
  X(on_device, CU_MEM_LOCATION_TYPE_DEVICE, 1) \
  X(release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4) \
  X(memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2) \
  X(device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9) \
  X(range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11) \
  X(range_size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12) \
  X(device_memory, CU_MEMORYTYPE_DEVICE, 2) \
  X(argument_buffer, CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, 1) \
  X(argument_bytes, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, 2) \
  X(non_blocking, CU_STREAM_NON_BLOCKING, 1) \
  X(without_timing, CU_EVENT_DISABLE_TIMING, 2) \
  X(relaxed_capture, CU_STREAM_CAPTURE_MODE_RELAXED, 2)
// clang-format on

inline void* pointer(Address address) { return reinterpret_cast<void*>(address); }  // NOLINT(*-no-int-to-ptr)

/// Work that one of NVIDIA's libraries has prepared, with its addresses left open. Any thread may run it.
class LibraryCall {
 public:
  LibraryCall() = default;
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  virtual ~LibraryCall() = default;

  virtual void run(const Address* addresses, CUstream_st* stream) const = 0;
};

struct Driver {
  Library library{"the NVIDIA driver", "WEFT_CUDA_DRIVER", {"libcuda.so.1"}, {"nvcuda.dll"}};
  WEFT_DETAIL_DRIVER_FUNCTIONS(WEFT_DETAIL_LOAD)
  WEFT_DETAIL_DRIVER_CONSTANTS(WEFT_DETAIL_CONSTANT)

  Driver() { check(init(0), "start the driver"); }

  /// `action` follows "cannot".
  void check(int status, const char* action) const {
    if (status != 0) refuse(status, action);
  }

  [[noreturn, gnu::cold]] void refuse(int status, const std::string& action) const {
    const char* text = nullptr;
    error_text(status, &text);
    throw CodedError(status == out_of_memory ? StatusCode::resource_exhausted : StatusCode::unknown,
                     "cuda: cannot " + action + ": " + (text != nullptr ? text : "error " + std::to_string(status)));
  }
};

/// Loaded on first use, and never destroyed: a static tensor may outlive any other static.
inline const Driver& driver() {
  static const Driver* const loaded = new Driver;
  return *loaded;
}

}  // namespace weft::detail::gpu
