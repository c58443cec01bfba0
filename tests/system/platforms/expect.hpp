// The little that these programs need of a test framework, which each platform would otherwise have to build.
#pragma once

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>

#include "weft/base/error.hpp"

namespace platforms {

inline void expect(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "wrong: " << what << '\n';
  std::_Exit(EXIT_FAILURE);
}

inline void expect_close(double value, double wanted, const std::string& what) {
  expect(std::abs(value - wanted) <= 1e-5 * (1 + std::abs(wanted)), what + " gave " + std::to_string(value));
}

void expect_text(const auto& value, const std::string& wanted) {
  std::ostringstream text;
  text << value;
  expect(text.str() == wanted, text.str() + " is not " + wanted);
}

void expect_error(const auto& work, const std::string& part) {
  std::string message = "no error";
  try {
    work();
  } catch (const weft::Error& error) {
    message = error.what();
  }
  expect(message.find(part) != std::string::npos, message + " lacks " + part);
}

void core();
void numerics();
void files();
void learning();

}  // namespace platforms
