"""Predictions as MultiNLI's leaderboard takes them."""

import csv
from collections.abc import Mapping
from typing import IO, Any

from lt_plugin.data.formats.row import Row

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class LeaderboardWriter:
    """Writes `pairID,gold_label`. A row without an id goes by its line, and a bad one has no label.

    An id that a spreadsheet would run as a formula gets an apostrophe first.
    """

    def __init__(self, file: IO[str]) -> None:
        self._table = csv.writer(file, lineterminator="\n")
        self._table.writerow(["pairID", "gold_label"])

    def write(self, row: Row, prediction: Mapping[str, Any]) -> None:
        id = prediction.get("id", row.line)
        if isinstance(id, str) and id.startswith(_FORMULA_STARTS):
            id = f"'{id}"
        self._table.writerow([id, prediction.get("label")])
