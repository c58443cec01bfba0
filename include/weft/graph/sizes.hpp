// Symbolic integers: the extents, strides and offsets of a graph, as shared expressions.
#pragma once

#include <cstdint>

#include "weft/base/shape.hpp"
#include "weft/base/vector.hpp"

namespace weft::detail {

/// A position in `Sizes`. Equal expressions have equal positions.
using Size = int;
using Extents = PerAxis<Size>;

enum class SizeKind : std::uint8_t {
  constant,
  input,     // an extent or stride of an argument
  measured,  // the value of a rank-0 node, or the iteration of a `loop` node
  counter,   // the position within a loop of a kernel
  probe,     // evaluates to 0; stands in for an axis whose stride is wanted
  add,
  multiply,
  divide,     // truncates; the divisor is a positive constant
  remainder,  // likewise
  minimum,
  maximum,
  less,  // 1 or 0
};

/// Which axis of a view an input is the stride of. A stride is often 1, and an extent seldom is.
enum class StrideAxis : std::uint8_t { no_stride, only, first, middle, last };

struct SizeExpr {
  SizeKind kind = SizeKind::constant;
  Size left = none, right = none;
  Index value = 0;            // constant: itself. input, measured: its slot. counter, probe: its depth
  int node = none;            // measured
  int nesting = 0;            // the operations on the longest way down to a leaf
  bool late = false;          // depends on something that is computed, so is unknown before the function runs
  StrideAxis axis{};          // input
  int loop = none;            // the innermost loop whose counter it uses
  std::uint32_t depths = 0;   // one bit for each counter and probe that it uses
  Size users = none;          // the root of the tree of the expressions whose `left` it is
  Size below[2]{none, none};  // in its own tree, by the next bit of the key

  [[nodiscard]] constexpr bool is_stride() const { return axis != StrideAxis::no_stride; }
};

constexpr bool is_leaf(SizeKind kind) { return kind < SizeKind::add; }

/// Applies a binary kind, and reports whether the result overflowed.
constexpr bool overflows(SizeKind kind, Index a, Index b, Index& result) {
  switch (kind) {
    case SizeKind::add: return sum_overflows(a, b, result);
    case SizeKind::multiply: return product_overflows(a, b, result);
    case SizeKind::divide: result = a / b; break;
    case SizeKind::remainder: result = a % b; break;
    case SizeKind::minimum: result = a < b ? a : b; break;
    case SizeKind::maximum: result = a < b ? b : a; break;
    default: result = a < b ? 1 : 0;
  }
  return false;
}

constexpr Index checked(SizeKind kind, Index a, Index b) {
  Index result = 0;
  if (overflows(kind, a, b, result)) fail("an extent or index is too large: it overflows 64 bits");
  return result;
}

template <SizeKind Kind>
[[gnu::flatten]] constexpr Index checked(Index a, Index b) {
  return checked(Kind, a, b);
}

/// Equal expressions are found in digital search trees: one of the constants, one of the measured sizes by their node,
/// and one of the users of each expression by their `right`.
struct Sizes {
  static constexpr Size zero = 0, one = 1;
  static constexpr int first_probe = 26;
  /// The passes recurse over expressions and write products out in full, so a small file could exhaust any memory.
  static constexpr int deepest = 5000, most_factors = 64, most = 1 << 20;

  Vector<SizeExpr> exprs;
  int slots = 0;         // how many inputs and measured values a run keeps
  Size measures = none;  // the root of their tree
  Size alone = none;     // see `is_alone`

  /// Whether large arguments run in blocks, whose first is the largest. Smaller ones may then need more memory.
  bool has_blocks = false;

  static constexpr Sizes make() {
    Sizes sizes;
    sizes.exprs.push({.value = 0, .below = {none, one}});
    sizes.exprs.push({.value = 1});
    return sizes;
  }

  constexpr const SizeExpr& operator[](Size size) const { return exprs[size]; }
  [[nodiscard]] constexpr bool is_constant(Size size) const { return exprs[size].kind == SizeKind::constant; }
  /// The value of a constant, and `otherwise` for anything else.
  [[nodiscard]] constexpr Index value_or(Size size, Index otherwise) const {
    return is_constant(size) ? exprs[size].value : otherwise;
  }

  constexpr Size constant(Index value) {
    Size root = zero;
    Size* at = &root;
    for (Index path = value; *at != none && exprs[*at].value != value; path >>= 1) at = &exprs[*at].below[path & 1];
    if (*at != none) return *at;
    *at = exprs.size();
    return exprs.push({.value = value});
  }
  constexpr Size input(StrideAxis axis = StrideAxis::no_stride) {
    return exprs.push({.kind = SizeKind::input, .value = slots++, .axis = axis});
  }
  /// An input that is 1 if the call has no pool of threads, and otherwise 0. No value may depend on it.
  constexpr Size is_alone() { return alone = alone == none ? input() : alone; }

