"""Memory and launches. Everything goes through these, so that tests can watch it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from lt_plugin.nn.layout.autograd import autocast_type


def empty(like: Tensor, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return like.new_empty(shape, dtype=dtype)


def zeros(like: Tensor, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return empty(like, *shape, dtype=dtype).zero_()


def dense(tensor: Tensor) -> Tensor:
    """A tensor from elsewhere, for a kernel to read."""
    return tensor.contiguous()


def launch(kernel: Any, programs: int, *args: Any, **constants: Any) -> None:
    kernel[(programs,)](*args, **constants)


@contextmanager
def on_device(device: torch.device) -> Iterator[None]:
    """Triton launches on the current GPU, and these kernels need float32 whatever autocast says."""
    with ExitStack() as stack:
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
        if autocast_type(device):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        yield
