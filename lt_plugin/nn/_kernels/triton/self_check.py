"""The kernels against the portable path, on one device. `verdict` runs this in a child process."""

import time
from typing import Any

import torch
from torch import Tensor

from lt_plugin import nn

# Every binary that training can launch. The first of each is also timed.
CASES: dict[str, list[dict[str, Any]]] = {
    "cky": [{}, {"selection": "soft", "temperature": 0.3}],
    "bssr": [{"beam_size": 5, "renormalize": True}, {"beam_size": 50}],
}
_ENCODERS = {"cky": nn.Cky, "bssr": nn.Bssr}
_TOLERANCE = 2e-3


def check(
    operation: str, hidden_dim: int, device: str, batch: int = 64, longest: int = 20
) -> float:
    """Raises an `AssertionError` if the kernels are wrong. Returns their speed-up."""
    torch.manual_seed(0)
    lengths = [longest - row % longest for row in range(batch)]
    words = torch.randn(batch, longest, hidden_dim).to(device)
    probes = torch.randn(batch, longest, hidden_dim).to(device)
    encoders = [
        _ENCODERS[operation](hidden_dim, hidden_dim, **settings).to(device)
        for settings in CASES[operation]
    ]
    for encoder in encoders:
        _compare(encoder, words, lengths, probes)
    portable, kernels = (
        min(_seconds(encoders[0], backend, words, lengths, probes) for _ in range(3))
        for backend in ("portable", "triton")
    )
    return portable / kernels


def _compare(encoder: nn.TreeEncoder, words: Tensor, lengths: list[int], probes: Tensor) -> None:
    found, again, expected = (
        _step(encoder, backend, words, lengths, probes)
        for backend in ("triton", "triton", "portable")
    )
    if not all(map(torch.equal, found, again)):
        raise AssertionError("two runs of the kernels differ")
    # Rounding may turn a near tie, and with it a whole row.
    rows = torch.stack([*map(_close, found[:3], expected[:3])]).all(0)
    if rows.float().mean() < 0.9:
        raise AssertionError(
            f"{int((~rows).sum())} of {len(rows)} rows differ from the portable path"
        )
    found, expected = (
        _step(encoder, backend, words, lengths, probes * rows[:, None, None])[3:]
        for backend in ("triton", "portable")
    )
    if not all(_close(a[None], b[None]) for a, b in zip(found, expected, strict=True)):
        raise AssertionError("the weights' gradients differ from the portable path")


def _step(
    encoder: nn.TreeEncoder, backend: str, words: Tensor, lengths: list[int], probes: Tensor
) -> list[Tensor]:
    """The spans, the vectors, the words' gradient, then the weights' gradients."""
    encoder.backend, words = backend, words.detach().requires_grad_()
    parse: Any = encoder.parse(words, lengths=lengths, nodes=True)
    vectors = torch.cat([parse.vectors[:, None], parse.nodes], 1)
    gradients = torch.autograd.grad(vectors, [words, *encoder.parameters()], probes)
    return [parse.spans, vectors.detach(), *gradients]


def _close(found: Tensor, expected: Tensor) -> Tensor:
    """For each row. NaN is close to nothing."""
    error, size = ((found - expected).abs().flatten(1).amax(1), expected.abs().flatten(1).amax(1))
    return error <= _TOLERANCE * size + 1e-6


def _seconds(*args: Any) -> float:
    start = time.perf_counter()
    _step(*args)[-1].sum().item()  # The read waits for the device.
    return time.perf_counter() - start
