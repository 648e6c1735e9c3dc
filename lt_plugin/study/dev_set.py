"""The sentences of a dev or test set, as a run's validation reader gives them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from allennlp.common import Params
from allennlp.data import DatasetReader, Instance
from allennlp.data.fields import TextField

from lt_plugin.data.formats.row import Row
from lt_plugin.data.formats.tree_files import TreeRecord
from lt_plugin.data.readers.example import Example, Sentence
from lt_plugin.training.row_counts import counts
from lt_plugin.trees import Tree

TEST_SETS = {
    "snli/dev": ["snli/test"],
    "multinli/dev_matched": ["multinli/test_matched", "multinli/test_mismatched"],
}


class ScoredRows(NamedTuple):
    """How many rows are scored, and their sentences' gold trees if all have one."""

    rows: int | None
    gold: list[Tree] | None


def sentences(instance: Instance, number: int) -> Iterator[tuple[TreeRecord, Sentence]]:
    """Each sentence of the `number`th row, with a record that lacks only its tree."""
    example = getattr(instance.fields.get("metadata"), "metadata", None)
    if isinstance(example, Example):
        id = example.line if example.id is None else example.id
        named = dict(zip(example.names, example.sentences, strict=True))
    else:
        id, fields = number, instance.fields.items()
        named = {name: Sentence(f.tokens) for name, f in fields if isinstance(f, TextField)}
    for name, sentence in named.items():
        part = name if len(named) > 1 else None
        yield TreeRecord(Row("dev", number, {}), id, None, part, counts(instance)), sentence


def scored_rows(reader_settings: dict[str, Any], path: Any) -> ScoredRows:
    reader = DatasetReader.from_params(Params(reader_settings))
    scored = list(filter(counts, reader.read(path)))
    trees = [sentence.tree for instance in scored for _, sentence in sentences(instance, 0)]
    gold = [tree for tree in trees if tree]
    return ScoredRows(len(scored), gold if gold and len(gold) == len(trees) else None)
