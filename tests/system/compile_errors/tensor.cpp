// Mistakes with tensors, views and extension types. cmake/check_compile_error.cmake describes the format.
#include "weft/tensor/tensor.hpp"

#include "weft/tensor/view.hpp"
#include "weft/tree/extension.hpp"

using weft::Tensor;

#if CASE == 1
// expect: would dangle
float first(const Tensor<float, 2>& named) {
#ifdef BAD
  return weft::view(Tensor<float, 2>(named))(0);
#else
  return weft::view(named)(0);
#endif
}
#endif

#if CASE == 2
// expect: Tensor<float, 2, 3>
// expect: Tensor<float, 3, 2>
#ifdef BAD
const Tensor<float, 3, 2> other_shape = Tensor<float, 2, 3>();
#else
const Tensor<float, weft::dyn, 3> other_shape = Tensor<float, 2, 3>();
#endif
#endif

#if CASE == 3
// expect: refuse_row
#ifdef BAD
constexpr Tensor<int, 2, 2> short_row{{1, 2}, {3}};
#else
constexpr Tensor<int, 2, 2> short_row{{1, 2}, {3, 4}};
#endif
#endif

#if CASE == 4
// expect: HasField
template <class Amount>
struct Price {
  Amount amount;
  WEFT_EXTENSION_TYPE(Price, "test.Price", amount);
};
#ifdef BAD
const auto misspelt = weft::replace<"amuont">(Price{1}, 2);
#else
const auto misspelt = weft::replace<"amount">(Price{1}, 2);
#endif
#endif
