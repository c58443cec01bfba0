// Makes a random graph from a seed, with arguments on which it is valid and its arithmetic is exact.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "support/random_nodes.hpp"
#include "weft/graph/primitives/reduce_runs.hpp"
#include "weft/graph/primitives/remainder.hpp"
#include "weft/plan/plan.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): the builders take a `Bounded` as its plain `Value`
namespace weft::detail {

struct RandomCase {
  Graph graph;
  std::vector<PlainArray> arguments;
  std::vector<Index> slots;
  Target target;
  bool must_fail = false;  // by a check of the operation "planted"

  static const OpTable& ops() {
    return test::ops<prim::Square, prim::Mod, prim::Fma, prim::Fms, prim::Fnma, CostlyNegative, Reversal, Mirror,
                     prim::ReduceRuns>();
  }
};

class RandomGraph : RandomNodes {
 public:
  explicit RandomGraph(std::uint32_t seed) : RandomNodes(seed) {}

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
    for (bool* const has : {&case_.target.has_variants, &case_.target.transposes_tiles, &case_.target.has_panels})
      *has = chance(90);
    if (chance(10)) case_.target.shortest_part = 0;
    return case_;
  }

 private:
  static constexpr int kinds = 18, common_kinds = 4;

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
      indices_.push_back(expect(loop.iteration(), 2));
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
// NOLINTEND(cppcoreguidelines-slicing)
