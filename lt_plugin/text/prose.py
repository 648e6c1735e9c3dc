"""Splits the rows of a file into sentences and words."""

import copy
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from operator import itemgetter

import regex
from more_itertools import split_after

from lt_plugin.errors import InputError
from lt_plugin.files.row import (
    MARKDOWN,
    TAGS,
    TEXT,
    TOKENS,
    WRITTEN,
    FileFormat,
    PlainText,
    Row,
)
from lt_plugin.files.sources.corpora import Source
from lt_plugin.files.sources.lines import MAX_LINE_BYTES
from lt_plugin.text import scripts
from lt_plugin.text.inputs import TextInput
from lt_plugin.text.paragraphs import Paragraph, paragraphs_in, sentences_of
from lt_plugin.text.segments import RuleSegmenter
from lt_plugin.text.sentence import spelling
from lt_plugin.text.unwrapped import Unwrapped, aligned, on_one_line
from lt_plugin.text.words import WordTokenizer, keeps_own_words, prose_tokenizer
from lt_plugin.text.wrapping import wrapped_lines
from lt_plugin.trees.brackets import split_tokens
from lt_plugin.trees.spacing import is_unspaced
from lt_plugin.trees.written import Written

logger = logging.getLogger(__name__)

TABLE_ROW = "table_row"

GIVEN_WORDS = "words that are already split"
TOKENIZED = "tokenised lines, a sentence each"
WRAPPED = "hard-wrapped prose"
PROSE = "prose"

_SAMPLE, _SAMPLED_CHARACTERS = 2000, 2000  # The lines that decide a layout, and how much of each.
_MOST_LINES = 2000  # So many lines without a blank one are held, up to the next stop.
_STOP = rf"[,.[{scripts.STOP}\p{{Terminal_Punctuation}}--\p{{ASCII}}]]\p{{Cf}}*"
_ATTACHED_STOP = regex.compile(rf"(?V1)[^\s.]{_STOP}(\s|$|(?<!\p{{ASCII}}))")
_DETACHED_STOP = regex.compile(rf"(?V1)\s{_STOP}(\s|$)")
_INNER_STOP = regex.compile(rf"(?V1)\s[{scripts.STOP}]\s+[^\w]*\w")
_ATTACHED_CLITIC = re.compile(r"\w\w['’]\w|\b[^\Wn]['’]\w")  # As in can't and I'm, but not n't.
_DETACHED_CLITIC = re.compile(r"\sn?['’]\w")


