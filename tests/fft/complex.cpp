// Complex numbers: values against NumPy, gradients against JAX, and their way through memory and files.
#include <cmath>
#include <complex>
#include <string>
#include <tuple>
#include <vector>

#include "fft/cases.hpp"
#include "io/scratch.hpp"
#include "weft/eigen.hpp"

namespace weft::test::recorded {
namespace {

using Single = std::complex<float>;
using Singles = Tensor<Single, dyn>;

AnySymbol rows(const Symbols& all) { return stack(all); }

TEST_CASE("complex functions agree with NumPy, part by part, on the cuts and at the ends of the range") {
  check_case(
      "functions",
      [](const Symbols& x) -> Symbols {
        const AnySymbol z = x[0];
        return {rows({sqrt(z), exp(z), log(z), log2(z), log10(z), sin(z), cos(z), tan(z), sinh(z), cosh(z), tanh(z)}),
                rows({abs(z), angle(z)})};
      },
      {8, 0});
  check_case("extremes",
             [](const Symbols& x) -> Symbols {
               const AnySymbol z = x[0];
               return {sqrt(z), log(z), z / flip(z), z / conj(z), abs(z)};
             },
             {4, 1e-300});
  check_case("near_one", [](const Symbols& x) -> Symbols { return {real(log(x[0]))}; }, {4, 0});
  check_case("special_pairs", [](const Symbols& x) -> Symbols {
    const AnySymbol a = x[0];
    const AnySymbol b = x[1];
    return {rows({a + b, a - b, a / b}), rows({a == b, a != b}), isnan(a), isinf(a), isfinite(a)};
  });
  check_case("arithmetic", [](const Symbols& x) -> Symbols {
    const AnySymbol a = x[0];
    const AnySymbol b = x[1];
    return {rows({a * b, a / b, pow(a, b), -a, square(a), reciprocal(a), x[2] * conj(a), x[2] / b + Wide(2, -1),
                  x[2] * Single(0, 1), where(x[2] > 0, x[2], b)})};
  });
  for (const char* const name : {"powers", "powers_of_zero"})
    check_case(name, [](const Symbols& x) -> Symbols { return {pow(x[0], x[1])}; }, {0, 0});
}

TEST_CASE("complex reductions, products and moves agree with NumPy") {
  check_case("reductions", [](const Symbols& x) -> Symbols {
    const AnySymbol z = x[0];
    return {sum<0>(z), mean(z), prod<0, 2>(z), variance<1>(z), stddev(z), norm<2>(z), cumsum<1>(z), all(z)};
  });
  check_case("products", [](const Symbols& x) -> Symbols {
    const AnySymbol a = x[0];
    const AnySymbol b = x[1];
    return {matmul(a, b), matmul(a, x[2]), matmul(transpose(x[2]), b), dot(a, slice(transpose(b), at(0))),
            einsum<"ij,ji">(a, b)};
  });
  check_case("solvers", [](const Symbols& x) -> Symbols { return {solve(x[0], x[1]), inverse(x[0])}; }, {},
             {.ops = OpSet().add<EigenOps>()});
  check_case("moves", [](const Symbols& x) -> Symbols {
    const AnySymbol z = x[0];
    const AnySymbol changed = update_slice(z, slice(z, range(0, 2)) * slice(z, range(2, 4)), range(1, 3));
    return {transpose(z),
            reshape<12>(flip<0>(z)),
            concat(z, z * z),
            gather(z, x[1]),
            pad<1, 1>(z),
            changed,
            scatter_add(z, x[1], slice(z, range(0, 3)))};
  });
}

TEST_CASE("first and second derivatives through complex numbers are JAX's") {
  const auto loss = [](auto z, auto w, auto x) {
    const auto y = exp(z * x) / w + sqrt(z) * conj(w) + pow(log(w), z) + transpose(tanh(sin(z)));
    const auto chosen = where(x > 0, matmul(y, w), make_complex(angle(y), imag(w)));
    return sum(abs(cumsum<0>(chosen))) + real(prod(z)) + variance(w) + norm(chosen);
  };
  const auto curvature = [&](auto z, auto w, auto x) { return sum(imag(grad(loss)(z, w, x) * w)); };
  check_case("gradients",
             [&](const Symbols& x) -> Symbols {
               const auto [by_z, by_w, by_x] = grad<0, 1, 2>(loss)(x[0], x[1], x[2]);
               return {by_z, by_w, by_x, grad(curvature)(x[0], x[1], x[2])};
             },
             {200, 10});
}

TEST_CASE("a complex branch that is not chosen adds nothing to a gradient") {
  const Scope root;
  const AnySymbol z = root.placeholder("z", "complex64", {dyn});
  const AnySymbol slope = grad([](auto x) { return sum(where(x != 0, imag(conj(log(x))), 0)); })(z);
  std::vector<AnyTensor> found;
  REQUIRE(Session(root).run({{z, Singles{Single(0), Single(2)}}}, {slope}, &found).ok());
  check_close(found[0], Singles{Single(0), Single(0, 0.5)});
}

TEST_CASE("what has no complex form is refused") {
  const Scope root;
  const AnySymbol z = root.placeholder("z", "complex64", {dyn});
  const char* const refusal = "no form for complex numbers";
  CHECK_ERROR(z < z, "less: ", refusal);
  CHECK_ERROR(floor(z), "floor: ", refusal);
  CHECK_ERROR(max(z), refusal);
  CHECK_ERROR(sort(z), refusal);
  CHECK_ERROR(softmax(z), refusal);
  CHECK_ERROR(squared_difference(z, z), refusal);
  CHECK_ERROR(cholesky(reshape<2, 2>(z)), "cholesky: ", refusal);
  CHECK_ERROR(cast<float>(z), refusal, "real(z)");
  CHECK_ERROR(z + cast<double>(real(z)), "differ in element type");
  CHECK_ERROR(cast<int>(real(z)) * Single(0, 1), "a complex number cannot");
  CHECK_ERROR(grad([](auto x) { return sum(x); })(z), "grad: the function must return");
}

TEST_CASE("a quotient keeps its finite part where the other overflows") {
  const Tensor<Single> quotient = Tensor<Single>(Single(1e21F, 1)) / Tensor<Single>(Single(1e-31F, 0));
  CHECK(quotient.item().imag() == Approx(1e31));
}

TEST_CASE("a compiled function takes complex views, numbers, tables and state") {
  static constexpr Single turns[]{{0, 1}, {0, -1}};
  constexpr auto orbit = compile([](auto c, auto shift) {
    return for_range(3, c, [&](auto /*i*/, auto z) { return z * z + c; }) * constant<turns>() + shift;
  });
  // Both sides are strided, and the result overlaps the argument.
  Eigen::MatrixXcf matrix(37, 2);
  std::vector<Single> expected;
  for (int i = 0; i < matrix.size(); ++i) {
    const Single c = matrix(i) = {static_cast<float>(i % 3 - 1), static_cast<float>(i % 5 - 2)};
    Single z = c;
    for (int step = 0; step < 3; ++step) z = z * z + c;
    expected.push_back(z * turns[i / 37] + Single(1, 2));
  }
  auto both = view(matrix);
  orbit.into(both, both, Wide(1, 2));
  CHECK(std::vector(matrix.data(), matrix.data() + matrix.size()) == expected);

  std::vector<Single> own(35, {1, 2});
  own[34] = {0, 3};
  Singles z = view(own);
  z = z * conj(z) + z;
  CHECK((z(0) == Single(6, 2) && z(34) == Single(9, 3)));
  assign(slice(z, range<31, 35, 3>()), Single(0, 7));
  CHECK((z(31) == Single(0, 7) && z(32) == z(0) && z(33) == z(0) && z(34) == z(31)));
}

TEST_CASE("complex tensors print as NumPy prints them") {
  CHECK(printed(Singles{{1, 2}, {-3, 0.5}, {0, -10}}) == "[ 1. +2.j  -3. +0.5j  0.-10.j ]");
  CHECK(printed(Singles{{NAN, 1e-5F}, {2.5, -INFINITY}}) == "[nan+1.e-05j 2.5   -infj]");
  CHECK(printed(AnyTensor(Wide(1.5, -2))) == "(1.5-2j)");
  CHECK(printed(AnyTensor(Single(0, 1e20F))) == "1e+20j");
}

TEST_CASE("complex tensors and models come back from files") {
  const Folder folder;
  CHECK(printed(arrays().at("big_endian")) == "[1.-2.j  0.+0.5j]");
  const Tensor<Wide, 2> z{{1, -2}, {0.25, 3}};
  save_npy(folder / "z.npy", z);
  CHECK(contents(folder / "z.npy").find("'<c16'") != std::string::npos);
  check_close(load_npy(folder / "z.npy"), z, {0, 0});
  save_safetensors(folder / "z", {{"double", z}, {"single", Single(3, 4)}});
  CHECK(contents(folder / "z").find("\"C64\"") != std::string::npos);
  check_close(load_safetensors(folder / "z").at("double"), z, {0, 0});

  constexpr auto turn = [](auto module, auto x) { return conj(x) * std::get<0>(module) * Wide(0, 0.5) + imag(x); };
  save(folder / "model", std::tuple{Tensor<Wide>(Wide(2))}, signature<"turn", turn, Spec<Wide, dyn>>);
  check_close(load(folder / "model").call<Tensor<Wide, dyn>>("turn", z), Tensor<Wide, 2>{{-4, 1}, {6, 0.25}}, {0, 0});
}

}  // namespace
}  // namespace weft::test::recorded
