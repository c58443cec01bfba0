// Fourier transforms, and the frames, windows and filters that go with them.
#pragma once

#include "weft/weft.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/fft/filters.hpp"
#include "weft/fft/transforms.hpp"
#include "weft/fft/windows.hpp"
