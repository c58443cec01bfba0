// `einsum`, as a sequence of matrix products.
#pragma once

#include <string_view>
#include <utility>

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/build/untyped/einsum_spec.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(letter_has_two_extents, shapes, "einsum: axes with the same letter differ in extent (-1 is dyn).");

/// A value with a label for each axis.
struct Labelled {
  Value value;
  Labels labels;

  [[nodiscard]] constexpr LabelSet set() const { return label_set(labels); }

  /// The mask of the axes whose labels are in `wanted`.
  [[nodiscard]] constexpr int axes(LabelSet wanted) const {
    int mask = 0;
    for (int axis = 0; axis < labels.rank; ++axis) mask |= (has_label(wanted, labels[axis]) ? 1 : 0) << axis;
    return mask;
  }
  [[nodiscard]] constexpr Labels among(LabelSet wanted) const { return pick_axes(labels, axes(wanted)); }

  [[nodiscard]] constexpr Labelled summed_to(LabelSet kept) const {
    return {reduce_sum(value, axes(~kept)), among(kept)};
  }

  /// Keeps the diagonal of any axes that share a label.
  [[nodiscard]] constexpr Labelled diagonal() const {
    for (int axis = 0; axis < labels.rank; ++axis) {
      const int first = axis_of_label(labels, labels[axis]);
      if (first == axis) continue;
      const int others = ~(1 << axis);
      const IndexMap all = IndexMap::identity(labels.rank);
      const IndexMap map{pick_axes(all.axis, others), pick_axes(all.step, others), all.start};
      const Value positions = value.builder->iota(pick_axes(value.shape(), others), first);
      return Labelled{gather(value, map, axis, positions), pick_axes(labels, others)}.diagonal();
    }
    return *this;
  }
};

/// Multiplies the operands two at a time, and sums over a label as soon as nothing else needs it.
class Contraction {
 public:
  constexpr Contraction(Vector<Labelled> terms, const Labels& output, Checker& check)
      : terms_(std::move(terms)), output_(output), check_(check) {
    for (Size& extent : extents_) extent = Sizes::one;
    for (int i = 0; i < terms_.size(); ++i) measure(i);
    for (Labelled& term : terms_) term = conformed(term).diagonal();
  }

  constexpr Value run() {
    for (int left = terms_.size(); left > 1; --left) {
      const auto [i, j] = cheapest_pair(left);
      LabelSet kept = label_set(output_);
      for (int other = 0; other < left; ++other) kept |= other == i || other == j ? 0 : terms_[other].set();
      const Labelled a = terms_[i].summed_to(kept | terms_[j].set());
      const Labelled b = terms_[j].summed_to(kept | a.set());
      // A product is written row by row, so the operand that has the result's last axis goes on the right.
      const bool swaps = output_.rank > 0 && has_label(a.set() & ~b.set(), output_[output_.rank - 1]);
      terms_[i] = swaps ? multiply(b, a, kept) : multiply(a, b, kept);
      terms_[j] = terms_[left - 1];
    }
    return arranged(terms_[0].summed_to(label_set(output_)), output_);
  }

 private:
  constexpr void measure(int term) {
    const Value value = terms_[term].value;
    const Extents shape = value.shape();
    for (int axis = 0; axis < shape.rank; ++axis) {
      const int label = terms_[term].labels[axis];
      const Size extent = broadcast_shape(value.sizes(), {extents_[label]}, {shape[axis]})[0];
      if (std::exchange(extents_[label], extent) != extent) witnesses_[label] = value.id;
    }
  }

  /// `term` without the axes that broadcast, and behind guards for the others.
  [[nodiscard]] constexpr Labelled conformed(const Labelled& term) const {
    const Extents shape = term.value.shape();
    Value value = term.value;
    int repeating = 0;
    for (int axis = 0; axis < shape.rank; ++axis) {
      const int label = term.labels[axis];
      const int twins = term.axes(LabelSet{1} << label);
      if (shape[axis] == extents_[label]) continue;
      if (value.sizes().product(pick_axes(shape, twins)) == Sizes::one) {
        repeating |= 1 << axis;
      } else {
        value = expect_extent(value, axis, extents_[label],
                              {.operation = "einsum",
                               .problem = "shapes {} and {} differ along axes with the same letter",
                               .shown = {value.builder->graph[witnesses_[label]].shape, shape},
                               .mistake = &letter_has_two_extents});
      }
    }
    return {without_axes(value, repeating), pick_axes(term.labels, ~repeating)};
  }

