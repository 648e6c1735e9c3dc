"""Turning a file's rows into a model's sentences: the part of a reader that needs no AllenNLP."""

import copy
import dataclasses
import logging
import sys
import unicodedata
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from lt_plugin.files.formats.columns import PAIR, Columns, is_from_parse, label_spelling
from lt_plugin.files.formats.rows import read_rows
from lt_plugin.files.row import TEXT, TOKENS, TREE, WRITTEN, FileFormat, PlainText, Row, column_key
from lt_plugin.files.sources.corpora import Source
from lt_plugin.text.segments import Segmenter
from lt_plugin.text.sentence import SINGLE, Example, Sentence, word
from lt_plugin.text.unwrapped import aligned, segmented
from lt_plugin.text.words import Tokenizer, WordTokenizer
from lt_plugin.trees import Tree
from lt_plugin.trees.brackets import unescape
from lt_plugin.trees.written import Written

_Self = TypeVar("_Self", bound="Input")


class Input:
    """Turns a file into rows, and a row into sentences.

    A subclass implements `rows`, `plain_sentence` and `sentence`.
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
        raise NotImplementedError

    def written(self, row: Row, name: str, words: Sequence[str]) -> Written:
        """The text that the words of one of the row's sentences are from, or else the words."""
        if (known := row.fields.get(WRITTEN)) and known.tokens == words:
            return known
        text = self._cell(row, name)
        return (isinstance(text, str) and aligned(text, words)) or Written.from_tokens(words)

    def prepared(self, rows: list[Row]) -> list[Row]:
        """The same rows, after any work that is quicker for many at once."""
        return rows

    def with_text(self, row: Row, name: str, sentence: Sentence) -> Sentence:
        """One of the row's sentences, with how it was written."""
        if sentence.written:
            return sentence
        return sentence._replace(written=self.written(row, name, sentence.words))

    def _cell(self, row: Row, name: str) -> object:
        return row.fields.get(TEXT)

    def example(self, row: Row) -> Example:
        """All the row's sentences. Raises an `InputError` for a bad row."""
        names = self.parts(row)
        return Example(row, self.id(row), names, tuple(self.sentence(row, name) for name in names))


logger = logging.getLogger(__name__)

_NOT_NEEDED_TO_PREDICT = ("label", "label_text", "score", "genre")
_MOST_WARNINGS = 10


