// Random draws. Element i of a draw, in row-major order, depends only on the key and on i.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/ops/random_key.hpp"
#include "weft/ops/ranges.hpp"
#include "weft/ops/sort.hpp"

namespace weft {
namespace detail {

/// One Threefry block for each element of a shape.
struct RandomBlocks {
  Words key, counter;

  constexpr RandomBlocks(Words words, const Extents& shape) : key(words) {
    Builder& builder = *key.first.builder;
    const Size count = builder.graph.sizes.product(shape);
    counter = words_of(reshape(builder.iota({count}, 0), shape));
    if (builder.graph.sizes.value_or(count, INT64_MAX) <= UINT32_MAX) counter.first = constant_like(counter.first, 0);
  }

  /// More blocks for the same elements, from counters that no position reaches.
  [[nodiscard]] constexpr RandomBlocks further() const {
    RandomBlocks other = *this;
    other.counter.first = weft::invert(counter.first);
    return other;
  }

  [[nodiscard]] constexpr Value bits_32() const { return encrypt<prim::ThreefryMixed>(key, counter); }
  [[nodiscard]] constexpr Value bits_64() const {
    const Value high = weft::left_shift(cast(encrypt<prim::ThreefryFirst>(key, counter), DType::u64), 32);
    return weft::bitwise_or(high, cast(encrypt<prim::ThreefrySecond>(key, counter), DType::u64));
  }

