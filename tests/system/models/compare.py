"""Times the example models beside PyTorch and ONNX Runtime, on one core, in alternating rounds.

usage: python tests/system/models/compare.py BUILD_FOLDER train_fashion|sentence_embedding|classify_image
"""

import os
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from common import (
    FASHION,
    classify_with_weft,
    embed_with_weft,
    fashion,
    minilm_folder,
    pooled,
    resnet_folder,
    run,
    waves,
)
from huggingface_hub import hf_hub_download
from transformers import AutoModel, logging

ROUNDS = 3


def best_milliseconds(work, times):
    return 1000 * min(timeit.repeat(work, number=1, repeat=times))


def report(title, contestants):
    """Each contestant gives its milliseconds. The first is weft."""
    rounds = [{name: measure() for name, measure in contestants.items()} for _ in range(ROUNDS)]
    best = {name: min(times[name] for times in rounds) for name in contestants}
    print(title)
    for name, time in best.items():
        print(f"  {name:<22}{time:9.2f} ms{time / best['weft']:7.2f}")


def on_one_thread(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def compare_fashion(build, work):
    images, labels = fashion("train")
    x, y = torch.tensor(images / np.float32(255)), torch.tensor(labels.astype(np.int64))

    def with_weft():
        lines = run(build / "examples/example_train_fashion", FASHION, work / "model.weft", 2)
        return 1000 * min(float(line.split()[-2]) for line in lines if line.startswith("epoch"))

    def with_pytorch(**options):
        net = torch.nn.Sequential(torch.nn.Linear(784, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10))
        adam = torch.optim.Adam(net.parameters(), eps=1e-7, **options)

        def epoch():
            for rows in torch.randperm(len(x)).split(128):
                adam.zero_grad()
                torch.nn.functional.cross_entropy(net(x[rows]), y[rows]).backward()
                adam.step()

        return best_milliseconds(epoch, 2)

    contestants = {
        "weft": with_weft,
        "PyTorch": with_pytorch,
        "PyTorch, fused Adam": lambda: with_pytorch(fused=True),
    }
    report("One epoch of Fashion-MNIST", contestants)


def compare_minilm(build, work):
    folder = minilm_folder()
    model = AutoModel.from_pretrained(folder).eval()
    session = on_one_thread(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))

    def compare(length, times):
        ids = np.random.default_rng(0).integers(1000, 30000, (1, length))
        feeds = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        tensors = {name: torch.from_numpy(x) for name, x in feeds.items()}

        @torch.inference_mode()
        def with_pytorch():
            return pooled(model(**tensors).last_hidden_state, ids)

        def with_onnx():
            return pooled(session.run(None, feeds)[0], ids)

        for peer in (with_pytorch, with_onnx):
            np.testing.assert_allclose(embed_with_weft(build, folder, ids, work)[0], peer(), atol=1e-4)
        contestants = {
            "weft": lambda: embed_with_weft(build, folder, ids, work, times)[1],
            "PyTorch": lambda: best_milliseconds(with_pytorch, times),
            "ONNX Runtime": lambda: best_milliseconds(with_onnx, times),
        }
        report(f"all-MiniLM-L6-v2 on {length} tokens", contestants)

    compare(16, 20)
    compare(128, 8)


def compare_resnet(build, work):
    import timm

    folder, images, times = resnet_folder(), waves(1, 224, 224), 20
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    channels_last = torch.from_numpy(images).permute(0, 3, 1, 2)
    planes = channels_last.contiguous()
    torch.onnx.export(model, (planes,), work / "resnet.onnx", input_names=["images"], verbose=False)
    session = on_one_thread(work / "resnet.onnx")
    model = model.to(memory_format=torch.channels_last)

    @torch.inference_mode()
    def with_pytorch():
        return model(channels_last).numpy()

    def with_onnx():
        return session.run(None, {"images": planes.numpy()})[0]

    for peer in (with_pytorch, with_onnx):
        np.testing.assert_allclose(classify_with_weft(build, folder, images, work)[0], peer(), atol=1e-4)
    contestants = {
        "weft": lambda: classify_with_weft(build, folder, images, work, times)[1],
        "PyTorch": lambda: best_milliseconds(with_pytorch, times),
        "ONNX Runtime": lambda: best_milliseconds(with_onnx, times),
    }
    report("ResNet-18 on one image of 224 by 224", contestants)


logging.set_verbosity_error()
logging.disable_progress_bar()
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
torch.set_num_threads(1)
print(f"PyTorch {torch.__version__}, ONNX Runtime {onnxruntime.__version__}; best times, and ratios to weft's")
with tempfile.TemporaryDirectory() as folder:
    {
        "train_fashion": compare_fashion,
        "sentence_embedding": compare_minilm,
        "classify_image": compare_resnet,
    }[sys.argv[2]](Path(sys.argv[1]), Path(folder))
