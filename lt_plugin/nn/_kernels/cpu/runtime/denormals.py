"""Keeping denormal numbers, which slow many processors tenfold, out of hot loops."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def flush_denormals() -> Iterator[None]:
    """Treats numbers below 1.2e-38 as zero in this thread, then restores its mode."""
    already_flushing = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(already_flushing)
