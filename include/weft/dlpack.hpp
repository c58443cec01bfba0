// Exchanges tensors with other libraries without a copy, on the host or on a GPU. It needs DLPack's own header.
#pragma once

#include "weft/dynamic/dlpack.hpp"
#include "weft/weft.hpp"
