// Datasets: streams of tensors or structs of them, which can be shuffled, batched and read ahead.
#pragma once

#include "weft/weft.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/data/dataset.hpp"
#include "weft/data/generator.hpp"
#include "weft/data/sources.hpp"
