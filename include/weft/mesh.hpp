// Meshes of devices, layouts, and functions and models that are split over them.
#pragma once

#include "weft/weft.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/io.hpp"
#include "weft/mesh/distribute.hpp"
#include "weft/mesh/files.hpp"
#include "weft/mesh/partition.hpp"
#include "weft/mesh/training.hpp"
#include "weft/nn.hpp"
