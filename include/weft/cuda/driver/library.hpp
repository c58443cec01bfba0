// Finds NVIDIA's libraries while the program runs, so that it links none of them.
#pragma once

#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>

#include "weft/base/error.hpp"
#include "weft/os/library.hpp"

namespace weft::detail::gpu {

inline const char* environment(const char* name) {
  return std::getenv(name);  // NOLINT(concurrency-mt-unsafe): weft never sets one
}

/// A library stays loaded until the process ends.
class Library {
 public:
  using Files = std::initializer_list<const char*>;

  /// Opens the file that the environment variable `setting` names, or else the first of `files` that the system finds.
  Library(const char* title, const char* setting, Files files, Files on_windows) : title_(title) {
    const char* const chosen = environment(setting);
    std::string reasons;
    for (const char* const usual : os::is_windows ? on_windows : files) {
      const char* const file = chosen != nullptr ? chosen : usual;
      handle_ = os::load_library(file);
      if (handle_ != nullptr) return;
      reasons += (reasons.empty() ? "" : "; ") + os::why_not_loaded(file);
      if (chosen != nullptr) break;
    }
    fail("cuda: " + title_ + " cannot be loaded (" + reasons + "). Install it, or set " + setting + " to its file");
  }

  template <class Function>
  [[nodiscard]] Function* find(const char* symbol) const {
    void* const address = os::find_symbol(handle_, symbol);
    if (address == nullptr) fail("cuda: " + title_ + " is too old: it lacks " + symbol);
    return reinterpret_cast<Function*>(address);
  }

 private:
  std::string title_;
  void* handle_ = nullptr;
};

/// Owns a handle of one of those libraries. What its destruction returns is of no use.
template <class Object>
struct Destroy {
  int (*destroy)(Object*) = nullptr;
  void operator()(Object* object) const { destroy(object); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Destroy<Object>>;

}  // namespace weft::detail::gpu

// Each library lists its functions and its constants under our names and NVIDIA's. A test compares the two.
#define WEFT_DETAIL_LOAD(name, symbol, ...) std::add_pointer_t<__VA_ARGS__> name = library.find<__VA_ARGS__>(#symbol);
#define WEFT_DETAIL_CONSTANT(name, symbol, value) static constexpr int name = value;
