// Exchanges tensors with other libraries without a copy, on the host or on a GPU. It needs DLPack's own header.
#pragma once

#include "weft/weft.hpp"
// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/dynamic/dlpack.hpp"
