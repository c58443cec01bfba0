// Compiled functions on several threads.
#include <atomic>
#include <functional>
#include <random>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "support/allocations.hpp"
#include "support/test.hpp"
#include "weft/threads.hpp"

using namespace weft;

namespace {

using Matrix = Tensor<float, dyn, dyn>;

/// Numbers whose sum depends on the order of its terms.
Matrix noise(Index rows, Index columns) {
  Matrix x = Matrix::zeros(rows, columns);
  std::minstd_rand random(static_cast<unsigned>(rows));
  for (float& element : x) element = std::normal_distribution<float>()(random);
  return x;
}

/// Runs its tasks last to first on the calling thread, and counts them.
struct Backwards {
  int threads;
  Index tasks = 0;

  [[nodiscard]] int size() const { return threads; }
  void parallel_for(Index count, const auto& f) {
    tasks += count;
    while (count-- > 0) f(count);
  }
};

template <class F, class... X>
void check_same_bits(F f, const X&... x) {
  const auto alone = f(x...);
  for (const int threads : {1, 2, 3, 7, 100}) {
    Backwards pool{threads};
    CHECK(identical(f.on(pool)(x...), alone));
    CHECK(pool.tasks > 0);
  }
  CHECK(identical(f.on(ThreadPool(3))(x...), alone));
}

}  // namespace

TEST_CASE("the number of threads never changes a result") {
  const Matrix x = noise(701, 1203);
  check_same_bits(compile([](auto m) { return std::tuple{m / sum(m), sum<0>(m), argmax(m)}; }), x);
  check_same_bits(compile([](auto m) { return softmax<-1>(m); }), x);
  check_same_bits(compile([](auto m, auto row) { return exp(m - row); }), noise(70'001, 7),
                  Tensor(sum<0>(noise(2, 7))));
  check_same_bits(compile([](auto m) { return softmax<0>(reshape<dyn>(m)); }), x);
}

TEST_CASE("threads share the rows of a product, within panels and across batches") {
  const Matrix w = noise(130, 170);
  check_same_bits(compile([](auto a, auto b) { return tanh(matmul(a, b)); }), noise(203, 130), w);
  check_same_bits(compile([](auto a, auto b) { return sum(matmul(reshape<dyn, 29, 130>(a), b)); }), noise(203, 130), w);
  check_same_bits(compile([](auto a) { return matmul(a, transpose<0, 2, 1>(a)); }),
                  reshape<dyn, 100, 64>(noise(700, 64)));
  check_same_bits(compile([](auto a, auto b) { return matmul(a, b); }), noise(203, 130), w);
  check_same_bits(compile([](auto a) { return matmul(slice(a, at<0>()), a) + matmul(a, slice(a, at<1>())); }),
                  noise(2050, 2050));
}

TEST_CASE("threads share the columns of a product with few rows") {
  constexpr auto products = compile([](auto a, auto b, auto transposed) {
    const auto scores = matmul(a + 1, b);
    return std::tuple{matmul(a, b), scores - max<1>(scores, keepdims), sum(matmul(a, transpose(transposed)))};
  });
  const Matrix b = noise(1500, 2703);
  const Matrix transposed = transpose(b);
  for (const Index rows : {1, 13}) check_same_bits(products, noise(rows, 1500), b, transposed);
  // By rows, this would be one phase of two tasks. What follows a single row stays on the caller's thread.
  constexpr auto product = compile([](auto a, auto w) { return matmul(a, w); });
  for (const auto& [rows, tasks] : {std::pair{13, 4}, {1, 2}}) {
    Backwards pool{2};
    static_cast<void>(product.on(pool)(noise(rows, 1500), b));
    CHECK(pool.tasks == tasks);
  }
}

TEST_CASE("a pool may make other calls on the caller's thread while it waits") {
  struct Busy {
    static void parallel_for(Index count, const std::function<void(Index)>& f) {
      for (Index task = 0; task < count; ++task) {
        f(task);
        static_cast<void>(eval(softmax<-1>(Matrix::zeros(2, 500'000))));
      }
    }
  } pool;
  constexpr auto f = compile([](auto m) { return m / sum(m); });
  const Matrix x = noise(701, 1203);
  CHECK(identical(f.on(pool)(x), f(x)));
}

TEST_CASE("small work stays on the caller's thread") {
  Backwards pool{4};
  CHECK(compile([](auto m) { return sum(m); }).on(pool)(Matrix::full(1, 30, 30)).item() == 900);
  CHECK(pool.tasks == 0);
}

TEST_CASE("an error on one thread reaches the caller, and a warm pool allocates nothing") {
  constexpr auto rows = compile([](auto m, auto indices) { return gather<0>(m, indices); });
  const Matrix x = noise(10, 2000);
  auto indices = Tensor<int, dyn>::zeros(1000);
  ThreadPool pool(2);
  Matrix y = rows.on(pool)(x, indices);
  CHECK(test::allocations_in([&] { rows.on(pool).into(y, x, indices); }).count == 0);
  indices(999) = 10;
  CHECK_ERROR(rows.on(pool)(x, indices), "index 10");
}

TEST_CASE("parallel_for runs each task once, may nest, and passes on an exception") {
  CHECK_ERROR(ThreadPool(0), "at least 1");
  for (const int threads : {1, 4}) {
    ThreadPool pool(threads);
    std::atomic<Index> total = 0;
    pool.parallel_for(10, [&](Index i) { pool.parallel_for(10, [&](Index j) { total += (10 * i) + j; }); });
    CHECK(total == 99 * 100 / 2);
    CHECK_THROWS_AS(pool.parallel_for(5, [](Index) { throw std::range_error("no"); }), std::range_error);
  }
}
