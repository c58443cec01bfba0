// The sizes of the batches of transforms.
#pragma once

#include <cstdint>

namespace weft::bench {

inline constexpr std::int64_t transform_lengths[]{256, 400, 512, 1024, 2048, 4096};
inline constexpr std::int64_t points_in_batch = 65'536;

}  // namespace weft::bench
