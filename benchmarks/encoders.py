"""The encoders against the yardstick: `python -m benchmarks.encoders [--device cuda]`."""

import argparse
import math
from itertools import product

import torch

from benchmarks.measure import in_turns, print_header, print_row, seconds
from benchmarks.steps import (
    EASY_FIRST,
    OTHERS,
    TRACKING,
    Case,
    has_kernels,
    load_kernels,
    make_step,
    run,
)

CASES = [
    Case("cky", 64, 14),
    Case("cky", 16, 40),
    Case("bssr", 64, 14, 5),
    Case("bssr", 64, 14, 50),
]
FUSED_CASES = [*CASES, Case("soft_cky", 64, 14)]
GPU_CASES = [Case("cky", 128, 20), Case("bssr", 128, 20, 5), Case("bssr", 128, 20, 50)]


def against_the_yardstick(cases: list[Case], device: str) -> None:
    kernels = ["fused"] if device == "cpu" else ["triton"]
    paths = ["portable", *kernels * has_kernels(device), "lstm"]
    print("Forward and backward on one thread: ms, speed-up over the yardstick, peak MB")
    print_header("Encoder", "Batch × length", "yardstick", *paths)
    for case in (case._replace(device=device) for case in cases):
        base, memory = run(case, "yardstick", budget=3)
        cells = [f"{base:.0f} ms, {memory:.0f} MB"]
        for path in paths:
            time, memory = run(case, path)
            cells.append(f"{time:.0f} ms, {base / time:.1f}×, {memory:.0f} MB")
        print_row(case, f"{case.batch} × {case.length}", *cells)


def fused_in_use() -> None:
    print(
        "\nThe fused path. Mixed lengths: one sentence of the full length, and the rest half of it"
    )
    print_header("Encoder", "Batch × length", "Inference", "Mixed, padded", "All short")
    for case in FUSED_CASES:
        half = case.length // 2
        times = (
            run(case, "fused", budget=0.5, train=False),
            run(case, "fused", budget=0.5, lengths=[case.length] + [half] * (case.batch - 1)),
            run(case._replace(length=half), "fused", budget=0.5),
        )
        cells = (f"{time:.0f} ms" for time, _ in times)
        print_row(case, f"{case.batch} × {case.length}", *cells)


def two_threads() -> None:
    """In this process, and last: a fork after torch has started its threads cannot use them."""
    print("\nTwo threads over one. The bare products show what the machine allows")
    print_header("Encoder", "Batch × length", "fused", "products")
    for case in FUSED_CASES:
        steps = [make_step(case, path) for path in ("fused", "products")]
        fastest = dict.fromkeys(product(steps, (1, 2)), math.inf)
        for step, threads in [*fastest] * 5:  # In turns, since a shared machine's speed drifts.
            torch.set_num_threads(threads)
            taken = seconds(step, budget=0.2, wall=True)
            fastest[step, threads] = min(fastest[step, threads], taken)
        ratios = (f"{fastest[step, 1] / fastest[step, 2]:.2f}×" for step in steps)
        print_row(case, f"{case.batch} × {case.length}", *ratios)


def other_encoders(device: str) -> None:
    print("\nThe encoders without a yardstick: training, its peak memory, and inference")
    print_header("Encoder", "Batch × length", "portable", "fused")
    has_numba = device == "cpu" and has_kernels(device)
    for name in (*TRACKING, *EASY_FIRST, *OTHERS):
        case, fused, cells = Case(name, 64, 14, device=device), has_numba and name not in OTHERS, []
        for path in ["portable", *["fused"] * fused]:
            (time, memory), (inference, _) = run(case, path), run(case, path, 0.3, train=False)
            cells.append(f"{time:.0f} ms, {memory:.0f} MB, {inference:.0f} ms")
        print_row(case, "64 × 14", *cells, *["–"] * (2 - len(cells)))


def against_the_products() -> None:
    print("\nThe fused path and its bare matrix products, in turns")
    print_header("Encoder", "Batch × length", "Pass", "fused", "products", "Ratio")
    training = [(case, True) for case in (*CASES[:3], Case("beam_tree", 64, 14))]
    for case, train in [*training, (Case("cky", 1, 300), False)]:
        steps = (make_step(case, path, train=train) for path in ("fused", "products"))
        fused, bare = in_turns(*steps, turns=7 if train else 1)
        cells = f"{fused:.0f} ms", f"{bare:.0f} ms", f"{fused / bare:.1f}"
        kind = "training" if train else "inference"
        print_row(case, f"{case.batch} × {case.length}", kind, *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    device = parser.parse_args().device
    if device == "cpu":
        load_kernels()
    against_the_yardstick(CASES if device == "cpu" else CASES + GPU_CASES, device)
    on_cpu_kernels = device == "cpu" and has_kernels(device)
    if on_cpu_kernels:
        fused_in_use()
        against_the_products()
    other_encoders(device)
    if on_cpu_kernels:
        two_threads()
    if has_kernels("cuda"):
        from benchmarks.gpu_kernels import print_launches

        print()
        print_launches()
