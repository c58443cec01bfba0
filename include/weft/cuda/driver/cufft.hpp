// Fourier transforms on cuFFT.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "weft/cuda/driver/context.hpp"
#include "weft/interpreter/plan_cache.hpp"

namespace weft::detail::gpu {

// clang-format off
#define WEFT_DETAIL_CUFFT_FUNCTIONS(X) \
  X(create, cufftCreate, int(int*)) \
  X(destroy, cufftDestroy, int(int)) \
  X(set_allocation, cufftSetAutoAllocation, int(int, int)) \
  X(make_plan, cufftMakePlanMany64, int(int, int, long long*, long long*, long long, long long, long long*, long long, \
                                        long long, int, long long, std::size_t*)) \
  X(set_stream, cufftSetStream, int(int, CUstream_st*)) \
  X(set_workspace, cufftSetWorkArea, int(int, void*)) \
  X(execute, cufftXtExec, int(int, void*, void*, int))

#define WEFT_DETAIL_CUFFT_CONSTANTS(X) \
  X(out_of_memory, CUFFT_ALLOC_FAILED, 2) \
  X(forward, CUFFT_FORWARD, -1) \
  X(inverse, CUFFT_INVERSE, 1) \
  X(c2c, CUFFT_C2C, 0x29) \
  X(r2c, CUFFT_R2C, 0x2a) \
  X(c2r, CUFFT_C2R, 0x2c) \
  X(z2z, CUFFT_Z2Z, 0x69) \
  X(d2z, CUFFT_D2Z, 0x6a) \
  X(z2d, CUFFT_Z2D, 0x6c)
// clang-format on

struct Cufft {
  // These come with CUDA 13 and 12.
  Library library{"cuFFT", "WEFT_CUFFT", {"libcufft.so.12", "libcufft.so.11"}, {"cufft64_12.dll", "cufft64_11.dll"}};
  WEFT_DETAIL_CUFFT_FUNCTIONS(WEFT_DETAIL_LOAD)
  WEFT_DETAIL_CUFFT_CONSTANTS(WEFT_DETAIL_CONSTANT)

  static void check(int status) {
    if (status == out_of_memory) throw CodedError(StatusCode::resource_exhausted, "fft: cuFFT is out of memory");
    if (status != 0)
      throw CodedError(StatusCode::unknown, "fft: cuFFT has failed with error " + std::to_string(status));
  }
};

/// Loaded only for the first transform.
inline const Cufft& cufft() {
  static const Cufft* const loaded = new Cufft;
  return *loaded;
}

/// Transforms of dense lines. Its addresses are those of the operand, the result and the workspace.
class FourierPlan final : public LibraryCall {
 public:
  /// A plan takes milliseconds to make, so the latest are kept. The context must be current.
  static std::shared_ptr<const FourierPlan> find(Context& context, int type, int direction, Index lines, Index length) {
    static auto* const plans = new PlanCache<std::tuple<int, int, int, Index, Index>, FourierPlan>(256);
    return plans->find_or_make({context.ordinal, type, direction, lines, length}, [&] {
      const auto plan = std::make_shared<FourierPlan>(context, direction);
      long long points = length;
      Cufft::check(cufft().set_allocation(plan->handle_, 0));
      Cufft::check(
          cufft().make_plan(plan->handle_, 1, &points, nullptr, 1, 0, nullptr, 1, 0, type, lines, &plan->bytes_));
      return plan;
    });
  }

  FourierPlan(Context& context, int direction) : context_(context), direction_(direction) {
    Cufft::check(cufft().create(&handle_));
  }

  /// Work that has been sent may still read its tables.
  ~FourierPlan() override {
    if (driver().push_context(context_.handle) != 0) return;
    context_.wait([this] { cufft().destroy(handle_); });
    CUctx_st* popped = nullptr;
    driver().pop_context(&popped);
  }

  [[nodiscard]] Index workspace_bytes() const { return static_cast<Index>(bytes_); }

  void run(const Address* addresses, CUstream_st* stream) const override {
    const std::scoped_lock lock(mutex_);
    Cufft::check(cufft().set_stream(handle_, stream));
    if (bytes_ > 0) Cufft::check(cufft().set_workspace(handle_, pointer(addresses[2])));
    Cufft::check(cufft().execute(handle_, pointer(addresses[0]), pointer(addresses[1]), direction_));
  }

 private:
  Context& context_;
  int direction_, handle_ = 0;
  std::size_t bytes_ = 0;
  mutable std::mutex mutex_;
};

}  // namespace weft::detail::gpu
