// Loads a shared library while the program runs.
#pragma once

#include <string>

#include "weft/os/windows_api.hpp"

#if defined(_WIN32)
#include <system_error>
#else
#include <dlfcn.h>
#endif

namespace weft::detail::os {

#if defined(_WIN32)
inline constexpr bool is_windows = true;

inline void* load_library(const char* file) { return win::load_library(file); }
inline void* find_symbol(void* library, const char* name) { return win::find_symbol(library, name); }
inline std::string why_not_loaded(const char* file) {
  const std::string reason = std::system_category().message(static_cast<int>(win::last_error()));
  return file + (": " + reason);
}
#else
inline constexpr bool is_windows = false;

inline void* load_library(const char* file) { return ::dlopen(file, RTLD_NOW | RTLD_LOCAL); }
inline void* find_symbol(void* library, const char* name) { return ::dlsym(library, name); }
inline std::string why_not_loaded(const char* /*file*/) {
  return ::dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own
}
#endif

}  // namespace weft::detail::os
