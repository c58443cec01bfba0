// Mistakes with control flow, variables and signatures. cmake/check_compile_error.cmake describes the format.
#include <tuple>
#include <utility>

#include "weft/weft.hpp"

using weft::Spec, weft::Tensor;
using Vector = Tensor<float, 3>;

template <class Values>
struct Box {
  Values values;
  WEFT_EXTENSION_TYPE(Box, "test.Box", values);
};
template <class Values>
struct Crate {
  Values values;
  WEFT_EXTENSION_TYPE(Crate, "test.Crate", values);
};
template <class Values>
struct weft::BatchEncoder<Crate<Values>> : weft::FieldwiseBatching {};

inline constexpr auto twice = [](auto x) { return x * 2; };
inline constexpr weft::Placeholder<"speed", float, 3> speed;
inline constexpr weft::Placeholder<"mass", float> mass;

#if CASE == 1
// expect: Use weft::cond
auto steer(const Vector& v) {
  return weft::compile([](auto x) {
#ifdef BAD
    if (sum(x) > 0) return x;
    return -x;
#else
    return weft::cond(sum(x) > 0, [&] { return x; }, [&] { return -x; });
#endif
  })(v);
}
#endif

#if CASE == 2
// expect: cond: the branches must return one structure
// expect: Symbol<int, 3>
#ifdef BAD
using Other = int;
#else
using Other = float;
#endif
auto branches(const Vector& v) {
  return weft::compile(
      [](auto x) { return weft::cond(sum(x) > 0, [&] { return x; }, [&] { return weft::cast<Other>(x); }); })(v);
}
#endif

#if CASE == 3
// expect: a condition must be one bool
auto condition(const Vector& v) {
#ifdef BAD
  return weft::while_loop([](auto x) { return x < 9; }, twice, v);
#else
  return weft::while_loop([](auto x) { return max(x) < 9; }, twice, v);
#endif
}
#endif

#if CASE == 4
// expect: a loop's body must return
// expect: Symbol<float, 3>
#ifdef BAD
auto changes(const Vector& v) {
  return weft::for_range(3, v, [](auto, auto x) { return std::pair{sum(x), sum(x)}; });
}
#else
auto keeps(const Vector& v) {
  return weft::for_range(3, v, [](auto, auto x) { return x + sum(x); });
}
#endif
#endif

#if CASE == 5
// expect: a loop's body cannot capture anything
#ifdef BAD
Vector captures(const Vector& v) {
  return weft::for_range(3, v, [&](auto, auto x) { return x + v; });
}
#else
Vector captures_nothing(const Vector& v) {
  return weft::for_range(3, v, [&](auto, auto x) { return x + x; });
}
#endif
#endif

#if CASE == 6
// expect: scan: the body must return std::pair
#ifdef BAD
auto no_pair(const Vector& v) {
  return weft::scan([](auto c, auto x) { return c + x; }, 0.0F, v);
}
#else
auto no_y(const Vector& v) {
  return weft::scan([](auto c, auto x) { return std::pair{c + x, std::tuple{}}; }, 0.0F, v);
}
#endif
#endif

#if CASE == 7
// expect: is not batchable
// expect: Box<
#ifdef BAD
auto boxes(const Box<Vector>& b) {
  return weft::map_fn([](auto x) { return x; }, b);
}
#else
auto crates(const Crate<Vector>& c) {
  return weft::map_fn([](auto x) { return x; }, c);
}
#endif
#endif

#if CASE == 8
// expect: must agree in the extent of axis 0
#ifdef BAD
using Second = Tensor<float, 4>;
#else
using Second = Vector;
#endif
auto zipped(const Vector& a, const Second& b) {
  return weft::map_fn([](auto x) { return x.first + x.second; }, std::pair{a, b});
}
#endif

#if CASE == 9
// expect: an axis to go along
#ifdef BAD
auto scalar_batch(const Tensor<float>& x) { return weft::map_fn(twice, x); }
#else
auto vector_batch(const Vector& x) { return weft::map_fn(twice, x); }
#endif
#endif

#if CASE == 10
// expect: does not fit its place
// expect: speed
#ifdef BAD
using Speed = Tensor<int, 3>;
#else
using Speed = Vector;
#endif
auto momentum(const Speed& v) { return weft::compile<speed * mass>()(mass = 2, speed = v); }
#endif

#if CASE == 11
// expect: does not fit its place
// expect: Static<
#ifdef BAD
using Given = weft::Static<3>;
#else
using Given = weft::Static<2>;
#endif
auto scaled(const Vector& v) {
  return weft::compile([](auto x, auto n) { return x * n.value; })
      .get_concrete_function(v, weft::Static<2>{})(v, Given{});
}
#endif

#if CASE == 12
// expect: a run-time number must be auto
auto shifted(const Vector& v) {
  constexpr auto f = weft::compile([](auto x, float delta = 1) { return x + delta; });
#ifdef BAD
  return f(v, 2.0F);
#else
  return f(v);
#endif
}
#endif

#if CASE == 13
// expect: has no data to run on
#ifdef BAD
Vector on_spec() { return weft::compile<twice>()(Spec<float, 3>{}); }
#else
Vector on_tensor() { return weft::compile<twice>()(Vector{}); }
#endif
#endif

#if CASE == 14
// expect: operations must come last
auto operations(const weft::Variable<float>& v) {
#ifdef BAD
  return weft::compile_and_run([](auto w) { return std::tuple{w.assign_add(1), w + 1}; }, v);
#else
  return weft::compile_and_run([](auto w) { return std::tuple{w + 1, w.assign_add(1)}; }, v);
#endif
}
#endif

#if CASE == 15
// expect: weft: assign
// expect: Shape<3>
// expect: Shape<2>
#ifdef BAD
using State = weft::Variable<float, 2>;
#else
using State = weft::Variable<float, 3>;
#endif
void reshapes(const State& v, const Vector& x) {
  weft::compile([](auto w, auto y) { w.assign(y); })(v, x);
}
#endif

#if CASE == 16
// expect: a spec with a dyn extent has no size
#ifdef BAD
auto unsized = weft::compile<twice, Spec<float, weft::dyn>>().workspace();
#else
auto sized = weft::compile<twice, Spec<float, 3>>().workspace();
#endif
#endif
