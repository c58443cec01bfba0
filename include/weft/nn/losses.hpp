// The losses, with Keras's formulas, and the accuracy that goes with each.
#pragma once

#include "weft/ops/composites.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/ops/fill.hpp"
#include "weft/ops/normalization.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/ops/shapes.hpp"

namespace weft {
namespace detail::learn {

WEFT_DETAIL_REFUSAL(LabelsDoNotFit,
                    "loss: the labels (second) must have the shape that the predictions call for (third), apart from "
                    "a last axis of extent 1 (-1 is dyn). Class numbers need SparseCategoricalCrossentropy.");
WEFT_DETAIL_REFUSAL(NotPredictions,
                    "loss: the predictions must be floating, and a categorical loss needs an axis of classes.");
WEFT_DETAIL_REFUSAL(NotClassNumbers, "SparseCategoricalCrossentropy: the labels must be integers.");

/// How far probabilities are kept from 0 and 1.
inline constexpr double fuzz = 1e-7;

/// The labels as `T`, in exactly the shape of `like`. Broadcasting would compare every label with every prediction.
template <class Rule, class T, class Labels, class Wanted>
constexpr auto aligned(const Labels& labels, const Wanted& like) {
  constexpr auto ends_in_one = [](const Dims& dims) { return dims.rank > 0 && dims[dims.rank - 1] == 1; };
  if constexpr (Labels::rank + 1 == Wanted::rank && ends_in_one(dims_in<Wanted>)) {
    return learn::aligned<Rule, T>(weft::expand_dims<-1>(labels), like);
  } else if constexpr (Labels::rank == Wanted::rank + 1 && ends_in_one(dims_in<Labels>)) {
    return learn::aligned<Rule, T>(weft::squeeze<-1>(labels), like);
  } else if constexpr (!compatible(dims_in<Labels>, dims_in<Wanted>)) {
    refuse<LabelsDoNotFit<Rule, typename Labels::shape_type, typename Wanted::shape_type>>();
    return weft::cast<T>(like);
  } else {
    return Like<Symbol, T, Wanted>(expect_shape(detail::cast(labels.detail_value, dtype_of<T>),
                                                like.detail_value.shape(), Rule::name.text,
                                                "the labels have shape {}, but the predictions call for {}"));
  }
}

template <class Rule, class Labels, class P>
constexpr auto probability_labels(const Labels& labels, const P& predictions) {
  const auto y = learn::aligned<Rule, typename P::value_type>(labels, predictions);
  return weft::expect<Rule::name, "a label is out of range: it must lie between 0 and 1">(weft::all(y >= 0 && y <= 1),
                                                                                          y);
}

/// `labels`, provided that each is one of `classes`. The error shows one that is not.
constexpr Value expect_class_numbers(Value labels, Size classes, const char* operation) {
  // Without its sign, a negative label is greater than any other, so one reduction finds both kinds.
  const Value greatest = reduce(cast(labels, DType::u64), all_axes(labels.rank()), op_info<prim::Maximum, 2>, 0);
  const Size worst = size_of(cast(greatest, DType::i64));
  const auto expect_order = [&](Value x, Size low, Size high) {
    return guard(x, {low,
                     Check::at_most,
                     high,
                     operation,
                     "the label # is out of range: it must be at least 0, and below the number of classes, #",
                     {{worst}, {classes}}});
  };
  return expect_order(expect_order(labels, Sizes::zero, worst), worst, labels.sizes().subtract(classes, Sizes::one));
}

// Where the model ends in a sigmoid or a softmax, Keras reaches back for its input, which needs no clipping and whose
// gradient never vanishes. These give that input, or an empty value.

template <class Prim>
constexpr Value operand_of(Value x, int position) {
  const Node node = x.node();
  return node.kind == Kind::elementwise && node.op_id == op_id<Prim> ? Value{x.builder, node.operands[position]}
                                                                     : Value{};
}

/// `z`, where `p` is `exp(z)` times a factor that is the same along the last axis, and that normalising would cancel.
constexpr Value logits_behind(Value p) {
  const Value factor = operand_of<prim::Multiply>(p, 1);
  if (factor.id == none || factor.node().kind != Kind::view ||
      p.builder->graph.map_of(factor.node()).axis[p.rank() - 1] != none)
    return {};
  return operand_of<prim::Exp>(operand_of<prim::Multiply>(p, 0), 0);
}

/// The logarithms of probabilities are `relative - offset`, where the offset is one number for each distribution.
template <class P>
struct LogProbabilities {
  P relative;
  decltype(weft::sum<-1>(relative)) offset;
};

template <class Rule, bool FromLogits, class P>
constexpr LogProbabilities<P> log_probabilities(const P& predictions) {
  const Value logits = FromLogits ? predictions.detail_value : logits_behind(predictions.detail_value);
  if (logits.id != none) {
    const P shifted(less_maximum(logits, 1 << (P::rank - 1)));
    return {shifted, weft::log(weft::sum<-1>(weft::exp(shifted)))};
  }
  const P p = weft::expect<Rule::name, "a probability is negative. If the model gives logits, pass from_logits">(
      !weft::any(predictions < 0), predictions);
  return {weft::log(weft::clip(p / weft::sum<-1>(p, keepdims), fuzz, 1 - fuzz)), weft::zeros_like(weft::sum<-1>(p))};
}

// A rule has `loss(labels, predictions)`, and may have `hits(labels, predictions)`, which is true where they agree.

struct SquaredErrorRule {
  static constexpr FixedString name{"MeanSquaredError"};
  static constexpr int least_rank = 0;

