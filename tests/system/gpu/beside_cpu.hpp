// Compares the device's results with those of the CPU's interpreter.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include "interpreter/results.hpp"
#include "system/gpu/support.hpp"
#include "weft/graph/text.hpp"

namespace weft::detail::gpu {

using Arrays = std::vector<PlainArray>;

inline Arrays run_on_host(const Graph& graph, const Arrays& arguments) {
  std::vector<std::vector<std::byte>> memory;
  std::vector<ArrayRef> given;
  for (const PlainArray& x : arguments) given.push_back({x.dtype, x.dims, memory.emplace_back(x.to_memory()).data()});
  Arrays all;
  for (const AnyTensor& result : results_of(Runnable(graph, builtin_ops<simd::Native>()), given))
    all.push_back(PlainArray::from_memory(ref_to(result).dtype, ref_to(result).dims, result.data()));
  return all;
}

/// Empty if each float is within `tolerance` times the largest of its array, and all else is equal.
inline std::string difference(const Arrays& got, const Arrays& wanted, double tolerance) {
  for (std::size_t output = 0; output < wanted.size(); ++output) {
    const PlainArray& a = got.at(output);
    const PlainArray& b = wanted[output];
    if (a.dtype != b.dtype || a.dims != b.dims)
      return "output " + std::to_string(output) + " has the wrong type or shape";
    double largest = 0;
    for (const Bits bits : b.elements)
      if (std::isfinite(from_bits<double>(bits))) largest = std::max(largest, std::abs(from_bits<double>(bits)));
    for (std::size_t i = 0; i < b.elements.size(); ++i) {
      const double x = from_bits<double>(a.elements[i]);
      const double y = from_bits<double>(b.elements[i]);
      const bool is_close =
          (std::isnan(x) && std::isnan(y)) || (tolerance > 0 && std::abs(x - y) <= tolerance * largest);
      if (a.elements[i] != b.elements[i] && !(is_floating(a.dtype) && is_close))
        return "output " + std::to_string(output) + ", element " + std::to_string(i) + " is " +
               bits_text(a.dtype, a.elements[i]) + ", not " + bits_text(a.dtype, b.elements[i]);
    }
  }
  return {};
}

/// Floats are normal, and integers lie in [0, 100).
inline PlainArray noise(DType type, const Dims& dims, std::mt19937& random) {
  PlainArray x = PlainArray::filled(type, dims, 0);
  std::normal_distribution<double> normal;
  for (Bits& bits : x.elements)
    bits = is_floating(type) ? number_as(type, normal(random)) : random() % (type == DType::boolean ? 2 : 100);
  return x;
}

}  // namespace weft::detail::gpu
