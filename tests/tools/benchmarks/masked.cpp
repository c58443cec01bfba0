// What `Masked` costs over the same function on two bare tensors.
#include <memory>
#include <string>

#include "tools/benchmarks/harness.hpp"
#include "weft/types.hpp"

namespace weft::bench {
namespace {

constexpr auto bare = compile([](auto values, auto mask) { return sum<1>(where(mask, tanh(values * 2 + 1), 0)); });
constexpr auto masked = compile([](auto x) { return sum<1>(tanh(x * 2 + 1)); });

struct Data {
  types::Masked<Tensor<float, dyn, 256>, Tensor<bool, dyn, 256>> x;
  Tensor<float, dyn> sums;
};

void set_up() {
  for (const Index rows : {16, 1024}) {
    const auto data = std::make_shared<Data>();
    data->x.values = noise(Tensor<float, dyn, 256>::zeros(rows, 256));
    data->x.mask = noise(data->x.values) > 0;
    const std::string workload = "masked row sums " + std::to_string(rows) + "x256";
    expect_close(workload, masked(data->x), bare(data->x.values, data->x.mask));
    compare(workload, {{"two tensors", [data] { bare.into(data->sums, data->x.values, data->x.mask); }},
                       {"Masked", [data] { masked.into(data->sums, data->x); }}});
  }
}

const bool registered = add(set_up);

}  // namespace
}  // namespace weft::bench
