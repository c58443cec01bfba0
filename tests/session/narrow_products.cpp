// Products whose operands are narrow, scaled or packed. Sessions build no code for each, so these go through them all.
#include <limits>
#include <vector>

#include "session/support.hpp"
#include "support/products.hpp"

namespace weft::test {
namespace {

/// Compares `product(x, operand)` with the definition, for the operand's own values, and the same with threads.
void check_both_sides(const Scope& root, const AnySymbol& x, const AnySymbol& operand, std::vector<Feed> feeds,
                      const std::array<Index, 3>& shape) {
  const auto [rows, depth, columns] = shape;
  const auto input = small_numbers<float>(1, rows, depth);
  feeds.emplace_back(x, input);
  BackwardPool pool;
  Session alone(root);
  Session shared(root, {.pool = pool});
  const Elements expected = plain_product(elements(input), fetch(alone, feeds, {operand})[0], rows, depth, columns);
  for (const AnySymbol& y :
       {matmul(x, operand), abs(matmul(x, operand) + 1e6) - 1e6, transpose(matmul(transpose(operand), transpose(x)))}) {
    CHECK((fetch(alone, feeds, {y})[0] == expected));
    CHECK((fetch(shared, feeds, {y})[0] == expected));
  }
}

TEST_CASE("a product reads each narrow type, in either order, with scales of each shape") {
  for (const auto& shape : product_shapes()) {
    const auto [rows, depth, columns] = shape;
    const auto w = small_numbers<float>(2, depth, columns);
    const Tensor<float, dyn, dyn> turned = transpose(w);
    const auto by_column = small_numbers<float>(3, 1, columns);
    const auto by_row = small_numbers<float>(4, 1, depth);
    for (int variant = 0; variant < 6; ++variant) {
      INFO(rows << " x " << depth << " x " << columns << ", variant " << variant);
      const Scope root;
      const AnySymbol x = root.placeholder("x", "float32", {dyn, dyn});
      const AnySymbol given = root.placeholder("w", "float32", {dyn, dyn});
      const AnySymbol scales = root.placeholder("scales", "float32", {1, dyn});
      const int type = static_cast<int>((variant / 2 + rows) % 3);
      const AnySymbol stored = type == 0   ? cast<bfloat16>(given)
                               : type == 1 ? cast<half>(given)
                                           : cast<std::int8_t>(given);
      const AnySymbol wide = cast<float>(variant % 2 == 0 ? stored : transpose(stored));
      const AnySymbol operand = variant < 2   ? wide
                                : variant < 4 ? wide * scales
                                              : cast<float>(cast<half>(transpose(scales))) * wide;
      check_both_sides(root, x, operand,
                       {{given, variant % 2 == 0 ? w : turned}, {scales, variant < 4 ? by_column : by_row}}, shape);
    }
  }
}

TEST_CASE("a product reads scales for blocks of the depth, as other libraries store them") {
  for (const Index block : {8, 32, 48}) {
    for (const Index rows : {1, 6, 20}) {
      const Index depth = 40 * block;
      const Scope root;
      const AnySymbol x = root.placeholder("x", "float32", {dyn, dyn});
      const AnySymbol codes = root.placeholder("codes", "int8", {70, 40, block});
      const AnySymbol scales = root.placeholder("scales", "float32", {70, 40, 1});
      const auto given = small_numbers<std::int8_t>(5, 70, 40, block);
      const auto factors = small_numbers<float>(6, 70, 40, 1);
      check_both_sides(root, x, transpose(reshape<70, dyn>(cast<float>(codes) * scales, depth)),
                       {{codes, given}, {scales, factors}}, {rows, depth, 70});
    }
  }
}

TEST_CASE("both operands can be narrow, and have batches") {
  const Scope root;
  const AnySymbol a = root.placeholder("a", "bfloat16", {dyn, dyn, dyn});
  const AnySymbol b = root.placeholder("b", "bfloat16", {dyn, dyn, dyn});
  const AnySymbol product = matmul(cast<float>(a), cast<float>(b));
  Session session(root);
  for (const auto [rows, depth, columns] : product_shapes()) {
    const auto left = eval(cast<bfloat16>(small_numbers<float>(7, 2, rows, depth)));
    const auto right = eval(cast<bfloat16>(small_numbers<float>(8, 2, depth, columns)));
    const Elements all_left = elements(left);
    const Elements all_right = elements(right);
    Elements expected = plain_product(all_left, all_right, rows, depth, columns);
    const Elements second = plain_product({all_left.begin() + rows * depth, all_left.end()},
                                          {all_right.begin() + depth * columns, all_right.end()}, rows, depth, columns);
    expected.insert(expected.end(), second.begin(), second.end());
    CHECK((fetch(session, {{a, left}, {b, right}}, {product})[0] == expected));
  }
}

TEST_CASE("an infinite narrow weight adds nothing to a gradient where its column was not chosen") {
  for (const Index rows : {2, 20}) {
    const Scope root;
    const AnySymbol x = root.placeholder("x", "float32", {dyn, dyn});
    const AnySymbol w = root.placeholder("w", "float16", {dyn, dyn});
    const auto slope = grad([](auto input, auto weights) {
      const auto y = matmul(input, cast<float>(weights));
      return sum(where(arange(extent<1>(y)) != 3, y, 0));
    })(x.as<float, dyn, dyn>(), w.as<half, dyn, dyn>());
    auto weights = small_numbers<float>(1, 70, 600);
    for (Index k = 0; k < 70; ++k) weights(k, 3) = 0;
    const Elements expected =
        plain_product(Elements(static_cast<std::size_t>(rows * 600), 1), elements(transpose(weights)), rows, 600, 70);
    weights(66, 3) = std::numeric_limits<float>::infinity();
    Session session(root);
    CHECK((fetch(session, {{x, small_numbers<float>(2, rows, 70)}, {w, eval(cast<half>(weights))}}, {slope})[0] ==
           expected));
  }
}

TEST_CASE("threads share the columns of products with one row") {
  const Scope root;
  const AnySymbol x = root.placeholder("x", "float32", {dyn, dyn});
  const AnySymbol w = root.placeholder("w", "float32", {dyn, dyn});
  BackwardPool pool;
  Session session(root, {.pool = pool});
  const auto row = small_numbers<float>(1, 1, 400);
  const auto weights = small_numbers<float>(2, 400, 500);
  Elements expected = plain_product(elements(row), elements(weights), 1, 400, 500);
  for (double& sum : expected) sum *= 3;
  CHECK((fetch(session, {{x, row}, {w, weights}}, {matmul(x, w) + matmul(x + x, w)})[0] == expected));
  CHECK(pool.calls == 1);

  Session alone(root);
  for (const AnySymbol& y : {abs(slice(matmul(x, w), whole, from<250>())), abs(flip<1>(matmul(x, w)))})
    CHECK((fetch(session, {{x, row}, {w, weights}}, {y}) == fetch(alone, {{x, row}, {w, weights}}, {y})));
}

}  // namespace
}  // namespace weft::test
