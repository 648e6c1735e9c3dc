"""Surprisal for the rows of a file or table, whether each holds a sentence or a word."""

import logging
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from more_itertools import peekable, split_when

from lt_plugin.files.corpora import Source
from lt_plugin.files.errors import InputError
from lt_plugin.files.kept_columns import KeptColumns
from lt_plugin.files.row import TOKENS, TREE, PlainText, Row
from lt_plugin.files.rows import in_batches, read_rows
from lt_plugin.files.word_table import TableWord, WordColumns, WordTable
from lt_plugin.pipeline.inputs import Input
from lt_plugin.pipeline.parser import NOT_FINITE
from lt_plugin.pipeline.running import Progress, failure, setting_aside, with_progress
from lt_plugin.pipeline.sentence import SINGLE, Sentence, spelling
from lt_plugin.pipeline.surprisal import MEASURES, Word, language_model, measure, sentence_of
from lt_plugin.trees import FINAL_MARKS, to_ptb
from lt_plugin.trees.brackets import unescape

if TYPE_CHECKING:
    from lt_plugin.pipeline.trained_model import TrainedModel

logger = logging.getLogger(__name__)

Fields = dict[str, Any]
ADDED = ("sentence_index", "word_index", *MEASURES, "error")
"""The columns that each word's row gains."""

_FEW_SENTENCES = 10


class _Unit(NamedTuple):
    """A sentence to measure, with its first row. For a bad row, `words` is the error."""

    row: Row
    words: Sequence[Word] | InputError


def word_of(reader: Input, row: Row, text: str, split: bool) -> Word:
    """One of the user's words. It is a single token, unless the tokenizer is to `split` it."""
    if split:
        plain = row._replace(fields=PlainText())
        return Word(text, reader.plain_sentence(plain, unescape(text)).tokens)
    return Word(text, Sentence.from_words([text]).tokens)


def words_of(reader: Input, row: Row, sentence: Sentence, split: bool) -> list[Word]:
    """Each token of the sentence as a word. With `split`, the tokenizer goes over each again."""
    if split:
        return [word_of(reader, row, text, split) for text in sentence.words]
    return [Word(spelling(token), [token]) for token in sentence.tokens]


def ends_sentence(word: Word, following: Word) -> bool:
    """Whether a sentence ends between two words. It does not depend on any later word.

    >>> from lt_plugin.pipeline.words import WordTokenizer
    >>> def word(text):
    ...     return Word(text, WordTokenizer().tokenize(text))
    >>> pairs = [("ran.", "it"), ("Dr.", "No"), ("Why?'", "he"), ("Why?'", "He"), (".", ")")]
    >>> [ends_sentence(word(a), word(b)) for a, b in pairs]
    [True, False, False, True, False]
    """
    texts = [token.text for token in word.tokens]
    inner = [text for text in texts if not _closes(text)]
    if not inner or inner[-1] not in FINAL_MARKS:
        return False
    if all(unicodedata.category(c) in ("Pe", "Pf") or c in FINAL_MARKS for c in following.text):
        return False
    return not (_closes(texts[-1]) and following.text[0].islower())


def _closes(token: str) -> bool:
    return all(c in "'\"" or unicodedata.category(c) in ("Pe", "Pf", "Pi") for c in token)


