"""Memory that is reused from batch to batch: fresh pages cost more than the work done in them."""

from collections import deque
from contextlib import suppress

import numpy as np

from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats

_BLOCK = 16 << 20  # The most floats in a block. Only the pages in use are ever resident.
_ALIGNMENT = 16  # Floats in a cache line.
_spare: deque[Floats] = deque(maxlen=8)


class Arena:
    """Hands out memory for one thread, and takes it all back when it is collected."""

    def __init__(self) -> None:
        self._blocks: list[Floats] = []
        self._free: Floats = np.empty(0, np.float32)
        self._spare = _spare  # Module globals may be gone when `__del__` runs.

    def borrow(self, size: int) -> Floats:
        """At least `size` floats, which the next call hands out again unless they are kept."""
        if size > len(self._free):
            self._free = aligned(size) if size > _BLOCK else self._new_block(size)
        return self._free

    def keep(self, size: int) -> Floats:
        """The first `size` floats of what was borrowed, for as long as the arena lives."""
        kept, self._free = self._free[:size], self._free[size + -size % _ALIGNMENT :]
        return kept

    def _new_block(self, size: int) -> Floats:
        """Each block is larger than all before it, so a small batch reserves little."""
        block = self._free
        with suppress(IndexError):
            while len(block) < size:
                block = self._spare.pop()
        if len(block) < size:
            block = aligned(min(_BLOCK, 2 * (size + sum(map(len, self._blocks)))))
        self._blocks.append(block)
        return block

    def __del__(self) -> None:
        self._spare.extend(reversed(self._blocks))


def aligned(size: int) -> Floats:
    """Uninitialised floats that start a cache line."""
    block = np.empty(size + _ALIGNMENT, np.float32)
    return block[-block.ctypes.data // 4 % _ALIGNMENT :][:size]
