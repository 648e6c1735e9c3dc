"""Predictions as MultiNLI's leaderboard takes them."""

from collections.abc import Mapping, Sequence
from typing import IO, Any

from lt_plugin.files.output.escaping import csv_line
from lt_plugin.files.row import Row


class LeaderboardWriter:
    """Writes `pairID,gold_label`, then `extra_columns`.

    A row without an id goes by its line, and a bad one has no label.
    """

    def __init__(self, file: IO[str], extra_columns: Sequence[str] = ()) -> None:
        self._file = file
        self._write(["pairID", "gold_label", *extra_columns])

    def write(self, row: Row, prediction: Mapping[str, Any], extra: Sequence[object] = ()) -> None:
        self._write([prediction.get("id", row.line), prediction.get("label"), *extra])

    def _write(self, values: Sequence[object]) -> None:
        self._file.write(csv_line(values) + "\n")
