// The log-mel spectrogram, which most speech models take as their input.
#pragma once

#include <weft/fft.hpp>

namespace audio {

// At 16 kHz, a frame of 32 ms every 10 ms.
inline constexpr weft::Index frame_length = 512;
inline constexpr weft::Index frame_step = 160;
inline constexpr weft::Index bins = frame_length / 2 + 1;
inline constexpr weft::Index bands = 64;

/// For a sample rate, [bins, bands]: triangles that are evenly spaced on the mel scale, each up to its neighbours'
/// peaks.
inline constexpr auto mel_filters = weft::compile([](auto rate) {
  const auto highest = log10(1 + weft::cast<double>(rate) / 2 / 700);
  const auto peaks = 700 * (pow(10, weft::linspace<double, bands + 2>(0, highest)) - 1);
  const auto low = slice(peaks, weft::upto<-2>());
  const auto middle = slice(peaks, weft::range<1, -1>());
  const auto high = slice(peaks, weft::from<2>());
  const auto hertz = weft::expand_dims<1>(weft::arange<double, bins>() * rate / frame_length);
  return weft::cast<float>(relu(minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))));
});

/// From samples to [frames, bands], in decibels.
inline constexpr auto log_mel = weft::compile([](auto samples, auto filters) {
  const auto window = weft::windows::hann<float, frame_length, weft::windows::periodic>();
  const auto spectra = weft::fft::rfft(weft::frames<frame_length, frame_step>(samples) * window);
  const auto power = square(real(spectra)) + square(imag(spectra));
  return 10 * log10(matmul(power, filters) + 1e-10);
});

}  // namespace audio
