// Fourier transforms: the library makes them, from copies where it could not take the arrays themselves.
#pragma once

#include "weft/cuda/launch/launcher.hpp"
#include "weft/fft/plain.hpp"

namespace weft::detail::gpu {

/// A real signal has no imaginary part at its first frequency, nor at the last if its length is even. NumPy ignores
/// those, but cuFFT needs them to be 0.
inline constexpr const char* copy_spectra_text = R"(($0* to, const $0* from, i64 lines, i64 length) {
  const i64 count = length / 2 + 1;
  SPREAD(i, lines * count) {
    const i64 frequency = i % count;
    ((Pack<$0, 2>*)to)[i] = {{from[2 * i], frequency == 0 || 2 * frequency == length ? 0 : from[2 * i + 1]}};
  }
}
)";

inline constexpr const char* copy_text = R"(($0* to, const $0* from, i64 count) {
  SPREAD(i, count) to[i] = from[i];
}
)";

/// The routine `fft`, as `with_plain_transforms` leaves it.
inline void launch_fourier(Launcher& launcher, const Graph& graph, int id) {
  const Node& node = graph[id];
  const int x = node.operands[0];
  const auto form = fourier::Form::of(node.setting());
  if (form.divides || form.later_axes != 0) fail("run: the graph is malformed: an fft has no complex side");
  const Extents& signal = form.is_inverse ? node.shape : graph[x].shape;
  const int axis = signal.rank - (form.is_real ? 1 : 2);
  Transforms all{.type = node.dtype,
                 .is_real = form.is_real,
                 .is_inverse = form.is_inverse,
                 .from = launcher.buffer(x),
                 .to = launcher.buffer(id),
                 .lines = launcher.count(signal, 0, axis),
                 .length = launcher.extent(signal[axis])};
  if (all.lines.known() == 0) return;

  const Amount given = launcher.count(graph[x].shape);
  const Amount made = launcher.count(node.shape);
  const auto copy = [&](const Word& to, const Word& from, const Amount& count) {
    launcher.spread("copy", fill(copy_text, {type_name(node.dtype)}), count, {to, from, count});
  };
  if (form.gives_reals() || !launcher.is_aligned(x)) all.from = launcher.temporary(given * bytes_of(node.dtype));
  if (!launcher.is_aligned(id)) all.to = launcher.temporary(made * bytes_of(node.dtype));

  if (form.gives_reals()) {
    launcher.spread("copy spectra", fill(copy_spectra_text, {type_name(node.dtype)}), given / 2,
                    {all.from, launcher.buffer(x), all.lines, all.length});
  } else if (!launcher.is_aligned(x)) {
    copy(all.from, launcher.buffer(x), given);
  }
  launcher.transform(all);
  if (!launcher.is_aligned(id)) copy(launcher.buffer(id), all.to, made);
}

}  // namespace weft::detail::gpu
