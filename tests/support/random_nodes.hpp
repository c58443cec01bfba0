// Adds one random node, or a small pattern of them, of each kind that needs no region.
#pragma once

#include <algorithm>
#include <cstdint>

#include "support/random_values.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): the builders take a `Bounded` as its plain `Value`
namespace weft::detail {

/// An exact op that the planner takes for an expensive one.
struct CostlyNegative {
  static constexpr const char* name = "costly_negative";
  static constexpr int cost = 14;
  static auto apply(auto x) { return simd::negative(x); }
};

/// A routine: the elements in reverse order.
struct Reversal {
  static constexpr const char* name = "reversal";
  static bool fits(const RoutineCall& call) { return call.result.dims == call.operands[0].dims; }
  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    const T* const from = static_cast<const T*>(call.operands[0].data);
    std::reverse_copy(from, from + checked_size(name, call.result.dims, 1), static_cast<T*>(call.result.data));
  }
};

/// A routine with two results: that, and the elements as they were.
struct Mirror {
  static constexpr const char* name = "mirror";
  static constexpr int results = 2;
  static bool fits(const RoutineCall& call) { return Reversal::fits(call) && call.parts[0].dims == call.result.dims; }
  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    Reversal::run<T, Arch>(call);
    std::copy_n(static_cast<const T*>(call.operands[0].data), checked_size(name, call.result.dims, 1),
                static_cast<T*>(call.parts[0].data));
  }
};

class RandomNodes : protected RandomValues {
 protected:
  static constexpr Index most_elements = 1500;

  explicit RandomNodes(std::uint32_t seed) : RandomValues(seed) {}

  Bounded arithmetic(Bounded x) { return combined(x, partner(x)); }

  Bounded combined(Bounded x, Bounded y) {
    if (chance(50)) std::swap(x, y);
    const int op = below(is_floating(x.dtype()) ? 8 : 9);
    const double room = op < 2 ? 2048 : exact / 2;
    x = limited(x, room);
    y = limited(y, room);
    if (op < 2) return {Value(x) * Value(y), x.bound * y.bound};
    const Value a = x;
    const Value b = y;
    return {op < 5    ? a + b
            : op == 5 ? a - b
            : op == 6 ? call<prim::Maximum>(a, b)
            : op == 7 ? call<prim::Minimum>(a, b)
                      : a / b,
            x.bound + y.bound};
  }

  Bounded unary(Bounded x) {
    if (chance(70)) return {chance(70) ? call<CostlyNegative>(x) : call<prim::Negative>(x), x.bound};
    x = limited(x, 2048);
    return {call<prim::Square>(x), x.bound * x.bound};
  }

  Bounded choice(Bounded x) {
    const Value other = partner(x);
    const Value number = numeric(x);
    const Value mask = chance(50) ? number < Value(partner(number)) : Value(partner(Value(x) == other));
    const Bounded y = partner(x);
    if (chance(10)) return {where(constant_like(mask, below(2)), Value(x), Value(y)), std::max(x.bound, y.bound)};
    return chance(25) ? Bounded{mask, 1} : Bounded{where(mask, Value(x), Value(y)), std::max(x.bound, y.bound)};
  }

  Bounded reduced(Bounded x, int axes) {
    if (!is_floating(x.dtype()) && chance(30)) return sum(as(x, DType::i64), axes);
    const Extents folded = pick_axes(x.shape(), axes);
    const bool may_be_empty = sizes().is_late(folded) || estimate(folded) == 0;
    if (chance(60) || (may_be_empty && is_floating(x.dtype()))) return sum(x, axes);
    if (chance(50)) return {reduce(x, axes, op_info<prim::Maximum, 2>, lowest(x.dtype())), x.bound};
    return {reduce(x, axes, op_info<prim::Minimum, 2>, highest(x.dtype())), x.bound};
  }
  int any_axes(int rank) { return chance(40) ? 1 << (rank - 1) : 1 + below(all_axes(rank)); }
  Bounded reduction(Bounded x) { return reduced(x, any_axes(x.rank())); }

  /// The pattern of softmax and layer norm.
  Bounded normalised(Bounded x) {
    const int axes = any_axes(x.rank());
    x = numeric(x);
    for (int rounds = 1 + below(2); rounds > 0; --rounds) {
      if (chance(50)) x = unary(x);
      const Bounded total = as(reduced(x, axes), x.dtype());
      x = combined(x, {insert_axes(total, axes, x.shape()), total.bound});
    }
    return x;
  }

