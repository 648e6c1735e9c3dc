"""Writing the generated corpora into the data folder."""

import json
import random
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from lt_plugin.data.atomic import atomic_write
from lt_plugin.data.errors import InputError
from lt_plugin.data.synthetic import listops_language, toy_language

DEV_ROWS = 1000


def write_toy(folder: Path, rows: int, seed: int) -> list[Path]:
    """`train.jsonl` and `dev.jsonl`, laid out like SNLI. No dev sentence occurs in training."""
    paths = []
    for split, size in (("train", rows), ("dev", DEV_ROWS)):
        pairs = toy_language.generate(random.Random(f"{seed} {split}"))
        own = (pair for pair in pairs if all(_split_of(event) == split for event in pair))
        lines = (_toy_row(f"{split}-{k}", *pair) for k, pair in enumerate(islice(own, size), 1))
        paths.append(_write(folder / f"{split}.jsonl", lines))
    return paths


def write_listops(
    folder: Path, rows: int, seed: int, max_length: int | None, exclude: set[str]
) -> list[Path]:
    """`train.tsv` and `dev.tsv`, all distinct, without the space-joined tokens in `exclude`."""
    if max_length is not None and max_length < 10:
        raise InputError("--max-length", None, "under 10 tokens there are too few expressions")
    expressions = listops_language.generate(random.Random(seed), max_length)
    kept = list(islice((e for e in expressions if " ".join(e) not in exclude), rows + DEV_ROWS))
    random.Random(seed).shuffle(kept)  # Short expressions run out, so the order drifts.
    lines = [f"{listops_language.evaluate(e)}\t{listops_language.true_tree(e)}" for e in kept]
    return [_write(folder / "train.tsv", lines[:rows]), _write(folder / "dev.tsv", lines[rows:])]


def _split_of(event: toy_language.Event) -> str:
    """A fifth of the sentences are for dev. The place is ignored, so they differ in more."""
    gist = repr(event._replace(place=None)).encode()
    return "dev" if zlib.crc32(gist) % 5 == 0 else "train"


def _toy_row(id: str, premise: toy_language.Event, hypothesis: toy_language.Event) -> str:
    row = {
        "pairID": id,
        "genre": "generated",
        "gold_label": toy_language.label(premise, hypothesis),
    }
    for name, tree in (("sentence1", premise.tree()), ("sentence2", hypothesis.tree())):
        row |= {name: " ".join(tree.tokens), f"{name}_binary_parse": str(tree)}
    return json.dumps(row)


def _write(path: Path, lines: Iterable[str]) -> Path:
    text = "".join(f"{line}\n" for line in lines)
    if path.exists() and path.read_text(encoding="utf-8", errors="replace") != text:
        raise InputError(str(path), None, "a different file is there; move it away first")
    with atomic_write(path) as file:
        file.write(text)
    return path
