// Products mean the same, whatever views, reshapes, casts and scales lie between them and a narrow array.
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "interpreter/cases.hpp"
#include "support/dense_case.hpp"
#include "support/test.hpp"

namespace weft::detail {
namespace {

class RandomOperand {
 public:
  explicit RandomOperand(std::uint32_t seed) : random_(seed) {}

  RandomCase product() && {
    Dims dims;
    for (Index count = 1, rank = 2 + below(3); dims.rank < rank; count *= dims[dims.rank - 1]) {
      const Index extent = one_of<Index>({1, 2, 3, 8, 32, 64, 64, 70});
      dims.push_back(count * extent > 9000 ? 2 : extent);
    }
    Value w = rearranged(argument(one_of({DType::i8, DType::bf16, DType::f16, DType::f32}), dims));
    w = rearranged(cast(w, DType::f32));
    if (below(3) > 0) w = rearranged(w * scales_for(w));
    const int cut = static_cast<int>(below(w.rank() + 1));
    const Extents shape = w.shape();
    w = reshape(w, {sizes().product(leading_axes(shape, cut)), sizes().product(splice_axes(shape, 0, cut, {}))});
    if (below(3) == 0) w = sliced(w);
    if (below(2) == 0) w = transpose_matrices(w);
    const Value x = argument(DType::f32, {one_of<Index>({1, 3, 7, 10}), sizes()[w.shape()[0]].value});
    builder_.output(below(3) > 0 ? dot(x, w) : dot(transpose_matrices(w), transpose_matrices(x)));
    made_.graph = builder_.graph;
    return made_;
  }

 private:
  Sizes& sizes() { return builder_.graph.sizes; }
  Index below(Index count) { return static_cast<Index>(random_() % static_cast<std::uint32_t>(count)); }
  template <class T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }

  Value argument(DType type, const Dims& dims) {
    PlainArray& array = made_.arguments.emplace_back(PlainArray::filled(type, dims, 0));
    for (Bits& element : array.elements) element = number_as(type, below(9) - 4);
    return builder_.parameter(type, dims);
  }

  Value scales_for(Value w) {
    const int repeated = static_cast<int>(below(1 << w.rank()));
    const Extents own = pick_axes(w.shape(), ~repeated);
    const DType type = one_of({DType::f32, DType::bf16});
    if (w.rank() == 0 || below(4) > 0)
      return insert_axes(cast(argument(type, sizes().known(own)), DType::f32), repeated, w.shape());
    // Each scale is repeated along a part of one axis.
    const int axis = static_cast<int>(below(w.rank()));
    const Extents split = split_at(w.shape(), axis);
    const Value few = argument(type, sizes().known(splice_axes(split, axis + 1, 1, {})));
    return reshape(insert_axes(cast(few, DType::f32), 2 << axis, split), w.shape());
  }

  Extents split_at(const Extents& shape, int axis) {
    const Index extent = sizes()[shape[axis]].value;
    Index inner = one_of<Index>({2, 8, 32, 64});
    if (extent % inner != 0) inner = extent;
    return splice_axes(shape, axis, 1, {sizes().constant(extent / inner), sizes().constant(inner)});
  }

  Value sliced(Value x) {
    const int axis = static_cast<int>(below(x.rank()));
    const Index extent = sizes()[x.shape()[axis]].value;
    const Index start = below(2) * below(extent);
    const Index step = one_of<Index>({1, 1, 2});
    IndexMap map = offset_along(x.rank(), axis, sizes().constant(start));
    map.step[axis] = sizes().constant(step);
    return view(x, map,
                with_extent(x.shape(), axis,
                            sizes().constant((extent - start - 1 - below(2) * below(extent - start)) / step + 1)));
  }

  /// Windows of 2, along a new last axis.
  Value in_windows(Value x, int axis) {
    IndexMap map = IndexMap::identity(x.rank());
    map.walk(axis);
    Extents shape = with_extent(x.shape(), axis, sizes().subtract(x.shape()[axis], Sizes::one));
    shape.push_back(sizes().constant(2));
    return view(x, map, shape);
  }

  Value rearranged(Value x) {
    for (Index steps = below(3); steps > 0; --steps) {
      const int axis = static_cast<int>(below(x.rank()));
      const Extents shape = x.shape();
      switch (below(7)) {
        case 0: x = sliced(x); break;
        case 1: x = flip_axes(x, 1 << axis); break;
        case 2: x = x.rank() < 5 ? reshape(x, split_at(shape, axis)) : x; break;
        case 3:
          if (axis > 0)
            x = reshape(x, splice_axes(shape, axis - 1, 2, {sizes().multiply(shape[axis - 1], shape[axis])}));
          break;
        case 4: x = x.rank() < 5 && sizes()[shape[axis]].value > 3 ? in_windows(x, axis) : x; break;
        default: x = move_axis(x, axis, static_cast<int>(below(x.rank())));
      }
    }
    return x;
  }

  std::mt19937 random_;
  Builder builder_;
  RandomCase made_;
};

TEST_CASE("a product reads a random operand in place, or computes it, to the same effect") {
  std::uint32_t in_place = 0;
  const std::uint32_t count = test::seed_count(200);
  for (std::uint32_t seed = 0; seed < count; ++seed) {
    RandomCase given = RandomOperand(seed).product();
    try {
      const Runnable runnable(given.graph, registry());
      for (const PanelProduct& product : runnable.plan().products) in_place += product.form.is_plain() ? 0U : 1U;
      expect_same(run(given), evaluate_reference(given.graph, RandomCase::ops(), given.arguments, given.slots));
    } catch (const Error& error) {
      FAIL("seed " << seed << ", " << error.what() << "\n" << graph_text(given.graph));
    }
    // Under the sanitizers, this shows that a forged file cannot make the kernels stray.
    damage_windows(seed, given.graph);
    static_cast<void>(test::error_mismatch([&] { run(given); }, {}));
  }
  CHECK(in_place > count / 25);
}

}  // namespace
}  // namespace weft::detail
