// Datasets of plain tensors: order, passes, memory, threads and bad input.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "support/allocations.hpp"
#include "support/test.hpp"
#include "weft/data.hpp"

namespace {

using weft::dyn, weft::Index, weft::Spec, weft::Tensor;
using weft::data::drop_remainder, weft::data::from_generator, weft::data::from_tensor_slices, weft::data::zip;
using Int = Tensor<int>;
using Ints = weft::data::Dataset<Int>;
using List = std::vector<int>;

static_assert(std::ranges::input_range<const Ints> && std::ranges::view<Ints> && std::ranges::borrowed_range<Ints>);

constexpr weft::rng::Key key = weft::rng::key(7);

List upto(int count) {
  List values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), 0);
  return values;
}

// The stages treat data in memory and streams differently, so most tests run on both.
Ints sliced(int count) {
  const List values = upto(count);
  return from_tensor_slices(Tensor<int, dyn>(weft::view(values)));
}
Ints streamed(int count) {
  return from_generator([count, i = 0]() mutable { return i < count ? std::optional(i++) : std::nullopt; },
                        Spec<int>{});
}

List items(const Ints& dataset) {
  List values;
  for (const Int& element : dataset) values.push_back(element.item());
  return values;
}
List sorted(List values) {
  std::ranges::sort(values);
  return values;
}
std::vector<List> batches(const auto& dataset) {
  std::vector<List> all;
  for (const auto& batch : dataset) all.emplace_back(batch.begin(), batch.end());
  return all;
}

bool is_odd(const Int& x) { return x.item() % 2 == 1; }
bool never(const Int& /*x*/) { return false; }

}  // namespace

TEST_CASE("each stage gives the elements that it should, on each pass") {
  const auto source = GENERATE(&sliced, &streamed);
  const Ints five = source(5);
  const std::vector<std::pair<Ints, List>> cases{
      {five, {0, 1, 2, 3, 4}},
      {five.take(2), {0, 1}},
      {five.take(0), {}},
      {five.take(9), {0, 1, 2, 3, 4}},
      {five.skip(3), {3, 4}},
      {five.skip(INT64_MAX), {}},
      {five.skip(1).take(3).skip(1), {2, 3}},
      {five.filter(is_odd).repeat(2), {1, 3, 1, 3}},
      {five.repeat(0), {}},
      {five.repeat().skip(4).take(3), {4, 0, 1}},
      {five.filter(never).repeat(), {}},
      {five.batch(2).unbatch(), {0, 1, 2, 3, 4}},
      {five.batch(2, drop_remainder).unbatch(), {0, 1, 2, 3}},
      {five.batch(2).skip(1).unbatch(), {2, 3, 4}},
      {five.skip(1).batch(2).unbatch(), {1, 2, 3, 4}},
      {five.map([total = 0](const Int& x) mutable { return total += x.item(); }).skip(2), {3, 6, 10}},
      {five.prefetch(2).prefetch(1), {0, 1, 2, 3, 4}},
      {five.shuffle(key, {.buffer = 1}), {0, 1, 2, 3, 4}},
      {source(0).shuffle(key).batch(3).unbatch().prefetch(1), {}},
  };
  for (const auto& [dataset, expected] : cases) {
    CHECK(items(dataset) == expected);
    CHECK(items(dataset) == expected);
  }

  CHECK(batches(five.batch(2)) == std::vector<List>{{0, 1}, {2, 3}, {4}});
  CHECK(batches(five.batch<3>()) == std::vector<List>{{0, 1, 2}, {3, 4}});
  const auto nested = zip(zip(five, five.skip(1)), five.skip(2)).skip(1).batch(9);
  using Pair = Tensor<int, 2>;
  CHECK(weft::identical(*nested.begin(), std::tuple{std::tuple{Pair{1, 2}, Pair{2, 3}}, Pair{3, 4}}));
  CHECK(batches(five.batch(INT64_MAX)) == std::vector<List>{upto(5)});
  CHECK(items(zip(five.skip(2), sliced(9)).map([](Int a, Int b) { return (10 * a.item()) + b.item(); })) ==
        List{20, 31, 42});
}