  template <class P>
  static constexpr auto loss(const auto& labels, const P& predictions) {
    return weft::square(predictions - learn::aligned<SquaredErrorRule, typename P::value_type>(labels, predictions));
  }
};

template <bool FromLogits>
struct BinaryRule {
  static constexpr FixedString name{"BinaryCrossentropy"};
  static constexpr int least_rank = 0;

  template <class P>
  static constexpr P loss(const auto& labels, const P& predictions) {
    const P y = learn::probability_labels<BinaryRule>(labels, predictions);
    const Value logits = FromLogits ? predictions.detail_value : operand_of<prim::Sigmoid>(predictions.detail_value, 0);
    if (logits.id != none) return weft::sigmoid_cross_entropy_with_logits(y, P(logits));
    const P p = weft::clip(predictions, fuzz, 1 - fuzz);
    return -(y * weft::log(p + fuzz) + (1 - y) * weft::log(1 - p + fuzz));
  }
  template <class P>
  static constexpr auto hits(const auto& labels, const P& predictions) {
    const P y = learn::aligned<BinaryRule, typename P::value_type>(labels, predictions);
    return (y > 0.5) == (predictions > (FromLogits ? 0 : 0.5));
  }
};

template <bool FromLogits>
struct CategoricalRule {
  static constexpr FixedString name{"CategoricalCrossentropy"};
  static constexpr int least_rank = 1;

  static constexpr auto loss(const auto& labels, const auto& predictions) {
    const auto y = learn::probability_labels<CategoricalRule>(labels, predictions);
    const auto [relative, offset] = learn::log_probabilities<CategoricalRule, FromLogits>(predictions);
    return -weft::sum<-1>(weft::multiply_no_nan(relative - weft::expand_dims<-1>(offset), y));
  }
  template <class P>
  static constexpr auto hits(const auto& labels, const P& predictions) {
    const P y = learn::aligned<CategoricalRule, typename P::value_type>(labels, predictions);
    return weft::argmax<-1>(y) == weft::argmax<-1>(predictions);
  }
};

template <bool FromLogits>
struct SparseCategoricalRule {
  static constexpr FixedString name{"SparseCategoricalCrossentropy"};
  static constexpr int least_rank = 1;

