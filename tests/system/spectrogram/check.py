"""Compares the decibels that examples/spectrogram.cpp saved with SciPy's: check.py RESULT.npy [SOUND.wav]."""

import sys

import numpy as np
from scipy import signal
from scipy.io import wavfile

SPEECH = "/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0870.wav"

rate, samples = wavfile.read(sys.argv[2] if len(sys.argv) > 2 else SPEECH)
samples = samples.reshape(len(samples), -1).mean(1) / 32768
window = signal.get_window("hann", 512)
hertz, _, spectra = signal.stft(samples, rate, window, 512, 512 - 160, boundary=None, padded=False)
power = np.abs(spectra.T * window.sum()) ** 2

peaks = 700 * (np.geomspace(1, 1 + rate / 2 / 700, 66) - 1)
filters = np.stack([np.interp(hertz, peaks[band : band + 3], [0, 1, 0]) for band in range(64)], 1)
expected = 10 * np.log10(power @ filters + 1e-10)

found = np.load(sys.argv[1])
np.testing.assert_allclose(found, expected, rtol=0, atol=0.05)
print(f"{found.shape} decibels, at most {np.abs(found - expected).max():.1e} dB from SciPy's")
