"""Time and memory against length and batch size: `python -m benchmarks.growth [PLOT]`."""

import sys

from matplotlib.figure import Figure

from benchmarks.measure import print_header, print_row
from benchmarks.steps import Case, load_kernels, run

SIZES = [
    *(Case("cky", 1, length) for length in (40, 140, 400)),
    *(Case("cky", batch, 14) for batch in (64, 640)),
    *(Case("bssr", 1, length, 5) for length in (500, 5000)),
    *(Case("bssr", batch, 14, 5) for batch in (64, 640)),
    Case("st_gumbel", 1, 10_000),
    Case("beam_tree", 1, 4_096),
    Case("pcfg", 1, 512),
]
LENGTHS = (5, 10, 20, 40, 80, 140)


def table() -> None:
    print_header("Encoder", "Batch × length", "fused", "portable")
    for case in SIZES:
        found = (run(case, path, budget=0) for path in ("fused", "portable"))
        cells = (f"{time / 1000:.2f} s, {memory:.0f} MB" for time, memory in found)
        print_row(case, f"{case.batch} × {case.length}", *cells)


def plot(path: str) -> None:
    """The slower paths stop at 40 words."""
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    cases = Case("cky", 8, 0), Case("bssr", 8, 0, 5)
    for axes, case in zip(figure.subplots(1, 2, sharey=True), cases, strict=True):
        for name, count in (("yardstick", 4), ("portable", 4), ("fused", 6), ("lstm", 6)):
            times = [run(case._replace(length=n), name, budget=0.2)[0] for n in LENGTHS[:count]]
            axes.loglog(LENGTHS[:count], times, ".-", label=name)
        axes.set(title=str(case), xlabel="words")
        axes.set_xticks(LENGTHS, list(map(str, LENGTHS)))
        axes.minorticks_off()
    figure.axes[0].set_ylabel("ms for 8 sentences, forward and backward")
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    load_kernels()
    if sys.argv[1:]:
        plot(sys.argv[1])
    else:
        table()
