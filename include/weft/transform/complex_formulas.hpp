// Complex arithmetic in terms of real ops. Branch cuts, signed zeros and infinities are those of C and NumPy.
#pragma once

#include <limits>
#include <numbers>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/primitives/complex.hpp"
#include "weft/graph/primitives/exponential.hpp"
#include "weft/graph/primitives/hyperbolic.hpp"
#include "weft/graph/primitives/power.hpp"
#include "weft/graph/primitives/rounding.hpp"
#include "weft/graph/primitives/trigonometric.hpp"

namespace weft::detail {

/// A complex value as two real ones of its shape. `V` is `Value`, and a parameter so that only a file with complex
/// numbers instantiates all these ops.
template <class V>
struct ComplexParts {
  V re, im;

  using Z = ComplexParts;

  /// The result of an op that gives bools is in `re`.
  [[gnu::cold]] static constexpr Z apply(const OpInfo& op, Z a, Z b) {
    switch (op.id) {
      case op_id<prim::Conj>: return {a.re, -a.im};
      case op_id<prim::Imag>: return {a.im, constant_like(a.im, 0)};
      case op_id<prim::Compose>: return {a.re, b.re};
      case op_id<prim::Add>: return {a.re + b.re, a.im + b.im};
      case op_id<prim::Subtract>: return {a.re - b.re, a.im - b.im};
      case op_id<prim::Negative>: return {-a.re, -a.im};
      case op_id<prim::Multiply>: return a.times(b);
      case op_id<prim::Square>: return a.times(a);
      case op_id<prim::Divide>: return a.over(b);
      case op_id<prim::Sqrt>: return a.sqrt();
      case op_id<prim::Exp>: return a.exp();
      case op_id<prim::Log>: return a.log();
      case op_id<prim::Log2>: return a.log().scaled(std::numbers::log2e);
      case op_id<prim::Log10>: return a.log().scaled(std::numbers::log10e);
      case op_id<prim::Pow>: return a.pow(b);
      case op_id<prim::Sinh>: return a.hyperbolic(false);
      case op_id<prim::Cosh>: return a.hyperbolic(true);
      case op_id<prim::Tanh>: return a.tanh();
      case op_id<prim::Sin>: return a.swapped().hyperbolic(false).swapped();
      case op_id<prim::Cos>: return Z{-a.im, a.re}.hyperbolic(true);
      case op_id<prim::Tan>: return a.swapped().tanh().swapped();
      case op_id<prim::Equal>: return {both(a.re == b.re, a.im == b.im), {}};
      case op_id<prim::NotEqual>: return {either(a.re != b.re, a.im != b.im), {}};
      case op_id<prim::IsNan>: return {either(a.re != a.re, a.im != a.im), {}};
      case op_id<prim::IsInf>: return {a.is_infinite(), {}};
      case op_id<prim::IsFinite>: return {both(is_finite(a.re), is_finite(a.im)), {}};
      default: complain({&no_complex_form, op.name}, "");
    }
  }

