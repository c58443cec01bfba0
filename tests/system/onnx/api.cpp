// Uses the models that graphs.py has left in the working folder.
#include <cmath>
#include <string>
#include <vector>
#include <weft/onnx.hpp>
#include <weft/threads.hpp>

#include "support/allocations.hpp"
#include "support/test.hpp"

namespace {

using weft::dyn, weft::Tensor, weft::test::error_mismatch;
using Matrix = Tensor<float, dyn, dyn>;

constexpr const char* dense = "dense_1/model.onnx";  // tanh(x w' + b) head

Matrix rows() { return weft::load_safetensors("dense_1/inputs.safetensors").at("x").as<float, dyn, dyn>(); }

double largest_gap(const weft::AnyTensor& a, const weft::AnyTensor& b) {
  REQUIRE(a.size() == b.size());
  double gap = 0;
  for (weft::Index i = 0; i < a.size(); ++i)
    gap = std::max<double>(gap,
                           std::abs(static_cast<const float*>(a.data())[i] - static_cast<const float*>(b.data())[i]));
  return gap;
}

}  // namespace

TEST_CASE("an imported model is listed, and a warm call allocates nothing") {
  const weft::Model model = weft::load_onnx(dense);
  CHECK(weft::test::printed(model) ==
        "signature main(x=float32[dyn, 32]) -> float32[dyn, 2]\n  input x: float32[dyn, 32]\n"
        "  output y: float32[dyn, 2]\n");
  const Matrix x = rows();
  Matrix y;
  const auto call = [&] { model.call_into("main", y, x); };
  call();
  CHECK(weft::test::allocations_in(call).count == 0);
  CHECK(largest_gap(y, weft::load_safetensors("dense_1/outputs.safetensors").at("y")) == 0);
  weft::ThreadPool pool(2);
  CHECK(largest_gap(y, weft::load_onnx(dense, {.pool = pool}).call("main", x)) == 0);
}

TEST_CASE("the gradient of an imported graph is that of the same layers in weft") {
  const weft::OnnxGraph graph(dense);
  const std::vector<std::string> names = graph.weight_names();
  REQUIRE(names == std::vector<std::string>{"w", "b", "head"});
  const weft::Scope root;
  const auto x = root.placeholder<float, dyn, dyn>("x");
  const auto weights = root.variable(graph.flatten(names));
  const auto imported = [&](auto all) {
    return sum(square(graph({{"x", x}}, graph.unflatten(names, all))[0].template as<float, dyn, dyn>()));
  };
  const auto by_hand = [&](auto all) {
    const weft::OnnxGraph::Named parts = graph.unflatten(names, all);
    return sum(square(matmul(tanh(matmul(x, transpose(parts[0].second)) + parts[1].second), parts[2].second)));
  };
  const auto head_only = [&](auto head) { return sum(square(graph({{"x", x}, {"head", head}})[0])); };
  const auto head = root.constant(graph.weight("head").as<float, dyn, dyn>());
  const std::vector<weft::AnySymbol> slopes{weft::grad(imported)(weights), weft::grad(by_hand)(weights),
                                            weft::grad(head_only)(head)};
  weft::Session session(root);
  std::vector<weft::AnyTensor> out;
  const weft::Status status = session.run({{x, rows()}}, {slopes[0], slopes[1], slopes[2]}, &out);
  REQUIRE(weft::test::printed(status) == weft::test::printed(weft::Status()));
  const auto* const last = static_cast<const float*>(out[1].data()) + out[1].size() - out[2].size();
  CHECK(std::abs(*last) > 0.1);
  CHECK(largest_gap(out[0], out[1]) < 1e-3);
  CHECK(largest_gap(out[2], weft::View<const float, dyn>(last, {out[2].size()})) < 1e-3);
  CHECK(!session.run({{x, Matrix::zeros(3, 31)}}, {slopes[0]}, &out).ok());
}

TEST_CASE("a loop of an imported graph may depend on a computed symbol") {
  const weft::OnnxGraph graph("loop_1/model.onnx");
  const weft::Scope root;
  const auto x = root.placeholder<float, dyn>("x");
  const auto most = root.placeholder<weft::Index, dyn>("most");
  const std::vector<weft::AnySymbol> results = graph({{"x", x}, {"most", sum(most)}});
  std::vector<weft::AnyTensor> out;
  const weft::AnyTensor given = weft::load_safetensors("loop_1/inputs.safetensors").at("x");
  REQUIRE(weft::Session(root).run({{x, given}, {most, Tensor<weft::Index, 2>{1, 3}}}, {results[1]}, &out).ok());
  CHECK(largest_gap(out[0], weft::load_safetensors("loop_1/outputs.safetensors").at("all")) == 0);

  const auto lacking = [&] { return graph({{"x", x}}); };
  const auto mistyped = [&] { return graph({{"x", x}, {"most", x}}); };
  const auto misnamed = [&] { return graph({{"x", x}, {"most", sum(most)}, {"z", x}}); };
  CHECK(error_mismatch(lacking, {"the input 'most' must be given"}).empty());
  CHECK(error_mismatch(mistyped, {"'most' is int64[], not float32[dyn]"}).empty());
  CHECK(error_mismatch(misnamed, {"no input or weight 'z'"}).empty());
}
