// The twelve workloads, as a user of weft writes them. workloads/problems.cpp has their shapes.
#pragma once

#include <tuple>

#include "weft/weft.hpp"

namespace weft::bench {

inline constexpr auto bias_gelu = compile([](auto x, auto bias) { return gelu_tanh(x + bias); });

inline constexpr auto row_softmax = compile([](auto x) { return softmax<-1>(x); });

inline constexpr auto add_layer_norm =
    compile([](auto x, auto skip, auto gain, auto bias) { return layer_norm(x + skip, gain, bias); });

inline constexpr auto adam = compile([](auto weights, auto momentum, auto power, auto slope) {
  momentum = 0.9 * momentum + 0.1 * slope;
  power = 0.999 * power + 0.001 * slope * slope;
  return std::tuple{weights - 1e-3 * momentum / (sqrt(power) + 1e-7), momentum, power};
});

inline constexpr auto masked_mean =
    compile([](auto x, auto mask, auto weights) { return sum(where(mask, x * weights, 0)) / cast<float>(sum(mask)); });

/// Each pair of nodes in each cluster trades work, as far as the link between them allows.
inline constexpr auto balance = compile([](auto work, auto bandwidth) {
  const auto trade = (expand_dims<-1>(work) - expand_dims<-2>(work)) / 4;
  return work + sum<-1>(maximum(minimum(trade, bandwidth), -bandwidth));
});

inline constexpr auto stencil = compile([](auto u) {
  constexpr auto inner = range<1, -1>();
  return 0.25 * (slice(u, upto<-2>(), inner) + slice(u, from<2>(), inner) + slice(u, inner, upto<-2>()) +
                 slice(u, inner, from<2>()));
});

inline constexpr auto nbody = compile([](auto positions, auto masses) {
  const auto apart = expand_dims<1>(positions) - expand_dims<2>(positions);
  const auto nearness = rsqrt(sum<0>(apart * apart) + 1e-3);
  return sum<-1>(apart * (masses * nearness * nearness * nearness));
});

inline constexpr auto column_stats = compile([](auto x) { return std::tuple{mean<0>(x), variance<0>(x)}; });

inline constexpr auto mlp_latency = compile([](auto x, auto w1, auto b1, auto w2, auto b2, auto w3, auto b3) {
  return matmul(relu(matmul(relu(matmul(x, w1) + b1), w2) + b2), w3) + b3;
});

inline constexpr auto classifier_loss = [](auto parameters, auto x, auto labels) {
  const auto [w1, b1, w2, b2] = parameters;
  return -mean(sum<-1>(log_softmax<-1>(matmul(relu(matmul(x, w1) + b1), w2) + b2) * labels));
};

inline constexpr auto train_step = compile([](auto w1, auto b1, auto w2, auto b2, auto x, auto labels) {
  const auto [dw1, db1, dw2, db2] = grad(classifier_loss)(std::tuple{w1, b1, w2, b2}, x, labels);
  return std::tuple{w1 - 0.1 * dw1, b1 - 0.1 * db1, w2 - 0.1 * dw2, b2 - 0.1 * db2};
});

inline constexpr auto encoder = [](auto x, auto wq, auto wk, auto wv, auto wo, auto w1, auto w2, auto gain, auto bias) {
  const auto heads = [&](auto w) { return transpose<1, 0, 2>(reshape<dyn, 12, 32>(matmul(x, w))); };
  const auto scores = matmul(heads(wq), transpose<0, 2, 1>(heads(wk))) * 0.1767766953;  // 1 / sqrt(32)
  const auto attended = reshape<dyn, 384>(transpose<1, 0, 2>(matmul(softmax<-1>(scores), heads(wv))));
  const auto h = layer_norm(x + matmul(attended, wo), gain, bias);
  return layer_norm(h + matmul(gelu_tanh(matmul(h, w1)), w2), gain, bias);
};
inline constexpr auto encoder_layer = compile(encoder);

}  // namespace weft::bench
