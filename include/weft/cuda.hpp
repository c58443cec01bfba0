// The same functions on an NVIDIA GPU. Any host compiler builds it, and the program links nothing of CUDA's.
#pragma once

#include "weft/weft.hpp"
// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/cuda/device.hpp"
#include "weft/cuda/sharing.hpp"
#include "weft/cuda/source.hpp"
#include "weft/cuda/training.hpp"
