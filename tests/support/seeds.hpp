// How many random cases a property test tries.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace weft::test {

/// `usual`, unless the environment variable WEFT_SEEDS gives another number.
inline std::uint32_t seed_count(std::uint32_t usual) {
  const char* const setting = std::getenv("WEFT_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  return setting != nullptr ? static_cast<std::uint32_t>(std::stoul(setting)) : usual;
}

}  // namespace weft::test
