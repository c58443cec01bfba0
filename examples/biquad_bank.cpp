// A bank of band-pass biquad filters, as one `scan` over the samples of a block. Each block runs through a workspace
// that was made beforehand, as an audio thread needs. A plain loop checks the result, and both are timed.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <numbers>
#include <tuple>
#include <utility>
#include <weft/weft.hpp>

#include "allocations.hpp"

namespace {

using weft::dyn, weft::Index, weft::Tensor, weft::Variable;

constexpr Index bands = 16;
constexpr Index block_length = 256;
constexpr Index blocks = 4000;
constexpr double sample_rate = 48000;

using PerBand = Tensor<float, bands>;
using Samples = weft::View<const float, dyn>;
using Filtered = Tensor<float, dyn, bands>;

/// Each field has one number for each band. In a band-pass filter, b1 is 0 and b2 is -b0.
template <class B0, class A1, class A2>
struct Coefficients {
  B0 b0;
  A1 a1;
  A2 a2;
  WEFT_EXTENSION_TYPE(Coefficients, "example.Coefficients", b0, a1, a2);
};
using Bank = Coefficients<PerBand, PerBand, PerBand>;

/// Bands half an octave apart, from 80 Hz up.
Bank design() {
  Bank bank;
  for (Index band = 0; band < bands; ++band) {
    const double angle = 2 * std::numbers::pi * 80 * std::exp2(static_cast<double>(band) / 2) / sample_rate;
    const double width = std::sin(angle) / 6;
    bank.b0(band) = static_cast<float>(width / (1 + width));
    bank.a1(band) = static_cast<float>(-2 * std::cos(angle) / (1 + width));
    bank.a2(band) = static_cast<float>((1 - width) / (1 + width));
  }
  return bank;
}

// Transposed direct form II. The two delays are variables, so they last from one block to the next.
constexpr auto filter = weft::compile([](auto bank, auto first, auto second, auto samples) {
  const auto step = [&](auto delays, auto x) {
    const auto y = bank.b0 * x + delays.first;
    return std::pair{std::pair{delays.second - bank.a1 * y, -bank.b0 * x - bank.a2 * y}, y};
  };
  const auto [delays, filtered] = weft::scan(step, std::pair{first.read(), second.read()}, samples);
  first.assign(delays.first);
  second.assign(delays.second);
  return filtered;
});

/// The same filters in plain C++, on local copies that the compiler can keep in registers.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
[[gnu::noinline]] void filter_plainly(const Bank bank, std::array<PerBand, 2>& delays, Samples samples, float* out) {
  auto [first, second] = delays;
  for (const float x : samples) {
    for (Index band = 0; band < bands; ++band) {
      const float y = bank.b0(band) * x + first(band);
      first(band) = second(band) - bank.a1(band) * y;
      second(band) = -bank.b0(band) * x - bank.a2(band) * y;
      *out++ = y;
    }
  }
  delays = {first, second};
}

std::chrono::duration<double, std::nano> time_of(const auto& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::steady_clock::now() - start;
}

}  // namespace

int main() {
  const Bank bank = design();
  const Tensor<float, dyn> noise = weft::rng::normal<float, dyn>(weft::rng::key(1), blocks * block_length);
  const auto block = [&](Index number) { return weft::view<dyn>(&noise(number * block_length), block_length); };

  const Variable<float, bands> first;
  const Variable<float, bands> second;
  auto filtered = Filtered::zeros(block_length, bands);
  auto workspace = filter.workspace(bank, first, second, block(0));
  std::array<PerBand, 2> delays;
  auto expected = Filtered::zeros(block_length, bands);

  // The quickest block is the one that the machine's other work disturbed least.
  auto ours = std::chrono::duration<double, std::nano>::max();
  auto plain = ours;
  float difference = 0;
  const std::size_t allocations_before = allocations();
  for (Index number = 0; number < blocks; ++number) {
    ours = std::min(ours, time_of([&] { filter.with(workspace).into(filtered, bank, first, second, block(number)); }));
    plain = std::min(plain, time_of([&] { filter_plainly(bank, delays, block(number), expected.data()); }));
    difference = weft::eval(maximum(max(abs(filtered - expected)), difference)).item();
  }
  const std::size_t allocated = allocations() - allocations_before;

  std::cout << bands << " bands, " << blocks << " blocks of " << block_length << " samples\n"
            << "weft:       " << ours.count() / block_length << " ns per sample\n"
            << "plain loop: " << plain.count() / block_length << " ns per sample\n"
            << "largest difference: " << difference << "\nallocations: " << allocated << '\n';
  return difference < 1e-3F && allocated == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