class TextInput(Input):
    """Reads one sentence or a pair from each row. `TextReader` describes the other parameters.

    # Parameters

    no_label :
        The spellings, by `label_spelling`, that mark a row as having no label. By default they
        are those of NLI corpora, in a file that has their columns.

    # Attributes

    segmenter :
        A trained parser's own, which finds the words in the tokenizer's place.
    """

    segmenter: Segmenter | None = None

    def __init__(
        self,
        tokenizer: Tokenizer | None = None,
        use_parses: bool = True,
        require_parses: bool = False,
        columns: Columns | Mapping[str, str] | None = None,
        tolerant: bool = False,
        file_format: FileFormat | None = None,
        no_label: Collection[str] | None = None,
    ) -> None:
        self.tokenizer: Tokenizer = tokenizer or WordTokenizer()
        self.use_parses = use_parses
        self.require_parses = require_parses
        self.columns = columns if isinstance(columns, Columns) else Columns(columns)
        self.tolerant = tolerant
        self.file_format = file_format or FileFormat()
        self.no_label = no_label
        self._warnings = 0

    def with_segmenter(self, segmenter: Segmenter) -> "TextInput":
        """A copy that uses it, unless another tokenizer than the usual one was asked for."""
        reader = copy.copy(self)
        if isinstance(self.tokenizer, WordTokenizer) and self.tokenizer.language == "en":
            reader.segmenter = segmenter
        return reader

    def rows(self, source: Source) -> Iterator[Row]:
        plain_text = self.names != PAIR
        return self.checked(read_rows(source, self._is_header, self.file_format, plain_text))

    def prepared(self, rows: list[Row]) -> list[Row]:
        """A segmenter finds the words of all the lines of plain text together."""
        if not self.segmenter:
            return rows
        lines = {
            k: row.fields[TEXT]
            for k, row in enumerate(rows)
            if isinstance(row.fields, PlainText) and not row.problem and TOKENS not in row.fields
        }
        rows = list(rows)
        for k, found in zip(lines, segmented([*lines.values()], self.segmenter), strict=True):
            if found:
                fields = PlainText({**rows[k].fields, TOKENS: found.tokens, WRITTEN: found})
                rows[k] = rows[k]._replace(fields=fields)
        return rows

    def checked(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The same rows. Columns that could be taken in two ways are refused."""
        header: tuple[str, ...] = ()  # As plain text has.
        for row in self.columns.checked(rows, _NOT_NEEDED_TO_PREDICT):
            if not row.problem and row.header != header:
                header = row.header
                self._refuse_guesses(row)
            yield row

    def parts(self, row: Row) -> tuple[str, ...]:
        if self.names:
            return self.names
        single = isinstance(row.fields, PlainText) or "sentence" in self.columns.names
        if not single and all(self.columns.tokens(name, row.fields) for name in PAIR):
            return PAIR
        if single or not self.columns.is_header(row.fields):
            halves = any(self.columns.key(name, row.fields) for name in PAIR)
            if single or not halves or self.columns.is_sentence_header(row.fields):
                return SINGLE
        return PAIR

    def example(self, row: Row) -> Example:
        example = super().example(row)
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
        if parse is None and not self.require_parses and (words := self._given_words(row, name)):
            return Sentence.from_words(words)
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
                self.warn(f"{bad_parse}; its text is used")
        elif self.require_parses:
            raise row.error(f"given trees are needed, and {self.columns.missing(name + '_parse')}")
        return self._tokenized(row, name, text, fields[key or ""])

    def raw_text(self, row: Row, name: str) -> str | None:
        """A table's cell with the sentence, unless the row gives its tree or its tokens."""
        cell = self.columns.get(name, row.fields)
        has_parse = self.use_parses and self.columns.get(f"{name}_parse", row.fields)
        if has_parse or not isinstance(cell, str) or cell in PAIR or self._given_words(row, name):
            return None
        return self._text(row, name, cell) and cell

    def plain_sentence(self, row: Row, text: str) -> Sentence:
        fields = row.fields if isinstance(row.fields, PlainText) else {}
        if TREE in fields and self.use_parses:
            return Sentence.from_tree(fields[TREE])
        if self.require_parses:
            raise row.error("the encoder needs given trees, and plain text has none")
        composed = self._text(row, "sentence", text)
        if TOKENS in fields:
            return Sentence.from_words(fields[TOKENS])
        return self._tokenized(row, "sentence", composed, text)

    def is_marked_unlabelled(self, row: Row) -> bool:
        if self.no_label is None:
            return self.columns.marks_unlabelled(row.fields)
        value = self.columns.get("label", row.fields)
        return value is not None and label_spelling(value) in self.no_label

    def has_parses(self, row: Row) -> bool:
        if isinstance(row.fields, PlainText):
            return TREE in row.fields
        return all(self.columns.get(f"{name}_parse", row.fields) for name in self.parts(row))

    def _given_words(self, row: Row, name: str) -> list[str] | None:
        """The row's list of tokens, unless it has the sentence as text too, and no `offsets`."""
        tokens, cell = self.columns.tokens(name, row.fields), self.columns.get(name, row.fields)
        # In the output of `parse`, the field `sentence` says which of a pair it is.
        is_alone = cell is None or cell is tokens or cell in PAIR
        if tokens is None or not (is_alone or "offsets" in row.fields):
            return None
        if not tokens:
            raise row.error(f"the {name} is empty")
        return [self._text(row, f"{name}'s token {k}", each) for k, each in enumerate(tokens, 1)]

    def _cell(self, row: Row, name: str) -> object:
        if isinstance(row.fields, PlainText) or is_from_parse(row.fields):
            return row.fields.get(TEXT)
        return self.columns.get(name, row.fields)

    def _refuse_guesses(self, row: Row) -> None:
        if is_from_parse(row.fields):
            return
        names, columns = self.parts(row), self.columns
        for name in names:
            columns.check_rivals(name, row)
            tokens, key = columns.tokens(name, row.fields), columns.key(name, row.fields)
            if tokens and key and not self._given_words(row, name):
                words = "".join(unescape(str(token)) for token in tokens)
                if column_key(str(row.fields[key])) != column_key(words):
                    raise row.error(
                        f"`{row.written(key)}` could be the {name}, but its list of tokens could "
                        "be too. Name one in `columns`"
                    )
        is_settled = self.names or columns.names.keys() & PAIR
        if names == PAIR and not is_settled and columns.is_sentence_header(row.fields):
            first, second, alone = (
                row.written(columns.key(name, row.fields) or name) for name in (*PAIR, *SINGLE)
            )
            raise row.error(
                f"`{first}` and `{second}` could be a pair, or `{alone}` could be the sentence. In "
                "`columns`, name the premise and the hypothesis, or else the sentence"
            )

    def _is_header(self, keys: Container[str]) -> bool:
        if self.names != SINGLE and self.columns.is_header(keys):
            return True
        return self.names != PAIR and self.columns.is_sentence_header(keys)

    def _binary_tree(self, parse: object) -> Tree:
        if not isinstance(parse, str):
            raise ValueError("the tree is not text")
        return _read_binary_tree(parse, self.file_format.max_tree_depth)

    def _tokenized(self, row: Row, name: str, text: str, cell: object) -> Sentence:
        """`text` is the `cell` with composed accents, and without the space around it."""
        if self.segmenter:
            (written,) = segmented([str(cell)], self.segmenter)
            sentence = Sentence([*map(word, written.tokens if written else ())], written=written)
        else:
            sentence = Sentence(self.tokenizer.tokenize(text))
        if not sentence.tokens:
            raise row.error(f"the tokenizer finds no word in the {name}")
        return sentence

    def warn(self, message: str) -> None:
        """Warns about a row, unless many have been named already."""
        self._warnings += 1
        if self._warnings <= _MOST_WARNINGS:
            last = ". No more such rows are named" if self._warnings == _MOST_WARNINGS else ""
            logger.warning("%s%s", message, last)

    @staticmethod
    def _text(row: Row, name: str, value: object) -> str:
        if isinstance(value, (dict, list, bool)):
            raise row.error(f"the {name} is a {type(value).__name__}, not text")
        text = "" if value is None else unicodedata.normalize("NFC", str(value)).strip()
        if not text:
            raise row.error(f"the {name} is empty")
        if not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text):
            raise row.error(f"the {name} holds half of a surrogate pair, which is not a character")
        return text


@lru_cache(maxsize=64)  # In NLI corpora, neighbouring rows share a premise.
def _read_binary_tree(parse: str, max_depth: int) -> Tree:
    tree = Tree.from_brackets(unicodedata.normalize("NFC", parse).strip(), max_depth)
    if not tree.is_binary:
        raise ValueError("the tree is not binary")
    return tree
