#include "weft/tree/traverse.hpp"

#include <array>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/test.hpp"
#include "weft/tree/map.hpp"

namespace {

namespace tree = weft::detail::tree;
using std::array, std::pair, std::tuple, weft::Static;

template <class T>
using Nested = tuple<T, pair<array<T, 2>, Static<"black">>, tuple<>, array<tuple<T>, 1>>;
constexpr Nested<int> nested{3, {{5, 2}, {}}, {}, {tuple{7}}};

static_assert(Static<"black">::value == "black" && Static<3>::value == 3);
static_assert(tree::leaf_count<Nested<int>> == 4 && tree::leaf_count<const int&> == 1);
static_assert(tree::leaves(nested) == tuple{3, 5, 2, 7});
static_assert(std::is_same_v<tree::Map<std::add_pointer_t, const Nested<int>&>, Nested<int*>>);
static_assert(std::is_same_v<tree::Map<std::add_pointer_t, tuple<int&>>, tuple<int*>>);

static_assert(tree::same_structure<tuple<int&, float&>, const pair<char, char>&>);
static_assert(!tree::same_structure<tuple<int>, int> && !tree::same_structure<tuple<int>, tuple<int, int>>);
static_assert(!tree::same_structure<Static<3>, Static<4>> && !tree::same_structure<Static<3>, tuple<>>);

}  // namespace

TEST_CASE("map keeps the structure and visits the leaves depth first") {
  int visits = 0;
  const Nested<double> mapped = tree::map([&](int leaf) { return leaf + (0.25 * visits++); }, nested);
  CHECK(tree::leaves(mapped) == tuple{3.0, 5.25, 2.5, 7.75});
}

TEST_CASE("map moves from an rvalue, but not through a tie") {
  const auto moved = tree::map([](std::unique_ptr<int> leaf) { return leaf; }, tuple{std::make_unique<int>(4)});
  CHECK(*std::get<0>(moved) == 4);
  int x = 0;
  CHECK(tree::map([](int& leaf) { return &leaf; }, std::tie(x)) == tuple{&x});
}

TEST_CASE("tree_map pairs the leaves of several trees") {
  const Nested<double> halves = weft::tree_map([](int leaf) { return leaf / 2.0; }, nested);
  const Nested<double> sums = weft::tree_map([](int a, double b) { return a + b; }, nested, halves);
  CHECK(tree::leaves(sums) == tuple{4.5, 7.5, 3.0, 10.5});
  CHECK(weft::tree_map([](int a, int b, int c) { return a * b - c; }, pair{2, 3}, array{4, 5}, tuple{1, 2}) ==
        pair{7, 13});
}

TEST_CASE("for_each pairs the leaves of several trees by reference") {
  int p = 0;
  int q = 0;
  tree::for_each([](int& out, int a, int b) { out = a - b; }, std::tie(p, q), pair{5, 7}, array{1, 2});
  CHECK((p == 4 && q == 5));
}

TEST_CASE("a path spells the way to a leaf") {
  std::vector<std::string> paths;
  tree::for_each_with_path([&](const tree::Path& path, int /*leaf*/) { paths.push_back(path.text()); }, nested);
  CHECK(paths == std::vector<std::string>{"0", "1.0.0", "1.0.1", "3.0.0"});
}
