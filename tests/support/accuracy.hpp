// Measures the error of the vector maths against the C library's long double functions.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "weft/graph/primitives/activation.hpp"
#include "weft/graph/primitives/hyperbolic.hpp"
#include "weft/graph/primitives/special.hpp"
#include "weft/graph/primitives/trigonometric.hpp"

namespace weft::test {

using Exact = long double;

/// Where long double is no wider than double, it cannot judge a double.
template <class T>
inline constexpr bool has_reference = std::numeric_limits<Exact>::digits > std::numeric_limits<T>::digits;

template <class T>
using Batch = detail::simd::Batch<T, detail::simd::Native>;

template <class T>
struct Function {
  const char* name;
  int arity;
  Batch<T> (*apply)(Batch<T>, Batch<T>);
  Exact (*exact)(Exact, Exact);
  double low;  // From `low` to `high` the function changes most, and gets extra samples.
  double high;
  double bound;  // in units in the last place
};

template <class T, class Op, class Reference>
Function<T> function(Reference /*exact*/, double low, double high, double bound = 4) {
  if constexpr (std::is_invocable_v<Reference, Exact>) {
    return {Op::name,
            1,
            [](Batch<T> x, Batch<T>) { return Op::apply(x); },
            [](Exact x, Exact) { return Reference{}(x); },
            low,
            high,
            bound};
  } else {
    return {Op::name, 2, [](Batch<T> x, Batch<T> y) { return Op::apply(x, y); }, Reference{}, low, high, bound};
  }
}

inline Exact softplus(Exact x) { return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x)); }

template <class T>
std::vector<Function<T>> functions() {
  using namespace detail::prim;
  constexpr double top = std::numeric_limits<T>::max_exponent * 1.2;  // 2^top overflows, and 2^-top is zero
  constexpr double ln_top = top * std::numbers::ln2;
  constexpr Exact selu_scale = 1.0507009873554804934193L;
  constexpr Exact selu_alpha = 1.6732632423543772848170L;
  return {
      function<T, Exp>([](Exact x) { return std::exp(x); }, -ln_top, ln_top),
      function<T, Exp2>([](Exact x) { return std::exp2(x); }, -top, top),
      function<T, Expm1>([](Exact x) { return std::expm1(x); }, -ln_top, ln_top),
      function<T, Log>([](Exact x) { return std::log(x); }, 0, 8),
      function<T, Log2>([](Exact x) { return std::log2(x); }, 0, 8),
      function<T, Log10>([](Exact x) { return std::log10(x); }, 0, 8),
      function<T, Log1p>([](Exact x) { return std::log1p(x); }, -1, 8),
      function<T, Xlogy>([](Exact x, Exact y) { return x == 0 && y == y ? 0 : x * std::log(y); }, 0, 8),
      function<T, Xlog1py>([](Exact x, Exact y) { return x == 0 && y == y ? 0 : x * std::log1p(y); }, -1, 8),
      function<T, Pow>([](Exact x, Exact y) { return std::pow(x, y); }, -8, 8, 8),
      function<T, Rsqrt>([](Exact x) { return 1 / std::sqrt(x); }, 0, 8),
      function<T, Cbrt>([](Exact x) { return std::cbrt(x); }, -8, 8),
      function<T, Hypot>([](Exact x, Exact y) { return std::hypot(x, y); }, -8, 8),
      function<T, Sin>([](Exact x) { return std::sin(x); }, -100, 100),
      function<T, Cos>([](Exact x) { return std::cos(x); }, -100, 100),
      function<T, Tan>([](Exact x) { return std::tan(x); }, -100, 100),
      function<T, Arcsin>([](Exact x) { return std::asin(x); }, -1, 1),
      function<T, Arccos>([](Exact x) { return std::acos(x); }, -1, 1),
      function<T, Arctan>([](Exact x) { return std::atan(x); }, -8, 8),
      function<T, Arctan2>([](Exact y, Exact x) { return std::atan2(y, x); }, -8, 8),
      function<T, Sinh>([](Exact x) { return std::sinh(x); }, -ln_top, ln_top),
      function<T, Cosh>([](Exact x) { return std::cosh(x); }, -ln_top, ln_top),
      function<T, Tanh>([](Exact x) { return std::tanh(x); }, -21, 21),
      function<T, Arcsinh>([](Exact x) { return std::asinh(x); }, -8, 8),
      function<T, Arccosh>([](Exact x) { return std::acosh(x); }, 1, 8),
      function<T, Arctanh>([](Exact x) { return std::atanh(x); }, -1, 1),
      function<T, Sigmoid>([](Exact x) { return 1 / (1 + std::exp(-x)); }, -ln_top, 40),
      function<T, Softplus>([](Exact x) { return softplus(x); }, -ln_top, 40),
      function<T, LogSigmoid>([](Exact x) { return -softplus(-x); }, -40, ln_top),
      function<T, Elu>([](Exact x) { return x > 0 ? x : std::expm1(x); }, -40, 1),
      function<T, Selu>([](Exact x) { return selu_scale * (x > 0 ? x : selu_alpha * std::expm1(x)); }, -40, 1),
      function<T, Erf>([](Exact x) { return std::erf(x); }, -6, 6),
      function<T, Erfc>([](Exact x) { return std::erfc(x); }, -6, std::sqrt(ln_top), 8),
      function<T, Ndtr>([](Exact x) { return std::erfc(-x / std::sqrt(2.0L)) / 2; }, -std::sqrt(2 * ln_top), 9, 8),
      function<T, Lgamma>([](Exact x) { return std::lgamma(x); }, -40, 40, 8),
  };
}

