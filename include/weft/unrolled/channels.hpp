// Finds strided stores that together fill a stretch of memory, such as those of x, y and z in an array of points.
#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// The kernel's stores to the buffer of one store, if there is exactly one for each element of their common stride.
struct Channels {
  int count = 0;               // 0 if there is not
  int stores[max_operands]{};  // in the order of their addresses
  int last = none;             // in the order of the terms

  constexpr Channels(const Plan& plan, const Kernel& kernel, int store) {
    const Sizes& sizes = plan.graph.sizes;
    const Term& own = plan.terms[store];
    const Index stride = sizes.value_or(own.stride, 0);
    if (stride < 2 || stride > max_operands) return;
    unsigned seen = 0;
    for (int id = kernel.first_term; id < kernel.end_term; ++id) {
      const Term& term = plan.terms[id];
      if (term.kind != TermKind::store || term.node != own.node) continue;
      const Address address(sizes, term.offset);
      if (term.loop != own.loop || term.operands[1] != none || term.op_id != 0 || term.pace != Sizes::zero ||
          address.row != Address(sizes, own.offset).row || address.channel < 0 || address.channel >= stride ||
          (seen >> address.channel & 1U) != 0)
        return;
      seen |= 1U << address.channel;
      stores[address.channel] = last = id;
    }
    if (seen + 1 == 1U << stride) count = static_cast<int>(stride);
  }

 private:
  struct Address {
    Size row;
    Index channel = 0;

    constexpr Address(const Sizes& sizes, Size offset) : row(offset) {
      if (const SizeExpr& sum = sizes[offset]; sum.kind == SizeKind::add && sizes.is_constant(sum.right)) {
        row = sum.left;
        channel = sizes[sum.right].value;
      }
    }
  };
};

}  // namespace weft::detail