  constexpr Size measured(int node, bool late) {
    if (const Size known = measure_of(node); known != none) return known;
    return measure_from(node, exprs.push({.kind = SizeKind::measured, .value = slots++, .late = late}));
  }
  /// A size that is measured from `node`, or `none`. Merging nodes can leave several, so each leads to the next.
  [[nodiscard]] constexpr Size measure_of(int node, Size after = none) const {
    Size at = measures;
    for (int path = node; at != none && (exprs[at].node != node || after != none); path >>= 1) {
      if (at == after) after = none;
      at = exprs[at].below[path & 1];
    }
    return at;
  }
  /// Gives a node to a measured size that has none.
  constexpr Size measure_from(int node, Size size) {
    Size* at = &measures;
    for (int path = node; *at != none; path >>= 1) at = &exprs[*at].below[path & 1];
    exprs[size].node = node;
    return *at = size;
  }
  constexpr void forget_nodes() {
    if (measures == none) return;
    for (SizeExpr& expr : exprs)
      if (expr.kind == SizeKind::measured) expr.node = expr.below[0] = expr.below[1] = none;
    measures = none;
  }
  constexpr Size counter(int loop, int depth) {
    if (depth >= first_probe) fail("a kernel's loops nest too deeply");
    return exprs.push({.kind = SizeKind::counter, .value = depth, .loop = loop, .depths = 1U << depth});
  }
  constexpr Size probe(int which) {
    const int depth = first_probe + which;
    return exprs.push({.kind = SizeKind::probe, .value = depth, .depths = 1U << depth});
  }

  /// Sums keep their constant outermost, so that offsets into the same row share the rest.
  constexpr Size add(Size a, Size b) {
    if (a == zero || b == zero) return a == zero ? b : a;
    if (is_constant(a) && !is_constant(b)) return add(b, a);
    if (has_constant(a, SizeKind::add)) {
      const SizeExpr sum = exprs[a];
      return is_constant(b) ? add(sum.left, add(sum.right, b)) : add(add(sum.left, b), sum.right);
    }
    if (has_constant(b, SizeKind::add)) return add(b, a);
    return is_constant(b) || a < b ? combine(SizeKind::add, a, b) : combine(SizeKind::add, b, a);
  }
  constexpr Size subtract(Size a, Size b) {
    if (a == b) return zero;
    if (has_constant(a, SizeKind::add) && exprs[a].left == b) return exprs[a].right;
    return add(a, multiply(b, constant(-1)));
  }

  /// Products keep their factors sorted and their constant outermost, so that equal products compare equal.
  constexpr Size multiply(Size a, Size b) {
    if (a == one || b == zero) return b;
    if (b == one || a == zero) return a;
    if (const SizeExpr right = exprs[b]; right.kind == SizeKind::multiply)
      return multiply(multiply(a, right.left), right.right);
    const SizeExpr left = exprs[a];
    const Size last = left.kind == SizeKind::multiply ? left.right : a;
    const bool in_order = is_constant(b) ? !is_constant(last) : !is_constant(last) && last <= b;
    if (in_order || (is_constant(a) && is_constant(b))) return combine(SizeKind::multiply, a, b);
    if (left.kind != SizeKind::multiply) return combine(SizeKind::multiply, b, a);
    if (is_constant(b)) return multiply(left.left, multiply(last, b));
    return combine(SizeKind::multiply, multiply(left.left, b), last);
  }
  constexpr Size divide(Size a, Index divisor) {
    if (divisor == 1) return a;
    if (const SizeExpr product = exprs[a]; has_constant(a, SizeKind::multiply))
      if (const Index factor = exprs[product.right].value; factor % divisor == 0)
        return multiply(product.left, constant(factor / divisor));
    return combine(SizeKind::divide, a, constant(divisor));
  }
  constexpr Size remainder(Size a, Index divisor) { return combine(SizeKind::remainder, a, constant(divisor)); }
  constexpr Size minimum(Size a, Size b) { return a == b ? a : combine(SizeKind::minimum, a, b); }
  constexpr Size maximum(Size a, Size b) { return a == b ? a : combine(SizeKind::maximum, a, b); }
  constexpr Size less(Size a, Size b) { return a == b ? zero : combine(SizeKind::less, a, b); }
  /// `yes` where `flag` is 1, and `no` where it is 0.
  constexpr Size choose(Size flag, Size yes, Size no) {
    return yes == no ? yes : add(multiply(flag, yes), multiply(subtract(one, flag), no));
  }

  /// Any binary kind, simplified as its own function would.
  constexpr Size apply(SizeKind kind, Size a, Size b) {
    if (kind == SizeKind::add) return add(a, b);
    if (kind == SizeKind::multiply) return multiply(a, b);
    if (kind == SizeKind::divide) return divide(a, exprs[b].value);
    return combine(kind, a, b);
  }

  constexpr Size product(const Extents& extents) {
    Size result = one;
    for (const Size extent : extents) result = multiply(result, extent);
    return result;
  }

