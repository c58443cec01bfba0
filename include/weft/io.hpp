// Files: .npy, .npz, safetensors and saved models. It needs nlohmann/json and a POSIX system.
#pragma once

#include "weft/weft.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/io/model.hpp"
#include "weft/io/npy.hpp"
#include "weft/io/npz.hpp"
#include "weft/io/restore.hpp"
#include "weft/io/safetensors.hpp"
#include "weft/io/save.hpp"
#include "weft/io/weights.hpp"
