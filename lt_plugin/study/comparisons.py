"""The paired tests of a study: which groups of runs are compared, and on which rows."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from lt_plugin.study.group import Group
from lt_plugin.study.paired import paired_test
from lt_plugin.trees.scoring import summarise


def comparisons(groups: Sequence[Group]) -> Iterator[dict[str, Any]]:
    """A test on each dev file for two models on one corpus, and for one model on two corpora."""
    for first, second in combinations([group for group in groups if group.finished], 2):
        same_dev_set = len({str(g.finished[0].dev_path) for g in (first, second)}) == 1
        if first.corpus != second.corpus and not (first.name == second.name and same_dev_set):
            continue
        for file in first.finished[0].dev_rows:
            right = first.right(file), second.right(file)
            runs = (*first.finished, *second.finished)
            lines = {tuple(row.line for row in run.dev_rows.get(file, ())) for run in runs}
            if all(right) and len(lines) == 1:
                sides = [
                    {"corpus": group.corpus, "model": group.name, "accuracy": accuracy(of_group)}
                    for group, of_group in zip((first, second), right, strict=True)
                ]
                yield {"file": file, "first": sides[0], "second": sides[1], **paired_test(*right)}


def accuracy(right: Sequence[Sequence[bool]]) -> dict[str, Any] | None:
    """The spread over runs of the percentage of rows that are right."""
    return summarise([100 * float(np.mean(run)) for run in right])
