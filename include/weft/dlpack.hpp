// `to_dlpack` and `from_dlpack`, for the tensors of <weft/cuda.hpp>. It needs DLPack's own header.
#pragma once

#include "weft/dynamic/dlpack.hpp"
#include "weft/weft.hpp"
