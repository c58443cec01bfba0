"""What the scripts here share: the data, the pretrained model, and a way to run the examples."""

import gzip
import subprocess
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

FASHION = Path("/usr/share/datasets/fashion-mnist")
MINILM_REFERENCE = Path(__file__).parent / "fixtures" / "minilm.npz"
RESNET_REFERENCE = Path(__file__).parent / "fixtures" / "resnet18.npz"


def run(*command):
    """The lines that a program prints."""
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def fashion(part):
    """The images and the labels of "train" or "t10k"."""

    def read(name, header):
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=header)

    return read(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784), read(f"{part}-labels-idx1-ubyte.gz", 8)


def minilm_folder():
    files = ["config.json", "model.safetensors", "tokenizer*.json"]
    return snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=files)


def embed_with_weft(build, folder, ids, work, times=1):
    """The embeddings, and the best time in milliseconds."""
    np.save(work / "ids.npy", ids.astype(np.int64))
    (line,) = run(
        build / "examples/example_sentence_embedding",
        folder,
        work / "ids.npy",
        work / "out.npy",
        times,
    )
    return np.load(work / "out.npy"), float(line.split()[-2])


def pooled(states, ids):
    """The model's own pooling: the mean of the tokens that are not padding, scaled to length 1."""
    total = (np.asarray(states) * (ids != 0)[..., None]).sum(1)
    return total / np.linalg.norm(total, axis=1, keepdims=True)


def resnet_folder():
    return snapshot_download("timm/resnet18.a1_in1k", allow_patterns=["config.json", "model.safetensors"])


def waves(batch, height, width):
    """Normalised images with the channels last, from a formula, so that no file need hold them."""
    n, y, x, c = np.ogrid[:batch, :height, :width, :3]
    return (np.sin(x * y / 300 + c + n) + np.cos(x / (5 + c) - y / 9)).astype(np.float32)


def classify_with_weft(build, folder, images, work, times=1):
    """The logits, and the best time in milliseconds."""
    np.save(work / "images.npy", images)
    (line,) = run(
        build / "examples/example_classify_image",
        folder,
        work / "images.npy",
        work / "out.npy",
        times,
    )
    return np.load(work / "out.npy"), float(line.split()[-2])
