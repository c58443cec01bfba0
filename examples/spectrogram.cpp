// Draws the log-mel spectrogram of a sound file as NAME.png, and saves its decibels as NAME.npy.
//
// usage: spectrogram [NAME [file.wav]]
#include <sndfile.h>
#include <stb/stb_image_write.h>

#include <cstdint>
#include <exception>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <weft/io.hpp>

#include "log_mel.hpp"

namespace {

using weft::dyn;
using weft::Tensor;

/// From Debian's pocketsphinx-testdata: a sentence of Jane Austen's, read for LibriVox.
constexpr const char* speech =
    "/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0870.wav";

struct Sound {
  Tensor<float, dyn> samples;
  int rate;
};

/// The mean of a file's channels.
Sound read_sound(const std::string& path) {
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(sf_open(path.c_str(), SFM_READ, &info), sf_close);
  if (file == nullptr) throw std::runtime_error(path + ": " + sf_strerror(nullptr));
  if (info.frames < audio::frame_length) throw std::runtime_error(path + ": it is shorter than one frame");
  auto channels = Tensor<float, dyn, dyn>::zeros(info.frames, info.channels);
  if (sf_readf_float(file.get(), channels.data(), info.frames) != info.frames)
    throw std::runtime_error(path + ": it is cut short");
  return {mean<1>(channels), info.samplerate};
}

constexpr float onsets[]{0.15F, 0.5F, 0.8F};  // of red, green and blue

/// Pixels of [height, time, 3], with high bands at the top. The loudest 80 dB go from black through red to white.
constexpr auto paint = weft::compile([](auto decibels) {
  constexpr weft::Index height = 4 * audio::bands;
  const auto loudness = 1 + (decibels - max(decibels)) / 80;
  const auto rows = gather(transpose(loudness), (height - 1 - weft::arange<weft::Index, height>()) / 4);
  const auto onset = weft::constant<onsets>();
  return weft::cast<std::uint8_t>(255 * (weft::expand_dims<2>(rows) - onset) / minimum(1 - onset, 0.45));
});

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 3) throw std::runtime_error("usage: spectrogram [NAME [file.wav]]");
  const std::string name = argc > 1 ? argv[1] : "spectrogram";
  const Sound sound = read_sound(argc > 2 ? argv[2] : speech);
  const Tensor<float, dyn, audio::bands> decibels = audio::log_mel(sound.samples, audio::mel_filters(sound.rate));
  weft::save_npy(name + ".npy", decibels);

  const auto pixels = paint(decibels);
  const int width = static_cast<int>(pixels.extent(1));
  if (stbi_write_png((name + ".png").c_str(), width, static_cast<int>(pixels.extent(0)), 3, pixels.data(), 0) == 0)
    throw std::runtime_error(name + ".png: it cannot be written");
  std::cout << sound.samples.size() << " samples at " << sound.rate << " Hz make " << width << " frames of "
            << audio::bands << " bands: " << name << ".png and " << name << ".npy\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
