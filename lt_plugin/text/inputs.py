"""How a model's input is read: the part of a dataset reader that needs no AllenNLP."""

import copy
import dataclasses
from collections.abc import Iterator
from typing import Any, TypeVar

from lt_plugin.files.row import FileFormat, Row
from lt_plugin.files.sources.corpora import Source
from lt_plugin.text.sentence import SINGLE, Example, Sentence

_Self = TypeVar("_Self", bound="Input")


class Input:
    """Turns a file into rows, and a row into sentences.

    A subclass implements `rows`, `plain_sentence`, and one of `sentence` and `example`.
    """

    names: tuple[str, ...] | None = None  # Of a row's sentences, unless each row shows them.
    file_format = FileFormat()

    def rows(self, source: Source) -> Iterator[Row]:
        raise NotImplementedError

    def for_input(
        self: _Self, names: tuple[str, ...] | None, input_format: str | None = None
    ) -> _Self:
        """A copy for a model's input: these sentences or, for `None`, whichever a row has."""
        reader = copy.copy(self)
        reader.names = names
        if input_format:
            reader.file_format = dataclasses.replace(self.file_format, input_format=input_format)
        return reader

    def parts(self, row: Row) -> tuple[str, ...]:
        """The names of the row's sentences."""
        return self.names or SINGLE

    def is_marked_unlabelled(self, row: Row) -> bool:
        return False

    def id(self, row: Row) -> Any:
        """What the file calls the row, if anything."""
        return row.fields.get("id")

    def plain_sentence(self, row: Row, text: str) -> Sentence:
        """A line of plain text as a sentence."""
        raise NotImplementedError

    def sentence(self, row: Row, name: str) -> Sentence:
        """One of the row's sentences. Raises an `InputError` if it is bad."""
        return self.example(row).sentences[self.parts(row).index(name)]

    def example(self, row: Row) -> Example:
        """All the row's sentences. Raises an `InputError` for a bad row."""
        names = self.parts(row)
        return Example(row, self.id(row), names, tuple(self.sentence(row, name) for name in names))
