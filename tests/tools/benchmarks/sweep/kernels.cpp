// The swept kernels in weft, each beside its plain definition.
#include "tools/benchmarks/sweep/kernels.hpp"

#include <cmath>

#include "tools/benchmarks/sweep/functions.hpp"

namespace weft::bench {
namespace {

/// Hands `function` the matrix as a `View` if it is dense, and otherwise as a `StridedView`.
template <class T>
Index apply(auto function, auto out, const Operands<T>& o, auto... others) {
  if (o.column_stride == 1 && o.row_stride == o.columns)
    function.into(out, view<dyn, dyn>(o.matrix, o.rows, o.columns), others...);
  else
    function.into(out, view<dyn, dyn>(o.matrix, {o.rows, o.columns}, {o.row_stride, o.column_stride}), others...);
  return out.size();
}

double total(Index count, auto term) {
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += term(i);
  return sum;
}

}  // namespace

template <class T>
std::vector<SweptKernel<T>> swept_kernels() {
  using O = const Operands<T>&;
  static constexpr auto alike = [](O o) { return view<dyn, dyn>(o.out, o.rows, o.columns); };
  static constexpr auto vector = [](O o) { return view<dyn>(o.weights, o.columns); };
  static constexpr auto width = [](O o) { return product_width(o.columns); };
  return {
      {"elementwise", [](O o) { return apply(scale_and_shift, alike(o), o, vector(o)); },
       [](O o, Index at) { return o.at(at / o.columns, at % o.columns) * 2 + o.weights[at % o.columns]; }},
      {"row sum", [](O o) { return apply(row_sums, view<dyn>(o.out, o.rows), o); },
       [](O o, Index at) { return total(o.columns, [&](Index j) { return o.at(at, j); }); }},
      {"column sum", [](O o) { return apply(column_sums, view<dyn>(o.out, o.columns), o); },
       [](O o, Index at) { return total(o.rows, [&](Index i) { return o.at(i, at); }); }},
      {"softmax", [](O o) { return apply(row_softmax, alike(o), o); },
       [](O o, Index at) {
         const auto weight = [&](Index j) { return std::exp(o.at(at / o.columns, j)); };
         return weight(at % o.columns) / total(o.columns, weight);
       }},
      {"transpose", [](O o) { return apply(transposed, view<dyn, dyn>(o.out, o.columns, o.rows), o); },
       [](O o, Index at) { return o.at(at % o.rows, at / o.rows); }},
      {"gather rows", [](O o) { return apply(picked_rows, alike(o), o, view<dyn>(o.picks, o.rows)); },
       [](O o, Index at) { return o.at(o.picks[at / o.columns], at % o.columns); }},
      {"gather columns", [](O o) { return apply(picked_columns, alike(o), o, view<dyn>(o.picks + o.rows, o.columns)); },
       [](O o, Index at) { return o.at(at / o.columns, o.picks[o.rows + at % o.columns]); }},
      {"times vector", [](O o) { return apply(product, view<dyn>(o.out, o.rows), o, vector(o)); },
       [](O o, Index at) { return total(o.columns, [&](Index k) { return o.at(at, k) * o.weights[k]; }); }},
      {"product",
       [](O o) {
         return apply(product, view<dyn, dyn>(o.out, o.rows, width(o)), o,
                      view<dyn, dyn>(o.weights, o.columns, width(o)));
       },
       [](O o, Index at) {
         const Index n = width(o);
         return total(o.columns, [&](Index k) { return o.at(at / n, k) * o.weights[k * n + at % n]; });
       }},
  };
}

template std::vector<SweptKernel<float>> swept_kernels();
template std::vector<SweptKernel<double>> swept_kernels();

}  // namespace weft::bench
