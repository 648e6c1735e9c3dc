"""What the readers of natural language share: label columns, and the rows to leave out."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any, Optional

from allennlp.data import Tokenizer

from lt_plugin.data.readers.labels import LabelSet
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.data.readers.tokenizer import NliTokenizer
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
        From the file's own spellings to labels, or to `-` for no label.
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
        self.labels = LabelSet(names, integer_labels, label_map, two_way=self.keep_unlabelled)
        self.genres = None if genres is None else {genre.casefold() for genre in genres}

    def label(self, row: Row) -> str | None:
        value = self._label_value(row)
        if value is None:
            raise row.error(self.columns.missing("label"))
        try:
            return self.labels.read(value, self._usual_integers(row))
        except ValueError as error:
            raise row.error(str(error)) from error

    def has_parses(self, row: Row) -> bool:
        if isinstance(row.fields, PlainText):
            return TREE in row.fields
        return all(self.columns.get(f"{name}_parse", row.fields) for name in self.parts(row))

    def is_marked_unlabelled(self, row: Row) -> bool:
        return self.labels.says_none(self.columns.get("label", row.fields))

    def _usual_integers(self, row: Row) -> Sequence[str] | None:
        """What 0, 1, … mean in files of this row's layout, if that is known."""
        return None

    def _label_value(self, row: Row) -> Any:
        part = "label_text" if self._follows_label_text(row) else "label"
        return self.columns.get(part, row.checked())

    def _follows_label_text(self, row: Row) -> bool:
        """A label's name beside its number is surer than any order, unless a setting gives one."""
        if self.columns.get("label_text", row.fields) is None or self.labels.integers:
            return False
        if "label" in self._named_columns and "label_text" not in self._named_columns:
            return False
        number = self.columns.get("label", row.fields)
        return number is None or self.labels.is_position(number)

    def _labelled_rows(self, source: Source) -> Iterator[tuple[Row, Any]]:
        return self._with_labels(self.rows(source))

    def _with_labels(self, rows: Iterator[Row]) -> Iterator[tuple[Row, Any]]:
        """With `keep_unlabelled` a file may have no labels at all, but not lack only some."""
        first_without, any_with, said = None, False, False
        for row in self.columns.checked(rows):
            if self._label_value(row) is None and self.keep_unlabelled and not any_with:
                first_without = first_without or row
                yield row, None
                continue
            if not said and self._follows_label_text(row):
                logger.info("%s: labels follow the names in `label_text`, not numbers", row.file)
                said = True
            any_with = True
            yield row, self.label(first_without or row)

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
