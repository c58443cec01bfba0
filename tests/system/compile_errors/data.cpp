// Mistakes with datasets. cmake/check_compile_error.cmake describes the format.
#include "weft/data.hpp"

#include <optional>
#include <utility>

using weft::data::from_generator, weft::data::from_tensor_slices, weft::data::from_tensors;
using Floats = weft::Tensor<float, 3>;

template <class Sweetness>
struct Pastry {
  Sweetness sweetness;
  WEFT_EXTENSION_TYPE(Pastry, "test.Pastry", sweetness);
};

#if CASE == 1
// expect: weft: this extension type is not batchable
#ifdef BAD
auto no_encoder_to_slice() { return from_tensor_slices(Pastry{Floats{}}); }
#else
auto no_encoder_to_slice() { return from_tensors(Pastry{Floats{}}); }
#endif
#endif

#if CASE == 2
// expect: weft: this extension type is not batchable
#ifdef BAD
auto no_encoder_to_batch() { return from_tensors(Pastry{Floats{}}).batch(2); }
#else
auto no_encoder_to_batch() { return from_tensors(Pastry{Floats{}}).repeat(2); }
#endif
#endif

#if CASE == 3
// expect: weft: a batch needs at least one tensor
#ifdef BAD
auto unbatch_scalars() { return from_tensor_slices(Floats{}).unbatch(); }
#else
auto unbatch_scalars() { return from_tensors(Floats{}).unbatch(); }
#endif
#endif

#if CASE == 4
// expect: weft: the tensors of a batch must agree
#ifdef BAD
auto leading_extents() { return from_tensor_slices(std::pair{Floats{}, weft::Tensor<int, 4>{}}); }
#else
auto leading_extents() { return from_tensor_slices(std::pair{Floats{}, weft::Tensor<int, 3>{}}); }
#endif
#endif

#if CASE == 5
// expect: weft: from_generator: an element (first) does not fit the spec
#ifdef BAD
auto unlike_spec() {
  return from_generator([] { return std::optional(Floats{}); }, weft::Spec<float, 4>{});
}
#else
auto unlike_spec() {
  return from_generator([] { return std::optional(Floats{}); }, weft::Spec<float, 3>{});
}
#endif
#endif

#if CASE == 6
// expect: weft: from_generator: the function must return
#ifdef BAD
auto not_a_generator() {
  return from_generator([] { return 1; }, weft::Spec<int>{});
}
#else
auto not_a_generator() {
  return from_generator([] { return std::optional(1); }, weft::Spec<int>{});
}
#endif
#endif

#if CASE == 7
// expect: weft: map or filter: the function (first) takes neither
#ifdef BAD
auto map_arity() {
  return from_tensors(Floats{}).map([](auto x, auto /*y*/) { return x; });
}
#else
auto map_arity() {
  return from_tensors(Floats{}).map([](auto x) { return x; });
}
#endif
#endif

#if CASE == 8
// expect: weft: map: the function must return
#ifdef BAD
auto map_result() {
  return from_tensors(Floats{}).map([](auto /*x*/) {});
}
#else
auto map_result() {
  return from_tensors(Floats{}).map([](auto /*x*/) { return 1; });
}
#endif
#endif

#if CASE == 9
// expect: weft: filter: the function must return a bool
#ifdef BAD
auto filter_result() {
  return from_tensors(Floats{}).filter([](auto x) { return x > 0; });
}
#else
auto filter_result() {
  return from_tensors(Floats{}).filter([](auto x) { return x(0) > 0; });
}
#endif
#endif
