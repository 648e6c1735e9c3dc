"""The kernels against the portable path, on one device."""

import time
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lt_plugin import nn
from lt_plugin.nn._kernels.triton import runtime

# The encoders that launch every binary of a variant. The first is also timed.
VARIANTS: dict[str, list[Any]] = {
    "cky": [nn.Cky, partial(nn.Cky, selection="soft", temperature=0.3)],
    "bssr": [partial(nn.Bssr, beam_size=5, renormalize=True)],
    "wide_bssr": [partial(nn.Bssr, beam_size=50)],
}
_TOLERANCE = 2e-3


class WrongResult(AssertionError):
    """The kernels ran, and their result is wrong."""


class Verdict(NamedTuple):
    """Only a pass or a wrong result is `lasting`: a busy card may be slow, or out of memory."""

    problem: str | None
    speed_up: float | None = None
    lasting: bool = False


def judge(variant: str, hidden_dim: int, device: str) -> Verdict:
    """Runs `check`. A caller in mid-step keeps its random numbers and its autograd mode."""
    try:
        with (
            torch.random.fork_rng(devices=[]),
            torch.inference_mode(False),
            torch.enable_grad(),
            runtime.on_device(torch.device(device)),
        ):
            speed_up = check(variant, hidden_dim, device)
    except WrongResult as error:
        return Verdict(f"the {variant} kernels failed their self-check: {error}", lasting=True)
    except Exception as error:  # Triton, its compiler and CUDA raise errors of many types.
        return unfinished(variant, f"{type(error).__name__}: {error}".partition("\n")[0])
    if speed_up <= 1:
        return Verdict(f"the {variant} kernels were no faster than the portable path", speed_up)
    return Verdict(None, speed_up, lasting=True)


def unfinished(variant: str, cause: str) -> Verdict:
    return Verdict(f"the self-check of the {variant} kernels did not finish: {cause}")


def check(variant: str, hidden_dim: int, device: str, batch: int = 64, longest: int = 20) -> float:
    """Raises `WrongResult` if the kernels are wrong. Returns their speed-up."""
    torch.default_generator.manual_seed(0)
    lengths = [longest - row % longest for row in range(batch)]
    words = torch.randn(batch, longest, hidden_dim).to(device)
    probes = torch.randn(batch, longest, hidden_dim).to(device)
    encoders = [make(hidden_dim, hidden_dim).to(device) for make in VARIANTS[variant]]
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
        raise WrongResult("two runs of the kernels differ")
    # Rounding may turn a near tie, and with it a whole row.
    rows = torch.stack([*map(_close, found[:3], expected[:3])]).all(0)
    if rows.float().mean() < 0.9:
        raise WrongResult(f"{int((~rows).sum())} of {len(rows)} rows differ from the portable path")
    found, expected = (
        _step(encoder, backend, words, lengths, probes * rows[:, None, None])[3:]
        for backend in ("triton", "portable")
    )
    if not all(_close(a[None], b[None]) for a, b in zip(found, expected, strict=True)):
        raise WrongResult("the weights' gradients differ from the portable path")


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
