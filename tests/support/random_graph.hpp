// Makes a random graph from a seed, with arguments on which it is valid and its arithmetic is exact.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "support/random_values.hpp"
#include "weft/passes/plan.hpp"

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
  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    const T* const from = static_cast<const T*>(call.operands[0].data);
    std::reverse_copy(from, from + checked_size(name, call.result.dims, 1), static_cast<T*>(call.result.data));
  }
};

struct RandomCase {
  Graph graph;
  std::vector<PlainArray> arguments;
  std::vector<Index> slots;
  Target target;
  bool must_fail = false;  // by a check of the operation "planted"

  static const OpTable& ops() {
    return test::ops<prim::Square, prim::Fma, prim::Fms, prim::Fnma, CostlyNegative, Reversal>();
  }
};

class RandomGraph : RandomValues {
 public:
  explicit RandomGraph(std::uint32_t seed) : RandomValues(seed) {}

  RandomCase make() && {
    const int register_bytes = one_of({16, 32, 64});
    case_.target = {register_bytes, register_bytes == 64 ? 32 : 16};
    add_parameters();
    // Leaving kinds of node out makes the others meet each other more often.
    for (int kind = 0, percent = one_of({15, 30, 60}); kind < kinds; ++kind)
      if (chance(kind < common_kinds ? 55 : percent)) moves_.insert(moves_.end(), kind < common_kinds ? 3 : 1, kind);
    moves_.push_back(0);
    for (int rounds = one_of({1, 1, 1, 2}); rounds > 0; --rounds) {
      grow(1 + below(chance(2) ? 100 : one_of({4, 10, 20})));
      add_outputs();
    }
    // What a run measures for itself must not be given away.
    slots_.resize(static_cast<std::size_t>(sizes().slots));
    for (const SizeExpr& size : sizes().exprs)
      if (size.kind == SizeKind::measured) expect(static_cast<Size>(&size - sizes().exprs.begin()), 0);
    case_.graph = builder_.graph;
    case_.slots = slots_;
    return case_;
  }

 private:
  static constexpr int kinds = 18, common_kinds = 4;
  static constexpr Index most_elements = 1500;

  void grow(int count) {
    for (; count > 0; --count) stock_.push_back(make_value(moves_[below(moves_.size())]));
  }

  Bounded make_value(int kind) {
    switch (kind) {
      case 0: return arithmetic(numeric(pick()));
      case 1: return unary(numeric(pick()));
      case 2: return reduction(pick(1));
      case 3: return normalised(pick(1));
      case 4: return as(pick(), any_type());
      case 5: return choice(pick());
      case 6: return fit(pick(), any_shape(below(5), most_elements));
      case 7: return rearranged(pick(1));
      case 8: return reshaped(pick(1));
      case 9: return product();
      case 10: return gathered(pick(1));
      case 11: return updated(pick(1));
      case 12: return scattered(numeric(pick(1)));
      case 13: return leaf();
      case 14: return measured(pick(1));
      case 15: return opaque(numeric(pick()));
      case 16: return depth_ < 3 ? loop() : pick();
      default: return depth_ < 3 ? branch() : pick();
    }
  }

  Index any_length() {
    const Index lanes = case_.target.register_bytes / one_of({1, 4, 4, 4, 8});
    if (chance(4)) return 0;
    if (chance(8)) return one_of({70, 97, 200, 300, 1100});
    return chance(55) ? 1 + below(5) : lanes * one_of({1, 1, 2, 4}) + below(3) - 1;
  }

  /// Gives the newest strides, one for each axis, a padded, permuted and flipped layout. Returns memory that holds it.
  PlainArray lay_out_strides(DType type, const Dims& dims) {
    const Extents strides = builder_.graph.maps[builder_.graph.maps.size() - 1].step;
    Index span = one_of({1, 1, 2});
    Index origin = 0;
    for (const int axis : shuffled_axes(dims.rank)) {
      const Index length = std::max<Index>(dims[axis], 1);
      const bool flipped = chance(20);
      expect(strides[axis], flipped ? -span : span);
      if (flipped) origin += span * (length - 1);
      span = span * length + below(2);
    }
    PlainArray memory = PlainArray::filled(type, {span}, 0);
    memory.origin = origin;
    return memory;
  }

