"""Writes fixtures/resnet18.npz: the logits that `timm` gives for some images, under the names of their shapes.

usage: python tests/system/models/reference_resnet.py
"""

import numpy as np
import timm
import torch
from common import RESNET_REFERENCE, waves

model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
with torch.no_grad():
    logits = {
        "x".join(map(str, shape)): model(torch.from_numpy(waves(*shape)).permute(0, 3, 1, 2)).numpy()
        for shape in [(1, 224, 224), (2, 97, 130), (1, 1, 1)]
    }
np.savez(RESNET_REFERENCE, **logits)