  /// A multiple of `type`'s epsilon in [0, 1), in the type that `type` is computed in. No step rounds.
  [[nodiscard]] constexpr Value fraction(DType type) const {
    if (type == DType::f64) return cast(cast(weft::right_shift(bits_64(), 12), DType::i64), type) * 0x1p-52;
    const int digits = type == DType::f32 ? 23 : type == DType::f16 ? 10 : 7;
    return cast(cast(weft::right_shift(bits_32(), 32 - digits), DType::i32), DType::f32) * (1.0 / (1 << digits));
  }
};

/// The upper 64 bits of the product of two uint64.
constexpr Value high_product(Value a, Value b) {
  const auto halves = [](Value x) { return Words{weft::right_shift(x, 32), weft::bitwise_and(x, UINT32_MAX)}; };
  const Words x = halves(a);
  const Words y = halves(b);
  const Words middle = halves(x.first * y.second + weft::right_shift(x.second * y.second, 32));
  return x.first * y.first + middle.first + weft::right_shift(x.second * y.first + middle.second, 32);
}

/// `x`, provided that [low, high) is not empty and that `type` holds all of it.
constexpr Value expect_bounds(Value x, Value low, Value high, DType type) {
  Sizes& sizes = x.sizes();
  const Size from = size_of(low);
  const Size to = size_of(high);
  const auto require = [&](Size left, Size right, const char* problem) {
    x = guard(x, {left, Check::at_most, right, "rng::integers", problem, {{from}, {to}}});
  };
  if (low.dtype() == DType::u64) require(Sizes::zero, from, "the bounds must be less than 2^63");
  if (high.dtype() == DType::u64) require(Sizes::zero, to, "the bounds must be less than 2^63");
  require(Sizes::one, sizes.less(from, to), "the range [#, #) is empty");
  const char* const too_wide = "the range [#, #) does not fit the element type";
  require(sizes.constant(from_bits<Index>(lowest(type))), from, too_wide);
  if (bytes_of(type) < 8) require(to, sizes.constant(from_bits<Index>(highest(type)) + 1), too_wide);
  return x;
}

/// Types the result of `make(blocks)`, for the blocks that `key` gives the shape `To`.
template <class Op, class T, class To, class K, class Make, class... S>
constexpr auto draw(const char* operation, const K& key, Make make, const S&... extents) {
  const auto from_shape = [&](const Extents& shape) {
    return cast(make(RandomBlocks(words_of_key<Op>(key), shape)), dtype_of<T>);
  };
  return make_shaped<Op, T, To>(builder_of(key), operation, from_shape, extents...);
}

}  // namespace detail

namespace op {

template <Element T, Index... Extents>
struct RandomBits : detail::Callable<RandomBits<T, Extents...>> {
  template <class K, class... S>
  static constexpr auto trace(const K& key, const S&... extents) {
    const auto make = [](const detail::RandomBlocks& blocks) {
      return sizeof(T) == 8 ? blocks.bits_64() : blocks.bits_32();
    };
    return detail::draw<RandomBits, T, detail::Shape<Extents...>>("rng::bits", key, make, extents...);
  }
};

template <Element T, Index... Extents>
struct RandomUniform : detail::Callable<RandomUniform<T, Extents...>> {
  template <class K, class... S>
  static constexpr auto trace(const K& key, const S&... extents) {
    const auto make = [](const detail::RandomBlocks& blocks) { return blocks.fraction(detail::dtype_of<T>); };
    return detail::draw<RandomUniform, T, detail::Shape<Extents...>>("rng::uniform", key, make, extents...);
  }
};

template <Element T, Index... Extents>
struct RandomNormal : detail::Callable<RandomNormal<T, Extents...>> {
  template <class K, class... S>
  static constexpr auto trace(const K& key, const S&... extents) {
    using namespace detail;
    using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
    const auto make = [](const RandomBlocks& blocks) {
      // The middle of each step, so that the distribution is symmetric. This too is exact, fused or not.
      return call<prim::NormalFromUniform>(blocks.fraction(dtype_of<Real>) * 2 +
                                           (std::numeric_limits<Real>::epsilon() - 1));
    };
    return draw<RandomNormal, T, Shape<Extents...>>("rng::normal", key, make, extents...);
  }
};

template <Index... Extents>
struct RandomBernoulli : detail::Callable<RandomBernoulli<Extents...>> {
  template <class K, class P, class... S>
  static constexpr auto trace(const K& key, const P& p, const S&... extents) {
    using namespace detail;
    using To = Shape<Extents...>;
    using T = std::conditional_t<Weak<P>, float, typename P::value_type>;
    if constexpr (!Floating<T>) {
      refuse<ElementTypeNotAccepted<RandomBernoulli, T>>();
      return stand_in<bool, To::dims>(builder_of(key));
    } else {
      const auto make = [&](const RandomBlocks& blocks) {
        const Value chance = widen(filled<RandomBernoulli, T, To>(p, blocks.counter.first.shape(), "rng::bernoulli"));
        return blocks.fraction(chance.dtype()) < chance;
      };
      return draw<RandomBernoulli, bool, To>("rng::bernoulli", key, make, extents...);
    }
  }
};

template <Element T, Index... Extents>
struct RandomIntegers : detail::Callable<RandomIntegers<T, Extents...>> {
  template <class K, class Low, class High, class... S>
  static constexpr auto trace(const K& key, const Low& low, const High& high, const S&... extents) {
    using namespace detail;
    // The span times a random fraction with at least 32 bits more than it has, which bounds the bias by 2^-32.
    const auto make = [&](const RandomBlocks& blocks) {
      const Value start = detail::cast(low.detail_value, DType::u64);
      const Value span = detail::cast(high.detail_value, DType::u64) - start;
      const Value fraction = blocks.bits_64();
      Value offset = high_product(fraction, span);
      if constexpr (sizeof(T) == 8) {
        const Value rest = fraction * span;
        offset = offset + detail::cast(rest + high_product(blocks.further().bits_64(), span) < rest, DType::u64);
      }
      return expect_bounds(start + offset, low.detail_value, high.detail_value, dtype_of<T>);
    };
    return draw<RandomIntegers, T, Shape<Extents...>>("rng::integers", key, make, extents...);
  }
};

template <Index N>
struct RandomPermutation : detail::Callable<RandomPermutation<N>> {
  template <class K, class... S>
  static constexpr auto trace(const K& key, const S&... count) {
    using namespace detail;
    // With 64 bits to sort by, ties are too rare to favour the original order.
    const auto make = [](const RandomBlocks& blocks) { return blocks.bits_64(); };
    return Argsort<0>::trace(draw<RandomPermutation, std::uint64_t, Shape<N>>("rng::permutation", key, make, count...));
  }
};

}  // namespace op

// Each function takes one number for each `dyn` extent, after its other arguments.
namespace rng {

/// Unsigned integers in which every bit is random.
template <Element T, Index... Extents, TensorLike K, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...> && (detail::is_unsigned(detail::dtype_of<T>))
constexpr auto bits(const K& key, const N&... extents) {
  return op::RandomBits<T, Extents...>{}(key, extents...);
}

/// Uniform in [0, 1).
template <detail::Floating T, Index... Extents, TensorLike K, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...>
constexpr auto uniform(const K& key, const N&... extents) {
  return op::RandomUniform<T, Extents...>{}(key, extents...);
}

/// Normal, with mean 0 and variance 1.
template <detail::Floating T, Index... Extents, TensorLike K, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...>
constexpr auto normal(const K& key, const N&... extents) {
  return op::RandomNormal<T, Extents...>{}(key, extents...);
}

/// Bools that are true with probability `p`, which is a number, or a floating tensor that broadcasts to the shape.
template <Index... Extents, TensorLike K, Operand P, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...>
constexpr auto bernoulli(const K& key, const P& p, const N&... extents) {
  return op::RandomBernoulli<Extents...>{}(key, p, extents...);
}

/// Uniform integers in [low, high). A range that is empty, or that `T` cannot hold, is an error.
template <Element T, Index... Extents, TensorLike K, detail::IndexLike Low, detail::IndexLike High,
          detail::IndexLike... N>
  requires detail::ValidExtents<Extents...> && (detail::is_integer(detail::dtype_of<T>))
constexpr auto integers(const K& key, const Low& low, const High& high, const N&... extents) {
  return op::RandomIntegers<T, Extents...>{}(key, low, high, extents...);
}

/// The indices from 0 up to a count, in random order: `permutation(key, n)` or `permutation<8>(key)`.
template <Index Count = dyn, TensorLike K, detail::IndexLike... N>
  requires detail::ValidExtents<Count>
constexpr auto permutation(const K& key, const N&... count) {
  return op::RandomPermutation<Count>{}(key, count...);
}

}  // namespace rng
}  // namespace weft
