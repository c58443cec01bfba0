"""Writes the .npz files of fixtures/ with NumPy. Usage: python tests/io/npz_fixtures.py"""

import zipfile
from pathlib import Path

import numpy as np

folder = Path(__file__).parent / "fixtures"
arrays = {"a/b": np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)), "none": np.zeros((0, 2))}
np.savez(folder / "stored.npz", np.float32([1.5, -2]), **arrays)
np.savez_compressed(folder / "deflated.npz", np.float32([1.5, -2]), **arrays)
# An archive of more than 2 GiB has its sizes, its offsets and its directory in this form.
zipfile.ZIP64_LIMIT = 0
np.savez(folder / "zip64.npz", np.float32([1.5, -2]), **arrays)
