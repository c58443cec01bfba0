// ONNX models: running them, and making them part of a `Scope`. It needs protozero, and what <weft/io.hpp> does.
#pragma once

#include "weft/io.hpp"
#include "weft/session.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/onnx/graph.hpp"
#include "weft/onnx/load.hpp"
