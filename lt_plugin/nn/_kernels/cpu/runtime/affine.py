"""Matrix products over rows picked by offset.

A BLAS would need the rows gathered first, would repack the weights at every call and would bring
threads of its own. Here the weights are packed once a batch, and a row's result does not depend
on the rows beside it.
"""

from typing import Any, NamedTuple

import numpy as np

from lt_plugin.nn._kernels.cpu.runtime.arena import aligned
from lt_plugin.nn._kernels.cpu.runtime.jit import helper, kernel
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES, element, load, load_wide, padded, store
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers, copy, is_zero

PANEL = 2 * LANES
TILE = 6  # Six rows of a panel fill 12 of AVX2's 16 registers.
BLOCK = 96  # Rows that share a pass over the weights.


class Affine(NamedTuple):
    """y = W·x + b. Matrices are stored in panels: `PANEL` columns at a time, row by row."""

    forward: Floats
    backward: Floats
    bias: Floats
    inputs: int
    outputs: int


class Rows(NamedTuple):
    """The left side of a product: rows of `depth` numbers, which lie `step` apart in `values`."""

    values: Floats
    depth: int
    step: int


def pack(weight: Floats, bias: Floats | None, d: int, backward: bool) -> Affine:
    """The map for `weight` (gates × d, inputs), with each gate padded to whole vectors."""
    gates, inputs = len(weight) // d, weight.shape[1]
    outputs = gates * padded(d)
    matrix = np.zeros((_whole_panels(outputs), _whole_panels(inputs)), np.float32)
    matrix[:outputs].reshape(gates, padded(d), -1)[:, :d, :inputs] = weight.reshape(gates, d, -1)
    offsets = np.zeros((gates, padded(d)), np.float32)
    if bias is not None:
        offsets[:, :d] = bias.reshape(gates, d)
    transposed = _panels(matrix[:outputs]) if backward else np.empty(0, np.float32)
    return Affine(_panels(matrix.T[:inputs]), transposed, offsets.ravel(), inputs, outputs)


def new_gradient(affine: Affine) -> Floats:
    """Zeros for `weight_gradient` to add to: a row for each input, then one for the bias."""
    return np.zeros((affine.inputs + 1) * affine.outputs, np.float32)


def unpack(gradient: Floats, affine: Affine, d: int) -> tuple[Floats, Floats]:
    """The gradients of the weight and the bias that `pack` took."""
    rows = gradient.reshape(affine.inputs + 1, -1, padded(d))[..., :d].reshape(
        affine.inputs + 1, -1
    )
    return rows[:-1].T, rows[-1]


