// Meshes, layouts, maps and partitioned functions. The rows of LayoutMap are those that TensorFlow 2.19 gives.
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "io/scratch.hpp"
#include "mesh/support.hpp"

namespace {

using namespace weft;
using namespace weft::test;
using Names = std::vector<std::string>;
using Matrix = Tensor<float, dyn, dyn>;

struct Square {
  Mesh mesh{{"X", 2}, {"Y", 2}};
  Layout l1{mesh, {"X"}}, l2{mesh, {"X", "Y"}}, l4{mesh, {u, u, "X", "Y"}};
  LayoutMap map{mesh};

  Square() {
    map.update({{".*dense.*kernel", l2}, {".*dense.*bias", l1}, {".*conv2d.*kernel", l4}});
    map[".*conv2d.*bias"] = l1;
  }

  [[nodiscard]] auto split(const auto& x, const Names& axes) const { return shard(x, Layout(mesh, axes)); }
};

/// The same tensor on one device, where nothing is partitioned.
auto alone(const auto& x) { return relayout(x, Layout::replicated(Mesh({{"one", 1}}), x.rank)); }

/// Checks a function's results against those on one device, and returns its collectives.
std::string checked_traffic(const auto& function, const auto&... arguments) {
  const auto f = partition(function);
  INFO(f.plan(arguments...));
  CHECK(all_elements(f(arguments...)) == all_elements(f(alone(arguments)...)));
  return traffic(f.plan(arguments...));
}

template <class Text>
concept TakesDoubleBraces = requires(Mesh mesh, Text name) { Layout(mesh, {{name, name}}); };
static_assert(!TakesDoubleBraces<const char*>);

TEST_CASE_METHOD(Square, "bad meshes and layouts are refused") {
  CHECK_ERROR((Mesh{{"X", 2}, {"X", 3}}), "Mesh", "'X' is repeated");
  CHECK_ERROR(Mesh({{"X", 0}}), "Mesh", "'X' needs at least 1");
  CHECK_ERROR(Mesh({{unsharded, 2}}), "cannot be named");
  CHECK_ERROR(Mesh(std::vector<MeshAxis>()), "1 to 8 axes");
  CHECK_ERROR(Mesh({{"X", 1 << 20}, {"Y", 1 << 20}}), "too many");
  CHECK_ERROR(Layout(mesh, {"X", "Z"}), "Layout", "(X=2, Y=2) has no axis 'Z'");
  CHECK_ERROR(Layout(mesh, {"X", "X"}), "Layout", "'X' is repeated");
  CHECK_ERROR(shard(Tensor<float, 4>(), l2), "shard", "rank 1", "rank 2");
  CHECK_ERROR(shard(Tensor<float, 3>(), l1), "shard", "extent 3", "2 devices", "'X'");
  CHECK(printed(l4) == "[unsharded, unsharded, X, Y]");
}

TEST_CASE_METHOD(Square, "a LayoutMap takes the exact key, and then the first match at the start") {
  CHECK(map["dense_1.kernel"] == l2);
  CHECK(map["dense_2.bias"] == map.get("dense_1.bias"));
  CHECK(map.get("my_model/conv2d_123/kernel") == l4);
  CHECK(map.get("my_model/conv2d_123/bias") == l1);
  CHECK(map["zzz"] == map.get("zzz"));
  CHECK(map["zzz"] == std::nullopt);
  CHECK(map["dense.bias"] != map["zzz"]);
  CHECK_ERROR(map.at("zzz"), "no key matches 'zzz'");

  LayoutMap other;
  other.insert("dense.kernel", l2);
  CHECK((other.contains("dense.kernel_extra") && other.contains("denseXkernel")));
  CHECK((!other.contains("model/dense.kernel") && !other.contains("Dense.kernel")));
  other.update({{"", l4}, {"d.bias", l1}});
  CHECK(other.get("d.bias") == l1);
  CHECK(other.get("d.bias2") == l4);
  CHECK(!other.get_default_mesh());
  CHECK(map.get_default_mesh() == mesh);
}

TEST_CASE_METHOD(Square, "a LayoutMap is a dictionary") {
  CHECK_ERROR(map.insert(".*dense.*bias", l2), "'.*dense.*bias' is already there");
  CHECK_ERROR(map.insert("(", l2), "'(' is no regular expression");
  CHECK_ERROR(map.insert("*.kernel", l2), "write '.*'");
  CHECK_ERROR(map.update({{"kept", l1}, {"kept", l2}, {"lost", l1}}), "'kept'");
  CHECK(map.keys() == Names{".*dense.*kernel", ".*dense.*bias", ".*conv2d.*kernel", ".*conv2d.*bias", "kept"});
  CHECK(map.values() == std::vector{l2, l1, l4, l1, l1});

  CHECK(map.get("zzz", l4) == l4);
  CHECK(map.setdefault("dense.bias", l4) == l1);
  CHECK(map.setdefault("zzz", l4) == l4);
  CHECK(map.size() == 6);
  CHECK(map.pop("zzz") == l4);
  CHECK(map.pop("zzz", l2) == l2);
  CHECK_ERROR(map.pop("dense.bias"), "no key 'dense.bias'");

  LayoutMap rotated;
  rotated.update(map);
  const auto [key, layout] = rotated.popitem();
  CHECK(key == ".*dense.*kernel");
  CHECK(rotated.get("dense.bias") == l1);
  CHECK(rotated != map);
  rotated.insert(key, layout);
  CHECK(rotated == map);
  CHECK(rotated.items() != map.items());
  map.clear();
  CHECK(!map.contains("dense.bias"));
  CHECK_ERROR(map.popitem(), "empty");
}

TEST_CASE_METHOD(Square, "each device holds its own block") {
  const Tensor<int, 2, 4> x{{0, 1, 2, 3}, {4, 5, 6, 7}};
  const auto blocks = [](const auto& sharded) {
    return std::vector{elements(sharded.local(0)), elements(sharded.local(1)), elements(sharded.local(2)),
                       elements(sharded.local(3))};
  };
  const Sharded<int, 2, 4> both = shard(x, l2);
  CHECK(blocks(both) == std::vector<Elements>{{0, 1}, {2, 3}, {4, 5}, {6, 7}});
  const auto columns = relayout(both, Layout(mesh, {u, "X"}));
  CHECK(blocks(columns) == std::vector<Elements>{{0, 1, 4, 5}, {0, 1, 4, 5}, {2, 3, 6, 7}, {2, 3, 6, 7}});
  CHECK(all_elements(columns) == elements(x));
  CHECK_ERROR(both.local(4), "no device 4");
  auto emptied = both;
  const auto taken = std::move(emptied);
  CHECK_ERROR(unshard(emptied), "moved from");  // NOLINT(bugprone-use-after-move)

  // Its pieces end in the middle of rows.
  const auto large = small_numbers<double>(1, 6, 100'002);
  const auto moved = unshard(relayout(shard(large, l2), Layout(Mesh({{"Z", 3}}), {u, "Z"})));
  CHECK(std::equal(large.begin(), large.end(), moved.begin(), moved.end()));
}

template <class Kernel, class Bias>
struct Affine {
  Kernel kernel;
  Bias bias;
  WEFT_EXTENSION_TYPE(Affine, "test.Affine", kernel, bias);
};
template <class Dense, class List>
struct Model {
  Dense dense;
  List lst;
  WEFT_EXTENSION_TYPE(Model, "test.Model", dense, lst);
};

TEST_CASE_METHOD(Square, "distribute places variables by their paths, and reports unused rules") {
  const Affine layer{Matrix::zeros(4, 2), Tensor<float, 2>{1, 2}};
  Model model{layer, std::array{layer}};
  std::ostringstream report;
  const auto sharded = distribute(model, map, report);
  CHECK(report.str() ==
        "dense.kernel: [X, Y], by the rule '.*dense.*kernel'\n"
        "dense.bias: [X], by the rule '.*dense.*bias'\n"
        "lst.0.kernel: [unsharded, unsharded], replicated\n"
        "lst.0.bias: [unsharded], replicated\n"
        "unused: the rule '.*conv2d.*kernel' placed no variable\n"
        "unused: the rule '.*conv2d.*bias' placed no variable\n");
  CHECK(elements(sharded.dense.bias.local(2)) == Elements{2});
  CHECK(elements(sharded.lst[0].bias.local(2)) == Elements{1, 2});

  LayoutMap meshless;
  meshless.update(map);
  CHECK_ERROR(distribute(model, meshless), "'lst.0.kernel'", "no default mesh");
  meshless.insert("lst", l1);
  CHECK_ERROR(distribute(model, meshless), "'lst.0.kernel'", "rule 'lst'", "rank 2", "rank 1");
  meshless.insert("lst.0.kernel", Layout::replicated(Mesh({{"Z", 2}}), 2));
  CHECK_ERROR(distribute(model, meshless), "'lst.0.kernel'", "(Z=2)", "(X=2, Y=2)");
  model.dense.kernel = Matrix::zeros(4, 1);
  CHECK_ERROR(distribute(model, map), "'dense.kernel'", "'.*dense.*kernel'", "axis 1", "extent 1", "2 devices", "'Y'");
}

constexpr auto apply_dense = [](const auto& model, auto x) { return matmul(x, model.dense.kernel) + model.dense.bias; };

TEST_CASE_METHOD(Square, "a file that is saved on one mesh loads on another, or on none") {
  const Folder folder;
  Model model{Affine{small_numbers<float>(1, 4, 6), Tensor<float, 6>{1, 2, 3, 4, 5, 6}},
              std::tuple{Tensor<bool, 2>{true, false}, 7}};
  auto sharded = distribute(model, map);
  save(folder / "plain", model, signature<"apply", apply_dense, Spec<float, dyn, 4>>);
  save(folder / "sharded", sharded, signature<"apply", apply_dense, Spec<float, dyn, 4>>);
  CHECK(contents(folder / "sharded") == contents(folder / "plain"));

  const Mesh three({{"Z", 3}});
  LayoutMap other(three);
  other.insert("dense.kernel", Layout(three, {u, "Z"}));
  auto moved = restore<decltype(model)>(folder / "sharded", other);
  CHECK(moved.dense.kernel.local(2).extent(1) == 2);
  CHECK(identical(unshard(moved), model));

  save_weights(folder / "weights", moved);
  const auto back = load_weights<decltype(model)>(folder / "weights", map);
  CHECK(elements(back.dense.kernel.local(0)) == elements(sharded.dense.kernel.local(0)));
  load_weights(folder / "weights", sharded, {.transposed = {"kernel"}});
  CHECK(all_elements(sharded.dense.kernel) == elements(transpose(model.dense.kernel)));

  CHECK_ERROR(load_weights(folder / "weights", moved, {.transposed = {"kernel"}}), "'dense.kernel'", "extent 4",
              "3 devices");
  CHECK_ERROR(restore(folder / "sharded", moved.dense), "no variable 'kernel'");
  other.insert("dense.bias", Layout(three, {u, u}));
  CHECK_ERROR(restore<decltype(model)>(folder / "sharded", other), "'dense.bias'", "rule 'dense.bias'", "rank 2");
  CHECK_ERROR(save(folder / "missing" / "file", moved), "save", "cannot create");
  CHECK(identical(unshard(moved), model));
}

TEST_CASE_METHOD(Square, "shards get a checkpoint's kernels as a plain model does, and nothing from a damaged one") {
  const Folder folder;
  std::pair saved{Tensor<half, dyn, dyn, dyn>::zeros(6, 4, 2), Tensor<bfloat16, dyn, dyn>::zeros(4, 12)};
  std::iota(saved.first.begin(), saved.first.end(), 0.0F);
  std::iota(saved.second.begin(), saved.second.end(), 0.0F);
  save_weights(folder / "weights", saved);
  const WeightOptions options{.transposed = {""}, .flattened = {{"1", 6}}};
  std::pair<Tensor<float, dyn, dyn, dyn>, Matrix> plain;
  load_weights(folder / "weights", plain, options);
  std::string damaged = contents(folder / "weights");
  damaged.back() ^= 1;
  for (const Names& axes : {Names{"X", "Y", u}, {u, "Y", "X"}, {"Y", u, "X"}, {u, u, u}}) {
    LayoutMap rules(mesh);
    rules.update({{"0", Layout(mesh, axes)}, {"1", Layout(mesh, Names{axes[0], axes[1]})}});
    auto sharded = load_weights<decltype(plain)>(folder / "weights", rules, options);
    CHECK_ERROR(load_weights(folder.with(damaged), sharded, options), "checksum");
    CHECK(identical(unshard(sharded), plain));
    save_weights(folder / "again", sharded);
    CHECK(load_safetensors(folder / "again").metadata().contains("weft.crc32"));
  }
}

constexpr auto block = [](auto x, auto first, auto second) { return matmul(relu(matmul(x, first)), second); };
constexpr auto block_gradient = [](auto x, auto first, auto second) {
  return grad([&](auto w) { return sum(abs(block(x, w.first, w.second))); })(std::pair{first, second});
};

TEST_CASE_METHOD(Square, "a block split by columns and then by rows needs one all-reduce") {
  const Matrix x = small_numbers<float>(1, 8, 32);
  const auto first = split(small_numbers<float>(2, 32, 64), {u, "Y"});
  const auto second = split(small_numbers<float>(3, 64, 16), {"Y", u});
  const MeshPlan plan = partition(block).plan(x, first, second);
  CHECK(traffic(plan) == "all-reduce Y");
  CHECK(plan.bytes() == 8 * 16 * 4);
  CHECK(printed(plan).find("all-reduce over Y: float32 (8, 16), 512 bytes, of matrix product") != std::string::npos);

  const auto rows = split(x, {"X", u});
  CHECK(checked_traffic(block, rows, first, second) == "all-reduce Y");
  CHECK(partition(block)(rows, first, second).layout() == Layout(mesh, {"X", u}));
  CHECK(checked_traffic(block_gradient, split(x, {u, u}), first, second) == "all-reduce Y");
  CHECK(checked_traffic(block_gradient, rows, first, second) == "all-reduce Y, all-reduce X, all-reduce X");
  CHECK_ERROR(partition(block)(rows, second, first), "matmul", "(8, 32) and (64, 16)");
  CHECK_ERROR(partition(block)(alone(rows), first, second), "different meshes");
  CHECK_ERROR(partition(block)(x, x, x), "no argument is sharded");
}

TEST_CASE("a step sends the bytes of the manual's formula") {
  constexpr auto gradient = [](auto x, auto weights) {
    return grad([&](auto w) { return sum(abs(block(block(x, w[0].first, w[0].second), w[1].first, w[1].second))); })(
        weights);
  };
  constexpr Index blocks = 2, rows = 8, width = 16, hidden = 64, parameters = blocks * 2 * width * hidden;
  for (const auto& [d, m] : {std::pair<Index, Index>{2, 2}, {4, 2}, {1, 4}}) {
    const Mesh mesh({{"batch", d}, {"model", m}});
    const std::pair one{shard(Matrix::zeros(width, hidden), Layout(mesh, {u, "model"})),
                        shard(Matrix::zeros(hidden, width), Layout(mesh, {"model", u}))};
    const auto x = shard(Matrix::zeros(rows, width), Layout(mesh, {"batch", u}));
    CHECK(partition(gradient).plan(x, std::array{one, one}).bytes() ==
          8 * (d - 1) * parameters / m / d + 8 * (m - 1) * (2 * blocks - 1) * (rows / d) * width / m);
  }
}

TEST_CASE_METHOD(Square, "weights that are split along the batch's axis get their gradients by reduce-scatter") {
  const auto x = split(small_numbers<float>(1, 64, 4), {"X", u});
  auto first = split(small_numbers<float>(2, 4, 6), {u, "X"});
  auto second = split(small_numbers<float>(3, 6, 4), {"X", u});
  const Elements expected = all_elements(partition(block_gradient)(alone(x), alone(first), alone(second)));
  LayoutMap results;
  results.update({{"0", first.layout()}, {"1", second.layout()}});
  CHECK(traffic(partition(block_gradient, results).plan(x, first, second)) ==
        "all-gather X, all-gather X, reduce-scatter X, reduce-scatter X");
  partition(block_gradient).into(std::tie(first, second), x, first, second);
  CHECK(all_elements(std::tie(first, second)) == expected);
  CHECK_ERROR(partition(block_gradient).into(std::tie(second, first), x, first, second), "into", "(4, 6)", "(6, 4)");
}

TEST_CASE_METHOD(Square, "into overwrites an argument in place only where that is safe") {
  const auto step = partition([](auto a, auto b) { return std::pair{a + 1, transpose(b)}; });
  auto a = shard(Matrix{{1, 2}, {3, 4}}, l2);
  auto b = split(Matrix{{1, 2}, {3, 4}}, {u, u});
  const float* const memory = a.local(3).data();
  step.into(std::tie(a, b), a, b);
  CHECK(all_elements(std::tie(a, b)) == Elements{2, 3, 4, 5, 1, 3, 2, 4});
  CHECK(a.local(3).data() == memory);
  CHECK_ERROR(step.into(std::tie(a, a), a, b), "two destinations");

  const Matrix wide = small_numbers<float>(1, 64, 64);
  b = split(wide, {u, u});
  partition([](auto x) { return transpose(x); }).into(b, b.local(0));
  for (const int device : {0, 3}) CHECK(elements(b.local(device)) == elements(transpose(wide)));
}

TEST_CASE_METHOD(Square, "a bad index on one device leaves the arguments as they were on all") {
  // The index is checked as x is written in the one, and before that in the other.
  const auto fused = partition([](auto x, auto table, auto ids) { return x + gather<0>(table, ids); });
  const auto apart =
      partition([](auto x, auto table, auto ids) { return x + sum<1>(cumsum<1>(gather<0>(table, ids))); });
  using Ids = Tensor<int, dyn, dyn>;
  const Tensor<float, 2> table{10, 20};
  auto x = shard(Matrix{{1, 2}, {3, 4}}, l2);
  CHECK_ERROR(fused.into(x, x, table, shard(Ids{{0, 1}, {1, 7}}, l2)), "index 7");
  CHECK(all_elements(x) == Elements{1, 2, 3, 4});

  auto y = shard(Tensor<float, dyn>{1, 2}, l1);
  const float* const memory = y.local(0).data();
  CHECK_ERROR(apart.into(y, y, table, split(Ids{{0, 1}, {1, 7}}, {"X", u})), "index 7");
  apart.into(y, y, table, split(Ids{{0, 1}, {1, 1}}, {"X", u}));
  CHECK((all_elements(y) == Elements{41, 62} && y.local(0).data() == memory));
}

TEST_CASE_METHOD(Square, "reductions finish across devices") {
  const auto totals = partition([](auto x) { return std::pair{mean(x), max(x)}; });
  Tensor<float, 3, 4> x{{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}};
  CHECK_ERROR(split(x, {"X", u}), "extent 3", "2 devices");
  CHECK(all_elements(totals(split(x, {u, "X"}))) == Elements{5.5, 11});
  x(1, 3) = NAN;
  CHECK(std::isnan(totals(split(x, {u, "X"})).second.item()));
}

TEST_CASE_METHOD(Square, "convolutions keep a split of the batch, the channels or the filters") {
  constexpr auto convolve = [](auto x, auto kernel) { return conv2d<{.padding = Padding::same}>(x, kernel); };
  constexpr auto gradient = [](auto x, auto kernel) {
    return grad([](auto p) { return sum(decltype(convolve){}(p.first, p.second)); })(std::pair{x, kernel});
  };
  const std::tuple<Names, Names, std::string, std::string> rows[]{
      {{"X", u, u, u}, {u, u, u, "Y"}, "", "all-reduce Y, all-reduce X"},
      {{u, u, u, "Y"}, {u, u, "Y", u}, "all-reduce Y", ""},
      {{u, "X", u, u}, {u, u, u, u}, "all-gather X", "all-gather X"}};
  for (const auto& [image_axes, kernel_axes, forwards, backwards] : rows) {
    const auto x = split(small_numbers<float>(1, 2, 4, 5, 6), image_axes);
    const auto kernel = split(small_numbers<float>(2, 3, 3, 6, 4), kernel_axes);
    CHECK(checked_traffic(convolve, x, kernel) == forwards);
    CHECK(checked_traffic(gradient, x, kernel) == backwards);
  }
}

TEST_CASE_METHOD(Square, "a split table is looked up where it lies, and a bad index on one device stops all") {
  constexpr auto look_up = [](auto table, auto ids) {
    const auto rows = gather<0>(table, ids);
    return std::pair{sum<0>(rows), scatter_add<0>(table, ids, rows)};
  };
  const auto table = split(small_numbers<float>(1, 6, 4), {"Y", u});
  const auto ids = [&](int last) { return split(Tensor<int, 4>{5, 0, -2, last}, {"X"}); };
  CHECK(checked_traffic(look_up, table, ids(5)).find("all-gather") == std::string::npos);
  for (int iteration = 0; iteration < 20; ++iteration)
    CHECK_ERROR(partition(look_up)(table, ids(6)), "index 6", "extent 6");

  std::array<Elements, 2> got;
  std::thread other([&] { got[0] = all_elements(partition(look_up)(table, ids(1))); });
  got[1] = all_elements(partition(look_up)(alone(table), alone(ids(1))));
  static_cast<void>(partition(look_up)(table, ids(2)));
  other.join();
  CHECK(got[0] == got[1]);
}

TEST_CASE_METHOD(Square, "loops run on shards, and an op without a rule gathers") {
  constexpr auto repeated = [](auto x, auto w) {
    return for_range(3, zeros_like(x), [&](auto /*iteration*/, auto state) { return matmul(state + x, w); });
  };
  const auto x = split(small_numbers<float>(1, 4, 6), {"X", u});
  CHECK(checked_traffic(repeated, x, split(small_numbers<float>(2, 6, 6), {u, u})).empty());
  const auto summed = partition([](auto values, auto iterations) {
    const auto body = [](auto /*iteration*/, auto state) { return state + sum(state); };
    return for_range(iterations, for_range(100, values, body), body);
  });
  const MeshPlan plan = summed.plan(x, 5);
  CHECK(plan.collectives.at(1).times == dyn);
  CHECK(printed(plan).ends_with("each device sends at least 400 bytes\n"));
  constexpr auto running = [](auto values) { return cumsum<0>(values); };
  CHECK(checked_traffic(running, x) == "all-gather X");
  CHECK(partition(running).plan(x).collectives[0].reason ==
        "of argument 0, for cumsum, which has no rule for this split");
}

TEST_CASE_METHOD(Square, "random numbers are drawn straight into their shards") {
  constexpr auto draw = [](auto key, auto rows) { return rng::uniform<float, dyn, 6>(key, rows); };
  LayoutMap all;
  all.insert("", l2);
  for (const Index rows : {4, 10}) {
    CHECK(partition(draw, all).plan(rng::key(7), rows).collectives.empty());
    CHECK(all_elements(partition(draw, all)(rng::key(7), rows)) == elements(draw(rng::key(7), rows)));
  }
  CHECK_ERROR(partition(draw, all)(rng::key(7), Index{3}), "partition", "extent 3");
}

struct Cube {
  static constexpr const char* name = "test.cube";
  template <class T>
  static constexpr bool accepts = std::is_same_v<T, int>;
  static auto apply(auto x) { return x * x * x; }
};

TEST_CASE_METHOD(Square, "a mesh runs the ops that it is given") {
  const auto cube = partition([](auto x) { return elementwise<Cube>(x); });
  const Tensor<int, 2> x{2, 3};
  const Layout able(Mesh(mesh.axes(), OpSet().add<Cube>()), {"X"});
  CHECK(all_elements(cube(relayout(shard(x, l1), able))) == Elements{8, 27});
  CHECK_ERROR(cube(shard(x, l1)), "test.cube", "not built in");
}

}  // namespace
