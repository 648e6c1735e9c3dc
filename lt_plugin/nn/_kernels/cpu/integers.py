"""The work on each side of a product of 8-bit integers, in one pass over memory each."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

from lt_plugin.nn._kernels.cpu.runtime import threads
from lt_plugin.nn._kernels.cpu.runtime.jit import kernel
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES, at_least, load, store, zeros
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats


def by_rows(function: Callable, arrays: tuple[np.ndarray, ...], *shared: object) -> None:
    """Calls a kernel on each thread, with a share of the rows of `arrays`."""
    size = -(-len(arrays[0]) // torch.get_num_threads())
    starts = range(0, len(arrays[0]), size)
    threads.run(lambda k: function(*(each[k : k + size] for each in arrays), *shared), starts)


@kernel
def quantise(
    rows: Floats, found: NDArray[np.uint8], scales: Floats, factor: Floats, shift: Floats, zero: int
) -> None:
    """Writes integers and each row's scale, so that rows·factor + shift ≈ (found − zero)·scale."""
    width = rows.shape[1]
    moved, lanes = np.zeros(width + LANES, np.float32), np.empty(LANES, np.float32)
    above, below, middle = 1 / (255 - zero), -1 / zero, np.float32(zero + 0.5)
    for k in range(len(rows)):
        row, integers, largest = rows[k], found[k], zeros()
        for j in range(width):
            moved[j] = row[j] * factor[j] + shift[j]
        for j in range(0, width, LANES):
            x = load(moved, j)
            largest = at_least(largest + 0.0 * x, at_least(x * above, x * below))  # NaN stays.
        store(lanes, 0, largest)
        scales[k] = lanes.max() + 1e-12
        inverse = np.float32(1) / scales[k]
        for j in range(width):
            integers[j] = np.int32(moved[j] * inverse + middle)


@kernel
def rescale(sums: Floats, scales: Floats, bias: Floats) -> None:
    """Multiplies each row by its scale, and adds the bias."""
    for k in range(len(sums)):
        row, scale = sums[k], scales[k]
        for j in range(len(bias)):
            row[j] = row[j] * scale + bias[j]
