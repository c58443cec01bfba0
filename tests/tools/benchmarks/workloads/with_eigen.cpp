// The workloads in Eigen's Tensor module, as a careful user writes them: reductions are evaluated before they are
// broadcast, extents of 1 are known to the compiler, and temporaries are kept from call to call.
// `flatten` keeps the compiler from giving up on inlining in so large a file.
#include <algorithm>
#include <array>
#include <unsupported/Eigen/CXX11/Tensor>

#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {
namespace {

using Eigen::Index;
template <int Rank, class T = float>
using Tensor = Eigen::Tensor<T, Rank, Eigen::RowMajor>;
template <int Rank, class T = float>
using Map = Eigen::TensorMap<Tensor<Rank, T>, Eigen::Aligned>;
template <Index Axis>
using Along = Eigen::IndexList<Eigen::type2index<Axis>>;
using One = Eigen::type2index<1>;
using Pair = std::array<Index, 2>;
using Triple = std::array<Index, 3>;

template <int Rank, class T = float>
Map<Rank, T> map(const Array& array) {
  std::array<Index, std::size_t{Rank}> extents{};
  std::ranges::copy(array.shape, extents.begin());
  return {array.data<T>(), extents};
}

Map<2> map(Tensor<2>& tensor) { return {tensor.data(), tensor.dimensions()}; }

auto tall(Index rows) {
  Eigen::IndexList<Index, One> extents;
  extents.set(0, rows);
  return extents;
}
auto wide(Index columns) {
  Eigen::IndexList<One, Index> extents;
  extents.set(1, columns);
  return extents;
}

/// Repeats a vector as each row, or as each column, of a matrix with the shape of `like`.
auto as_rows(const auto& vector, const auto& like) {
  return vector.reshape(wide(like.dimension(1))).broadcast(tall(like.dimension(0)));
}
auto as_columns(const auto& vector, const auto& like) {
  return vector.reshape(tall(like.dimension(0))).broadcast(wide(like.dimension(1)));
}

template <Index Left = 1, Index Right = 0>
auto product(const auto& a, const auto& b) {
  return a.contract(b, std::array{Eigen::IndexPair<Index>(Left, Right)});
}

void apply_gelu(Map<2> h) { h = 0.5F * h * (1.F + (0.7978845608F * (h + 0.044715F * h * h * h)).tanh()); }

void softmax_into(Map<2> y, const Map<2>& x) {
  y = (x - as_columns(x.maximum(Along<1>()).eval(), x)).exp();
  y = y * as_columns(y.sum(Along<1>()).inverse().eval(), y);
}

void apply_layer_norm(Map<2> h, const Map<1>& gain, const Map<1>& bias) {
  h = h - as_columns(h.mean(Along<1>()).eval(), h);
  h = h * as_columns((h.square().mean(Along<1>()) + 1e-5F).rsqrt().eval(), h) * as_rows(gain, h) + as_rows(bias, h);
}

[[gnu::flatten]] void bias_gelu(const Arrays& in, const Arrays& out) {
  auto y = map<2>(out[0]);
  y = map<2>(in[0]) + as_rows(map<1>(in[1]), y);
  apply_gelu(y);
}

[[gnu::flatten]] void softmax(const Arrays& in, const Arrays& out) { softmax_into(map<2>(out[0]), map<2>(in[0])); }

[[gnu::flatten]] void add_layer_norm(const Arrays& in, const Arrays& out) {
  auto y = map<2>(out[0]);
  y = map<2>(in[0]) + map<2>(in[1]);
  apply_layer_norm(y, map<1>(in[2]), map<1>(in[3]));
}

void adam(const Arrays& in, const Arrays& out) {
  const auto slope = map<1>(in[3]);
  auto momentum = map<1>(out[1]);
  auto power = map<1>(out[2]);
  momentum = 0.9F * map<1>(in[1]) + 0.1F * slope;
  power = 0.999F * map<1>(in[2]) + 0.001F * slope * slope;
  map<1>(out[0]) = map<1>(in[0]) - 1e-3F * momentum / (power.sqrt() + 1e-7F);
}

[[gnu::flatten]] void masked_mean(const Arrays& in, const Arrays& out) {
  const auto x = map<2>(in[0]);
  const auto mask = map<2, bool>(in[1]);
  map<0>(out[0]) = mask.select(x * as_rows(map<1>(in[2]), x), x.constant(0)).sum() / mask.cast<float>().sum();
}

[[gnu::flatten]] void balance(const Arrays& in, const Arrays& out) {
  const auto work = map<2>(in[0]);
  const auto bandwidth = map<3>(in[1]);
  const Index clusters = work.dimension(0);
  const Index nodes = work.dimension(1);
  const auto own = work.reshape(Triple{clusters, nodes, 1}).broadcast(Triple{1, 1, nodes});
  const auto other = work.reshape(Triple{clusters, 1, nodes}).broadcast(Triple{1, nodes, 1});
  map<2>(out[0]) = work + ((own - other) * 0.25F).cwiseMin(bandwidth).cwiseMax(-bandwidth).sum(Along<2>());
}

[[gnu::flatten]] void stencil(const Arrays& in, const Arrays& out) {
  const auto u = map<2>(in[0]);
  const auto from = [&](Index row, Index column) {
    return u.slice(Pair{row, column}, Pair{u.dimension(0) - 2, u.dimension(1) - 2});
  };
  map<2>(out[0]) = 0.25F * (from(0, 1) + from(2, 1) + from(1, 0) + from(1, 2));
}

[[gnu::flatten]] void nbody(const Arrays& in, const Arrays& out) {
  const auto positions = map<2>(in[0]);
  const Index bodies = positions.dimension(1);
  static Tensor<3> apart(3, bodies, bodies);
  static Tensor<2> strength(bodies, bodies);
  apart = positions.reshape(Triple{3, 1, bodies}).broadcast(Triple{1, bodies, 1}) -
          positions.reshape(Triple{3, bodies, 1}).broadcast(Triple{1, 1, bodies});
  const auto square = apart.chip<0>(0).square() + apart.chip<0>(1).square() + apart.chip<0>(2).square();
  strength = (square + 1e-3F).rsqrt().cube() * as_rows(map<1>(in[1]), strength);
  for (Index axis = 0; axis < 3; ++axis)
    map<2>(out[0]).chip<0>(axis) = (apart.chip<0>(axis) * strength).sum(Along<1>());
}

[[gnu::flatten]] void column_stats(const Arrays& in, const Arrays& out) {
  const auto x = map<2>(in[0]);
  auto means = map<1>(out[0]);
  means = x.mean(Along<0>());
  map<1>(out[1]) = (x - as_rows(means, x)).square().mean(Along<0>());
}

void mlp_latency(const Arrays& in, const Arrays& out) {
  const auto dense = [&](const auto& x, std::size_t first) {
    return product(x, map<2>(in[first])) + Map<2>(in[first + 1].data(), 1, in[first + 1].shape[0]);
  };
  static Tensor<2> first(1, 64);
  static Tensor<2> second(1, 64);
  map(first) = dense(map<2>(in[0]), 1).cwiseMax(0.F);
  map(second) = dense(map(first), 3).cwiseMax(0.F);
  map<2>(out[0]) = dense(map(second), 5);
}

void train_step(const Arrays& in, const Arrays& out) {
  const auto w1 = map<2>(in[0]);
  const auto b1 = map<1>(in[1]);
  const auto w2 = map<2>(in[2]);
  const auto b2 = map<1>(in[3]);
  const auto x = map<2>(in[4]);
  const Index batch = x.dimension(0);
  static Tensor<2> hidden(batch, 256);
  static Tensor<2> d_hidden(batch, 256);
  static Tensor<2> logits(batch, 10);
  static Tensor<2> d_logits(batch, 10);
  hidden = (product(x, w1) + as_rows(b1, hidden)).cwiseMax(0.F);
  logits = product(hidden, w2) + as_rows(b2, logits);
  softmax_into(map(d_logits), map(logits));
  d_logits = (d_logits - map<2>(in[5])) * (1 / static_cast<float>(batch));
  d_hidden = product<1, 1>(d_logits, w2) * (hidden > 0.F).cast<float>();
  map<2>(out[0]) = w1 - 0.1F * product<0, 0>(x, d_hidden);
  map<1>(out[1]) = b1 - 0.1F * d_hidden.sum(Along<0>());
  map<2>(out[2]) = w2 - 0.1F * product<0, 0>(hidden, d_logits);
  map<1>(out[3]) = b2 - 0.1F * d_logits.sum(Along<0>());
}

void encoder_layer(const Arrays& in, const Arrays& out) {
  const auto x = map<2>(in[0]);
  const auto gain = map<1>(in[7]);
  const auto bias = map<1>(in[8]);
  const Index tokens = x.dimension(0);
  static std::array<Tensor<2>, 3> projected;  // queries, keys and values
  static std::array<Tensor<2>, 3> head;
  static Tensor<2> attended(tokens, 384);
  static Tensor<2> scores;
  static Tensor<2> h;
  static Tensor<2> wider;
  for (std::size_t i = 0; i < 3; ++i) projected[i] = product(x, map<2>(in[1 + i]));
  for (Index column = 0; column < 384; column += 32) {
    const Pair start{0, column};
    const Pair extents{tokens, 32};
    for (std::size_t i = 0; i < 3; ++i) head[i] = projected[i].slice(start, extents);
    head[0] = head[0] * 0.1767766953F;
    scores = product<1, 1>(head[0], head[1]);
    softmax_into(map(scores), map(scores));
    attended.slice(start, extents) = product(scores, head[2]);
  }
  h = x + product(attended, map<2>(in[4]));
  apply_layer_norm(map(h), gain, bias);
  wider = product(h, map<2>(in[5]));
  apply_gelu(map(wider));
  map<2>(out[0]) = h + product(wider, map<2>(in[6]));
  apply_layer_norm(map<2>(out[0]), gain, bias);
}

const bool entered = enter("Eigen", {{"bias_gelu", bias_gelu},
                                     {"softmax", softmax},
                                     {"add_layer_norm", add_layer_norm},
                                     {"adam", adam},
                                     {"masked_mean", masked_mean},
                                     {"balance", balance},
                                     {"stencil", stencil},
                                     {"nbody", nbody},
                                     {"column_stats", column_stats},
                                     {"mlp_latency", mlp_latency},
                                     {"train_step", train_step},
                                     {"encoder_layer", encoder_layer}});

}  // namespace
}  // namespace weft::bench
