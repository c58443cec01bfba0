// `Sparse`, against the dense tensors that it stands for.
#include <array>
#include <span>
#include <tuple>

#include "support/test.hpp"
#include "weft/data.hpp"
#include "weft/types.hpp"

namespace {

using weft::dyn, weft::Index, weft::Tensor, weft::test::printed, weft::types::Sparse;

template <Index Rank>
using Coordinates = Sparse<Tensor<float, dyn>, Tensor<Index, dyn, Rank>, Tensor<Index, Rank>>;
using Floats = Tensor<float, dyn>;
using Matrix = Tensor<float, dyn, dyn>;

/// [[0, 5], [0, 0], [7, 3]], out of order and with one place twice.
Coordinates<2> sparse_sample() { return {{7, 4, 3, 1}, {{2, 0}, {0, 1}, {2, 1}, {0, 1}}, {3, 2}}; }

}  // namespace

TEST_CASE("sparse values convert to and from dense ones") {
  const Matrix dense = sparse_sample().to_dense();
  CHECK(identical(dense, Matrix{{0, 5}, {0, 0}, {7, 3}}));
  CHECK(printed(weft::types::sparse_from_dense(dense)) ==
        "Sparse(shape=(3, 2), [(0, 1): 5.0, (2, 0): 7.0, (2, 1): 3.0])");
  for (const Matrix& blank : {Matrix::zeros(2, 3), Matrix::zeros(2, 0)})
    CHECK(identical(weft::types::sparse_from_dense(blank).to_dense(), blank));

  const Tensor<int, 2, 2, 3> cube{{{0, 1, 0}, {0, 0, 2}}, {{3, 0, 0}, {0, 4, 0}}};
  CHECK(identical(weft::compile([](auto x) { return weft::types::sparse_from_dense(x).to_dense(); })(cube), cube));
}

TEST_CASE("a sparse matrix multiplies dense operands, also under grad") {
  const Matrix w{{1, 2}, {10, 20}};
  CHECK(identical(matmul(sparse_sample(), w), Matrix{{50, 100}, {0, 0}, {37, 74}}));
  CHECK(identical(matmul(Floats{1, 10, 100}, sparse_sample()), Floats{700, 305}));
  // Each product is too large for half.
  using Halves = Tensor<weft::half, 2>;
  const Sparse large{Halves{300.0F, -299.0F}, Tensor<Index, 2, 2>{{0, 0}, {0, 1}}, Tensor<Index, 2>{1, 2}};
  CHECK(static_cast<float>(matmul(large, Halves::full(300.0F))(0)) == 300);
  CHECK_ERROR(matmul(sparse_sample(), Matrix::zeros(3, 2)), "matmul: the sparse and the dense operand differ");

  const auto [by_sparse, by_dense] =
      weft::grad<0, 1>([](auto s, auto x) { return sum(matmul(s, x)); })(sparse_sample(), w);
  CHECK(identical(by_sparse.values, Floats{3, 30, 30, 30}));
  CHECK(identical(by_dense, Matrix{{7, 7}, {8, 8}}));
}

TEST_CASE("a batch of sparse values is one with an axis more") {
  const std::array elements{Coordinates<1>{{5}, {{1}}, {2}}, Coordinates<1>{{}, {}, {1}},
                            Coordinates<1>{{7, 3}, {{0}, {3}}, {4}}};
  const auto batch = weft::BatchEncoder<Coordinates<1>>::batch(std::span<const Coordinates<1>>(elements));
  CHECK(identical(batch, Coordinates<2>{{5, 7, 3}, {{0, 1}, {2, 0}, {2, 3}}, {3, 4}}));
  CHECK(weft::batch_shape(batch) == std::array<Index, 1>{3});
  CHECK(identical(*weft::data::from_tensor_slices(batch).skip(2).begin(), elements[2]));
  CHECK(identical(*weft::data::from_tensor_slices(batch).batch(3).begin(), batch));
  CHECK(identical(weft::map_fn([](auto row) { return sum(row.values); }, sparse_sample()), Floats{5, 0, 10}));
}

TEST_CASE("malformed sparse values are errors") {
  using S = Coordinates<2>;
  CHECK_ERROR((S{{1, 2}, {{0, 0}}, {2, 2}}.to_dense()),
              "Sparse: the indices have shape (1, 2), but there are 2 values");
  CHECK_ERROR((S{{1}, {{0, 2}}, {2, 2}}.to_dense()), "Sparse: entry 0 is at (0, 2), outside the dense shape (2, 2)");
  CHECK_ERROR((S{{1}, {{-1, 0}}, {2, 2}}.to_dense()), "Sparse: entry 0 is at (-1, 0)");
  CHECK_ERROR((S{{}, {}, {2, -1}}.to_dense()), "Sparse: the dense shape (2, -1) has a negative extent");

  constexpr auto built_inside =
      weft::compile([](auto v, auto at, auto shape) { return Sparse{v, at, shape}.to_dense(); });
  const S wrong{{1}, {{0, 2}}, {2, 2}};
  CHECK_ERROR(built_inside(wrong.values, wrong.indices, wrong.dense_shape), "Sparse: an index lies outside");
}
