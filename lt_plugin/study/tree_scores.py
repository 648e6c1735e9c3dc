"""The paper's analysis of induced trees."""

import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import combinations
from statistics import fmean, stdev
from typing import Any

from lt_plugin.data.errors import InputError, location
from lt_plugin.data.formats.row import FileFormat
from lt_plugin.data.formats.tree_files import TreeRecord, read_trees
from lt_plugin.data.sources.corpora import Source
from lt_plugin.trees import Convention, Tree, left_branching, random_tree, right_branching
from lt_plugin.trees.brackets import unescape

FORMAT_VERSION = 1
RANDOM_RUNS = 5
COLUMNS = ("self", "left", "right", "gold", "depth")


def aligned_trees(
    sources: Sequence[Source], settings: FileFormat | None = None
) -> list[list[Tree]]:
    """Each file's trees for the sentences that count. Files that do not line up are refused.

    The sentences of pairs that any file marks as unlabelled do not count, unless that is all of
    them. A file may hold those sentences or leave them out.
    """
    files = [list(read_trees(source, settings)) for source in sources]
    for source, records in zip(sources, files, strict=True):
        if not records:
            raise InputError(str(source), None, "the file has no trees")
    whole = max(files, key=lambda records: (not all(r.labelled for r in records), len(records)))
    counts = [record.labelled for record in whole]
    if not any(counts):
        counts = [True] * len(whole)
    counted = [record for record, count in zip(whole, counts, strict=True) if count]
    aligned = []
    for records in files:
        if len(records) == len(counted):
            _check_aligned(records, counted)
        else:
            _check_aligned(records, whole)
            records = [record for record, count in zip(records, counts, strict=True) if count]
        aligned.append([record.tree for record in records if record.tree])
    return aligned


def score_trees(
    runs: Sequence[Sequence[Tree]], gold: Sequence[Tree] | None, convention: Convention
) -> dict[str, Any]:
    """F1 from 0 to 100, and depth, for `runs` over the same sentences and for random trees."""
    scorer = TreeScorer(runs[0], gold, convention)
    return {
        "version": FORMAT_VERSION,
        "convention": {"name": str(convention), **asdict(convention)},
        "sentences": len(runs[0]),
        "trees": scorer.summary(runs),
        "random": scorer.random_summary(),
    }


class TreeScorer:
    """Scores runs over the sentences of `like` against each other and against fixed trees."""

    def __init__(
        self, like: Sequence[Tree], gold: Sequence[Tree] | None, convention: Convention
    ) -> None:
        self._tokens = [tree.tokens for tree in like]
        self._convention = convention
        self._references = {
            "left": self.constituents(map(left_branching, self._tokens)),
            "right": self.constituents(map(right_branching, self._tokens)),
            **({"gold": self.constituents(gold)} if gold else {}),
        }

    def constituents(self, trees: Iterable[Tree]) -> list[set]:
        return [self._convention.constituents(tree) for tree in trees]

    def f1(self, first: list[set], second: list[set]) -> float:
        return 100 * self._convention.f1(first, second)

    def agreement(self, runs: Sequence[Sequence[Tree]]) -> list[list[float]]:
        """The F1 between each two runs."""
        spans = [self.constituents(run) for run in runs]
        matrix = [[100.0] * len(runs) for _ in runs]
        for a, b in combinations(range(len(runs)), 2):
            matrix[a][b] = matrix[b][a] = self.f1(spans[a], spans[b])
        return matrix

    def summary(self, runs: Sequence[Sequence[Tree]]) -> dict[str, Any]:
        """For each of `COLUMNS`, `summarise` over the runs, or for `self` over their pairs."""
        spans = [self.constituents(run) for run in runs]
        values = {
            name: [self.f1(s, fixed) for s in spans] for name, fixed in self._references.items()
        }
        values["self"] = [self.f1(*pair) for pair in combinations(spans, 2)]
        values["depth"] = [fmean(tree.mean_depth for tree in run) for run in runs]
        return {name: summarise(values.get(name, [])) for name in COLUMNS}

    def random_summary(self) -> dict[str, Any]:
        rng = random.Random(0)
        return self.summary(
            [[random_tree(tokens, rng) for tokens in self._tokens] for _ in range(RANDOM_RUNS)]
        )


def summarise(values: Sequence[float]) -> dict[str, Any] | None:
    """The mean, the sample standard deviation if there is one, and the maximum."""
    if not values:
        return None
    deviation = stdev(values) if len(values) > 1 else None
    return {"mean": fmean(values), "sd": deviation, "max": max(values), "values": list(values)}


def _check_aligned(records: Sequence[TreeRecord], expected: Sequence[TreeRecord]) -> None:
    for number, (record, other) in enumerate(zip(records, expected, strict=False), 1):
        ours, theirs = (r.tree.tokens if r.tree else () for r in (record, other))
        if ours != theirs and _comparable(ours) != _comparable(theirs):
            where = location(other.row.file, other.row.line)
            raise record.row.error(
                f"sentence {number} is {' '.join(ours)!r}, "
                f"but in {where} it is {' '.join(theirs)!r}"
            )
    if len(records) != len(expected):
        shorter, longer = sorted((records, expected), key=len)
        raise longer[len(shorter)].row.error(
            f"sentence {len(shorter) + 1} is missing from {shorter[0].row.file}, which is shorter"
        )


def _comparable(tokens: Sequence[str]) -> list[str]:
    """Parsers lower-case and escape tokens, which moves no span."""
    return [re.sub(r"\s", "_", unescape(token.upper())) for token in tokens]
