// The file that is built for each instruction set.
#include "kernels.hpp"

#include <cstdio>

#include "weft/weft.hpp"

namespace {

const Floats table = Floats{1, 2, 3} * halve(4);

struct Lifetime {
  Lifetime() { std::printf("start %s\n", instruction_set().data()); }
  ~Lifetime() { std::puts("end"); }
} const lifetime;

[[gnu::destructor]] void finish() { std::puts("finish"); }

}  // namespace

std::string_view instruction_set() { return weft::instruction_set(); }

Matrix attend(const Matrix& x) { return softmax<1>(matmul(x, transpose(x))); }

void increase(Floats& to, const Floats& x) { to += x; }

float use_inline_code(float a, float b, float c, float d, float e, float f, float g, float h, float i) {
  ++count();
  ++per_thread;
  return halve(total(std::vector{a, b, c, d, e, f, g, h, i}));
}

float initialised_value() { return table(2); }

std::unique_ptr<Shape> make_shape() { return std::make_unique<Shape>(); }

void refuse(float value) { throw Refusal{halve(value)}; }
