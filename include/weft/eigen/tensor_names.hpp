// Declares Eigen's tensor types, whose header takes seconds to compile. Whoever uses them includes it, before or after.
#pragma once

namespace Eigen {  // NOLINT(readability-identifier-naming)

template <class T>
struct MakePointer;
template <class Scalar, int Rank, int Options, class IndexType>
class Tensor;
template <class Scalar, class Dimensions, int Options, class IndexType>
class TensorFixedSize;
template <class Plain, int Options, template <class> class Pointer>
class TensorMap;

}  // namespace Eigen
