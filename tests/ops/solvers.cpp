// The solvers and the decompositions: their values against NumPy and SciPy, and their derivatives against differences.
#include <algorithm>
#include <cmath>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "ops/harness.hpp"
#include "support/differences.hpp"
#include "weft/eigen.hpp"

namespace weft::test::solvers {
namespace {

namespace u = detail::untyped;
namespace prim = detail::prim;
using detail::Builder, detail::Dims, detail::DType, detail::transpose_matrices;

using Double = Types<double>;
using Matrix = In<dyn, dyn>;
using Batch = In<dyn, dyn, dyn>;

void add_solver_ops() {
  numpy::add_ops<prim::Solve, prim::SolveTriangular, prim::Det, prim::Slogdet, prim::Cholesky, prim::Qr, prim::Eigh,
                 prim::Svd>();
}

/// Checks a function of a batch of matrices and perhaps a right-hand side, for each size that is written out, and for
/// the routines.
void check_sizes(const char* name, const std::vector<Dims>& others, Values (*function)(const Values&),
                 const std::vector<Index>& sizes = {1, 2, 3, 4, dyn},
                 const std::vector<DType>& types = {DType::f16, DType::f64}) {
  for (const DType type : types) {
    for (const Index n : sizes) {
      Builder builder;
      std::vector<numpy::Slot> slots{{type, {dyn, n, n}}};
      for (const Dims& dims : others) slots.push_back({type, dims});
      Values arguments;
      for (const numpy::Slot& slot : slots) arguments.push_back(builder.parameter(type, slot.dims));
      std::vector<numpy::Slot> results;
      for (const Value y : function(arguments)) {
        builder.output(y);
        results.push_back({y.dtype(), y.sizes().known(y.shape())});
      }
      numpy::check_graph(name, type, slots, results, builder.graph);
    }
  }
}

Value first_along(Value x, int axis) { return without_axes(x, 1 << axis); }

TEST_CASE("the solvers match NumPy") {
  add_solver_ops();
  using Reals = Types<half, float, double>;
  const auto solutions = [](auto a, auto b) {
    return std::tuple{solve(a, b), solve(a, slice(b, whole, at<0>())), inverse(a)};
  };
  numpy::row<Reals, Batch, Matrix>("solve", solutions);
  numpy::row<Reals, Batch>("det", op::Det{});
  numpy::row<Reals, Batch>("cholesky", op::Cholesky{});
  numpy::engine_row<Types<float>, In<3, 3, 3>, In<3, 2>>("solve", solutions);
  numpy::row<Types<half, double>, Batch>("slogdet", [](auto a) { return slogdet(a); });

  check_sizes("small_solve", {{dyn, dyn}}, [](const Values& x) {
    return Values{u::solve(x[0], x[1]), u::solve(first_along(x[0], 0), first_along(x[1], 1)), u::inverse(x[0])};
  });
  check_sizes("small_cholesky", {},
              [](const Values& x) { return Values{u::cholesky(x[0]), u::cholesky(first_along(x[0], 0))}; });
}

TEST_CASE("triangular systems match SciPy") {
  add_solver_ops();
  check_sizes("triangular", {{dyn, dyn}}, [](const Values& x) {
    const auto with = [&](TriangularOptions options) { return u::solve_triangular(x[0], x[1], options); };
    return Values{with({}), with({.lower = true}), with({.trans = true}),
                  with({.lower = true, .trans = true, .unit_diagonal = true}),
                  u::cholesky_solve(x[0], first_along(x[1], 1))};
  });
}

TEST_CASE("a matrix that fails has a false flag and a result of NaN, and spares the others") {
  add_solver_ops();
  const auto attempts = [](auto a, auto b) {
    return std::tuple{try_solve(a, b), try_inverse(a), try_cholesky(a), try_solve_triangular(a, b),
                      try_cholesky_solve(a, b)};
  };
  numpy::row<Double, Batch, In<dyn>>("flags", attempts);
  numpy::typed_row<Double, In<dyn, 2, 2>, In<dyn>>("flags", attempts);
}

TEST_CASE("the decompositions match NumPy") {
  add_solver_ops();
  using Reals = Types<float, double>;
  numpy::row<Reals, Batch>("qr", [](auto a) { return qr(a); });
  numpy::row<Reals, Batch>("eigh", [](auto a) {
    const auto [values, vectors] = eigh(a);
    return std::pair{values, vectors * slice(vectors, whole, window<1>(0))};
  });
  const auto triplets = [](auto a) {
    const auto [left, values, right] = svd(a);
    const auto signs = slice(left, whole, at<0>());
    return std::tuple{left * expand_dims<1>(signs), values, right * expand_dims<2>(signs)};
  };
  numpy::row<Reals, Batch>("svd", triplets);
  numpy::engine_row<Double, Batch>("svd", triplets);
  numpy::row<Reals, Batch, Matrix>(
      "lstsq", [](auto a, auto b) { return std::pair{lstsq(a, b), lstsq(a, slice(b, whole, at<0>()), 0.5)}; });

  Builder builder;
  const Symbol<double, dyn, 2, 2> a(builder.parameter(DType::f64, {dyn, 2, 2}));
  for (const auto& flags : {std::get<2>(try_qr(a)), std::get<2>(try_eigh(a)), std::get<3>(try_svd(a))})
    builder.output(flags.detail_value);
  const PlainArray matrices = array<double>({3, 2, 2}, {1, 0, NAN, 1, 0, 0, 0, 0, 1, 0, 0, INFINITY});
  for (const PlainArray& flags : evaluate_reference(builder.graph, numpy::op_table(), {matrices}))
    CHECK(numbers(flags) == std::vector<double>{0, 1, 0});
}

Value gram(Value a) { return dot(a, transpose_matrices(a)); }
Value squared(Value x) { return x * x; }

TEST_CASE("the first two derivatives of the solvers and the decompositions agree with differences") {
  add_solver_ops();
  std::mt19937 engine(5);
  const auto check = [&](const char* name, const std::vector<Dims>& shapes, const Differentiable& f) {
    INFO(name << " of " << detail::shape_text(shapes[0]));
    std::vector<PlainArray> point;
    point.reserve(shapes.size());
    for (const Dims& dims : shapes) point.push_back(random_array(dims, engine));
    // A heavy diagonal keeps the matrices far from singular.
    const Index rows = shapes[0][shapes[0].rank - 2];
    const Index columns = shapes[0][shapes[0].rank - 1];
    for (Index i = 0; detail::Bits & element : point[0].elements) {
      if (i / columns % rows == i % columns) element = detail::to_bits(2.0 + static_cast<double>(i % columns));
      ++i;
    }
    check_derivatives(f, point, 2, numpy::op_table());
  };
  const std::vector<Dims> system{{2, 3, 3}, {3, 2}};
  check("solve", system, [](const Values& x) { return u::solve(flip_axes(x[0], 2), x[1]); });
  check("upper", system, [](const Values& x) { return u::solve_triangular(x[0], x[1], {}); });
  check("unit", system, [](const Values& x) { return u::solve_triangular(x[0], x[1], {true, true, true}); });
  check("cholesky_solve", system, [](const Values& x) { return u::cholesky_solve(x[0], x[1]); });
  check("cholesky", {{3, 3}}, [](const Values& x) { return u::cholesky(gram(x[0])); });
  check("slogdet", {{2, 3, 3}}, [](const Values& x) { return u::slogdet(flip_axes(x[0], 2)); });
  for (const int which : {0, 1})
    check("eigh", {{2, 3, 3}}, [=](const Values& x) { return squared(u::eigh(symmetric_part(x[0]), which)); });
  for (const Dims& shape : {Dims{3, 3}, Dims{2, 3, 2}, Dims{2, 4}}) {
    for (const int which : {0, 1}) check("qr", {shape}, [=](const Values& x) { return u::qr(x[0], which); });
    for (const int which : {0, 1, 2})
      check("svd", {shape}, [=](const Values& x) { return squared(u::svd(x[0], which)); });
    check("lstsq", {shape, {shape[shape.rank - 2], 2}}, [](const Values& x) { return u::lstsq(x[0], x[1]); });
  }
}

TEST_CASE("at a singular point, a solver's derivative is right or NaN") {
  add_solver_ops();
  using List = std::vector<double>;
  const auto slopes = [](const Dims& dims, const List& a, Value (*f)(Value), bool is_static = false) {
    const Differentiable total = [f](const Values& x) { return u::sum(f(x[0]), {}, false); };
    const std::vector point{array<double>(dims, a)};
    return numbers(run_traced(simplify(trace(total, point, true, is_static)), point, numpy::op_table())[0]);
  };
  const auto is_near = [](const List& got, const List& wanted) {
    return std::ranges::equal(got, wanted, [](double a, double b) { return std::abs(a - b) < 1e-14; });
  };
  const auto is_nan = [](const List& got) { return std::ranges::all_of(got, [](double x) { return std::isnan(x); }); };

  const List identity{1, 0, 0, 1};
  CHECK(is_near(slopes({2, 2}, identity, [](Value a) { return u::eigh(a, 0); }), identity));
  CHECK(is_near(slopes({2, 2}, identity, [](Value a) { return u::svd(a, 1); }), identity));
  CHECK(is_nan(slopes({2, 2}, identity, [](Value a) { return u::eigh(a, 1); })));
  CHECK(is_nan(slopes({2, 2}, identity, [](Value a) { return u::svd(a, 0); })));
  CHECK(is_nan(slopes({2, 2}, {1, 2, 2, 4}, [](Value a) { return u::slogdet(a); })));
  CHECK(std::isnan(slopes({3, 2}, {1, 3, 2, 6, 0.1, 0.3}, [](Value a) { return u::qr(a, 0); })[1]));
  // The singular values tie, which least squares does not mind.
  CHECK(is_near(slopes({2, 2}, identity, [](Value a) { return u::lstsq(a, constant_like(a, 1)); }), {-2, -2, -2, -2}));
  // Nor does one eigenvector mind a tie between two others. The vector (0, 0, 1) turns by the first two elements of
  // the last column, over the gap of 2.
  const auto turning = [](Value a) {
    const Value vector = first_along(flip_axes(u::eigh(a, 1), 2), 1);
    return first_along(vector, 0) * first_along(flip_axes(vector, 1), 0);
  };
  CHECK(is_near(slopes({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 3}, turning), {0, 0, 0.25, 0, 0, 0, 0.25, 0, 0}));

  // A failed matrix that `where` leaves out adds exactly 0.
  const auto sound_ones = [](Value a) {
    const Value x = u::inverse(a, true) + u::cholesky(a, true);
    return detail::where(x == x, x, 0);  // NOLINT(misc-redundant-expression)
  };
  for (const bool is_static : {false, true}) {
    const List found = slopes({2, 2, 2}, {1, 0, 0, 1, 1, 2, 2, 4}, sound_ones, is_static);
    CHECK(is_near(found, {-0.5, -0.5, -0.5, -0.5, 0, 0, 0, 0}));
  }
}

}  // namespace
}  // namespace weft::test::solvers