  void add_parameters() {
    const std::vector<Index> lengths{any_length(), any_length(), any_length()};
    const int percent_dyn = one_of({0, 50, 100});
    const DType usual_type = any_type();
    for (int count = 1 + below(3); count > 0; --count) {
      Dims dims;
      Dims declared;
      for (int rank = one_of({0, 1, 1, 2, 2, 2, 2, 3, 3, 4}); rank > 0; --rank) {
        const Index length = lengths[below(lengths.size())];
        dims.push_back(length * checked_size("random", dims, 1) > most_elements ? 1 + below(2) : length);
        declared.push_back(chance(percent_dyn) ? dyn : dims[dims.rank - 1]);
      }
      const bool strided = chance(20);
      const Value x = builder_.parameter(chance(70) ? usual_type : any_type(), declared, strided);
      for (int axis = 0; axis < dims.rank; ++axis) extents_.push_back(expect(x.shape()[axis], dims[axis]));
      PlainArray argument = strided ? lay_out_strides(x.dtype(), dims) : PlainArray::filled(x.dtype(), dims, 0);
      for (Bits& bits : argument.elements)
        bits = number_as(x.dtype(), x.dtype() == DType::boolean ? below(2) : below(15) - 7);
      case_.arguments.push_back(argument);
      stock_.push_back({x, 7});
    }
    extents_.push_back(number(1 + below(5)));
    if (chance(40)) {
      const Index value = below(5);
      indices_.push_back(expect(size_of(builder_.parameter(DType::i32, {})), value));
      case_.arguments.push_back(PlainArray::filled(DType::i32, {}, to_bits(value)));
    }
  }

  /// The values in stock, from position `first` on, that no node uses.
  [[nodiscard]] std::vector<Bounded> unused(std::size_t first) const {
    std::vector<Bounded> values;
    for (std::size_t i = first; i < stock_.size(); ++i) {
      const auto uses = [&](const Node& node) { return std::ranges::count(node.operands, stock_[i].id) > 0; };
      if (std::ranges::none_of(builder_.graph.nodes, uses)) values.push_back(stock_[i]);
    }
    return values;
  }

  /// `x` with the unused values from position `first` on mixed in, so that they are not dead.
  Bounded with_unused(Bounded x, std::size_t first) {
    const DType type = x.dtype();
    for (const Bounded& other : unused(first)) {
      if (other.id == x.id || chance(50)) continue;
      x = numeric(x);
      x = combined(x, fit(as(other, x.dtype()), x.shape()));
    }
    return as(x, type);
  }

