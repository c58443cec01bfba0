"""Writes fixtures/pytorch.safetensors: weights in Keras's layouts, inputs, and what PyTorch makes of them in float64.

usage: python tests/nn/cases.py
"""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import save_file

torch.manual_seed(0)
tensors = {}


def draw(name, *shape):
    if name not in tensors:
        tensors[name] = (torch.randn(shape) / 2).double().requires_grad_()
    return tensors[name]


def dense(name, x, units):
    return x @ draw(f"{name}.kernel", x.shape[-1], units) + draw(f"{name}.bias", units)


def vision():
    x = draw("vision_x", 2, 7, 8, 2).permute(0, 3, 1, 2)
    kernel = draw("vision.conv2d.kernel", 3, 1, 2, 4).permute(3, 2, 0, 1)
    x = F.conv2d(x, kernel, draw("vision.conv2d.bias", 4), padding="same").relu()
    x = F.avg_pool2d(F.max_pool2d(x, 2), 2, stride=1).permute(0, 2, 3, 1).flatten(1)
    logits = dense("vision.dense", x, 3)
    tensors["vision_y"] = logits.softmax(-1)
    loss = F.cross_entropy(logits, torch.tensor([2, 0]))
    (tensors["vision_slope"],) = torch.autograd.grad(loss, tensors["vision.conv2d.kernel"])


def attend(ids, source_ids, mask):
    x, source = (F.embedding(torch.tensor(i), draw("text.words.embeddings", 5, 4)) for i in (ids, source_ids))
    inputs = {"query": x, "key": source, "value": source}
    q, k, v = (dense(f"text.attention.{p}", y, 6).view(2, -1, 2, 3).transpose(1, 2) for p, y in inputs.items())
    mixed = F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)
    x = x + dense("text.attention.output", mixed, 4)
    return F.layer_norm(x, [4], draw("text.norm.gamma", 4), draw("text.norm.beta", 4), 1e-3)


def text():
    ids = [[4, 0, 2], [1, 1, 3]]
    tensors["text_y"] = attend(ids, ids, torch.tensor([[True, True, True], [True, True, False]])[:, None, None, :])
    tensors["text_causal"] = attend(ids, [[0, 3], [1, 2]], torch.ones(3, 2, dtype=torch.bool).tril())
    (tensors["text_slope"],) = torch.autograd.grad(tensors["text_causal"].mean(), tensors["text.words.embeddings"])


def losses():
    z, y = draw("loss_z", 4, 3), torch.rand(4, 3).softmax(-1).double()
    classes = torch.tensor([0, 2, 1, 1])
    soft, hard = F.cross_entropy(z, y), F.cross_entropy(z, classes)
    values = [F.mse_loss(z, y), F.binary_cross_entropy_with_logits(z, y), soft, soft, hard, hard]
    hits = [(z > 0) == (y > 0.5), z.argmax(-1) == y.argmax(-1), z.argmax(-1) == classes]
    tensors.update(loss_y=y, loss_p=z.softmax(-1), losses=torch.stack(values + [h.double().mean() for h in hits]))


vision()
text()
losses()
save_file(
    {name: x.detach().float().contiguous() for name, x in tensors.items()},
    Path(__file__).parent / "fixtures" / "pytorch.safetensors",
)
