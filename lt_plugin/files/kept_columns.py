"""Input columns that are carried to the predictions."""

from collections.abc import Collection, Sequence
from typing import Any

from lt_plugin.files.row import Row, column_key


class KeptColumns:
    """The columns called `names` or, if there are none, all those of `first`.

    A name that is `taken` by a field of the predictions gets `input_` before it. A row without
    one of the columns has `None` for it.
    """

    def __init__(self, names: Sequence[str], first: Row | None, taken: Collection[str]) -> None:
        self._names = list(dict.fromkeys(names or filter(None, first.fields if first else ())))
        taken = set(map(column_key, taken))
        self.headings = [f"input_{n}" if column_key(n) in taken else n for n in self._names]
        self._absent = list(self._names)
        self._last: Row | None = None

    def values(self, row: Row) -> list[Any]:
        if not row.problem:
            self._last = row
            self._absent = [name for name in self._absent if column_key(name) not in row.fields]
        return [row.fields.get(column_key(name)) for name in self._names]

    def check_all_found(self) -> None:
        """Raises an `InputError` for a name that no row had."""
        if self._absent and self._last:
            self._last.value(self._absent[0])
