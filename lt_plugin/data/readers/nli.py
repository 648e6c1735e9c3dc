"""The reader for sentence pairs."""

import sys
import unicodedata
from collections.abc import Iterator
from typing import Any, Optional

from allennlp.data import DatasetReader, Instance, Tokenizer

from lt_plugin.data.errors import InputError
from lt_plugin.data.formats.columns import Columns
from lt_plugin.data.formats.row import Row
from lt_plugin.data.formats.rows import read_rows
from lt_plugin.data.readers.example import Example, Sentence
from lt_plugin.data.readers.labels import NLI_LABELS, LabelSet, says_unlabelled
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.data.readers.tokenizer import NliTokenizer
from lt_plugin.data.sources.corpora import Source
from lt_plugin.trees import Tree

PAIR = ("premise", "hypothesis")
# With this many numbered rows and no 2, a three-way file is all but ruled out.
_ROWS_TO_SEE_EVERY_LABEL = 50


@DatasetReader.register("nli")
class NliReader(RowReader):
    """Reads SNLI, MultiNLI and tables like them into `premise`, `hypothesis`, `label`, `metadata`.

    See `RowReader` for the other parameters.

    # Parameters

    tokenizer :
        For the sentences that have no parse.
    use_parses :
        Takes tokens and gold trees from the corpus's binary parses, where there are any.
    require_parses :
        Refuses a row without them.
    parsed_only :
        Leaves out the rows without them.
    labels :
        The label set, in the order of the model's outputs.
    integer_labels :
        What 0, 1, … mean. Only a Hugging Face export (`premise`, `hypothesis`, `label`) with the
        default labels needs no such list.
    columns :
        The file's own names for `premise`, `hypothesis`, `label`, `id`, `genre`, `premise_parse`
        and `hypothesis_parse`.
    genres :
        Keeps only the rows of these genres.
    """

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
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.tokenizer = tokenizer or NliTokenizer()
        self.use_parses = use_parses
        self.require_parses = require_parses
        self.parsed_only = parsed_only
        self.labels = LabelSet(labels or NLI_LABELS, integer_labels)
        self.columns = Columns(columns)
        self.genres = None if genres is None else {genre.casefold() for genre in genres}

    def text_to_instance(  # type: ignore[override]
        self, premise: str, hypothesis: str, label: str | None = None
    ) -> Instance:
        row = Row("text_to_instance", 1, {"premise": premise, "hypothesis": hypothesis})
        instance = self.instance(self.example(row))
        if label is not None:
            instance.add_field("label", self.labels.field(self.labels.read(label)))
        return instance

    def rows(self, source: Source, plain_text: bool = False) -> Iterator[Row]:
        return read_rows(source, self.columns.is_header, self.file_format, plain_text)

    def example(self, row: Row) -> Example:
        sentences = tuple(self.sentence(row, name) for name in PAIR)
        example = Example(row, self.id(row), PAIR, sentences)
        if (genre := self.columns.get("genre", row.fields)) is not None:
            example.genre = sys.intern(str(genre).strip().casefold())
        return example

    def id(self, row: Row) -> Any:
        return self.columns.get("id", row.fields)

    def sentence(self, row: Row, name: str) -> Sentence:
        """The row's premise or hypothesis."""
        fields = row.checked()
        parse = self.columns.get(f"{name}_parse", fields) if self.use_parses else None
        key = self.columns.key(name, fields)
        if key is None and parse is None:
            raise row.error(self.columns.missing(name))
        text = self._text(row, name, fields[key]) if key else ""
        if parse is not None:
            try:
                depth = self.file_format.max_tree_depth
                tree = Tree.from_brackets(self._text(row, name, parse), depth)
                if not tree.is_binary:
                    raise ValueError("the tree is not binary")
                return Sentence.from_tree(tree)
            except ValueError as error:
                raise row.error(f"bad parse of the {name}: {error}") from error
        if self.require_parses:
            raise row.error(f"given trees are needed, and {self.columns.missing(name + '_parse')}")
        return Sentence(self.tokenizer.tokenize(text))

    def plain_sentence(self, row: Row, text: str) -> Sentence:
        if self.require_parses:
            raise row.error("the encoder needs given trees, and plain text has none")
        return Sentence(self.tokenizer.tokenize(text))

    def label(self, row: Row) -> str | None:
        value = self.columns.get("label", row.checked())
        if value is None:
            raise row.error(self.columns.missing("label"))
        try:
            return self.labels.read(value, NLI_LABELS if self._is_hugging_face(row) else None)
        except ValueError as error:
            raise row.error(str(error)) from error

    def has_parses(self, row: Row) -> bool:
        return all(self.columns.get(f"{name}_parse", row.fields) for name in PAIR)

    def is_marked_unlabelled(self, row: Row) -> bool:
        return says_unlabelled(self.columns.get("label", row.fields))

    def _is_hugging_face(self, row: Row) -> bool:
        usual = {"premise", "hypothesis", "label"} <= row.fields.keys()
        return usual and set(self.labels.names) == set(NLI_LABELS)

    def _labelled_rows(self, source: Source) -> Iterator[tuple[Row, str | None]]:
        """With `keep_unlabelled` a file may have no labels at all, but not lack only some."""
        first_without, numbered = None, 0
        seen: set[str | None] = set()
        for row in self.rows(source):
            value = self.columns.get("label", row.checked())
            if value is None and self.keep_unlabelled and not seen:
                first_without = first_without or row
                yield row, None
                continue
            label = self.label(first_without or row)
            numbered += str(value)[0].isdigit()
            seen.add(label)
            yield row, label
        assumed = self.labels.names == NLI_LABELS and not self.labels.integers
        if assumed and numbered >= _ROWS_TO_SEE_EVERY_LABEL and NLI_LABELS[2] not in seen:
            cause = "its labels are only 0 and 1, which could be two classes or two of three"
            raise InputError(str(source), None, f"{cause}; set `labels` and `integer_labels`")

    def _reason_to_skip(self, row: Row) -> str | None:
        if self.parsed_only and not self.has_parses(row):
            return "without parses"
        if self.genres is None:
            return None
        genre = self.columns.get("genre", row.fields)
        if genre is None:
            return "without a genre"
        return None if str(genre).strip().casefold() in self.genres else "of another genre"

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


def pair_reader(reader: DatasetReader) -> NliReader:
    """`reader` if it is the `nli` reader, or else one with its tokenizer."""
    if isinstance(reader, NliReader):
        return reader
    return NliReader(tokenizer=getattr(reader, "_tokenizer", None))