def _whole_panels(size: int) -> int:
    return -(-size // PANEL) * PANEL


def _panels(matrix: Floats) -> Floats:
    panels = aligned(matrix.size)
    by_panel = matrix.reshape(len(matrix), -1, PANEL).transpose(1, 0, 2)
    panels.reshape(by_panel.shape)[:] = by_panel
    return panels


@kernel
def scratch(size: int) -> Floats:
    """Uninitialised floats for a kernel, of which no SIMD vector spans two cache lines."""
    block = np.empty(size + LANES, np.float32)
    return block[-np.int64(block.ctypes.data) // 4 % LANES :]


def _tile_multiplier(read: Any) -> Any:
    @helper
    def multiply_tile(
        y: Floats, ys: Integers, column: int, rows: Rows, xs: Integers, panels: Floats
    ) -> None:
        x, depth, step = rows
        # A short tile repeats its last row, which then stores the same sums again.
        last = len(xs) - 1
        r1, r2, r3, r4, r5 = min(1, last), min(2, last), min(3, last), min(4, last), min(5, last)
        x0, x1, x2, x3, x4, x5 = xs[0], xs[r1], xs[r2], xs[r3], xs[r4], xs[r5]
        y0, y1, y2 = ys[0] + column, ys[r1] + column, ys[r2] + column
        y3, y4, y5 = ys[r3] + column, ys[r4] + column, ys[r5] + column
        s0, s1, s2 = read(y, y0), read(y, y1), read(y, y2)
        s3, s4, s5 = read(y, y3), read(y, y4), read(y, y5)
        for k in range(depth):
            w = read(panels, column * depth + k * PANEL)
            s0 += element(x, x0 + k * step) * w
            s1 += element(x, x1 + k * step) * w
            s2 += element(x, x2 + k * step) * w
            s3 += element(x, x3 + k * step) * w
            s4 += element(x, x4 + k * step) * w
            s5 += element(x, x5 + k * step) * w
        store(y, y0, s0)
        store(y, y1, s1)
        store(y, y2, s2)
        store(y, y3, s3)
        store(y, y4, s4)
        store(y, y5, s5)

    return multiply_tile


_whole_tile, _half_tile = _tile_multiplier(load_wide), _tile_multiplier(load)


@helper
def _multiply(y: Floats, ys: Integers, width: int, x: Rows, xs: Integers, panels: Floats) -> None:
    """Adds to each row `ys` of `y` the product of row `xs` of `x` and a depth × width matrix."""
    for column in range(0, width, PANEL):
        for row in range(0, len(xs), TILE):
            tile = slice(row, row + TILE)
            if column + LANES < width:
                _whole_tile(y, ys[tile], column, x, xs[tile], panels)
            else:
                _half_tile(y, ys[tile], column, x, xs[tile], panels)


@kernel
def project(affine: Affine, memory: Floats, xs: Integers, ys: Integers) -> None:
    """Writes W·x + b at `ys` for the vectors at `xs`."""
    inputs = Rows(memory, affine.inputs, 1)
    for row in range(0, len(xs), BLOCK):
        block = slice(row, row + BLOCK)
        for y in ys[block]:
            copy(memory, y, affine.bias, 0, affine.outputs)
        _multiply(memory, ys[block], affine.outputs, inputs, xs[block], affine.forward)


@kernel
def _with_gradient(
    grad: Floats, xs: Integers, ys: Integers, size: int
) -> tuple[Integers, Integers]:
    """The rows that have a gradient. The rest did not reach the result, and need no work."""
    kept = np.empty((2, len(xs)), np.int64)
    count = 0
    for row in range(len(xs)):
        if not is_zero(grad, ys[row], size):
            kept[0, count], kept[1, count] = xs[row], ys[row]
            count += 1
    return kept[0, :count], kept[1, :count]


@kernel
def project_backward(affine: Affine, grad: Floats, xs: Integers, ys: Integers) -> None:
    """Adds the gradients at `ys`, through W, to those at `xs`."""
    xs, ys = _with_gradient(grad, xs, ys, affine.outputs)
    width, outputs = -(-affine.inputs // LANES) * LANES, Rows(grad, affine.outputs, 1)
    for row in range(0, len(xs), BLOCK):
        block = slice(row, row + BLOCK)
        _multiply(grad, xs[block], width, outputs, ys[block], affine.backward)


@kernel
def weight_gradient(
    affine: Affine, memory: Floats, grad: Floats, xs: Integers, ys: Integers, gradient: Floats
) -> None:
    """Adds the gradients of W and b to `gradient`, which comes from `new_gradient`."""
    xs, ys = _with_gradient(grad, xs, ys, affine.outputs)
    step = (affine.inputs // LANES + 1) * LANES
    inputs, panels = scratch(step * BLOCK), scratch((affine.outputs + PANEL) * BLOCK)
    rows = np.arange(affine.inputs + 1)
    gradient_rows = rows * affine.outputs
    for first in range(0, len(xs), BLOCK):
        depth = min(BLOCK, len(xs) - first)
        for k in range(depth):
            x, y = xs[first + k], ys[first + k]
            copy(inputs, k * step, memory, x, affine.inputs)
            inputs[k * step + affine.inputs] = 1  # The bias's input.
            for column in range(0, affine.outputs, LANES):
                lane = column & (PANEL - 1)
                store(panels, (column - lane) * depth + k * PANEL + lane, load(grad, y + column))
        _multiply(gradient, gradient_rows, affine.outputs, Rows(inputs, depth, step), rows, panels)
