"""PyTorch's answers for attention and its gradient, and complex rotations for `rotary`. Needs PyTorch."""

import numpy as np
import torch
from fixture import Array, Cases
from ml_dtypes import bfloat16


def attend(q, k, v, *, causal=False, mask=None, bias=None, scale=None):
    queries, keys = q.shape[-3], k.shape[-3]
    added = torch.zeros(queries, keys, dtype=q.dtype) if bias is None else bias
    if causal:
        added = added.masked_fill(~torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries), -np.inf)
    if mask is not None:
        added = torch.where(mask, added, -np.inf)
    q, k, v = (x.transpose(-3, -2) for x in (q, k, v))
    y = torch.nn.functional.scaled_dot_product_attention(q, k, v, added, scale=scale, enable_gqa=True)
    return y.transpose(-3, -2)


def plain_and_causal(*arrays: Array) -> tuple[Array, ...]:
    return tuple(attend(*map(torch.tensor, arrays), causal=causal).numpy() for causal in (False, True))


def with_settings(*arrays: Array) -> tuple[Array, ...]:
    q, k, v, mask, bias = map(torch.tensor, arrays)
    k, v = k.nan_to_num(), v.nan_to_num()  # Only masked places hold NaN.
    for x in (q, k, v, bias):
        x.requires_grad_()
    y = attend(q, k, v, causal=True, mask=mask, bias=bias, scale=0.3)
    return tuple(x.detach().numpy() for x in (y, *torch.autograd.grad(y.square().sum(), (q, k, v, bias))))


def rotated(x: Array, positions: Array, rates: Array, *, interleaved: bool = False) -> Array:
    half = x.shape[-1] // 2
    first, second = (np.s_[..., ::2], np.s_[..., 1::2]) if interleaved else (np.s_[..., :half], np.s_[..., half:])
    z = (x[first] + 1j * x[second]) * np.exp(1j * np.asarray(positions)[..., None, None] * rates)
    y = np.empty_like(x)
    y[first], y[second] = z.real, z.imag
    return y


def rotations(x: Array, positions: Array, rates: Array) -> tuple[Array, ...]:
    steps = np.arange(len(rates)) / len(rates)
    return (
        rotated(x, positions, 10000**-steps),
        rotated(x, positions[0], 500**-steps, interleaved=True),
        rotated(x, 3, rates),
    )


def add_cases(cases: Cases) -> None:
    def operands(queries, keys, heads, key_heads, t=np.float32, cache=np.float32):
        shapes = (t, queries, heads, 4), (cache, keys, key_heads, 4), (cache, keys, key_heads, 3)
        return [cases.random(own, 2, *shape, low=-2, high=2) for own, *shape in shapes]

    for shape in ((5, 5, 2, 2), (1, 7, 6, 2), (3, 5, 6, 2), (4, 2, 2, 1)):
        cases.add("attention", plain_and_causal, *operands(*shape), ulps=8, floor=2)
    cases.add("attention", plain_and_causal, *operands(3, 5, 6, 2, np.float16, np.float16), ulps=1, floor=1)
    cases.add("attention_cache", plain_and_causal, *operands(2, 5, 6, 2, cache=bfloat16), ulps=8, floor=2)
    q, k, v = operands(3, 5, 6, 2)
    cases.error("attention", "attention: the heads of queries of shape (2, 3, 5, 4)", q[:, :, :5], k, v)
    cases.error("attention", "values of shape (2, 4, 2, 3) differ in length", q, k, v[:, :4])
    cases.error("attention", "keys of shape (2, 5, 2, 3) differ in depth", q, v, v)

    mask = np.array([[1, 0, 1, 1, 0], [0, 0, 0, 1, 1]], bool)[:, None, None]
    k[~mask[:, 0, 0]] = v[~mask[:, 0, 0]] = np.nan
    cases.add("attention_settings", with_settings, q, k, v, mask, cases.random(np.float32, 6, 3, 5), ulps=16, floor=4)

    positions = np.array([[0, 1, 2], [5, 7, 9]])
    for t in (np.float16, np.float32):
        x, rates = cases.random(t, 2, 3, 2, 6), cases.random(t, 3, low=0, high=1)
        cases.add("rotary", rotations, x, positions, rates, ulps=8, floor=4)
    cases.error("rotary", "rotary: shape (2, 3, 2, 7) has an odd depth", cases.random(t, 2, 3, 2, 7), positions, rates)
    cases.error("rotary", "does not fit positions of shape (2, 2)", x, positions[:, :2], rates)
