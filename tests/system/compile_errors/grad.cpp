// Mistakes with gradients. cmake/check_compile_error.cmake describes the format.
#include "weft/weft.hpp"

using Vector = weft::Tensor<float, 3>;

#if CASE == 1
// expect: weft: grad: the function must return a floating value of rank 0
// expect: Symbol<float, 3>
#ifdef BAD
Vector not_scalar(const Vector& at) {
  return weft::grad([](auto x) { return x * x; })(at);
}
#else
Vector scalar(const Vector& at) {
  return weft::grad([](auto x) { return sum(x * x); })(at);
}
#endif
#endif

#if CASE == 2
// expect: less than the number of arguments
#ifdef BAD
Vector no_such_argument(const Vector& at) {
  return weft::grad<1>([](auto x) { return sum(x); })(at);
}
#else
Vector second_argument(const Vector& at) {
  return weft::grad<1>([](auto, auto x) { return sum(x); })(1, at);
}
#endif
#endif

#if CASE == 3
// expect: hold no floating values
#ifdef BAD
auto by_integer = weft::grad([](auto x) { return x * 0.5; })(2);
#else
auto by_double = weft::grad([](auto x) { return x * 0.5; })(2.0);
#endif
#endif

#if CASE == 4
// expect: weft: custom_gradient: what the backward function returns
#ifdef BAD
constexpr auto backward = [](auto g, auto /*y*/, auto /*x*/) { return g; };
#else
constexpr auto backward = [](auto g, auto /*y*/, auto x) { return g * x; };
#endif
Vector custom(const Vector& at) {
  return weft::grad(weft::custom_gradient([](auto x) { return sum(x); }, backward))(at);
}
#endif

#if CASE == 5
// expect: weft: grad: this op has no derivative
// expect: Twice
struct Twice {
  static constexpr const char* name = "twice";
  static auto apply(auto x) { return x + x; }
#ifndef BAD
  static constexpr auto derivative(auto g, auto /*y*/, auto /*x*/) { return g * 2; }
#endif
};
Vector own_op(const Vector& at) {
  return weft::grad([](auto x) { return sum(weft::elementwise<Twice>(x)); })(at);
}
#endif

#if CASE == 6
// expect: weft: grad: cannot differentiate while_loop
// expect: Use scan
constexpr auto doubled = [](auto x) {
#ifdef BAD
  return weft::while_loop([](auto s) { return s < 10; }, [](auto s) { return s * 2; }, x);
#else
  return weft::for_range(3, x, [](auto /*i*/, auto s) { return s * 2; });
#endif
};
auto through_loop = weft::grad(doubled)(weft::Tensor<float>(1));
#endif

#if CASE == 7
// expect: jvp takes a tangent after each argument
auto no_tangent(const Vector& at) {
#ifdef BAD
  return weft::jvp([](auto x) { return x * x; })(at);
#else
  return weft::jvp([](auto x) { return x * x; })(at, at);
#endif
}
#endif

#if CASE == 8
// expect: a tangent or a cotangent (second) must have
auto wrong_cotangent(const Vector& at) {
#ifdef BAD
  return weft::vjp([](auto x) { return sum(x); })(at, at);
#else
  return weft::vjp([](auto x) { return sum(x); })(at, 1);
#endif
}
#endif

#if CASE == 9
// expect: vmap<0, weft::unmapped>(f)
auto shared_number(const Vector& at) {
#ifdef BAD
  return weft::vmap([](auto x, auto k) { return x * k; })(at, 2.0F);
#else
  return weft::vmap<0, weft::unmapped>([](auto x, auto k) { return x * k; })(at, 2.0F);
#endif
}
#endif

#if CASE == 10
// expect: give one axis for all the arguments, or one for each
auto too_many_axes(const Vector& at) {
#ifdef BAD
  return weft::vmap<0, 0>([](auto x) { return -x; })(at);
#else
  return weft::vmap<0>([](auto x) { return -x; })(at);
#endif
}
#endif
