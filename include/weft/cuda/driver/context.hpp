// One card, as the whole process shares it: its context, its memory pool and the kernels that have been loaded.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "weft/cuda/driver/disk_cache.hpp"
#include "weft/cuda/driver/driver.hpp"
#include "weft/cuda/driver/nvrtc.hpp"
#include "weft/cuda/text/prelude.hpp"

namespace weft::detail::gpu {

/// It has the primary context, which the CUDA runtime and so PyTorch use too. As there, it lasts as long as the
/// process.
class Context {
 public:
  int ordinal;
  std::string name;
  int capability = 0;
  CUctx_st* handle = nullptr;
  CUmemPoolHandle_st* pool = nullptr;
  CUstream_st* freeing_stream = nullptr;  // for memory that a user's stream has touched, since that may be gone

  /// Makes it the thread's context while this lives, and then gives back the one before.
  class Current {
   public:
    explicit Current(const Context& context) {
      driver().check(driver().push_context(context.handle), "use the device");
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      CUctx_st* popped = nullptr;
      driver().pop_context(&popped);
    }
  };

  static int count() {
    int devices = 0;
    driver().check(driver().device_count(&devices), "count the devices");
    return devices;
  }

  static Context& of(int ordinal) {
    static std::mutex mutex;
    static auto* const all = new std::map<int, Context>;
    if (ordinal < 0 || ordinal >= count())
      fail("cuda: there is no device " + std::to_string(ordinal) + ". The driver sees " + std::to_string(count()));
    const std::scoped_lock lock(mutex);
    return all->try_emplace(ordinal, ordinal).first->second;
  }

  explicit Context(int number) : ordinal(number) {
    const Driver& cuda = driver();
    const auto check = [&](int status) { cuda.check(status, "open the device"); };
    int device = 0;
    check(cuda.device(&device, ordinal));
    char title[256]{};
    check(cuda.device_name(title, sizeof title, device));
    name = title;
    for (const int attribute : {Driver::major_version, Driver::minor_version}) {
      int digit = 0;
      check(cuda.device_attribute(&digit, attribute, device));
      capability = 10 * capability + digit;
    }
    check(cuda.retain_context(&handle, device));
    const Current current(*this);
    const PoolProperties properties{
        .allocation_type = Driver::pinned, .location_type = Driver::on_device, .location = device};
    check(cuda.create_pool(&pool, &properties));
    std::uint64_t keep_all = UINT64_MAX;  // otherwise each wait gives the free memory back to the system
    check(cuda.set_pool_attribute(pool, Driver::release_threshold, &keep_all));
    check(cuda.create_stream(&freeing_stream, Driver::non_blocking));
    check(cuda.create_stream(&capturing_stream_, Driver::non_blocking));
  }

  // The rest needs it to be current.

  /// The function for each kernel. Those that are new come from the disk, or are compiled side by side.
  std::vector<CUfunc_st*> load(const std::vector<const KernelText*>& kernels) {
    std::vector<CUfunc_st*> loaded;
    std::vector<const KernelText*> missing;
    for (const KernelText* kernel : kernels) {
      const auto is_same = [&](const KernelText* other) { return other->definition == kernel->definition; };
      if (find(*kernel) != nullptr || std::ranges::any_of(missing, is_same)) continue;
      const std::optional<std::string> kept = disk_.find(key_of(*kernel));
      // Another NVRTC may have made code that is too new for this driver.
      if (!kept || add(*kernel, *kept) != 0) missing.push_back(kernel);
    }
    const std::vector<std::string> cubins = compile(missing);
    for (std::size_t i = 0; i < missing.size(); ++i) driver().check(add(*missing[i], cubins[i]), "load a kernel");
    loaded.reserve(kernels.size());
    for (const KernelText* kernel : kernels) loaded.push_back(find(*kernel));
    return loaded;
  }

  /// Waits for all of its work, and returns the driver's status. That would spoil a capture, so none starts until
  /// `then()` has returned.
  int wait(const std::function<void()>& then = [] {}) {
    const std::scoped_lock lock(capturing_);
    const int status = driver().wait_for_context();
    then();
    return status;
  }

  /// A graph of what `enqueue(stream)` does.
  Owned<CUgraphExec_st> capture(const auto& enqueue) {
    const Driver& cuda = driver();
    const std::scoped_lock lock(capturing_);
    cuda.check(cuda.begin_capture(capturing_stream_, Driver::relaxed_capture), "capture a graph");
    CUgraph_st* captured = nullptr;
    try {
      enqueue(capturing_stream_);
    } catch (...) {
      if (cuda.end_capture(capturing_stream_, &captured) == 0) cuda.destroy_graph(captured);
      throw;
    }
    cuda.check(cuda.end_capture(capturing_stream_, &captured), "capture a graph");
    const Owned<CUgraph_st> graph(captured, {cuda.destroy_graph});
    CUgraphExec_st* instance = nullptr;
    cuda.check(cuda.instantiate(&instance, captured, 0), "instantiate a graph");
    return {instance, {cuda.destroy_instance}};
  }

 private:
  [[nodiscard]] std::string key_of(const KernelText& kernel) const {
    std::string key;
    for (const std::string& option : compiler_options(capability)) append(key, " ", option);
    return key + '\n' + kernel.program();
  }

  CUfunc_st* find(const KernelText& kernel) {
    const std::scoped_lock lock(loading_);
    const auto found = functions_.find(kernel.definition);
    return found == functions_.end() ? nullptr : found->second;
  }

  /// Returns the driver's status.
  int add(const KernelText& kernel, const std::string& cubin) {
    const std::scoped_lock lock(loading_);
    if (functions_.contains(kernel.definition)) return 0;
    CUmod_st* module = nullptr;
    CUfunc_st* function = nullptr;
    int status = driver().load_module(&module, cubin.data());
    if (status == 0) status = driver().find_function(&function, module, kernel.name.c_str());
    if (status == 0) functions_.emplace(kernel.definition, function);
    return status;
  }

  [[nodiscard]] std::vector<std::string> compile(const std::vector<const KernelText*>& kernels) const {
    std::vector<std::string> cubins(kernels.size());
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t i = next++; i < kernels.size(); i = next++) {
        cubins[i] = nvrtc().build(kernels[i]->program(), compiler_options(capability)).cubin;
        disk_.keep(key_of(*kernels[i]), cubins[i]);
      }
    };
    std::vector<std::future<void>> others;
    while (others.size() + 1 < kernels.size() && others.size() + 1 < std::thread::hardware_concurrency())
      others.push_back(std::async(std::launch::async, work));
    work();
    for (std::future<void>& other : others) other.get();
    return cubins;
  }

  DiskCache disk_;
  std::mutex loading_, capturing_;
  std::unordered_map<std::string, CUfunc_st*> functions_;  // by definition
  CUstream_st* capturing_stream_ = nullptr;
};

}  // namespace weft::detail::gpu
