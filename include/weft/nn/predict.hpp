// `predict`: a model's results for many examples, computed a batch at a time.
#pragma once

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/nn/batches.hpp"
#include "weft/nn/options.hpp"
#include "weft/nn/steps.hpp"

namespace weft {
namespace detail::learn {

/// One batch of all the elements of one or more batches.
template <class Batch>
auto joined(const std::vector<Batch>& batches) {
  if constexpr (batches_leafwise<Batch>()) {
    Index total = 0;
    for (const Batch& batch : batches) total += detail::batch_size(batch, "predict");
    const auto allocate = [&]<class Leaf>(const Leaf& leaf) {
      return uninitialized<RowsTensor<Leaf>>("predict", with_extent(dims_of(leaf), 0, total));
    };
    auto all = tree::map(allocate, batches.front());
    for (Index first = 0; const Batch& batch : batches) {
      const auto append = [&](const auto& from, auto& to) {
        if (without_rows(dims_of(from)) != without_rows(dims_of(to)))
          fail("predict: results of shapes " + shape_text(without_rows(dims_of(to))) + " and " +
               shape_text(without_rows(dims_of(from))) + " do not make one batch");
        std::copy_n(from.data(), from.size(), to.data() + first * to.stride(0));
      };
      tree::for_each(append, batch, all);
      first += detail::batch_size(batch, "predict");
    }
    return all;
  } else {
    std::vector<typename RowOf<Batch>::type> rows;
    for (const Batch& batch : batches)
      for (Index i = 0, count = detail::batch_size(batch, "predict"); i < count; ++i)
        rows.push_back(detail::batch_element(batch, i));
    return detail::batch_of(std::span(std::as_const(rows)));
  }
}

inline namespace WEFT_DETAIL_ARCH {

/// Call it within `Runner::together`.
template <class Model, class Inputs>
auto predict_batches(const Model& model, const Inputs& inputs, const nn::BatchOptions& options) {
  detail::validate(model);
  const auto source = learn::batches_of(inputs, options.batch_size, "predict");
  Runner<Model>::expect_suitable(model, "predict", source);
  using Batch = typename decltype(source)::Batch;
  Runner<Model> runner(options.pool);
  const auto run = [&](const auto& batch) {
    if constexpr (is_dataset<Inputs> && IsPair<Batch>)
      return runner.predict(model, std::get<0>(batch));
    else
      return runner.predict(model, batch);
  };
  std::vector<decltype(run(std::declval<const Batch&>()))> results;
  const auto add = [&](const Batch& batch, Index /*batches*/) {
    results.push_back(learn::in_batch("predict", 0, std::ssize(results) + 1, [&] { return run(batch); }));
  };
  source.each({}, add);
  if constexpr (requires { source.empty(); })
    if (results.empty()) results.push_back(run(source.empty()));
  if (results.empty()) fail("predict: there are no examples");
  auto all = learn::joined(results);
  detail::validate(all);
  return all;
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail::learn

namespace nn {
inline namespace WEFT_DETAIL_ARCH {

/// `model(x)` for each batch, joined along axis 0. Of a dataset of pairs, it takes the first of each as `x`.
template <detail::learn::IsModel Model, detail::learn::Examples Inputs>
[[nodiscard]] auto predict(const Model& model, const Inputs& inputs, const BatchOptions& options = {}) {
  namespace learn = detail::learn;
  return learn::Runner<Model>::together(model, [&] { return learn::predict_batches(model, inputs, options); });
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace nn
}  // namespace weft
