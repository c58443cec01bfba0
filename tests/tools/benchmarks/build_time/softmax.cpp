// A file with one softmax, and with ten simple expressions more if FURTHER is defined.
#include "weft/weft.hpp"

using Matrix = weft::Tensor<float, weft::dyn, weft::dyn>;

void row_softmax(Matrix& y, const Matrix& x) { y = softmax<-1>(x); }

#ifdef FURTHER
void further(Matrix* y, const Matrix& a, const Matrix& b) {
  y[0] = a + b;
  y[1] = a * 2 + 1;
  y[2] = a * b - a;
  y[3] = (a - b) / 4;
  y[4] = abs(a) + b;
  y[5] = maximum(a, b);
  y[6] = sqrt(a * a + b * b);
  y[7] = where(a > b, a, 0);
  y[8] = 1 / (1 + a);
  y[9] = -a * b;
}
#endif