TEST_CASE("map and filter take compiled functions, and evaluate what is lazy") {
  const auto pairs = zip(sliced(4), sliced(9).skip(5));
  constexpr auto product = [](auto a, auto b) { return a * b; };
  CHECK(items(pairs.map(product)) == List{0, 6, 14, 24});
  CHECK(items(pairs.map(weft::compile(product))) == List{0, 6, 14, 24});
  CHECK(items(pairs.map(weft::compile<product, Spec<int>, Spec<int>>())) == List{0, 6, 14, 24});
  CHECK(items(pairs.map(weft::compile([](auto pair) { return std::get<1>(pair); }))) == List{5, 6, 7, 8});
  const auto labelled = sliced(1).map([](const auto& x) { return std::pair{x > 2, 0.1}; });
  CHECK(weft::identical(*labelled.begin(), std::pair{false, 0.1}));
  CHECK(items(sliced(5).filter([](const auto& x) { return x > 2; })) == List{3, 4});
}

TEST_CASE("a dataset is a range, with a pass for each walker") {
  const Ints five = streamed(5);
  auto first = five.begin();
  auto second = five.begin();
  ++first;
  CHECK(first->item() == 1);
  CHECK(second->item() == 0);

  List seen;
  for (const int x : five | std::views::filter(is_odd) | std::views::transform([](Int& x) { return x.item(); }))
    seen.push_back(x);
  CHECK(seen == List{1, 3});
  CHECK(std::ranges::distance(five | std::views::take(3)) == 3);
  CHECK(std::ranges::find_if(sliced(5).skip(2), is_odd)->item() == 3);

  const Ints mixed = five.repeat(40).shuffle(key).prefetch(2);
  std::thread other([&] { seen = items(mixed); });
  const List own = items(mixed);
  other.join();
  CHECK(own == seen);
}

TEST_CASE("a generator may return a range, or a function that cannot be copied") {
  const auto range = [values = List{4, 5}]() -> const List& { return values; };
  CHECK(items(from_generator(range, Spec<int>{}).repeat(2)) == List{4, 5, 4, 5});
  CHECK(from_generator([] { return std::views::iota(3); }, Spec<float>{}).skip(1).begin()->item() == 4.F);
  const auto bytes = from_generator([] { return List{255, 256}; }, Spec<std::uint8_t>{});
  CHECK_ERROR(++bytes.begin(), "from_generator: element 1 is 256", "uint8");
  const auto open = [] { return [i = std::make_unique<int>(0)] { return std::optional((*i)++); }; };
  CHECK(items(from_generator(open, Spec<int>{}).take(2).repeat(2)) == List{0, 1, 0, 1});
}

TEST_CASE("a shuffled dataset splits into parts that overlap only if it reshuffles") {
  const auto source = GENERATE(&sliced, &streamed);
  const auto buffer = GENERATE(std::optional<Index>(), std::optional<Index>(6));
  const Ints fixed = source(10).shuffle(key, {.buffer = buffer});
  const List order = items(fixed);
  CHECK(order != upto(10));
  CHECK(sorted(order) == upto(10));
  CHECK(order == items(sliced(10).shuffle(key, {.buffer = buffer})));
  CHECK(order == items(fixed.batch(3).unbatch()));
  CHECK(order != items(source(10).shuffle(weft::rng::key(8), {.buffer = buffer})));
  for (int epoch = 0; epoch < 2; ++epoch) {
    CHECK(items(fixed.take(8)) == List(order.begin(), order.begin() + 8));
    CHECK(items(fixed.skip(8)) == List(order.begin() + 8, order.end()));
  }

  const auto epochs = [&] {
    const Ints fresh = source(10).shuffle(key, {.buffer = buffer, .reshuffle = true});
    std::vector<List> all = batches(fresh.repeat().batch(10).prefetch(3).take(2));
    for (int epoch = 0; epoch < 2; ++epoch) all.push_back(items(fresh.take(10)));
    return all;
  };
  const std::vector<List> all = epochs();
  CHECK(all == epochs());
  for (const List& epoch : all) {
    CHECK(sorted(epoch) == upto(10));
    CHECK(std::ranges::count(all, epoch) == 1);
  }
}

TEST_CASE("every order is equally likely") {
  const auto buffer = GENERATE(std::optional<Index>(), std::optional<Index>(4));
  const Ints four = sliced(4).shuffle(key, {.buffer = buffer, .reshuffle = true});
  std::map<List, int> counts;
  for (int pass = 0; pass < 2400; ++pass) ++counts[items(four)];
  REQUIRE(counts.size() == 24);
  double chi_square = 0;
  for (const auto& [order, count] : counts) chi_square += (count - 100) * (count - 100) / 100.0;
  CHECK(chi_square < 49.73);  // scipy.stats.chi2.ppf(0.999, 23)
}

