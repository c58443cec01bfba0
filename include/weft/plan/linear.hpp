// Addresses as sums of counters times steps, and how far they reach.
#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// A size that is linear in the loops' counters.
struct Linear {
  struct Part {
    int depth = 0;
    Size step = Sizes::zero, extent = Sizes::zero;
  };
  Size start = Sizes::zero;
  Vector<Part> parts;
  int loop = none;  // the innermost one around it

  /// `size`, as the loop `innermost` and those around it see it.
  static Linear of(Plan& plan, Size size, int innermost) {
    Linear result{.start = size, .parts = {}, .loop = innermost};
    for (int id = innermost; plan.loops[id].parent != none; id = plan.loops[id].parent) {
      const Loop& loop = plan.loops[id];
      if (const Size step = plan.graph.sizes.stride(size, loop.depth); step != Sizes::zero)
        result.parts.push({loop.depth, step, loop.extent});
    }
    return result;
  }

  [[nodiscard]] bool ever_runs(const Plan& plan, const Index* sizes) const {
    for (int id = loop; id != none; id = plan.loops[id].parent)
      if (sizes[plan.loops[id].extent] <= 0) return false;
    return true;
  }

  [[nodiscard]] Index at(const Index* sizes, const Index* counters) const {
    Index value = sizes[start];
    for (const Part& part : parts) value += counters[part.depth] * sizes[part.step];
    return value;
  }
};

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_access() {
  fail("run: the graph is malformed: it reaches outside a buffer");
}

/// The least and the greatest value of a sum of counters times steps.
class Reach {
 public:
  Reach() = default;
  Reach(const Linear& linear, const Index* sizes) : least_(sizes[linear.start]), most_(least_) {
    for (const Linear::Part& part : linear.parts) add(sizes[part.step], sizes[part.extent]);
  }

  Reach& add(Index step, Index extent) {
    is_empty_ = is_empty_ || extent <= 0;
    if (is_empty_) return *this;
    Index& bound = step < 0 ? least_ : most_;
    bound = checked(SizeKind::add, bound, checked(SizeKind::multiply, step, extent - 1));
    return *this;
  }

  [[nodiscard]] bool is_empty() const { return is_empty_; }
  [[nodiscard]] Reach from(Index start) const {
    Reach moved = *this;
    moved.least_ = checked<SizeKind::add>(least_, start);
    moved.most_ = checked<SizeKind::add>(most_, start);
    return moved;
  }

  void expect_below(Index count) const {
    if (!is_empty_ && (least_ < 0 || most_ >= count)) refuse_access();
  }

 private:
  Index least_ = 0, most_ = 0;
  bool is_empty_ = false;
};

}  // namespace weft::detail
