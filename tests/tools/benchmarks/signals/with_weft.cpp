// The problems of the `signals` section in weft. No transform knows its length until it runs.
#include "tools/benchmarks/support/with_weft.hpp"

#include <complex>
#include <string>
#include <vector>

#include "examples/log_mel.hpp"
#include "tools/benchmarks/signals/sizes.hpp"

namespace weft::bench {
namespace {

template <class T>
using Lines = Typed<T, dyn, dyn>;
using Signal = Typed<float, dyn>;
using Sections = Typed<float, 4, 6>;

std::vector<Solution> solutions() {
  constexpr auto transform = compile([](auto z) { return fft::fft(z); });
  constexpr auto real_transform = compile([](auto x) { return fft::rfft(x); });
  constexpr auto convolution = compile([](auto x, auto taps) { return convolve(x, taps); });
  constexpr auto filter = compile([](auto sections, auto x) { return sosfilt(sections, x); });
  using Singles = Lines<std::complex<float>>;
  using Doubles = Lines<std::complex<double>>;
  std::vector<Solution> all{
      {"log_mel", solving_by(audio::log_mel, Takes<Signal, Typed<float, audio::bins, audio::bands>>{},
                             Gives<Typed<float, dyn, audio::bands>>{})},
      {"convolve", solving_by(convolution, Takes<Signal, Signal>{}, Gives<Signal>{})},
      {"sosfilt_1", solving_by(filter, Takes<Sections, Signal>{}, Gives<Signal>{})},
      {"sosfilt_32", solving_by(filter, Takes<Sections, Lines<float>>{}, Gives<Lines<float>>{})},
  };
  for (const auto length : transform_lengths) {
    const std::string n = std::to_string(length);
    all.push_back({"fft_float_" + n, solving_by(transform, Takes<Singles>{}, Gives<Singles>{})});
    all.push_back({"fft_double_" + n, solving_by(transform, Takes<Doubles>{}, Gives<Doubles>{})});
    all.push_back({"rfft_float_" + n, solving_by(real_transform, Takes<Lines<float>>{}, Gives<Singles>{})});
  }
  return all;
}

const bool entered = enter("weft", solutions());

}  // namespace
}  // namespace weft::bench
