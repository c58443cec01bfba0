// Layers, losses and optimisers, and the loops that train a model with them.
#pragma once

#include "weft/weft.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
#include "weft/data.hpp"
#include "weft/nn/attention.hpp"
#include "weft/nn/clipping.hpp"
#include "weft/nn/convolution.hpp"
#include "weft/nn/dropout.hpp"
#include "weft/nn/fit.hpp"
#include "weft/nn/layers.hpp"
#include "weft/nn/losses.hpp"
#include "weft/nn/normalization.hpp"
#include "weft/nn/optimizers.hpp"
#include "weft/nn/predict.hpp"
#include "weft/nn/recurrent.hpp"
#include "weft/nn/sequential.hpp"
#include "weft/nn/summary.hpp"
