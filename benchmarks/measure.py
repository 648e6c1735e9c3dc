"""Timing a training step, and its peak memory."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import torch


def seconds(
    step: Callable[[], object], device: str = "cpu", budget: float = 1.0, wall: bool = False
) -> float:
    """The fastest of as many runs as fit the budget, after one to warm up if there is any.

    A CPU is timed by its CPU time, which other programs disturb less, unless `wall` is set.
    """
    clock = time.process_time if device == "cpu" and not wall else time.perf_counter

    def timed() -> float:
        start = clock()
        step()
        if device != "cpu":
            torch.cuda.synchronize()
        return clock() - start

    if budget:
        timed()
    times = [timed()]
    while sum(times) < budget:
        times.append(timed())
    return min(times)


def in_turns(*steps: Callable[[], object], turns: int = 9) -> list[float]:
    """Each step's median CPU time in milliseconds, after one run to warm up."""
    times = torch.zeros(turns + 1, len(steps), dtype=torch.float64)
    for turn in range(turns + 1):
        for k, step in enumerate(steps):
            start = time.process_time()
            step()
            times[turn, k] = time.process_time() - start
    return (1000 * times[1:].median(0).values).tolist()


def peak_megabytes(device: str = "cpu") -> float:
    if device != "cpu":
        return torch.cuda.max_memory_allocated() / 2**20
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def in_new_process(function: Callable, *args: Any, device: str = "cpu") -> Any:
    """So that a measurement has its own peak of memory."""
    if device != "cpu":
        torch.cuda.reset_peak_memory_stats()
        return function(*args)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, args)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
