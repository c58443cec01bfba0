// Reads the subscripts of an `einsum`, and checks them against its operands' ranks.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "weft/graph/build/untyped/checker.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(bad_subscripts, settings,
                    "einsum: write up to 8 letters and at most one ... for each operand, with commas between, and "
                    "then perhaps -> and the same for the result.");
WEFT_DETAIL_MISTAKE(subscripts_do_not_match, shapes,
                    "einsum: the subscripts must name each operand, with a letter for each axis.");
WEFT_DETAIL_MISTAKE(bad_output_subscripts, shapes,
                    "einsum: each letter of the result must occur once there, and in some operand. If an operand has "
                    "axes behind ..., the result needs a ... too.");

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

class EinsumSpec {
 public:
  Vector<Labels> operands;
  Labels output;

  constexpr EinsumSpec(std::string_view text, Arguments given, Checker& check) : check_(check) {
    for (const Value x : given) {
      const int number = operands.push(read_term(text, x.rank()));
      if (operands[number].rank != x.rank() || skip(text, ",") != (number + 1 < given.count))
        note(subscripts_do_not_match);
    }
    if (skip(text, "->")) {
      output = read_term(text, -1);
    } else {
      imply_output();
    }
    if (!text.empty()) note(bad_subscripts);
    const LabelSet kept = label_set(output);
    if (std::popcount(kept) != output.rank || (kept & ~used()) != 0 || (used() & ellipsis & ~kept) != 0)
      note(bad_output_subscripts);
  }

 private:
  static constexpr LabelSet ellipsis = (LabelSet{1} << max_rank) - 1;

  /// The first fault is the cause of any others.
  constexpr void note(const Mistake& mistake) { check_.require(check_.failed, mistake); }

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
    note(bad_subscripts);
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
        note(bad_subscripts);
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

  Checker& check_;
};

}  // namespace weft::detail
