// Graphs that are built and run at run time: `Scope`, `Session`, and the values that they exchange.
#pragma once

#include "weft/weft.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/dynamic/any_struct.hpp"
#include "weft/dynamic/any_tensor.hpp"
#include "weft/session/scope.hpp"
#include "weft/session/session.hpp"
