"""Writes fixtures/sequences.safetensors: what PyTorch's recurrent and normalising layers give, in Keras's layouts.

usage: python tests/nn/sequence_cases.py
"""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import nn

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
tensors = {"x": torch.randn(4, 5, 3) * 2 + 1, "y": torch.randn(4, 2)}
x = tensors["x"]


def save(prefix, weights):
    tensors.update({f"{prefix}.{name}": value.detach().clone() for name, value in weights.items()})


def recurrent():
    lstm, gru = nn.LSTM(3, 4, batch_first=True), nn.GRU(4, 2, batch_first=True)

    def weights(of):
        def reorder(w):  # PyTorch has the reset gate first
            return of(w)[[2, 3, 0, 1, 4, 5]]

        return {
            "lstm.kernel": of(lstm.weight_ih_l0).T,
            "lstm.recurrent_kernel": of(lstm.weight_hh_l0).T,
            "lstm.bias": of(lstm.bias_ih_l0),
            "gru.kernel": reorder(gru.weight_ih_l0).T,
            "gru.recurrent_kernel": reorder(gru.weight_hh_l0).T,
            "gru.bias": torch.stack([reorder(gru.bias_ih_l0), reorder(gru.bias_hh_l0)]),
        }

    nn.init.zeros_(lstm.bias_hh_l0)
    outputs, (_, c) = lstm(x)
    last = gru(outputs)[1][0]
    (last * tensors["y"]).sum().backward()
    save("recurrent", weights(lambda w: w))
    save("slopes", weights(lambda w: w.grad))
    packed = nn.utils.rnn.pack_padded_sequence(x, [5, 4, 2, 1], batch_first=True)
    save("results", {"outputs": outputs, "c": c[0], "last": last, "masked_c": lstm(packed)[1][1][0]})


def normalised():
    gamma, beta, scale = (torch.randn(3, requires_grad=True) for _ in range(3))
    mean, variance = torch.zeros(3), torch.ones(3)
    weights = {"batch_norm.gamma": gamma, "batch_norm.beta": beta, "rms_norm.scale": scale}
    weights |= {"batch_norm.moving_mean": mean, "batch_norm.moving_variance": variance}

    def model(rows, training):
        running = (None, None) if training else (mean, variance)
        normal = F.batch_norm(rows.transpose(1, 2), *running, gamma, beta, training, eps=1e-3).transpose(1, 2)
        return F.rms_norm(normal, [3], scale, 1e-6)

    save("before", weights)
    optimizer = torch.optim.SGD([gamma, beta, scale], 0.5)
    for rows in (x[:3], x[3:]) * 2:
        optimizer.zero_grad()
        F.mse_loss(model(rows, True), rows).backward()
        assert nn.utils.clip_grad_norm_([gamma, beta, scale], 0.25) > 0.25
        optimizer.step()
        mean.lerp_(rows.mean((0, 1)), 0.25)
        variance.lerp_(rows.var((0, 1), correction=0), 0.25)  # as in Keras; PyTorch's own has Bessel's correction
    save("after", weights)
    save("results", {"normalised": model(x, False)})


recurrent()
normalised()
save_file(
    {name: value.float().contiguous() for name, value in tensors.items()},
    Path(__file__).parent / "fixtures" / "sequences.safetensors",
)
