// A file that loads a model and runs it.
#include "weft/io.hpp"

using Matrix = weft::Tensor<float, weft::dyn, weft::dyn>;

Matrix predict(const char* path, const Matrix& x) { return weft::load(path).call<Matrix>("predict", x); }