  template <class Labels, class P>
  static constexpr auto loss(const Labels& labels, const P& predictions) {
    if constexpr (Floating<typename Labels::value_type>) refuse<NotClassNumbers<Labels>>();
    const auto y = learn::aligned<SparseCategoricalRule, Index>(labels, weft::argmax<-1>(predictions));
    const decltype(y) checked(
        expect_class_numbers(y.detail_value, predictions.detail_value.shape()[P::rank - 1], name.text));
    // A comparison fuses with the softmax, where a gather would need a scatter on the way back.
    const Like<Symbol, Index, P> classes(builder_of(y).iota(predictions.detail_value.shape(), P::rank - 1));
    const auto is_label = classes == weft::expand_dims<-1>(checked);
    const auto [relative, offset] = learn::log_probabilities<SparseCategoricalRule, FromLogits>(predictions);
    // With the offset outside the choice, every logit has a cotangent, and the model's gradient needs no masks.
    return offset - weft::sum<-1>(weft::where(is_label, relative, 0));
  }
  static constexpr auto hits(const auto& labels, const auto& predictions) {
    const auto guesses = weft::argmax<-1>(predictions);
    return guesses == learn::aligned<SparseCategoricalRule, Index>(labels, guesses);
  }
};

/// The mean of a rule's loss, or of its hits.
template <class Rule, bool OfHits>
struct MeanOf : Callable<MeanOf<Rule, OfHits>> {
  template <class Labels, class P>
  static constexpr auto trace([[maybe_unused]] Builder& builder, const Labels& labels, const P& predictions) {
    using T = Widened<typename P::value_type>;
    if constexpr (!Floating<T> || P::rank < Rule::least_rank) {
      refuse<NotPredictions<Rule, P>>();
      return stand_in<float, Dims{}>(builder);
    } else if constexpr (const Like<Symbol, T, P> wide(unrounded(predictions.detail_value)); OfHits) {
      return weft::mean(Rule::hits(labels, wide));
    } else {
      return weft::mean(Rule::loss(labels, wide));
    }
  }
};

template <class Rule>
struct LossOf {
  /// The mean loss, of rank 0.
  template <TensorLike Labels, TensorLike P>
  constexpr auto operator()(const Labels& labels, const P& predictions) const {
    return MeanOf<Rule, false>{}(labels, predictions);
  }
};

template <class Rule>
struct ClassLossOf : LossOf<Rule> {
  /// The share of the predictions that are right, as a double of rank 0.
  template <TensorLike Labels, TensorLike P>
  [[nodiscard]] static constexpr auto accuracy(const Labels& labels, const P& predictions) {
    return MeanOf<Rule, true>{}(labels, predictions);
  }
};

}  // namespace detail::learn

namespace nn {

/// Tells a cross-entropy that the model gives logits, not probabilities: `BinaryCrossentropy{from_logits}`.
struct FromLogits {};
inline constexpr FromLogits from_logits;

/// The mean of `square(predictions - labels)`.
struct MeanSquaredError : detail::learn::LossOf<detail::learn::SquaredErrorRule> {};

// Defines `Name{}` and `Name{from_logits}`.
#define WEFT_DETAIL_CROSSENTROPY(Name, Rule)                              \
  template <bool Logits = false>                                          \
  struct Name : detail::learn::ClassLossOf<detail::learn::Rule<Logits>> { \
    constexpr Name() = default;                                           \
    constexpr explicit Name(FromLogits /*tag*/)                           \
      requires Logits                                                     \
    {}                                                                    \
  };                                                                      \
  Name(FromLogits)->Name<true>

/// For labels from 0 to 1, and predictions that are each the probability of a 1.
WEFT_DETAIL_CROSSENTROPY(BinaryCrossentropy, BinaryRule);
/// For labels and predictions that are distributions along the last axis.
WEFT_DETAIL_CROSSENTROPY(CategoricalCrossentropy, CategoricalRule);
/// For labels that are class numbers, and predictions that are distributions along the last axis.
WEFT_DETAIL_CROSSENTROPY(SparseCategoricalCrossentropy, SparseCategoricalRule);
#undef WEFT_DETAIL_CROSSENTROPY

}  // namespace nn
}  // namespace weft
