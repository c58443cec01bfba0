// Lists a model's weights.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "weft/function/eval.hpp"
#include "weft/tree/specs.hpp"

namespace weft::nn {

/// The number of elements in a model's tensors.
template <detail::Data Model>
[[nodiscard]] Index count_params(const Model& model) {
  Index total = 0;
  detail::tree::for_each(
      [&](const auto& leaf) { total += detail::checked_size("count_params", detail::known_dims(leaf), 1); }, model);
  return total;
}

/// A table with the path, the element type, the shape and the size of each of a model's tensors.
template <detail::Data Model>
[[nodiscard]] std::string summary(const Model& model) {
  using namespace detail;
  std::vector<std::array<std::string, 4>> rows;
  const auto add = [&]<class Leaf>(const tree::Path& path, const Leaf& leaf) {
    rows.push_back({path.text(), name_of(dtype_of<typename LeafSpec<Leaf>::value_type>), shape_text(known_dims(leaf)),
                    std::to_string(nn::count_params(leaf))});
  };
  tree::for_each_with_path(add, model);
  rows.push_back({"total", "", "", std::to_string(nn::count_params(model))});

  std::array<std::size_t, 4> widths{};
  for (const auto& row : rows)
    for (std::size_t i = 0; i < 4; ++i) widths[i] = std::max(widths[i], row[i].size());
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < 3; ++i) text.append(row[i]).append(widths[i] - row[i].size() + 2, ' ');
    text.append(widths[3] - row[3].size(), ' ').append(row[3]) += '\n';
  }
  return text;
}

}  // namespace weft::nn