  /// The position of `index` in a row-major array.
  constexpr Size offset(const Extents& index, const Extents& extents) {
    Size result = zero;
    for (int axis = 0; axis < index.rank; ++axis) result = add(multiply(result, extents.at[axis]), index.at[axis]);
    return result;
  }

  /// How much `size` grows when the counter or probe at `depth` grows by one.
  constexpr Size stride(Size size, int depth) {
    const SizeExpr expr = exprs[size];
    if ((expr.depths >> depth & 1U) == 0) return zero;
    if (is_leaf(expr.kind)) return one;
    if (expr.kind == SizeKind::add) return add(stride(expr.left, depth), stride(expr.right, depth));
    if (expr.kind == SizeKind::remainder) return stride(expr.left, depth);
    if ((exprs[expr.left].depths >> depth & 1U) != 0) return multiply(stride(expr.left, depth), expr.right);
    return multiply(expr.left, stride(expr.right, depth));
  }

  [[nodiscard]] constexpr bool is_late(const Extents& extents) const {
    for (const Size extent : extents)
      if (exprs[extent].late) return true;
    return false;
  }

  /// Whether a size is known before the loop that node `opener` opens begins.
  [[nodiscard]] constexpr bool is_steady(Size size, int opener) const {
    const SizeExpr& expr = exprs[size];
    return is_leaf(expr.kind) ? expr.node < opener : is_steady(expr.left, opener) && is_steady(expr.right, opener);
  }

  /// Whether a size can differ between a call with threads and one without.
  [[nodiscard]] constexpr bool depends_on_threads(Size size) const {
    if (alone == none || size <= alone) return alone != none && size == alone;
    const SizeExpr& expr = exprs[size];
    return !is_leaf(expr.kind) && (depends_on_threads(expr.left) || depends_on_threads(expr.right));
  }

  /// A size as it is where `is_alone` is `value`.
  constexpr Size given_alone(Size size, Size value) {
    const SizeExpr expr = exprs[size];
    if (alone == none || size < alone || is_leaf(expr.kind)) return size == alone ? value : size;
    const Size left = given_alone(expr.left, value);
    return apply(expr.kind, left, given_alone(expr.right, value));
  }

  /// The shape as far as the graph knows it: `dyn` for what is not constant.
  [[nodiscard]] constexpr Dims known(const Extents& extents) const {
    Dims dims;
    for (const Size extent : extents) dims.push_back(value_or(extent, dyn));
    return dims;
  }

  [[nodiscard]] constexpr Index evaluate(Size size, const Index* values, const Index* counters = nullptr) const {
    const SizeExpr& expr = exprs[size];
    switch (expr.kind) {
      case SizeKind::constant: return expr.value;
      case SizeKind::input:
      case SizeKind::measured: return values[expr.value];
      case SizeKind::counter: return counters[expr.value];
      case SizeKind::probe: return 0;
      default: return checked(expr.kind, evaluate(expr.left, values, counters), evaluate(expr.right, values, counters));
    }
  }
  [[nodiscard]] constexpr Dims evaluate(const Extents& extents, const Index* values) const {
    Dims dims;
    for (const Size extent : extents) dims.push_back(evaluate(extent, values));
    return dims;
  }

 private:
  [[nodiscard]] constexpr bool has_constant(Size size, SizeKind kind) const {
    return exprs[size].kind == kind && is_constant(exprs[size].right);
  }

  constexpr void expect_within_limits(SizeKind kind, Size left, int nesting) const {
    if (nesting > deepest) fail_at_limit("a size nests deeper than the limit of ", deepest);
    if (exprs.size() >= most) fail_at_limit("the graph's sizes have more parts than the limit of ", most);
    for (int factors = 2; kind == SizeKind::multiply && exprs[left].kind == kind; left = exprs[left].left)
      if (++factors > most_factors) fail_at_limit("a size is over the limit of ", most_factors, " factors");
  }

  constexpr Size combine(SizeKind kind, Size a, Size b) {
    const SizeExpr left = exprs[a];
    const SizeExpr right = exprs[b];
    if (left.kind == SizeKind::constant && right.kind == SizeKind::constant)
      return constant(checked(kind, left.value, right.value));
    Size* at = &exprs[a].users;
    for (Size path = b; *at != none && (exprs[*at].kind != kind || exprs[*at].right != b); path >>= 1)
      at = &exprs[*at].below[path & 1];
    if (*at != none) return *at;
    const int nesting = 1 + (left.nesting > right.nesting ? left.nesting : right.nesting);
    if (nesting >= most_factors || exprs.size() >= most) expect_within_limits(kind, a, nesting);
    *at = exprs.size();
    return exprs.push({.kind = kind,
                       .left = a,
                       .right = b,
                       .nesting = nesting,
                       .late = left.late || right.late,
                       .loop = left.loop > right.loop ? left.loop : right.loop,
                       .depths = left.depths | right.depths});
  }
};

}  // namespace weft::detail
