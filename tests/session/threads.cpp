// Many threads on one session or loaded model, and one run on many threads.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <tuple>
#include <vector>

#include "io/scratch.hpp"
#include "session/support.hpp"
#include "weft/io.hpp"

namespace weft::test {
namespace {

/// A new thread for each task.
struct CountingPool {
  int threads = 1;
  std::atomic<int> calls = 0;

  [[nodiscard]] int size() const { return threads; }
  void parallel_for(Index count, const auto& task) {
    ++calls;
    std::vector<std::jthread> running;
    for (Index number = count - 1; number >= 0; --number) running.emplace_back([&task, number] { task(number); });
  }
};

TEST_CASE("eight threads share a session") {
  const Scope root;
  const auto a = root.placeholder<int, dyn>("a");
  const auto count = root.variable(0, "count");
  const Operation bump = count.assign_add(1);
  const std::vector<Symbol<int, dyn>> sums{a + 0, a + 1, a + 2};
  Session session(root, {.timeout = std::chrono::hours(1), .cached_plans = 2});
  std::atomic<int> wrong = 0;
  const auto work = [&](int thread) {
    std::vector<AnyTensor> out;
    for (int iteration = 0; iteration < 100; ++iteration) {
      const int value = thread * 1000 + iteration;
      const int added = iteration % 3;
      const auto expect = [&](const Status& status, int wanted) {
        if (!status.ok() || out.at(0).view<int, 1>()(0) != wanted) ++wrong;
      };
      expect(session.run({{a, Ints{value}}}, {sums.at(static_cast<std::size_t>(added))}, {bump}, &out), value + added);
      CallableHandle handle = -1;
      if (!session.make_callable({.feeds = {"a"}, .fetches = {sums[2], "count"}}, &handle).ok()) ++wrong;
      expect(session.run_callable(handle, {Ints{value}}, &out), value + 2);
      if (!session.release_callable(handle).ok()) ++wrong;
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int thread = 0; thread < 8; ++thread) threads.emplace_back(work, thread);
  }
  CHECK(wrong == 0);
  CHECK(fetch(session, {}, {count}) == Results{{800}});
}

TEST_CASE("a pool shares large kernels, and changes no bit") {
  const Scope root;
  const auto x = root.placeholder<float, dyn, dyn>("x");
  const auto w = root.placeholder<float, dyn, dyn>("w");
  const auto flat = exp(reshape<dyn>(x) / 7);
  const std::vector<Output> fetches{softmax<-1>(x / 3), softmax<0>(x / 5),      sum(tanh(x)),
                                    flat / sum(flat),   tanh(matmul(x / 9, w)), argmax<1>(x)};
  const std::vector<AnyTensor> inputs{small_numbers<float>(1, 1001, 701), small_numbers<float>(2, 701, 40)};
  Session session(root);
  CallableHandle handle = -1;
  REQUIRE(session.make_callable({.feeds = {x, w}, .fetches = fetches}, &handle).ok());
  std::vector<AnyTensor> alone;
  REQUIRE(session.run_callable(handle, inputs, &alone).ok());
  for (const int threads : {2, 3, 7}) {
    CountingPool pool{threads};
    std::vector<AnyTensor> shared;
    const std::vector<Feed> feeds{{x, inputs[0]}, {w, inputs[1]}};
    const Status status = threads == 2   ? session.run_callable(handle, inputs, &shared, nullptr, pool)
                          : threads == 3 ? session.run({}, feeds, fetches, {}, &shared, nullptr, pool)
                                         : Session(root, {.pool = pool}).run(feeds, fetches, &shared);
    REQUIRE(status.ok());
    CHECK(pool.calls >= 4);
    CHECK((numbers(shared) == numbers(alone)));
  }
}

constexpr auto each = [](auto scale, auto x) { return tanh(x) * scale; };
constexpr auto total = [](auto /*scale*/, auto x) { return sum(exp(x / 7)); };
constexpr auto columns = [](auto /*scale*/, auto x) { return sum<0>(exp(x / 7)); };
constexpr auto product = [](auto /*scale*/, auto x) { return matmul(x / 9, transpose(slice(x, upto<2>()))); };
constexpr auto bump = [](auto scale) { scale.assign_add(1); };

Model loaded(const LoadOptions& options) {
  using Matrix = Spec<float, dyn, dyn>;
  const Folder folder;
  save(folder / "model", Variable<float>(Tensor<float>(1)), signature<"each", each, Matrix>,
       signature<"total", total, Matrix>, signature<"columns", columns, Matrix>, signature<"product", product, Matrix>,
       signature<"bump", bump>);
  return load(folder / "model", options);
}

TEST_CASE("a loaded model shares each kind of large kernel, and no small one") {
  const auto large = small_numbers<float>(1, 1501, 1001);
  const Model alone = loaded({});
  for (const int threads : {2, 7}) {
    CountingPool pool{threads};
    const Model shared = loaded({.pool = pool});
    for (const char* const name : {"each", "total", "columns", "product"}) {
      INFO(name);
      pool.calls = 0;
      shared.call(name, small_numbers<float>(1, 20, 30));
      CHECK(pool.calls == 0);
      const AnyTensor ours = shared.call(name, large);
      const AnyTensor theirs = alone.call(name, large);
      CHECK(pool.calls > 0);
      CHECK(detail::ref_to(ours).bytes().compare(detail::ref_to(theirs).bytes()) == 0);
    }
  }
}

TEST_CASE("eight threads share a loaded model, and readers do not keep an assignment out") {
  const Model model = loaded({.timeout = std::chrono::milliseconds::max()});
  const Tensor<float, dyn, dyn> saturated = Tensor<float, dyn, dyn>::zeros(4, 100) + 50;
  std::atomic<int> wrong = 0;
  const auto read_until_done = [&] {
    Tensor<float, dyn, dyn> y;
    for (float seen = 1; seen < 40.5F; seen = y(0, 0)) {
      model.call_into("each", y, saturated);
      if (y(0, 0) < seen || y(3, 99) != y(0, 0)) ++wrong;
    }
  };
  const auto assign = [&] {
    for (int iteration = 0; iteration < 20; ++iteration) model.call("bump");
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int thread = 0; thread < 6; ++thread) threads.emplace_back(read_until_done);
    for (int thread = 0; thread < 2; ++thread) threads.emplace_back(assign);
  }
  CHECK(wrong == 0);
  CHECK(printed(model.variable("module")) == "41.0");
}

}  // namespace
}  // namespace weft::test
