// The extension types that the tests of control flow, state and functions share.
#pragma once

#include <array>
#include <vector>

#include "weft/weft.hpp"

namespace flow {

template <class Values, class Mask>
struct Masked {
  Values values;
  Mask mask;
  WEFT_EXTENSION_TYPE(Masked, "flow.Masked", values, mask);
};
template <class Values, class Mask>
Masked(Values, Mask) -> Masked<Values, Mask>;

template <class Work, class Bandwidth>
struct Network {
  Work work;
  Bandwidth bandwidth;
  WEFT_EXTENSION_TYPE(Network, "flow.Network", work, bandwidth);
};
template <class Work, class Bandwidth>
Network(Work, Bandwidth) -> Network<Work, Bandwidth>;

using Floats = weft::Tensor<float, weft::dyn>;
using Numbers = std::vector<double>;

/// The elements of a tensor, in row-major order.
Numbers numbers(const auto& tensor) { return Numbers(tensor.data(), tensor.data() + tensor.size()); }

}  // namespace flow

template <class Work, class Bandwidth>
struct weft::BatchEncoder<flow::Network<Work, Bandwidth>> : weft::FieldwiseBatching {
  static constexpr std::array element_ranks{1, 2};
};