  /// The two of the first `count` terms whose product takes the fewest multiplications.
  [[nodiscard]] constexpr std::pair<int, int> cheapest_pair(int count) const {
    constexpr Index typical_dyn = 256;
    std::pair best{0, 1};
    double least = 0;
    for (int j = 1; j < count && count > 2; ++j) {
      for (int i = 0; i < j; ++i) {
        const LabelSet both = terms_[i].set() | terms_[j].set();
        double work = 1;
        for (int label = 0; label < label_count; ++label)
          if (has_label(both, label))
            work *= static_cast<double>(terms_[i].value.sizes().value_or(extents_[label], typical_dyn));
        if (j > 1 && work >= least) continue;
        best = {i, j};
        least = work;
      }
    }
    return best;
  }

  static constexpr Labels chained(const Labels& first, const Labels& second, const Labels& third = {}) {
    return splice_axes(splice_axes(third, 0, 0, second), 0, 0, first);
  }

  [[nodiscard]] constexpr Extents shape_of(const Labels& labels) const {
    Extents shape;
    for (const int label : labels) shape.push_back(extents_[label]);
    return shape;
  }

  /// `term` with its axes in the order of `labels`, repeated along those that it lacks.
  [[nodiscard]] constexpr Value arranged(const Labelled& term, const Labels& labels) const {
    if (term.labels == labels) return term.value;
    IndexMap map = IndexMap::into(term.labels.rank);
    for (const int label : labels) {
      if (has_label(term.set(), label))
        map.walk(axis_of_label(term.labels, label));
      else
        map.repeat();
    }
    return view(term.value, map, shape_of(labels));
  }

  /// `term` as [batch..., rows, columns]. Only several labels that are out of order need a copy.
  [[nodiscard]] constexpr Value as_matrices(const Labelled& term, const Labels& batch, const Labels& rows,
                                            const Labels& columns) const {
    Value value = arranged(term, chained(batch, rows, columns));
    if (rows.rank == 0) value = with_unit_axis(value, batch.rank);
    if (columns.rank == 0) value = with_unit_axis(value, value.rank());
    Sizes& sizes = value.sizes();
    return reshape(value, splice_axes(shape_of(batch), batch.rank, 0,
                                      {sizes.product(shape_of(rows)), sizes.product(shape_of(columns))}));
  }

  [[nodiscard]] constexpr Labelled multiply(const Labelled& a, const Labelled& b, LabelSet kept) const {
    const Labels batch = a.among(b.set() & kept);
    const Labels summed = a.among(b.set() & ~kept);
    const Labels rows = a.among(~b.set());
    const Labels columns = b.among(~a.set());
    const int widest = summed.rank == 0 ? 0 : batch.rank + summed.rank + (rows.rank == 0 || columns.rank == 0 ? 1 : 0);
    if (!check_.require(batch.rank + rows.rank + columns.rank <= max_rank && widest <= max_rank, rank_too_high))
      return a;
    const Labels labels = chained(batch, rows, columns);
    const Value left = summed.rank == 0 ? arranged(a, labels) : as_matrices(a, batch, rows, summed);
    if (summed.rank == 0) return {left * arranged(b, labels), labels};
    const Value product = dot(left, as_matrices(b, batch, summed, columns));
    const int units = (rows.rank == 0 ? 1 : 0) | (columns.rank == 0 ? 2 : 0);
    return {reshape(without_axes(product, units << batch.rank), shape_of(labels)), labels};
  }

  Vector<Labelled> terms_;
  Labels output_;
  Checker& check_;
  Size extents_[label_count]{};
  int witnesses_[label_count]{};  // the operand that each extent was taken from
};

namespace untyped {

constexpr Value einsum(Builder& builder, std::string_view subscripts, Arguments operands) {
  Checker check("einsum", builder, operands);
  check.require(operands.count > 0, subscripts_do_not_match);
  const EinsumSpec spec(subscripts, operands, check);
  const bool is_read = !check.failed;
  const DType type = check.common_type().dtype;
  check.accepts_with_complex(type != DType::boolean);
  if (!is_read) return builder.constant(type, 0);
  Vector<Labelled> terms;
  for (const Argument& x : operands) terms.push({x.computed_as(type), spec.operands[terms.size()]});
  return cast(Contraction(std::move(terms), spec.output, check).run(), type);
}

}  // namespace untyped
}  // namespace weft::detail
