"""`model.surprisal`: for sentences, tables and files that a caller in Python gives."""

import logging
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from lt_plugin.files.corpora import locate
from lt_plugin.files.row import Row, column_keys
from lt_plugin.files.word_table import WordColumns
from lt_plugin.pipeline import given
from lt_plugin.pipeline.parser import NOT_FINITE
from lt_plugin.pipeline.running import with_progress
from lt_plugin.pipeline.surprisal import Word, measure, sentence_of
from lt_plugin.pipeline.surprisal_rows import SurprisalRows, words_of
from lt_plugin.trees import Tree

if TYPE_CHECKING:
    from lt_plugin.pipeline.trained_model import TrainedModel

logger = logging.getLogger(__name__)


def surprisal_of(
    model: "TrainedModel", sentences: Any, tokenized: bool, split: bool, columns: WordColumns
) -> Any:
    """See `TrainedModel.surprisal`."""
    runner = SurprisalRows(model, "tokens" if tokenized else None, columns, split, model.batch_size)
    if isinstance(sentences, os.PathLike):
        return list(runner.words(runner.read(locate(os.fspath(sentences)))))
    one, items = given.sentences_in(sentences, tokenized)
    if isinstance(sentences, given.DataFrame) and len(sentences.columns) == 1:
        items = [{str(*sentences.columns): cell} for cell in items]
    if items and all(isinstance(item, Mapping) for item in items):
        rows = [_row(item, k) for k, item in enumerate(items, 1)]
        if columns.word or columns.has_word(rows[0].fields):
            return list(runner.words(rows))
    if isinstance(sentences, str) and os.path.isfile(sentences):
        logger.warning("%r is taken for a sentence; to read that file, give a Path", sentences)

    def words(item: Any, number: int) -> list[Word]:
        is_split = not isinstance(item, Tree) and (tokenized or isinstance(item, (list, tuple)))
        row, sentence = _row({}, number + 1), model.sentence(item, number, tokenized)
        found = words_of(model.input, row, sentence, split and is_split)
        model.parser.limits.check(sentence_of(found), "sentence", given.place(number), None)
        return found

    read = [words(item, k) for k, item in enumerate(items)]
    results = measure(model.parser, read, model.batch_size, with_progress)
    if None in results:
        raise given.error(results.index(None), NOT_FINITE)
    return results[0] if one else results


def _row(item: Mapping, number: int) -> Row:
    names = tuple(map(str, item))
    fields = dict(zip(column_keys(names), item.values(), strict=True))
    return Row(given.place(None), number, fields, header=names)
