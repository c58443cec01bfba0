// The one exception type, and the one way to raise it.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace weft {

/// Thrown for bad input that types cannot show. The message begins with the operation's name.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// Throws `Error`, or prints and aborts where exceptions are off. Reached in a constant expression, it stops the
/// build at the line that holds the message.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail(const char* message) {
#if defined(__cpp_exceptions)
  throw Error(message);
#else
  static_cast<void>(std::fprintf(stderr, "weft: %s\n", message));
  std::abort();
#endif
}

[[noreturn, gnu::cold]] inline void fail(const std::string& message) { fail(message.c_str()); }

/// The error for a limit that is passed: `before`, the limit's value, and `after`.
[[noreturn, gnu::cold]] inline void fail_at_limit(const char* before, int limit, const char* after = "") {
  fail(before + std::to_string(limit) + after);
}

}  // namespace detail
}  // namespace weft
