// `Status`: how a session reports that a call worked, or why it did not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <iosfwd>
#include <new>
#include <string>
#include <utility>

#include "weft/interpreter/run_context.hpp"

namespace weft {

enum class StatusCode : std::uint8_t {
  ok,
  invalid_argument,
  not_found,
  out_of_range,
  failed_precondition,
  deadline_exceeded,
  resource_exhausted,
  unknown,  // an exception that is not weft's, from a user's op or pool
};

/// Prints the code's name, such as `invalid_argument`.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, StatusCode code) {
  constexpr const char* names[]{"ok",
                                "invalid_argument",
                                "not_found",
                                "out_of_range",
                                "failed_precondition",
                                "deadline_exceeded",
                                "resource_exhausted",
                                "unknown"};
  return out << names[static_cast<std::size_t>(code)];
}

/// After a failure the outputs may still hold earlier results, so it must be looked at.
class [[nodiscard]] Status {
 public:
  /// Success.
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}

  [[nodiscard]] bool ok() const { return code_ == StatusCode::ok; }
  [[nodiscard]] StatusCode code() const { return code_; }
  /// Empty on success.
  [[nodiscard]] const std::string& message() const { return message_; }

  /// Prints `ok`, or the code and the message.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Status& status) {
    return out << status.code_ << (status.ok() ? "" : ": ") << status.message_;
  }

 private:
  StatusCode code_ = StatusCode::ok;
  std::string message_;
};

namespace detail {

/// An error that is something other than an invalid argument.
class CodedError : public Error {
 public:
  CodedError(StatusCode with, const std::string& message) : Error(message), code(with) {}
  StatusCode code;
};

/// Calls `work()`, and turns whatever it throws into a status.
Status status_of(const auto& work) {
  try {
    work();
    return {};
  } catch (const CodedError& error) {
    return {error.code, error.what()};
  } catch (const DeadlineExceeded& error) {
    return {StatusCode::deadline_exceeded, error.what()};
  } catch (const Error& error) {
    return {StatusCode::invalid_argument, error.what()};
  } catch (const std::bad_alloc&) {
    return {StatusCode::resource_exhausted, "run: out of memory"};
  } catch (const std::exception& error) {
    return {StatusCode::unknown, error.what()};
  }
}

}  // namespace detail
}  // namespace weft