  /// A transpose, a slice, or sliding windows.
  Bounded rearranged(Bounded x) {
    if (chance(40)) return {permute(x, shuffled_axes(x.rank())), x.bound};
    Extents shape = x.shape();
    IndexMap map = IndexMap::identity(shape.rank);
    const int axis = below(shape.rank);
    const Size extent = shape[axis];
    const Index cut = 1 + below(2);
    if (at_least(extent) < cut) return x;
    shape[axis] = sizes().add(extent, number(-cut));
    if (chance(40) && shape.rank < 4 && estimate(shape) < most_elements) {
      map.walk(axis);
      shape.push_back(number(cut + 1));
    } else if (chance(30)) {
      shape[axis] = sizes().divide(sizes().add(extent, number(cut)), cut + 1);
      map.step[axis] = number(cut + 1);
    } else {
      map.start[axis] = number(below(cut + 1));
    }
    return {view(guard(x, {number(cut), Check::at_most, extent, "slice"}), map, shape), x.bound};
  }

  Bounded reshaped(Bounded x) {
    const Extents from = x.shape();
    Extents shape;
    for (int axis = 0; axis < from.rank; ++axis) {
      const Index factor = 2 + below(3);
      const bool has_room = shape.rank + from.rank - axis < 4;
      if (shape.rank > 0 && chance(45)) {
        shape[shape.rank - 1] = sizes().multiply(shape[shape.rank - 1], from[axis]);
      } else if (has_room && !is_late(from[axis]) && estimate(from[axis]) % factor == 0) {
        shape.push_back(sizes().divide(from[axis], factor));
        shape.push_back(number(factor));
      } else {
        if (has_room && chance(20)) shape.push_back(Sizes::one);
        shape.push_back(from[axis]);
      }
    }
    if (chance(25)) std::swap(shape[0], shape[shape.rank - 1]);
    return {reshape(x, shape), x.bound};
  }

  Bounded product() {
    const Bounded a = limited(numeric(pick(2)), tame);
    const int last = a.rank() - 1;
    Extents shape = a.shape();
    Extents result = shape;
    shape[last - 1] = shape[last];
    shape[last] = result[last] = any_extent();
    if (estimate(shape) > most_elements || estimate(result) > most_elements) return a;
    const double terms = most_terms({shape[last - 1]});
    if (is_floating(a.dtype()) && a.bound * terms > exact) return a;
    const Bounded b = limited(fit(as(pick(), a.dtype()), shape), exact / terms / std::max(a.bound, 1.0));
    return {dot(a, b), a.bound * b.bound * terms};
  }

