// Reads the subscripts of an `einsum`, and checks them against static shapes.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "weft/base/shape.hpp"

namespace weft::detail {

/// A label for each axis. Those behind an ellipsis come first, then A to Z, then a to z: an implicit output's order.
using Labels = PerAxis<int>;
/// One bit for each label.
using LabelSet = std::uint64_t;

inline constexpr int label_count = max_rank + 2 * 26;

constexpr bool has_label(LabelSet set, int label) { return (set >> label & 1U) != 0; }

constexpr LabelSet label_set(const Labels& labels) {
  LabelSet set = 0;
  for (const int label : labels) set |= LabelSet{1} << label;
  return set;
}

/// The first axis with this label, or the rank if there is none.
constexpr int axis_of_label(const Labels& labels, int label) {
  int axis = 0;
  while (axis < labels.rank && labels[axis] != label) ++axis;
  return axis;
}

enum class EinsumFault : std::uint8_t { nothing, syntax, operands, output, extents };

template <std::size_t Count>
struct EinsumSpec {
  std::array<Labels, Count> operands{};
  Labels output;
  Dims dims;  // of the output
  EinsumFault fault = EinsumFault::nothing;

  constexpr EinsumSpec(std::string_view text, const std::array<Dims, Count>& shapes) {
    for (std::size_t i = 0; i < Count; ++i) {
      operands[i] = read_term(text, shapes[i].rank);
      if (operands[i].rank != shapes[i].rank || skip(text, ",") != (i + 1 < Count)) note(EinsumFault::operands);
    }
    if (skip(text, "->")) {
      output = read_term(text, -1);
    } else {
      imply_output();
    }
    if (!text.empty() && fault != EinsumFault::operands) note(EinsumFault::syntax);
    const LabelSet kept = label_set(output);
    if (std::popcount(kept) != output.rank || (kept & ~used()) != 0 || (used() & ellipsis & ~kept) != 0)
      note(EinsumFault::output);
    if (fault == EinsumFault::nothing) measure(shapes);
  }

 private:
  static constexpr LabelSet ellipsis = (LabelSet{1} << max_rank) - 1;

  /// The first fault is the cause of any others.
  constexpr void note(EinsumFault found) { fault = fault == EinsumFault::nothing ? found : fault; }

  [[nodiscard]] constexpr LabelSet used() const {
    LabelSet set = 0;
    for (const Labels& labels : operands) set |= label_set(labels);
    return set;
  }

  static constexpr bool skip(std::string_view& text, std::string_view word) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    const bool found = text.starts_with(word);
    if (found) text.remove_prefix(word.size());
    return found;
  }

  constexpr void append(Labels& labels, int label) {
    if (labels.rank < max_rank) return labels.push_back(label);
    note(EinsumFault::syntax);
  }

  /// An ellipsis fills up to `rank`. In the output, whose rank is given as -1, it has the axes of the operands' ones.
  constexpr Labels read_term(std::string_view& text, int rank) {
    Labels before;
    Labels after;
    bool has_ellipsis = false;
    while (true) {
      if (!has_ellipsis && skip(text, "...")) has_ellipsis = true;
      if (skip(text, "") && (text.empty() || text.starts_with(',') || text.starts_with("->"))) break;
      const char letter = text.front();
      text.remove_prefix(1);
      if (letter >= 'A' && letter <= 'Z')
        append(has_ellipsis ? after : before, max_rank + letter - 'A');
      else if (letter >= 'a' && letter <= 'z')
        append(has_ellipsis ? after : before, max_rank + 26 + letter - 'a');
      else
        note(EinsumFault::syntax);
    }
    const int hidden = rank < 0 ? std::popcount(used() & ellipsis) : rank - before.rank - after.rank;
    for (int label = max_rank - hidden; has_ellipsis && label < max_rank; ++label) append(before, label);
    for (const int label : after) append(before, label);
    return before;
  }

  constexpr void imply_output() {
    int uses[label_count]{};
    for (const Labels& labels : operands)
      for (const int label : labels) ++uses[label];
    for (int label = 0; label < label_count; ++label)
      if (uses[label] == 1 || (uses[label] > 1 && has_label(ellipsis, label))) append(output, label);
  }

  /// A static 1 broadcasts between operands, but not along a diagonal.
  constexpr void measure(const std::array<Dims, Count>& shapes) {
    std::array<Index, label_count> extents{};
    extents.fill(1);
    for (std::size_t i = 0; i < Count; ++i) {
      for (int axis = 0; axis < shapes[i].rank; ++axis) {
        const int label = operands[i][axis];
        const Index own = shapes[i][axis];
        Index& extent = extents[static_cast<std::size_t>(label)];
        if (own != 1 && (extent == 1 || extent == dyn)) extent = own;
        if (!compatible({own}, {shapes[i][axis_of_label(operands[i], label)]}) ||
            (own != 1 && !compatible({own}, {extent})))
          note(EinsumFault::extents);
      }
    }
    for (const int label : output) dims.push_back(extents[static_cast<std::size_t>(label)]);
  }
};

}  // namespace weft::detail
