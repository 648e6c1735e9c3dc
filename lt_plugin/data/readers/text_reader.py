"""What the readers of natural language share: label columns, and the rows to leave out."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Optional

from allennlp.data import Tokenizer

from lt_plugin.data.readers.labels import LabelSet, is_nli_label
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.data.readers.tokenizer import NliTokenizer
from lt_plugin.files.columns import NLI_MARKS, label_spelling
from lt_plugin.files.corpora import Source
from lt_plugin.files.row import Row
from lt_plugin.files.rows import TREE, PlainText
from lt_plugin.pipeline.sentence import Example
from lt_plugin.pipeline.text_input import TextInput

logger = logging.getLogger(__name__)


class TextReader(TextInput, RowReader):
    """Reads one sentence or a pair from each row. See `RowReader` for the other parameters.

    # Parameters

    tokenizer :
        For the sentences that have no parse.
    use_parses :
        Takes tokens and gold trees from the corpus's parses, where there are any.
    require_parses :
        Refuses a row without them.
    parsed_only :
        Leaves out the rows without them.
    labels :
        The label set, in the order of the model's outputs.
    integer_labels :
        What 0, 1, … mean.
    columns :
        The file's own names for `premise`, `hypothesis`, `sentence`, `label`, `score`, `id`,
        `genre` and the parses.
    genres :
        Keeps only the rows of these genres.
    label_map :
        From the file's own spellings to labels, or to `-` for no label or score. `""` is an
        empty cell.
    tolerant :
        Uses the text in place of a bad parse, and leaves out a row with an empty sentence, each
        with a warning. Otherwise both are errors.
    """

    usual_labels: Sequence[str] | None = None

    def __init__(
        self,
        tokenizer: Optional[Tokenizer] = None,
        use_parses: bool = True,
        require_parses: bool = False,
        parsed_only: bool = False,
        labels: Optional[list[str]] = None,
        integer_labels: Optional[list[str]] = None,
        columns: Optional[dict[str, str]] = None,
        genres: Optional[list[str]] = None,
        label_map: Optional[dict[str, str]] = None,
        tolerant: bool = False,
        **kwargs: Any,
    ) -> None:
        RowReader.__init__(self, **kwargs)
        tokenizer = tokenizer or NliTokenizer()
        super().__init__(tokenizer, use_parses, require_parses, columns, tolerant, self.file_format)
        self.parsed_only = parsed_only
        names = labels or self.usual_labels
        nli = bool(self.usual_labels) or all(map(is_nli_label, names or integer_labels or [""]))
        self.labels = LabelSet(names, integer_labels, label_map, self.keep_unlabelled, nli)
        marks = {*NLI_MARKS, *map(label_spelling, label_map or ())}
        self.no_label = sorted(filter(self.labels.says_none, marks)) or ([] if names else None)
        self.genres = None if genres is None else {genre.casefold() for genre in genres}

    def label(self, row: Row) -> str | None:
        try:
            return self.labels.read(self._required_value(row), self._usual_integers(row))
        except ValueError as error:
            raise row.error(str(error)) from error

    def has_parses(self, row: Row) -> bool:
        if isinstance(row.fields, PlainText):
            return TREE in row.fields
        return all(self.columns.get(f"{name}_parse", row.fields) for name in self.parts(row))

    def _usual_integers(self, row: Row) -> Sequence[str] | None:
        """What 0, 1, … mean in files of this row's layout, if that is known."""
        return None

    def _label_part(self, row: Row) -> str:
        """The part of the row, as `Columns` names them, that is to be predicted."""
        return "label_text" if self._follows_label_text(row) else "label"

    def _label_value(self, row: Row) -> Any:
        """The label's cell, or `None` if there is none, or an empty one that is not mapped."""
        fields, part = row.checked(), self._label_part(row)
        value = self.columns.get(part, fields)
        is_mapped = value is None and "" in self.labels.label_map and self.columns.key(part, fields)
        return "" if is_mapped else value

    def _required_value(self, row: Row) -> Any:
        if (value := self._label_value(row)) is not None:
            return value
        part = self._label_part(row)
        if (key := self.columns.key(part, row.fields)) is None:
            raise row.error(self.columns.missing(part))
        raise row.error(
            f"the row has no {part}: its `{row.written(key)}` is empty. Fill it in, or leave such "
            'rows out by setting `label_map` to {"": "-"}'
        )

    def _follows_label_text(self, row: Row) -> bool:
        """Whether to take the label's name from beside its number, as no setting gives it one."""
        if self.columns.get("label_text", row.fields) is None or self.labels.integers:
            return False
        if "label" in self.columns.names and "label_text" not in self.columns.names:
            return False
        number = self.columns.get("label", row.fields)
        return number is None or self.labels.is_position(number)

    def _labelled_rows(self, source: Source) -> Iterator[tuple[Row, Any]]:
        return self._with_labels(self.rows(source), self.label)

    def _with_labels(
        self, rows: Iterator[Row], label: Callable[[Row], Any]
    ) -> Iterator[tuple[Row, Any]]:
        """Yields each row with its label. With `keep_unlabelled`, a file may have none at all."""
        first_without, any_with = None, False
        for row in self.columns.checked(rows):
            if not any_with:
                if self.keep_unlabelled and self._label_value(row) is None:
                    first_without = first_without or row
                    yield row, None
                    continue
                any_with = True
                self._say_columns(row, self._label_part(row))
                self.columns.warn_of_rivals(self._label_part(row), row)
            yield row, label(first_without or row)

    def _say_columns(self, row: Row, *more_parts: str) -> None:
        found = [
            f"`{row.written(key)}` as the {part.removesuffix('_text')}"
            for part in (*self.parts(row), *more_parts)
            if (key := self.columns.key(part, row.fields))
        ]
        if found and not isinstance(row.fields, PlainText):
            logger.info("%s: taking %s", row.file, ", ".join(found))

    def _reason_to_skip(self, row: Row) -> str | None:
        if self.parsed_only and not self.has_parses(row):
            return "without parses"
        if self.tolerant and (name := self._empty_part(row)):
            self._warn(f"{row.error(f'the {name} is empty')}; the row is left out")
            return "with an empty sentence"
        if self.genres is None:
            return None
        genre = self.columns.get("genre", row.fields)
        if genre is None:
            return "without a genre"
        return None if str(genre).strip().casefold() in self.genres else "of another genre"

    def _reason_to_drop(self, example: Example) -> str | None:
        needs_parses = self.use_parses and (self.parsed_only or self.require_parses)
        if needs_parses and any(sentence.spans is None for sentence in example.sentences):
            return "with a bad parse"
        return super()._reason_to_drop(example)

    def _empty_part(self, row: Row) -> str | None:
        for name in self.parts(row):
            key = self.columns.key(name, row.fields)
            if key and (row.fields[key] is None or not str(row.fields[key]).strip()):
                return name
        return None
