// Random draws.
#pragma once

#include "weft/ops/random_key.hpp"

namespace weft {
namespace op {

template <Element T, Index... Extents>
struct RandomBits : detail::Callable<RandomBits<T, Extents...>> {
  static constexpr detail::Value build(auto key, auto... extents) {
    const detail::Extents shape = detail::fill_extents<Extents...>("rng::bits", *key.value.builder, {extents...});
    return detail::untyped::random_bits(key, detail::dtype_of<T>, shape);
  }
};

template <Element T, Index... Extents>
struct RandomUniform : detail::Callable<RandomUniform<T, Extents...>> {
  static constexpr detail::Value build(auto key, auto... extents) {
    const detail::Extents shape = detail::fill_extents<Extents...>("rng::uniform", *key.value.builder, {extents...});
    return detail::untyped::random_uniform(key, detail::dtype_of<T>, shape);
  }
};

template <Element T, Index... Extents>
struct RandomNormal : detail::Callable<RandomNormal<T, Extents...>> {
  static constexpr detail::Value build(auto key, auto... extents) {
    const detail::Extents shape = detail::fill_extents<Extents...>("rng::normal", *key.value.builder, {extents...});
    return detail::untyped::random_normal(key, detail::dtype_of<T>, shape);
  }
};

template <Index... Extents>
struct RandomBernoulli : detail::Callable<RandomBernoulli<Extents...>> {
  static constexpr detail::Value build(auto key, auto p, auto... extents) {
    const detail::Extents shape = detail::fill_extents<Extents...>("rng::bernoulli", *key.value.builder, {extents...});
    return detail::untyped::random_bernoulli(key, p, shape);
  }
};

template <Element T, Index... Extents>
struct RandomIntegers : detail::Callable<RandomIntegers<T, Extents...>> {
  static constexpr detail::Value build(auto key, auto low, auto high, auto... extents) {
    const detail::Extents shape = detail::fill_extents<Extents...>("rng::integers", *key.value.builder, {extents...});
    return detail::untyped::random_integers(key, low, high, detail::dtype_of<T>, shape);
  }
};

template <Index N>
struct RandomPermutation : detail::Callable<RandomPermutation<N>> {
  static constexpr detail::Value build(auto key, auto... count) {
    const detail::Size n = detail::fill_extents<N>("rng::permutation", *key.value.builder, {count...})[0];
    return detail::untyped::random_permutation(key, n);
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
