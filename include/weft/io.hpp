// Files: .npy, safetensors and saved models. It needs nlohmann/json and a POSIX system.
#pragma once

#include "weft/io/model.hpp"
#include "weft/io/npy.hpp"
#include "weft/io/restore.hpp"
#include "weft/io/safetensors.hpp"
#include "weft/io/save.hpp"
#include "weft/io/weights.hpp"
#include "weft/weft.hpp"