class SentenceSplitter:
    """Turns a file of any format into rows of one sentence each.

    Each row's fields are `PlainText` with the sentence's `TEXT` and `TOKENS`, and how they were
    `WRITTEN`. Its line is the one where the sentence starts. Tokenised lines and a treebank's words
    are kept as they are, and trees are left behind. A sentence from a table also has its row's
    `id`, and that row as `TABLE_ROW`. A row that cannot be read is passed on with its `problem`.

    # Parameters

    language :
        One of spaCy's codes, for its rules for words and abbreviations. With `None`, the reader's
        segmenter is used, or else the rules of its tokenizer. The words of any script are found.
    reader :
        Says how the file is read, and which columns hold text.

    # Attributes

    layouts :
        How many sentences came from each layout of text.
    """

    def __init__(self, language: str | None = "en", reader: TextInput | None = None) -> None:
        self.reader = copy.copy(reader or TextInput())
        self.reader.file_format = for_prose(self.reader.file_format)
        self.layouts: Counter[str] = Counter()
        own = WordTokenizer(language, True) if language else self.reader.tokenizer
        learnt = None if language else self.reader.segmenter
        self._segmenter = learnt or RuleSegmenter(prose_tokenizer(own))
        self._own_tokenizer = own if not learnt and keeps_own_words(own) else None

    def sentences_in(self, text: str) -> list[Written]:
        """The sentences of a string of prose."""
        found = sentences_of(paragraphs_in(text, None), self._segmenter)
        return [self._with_own_words(sentence) for _, sentence in found]

    def rows(self, source: Source) -> Iterator[Row]:
        """The sentences of `source`, in order."""
        return self.split(self.reader.rows(source))

    def split(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The sentences in rows that the reader gave."""
        for file, of_file in groupby(rows, key=lambda row: row.file):
            for layout, row in self._sentences(chain.from_iterable(map(self._texts, of_file))):
                if not row.problem:
                    if layout not in self.layouts:
                        logger.info("%s is read as %s", file, layout)
                    self.layouts[layout] += 1
                yield row

    def _texts(self, row: Row) -> Iterator[Row]:
        """A line of text as it is, and a table's row as a row for each of its text cells."""
        if row.problem or (isinstance(row.fields, PlainText) and TOKENS not in row.fields):
            yield row
            return
        if isinstance(row.fields, PlainText):
            yield _with_words(row, self.reader.written(row, "sentence", row.fields[TOKENS]))
            return
        for name in self.reader.parts(row):
            named = row._replace(fields=PlainText({"id": self.reader.id(row), TABLE_ROW: row}))
            try:
                if text := self.reader.raw_text(row, name):
                    yield named._replace(fields=PlainText({**named.fields, TEXT: text}))
                else:
                    words = self.reader.sentence(row, name).words
                    yield _with_words(named, self.reader.written(row, name, words))
            except InputError as error:
                yield row._replace(problem=error.cause)

    def _sentences(self, rows: Iterator[Row]) -> Iterator[tuple[str, Row]]:
        """The sentences of one file, each with the layout that it was found in."""
        sample = list(islice(rows, _SAMPLE))
        lines = [row.fields[TEXT][:_SAMPLED_CHARACTERS] for row in sample if _needs_splitting(row)]
        is_text = self.reader.file_format.input_format == "text" or MARKDOWN in sample[0].fields
        tokenized = not is_text and _is_tokenized(lines)
        for needs_splitting, run in groupby(chain(sample, rows), key=_needs_splitting):
            if not needs_splitting:
                yield from ((GIVEN_WORDS, row) for row in run)
            elif tokenized:
                for row in run:
                    words = split_tokens(row.fields[TEXT])
                    yield TOKENIZED, _with_words(row, self.reader.written(row, "sentence", words))
            else:
                yield from self._prose(run)

    def _prose(self, rows: Iterable[Row]) -> Iterator[tuple[str, Row]]:
        found = sentences_of(_paragraphs(rows), self._segmenter)
        for paragraph, own in groupby(found, itemgetter(0)):
            row, done = paragraph.source, 0
            layout = WRAPPED if "\n" in paragraph.text else PROSE
            for _, sentence in own:
                if TABLE_ROW not in row.fields:
                    breaks = paragraph.text.count("\n", done, done := sentence.start)
                    row = row._replace(line=row.line + breaks)
                yield layout, _with_words(row, self._with_own_words(sentence))

    def _with_own_words(self, sentence: Written) -> Written:
        """A model that learnt other units than words, such as characters, gets those."""
        if not (own := self._own_tokenizer):
            return sentence
        runs = Unwrapped(sentence).text.split()
        tokens = [spelling(token) for run in runs for token in own.tokenize(run)]
        found = aligned(sentence, tokens) or Written.from_tokens(tokens)
        found.start = sentence.start
        return found


def for_prose(settings: FileFormat) -> FileFormat:
    """The settings without the usual limit on a line, since a whole book may stand on one."""
    is_usual = settings.max_line_bytes == MAX_LINE_BYTES
    return replace(settings, max_line_bytes=1 << 30) if is_usual else settings


def _needs_splitting(row: Row) -> bool:
    return not row.problem and TOKENS not in row.fields


def _is_tokenized(lines: Sequence[str]) -> bool:
    """Whether each line is a sentence whose commas and stops stand apart, or that has none.

    >>> _is_tokenized(["Mr. Li left , and I stayed ."]), _is_tokenized(["Li left, and I stayed."])
    (True, False)
    """
    text = "\n".join(lines)
    attached, detached = (len(stop.findall(text)) for stop in (_ATTACHED_STOP, _DETACHED_STOP))
    whole, split = (len(each.findall(text)) for each in (_ATTACHED_CLITIC, _DETACHED_CLITIC))
    if attached or detached:
        # Some languages write a space before a stop. Lines of several sentences are their prose.
        is_prose = not split and 3 * sum(bool(_INNER_STOP.search(x)) for x in lines) > len(lines)
        return detached > attached and not is_prose
    if whole > split:
        return False
    runs = text.split()
    if len(lines) == 1 and not is_unspaced(text):
        return False
    if is_unspaced(text) and sum(len([*scripts.cut(run)]) for run in runs) > 1.5 * len(runs):
        return False
    return not re.search(r"[^\s!?][!?]", text) and sum(map(len, runs)) < 10 * len(runs)


def _paragraphs(rows: Iterable[Row]) -> Iterator[Paragraph[Row]]:
    """Joins the lines that were wrapped. A table's cell is read as a text of its own."""
    for block in _blocks(rows):
        if TABLE_ROW in block[0].fields:
            yield from paragraphs_in(block[0].fields[TEXT], block[0])
            continue
        if MARKDOWN in block[0].fields:
            wraps = [row.fields[MARKDOWN].wraps for row in block]
        else:
            wraps = wrapped_lines([row.fields[TEXT] for row in block])
        for lines in split_after(zip(block, wraps, strict=True), lambda line: not line[1]):
            yield _joined([row for row, _ in lines])


def _blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """The runs of lines that have no blank line between them. Each of a table's cells is one."""
    block: list[Row] = []
    for row in rows:
        if block and (TABLE_ROW in row.fields or row.line != block[-1].line + 1 or _is_full(block)):
            yield block
            block = []
        block.append(row)
    if block:
        yield block


def _is_full(block: Sequence[Row]) -> bool:
    if len(block) < _MOST_LINES:
        return False
    ends_in_stop = scripts.ENDS_IN_STOP.search(block[-1].fields[TEXT])
    return bool(ends_in_stop) or len(block) == 5 * _MOST_LINES


def _joined(lines: Sequence[Row]) -> Paragraph[Row]:
    words, start = [], 0
    for row in lines:
        if markup := row.fields.get(MARKDOWN):
            words += [(start + a, start + b) for a, b in markup.words]
        start += len(row.fields[TEXT]) + 1
    return Paragraph("\n".join(row.fields[TEXT] for row in lines), lines[0], words=words)


def _with_words(row: Row, sentence: Written) -> Row:
    text = on_one_line(sentence, sentence.tokens)
    fields = PlainText({TEXT: text, TOKENS: sentence.tokens, WRITTEN: sentence})
    fields.update((key, row.fields[key]) for key in ("id", TABLE_ROW, TAGS) if key in row.fields)
    return row._replace(fields=fields)
