"""Running kernels on torch's own threads."""

import ctypes
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch

from lt_plugin.nn._kernels.cpu.runtime.denormals import flush_denormals

Job = TypeVar("Job")
Result = TypeVar("Result")
_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def _find_openmp() -> Any:
    """The OpenMP runtime that torch links to, if it has GNU's entry point."""
    library = ctypes.CDLL(torch._C.__file__)
    if not hasattr(library, "GOMP_parallel"):
        return None
    library.GOMP_parallel.argtypes = [_Task, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint]
    library.GOMP_parallel.restype = None
    return library


def _after_fork() -> None:
    """A forked child has no OpenMP workers, and torch would wait for them for ever."""
    global _openmp
    _openmp = None
    torch.set_num_threads(1)


_openmp = _find_openmp()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def run(function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`function` of each job, in parallel and in order. There is at most one job a thread.

    After an operator, torch's workers spin for milliseconds, and a second pool would compete with
    them for the cores. So the jobs go to those workers, wherever they can be reached.
    """

    def work(job: Job) -> Result:
        with flush_denormals():
            return function(job)

    if len(jobs) == 1:
        return [work(jobs[0])]
    if _openmp is None:
        with ThreadPoolExecutor(len(jobs)) as pool:
            return list(pool.map(work, jobs))

    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def take_share(_: object) -> None:
        try:
            for k in range(_openmp.omp_get_thread_num(), len(jobs), _openmp.omp_get_num_threads()):
                results[k] = work(jobs[k])
        except BaseException as error:  # ctypes would print it and go on.
            errors.append(error)

    _openmp.GOMP_parallel(_Task(take_share), None, torch.get_num_threads(), 0)
    if errors:
        raise errors[0]
    return [results[k] for k in range(len(jobs))]
