"""The RNNG's time and memory against length and batch size: `python -m benchmarks.rnng`.

The weights are random, so the search can drop fewer hypotheses than it does once trained.
"""

import torch

from benchmarks import measure
from lt_plugin import nn
from lt_plugin.nn.rnng import Bracket

WORDS, LABELS = 10_000, 30
SIZES = {
    "training": [(1, 100), (1, 1000), (8, 25), (64, 25)],
    "search": [(1, 25), (1, 200), (8, 25)],
}


def _tree(length: int) -> list[Bracket]:
    """It branches right, with a phrase of two words at each level."""
    starts = range(0, length - 1, 2)
    return [node for k in starts for node in [(0, k, length), (1, k, k + 2)]]


def _run(job: str, batch: int, length: int) -> tuple[float, float]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = nn.Rnng(WORDS, LABELS).train(job == "training")
    words = torch.randint(WORDS, (batch, length))

    def step() -> None:
        if model.training:
            model(words, [_tree(length)] * batch).sum().backward()
        else:
            model.parse(words)

    before = measure.peak_megabytes()
    return measure.seconds(step, budget=0), measure.peak_megabytes() - before


def growth_table() -> None:
    measure.print_header("RNNG", "Batch × length", "Seconds", "MB")
    for job, sizes in SIZES.items():
        for batch, length in sizes:
            seconds, memory = measure.in_new_process(_run, job, batch, length)
            measure.print_row(job, f"{batch} × {length}", f"{seconds:.2f}", f"{memory:.0f}")


if __name__ == "__main__":
    growth_table()
