// Matches Eigen's names for element types with weft's.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "weft/base/dtype.hpp"

namespace weft::detail {

/// `T` with `From` replaced by `To`. It keeps a const.
template <class T, class From, class To>
using Renamed = std::conditional_t<std::is_same_v<std::remove_const_t<T>, From>,
                                   std::conditional_t<std::is_const_v<T>, const To, To>, T>;

template <class T>
using FromEigen = Renamed<Renamed<T, Eigen::half, half>, Eigen::bfloat16, bfloat16>;
template <class T>
using ToEigen = Renamed<Renamed<T, half, Eigen::half>, bfloat16, Eigen::bfloat16>;

static_assert(sizeof(Eigen::half) == sizeof(half) && sizeof(Eigen::bfloat16) == sizeof(bfloat16));

template <class T>
FromEigen<T>* from_eigen(T* data) {
  return reinterpret_cast<FromEigen<T>*>(data);
}
template <class T>
ToEigen<T>* to_eigen(T* data) {
  return reinterpret_cast<ToEigen<T>*>(data);
}

}  // namespace weft::detail
