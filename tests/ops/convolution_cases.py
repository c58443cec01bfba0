"""PyTorch's answers, and its gradients, for convolutions, pooling and resizing."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from fixture import Array, Cases


def with_gradients(function: Callable[..., Any], *arrays: Array) -> list[Array]:
    """`function`, with the channels last, and the gradients of the sum of its squares."""
    x, *kernel = operands = [torch.tensor(array, requires_grad=True) for array in arrays]
    y = function(x.movedim(-1, 1), *(k.movedim((-1, -2), (0, 1)) for k in kernel)).movedim(1, -1)
    return [part.detach().numpy() for part in (y, *torch.autograd.grad(y.square().sum(), operands))]


def same_transposed(x: Any, kernel: Any) -> Any:
    """TensorFlow's rule, for a window of (3, 1) and strides of 2."""
    return F.conv_transpose2d(x, kernel, stride=2, output_padding=(0, 1))[:, :, :-1]


def add_convolutions(cases: Cases) -> None:
    table = [
        (
            "padded",
            lambda x, k: F.conv2d(F.pad(x, (1, 1, 2, 0)), k, stride=(2, 1)),
            (2, 5, 4, 3),
            (3, 2, 3, 2),
        ),
        (
            "padded",
            lambda x, k: F.conv2d(F.pad(x, (1, 1, 2, 0)), k, stride=(2, 1)),
            (1, 1, 1, 1),
            (3, 3, 1, 2),
        ),
        (
            "causal",
            lambda x, k: F.conv1d(F.pad(x, (4, 0)), k, dilation=2),
            (2, 6, 2),
            (3, 2, 3),
        ),
        ("grouped", partial(F.conv2d, padding=1, groups=2), (2, 4, 3, 4), (2, 3, 2, 6)),
        ("grouped", partial(F.conv2d, padding=1, groups=2), (2, 4, 3, 2), (3, 3, 1, 2)),
        ("grouped", partial(F.conv2d, padding=1, groups=2), (2, 4, 3, 2), (3, 3, 1, 6)),
        (
            "volume",
            partial(F.conv3d, stride=(1, 2, 1), padding=(0, 1, 1), groups=2),
            (2, 3, 4, 2, 4),
            (2, 3, 2, 2, 2),
        ),
        (
            "transposed",
            partial(F.conv_transpose1d, stride=3, padding=1, output_padding=2),
            (2, 4, 3),
            (4, 2, 3),
        ),
        ("transposed_same", same_transposed, (2, 3, 2, 2), (3, 1, 3, 2)),
        (
            "transposed_groups",
            partial(F.conv_transpose3d, dilation=2, groups=2),
            (2, 1, 2, 3, 4),
            (2, 1, 2, 3, 4),
        ),
        (
            "transposed_groups",
            partial(F.conv_transpose3d, dilation=2, groups=2),
            (1, 2, 2, 2, 2),
            (2, 1, 2, 1, 2),
        ),
    ]
    for name, function, image, kernel in table:
        x, k = (
            cases.random(np.float32, *image, low=-1, high=1),
            cases.random(np.float32, *kernel, low=-1, high=1),
        )
        cases.add(name, partial(with_gradients, function), x, k, ulps=16, floor=16)
    x = cases.random(np.float32, 1, 3, 3, 4)
    cases.error(
        "grouped",
        "a kernel of shape (1, 3, 2, 3) is not a multiple of 2 groups",
        x,
        x[:, :, :2, :3],
    )
    cases.error("grouped", "(1, 3, 3, 4) differ in their channels", x, x)
    cases.error(
        "padded",
        "has no room for a window of shape (1, 4)",
        x[:, :, :1, :3],
        x.swapaxes(1, 3),
    )
    cases.error("transposed", "leave no result", x[0, :, :0], x[0])


def add_pooling(cases: Cases) -> None:
    table = [
        (
            "max_ceil",
            partial(
                F.max_pool2d,
                kernel_size=3,
                stride=2,
                padding=1,
                dilation=(1, 2),
                ceil_mode=True,
            ),
        ),
        (
            "mean_ceil",
            partial(F.avg_pool2d, kernel_size=(3, 2), stride=2, padding=1, ceil_mode=True),
        ),
        (
            "mean_inside",
            partial(
                F.avg_pool2d,
                kernel_size=3,
                stride=2,
                padding=1,
                count_include_pad=False,
            ),
        ),
    ]
    for name, function in table:
        for image in [(2, 5, 6, 2), (1, 6, 5, 1)]:
            cases.add(
                name,
                partial(with_gradients, function),
                cases.random(np.float32, *image),
                ulps=4,
                floor=8,
            )
    volume = cases.random(np.float32, 1, 4, 3, 5, 2)
    cases.add(
        "max_volume",
        partial(with_gradients, partial(F.max_pool3d, kernel_size=(2, 1, 2))),
        volume,
    )


def add_resizing(cases: Cases) -> None:
    table: dict[str, dict[str, Any]] = {
        "nearest": {"mode": "nearest-exact"},
        "nearest_asymmetric": {"mode": "nearest"},
        "linear": {"mode": "bilinear"},
        "linear_corners": {"mode": "bilinear", "align_corners": True},
        "cubic": {"mode": "bicubic"},
    }
    images = [cases.random(np.float32, *shape) for shape in [(2, 3, 7, 2), (1, 1, 1, 1), (1, 11, 4, 1)]]
    for name, options in table.items():
        for x in images:
            cases.add(
                name,
                partial(with_gradients, partial(F.interpolate, size=(8, 4), **options)),
                x,
                ulps=8,
                floor=16,
            )
    cases.error("linear", "resize: shape (2, 0, 7, 2) is empty along an axis", images[0][:, :0])


def add_cases(cases: Cases) -> None:
    add_convolutions(cases)
    add_pooling(cases)
    add_resizing(cases)
