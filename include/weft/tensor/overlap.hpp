// Tells exactly whether strided arrays share memory, with each other or within themselves.
//
// Two addresses are equal if a sum of strides, each taken a bounded number of times, reaches a certain distance. Trying
// the largest stride first leaves one or two choices for each axis, in any layout that slicing and transposing give.
#pragma once

#include <cstdint>

#include "weft/tensor/concepts.hpp"

namespace weft::detail {

class StrideSum {
 public:
  /// Allows any multiple of `stride` from `least` to `most`.
  void add(Index stride, Index least, Index most) {
    if (stride < 0) return add(-stride, -most, -least);
    shift_ += least * stride;
    if (stride == 0 || least == most) return;
    int at = 0;
    while (at < count_ && terms_[at].stride > stride) ++at;
    if (at == count_ || terms_[at].stride != stride) {
      for (int later = count_++; later > at; --later) terms_[later] = terms_[later - 1];
      terms_[at] = {stride, 0};
    }
    terms_[at].most += most - least;
    reach_ += (most - least) * stride;
  }

  [[nodiscard]] bool reaches(Index distance) const { return reaches(distance - shift_, 0, reach_); }

 private:
  struct Term {
    Index stride, most;
  };

  [[nodiscard]] bool reaches(Index distance, int first, Index reach) const {
    if (distance < 0 || distance > reach) return false;
    if (first == count_) return true;
    const auto [stride, most] = terms_[first];
    const Index rest = reach - (stride * most);
    for (Index times = distance / stride < most ? distance / stride : most;
         times >= 0 && distance - (times * stride) <= rest; --times)
      if (reaches(distance - (times * stride), first + 1, rest)) return true;
    return false;
  }

  Term terms_[(2 * max_rank) + 1]{};
  int count_ = 0;
  Index shift_ = 0, reach_ = 0;
};

/// An axis along which a step leads to an element that other steps lead to as well, or -1.
[[gnu::noinline]] inline int repeating_axis(const Dims& dims, const Dims& strides) {
  for (const Index extent : dims)
    if (extent == 0) return -1;
  for (int axis = 0; axis < dims.rank; ++axis) {
    if (dims[axis] == 1) continue;
    StrideSum sum;
    sum.add(strides[axis], 1, dims[axis] - 1);
    for (int later = axis + 1; later < dims.rank; ++later) sum.add(strides[later], 1 - dims[later], dims[later] - 1);
    if (sum.reaches(0)) return axis;
  }
  return -1;
}

/// Whether some byte belongs to an element of both. Neither is empty.
template <Stored A, Stored B>
[[gnu::noinline]] bool share_memory(const A& a, const B& b) {
  constexpr Index a_bytes = sizeof(typename A::value_type);
  constexpr Index b_bytes = sizeof(typename B::value_type);
  StrideSum sum;
  for (int axis = 0; axis < A::rank; ++axis) sum.add(a.stride(axis) * a_bytes, 0, a.extent(axis) - 1);
  for (int axis = 0; axis < B::rank; ++axis) sum.add(b.stride(axis) * -b_bytes, 0, b.extent(axis) - 1);
  sum.add(1, 1 - b_bytes, a_bytes - 1);
  return sum.reaches(static_cast<Index>(reinterpret_cast<std::uintptr_t>(address_of(b)) -
                                        reinterpret_cast<std::uintptr_t>(address_of(a))));
}

}  // namespace weft::detail
