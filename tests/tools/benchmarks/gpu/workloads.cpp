// weft's side of the GPU benchmark, as a library for compare.py. PyTorch's tensors come and go by DLPack.
#include "tools/benchmarks/workloads.hpp"

#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "weft/cuda.hpp"
#include "weft/dlpack.hpp"
#include "weft/fft.hpp"

namespace weft::bench {
namespace {

template <Index... Extents>
using Floats = cuda::View<const float, Extents...>;
using Vector = Floats<dyn>;
using Matrix = Floats<dyn, dyn>;
using Positions = cuda::View<const Index, dyn>;
using Projection = Floats<384, 384>;

const cuda::Device& gpu() {
  static const cuda::Device device;
  return device;
}

struct Workload {
  /// Compiles for arguments of these extents, and runs nothing.
  std::function<void(const Index* extents)> rehearse;
  /// Lends its results, and returns what calls it again, into those or for new ones.
  std::function<std::function<void(bool anew)>(DLManagedTensor** inputs, DLManagedTensor** results)> start;
};

template <class X>
X unset(const Index*& extents) {
  detail::Dims dims;
  while (dims.rank < X::rank) dims.push_back(*extents++);
  return X(detail::gpu::uninitialized_on(gpu().detail_queue().stream, detail::dtype_of<typename X::value_type>, dims));
}

template <class... X>
Workload taking(auto function) {
  const auto f = function.on(gpu());
  const auto rehearse = [=](const Index* extents) {
    std::apply([&](const X&... x) { return f.workspace(x...); }, std::tuple<X...>{unset<X>(extents)...});
  };
  const auto start = [=](DLManagedTensor** inputs, DLManagedTensor** results) {
    const auto next = [&] { return *inputs++; };
    const std::tuple<X...> arguments{from_dlpack<X>(next())...};
    const auto outputs = std::make_shared<decltype(std::apply(f, arguments))>(std::apply(f, arguments));
    detail::tree::for_each([&](const auto& y) { *results++ = to_dlpack(y); }, *outputs);
    return [=](bool anew) {
      std::apply([&](const X&... x) { anew ? void(f(x...)) : f.into(*outputs, x...); }, arguments);
    };
  };
  return {rehearse, start};
}

const Workload& workload(const std::string& name) {
  static const std::map<std::string, Workload> all{
      {"bias_gelu", taking<Matrix, Vector>(bias_gelu)},
      {"softmax", taking<Matrix>(row_softmax)},
      {"add_layer_norm", taking<Matrix, Matrix, Vector, Vector>(add_layer_norm)},
      {"adam", taking<Vector, Vector, Vector, Vector>(adam)},
      {"masked_mean", taking<Matrix, cuda::View<const bool, dyn, dyn>, Vector>(masked_mean)},
      {"balance", taking<Matrix, Floats<dyn, dyn, dyn>>(balance)},
      {"stencil", taking<Matrix>(stencil)},
      {"nbody", taking<Floats<3, dyn>, Vector>(nbody)},
      {"column_stats", taking<Matrix>(column_stats)},
      {"mlp_latency",
       taking<Floats<1, 32>, Floats<32, 64>, Floats<64>, Floats<64, 64>, Floats<64>, Floats<64, 10>, Floats<10>>(
           mlp_latency)},
      {"train_step",
       taking<Floats<784, 256>, Floats<256>, Floats<256, 10>, Floats<10>, Floats<dyn, 784>, Floats<dyn, 10>>(
           train_step)},
      {"encoder_layer", taking<Floats<dyn, 384>, Projection, Projection, Projection, Projection, Floats<384, 1536>,
                               Floats<1536, 384>, Floats<384>, Floats<384>>(encoder_layer)},
      {"affine", taking<Vector>(compile([](auto x) { return x * 2 + 1; }))},
      {"affine_bfloat16", taking<cuda::View<const bfloat16, dyn>>(compile([](auto x) { return x * 2 + 1; }))},
      {"row_sum", taking<Matrix>(compile([](auto x) { return sum<1>(x); }))},
      {"column_sum", taking<Matrix>(compile([](auto x) { return sum<0>(x); }))},
      {"transpose", taking<Matrix>(compile([](auto x) { return transpose(x); }))},
      {"gather", taking<Matrix, Positions>(compile([](auto x, auto at) { return gather(x, at); }))},
      {"scatter_add",
       taking<Matrix, Positions, Matrix>(compile([](auto x, auto at, auto rows) { return scatter_add(x, at, rows); }))},
      {"cumsum", taking<Matrix>(compile([](auto x) { return cumsum<1>(x); }))},
      {"sort", taking<Matrix>(compile([](auto x) { return sort(x); }))},
      {"top_10", taking<Matrix>(compile([](auto x) { return top_k<10>(x).first; }))},
      {"cross_entropy_gradient", taking<Matrix, Positions>(compile([](auto x, auto labels) {
         return grad([&](auto y) { return -mean(take_along_axis<1>(log_softmax<-1>(y), expand_dims<1>(labels))); })(x);
       }))},
      {"spectrum", taking<Matrix>(compile([](auto x) { return abs(fft::rfft(x)); }))},
      {"product_bfloat16", taking<cuda::View<const bfloat16, dyn, dyn>, cuda::View<const bfloat16, dyn, dyn>>(
                               compile([](auto a, auto b) { return matmul(a, b); }))},
  };
  return all.at(name);
}

std::function<void(bool)> started;

/// An exception must not reach Python.
bool succeeds(const auto& work) try {
  work();
  return true;
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
  return false;
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" bool weft_rehearse(const char* name, const Index* extents) {
  return succeeds([&] { workload(name).rehearse(extents); });
}

/// Without a name, it lets go of the last one's tensors.
extern "C" bool weft_start(const char* name, DLManagedTensor** inputs, DLManagedTensor** results) {
  return succeeds(
      [&] { started = name != nullptr ? workload(name).start(inputs, results) : std::function<void(bool)>(); });
}

/// Makes `calls` calls of the workload that was started last, and waits for the device after each `batch` of them.
extern "C" bool weft_repeat(int calls, int batch, bool anew) {
  return succeeds([&] {
    for (int call = 1; call <= calls; ++call) {
      started(anew);
      if (call % batch == 0) gpu().synchronize();
    }
  });
}

#pragma GCC visibility pop

}  // namespace weft::bench
