"""Runs a trained parser on the rows of a file, for their trees or predictions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from statistics import fmean

import numpy as np

from lt_plugin.errors import InputError, SettingError
from lt_plugin.files.formats.rows import in_batches
from lt_plugin.files.formats.tree_files import Origin, TreeRecord
from lt_plugin.files.row import TAGS, Row
from lt_plugin.pipeline.parser import NOT_FINITE, Parsed, Prediction, TrainedParser
from lt_plugin.pipeline.running import failure, parse_rows, predict_examples, setting_aside
from lt_plugin.text.inputs import Input
from lt_plugin.text.sentence import SINGLE, Example, Sentence
from lt_plugin.trees import Tree
from lt_plugin.trees.punctuation import has_tags
from lt_plugin.trees.written import Written

Check = Callable[[Sentence, str], None]
_PAIR = 2


class RowRunner:
    """Runs a parser on rows, in order. A bad row gets an `error`, and the others go on.

    # Parameters

    reader :
        Makes a row's sentences.
    check :
        Called with each sentence and its name. It raises `ValueError` to refuse the sentence.
    """

    def __init__(self, parser: TrainedParser, reader: Input, check: Check | None = None) -> None:
        self.parser, self.reader, self._check = parser, reader, check

    def parsed(
        self, rows: Iterable[Row], batch_size: int = 64
    ) -> Iterator[tuple[TreeRecord, Parsed | None]]:
        """Each sentence's record, with all that the parser made of it unless it is bad."""
        self.parser.require_trees()

        def read(part: tuple[int, Row, str]) -> tuple[int, Sentence]:
            number, row, name = part
            sentence = self.reader.with_text(row, name, self.reader.sentence(row, name))
            texts[number, name] = sentence.written
            return number, self._checked(sentence, row, name)

        def run(good: list[tuple[int, Sentence]]) -> list[Parsed]:
            groups = [[each for _, each in row] for _, row in groupby(good, itemgetter(0))]
            return parse_rows(self.parser, groups, _PAIR * batch_size)

        for batch in map(self.reader.prepared, in_batches(iter(rows), batch_size)):
            texts: dict[tuple[int, str], Written | None] = {}
            parts = [(k, row, n) for k, row in enumerate(batch) for n in self.reader.parts(row)]
            for (k, row, name), found in zip(parts, setting_aside(read, run, parts), strict=True):
                record = self._record(row, name, texts.get((k, name)))
                if isinstance(found, InputError):
                    yield record._replace(error=str(found)), None
                elif found.is_finite and found.tree:
                    record = record._replace(tree=found.tree, details=found.details)
                    yield _with_own_tags(record), found
                else:
                    yield record._replace(error=str(row.error(NOT_FINITE))), None

    def predictions(
        self, rows: Iterable[Row], batch_size: int = 64
    ) -> Iterator[tuple[Row, Prediction]]:
        """Each row, with its prediction."""

        def run(examples: Sequence[Example]) -> list[Prediction]:
            return predict_examples(self.parser, examples, batch_size)

        for batch in in_batches(iter(rows), batch_size):
            for row, found in zip(batch, setting_aside(self.example, run, batch), strict=True):
                is_bad = isinstance(found, InputError)
                yield row, failure(self.reader.id(row), str(found)) if is_bad else found  # type: ignore[misc]

    def example(self, row: Row) -> Example:
        """The row's sentences. Raises an `InputError` if the parser cannot take them."""
        example = self.reader.example(row)
        for sentence, name in zip(example.sentences, example.names, strict=True):
            self._checked(sentence, row, name)
        if not self.parser.answer_fields:  # A parser's prediction quotes its phrases.
            named = zip(example.names, example.sentences, strict=True)
            example.sentences = tuple(self.reader.with_text(row, *each) for each in named)
        return example

    def _checked(self, sentence: Sentence, row: Row, name: str) -> Sentence:
        self.parser.limits.check(sentence, name, row.file, row.line)
        try:
            if self._check:
                self._check(sentence, name)
        except ValueError as error:
            raise row.error(str(error)) from error
        return sentence

    def _record(self, row: Row, name: str, written: Written | None) -> TreeRecord:
        id, part = self.reader.id(row), None if name in SINGLE else name
        labelled = not (part and self.reader.is_marked_unlabelled(row))
        origin = Origin(row.file, row.line, written)
        return TreeRecord(row, row.line if id is None else id, None, part, labelled, origin=origin)


def _with_own_tags(record: TreeRecord) -> TreeRecord:
    """The parts of speech that a file of CoNLL-U has come before those that a model predicts."""
    tree, own = record.tree, record.row.fields.get(TAGS)
    if not (own and tree and tree.annotation and has_tags(tree)):
        return record
    tags = tuple(given or found for given, found in zip(own, tree.tags, strict=True))
    return record._replace(tree=Tree(tree.tokens, tree.spans, tree.annotation._replace(tags=tags)))


def certainty(parsed: Parsed) -> float:
    """The mean probability of the tree's constituents, times the share of words that were read.

    The whole sentence does not count. A tree with no other constituent is as certain as the
    likeliest of the spans that it lacks is unlikely.
    """
    table, tree = parsed.span_probabilities, parsed.tree
    if table is None or tree is None:
        raise SettingError("this model gives no span probabilities, so it has no certainty")
    if inner := tree.spans[1:]:
        return fmean(table[span] for span in inner) * parsed.share_read
    others = np.triu(table, 2)
    others[0, -1] = 0
    return (1 - float(others.max())) * parsed.share_read
