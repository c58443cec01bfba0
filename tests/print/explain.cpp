// The text of a plan, which also pins what gets fused.
#include "weft/print/explain.hpp"

#include <string>

#include "support/test.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/primitives/exponential.hpp"
#include "weft/plan/pipeline.hpp"
#include "weft/unrolled/emitter.hpp"

namespace weft::detail {
namespace {

std::string explained(const Builder& builder, const Target& target = {}) {
  const Plan plan = make_plan(simplify(builder.graph), target);
  Vector<Program> programs;
  for (int kernel = 0; kernel < plan.kernels.size(); ++kernel) programs.push(emit(plan, kernel));
  return "\n" + explain(plan, programs);
}

TEST_CASE("softmax is one kernel that sweeps each row three times") {
  Builder b;
  const Value x = b.parameter(DType::f32, {dyn, dyn});
  const Value top = reduce(x, 0b10, op_info<prim::Maximum, 2>, lowest(DType::f32));
  const Value weights = call<prim::Exp>(x - insert_axes(top, 0b10, x.shape()));
  b.output(weights / insert_axes(reduce_sum(weights, 0b10), 0b10, x.shape()));
  CHECK(explained(b) == R"(
1 kernel, no scratch buffers
kernel 1:
  reads argument 0 float32[n0, n1]
  writes output 0 float32[n0, n1]
  for i1 < n0:
    for i2 < n1 in 8 SIMD lanes: reduce by maximum
    for i2 < n1 in 8 SIMD lanes: subtract, exp, spill row 0 in cache, reduce by add
    for i2 < n1 in 8 SIMD lanes: reuse row 0, divide, store
  or, if n1 < 65 and 7 < n0, with i1 in SIMD lanes
)");
}

TEST_CASE("short rows of a strided view get lanes across them, wherever a register has more than two") {
  for (const Target& target : {Target{16, 16}, Target{32, 16}, Target{64, 32}})
    for (const DType dtype : {DType::f32, DType::f64}) {
      if (target.register_bytes / bytes_of(dtype) == 2) continue;
      Builder b;
      const Value x = b.parameter(dtype, {dyn, dyn}, true);
      b.output(x * x + insert_axes(b.parameter(dtype, {dyn}), 0b01, x.shape()));
      const std::string text = explained(b, target);
      INFO(target.register_bytes << text);
      CHECK(text.find("or, if n1 < ") != std::string::npos);
    }
}

TEST_CASE("a value and its sum take one sweep") {
  Builder b;
  const Value y = call<prim::Exp>(b.parameter(DType::f32, {dyn}));
  const Value total = reduce_sum(y, 1);
  b.output(y);
  b.output(total);
  CHECK(explained(b) == R"(
1 kernel, no scratch buffers
kernel 1:
  reads argument 0 float32[n0]
  writes output 0 float32[n0], output 1 float32[]
  for i1 < n0 in 8 SIMD lanes: exp, reduce by add, store
  store
)");
}

TEST_CASE("a loop's steps and scratch memory show") {
  Builder b;
  const Value x = b.parameter(DType::f32, {dyn, dyn});
  LoopBuilder loop(b, b.graph.sizes.constant(3));
  const Value state = loop.carry(x);
  loop.next(state, dot(state, expect_shape(x, {x.shape()[1], x.shape()[1]}, "matmul")) + 1);
  loop.close();
  b.output(loop.result(state));
  CHECK(explained(b) == R"(
1 kernel, 2 scratch buffers
check n0 == n1 for matmul
copy argument 0 to scratch 0 float32[n0, n0]
repeat 3:
  kernel 1:
    reads scratch 0 float32[n0, n0], argument 0 float32[n0, n0]
    writes scratch 1 float32[n0, n0]
    for i1 < n0:
      matrix product, 144 rows at a time
      for i2 < n0 in 8 SIMD lanes: add, store
  swap scratch 1 and scratch 0
copy scratch 0 to output 0 float32[n0, n0]
)");
}

}  // namespace
}  // namespace weft::detail
