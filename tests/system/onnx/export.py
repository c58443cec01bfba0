"""Puts five real models into a folder as ONNX files: one as it is published, and four as PyTorch exports them."""

import shutil
import sys
from pathlib import Path

import timm
import torch
import transformers
from huggingface_hub import hf_hub_download


class FirstOutput(torch.nn.Module):
    def __init__(self, model, **settings):
        super().__init__()
        self.model, self.settings = model, settings

    def forward(self, x):
        return self.model(x, **self.settings)[0]


def export(path, model, example, dynamic):
    shapes = ({axis: torch.export.Dim(name, max=1024) for axis, name in enumerate(dynamic)},)
    torch.onnx.export(model.eval(), (example,), path, input_names=["x"], output_names=["y"], dynamic_shapes=shapes)


def minilm(path):
    shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


def resnet18(path):
    export(path, timm.create_model("resnet18.a1_in1k", pretrained=True), torch.zeros(2, 3, 224, 224), ["batch"])


def vit(path):
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    export(path, FirstOutput(model), torch.zeros(2, 3, 224, 224), ["batch"])


def distilgpt2(path):
    model = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    export(path, FirstOutput(model, use_cache=False), torch.zeros(2, 16, dtype=torch.int64), ["batch", "length"])


def whisper(path):
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    export(path, FirstOutput(model), torch.zeros(2, 80, 3000), ["batch"])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for make in (minilm, resnet18, vit, distilgpt2, whisper):
        if not (path := folder / f"{make.__name__}.onnx").exists():
            make(path)
