"""Predictions as MultiNLI's leaderboard takes them."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import IO, Any

from lt_plugin.files.output import json_line, terminal_safe
from lt_plugin.files.row import Row

# A negative number is no formula, and nor is the dash that stands for no label.
_FORMULA = re.compile(r"(?!-[\d.]*\Z)[-=+@\t\r]")


class LeaderboardWriter:
    """Writes `pairID,gold_label`, then `extra_columns`.

    A row without an id goes by its line, and a bad one has no label. Text that a spreadsheet
    would run as a formula gets an apostrophe first.
    """

    def __init__(self, file: IO[str], extra_columns: Sequence[str] = ()) -> None:
        self._file = file
        self._write(["pairID", "gold_label", *extra_columns])

    def write(self, row: Row, prediction: Mapping[str, Any], extra: Sequence[Any] = ()) -> None:
        self._write([prediction.get("id", row.line), prediction.get("label"), *extra])

    def _write(self, values: Sequence[Any]) -> None:
        line = io.StringIO()
        csv.writer(line).writerow(map(_cell, values))  # It quotes only its own line end, CR LF.
        self._file.write(line.getvalue().removesuffix("\r\n") + "\n")


def _cell(value: Any) -> Any:
    if isinstance(value, (list, dict)):
        return json_line(value)
    if not isinstance(value, str):
        return value
    return terminal_safe("'" * bool(_FORMULA.match(value)) + value, keep="\r\n\t")
