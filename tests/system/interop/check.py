"""Passes files from NumPy and safetensors through weft and back. Usage: check.py PEER MODEL_CLI"""

import itertools
import json
import string
import subprocess
import sys
import tempfile
import warnings
import zlib
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
SHAPES = [(), (3,), (0, 2), (2, 3, 4)]
VERSIONS = itertools.cycle([(1, 0), (2, 0), (3, 0)])


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)


def sample(dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    return np.array(np.random.default_rng(0).integers(-3, 9, shape)).astype(dtype)


def expect_same(found: np.ndarray, expected: np.ndarray) -> None:
    assert found.dtype.name == expected.dtype.name and np.array_equal(found, expected), (found, expected)


def check_npy(peer: str, folder: Path) -> None:
    for code, shape, (endian, order) in itertools.product(TYPES, SHAPES, ["<C", ">F"]):
        x = np.array(sample(np.dtype(endian + code), shape), order=order)
        with open(folder / "theirs.npy", "wb") as file:
            np.lib.format.write_array(file, x, next(VERSIONS))
        run(peer, folder / "theirs.npy", folder / "ours.npy")
        expect_same(np.load(folder / "ours.npy"), x)


def check_spellings(peer: str, folder: Path) -> None:
    """Each text that np.dtype takes for one of weft's element types."""
    words = [*np.sctypeDict, *string.ascii_letters, "?", *TYPES, "b1", "f04", "()i2", "(1,)f8"]
    for spelling in (order + word for word in words for order in ["", "<", ">", "=", "|"]):
        try:
            with warnings.catch_warnings(action="ignore"):
                dtype = np.dtype(spelling).base
        except TypeError:
            continue
        if dtype.name not in [np.dtype(code).name for code in TYPES]:
            continue
        with open(folder / "theirs.npy", "wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": spelling, "fortran_order": False, "shape": (3,)})
            file.write(sample(dtype, (3,)).tobytes())
        run(peer, folder / "theirs.npy", folder / "ours.npy")
        expect_same(np.load(folder / "ours.npy"), np.load(folder / "theirs.npy"))


def check_npz(peer: str, folder: Path) -> None:
    arrays = {f"é {code} {shape}": sample(np.dtype(code), shape) for code in TYPES for shape in SHAPES}
    arrays["large"] = np.asfortranarray(np.random.default_rng(0).random((70, 110, 130))).astype(">f8")
    for save in [np.savez, np.savez_compressed]:
        save(folder / "theirs.npz", **arrays)
        run(peer, folder / "theirs.npz", folder / "ours")
        found = load_file(folder / "ours")
        assert found.keys() == arrays.keys()
        for name, x in arrays.items():
            expect_same(found[name], x)


def checksum(description: str, tensors: dict[str, np.ndarray]) -> str:
    crc = zlib.crc32(description.encode())
    for name, x in sorted(tensors.items()):
        label = " ".join([name, x.dtype.name, *map(str, x.shape)])
        crc = zlib.crc32(f"\n{label}\n".encode() + x.tobytes(), crc)
    return str(crc)


def check_weights(peer: str, folder: Path) -> None:
    """A convolution and a linear layer in PyTorch's layouts, in 16 bits and in two shards, compute the same in weft's."""
    theirs = {"0": sample(np.dtype(ml_dtypes.bfloat16), (3, 3, 3, 3)), "1": sample(np.dtype("f2"), (5, 12))}
    for name, x in theirs.items():
        save_file({name: x}, folder / f"shard{name}", {"format": "pt"})
    index = {"metadata": {}, "weight_map": {name: f"shard{name}" for name in theirs}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    run(peer, folder, folder / "ours")
    ours = load_file(folder / "ours")
    with safe_open(folder / "ours", "np") as file:
        assert file.metadata() == {"weft.crc32": checksum("", ours)}

    windows = np.lib.stride_tricks.sliding_window_view(sample(np.dtype("f4"), (3, 4, 4)), (3, 3), (1, 2))
    expected = theirs["1"].astype("f4") @ np.einsum("cyxhw,fchw->fyx", windows, theirs["0"].astype("f4")).ravel()
    expect_same(np.einsum("cyxhw,hwcf->yxf", windows, ours["0"]).ravel() @ ours["1"], expected)


def check_safetensors(peer: str, folder: Path) -> None:
    dtypes = [np.dtype(code) for code in [*TYPES, ml_dtypes.bfloat16]]
    tensors = {f'{dtype} "é" {shape}': sample(dtype, shape) for dtype in dtypes for shape in SHAPES}
    save_file(tensors, folder / "theirs", {"note": "two\nlines"})
    run(peer, folder / "theirs", folder / "ours")
    with safe_open(folder / "ours", "np") as file:
        assert file.metadata() == {"note": "two\nlines"} and set(file.keys()) == set(tensors)
        for name, x in tensors.items():
            expect_same(file.get_tensor(name), x)


def check_model(peer: str, model_cli: str, folder: Path) -> None:
    """One program saves the model, safetensors rewrites it, and a program without its types runs it."""
    run(peer, folder / "model")
    tensors = load_file(folder / "model")
    with safe_open(folder / "model", "np") as file:
        metadata = file.metadata()
    assert metadata["weft.crc32"] == checksum(metadata["weft.model"], tensors)
    save_file(tensors, folder / "rewritten", metadata)

    np.save(folder / "v.npy", np.float32([1, 2, 3, 4]))
    np.save(folder / "m.npy", [False, True, False, True])
    for signature in ["grow", "var_weighted_mean"]:
        run(model_cli, folder / "rewritten", signature, f"values={folder}/v.npy", f"mask={folder}/m.npy", "-o", folder)
    expect_same(np.load(folder / "values.npy"), np.float32([100, 200, 300, 400]))
    expect_same(np.load(folder / "output.npy"), np.array(12, np.float32))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for check in [check_npy, check_spellings, check_npz, check_safetensors, check_weights]:
            check(sys.argv[1], Path(scratch))
        check_model(sys.argv[1], sys.argv[2], Path(scratch))
    print("NumPy, safetensors and weft agree.")
