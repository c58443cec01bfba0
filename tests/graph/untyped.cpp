// The operations as an importer calls them: on nodes of any type and rank, with settings that arrive at run time.
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "support/seeds.hpp"
#include "support/test.hpp"
#include "weft/eigen.hpp"
#include "weft/graph/verify.hpp"

namespace weft::test::untyped_calls {
namespace {

using namespace detail;
namespace u = detail::untyped;

/// Makes arguments that are often wrong. Each operand is like the one before it more often than not.
struct Draw {
  Builder& builder;
  std::mt19937_64 random;
  DType type = DType::f32;
  int rank = below(9);

  int below(int count) { return static_cast<int>(random() % static_cast<unsigned>(count)); }
  bool rarely() { return below(6) == 0; }
  int axis() { return below(2 * rank + 3) - rank - 1; }
  DType dtype() { return type = rarely() ? static_cast<DType>(below(13)) : type; }

  Value of(DType dtype, int axes) {
    Dims dims;
    for (axes = rarely() ? below(9) : axes; dims.rank < axes;) dims.push_back(rarely() ? below(5) - 1 : 2);
    return builder.parameter(rarely() ? this->dtype() : dtype, dims);
  }
  Value x() { return of(dtype(), rank); }
  Value image(int axes) { return of(dtype(), axes); }
  Value indices() { return of(DType::i32, below(3)); }
  Value integer() { return of(DType::i64, 0); }
  Value key() { return of(DType::u32, 1); }
  Argument operand() { return rarely() ? Argument(builder.constant(dtype(), 0), true) : Argument(x()); }
  Size size() {
    return rarely() ? size_of(builder.parameter(DType::i64, {})) : builder.graph.sizes.constant(below(5) - 1);
  }
  Extents shape() {
    Extents extents;
    for (const int axes = rarely() ? below(9) : rank; extents.rank < axes;)
      extents.push_back(rarely() ? size() : builder.graph.sizes.constant(2));
    return extents;
  }
  Vector<int> axes() {
    Vector<int> list;
    for (int count = rarely() ? rank : below(3); count > 0; --count) list.push(axis());
    return list;
  }
  Cut cut() {
    const auto form = static_cast<Cut::Form>(below(3));
    return {form, below(7) - 3, below(6) - 1, form == Cut::range ? below(5) - 2 : 1, rarely() ? 1 : 0};
  }
  const char* subscripts() {
    const std::vector all{"...,...", "...i,...i->...", "i...,j...", "...ij,...jk", "ii,i", "ab,cd->abcd", "a-b", "i"};
    return all[random() % all.size()];
  }
};

struct Row {
  const char* name;
  Value (*build)(Draw&);
};

#define WEFT_TEST_CALL(name, ...)                      \
  Row {                                                \
    name, [](Draw& d) -> Value { return __VA_ARGS__; } \
  }
#define WEFT_TEST_ROW(function, ...) WEFT_TEST_CALL(#function, u::function(__VA_ARGS__))
#define WEFT_TEST_REDUCTION(function) WEFT_TEST_ROW(function, d.x(), d.axes(), d.rarely())

const Row rows[]{
    WEFT_TEST_CALL("add", u::elementwise<prim::Add>({d.operand(), d.operand()})),
    WEFT_TEST_CALL("pow", u::elementwise<prim::Pow>({d.operand(), d.operand()})),
    WEFT_TEST_CALL("xdivy", u::elementwise<composite::Xdivy>({d.operand(), d.operand()})),
    WEFT_TEST_CALL("expect", u::expect(d.of(DType::boolean, 0), d.x(), "test", "it failed")),
    WEFT_TEST_ROW(where, d.of(DType::boolean, d.rank), d.operand(), d.operand()),
    WEFT_TEST_REDUCTION(sum),
    WEFT_TEST_REDUCTION(prod),
    WEFT_TEST_REDUCTION(any),
    WEFT_TEST_REDUCTION(all),
    WEFT_TEST_REDUCTION(mean),
    WEFT_TEST_REDUCTION(max),
    WEFT_TEST_REDUCTION(min),
    WEFT_TEST_REDUCTION(argmax),
    WEFT_TEST_REDUCTION(argmin),
    WEFT_TEST_REDUCTION(stddev),
    WEFT_TEST_REDUCTION(norm),
    WEFT_TEST_REDUCTION(logsumexp),
    WEFT_TEST_ROW(variance, d.x(), d.axes(), false, d.integer()),
    WEFT_TEST_ROW(softmax, d.x(), d.axes()),
    WEFT_TEST_ROW(log_softmax, d.x(), d.axes()),
    WEFT_TEST_ROW(layer_norm, {d.x(), d.operand(), d.operand()}, d.axes()),
    WEFT_TEST_ROW(rms_norm, {d.x(), d.operand()}, d.axes()),
    WEFT_TEST_ROW(sort, d.x(), d.axis()),
    WEFT_TEST_ROW(argsort, d.x(), d.axis()),
    WEFT_TEST_CALL("top_k", u::arg_top_k(d.x(), d.size(), d.axis())),
    WEFT_TEST_ROW(cumsum, d.x(), d.axis()),
    WEFT_TEST_ROW(extent, d.x(), d.axis()),
    WEFT_TEST_ROW(transpose, d.x(), d.axes()),
    WEFT_TEST_ROW(expand_dims, d.x(), d.axes()),
    WEFT_TEST_ROW(squeeze, d.x(), d.axes()),
    WEFT_TEST_ROW(flip, d.x(), d.axes()),
    WEFT_TEST_ROW(reshape, d.x(), d.rarely() ? Extents{d.size(), none} : d.shape()),
    WEFT_TEST_ROW(broadcast_to, d.x(), d.shape()),
    WEFT_TEST_ROW(slice, d.x(), {d.cut(), d.cut()}),
    WEFT_TEST_ROW(slice, d.x(), {d.cut()}, {d.integer()}),
    WEFT_TEST_ROW(update_slice, d.x(), d.operand(), {d.cut()}),
    WEFT_TEST_ROW(split, d.x(), d.axis(), d.below(4), d.below(2)),
    WEFT_TEST_ROW(split_at, d.x(), d.axis(), d.axis(), d.axis()),
    WEFT_TEST_ROW(stack, {d.operand(), d.operand()}, d.axis()),
    WEFT_TEST_ROW(concat, {d.operand(), d.operand(), d.x()}, d.axis()),
    WEFT_TEST_ROW(pad, d.x(), {d.size(), d.size()}, PadMode::constant, d.image(0)),
    WEFT_TEST_ROW(pad, d.x(), {d.size(), d.size(), d.size(), d.size()}, PadMode::reflect),
    WEFT_TEST_ROW(tile, d.x(), d.shape()),
    WEFT_TEST_ROW(roll, d.x(), d.integer(), d.axis()),
    WEFT_TEST_ROW(gather, d.x(), d.indices(), d.axis()),
    WEFT_TEST_ROW(scatter_add, d.x(), d.indices(), d.operand(), d.axis()),
    WEFT_TEST_ROW(take_along_axis, d.x(), d.of(DType::u8, d.rank), d.axis()),
    WEFT_TEST_ROW(segment_sum, d.x(), d.indices(), d.size()),
    WEFT_TEST_ROW(segment_mean, d.x(), d.indices(), d.size()),
    WEFT_TEST_ROW(segment_max, d.x(), d.indices(), d.size()),
    WEFT_TEST_ROW(zeros, d.builder, d.dtype(), d.shape()),
    WEFT_TEST_ROW(full, d.operand(), d.dtype(), d.shape()),
    WEFT_TEST_ROW(full_like, d.x(), d.operand(), d.dtype()),
    WEFT_TEST_ROW(arange, d.builder, {d.integer(), d.image(0)}, d.dtype()),
    WEFT_TEST_ROW(linspace, d.image(0), d.integer(), d.size(), d.dtype()),
    WEFT_TEST_ROW(eye, d.builder, d.dtype(), d.size(), d.size()),
    WEFT_TEST_ROW(one_hot, d.indices(), d.size(), d.dtype()),
    WEFT_TEST_ROW(matmul, d.x(), d.x()),
    WEFT_TEST_ROW(einsum, d.builder, d.subscripts(), {d.x(), d.operand()}),
    WEFT_TEST_ROW(conv1d, d.image(3), d.image(3), {.strides = d.below(3), .padding = Padding::same}),
    WEFT_TEST_ROW(conv2d, d.image(4), d.image(4), {.dilation = {1, d.below(3)}}),
    WEFT_TEST_ROW(max_pool2d, d.image(4), {.size = d.below(4)}),
    WEFT_TEST_ROW(avg_pool1d, d.image(3), {.size = d.below(4), .padding = Padding::same}),
    WEFT_TEST_CALL("rng::key", u::random_key(d.integer())),
    WEFT_TEST_CALL("rng::fold_in", u::random_fold_in(d.key(), d.integer())),
    WEFT_TEST_CALL("rng::bits", u::random_bits(d.key(), d.rarely() ? d.dtype() : DType::u8, d.shape())),
    WEFT_TEST_CALL("rng::uniform", u::random_uniform(d.key(), d.dtype(), d.shape())),
    WEFT_TEST_CALL("rng::normal", u::random_normal(d.key(), d.dtype(), d.shape())),
    WEFT_TEST_CALL("rng::bernoulli", u::random_bernoulli(d.key(), d.operand(), d.shape())),
    WEFT_TEST_CALL("rng::integers", u::random_integers(d.key(), d.integer(), d.integer(), DType::i8, d.shape())),
    WEFT_TEST_CALL("rng::permutation", u::random_permutation(d.key(), d.size())),
    WEFT_TEST_ROW(compress, d.of(DType::boolean, 1), d.x(), d.axis()),
    WEFT_TEST_ROW(nonzero, d.x(), d.rank, 0),
    WEFT_TEST_ROW(repeat, d.x(), d.rarely() ? d.integer() : d.of(DType::i32, 1), d.axis()),
    WEFT_TEST_ROW(searchsorted, d.image(1), d.operand(), d.rarely()),
    WEFT_TEST_ROW(interp, d.operand(), d.image(1), d.image(1)),
    WEFT_TEST_ROW(quantile, d.x(), {d.axis()}, d.rarely(), d.image(d.below(2))),
    WEFT_TEST_ROW(nanargmax, d.x(), {d.axis()}, d.rarely()),
    WEFT_TEST_ROW(nanstd, d.x(), {d.axis()}, d.rarely()),
    WEFT_TEST_ROW(cumprod, d.x(), d.axis()),
    WEFT_TEST_ROW(bincount, d.of(DType::i32, 1), d.image(1), d.integer()),
    WEFT_TEST_ROW(histogram, d.x(), d.image(1), d.x()),
    WEFT_TEST_ROW(diff, d.x(), d.axis(), d.below(3)),
    WEFT_TEST_ROW(tril, d.x(), d.integer()),
    WEFT_TEST_ROW(solve, d.x(), d.x()),
    WEFT_TEST_ROW(inverse, d.x()),
    WEFT_TEST_ROW(det, d.x()),
    WEFT_TEST_ROW(cholesky, d.x()),
    WEFT_TEST_ROW(cholesky_solve, d.x(), d.x()),
    WEFT_TEST_ROW(solve_triangular, d.x(), d.x(), {.trans = d.rarely(), .unit_diagonal = d.rarely()}),
    WEFT_TEST_ROW(slogdet, d.x()),
    WEFT_TEST_ROW(qr, d.x(), d.below(2)),
    WEFT_TEST_ROW(eigh, d.x(), d.below(2)),
    WEFT_TEST_ROW(svd, d.x(), d.below(3)),
    WEFT_TEST_ROW(lstsq, d.x(), d.x()),
};

#undef WEFT_TEST_REDUCTION
#undef WEFT_TEST_ROW
#undef WEFT_TEST_CALL

/// The error, if there is one.
std::string try_call(const Row& row, Builder& builder, std::uint64_t seed) {
  Draw draw{builder, std::mt19937_64(seed)};
  try {
    builder.output(row.build(draw));
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

TEST_CASE("an untyped operation makes a sound graph, or an error in its name that its types would have given too") {
  for (const Row& row : rows) {
    int refused = 0;
    const auto count = static_cast<int>(seed_count(300));
    for (int seed = 0; seed < count; ++seed) {
      Builder builder;
      const std::string error = try_call(row, builder, static_cast<std::uint64_t>(seed));
      INFO(row.name << " with seed " << seed << ": " << error);
      if (error.empty())
        CHECK_NOTHROW(verify(builder.graph));
      else
        CHECK(error.starts_with(row.name + std::string(": ")));
      refused += error.empty() ? 0 : 1;

      Builder scratch;
      scratch.checking = Checking::inferring;
      CHECK(try_call(row, scratch, static_cast<std::uint64_t>(seed)).empty());
      CHECK((scratch.fault.mistake == &no_mistake) == error.empty());
    }
    INFO(row.name);
    CHECK((refused > 0 && refused < count));
  }
}

TEST_CASE("an untyped operation's error shows what it was given") {
  Builder builder;
  const Value x = builder.parameter(DType::f32, {dyn, 3});
  const Value ids = builder.parameter(DType::i32, {4});
  const Size four = builder.graph.sizes.constant(4);
  CHECK_ERROR(u::matmul(x, builder.parameter(DType::f32, {4})), "matmul: shapes (dyn, 3) and (4) differ");
  CHECK_ERROR(u::elementwise<prim::Add>({x, ids}), "add: ", "element type", "float32 (dyn, 3), int32 (4)");
  CHECK_ERROR(u::sum(x, {0, 2}, false), "sum: the axis is out of range", "float32 (dyn, 3), and axis 2");
  CHECK_ERROR(u::reshape(x, {four, four}), "reshape: shape (dyn, 3) cannot become (4, 4)");
  CHECK_ERROR(u::zeros(builder, DType::f32, {builder.graph.sizes.constant(-1)}), "zeros: shape (-1) has a negative");
  CHECK_ERROR(u::concat({x, cast(ids, DType::f32)}, 0), "concat: ", "only along its axis. It was given");
  CHECK_ERROR(u::stack({}, 0), "stack: the list is empty");
}

}  // namespace
}  // namespace weft::test::untyped_calls
