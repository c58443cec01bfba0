// The batches of transforms in FFTW, each by a plan that it has measured beforehand.
#include <fftw3.h>

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "tools/benchmarks/signals/sizes.hpp"
#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {
namespace {

/// Plans on its first call. Measuring overwrites the input, so that is put back.
template <class In, class Out, class Plan>
auto planned(Plan* (*make)(int n, int lines, In*, Out*), void (*execute)(Plan*), void (*destroy)(Plan*)) {
  return [=, plan = std::shared_ptr<Plan>()](const Arrays& in, const Arrays& out) mutable {
    if (plan == nullptr) {
      const std::vector<char> saved(in[0].data<char>(), in[0].data<char>() + in[0].size() * sizeof(In));
      const auto n = static_cast<int>(in[0].shape[1]);
      plan = {make(n, static_cast<int>(in[0].shape[0]), in[0].data<In>(), out[0].data<Out>()), destroy};
      std::memcpy(in[0].data<char>(), saved.data(), saved.size());
    }
    execute(plan.get());
  };
}

fftwf_plan of_floats(int n, int lines, fftwf_complex* x, fftwf_complex* y) {
  return fftwf_plan_many_dft(1, &n, lines, x, nullptr, 1, n, y, nullptr, 1, n, FFTW_FORWARD, FFTW_MEASURE);
}
fftw_plan of_doubles(int n, int lines, fftw_complex* x, fftw_complex* y) {
  return fftw_plan_many_dft(1, &n, lines, x, nullptr, 1, n, y, nullptr, 1, n, FFTW_FORWARD, FFTW_MEASURE);
}
fftwf_plan of_reals(int n, int lines, float* x, fftwf_complex* y) {
  return fftwf_plan_many_dft_r2c(1, &n, lines, x, nullptr, 1, n, y, nullptr, 1, n / 2 + 1, FFTW_MEASURE);
}

std::vector<Solution> solutions() {
  std::vector<Solution> all;
  for (const auto length : transform_lengths) {
    const std::string n = std::to_string(length);
    all.push_back({"fft_float_" + n, planned(of_floats, fftwf_execute, fftwf_destroy_plan)});
    all.push_back({"fft_double_" + n, planned(of_doubles, fftw_execute, fftw_destroy_plan)});
    all.push_back({"rfft_float_" + n, planned(of_reals, fftwf_execute, fftwf_destroy_plan)});
  }
  return all;
}

const bool entered = enter("FFTW", solutions());

}  // namespace
}  // namespace weft::bench