  void add_outputs() {
    std::vector<Value> results{stock_.back()};
    for (int count = one_of({0, 0, 1, 3}); count > 0; --count) results.insert(results.begin(), pick());
    for (const Value x : unused(case_.arguments.size()))
      if (x.id != stock_.back().id && chance(70)) results.push_back(x);
    for (Value x : results) {
      if (chance(1)) {
        const Size left = any_extent();
        const Size right = any_extent();
        const bool differ = estimate(left) != estimate(right);
        x = guard(x, {differ ? left : sizes().add(left, Sizes::one), differ ? Check::equal : Check::at_most, right,
                      "planted"});
        case_.must_fail = true;
      }
      const bool strided = chance(15) && !sizes().is_late(x.shape());
      builder_.output(x, strided);
      if (strided) lay_out_strides(x.dtype(), sizes().evaluate(x.shape(), slots_.data()));
    }
  }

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
    const Bounded values = limited(fit(as(chance(25) ? x : pick(), x.dtype()), window), tame);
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
    const Value x = builder_.add(over(Kind::identity, as(fit(pick(), {}), type)));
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
    if (chance(30)) return {builder_.add(over(Kind::identity, x)), x.bound};
    return {routine<Reversal>(x.dtype(), x.shape(), 0, Value(x)), x.bound};
  }

  /// Runs `body` within a region, whose values and indices are then forgotten.
  template <class F>
  void scoped(F body) {
    const std::size_t values = stock_.size();
    const std::size_t indices = indices_.size();
    ++depth_;
    body();
    --depth_;
    stock_.resize(values);
    indices_.resize(indices);
  }

  Bounded loop() {
    std::vector<Bounded> state;
    for (int count = 1 + below(3); count > 0; --count)
      state.push_back(limited(state.empty() || chance(50) ? pick() : partner(state.back()), tame));
    const bool stops_early = chance(25);
    if (stops_early) state.push_back({builder_.constant(DType::boolean, chance(90) ? 1 : 0)});
    const Size most = number(one_of({0, 1, 2, 2, 3, 3}));
    LoopBuilder loop(builder_,
                     chance(60) ? most : sizes().minimum(indices_.empty() ? any_extent() : indices_.back(), most));
    scoped([&] {
      for (Bounded& carry : state) stock_.push_back(carry = {loop.carry(carry), tame});
      indices_.push_back(expect(loop.turn(), 2));
      const std::size_t body = stock_.size();
      grow(below(5));
      std::vector<Value> next;
      for (const Bounded& carry : state) {
        const Bounded other = state[below(state.size())];
        const int way = below(10);
        const Bounded value = way < 3 && other.shape() == carry.shape() ? other
                              : way < 5 && carry.rank() > 0             ? updated(carry)
                              : way < 8                                 ? arithmetic(numeric(carry))
                                                                        : partner(carry);
        stock_.push_back(limited(as(with_unused(value, body), carry.dtype()), tame));
        next.push_back(stock_.back());
      }
      for (std::size_t i = 0; i < state.size(); ++i) loop.next(state[i], next[i]);
    });
    loop.close(stops_early ? state.back() : Value{});
    for (const int i : shuffled_axes(static_cast<int>(state.size())))
      stock_.push_back({loop.result(state[static_cast<std::size_t>(i)]), tame});
    if (chance(20)) {
      grow(1);
      stock_.push_back({loop.result(state[0]), tame});
    }
    return pick();
  }

  Bounded branch() {
    const Size condition = chance(50)
                               ? any_measure(DType::boolean)
                               : sizes().less(number(below(4)), indices_.empty() ? any_extent() : indices_.back());
    BranchBuilder branch(builder_, condition);
    std::vector<Bounded> firsts;
    std::vector<Bounded> seconds;
    const std::size_t body = stock_.size();
    scoped([&] {
      grow(below(4));
      for (int count = 1 + below(3); count > 0; --count) {
        Bounded x = with_unused(pick(), body);
        // A check in a branch that is not taken may be false.
        if (!is_late(condition) && estimate(condition) == 0 && chance(20))
          x = {guard(x, {any_extent(), Check::equal, number(12345), "untaken"}), x.bound};
        firsts.push_back({branch.yield(x), x.bound});
      }
    });
    branch.otherwise();
    scoped([&] {
      grow(below(4));
      for (const Bounded& first : firsts) {
        const bool alike = !sizes().is_late(first.shape()) && chance(75);
        const Bounded x =
            fit(as(with_unused(pick(), body), first.dtype()), alike ? first.shape() : any_shape(first.rank(), 200));
        seconds.push_back({branch.yield(x), x.bound});
      }
    });
    branch.close();
    for (std::size_t i = 0; i < firsts.size(); ++i)
      stock_.push_back({branch.result(firsts[i], seconds[i]), std::max(firsts[i].bound, seconds[i].bound)});
    if (chance(15))
      stock_.push_back({branch.result(firsts[0], seconds[0]), std::max(firsts[0].bound, seconds[0].bound)});
    return pick();
  }

  RandomCase case_;
  std::vector<int> moves_;
  int depth_ = 0;
};

inline RandomCase random_case(std::uint32_t seed) { return RandomGraph(seed).make(); }

}  // namespace weft::detail