  [[nodiscard, gnu::cold]] constexpr Z times(Z z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
  [[nodiscard, gnu::cold]] constexpr V is_nonzero() const { return either(re != 0, im != 0); }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  static constexpr V both(V a, V b) { return call<prim::LogicalAnd>(a, b); }
  static constexpr V either(V a, V b) { return call<prim::LogicalOr>(a, b); }
  static constexpr V size(V x) { return call<prim::Abs>(x); }
  static constexpr V is_finite(V x) { return call<prim::IsFinite>(x); }
  static constexpr V signed_as(V x, V sign) { return call<prim::Copysign>(x, sign); }
  static constexpr Z choose(V mask, Z yes, Z no) { return {where(mask, yes.re, no.re), where(mask, yes.im, no.im)}; }

  [[nodiscard]] constexpr double by_type(double for_float, double for_double) const {
    return re.dtype() == DType::f32 ? for_float : for_double;
  }
  /// Above this a sum of two may overflow, and below that a product may lose bits.
  [[nodiscard]] constexpr double huge() const { return by_type(0x1p126, 0x1p1022); }
  [[nodiscard]] constexpr double tiny() const { return by_type(0x1p-100, 0x1p-960); }
  /// The exponential of anything greater may overflow.
  [[nodiscard]] constexpr double steep() const { return by_type(88, 709); }

  [[nodiscard]] constexpr Z real_number(double x) const { return {constant_like(re, x), constant_like(re, 0)}; }
  [[nodiscard]] constexpr Z swapped() const { return {im, re}; }
  [[nodiscard]] constexpr Z scaled(auto factor) const { return {re * factor, im * factor}; }
  [[nodiscard]] constexpr V larger() const { return call<prim::Maximum>(size(re), size(im)); }
  [[nodiscard]] constexpr V is_infinite() const { return either(size(re) == infinity, size(im) == infinity); }

  /// Smith's method, which never squares the divisor, after a scaling that keeps its sums in range.
  [[nodiscard, gnu::cold]] constexpr Z over(Z z) const {
    const V reach = z.larger();
    const V has_room = call<prim::LogicalAnd>(reach < tiny(), larger() < by_type(0x1p60, 0x1p950));
    const V scale =
        where(call<prim::Maximum>(larger(), reach) > huge(), 0.5, where(has_room, 0x1p64, constant_like(re, 1)));
    const V is_wide = size(z.re) >= size(z.im);
    const Z top = choose(is_wide, *this, {im, -re}).scaled(scale);
    const Z bottom = choose(is_wide, z, {z.im, -z.re}).scaled(scale);
    const V is_zero = reach == 0;
    const V ratio = where(is_zero, 0, bottom.im / bottom.re);
    const V divisor = where(is_zero, 0, bottom.re + bottom.im * ratio);
    const Z turned{top.re + top.im * ratio, top.im - top.re * ratio};
    const Z dividend = choose(is_zero, *this, turned);
    return {dividend.re / divisor, dividend.im / divisor};
  }

  [[nodiscard, gnu::cold]] constexpr Z sqrt() const {
    const V reach = larger();
    const V root_of_scale = where(reach > huge(), 0.5, where(reach < tiny(), 0x1p32, constant_like(re, 1)));
    const Z z = scaled(root_of_scale * root_of_scale);
    const V root = call<prim::Sqrt>((size(z.re) + call<prim::Hypot>(z.re, z.im)) * 0.5) / root_of_scale;
    const V is_vertical = size(im) == infinity;
    const V major = where(is_vertical, infinity, root);
    const V minor = where(is_vertical, infinity, where(root == 0, 0, size(im) / (root + root)));
    const Z unsigned_root = choose(re < 0, {minor, major}, {major, minor});
    return {unsigned_root.re, signed_as(unsigned_root.im, im)};
  }

  /// The cosine and the sine of the imaginary part. Beside an infinite real part, one that is not finite counts as 0.
  [[nodiscard, gnu::cold]] constexpr Z phase() const {
    const V angle = where(both(size(re) == infinity, call<prim::LogicalNot>(is_finite(im))), 0, im);
    return {call<prim::Cos>(angle), call<prim::Sin>(angle)};
  }

  [[nodiscard, gnu::cold]] constexpr Z exp() const {
    const V is_steep = re > steep();
    const V growth = call<prim::Exp>(where(is_steep, re * 0.5, re));
    const Z y = phase().scaled(growth).scaled(where(is_steep, growth, 1));
    return {y.re, where(im == 0, im, y.im)};
  }

  /// It takes no length, which could overflow, and near the unit circle would round the result away.
  [[nodiscard, gnu::cold]] constexpr Z log() const {
    const V x = larger();
    const V y = call<prim::Minimum>(size(re), size(im));
    const V is_near_1 = both(x > 0.5, x < 2);
    const V ratio = where(x == y, 1, y / x);
    const V excess = where(is_near_1, (x - 1) * (x + 1) + y * y, ratio * ratio);
    const V logarithm = call<prim::Log1p>(excess) * 0.5 + where(is_near_1, 0, call<prim::Log>(x));
    return {where(is_infinite(), infinity, logarithm), call<prim::Arctan2>(im, re)};
  }

  /// The small whole exponents are products, as they are where `Pow::expand` sees them as constants.
  [[nodiscard, gnu::cold]] constexpr Z pow(Z exponent) const {
    const V at_zero = where(exponent.re > 0, 0, nan_like(re));
    Z y = choose(is_nonzero(), exponent.times(log()).exp(), {at_zero, at_zero});
    const V whole = where(exponent.im == 0, exponent.re, 0.5);
    const Z factor = choose(whole < 0, real_number(1).over(*this), *this);
    const Z square = factor.times(factor);
    y = choose(whole == 0, real_number(1), y);
    y = choose(size(whole) == 1, factor, y);
    y = choose(size(whole) == 2, square, y);
    y = choose(whole == 3, square.times(factor), y);
    return choose(whole == 4, square.times(square), y);
  }

  [[nodiscard, gnu::cold]] constexpr Z hyperbolic(bool is_cosh) const {
    // Where they would overflow, sinh and cosh of x are both 2 cosh(x / 2)^2 in size.
    const V is_steep = size(re) > steep();
    const V x = where(is_steep, re * 0.5, re);
    const V odd = call<prim::Sinh>(x);
    const V even = call<prim::Cosh>(x);
    const Z turn = phase();
    const Z y =
        Z{(is_cosh ? even : odd) * turn.re, (is_cosh ? odd : even) * turn.im}.scaled(where(is_steep, even + even, 1));
    if (is_cosh) {
      const V zero = signed_as(constant_like(re, 0), re) * signed_as(constant_like(re, 1), im);
      return {y.re, where(either(re == 0, im == 0), where(y.im == y.im, y.im, zero), y.im)};
    }
    return {where(is_finite(im), y.re, where(re == 0, re, size(y.re))), where(im == 0, im, y.im)};
  }

  /// Kahan's formula, which subtracts nothing.
  [[nodiscard, gnu::cold]] constexpr Z tanh() const {
    const V slope = call<prim::Tan>(where(both(size(re) == infinity, call<prim::LogicalNot>(is_finite(im))), 0, im));
    const V secant_squared = 1 + slope * slope;
    const V odd = call<prim::Sinh>(re);
    const V divisor = 1 + secant_squared * (odd * odd);
    const Z inner{secant_squared * call<prim::Sqrt>(1 + odd * odd) * odd / divisor, slope / divisor};
    const Z outer{signed_as(constant_like(re, 1), re), slope / secant_squared * 4 * call<prim::Exp>(size(re) * -2)};
    const Z y = choose(size(re) > by_type(10, 22), outer, inner);
    return {where(re == 0, re, y.re), where(im == 0, im, y.im)};
  }
};

}  // namespace weft::detail
