// Finds the matrix products without an epilogue, which can be written straight to where they are stored.
#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Whether `store` runs once for each element of the product, in a loop over rows, and puts them one after another.
constexpr bool stores_densely(Plan& plan, const PanelProduct& product, const Term& store) {
  Sizes& sizes = plan.graph.sizes;
  int loop = store.loop;
  const auto walks = [&](Size index, Size extent, Size stride) {
    const Loop& own = plan.loops[loop];
    loop = own.parent;
    return loop != none && own.counter == index && own.extent == extent &&
           sizes.stride(store.offset, own.depth) == stride;
  };
  return (product.columns == Sizes::one || walks(product.column, product.columns, Sizes::one)) &&
         walks(product.row, product.rows, product.columns);
}

constexpr void find_bare_products(Plan& plan) {
  for (int number = 0; number < plan.fused_kernels; ++number) {
    // Three terms can only be the product, the load from its panel, and the store of that.
    const Kernel& kernel = plan.kernels[number];
    if (kernel.end_term - kernel.first_term != 3 || plan.terms[kernel.first_term].kind != TermKind::product) continue;
    PanelProduct& product = plan.products[static_cast<int>(plan.terms[kernel.first_term].bits)];
    const Term& store = plan.terms[kernel.end_term - 1];
    if (kernel.variant == none && store.op_id == 0 && stores_densely(plan, product, store))
      product.bare_store = kernel.end_term - 1;
  }
}

}  // namespace weft::detail
