// Everything that a kernel needs to move elements of mixed types through registers, N at a time.
#pragma once

#include "weft/simd/convert.hpp"
#include "weft/simd/memory.hpp"
#include "weft/simd/pack.hpp"
#include "weft/simd/target.hpp"
