"""Exports a ResNet and a BERT with random weights, and compares a device's results with PyTorch's on the CPU.

usage: onnx_models.py RUN_CASES FOLDER
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "onnx"))

import timm
import torch
import transformers
from cases import outcome, report, run, write_case
from onnx import load


class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 2}
        self.model = transformers.BertModel(transformers.BertConfig(**sizes))

    def forward(self, x):
        return self.model(x)[0]


def main(program, folder):
    torch.manual_seed(0)
    root = Path(folder)
    root.mkdir(parents=True)
    results = {}
    for name, model, x, dynamic in (
        ("resnet18", timm.create_model("resnet18"), torch.randn(4, 3, 224, 224), ["batch"]),
        ("bert", Encoder(), torch.randint(30000, (3, 100)), ["batch", "length"]),
    ):
        shapes = ({axis: torch.export.Dim(title, max=512) for axis, title in enumerate(dynamic)},)
        torch.onnx.export(model.eval(), (x[:2],), root / f"{name}.onnx", dynamic_shapes=shapes, verbose=False)
        exported = load(root / f"{name}.onnx")
        write_case(root / name, exported, [x.numpy()])
        run(program, [root / name])
        wanted = model(x).detach().numpy()
        results[name] = outcome(root / name, exported, [wanted], 0, 1e-4 * abs(wanted).max())
    report("Models", results)
    return set(results.values()) != {"passed"}


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
