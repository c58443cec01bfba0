// Meshes of devices, layouts, and functions and models that are split over them.
#pragma once

#include "weft/io.hpp"
#include "weft/mesh/distribute.hpp"
#include "weft/mesh/files.hpp"
#include "weft/mesh/partition.hpp"
#include "weft/mesh/training.hpp"
#include "weft/nn.hpp"
#include "weft/weft.hpp"