  /// A window with the axes of `x`, of which one gives way to those of the indices.
  struct Indexing {
    IndexMap map;
    int axis = 0;
    Value indices;
  };
  Indexing any_indexing(Value x) {
    Indexing result{IndexMap::into(x.rank()), below(x.rank()), {}};
    const Size extent = x.shape()[result.axis];
    if (at_least(extent) == 0) return result;
    Extents window;
    int walking = 0;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (axis != result.axis) {
        walking |= 1 << window.rank;
        result.map.walk(axis);
        window.push_back(x.shape()[axis]);
      } else if (chance(80)) {
        result.map.repeat();
        window.push_back(any_extent());
      }
    }
    if (estimate(window) > most_elements) return result;
    if (chance(40)) walking = 0;
    const Value raw = fit(as(pick(), DType::i64), pick_axes(window, ~walking));
    const Value bound = builder_.value_of(extent);
    const Value below_bound = call<prim::Minimum>(raw, bound - 1);
    result.indices = insert_axes(call<prim::Maximum>(below_bound, -bound), walking, window);
    return result;
  }

  Bounded gathered(Bounded x) {
    const auto [map, axis, indices] = any_indexing(x);
    return indices.id == none ? x : Bounded{gather(x, map, axis, indices), x.bound};
  }

  Bounded scattered(Bounded x) {
    const auto [map, axis, indices] = any_indexing(x);
    if (indices.id == none) return x;
    const double terms = most_terms(indices.shape());
    x = limited(x, exact / 2);
    const Bounded values = limited(fit(as(pick(), x.dtype()), indices.shape()), exact / 2 / terms);
    return {scatter_add(x, map, axis, values, indices), x.bound + values.bound * terms};
  }

  Bounded updated(Bounded x) {
    const bool adds = chance(35);
    if (adds) x = limited(numeric(x), exact / 2);
    IndexMap map = IndexMap::into(x.rank());
    Extents window;
    for (const int axis : shuffled_axes(x.rank())) {
      const Size extent = x.shape()[axis];
      if (at_least(extent) > 0 && chance(30)) {
        map.start[axis] = any_position(extent);
        continue;
      }
      map.repeat();
      window.push_back(at_least(extent) > 0 && chance(50) ? number(1 + below(estimate(extent))) : extent);
      try_walk(map, window.rank - 1, window[window.rank - 1], axis, extent);
    }
    if (adds && window.rank > 0 && window.rank < 4 && at_least(window[0]) > 1 && chance(30)) {
      map.walk(map.axis[0], map.step[0]);
      window[0] = sizes().add(window[0], number(-1));
      window.push_back(number(2));
    } else if (adds && window.rank < 4 && estimate(window) < most_elements / 8 && chance(40)) {
      map.repeat();
      window.push_back(number(2 + below(7)));
    }
    Bounded values = fit(as(chance(25) ? x : pick(), x.dtype()), window);
    // The old elements of the window itself, as `x[1:] += y` reads them.
    if (x.dtype() != DType::boolean && chance(30)) values = combined({view(x, map, window), x.bound}, values);
    values = limited(values, tame);
    if (adds) return {update_add(x, map, values), x.bound + 8 * values.bound};
    return {update(x, map, values), std::max(x.bound, values.bound)};
  }

  Bounded leaf() {
    static constexpr float table[]{3, -1, 4, 1, -5, 9, 2, -6, 5, 3, -5, 8};
    if (chance(20)) return {builder_.table(DType::f32, table, {number(3), number(4)}), 9};
    if (chance(30)) {
      const DType type = any_type();
      const Bounded x{builder_.constant(type, number_as(type, below(7) - 2), any_shape(below(3), most_elements)), 4};
      return chance(50) ? as(x, any_type()) : arithmetic(numeric(x));
    }
    if (chance(20) && !indices_.empty()) return {builder_.value_of(indices_[below(indices_.size())])};
    if (chance(50)) {
      const Extents shape = any_shape(1 + below(3), most_elements);
      return {builder_.iota(shape, below(shape.rank))};
    }
    // A concatenation.
    const Bounded first = pick(1);
    if (estimate(first.shape()) > most_elements / 2) return first;
    const Bounded second = partner(first);
    const int axis = below(first.rank());
    Extents shape = first.shape();
    IndexMap map = IndexMap::identity(shape.rank);
    shape[axis] = sizes().multiply(shape[axis], number(2));
    const Value half_done = update(builder_.uninitialized(first.dtype(), shape), map, first);
    map.start[axis] = first.shape()[axis];
    return {update(half_done, map, second), std::max(first.bound, second.bound)};
  }

  /// A late size. The identity keeps it so even if the value is an argument.
  Size any_measure(DType type) {
    const Value x = detach(as(fit(pick(), {}), type));
    return expect(size_of(x), type == DType::boolean ? 1 : 127);
  }

  /// A slice whose length depends on data.
  Bounded measured(Bounded x) {
    const Size length = sizes().maximum(any_measure(DType::i8), Sizes::zero);
    indices_.push_back(length);
    Extents shape = x.shape();
    Size& extent = shape[below(shape.rank)];
    const Size whole = extent;
    extent = sizes().minimum(whole, chance(50) ? length : sizes().maximum(whole, length));
    const Value part = view(x, IndexMap::identity(shape.rank), shape);
    // The second choice of extent is the whole, which only a check at run time can show.
    const bool is_whole = extent != sizes().minimum(whole, length);
    return {is_whole && chance(70) ? expect_shape(part, x.shape(), "measured") : part, x.bound};
  }

  Bounded opaque(Bounded x) {
    if (chance(30)) return {detach(x), x.bound};
    if (chance(50)) return {routine<Reversal>(x.dtype(), x.shape(), 0, Value(x)), x.bound};
    const Vector<Value> both =
        all_results(routine<Mirror>(x.dtype(), x.shape(), 0, Value(x)), {{x.dtype(), x.shape()}});
    return chance(50) ? Bounded{both[below(2)], x.bound} : combined({both[0], x.bound}, {both[1], x.bound});
  }
};

}  // namespace weft::detail
// NOLINTEND(cppcoreguidelines-slicing)
