"""What the readers of natural language share: columns, tokens, parses and label columns."""

import logging
import sys
import unicodedata
from collections.abc import Container, Iterator, Sequence
from typing import Any, Optional

from allennlp.data import Tokenizer

from lt_plugin.data.formats.columns import PAIR, Columns
from lt_plugin.data.formats.row import Row
from lt_plugin.data.formats.rows import TEXT, TOKENS, TREE, PlainText, read_rows
from lt_plugin.data.readers.example import SINGLE, Example, Sentence
from lt_plugin.data.readers.labels import LabelSet
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.data.readers.tokenizer import NliTokenizer, given_tokens
from lt_plugin.data.sources.corpora import Source
from lt_plugin.trees import Tree

logger = logging.getLogger(__name__)

_NOT_NEEDED_TO_PREDICT = ("label", "label_text", "score", "genre")
_MOST_WARNINGS = 10


class TextReader(RowReader):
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
    tolerant = False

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
        super().__init__(**kwargs)
        self.tokenizer = tokenizer or NliTokenizer()
        self.use_parses = use_parses
        self.require_parses = require_parses
        self.parsed_only = parsed_only
        names = labels or self.usual_labels
        self.labels = LabelSet(names, integer_labels, label_map, two_way=self.keep_unlabelled)
        self.columns = Columns(columns)
        self.genres = None if genres is None else {genre.casefold() for genre in genres}
        self.tolerant = tolerant
        self._named_columns = set(columns or ())
        self._warnings = 0

    def rows(self, source: Source, plain_text: bool = False) -> Iterator[Row]:
        plain_text = plain_text or self.names != PAIR
        rows = read_rows(source, self._is_header, self.file_format, plain_text)
        return self.columns.checked(rows, _NOT_NEEDED_TO_PREDICT)

    def parts(self, row: Row) -> tuple[str, ...]:
        if self.names:
            return self.names
        single = isinstance(row.fields, PlainText) or "sentence" in self._named_columns
        if single or not self.columns.is_header(row.fields):
            halves = any(self.columns.key(name, row.fields) for name in PAIR)
            if single or not halves or self.columns.is_sentence_header(row.fields):
                return SINGLE
        return PAIR

    def example(self, row: Row) -> Example:
        names = self.parts(row)
        sentences = tuple(self.sentence(row, name) for name in names)
        example = Example(row, self.id(row), names, sentences)
        if (genre := self.columns.get("genre", row.fields)) is not None:
            example.genre = sys.intern(str(genre).strip().casefold())
        return example

    def id(self, row: Row) -> Any:
        return self.columns.get("id", row.fields)

    def sentence(self, row: Row, name: str) -> Sentence:
        fields = row.checked()
        if isinstance(fields, PlainText) and name in SINGLE:
            return self.plain_sentence(row, fields[TEXT])
        parse = self.columns.get(f"{name}_parse", fields) if self.use_parses else None
        key = self.columns.key(name, fields)
        if key is None and parse is None:
            raise row.error(self.columns.missing(name))
        text = self._text(row, name, fields[key]) if key else ""
        if parse is not None:
            try:
                return Sentence.from_tree(self._binary_tree(parse))
            except ValueError as error:
                bad_parse = row.error(f"bad parse of the {name}: {error}")
                if not (self.tolerant and text):
                    raise bad_parse from error
                self._warn(f"{bad_parse}; its text is used")
        elif self.require_parses:
            raise row.error(f"given trees are needed, and {self.columns.missing(name + '_parse')}")
        return self._tokenized(row, name, text)

    def plain_sentence(self, row: Row, text: str) -> Sentence:
        fields = row.fields if isinstance(row.fields, PlainText) else {}
        if TREE in fields and self.use_parses:
            return Sentence.from_tree(fields[TREE])
        if self.require_parses:
            raise row.error("the encoder needs given trees, and plain text has none")
        text = self._text(row, "sentence", text)
        if TOKENS in fields:
            return Sentence(given_tokens(fields[TOKENS]))
        return self._tokenized(row, "sentence", text)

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

    def _is_header(self, keys: Container[str]) -> bool:
        if self.names != SINGLE and self.columns.is_header(keys):
            return True
        return self.names != PAIR and self.columns.is_sentence_header(keys)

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

    def _binary_tree(self, parse: Any) -> Tree:
        if not isinstance(parse, str):
            raise ValueError("the tree is not text")
        text = unicodedata.normalize("NFC", parse).strip()
        tree = Tree.from_brackets(text, self.file_format.max_tree_depth)
        if not tree.is_binary:
            raise ValueError("the tree is not binary")
        return tree

    def _tokenized(self, row: Row, name: str, text: str) -> Sentence:
        if not (tokens := self.tokenizer.tokenize(text)):
            raise row.error(f"the tokenizer finds no word in the {name}")
        return Sentence(tokens)

    def _warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= _MOST_WARNINGS:
            last = ". No more such rows are named" if self._warnings == _MOST_WARNINGS else ""
            logger.warning("%s%s", message, last)

    @staticmethod
    def _text(row: Row, name: str, value: Any) -> str:
        if isinstance(value, (dict, list, bool)):
            raise row.error(f"the {name} is a {type(value).__name__}, not text")
        text = "" if value is None else unicodedata.normalize("NFC", str(value)).strip()
        if not text:
            raise row.error(f"the {name} is empty")
        if not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text):
            raise row.error(f"the {name} holds half of a surrogate pair, which is not a character")
        return text
