// Hands a fuzzer's bytes to a reader as a file, which must either load or give a `weft::Error`.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "../../io/scratch.hpp"
#include "weft/base/error.hpp"

namespace weft::test {

inline const Folder fuzzed_folder;

int read_or_refuse(const char* data, std::size_t size, const auto& read) try {
  read(fuzzed_folder.with({data, size}));
  return 0;
} catch (const Error&) {
  return 0;
}

}  // namespace weft::test