class SurprisalRows:
    """Measures rows. A bad one gets an `error`, and the others go on.

    # Parameters

    split :
        Whether words that the user has set apart are tokenized further, as `England,` must be.
    """

    def __init__(
        self,
        model: "TrainedModel",
        input_format: str | None = None,
        columns: WordColumns | None = None,
        split: bool = True,
        batch_size: int = 64,
    ) -> None:
        language_model(model.parser)
        self._reader: Any = model.reader(SINGLE, input_format)
        self._parser, self._columns = model.parser, columns or WordColumns()
        self._split, self._batch_size = split, batch_size

    def read(self, source: Source) -> Iterator[Row]:
        def is_header(keys: Container[str]) -> bool:
            return self._columns.has_word(keys) or self._reader.columns.is_sentence_header(keys)

        return read_rows(source, is_header, self._reader.file_format, plain_text=True)

    def sentences(self, rows: Iterable[Row]) -> Iterator[Fields]:
        """A result for each sentence. One from a table of words has those words' `rows` too."""
        for fields, words, from_table in self._results(rows):
            yield fields | {"rows": [word for _, word in words]} if from_table else fields

    def words(self, rows: Iterable[Row]) -> Iterator[Fields]:
        """A result for each word, with the input's columns, in the input's order."""
        waiting: dict[int, Fields] = {}
        for _, words, from_table in self._results(rows):
            if from_table:
                waiting.update(words)
            else:
                yield from (word for _, word in words)
        yield from (waiting[index] for index in sorted(waiting))

    def _results(
        self, rows: Iterable[Row]
    ) -> Iterator[tuple[Fields, list[tuple[int, Fields]], bool]]:
        """Each sentence's fields, its words' by row, and whether the input has a row a word."""
        rows = peekable(rows)
        first = next((row for row in rows[: self._batch_size] if not row.problem), None)
        is_plain = first is None or isinstance(first.fields, PlainText)
        if first and (
            self._columns.word or (not is_plain and self._columns.has_word(first.fields))
        ):
            kept = KeptColumns((), first, ADDED, as_written=True)
            return self._of_table(WordTable(list(rows), self._columns), kept)
        taken = ("id", "tokens", "tree", "word", *ADDED)
        return self._of_sentences(rows, KeptColumns((), None if is_plain else first, taken, True))

    def _of_sentences(self, rows: Iterator[Row], kept: KeptColumns) -> Iterator[Any]:
        count = singles = 0
        for batch in in_batches(rows, self._batch_size):
            units = list(map(self._sentence, batch))
            for row, fields in zip(batch, self._measure(units), strict=True):
                count, singles = count + 1, singles + (len(fields.get("tokens", ())) == 1)
                own = self._reader.id(row)
                given = {"id": row.line if own is None else own} | _kept(kept, row)
                texts = fields.get("tokens", [None])
                words = [given | {"word": t} | _word(fields, count, k) for k, t in enumerate(texts)]
                yield given | fields, list(enumerate(words)), False
        _check_not_a_word_list(count, singles)

    def _sentence(self, row: Row) -> _Unit:
        try:
            sentence = self._reader.sentence(row, *SINGLE)
            is_split = isinstance(row.fields, PlainText) and TOKENS in row.fields
            split = self._split and is_split and TREE not in row.fields
            return _Unit(row, words_of(self._reader, row, sentence, split))
        except InputError as error:
            return _Unit(row, error)

    def _of_table(self, table: WordTable, kept: KeptColumns) -> Iterator[Any]:
        sentences = [*chain(*(self._split_passage(table, words) for words in table.passages))]
        _check_not_a_word_list(len(sentences), sum(len(words) == 1 for words in sentences))
        units = [_Unit(table.rows[s[0][1][0]], [word for word, _ in s]) for s in sentences]
        units += [_Unit(table.rows[index], error) for index, error in table.bad_rows.items()]
        places = [[rows for _, rows in words] for words in sentences]
        places += [[[index]] for index in table.bad_rows]
        found = zip(units, places, self._measure(units, with_progress), strict=True)
        for number, (unit, place, fields) in enumerate(found, 1):
            words = [
                (index, _kept(kept, table.rows[index]) | _word(fields, number, k))
                for k, indices in enumerate(place)
                for index in indices
            ]
            yield {"id": unit.row.line} | fields, words, True

    def _split_passage(
        self, table: WordTable, words: list[TableWord]
    ) -> Iterable[list[tuple[Word, list[int]]]]:
        """A passage's sentences, in which each word comes with the indices of its rows."""
        found = [
            (word_of(self._reader, table.rows[rows[0]], text, self._split), rows)
            for text, rows in words
        ]
        if table.columns.sentence:
            return [found]
        return split_when(found, lambda word, following: ends_sentence(word[0], following[0]))

    def _measure(self, units: Sequence[_Unit], progress: Progress = iter) -> Iterator[Fields]:
        def checked(unit: _Unit) -> Sequence[Word]:
            if isinstance(unit.words, InputError):
                raise unit.words
            self._parser.limits.check(sentence_of(unit.words), *SINGLE, *unit.row[:2])
            return unit.words

        def run(good: list[Sequence[Word]]) -> list:
            return measure(self._parser, good, self._batch_size, progress)

        for unit, found in zip(units, setting_aside(checked, run, units), strict=True):
            if found is None or isinstance(found, InputError):
                yield failure(None, str(found or unit.row.error(NOT_FINITE)))
            else:
                tree = found.tree
                yield vars(found) | {"tree": to_ptb(tree) if tree.is_labelled else str(tree)}


def _kept(kept: KeptColumns, row: Row) -> Fields:
    return dict(zip(kept.headings, kept.values(row), strict=True))


def _word(fields: Fields, sentence_index: int, place: int) -> Fields:
    """The columns `ADDED` for one word of a sentence."""
    if "error" in fields:
        return dict.fromkeys(ADDED) | {"error": fields["error"]}
    values = sentence_index, place + 1, *(fields[name][place] for name in MEASURES), None
    return dict(zip(ADDED, values, strict=True))


def _check_not_a_word_list(sentences: int, of_one_word: int) -> None:
    if sentences >= _FEW_SENTENCES and 2 * of_one_word > sentences:
        logger.warning(
            "%d of %d sentences have one word, and so no context. A file with a row a word needs a "
            "header with `word`; see --word-column, --sentence-column and --text-column",
            of_one_word,
            sentences,
        )
