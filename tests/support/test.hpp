// Catch2 2 or 3 behind one header, and the checks that many tests need.
#pragma once

// The build says which Catch2 it links, since a machine may have the headers of both.
#if !defined(WEFT_CATCH2_V2) && __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_approx.hpp>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

#include <initializer_list>
#include <sstream>
#include <string>
#include <string_view>

#include "weft/base/error.hpp"

namespace weft::test {

/// What `<<` prints.
std::string printed(const auto& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

/// Empty if `run` throws a `weft::Error` that contains all the texts. Otherwise says what happened instead.
std::string error_mismatch(const auto& run, std::initializer_list<std::string_view> texts) {
  try {
    run();
  } catch (const Error& error) {
    const std::string message = error.what();
    for (const std::string_view text : texts)
      if (message.find(text) == std::string::npos) return "'" + std::string(text) + "' is not in: " + message;
    return {};
  }
  return "nothing was thrown";
}

}  // namespace weft::test

/// Checks that an expression throws a `weft::Error` that contains each text. An expression with commas between
/// template arguments or braces needs parentheses.
#define CHECK_ERROR(expression, ...)                                                                                  \
  do {                                                                                                                \
    const std::string mismatch = ::weft::test::error_mismatch([&] { static_cast<void>(expression); }, {__VA_ARGS__}); \
    INFO(#expression ": " << mismatch);                                                                               \
    CHECK(mismatch.empty());                                                                                          \
  } while (false)
