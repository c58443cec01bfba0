"""Writes the fixtures of weights and checkpoints in format 1, from the manual's description and without weft.

Users hold such files, so neither the names nor the meanings here may ever change.

usage: python tests/nn/format_1.py
"""

import json
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

FIXTURES = Path(__file__).parent / "fixtures"


def save_model(tensors, path):
    """A saved model without signatures."""
    description = json.dumps({"signatures": [], "variables": list(tensors)}, separators=(",", ":"))
    crc = zlib.crc32(description.encode())
    for name, x in sorted(tensors.items()):
        label = " ".join([name, x.dtype.name, *map(str, x.shape)])
        crc = zlib.crc32(f"\n{label}\n".encode() + x.tobytes(), crc)
    save_file(tensors, path, {"weft.version": "1", "weft.model": description, "weft.crc32": str(crc)})


def layers():
    """Every kind of layer. The elements count up from 0 through all the tensors."""
    shapes = {"embedding.embeddings": (3, 2), "conv2d.kernel": (1, 2, 2, 3), "conv2d.bias": (3,)}
    shapes |= {"dense.kernel": (3, 2), "dense.bias": (2,), "layer_norm.gamma": (2,), "layer_norm.beta": (2,)}
    for part in ("query", "key", "value", "output"):
        shapes |= {f"multi_head_attention.{part}.kernel": (2, 2), f"multi_head_attention.{part}.bias": (2,)}
    shapes["dense_1.kernel"] = (2, 1)
    tensors, first = {}, 0
    for name, shape in shapes.items():
        tensors[name] = np.arange(first, first + np.prod(shape), dtype=np.float32).reshape(shape)
        first += tensors[name].size
    return tensors


def training_state(position, slots, **settings):
    """A `TrainingState` for an `Embedding` of one weight, after 2 epochs and 3 updates."""
    fields = {f"optimizer.slots.{i}.embeddings": np.full((1, 1), x, np.float32) for i, x in enumerate(slots)}
    fields |= {"optimizer.learning_rate": np.array(0.5), "optimizer.steps": np.array(3, np.int64)}
    fields |= {f"optimizer.settings.{name}": np.array(x) for name, x in settings.items()}
    fields |= {"key": np.array([5, 6], np.uint32), "epochs": np.array(2, np.int64)}
    return {f"{position}.{name}": x for name, x in fields.items()}


save_file(layers(), FIXTURES / "weights_1.safetensors")
save_model(layers(), FIXTURES / "variables_1.safetensors")
save_file(
    {"0.embeddings": np.full((1, 1), 10, np.float32)}
    | training_state(1, [2], momentum=0.25, nesterov=True)
    | training_state(2, [7, 4], rho=0.5, momentum=0.25, epsilon=1.0)
    | training_state(3, [5, 23], beta_1=0.5, beta_2=0.75, epsilon=0.125, weight_decay=0.25),
    FIXTURES / "checkpoint_1.safetensors",
)
