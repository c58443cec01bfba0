"""Runs the models end to end, and their saved files in another program. It downloads the pretrained ones.

usage: python tests/system/models/check.py BUILD_FOLDER
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import (
    FASHION,
    MINILM_REFERENCE,
    RESNET_REFERENCE,
    classify_with_weft,
    embed_with_weft,
    fashion,
    minilm_folder,
    resnet_folder,
    run,
    waves,
)


def model_cli(build, work, signature, *inputs):
    feeds = [f"{name}={work / name}.npy" for name in inputs]
    run(
        build / "examples/example_model_cli",
        work / "model.weft",
        signature,
        *feeds,
        "-o",
        work,
    )
    return np.load(work / "output.npy")


def check_masked(build, work):
    run(build / "tests/models_masked", work)
    difference = np.abs(model_cli(build, work, "predict", "values", "mask") - np.load(work / "keras.npy")).max()
    print(f"masked model: model_cli differs from Keras by {difference:.1e}")
    assert difference <= 1e-6


def check_fashion(build, work):
    last = run(build / "examples/example_train_fashion", FASHION, work / "model.weft")[-1]
    images, labels = fashion("t10k")
    np.save(work / "images.npy", images)
    accuracy = (model_cli(build, work, "probabilities", "images").argmax(1) == labels).mean()
    print(f"train_fashion: {last}, and through model_cli {accuracy:.4f}")
    assert last.startswith("test accuracy ") and float(last.split()[-1]) >= 0.87
    assert abs(accuracy - float(last.split()[-1])) < 0.0005


def check_minilm(build, work):
    folder, reference = minilm_folder(), np.load(MINILM_REFERENCE)
    for name in sorted({key.split(".")[0] for key in reference}):
        ids, expected = reference[f"{name}.ids"], reference[f"{name}.embeddings"]
        ours, _ = embed_with_weft(build, folder, ids, work)
        difference = np.abs(ours - expected).max()
        print(f"sentence_embedding: on {ids.shape} tokens, differs from transformers by {difference:.1e}")
        assert ours.shape == expected.shape and difference <= 1e-4


def check_resnet(build, work):
    for name, expected in np.load(RESNET_REFERENCE).items():
        ours, _ = classify_with_weft(build, resnet_folder(), waves(*map(int, name.split("x"))), work)
        difference = np.abs(ours - expected).max()
        print(f"classify_image: on {name} pixels, differs from timm by {difference:.1e}")
        assert ours.shape == expected.shape and difference <= 1e-4


for check in (check_masked, check_fashion, check_minilm, check_resnet):
    with tempfile.TemporaryDirectory() as folder:
        check(Path(sys.argv[1]), Path(folder))