/// The values at which C prescribes answers, and the edges of the type.
template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  for (const T x : {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, T{1}, T{1.5}, T{2}, T{3}, T{88.5},
                    1 / Limits::epsilon() + 1, Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

/// The distance in units in the last place, at a size of at least `floor`. It is infinite for a misplaced NaN, and
/// where the exact answer is a zero or an infinity that `got` does not match, sign included.
template <class T>
double ulp_error(T got, Exact exact, Exact floor = 0) {
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(got) || std::isnan(exact)) return std::isnan(got) && std::isnan(exact) ? 0 : wrong;
  if (floor == 0 && std::signbit(got) != std::signbit(exact)) return wrong;
  if (exact == 0 || std::isinf(exact)) return got == exact ? 0 : wrong;
  // Overflow counts as the number that would follow the largest.
  const Exact beyond = std::ldexp(Exact{1}, Limits::max_exponent);
  const auto bounded = [&](Exact x) { return std::clamp(x, -beyond, beyond); };
  const Exact size = std::clamp<Exact>(std::max(std::abs(exact), floor), Limits::min(), Limits::max());
  return static_cast<double>(std::abs(bounded(got) - bounded(exact)) /
                             std::ldexp(Exact{1}, std::ilogb(size) - Limits::digits + 1));
}

template <class T>
struct Worst {
  double error = 0;
  T x = 0;
  T y = 0;
};

/// Draws arguments of five kinds in turn, so that neighbouring lanes take different paths.
template <class T>
class Sampler {
 public:
  explicit Sampler(const Function<T>& f) : f_(f) {}

  std::array<T, 2> operator()() {
    const T x = draw(count_ % 5);
    // Few random pairs have a finite power, so every other exponent is aimed at a result within the type's range.
    const bool aimed = f_.arity == 2 && count_ % 2 == 0;
    const double reach = std::numeric_limits<T>::max_exponent * 1.1 / std::abs(std::log2(std::abs(double{x})));
    const T y = aimed ? static_cast<T>(x < 0 ? std::round(uniform(-1, 1) * reach) : uniform(-1, 1) * reach)
                      : draw(random_() % 5);
    ++count_;
    return {x, y};
  }

 private:
  double uniform(double low, double high) {
    return low + (high - low) * std::ldexp(static_cast<double>(random_()), -64);
  }

  T draw(std::uint64_t kind) {
    const auto tiny = [&] { return uniform(-1, 1) * std::exp2(uniform(-std::numeric_limits<T>::digits, 0)); };
    switch (kind) {
      case 0: return std::bit_cast<T>(static_cast<detail::simd::Unsigned<sizeof(T)>>(random_()));
      case 1: return static_cast<T>(uniform(f_.low, f_.high));
      case 2: return static_cast<T>(uniform(std::max(f_.low, -2.), std::min(f_.high, 2.)));
      case 3: return static_cast<T>(std::round(uniform(std::max(f_.low, -40.), std::min(f_.high, 40.))) + tiny());
      default: return static_cast<T>(std::round(std::exp2(uniform(0, 32))) * std::numbers::pi_v<Exact> / 4);
    }
  }

  Function<T> f_;
  std::mt19937_64 random_{1};
  std::uint64_t count_ = 0;
};

/// The largest error over all pairs of special values and so many seeded samples.
template <class T>
Worst<T> measure(const Function<T>& f, std::size_t samples) {
  const std::vector<T> special = special_values<T>();
  const std::size_t pairs = special.size() * special.size();
  const bool is_lgamma = f.name == detail::prim::Lgamma::name;
  Sampler<T> sample(f);
  Worst<T> worst;
  for (std::size_t n = 0; n < pairs + samples;) {
    std::array<T, Batch<T>::size> xs{};
    std::array<T, Batch<T>::size> ys{};
    std::array<T, Batch<T>::size> got{};
    for (std::size_t i = 0; i < xs.size(); ++i, ++n) {
      const auto [x, y] = n < pairs ? std::array{special[n % special.size()], special[n / special.size()]} : sample();
      // A signalling NaN is outside C's rules.
      xs[i] = std::isnan(x) ? x + x : x;
      ys[i] = std::isnan(y) ? y + y : y;
    }
    f.apply(Batch<T>::load_unaligned(xs.data()), Batch<T>::load_unaligned(ys.data())).store_unaligned(got.data());
    for (std::size_t i = 0; i < xs.size(); ++i) {
      // Below -2 lgamma has zeros at no round number, where only the absolute error can be small.
      const double error = ulp_error(got[i], f.exact(xs[i], ys[i]), is_lgamma && xs[i] < -2 ? 1 : 0);
      if (error > worst.error) worst = {error, xs[i], ys[i]};
    }
  }
  return worst;
}

}  // namespace weft::test