TEST_CASE("a dataset keeps a large tensor without a copy, and streams in bounded memory") {
  constexpr std::size_t row_bytes = 784 * sizeof(float);
  auto images = std::make_optional(Tensor<float, dyn, 784>::full(2, 2000, 784));
  std::optional<weft::data::Dataset<Tensor<float, dyn, 784>>> dataset;
  const auto start = weft::test::allocations_in([&] {
    dataset = from_tensor_slices(*images).shuffle(key).skip(100).shuffle(key).batch(8);
    images.reset();
    CHECK((*dataset->begin())(7, 783) == 2);
  });
  CHECK(start.bytes < 40 * row_bytes);
  const auto pass = weft::test::allocations_in([&] { CHECK(std::ranges::distance(*dataset) == 238); });
  CHECK(pass.bytes < 2000 * row_bytes);

  // Small elements need no memory of their own, so any allocation here would be a buffer that grows.
  const auto bytes_for = [](Index count) {
    const Ints stream = streamed(INT32_MAX).shuffle(key, {.buffer = 16}).batch<4>(drop_remainder).unbatch().take(count);
    return weft::test::allocations_in([&] { static_cast<void>(std::ranges::distance(stream)); }).bytes;
  };
  CHECK(bytes_for(10000) == bytes_for(100));
}

TEST_CASE("prefetch reads ahead by its count, and stops when the reader leaves") {
  std::atomic<int> made = 0;
  const Ints endless = from_generator([&] { return std::optional(made++); }, Spec<int>{});
  {
    const auto reader = endless.prefetch(3).begin();
    while (made < 4) std::this_thread::yield();
    for (int iteration = 0; iteration < 20; ++iteration) std::this_thread::yield();
  }
  CHECK(made == 4);

  // These threads are searching for a second element that never comes.
  for (const Ints& source : {endless, sliced(2).repeat()}) {
    const Ints stuck = source.filter([first = true](const Int&) mutable { return std::exchange(first, false); });
    CHECK(std::ranges::distance(stuck.prefetch(2).take(1)) == 1);
    CHECK(std::ranges::distance(stuck.prefetch(2).prefetch(2).take(1)) == 1);
  }
}

TEST_CASE("an exception reaches the reader after the elements before it") {
  const auto below_two = [](int x) { return x < 2 ? x : throw std::domain_error("two"); };
  const Ints generated = from_generator([=, i = 0]() mutable { return std::optional(below_two(i++)); }, Spec<int>{});
  const Ints mapped = sliced(5).map([=](const Int& x) { return below_two(x.item()); });
  for (const Ints& dataset : {generated, mapped, generated.prefetch(8), mapped.prefetch(1).prefetch(8)}) {
    CHECK(items(dataset.take(2)) == List{0, 1});
    auto reader = dataset.begin();
    CHECK((++reader)->item() == 1);
    CHECK_THROWS_AS(++reader, std::domain_error);
    CHECK((reader == dataset.end()));
  }
  CHECK_THROWS_AS(items(mapped.shuffle(key).prefetch(1)), std::domain_error);
}

TEST_CASE("bad counts are refused at once") {
  const Ints five = sliced(5);
  CHECK_ERROR(five.batch(0), "batch: the size must be at least 1, but is 0");
  CHECK_ERROR(five.batch(-2, drop_remainder), "batch", "-2");
  CHECK_ERROR(five.take(-1), "take", "-1");
  CHECK_ERROR(five.skip(-1), "skip", "-1");
  CHECK_ERROR(five.repeat(-1), "repeat", "-1");
  CHECK_ERROR(five.prefetch(0), "prefetch", "0");
  CHECK_ERROR(five.shuffle(key, {.buffer = 0}), "shuffle: the buffer size");
  CHECK_ERROR(five.repeat().skip(1).shuffle(key), "shuffle", "for ever");
  CHECK(items(five.repeat().take(7).shuffle(key)).size() == 7);
  CHECK(std::ranges::distance(zip(five.repeat(), five).shuffle(key)) == 5);
  CHECK_ERROR(*five.take(0).begin(), "past the last element");
  CHECK_ERROR(++five.take(0).begin(), "past the last element");
}

TEST_CASE("a dataset keeps the values that its tensors had") {
  using Rows = weft::Tensor<int, weft::dyn>;
  std::vector<weft::data::Dataset<weft::Tensor<int>>> shards;
  Rows x;
  for (int i = 1; i <= 3; ++i) {
    x = Rows::full(i, 4);
    shards.push_back(weft::data::from_tensor_slices(x));
  }
  x(0) = 4;
  for (std::size_t i = 0; i < 3; ++i) CHECK((*shards[i].begin()).item() == static_cast<int>(i) + 1);
}
