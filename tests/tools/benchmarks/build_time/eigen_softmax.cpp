// The twin of softmax.cpp in Eigen's Tensor module.
#include <array>
#include <unsupported/Eigen/CXX11/Tensor>

using Matrix = Eigen::Tensor<float, 2, Eigen::RowMajor>;

void row_softmax(Matrix& y, const Matrix& x) {
  const std::array<Eigen::Index, 1> last{1};
  const std::array<Eigen::Index, 2> column{x.dimension(0), 1};
  const std::array<Eigen::Index, 2> across{1, x.dimension(1)};
  y = (x - x.maximum(last).eval().reshape(column).broadcast(across)).exp();
  y = y * y.sum(last).inverse().eval().reshape(column).broadcast(across);
}
