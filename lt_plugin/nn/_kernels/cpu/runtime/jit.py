"""How the kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from lt_plugin.nn._kernels import source_digest

_SOURCE = Path(__file__).parents[1]
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True}


def helper(function: Callable) -> Any:
    """A function for kernels to call. It counts no references, so it may not return an array."""
    return numba.njit(**_OPTIONS, **_HELPER_OPTIONS)(function)


def kernel(function: Callable) -> Any:
    """An entry point. It is cached beside its source, or else in the user's cache folder."""
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Neither is writable.
        compiled._cache = _Cache(function)
    return compiled


class _Cache(FunctionCache):
    """Numba's own looks only at the entry point's file, and so keeps old helpers running."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        digest = source_digest(_SOURCE)
        name = f"{self._impl.filename_base}.{digest}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, source_stamp=digest)
