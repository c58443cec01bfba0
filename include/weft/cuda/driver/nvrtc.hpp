// Compiles CUDA C++ to machine code with NVRTC.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "weft/cuda/driver/library.hpp"

struct _nvrtcProgram;  // NOLINT(bugprone-reserved-identifier): NVIDIA's tag

namespace weft::detail::gpu {

// clang-format off
#define WEFT_DETAIL_NVRTC_FUNCTIONS(X) \
  X(error_text, nvrtcGetErrorString, const char*(int)) \
  X(create, nvrtcCreateProgram, int(_nvrtcProgram**, const char*, const char*, int, const char* const*, const char* const*)) \
  X(destroy, nvrtcDestroyProgram, int(_nvrtcProgram**)) \
  X(compile, nvrtcCompileProgram, int(_nvrtcProgram*, int, const char* const*)) \
  X(log_size, nvrtcGetProgramLogSize, int(_nvrtcProgram*, std::size_t*)) \
  X(log, nvrtcGetProgramLog, int(_nvrtcProgram*, char*)) \
  X(cubin_size, nvrtcGetCUBINSize, int(_nvrtcProgram*, std::size_t*)) \
  X(cubin, nvrtcGetCUBIN, int(_nvrtcProgram*, char*))
// clang-format on

struct Compiled {
  std::string cubin, log;
};

/// For a compute capability such as 90.
inline std::vector<std::string> compiler_options(int capability) {
  return {"--gpu-architecture=sm_" + std::to_string(capability), "--std=c++17", "--fmad=false", "--disable-warnings"};
}

struct Nvrtc {
  Library library{
      "NVRTC", "WEFT_NVRTC", {"libnvrtc.so.13", "libnvrtc.so.12"}, {"nvrtc64_130_0.dll", "nvrtc64_120_0.dll"}};
  WEFT_DETAIL_NVRTC_FUNCTIONS(WEFT_DETAIL_LOAD)

  /// Any thread may call it.
  [[nodiscard]] Compiled build(const std::string& text, const std::vector<std::string>& options) const {
    _nvrtcProgram* program = nullptr;
    Compiled result;
    const auto check = [&](int status) {
      if (status != 0)
        fail(std::string("cuda: NVRTC cannot compile a kernel: ") + error_text(status) + '\n' + result.log);
    };
    const auto read = [&](auto size_of, auto contents) {
      std::size_t size = 0;
      check(size_of(program, &size));
      std::string bytes(size, '\0');
      check(contents(program, bytes.data()));
      return bytes;
    };
    check(create(&program, text.c_str(), "weft.cu", 0, nullptr, nullptr));
    const std::unique_ptr<_nvrtcProgram*, decltype(destroy)> owner(&program, destroy);
    std::vector<const char*> pointers;
    pointers.reserve(options.size());
    for (const std::string& option : options) pointers.push_back(option.c_str());
    const int status = compile(program, static_cast<int>(pointers.size()), pointers.data());
    result.log = read(log_size, log);
    std::erase(result.log, '\0');
    check(status);
    result.cubin = read(cubin_size, cubin);
    return result;
  }
};

/// Loaded only once a kernel is not in the cache.
inline const Nvrtc& nvrtc() {
  static const Nvrtc loaded;
  return loaded;
}

}  // namespace weft::detail::gpu
