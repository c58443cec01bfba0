// cuFFT: the sums of the definition, on the library's terms for alignment, workspace and real signals.
#include <cufftXt.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <complex>
#include <cstddef>
#include <deque>
#include <mutex>
#include <numbers>
#include <vector>

#include "stand_in.hpp"

using stand_in::require;

namespace {

constexpr std::size_t workspace_bytes = 512;

struct Plan {
  cufftType type = CUFFT_C2C;
  long long length = 0, lines = 0;
  bool allocates = true, is_destroyed = false;
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;

  [[nodiscard]] bool takes_reals() const { return type == CUFFT_R2C || type == CUFFT_D2Z; }
  [[nodiscard]] bool gives_reals() const { return type == CUFFT_C2R || type == CUFFT_Z2D; }
  /// The real numbers in a line.
  [[nodiscard]] long long pitch(bool is_real) const {
    return is_real ? length : takes_reals() || gives_reals() ? 2 * (length / 2 + 1) : 2 * length;
  }
};

Plan& plan_at(cufftHandle handle) {
  static std::mutex mutex;
  static auto& all = *new std::deque<Plan>;
  const std::scoped_lock lock(mutex);
  all.resize(std::max(all.size(), static_cast<std::size_t>(handle) + 1));
  require(!all[static_cast<std::size_t>(handle)].is_destroyed, "a plan is used after it was destroyed");
  return all[static_cast<std::size_t>(handle)];
}

template <class T>
void transform_line(const Plan& plan, T* x, T* y, int direction) {
  const long long n = plan.length;
  const auto given = [&](long long k) {
    if (plan.takes_reals()) return std::complex<double>(x[k]);
    const bool is_mirrored = plan.gives_reals() && 2 * k > n;
    return is_mirrored ? std::complex<double>(x[2 * (n - k)], -x[2 * (n - k) + 1])
                       : std::complex<double>(x[2 * k], x[2 * k + 1]);
  };
  require(!plan.gives_reals() || (x[1] == 0 && (n % 2 != 0 || x[n + 1] == 0)), "it is no real signal's spectrum");
  for (long long i = 0; i < (plan.takes_reals() ? n / 2 + 1 : n); ++i) {
    std::complex<double> sum;
    for (long long k = 0; k < n; ++k)
      sum += given(k) * std::polar(1.0, direction * 2 * std::numbers::pi * double(i * k % n) / double(n));
    y[plan.gives_reals() ? i : 2 * i] = static_cast<T>(sum.real());
    if (!plan.gives_reals()) y[2 * i + 1] = static_cast<T>(sum.imag());
  }
  if (plan.gives_reals()) std::fill_n(x, plan.pitch(false), NAN);
}

template <class T>
void transform(const Plan& plan, T* from, T* to, int direction) {
  const auto require_fit = [&](T* data, long long pitch) {
    require(reinterpret_cast<CUdeviceptr>(data) % (2 * sizeof(T)) == 0, "an array is not aligned as a complex one");
    stand_in::require_inside(reinterpret_cast<CUdeviceptr>(data),
                             static_cast<std::size_t>(plan.lines * pitch) * sizeof(T));
  };
  const long long given = plan.pitch(plan.takes_reals());
  const long long made = plan.pitch(plan.gives_reals());
  require_fit(from, given);
  require_fit(to, made);
  require(from + plan.lines * given <= to || to + plan.lines * made <= from, "a transform's arrays overlap");
  stand_in::enqueue(plan.stream, [=] {
    for (long long line = 0; line < plan.lines; ++line)
      transform_line(plan, from + line * given, to + line * made, direction);
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cufftResult cufftCreate(cufftHandle* handle) {
  static std::atomic<cufftHandle> next = 0;
  return *handle = next++, CUFFT_SUCCESS;
}
cufftResult cufftDestroy(cufftHandle handle) { return plan_at(handle).is_destroyed = true, CUFFT_SUCCESS; }
cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  return plan_at(handle).allocates = allocates != 0, CUFFT_SUCCESS;
}
cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  return plan_at(handle).stream = stream, CUFFT_SUCCESS;
}
cufftResult cufftSetWorkArea(cufftHandle handle, void* area) { return plan_at(handle).workspace = area, CUFFT_SUCCESS; }

// NOLINTBEGIN(readability-non-const-parameter)
cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long* length, long long* from_extents,
                                long long /*from_step*/, long long /*from_pitch*/, long long* to_extents,
                                long long /*to_step*/, long long /*to_pitch*/, cufftType type, long long lines,
                                std::size_t* bytes) {
  // NOLINTEND(readability-non-const-parameter)
  Plan& plan = plan_at(handle);
  require(rank == 1 && from_extents == nullptr && to_extents == nullptr, "a transform's lines are not dense");
  require(*length > 0 && lines > 0 && plan.length == 0 && !plan.allocates, "a plan is empty, made twice, or allocates");
  plan.type = type, plan.length = *length, plan.lines = lines;
  return *bytes = workspace_bytes, CUFFT_SUCCESS;
}

cufftResult cufftXtExec(cufftHandle handle, void* from, void* to, int direction) {
  const Plan& plan = plan_at(handle);
  stand_in::require_inside(reinterpret_cast<CUdeviceptr>(plan.workspace), workspace_bytes);
  if (plan.type == CUFFT_Z2Z || plan.type == CUFFT_D2Z || plan.type == CUFFT_Z2D) {
    transform(plan, static_cast<double*>(from), static_cast<double*>(to), direction);
  } else {
    transform(plan, static_cast<float*>(from), static_cast<float*>(to), direction);
  }
  return CUFFT_SUCCESS;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
