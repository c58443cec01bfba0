// An array as it is handed to another library, or taken from one, without a copy.
#pragma once

#include <cstdint>
#include <memory>

#include "weft/base/dtype.hpp"
#include "weft/base/shape.hpp"

namespace weft::detail {

struct SharedArray {
  enum Place : std::uint8_t { host, cuda };

  Place place = host;
  int ordinal = 0;
  DType dtype = DType::boolean;
  Dims dims{}, strides{};  // the strides count elements
  std::uintptr_t address = 0;
  bool is_read_only = false;
  std::shared_ptr<void> owner{};  // keeps the memory alive

  /// The stride of an axis of one element means nothing.
  [[nodiscard]] bool is_dense() const {
    const Dims dense = dense_strides(dims);
    for (int axis = 0; axis < dims.rank; ++axis)
      if (dims[axis] != 1 && strides[axis] != dense[axis]) return checked_size("tensor", dims, 1) == 0;
    return true;
  }
};

/// A kind of tensor joins DLPack by a specialisation with `static SharedArray lend(const X&)`, and if it can refer to
/// foreign memory, `static X borrow(const char* operation, SharedArray)`. The array then has `X`'s type and shape.
template <class X>
struct Sharing {};

}  // namespace weft::detail
