// Mistakes with numerical functions, leaves and draws. cmake/check_compile_error.cmake describes the format.
#include "weft/weft.hpp"

using weft::dyn;
using Floats = weft::Tensor<float, 3>;
using Ints = weft::Tensor<int, 3>;

#if CASE == 1
// expect: weft::cast<T>(x)
#ifdef BAD
Ints scaled(const Ints& x) { return x * 0.9; }
#else
Floats scaled_after_cast(const Ints& x) { return cast<float>(x) * 0.9; }
#endif
#endif

#if CASE == 2
// expect: does not take this element type
// expect: Gelu
#ifdef BAD
Ints gelu_of_integers(const Ints& x) { return gelu(x); }
#else
Floats gelu_of_floats(const Floats& x) { return gelu(x); }
#endif
#endif

#if CASE == 3
// expect: an optional epsilon, in this order
#ifdef BAD
Floats epsilon_first(const Floats& x) { return layer_norm(x, 1e-5, x); }
#else
Floats epsilon_last(const Floats& x) { return layer_norm(x, x, 1e-5); }
#endif
#endif

#if CASE == 4
// expect: the first argument must be a key
#ifdef BAD
Floats not_a_key(const Ints& seed) { return weft::rng::normal<float, 3>(seed); }
#else
Floats with_key(const weft::rng::Key& key) { return weft::rng::normal<float, 3>(key); }
#endif
#endif

#if CASE == 5
// expect: pass one number for each dyn extent
#ifdef BAD
Floats extent_left_out() { return weft::zeros<float, dyn>(); }
#else
Floats extent_given() { return weft::zeros<float, dyn>(3); }
#endif
#endif

#if CASE == 6
// expect: no form for complex numbers
using Complexes = weft::Tensor<std::complex<float>, 3>;
#ifdef BAD
std::complex<float> greatest(const Complexes& z) { return max(z).item(); }
#else
float greatest_size(const Complexes& z) { return max(abs(z)).item(); }
#endif
#endif
