"""`model.surprisal`: for sentences, tables and files that a caller in Python gives."""

import logging
import os
from collections.abc import Callable, Mapping
from typing import Any

from lt_plugin.files.row import Row, column_keys
from lt_plugin.files.sources.corpora import locate
from lt_plugin.pipeline import python_input
from lt_plugin.pipeline.parser import NOT_FINITE
from lt_plugin.pipeline.running import with_progress
from lt_plugin.pipeline.surprisal.by_row import SurprisalRows
from lt_plugin.pipeline.surprisal.measures import measure
from lt_plugin.pipeline.surprisal.user_words import UserWord, sentence_of, words_of
from lt_plugin.text.sentence import Sentence
from lt_plugin.trees import Tree

logger = logging.getLogger(__name__)


def surprisal_of(
    runner: SurprisalRows, read: Callable[..., Sentence], sentences: Any, tokenized: bool
) -> Any:
    """See `TrainedModel.surprisal`. `read` is its method `sentence`."""
    if isinstance(sentences, os.PathLike):
        return list(runner.words(runner.read(locate(os.fspath(sentences)))))
    one, items = python_input.sentences_in(sentences, tokenized)
    if isinstance(sentences, python_input.DataFrame) and len(sentences.columns) == 1:
        items = [{str(*sentences.columns): cell} for cell in items]
    if items and all(isinstance(item, Mapping) for item in items):
        rows = [_row(item, k) for k, item in enumerate(items, 1)]
        if runner.columns.word or runner.columns.has_word(rows[0].fields):
            return list(runner.words(rows))
        runner.check_sentences(rows)
    if isinstance(sentences, str) and os.path.isfile(sentences):
        logger.warning("%r is taken for a sentence; to read that file, give a Path", sentences)

    def words(item: object, number: int) -> list[UserWord]:
        is_split = not isinstance(item, Tree) and (tokenized or isinstance(item, (list, tuple)))
        row, sentence = _row({}, number + 1), read(item, number, tokenized)
        found = words_of(runner.reader, row, sentence, runner.split and is_split)
        runner.parser.limits.check(sentence_of(found), "sentence", python_input.place(number), None)
        return found

    as_words = [words(item, k) for k, item in enumerate(items)]
    results = measure(runner.parser, as_words, runner.batch_size, with_progress)
    if None in results:
        raise python_input.error(results.index(None), NOT_FINITE)
    return results[0] if one else results


def _row(item: Mapping, number: int) -> Row:
    names = tuple(map(str, item))
    fields = dict(zip(column_keys(names), item.values(), strict=True))
    return Row(python_input.place(None), number, fields, header=names)
