// A file with LAYERS residual blocks in a row, each with weights of its own.
#include <array>

#include "weft/weft.hpp"

#ifndef LAYERS
#define LAYERS 1
#endif

template <class Gain, class Shift, class Up, class Down, class Bias>
struct Block {
  Gain gain;
  Shift shift;
  Up up;
  Down down;
  Bias bias;
  WEFT_EXTENSION_TYPE(Block, "bench.Block", gain, shift, up, down, bias);
};

using weft::Tensor;
using Tokens = Tensor<float, weft::dyn, 256>;
using Row = Tensor<float, 256>;
using Blocks = std::array<Block<Row, Row, Tensor<float, 256, 1024>, Tensor<float, 1024, 256>, Row>, LAYERS>;

constexpr auto network = weft::compile([](auto blocks, auto x) {
  for (const auto& block : blocks)
    x = x + matmul(gelu(matmul(layer_norm(x, block.gain, block.shift), block.up)), block.down) + block.bias;
  return x;
});

Tokens predict(const Blocks& blocks, const Tokens& x) { return network(blocks, x); }
