// Datasets: streams of tensors or structs of them, which can be shuffled, batched and read ahead.
#pragma once

#include "weft/data/dataset.hpp"
#include "weft/data/generator.hpp"
#include "weft/data/sources.hpp"
#include "weft/weft.hpp"
