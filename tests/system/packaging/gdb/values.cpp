// Values for the debugger to print. expected.txt has what it must say of each.
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>
#include <weft/dynamic/any_tensor.hpp>
#include <weft/weft.hpp>

using weft::AnyTensor, weft::dyn, weft::Tensor;

/// Memory in which no `T` has been made yet.
template <class T>
union Garbage {
  explicit Garbage(int byte) { std::memset(static_cast<void*>(this), byte, sizeof(T)); }
  ~Garbage() {}
  T value;
};

void stop() {}

int main() {
  Tensor<float, 2, 3> small{{1, 2, 3}, {4, 5, 6.5}};
  const Tensor<double, dyn, 2> heap{{1, 2}, {3, 4}, {5, 6}};
  const auto& reference = heap;
  const Tensor<int> scalar = 7;
  const Tensor<float, dyn, 3> empty;
  const Tensor<float, 2, 0> static_empty;
  const Tensor<bool, 2> flags{true, false};
  const Tensor<std::int8_t, 2> bytes{-1, 65};
  const Tensor<weft::half, 2> halves{1.5F, -0.25F};
  const weft::bfloat16 brain = -2.5F;
  Tensor<int, 1000> long_row;
  std::iota(long_row.begin(), long_row.end(), 0);
  auto large = Tensor<int, dyn, dyn>::zeros(1000, 100);
  std::iota(large.begin(), large.end(), 0);

  const auto view = weft::view(heap);
  const auto point = weft::view(&small(1, 1));
  const auto cube = weft::view<2, dyn, 2>(long_row.data(), 2, 2, 2);
  const auto transposed = weft::view<3, 2>(small.data(), {3, 2}, {1, 3});
  const auto reversed = weft::view<dyn, 3>(small.data() + 5, {2, 3}, {-3, -1});
  const auto repeated = weft::view<dyn>(small.data(), {3}, {0});

  const weft::Variable<float, 2, 3> variable(small);
  const AnyTensor any = heap;
  const AnyTensor any_halves = halves;
  const AnyTensor any_empty;
  const struct {
    Tensor<int> first;
    int second;
  } nested{scalar, 1};

  Tensor<int, 1000> moved;
  const auto taker = std::move(moved);
  const Garbage<Tensor<float, dyn, dyn>> negative(0xAB), huge(0x55);
  const Garbage<weft::View<float, 3>> wild(0x55);
  const Garbage<AnyTensor> any_garbage(0x55);
  stop();
}
