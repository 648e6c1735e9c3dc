"""Tells one sentence or pair from many, in whichever container a Python caller gives them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from lt_plugin.errors import InputError
from lt_plugin.trees import Tree, is_mark
from lt_plugin.trees.written import Written


@runtime_checkable
class DataFrame(Protocol):
    """A table with named columns, such as pandas' or Polars'."""

    columns: Any

    def __getitem__(self, column: object) -> object: ...


def sentences_in(given: object, tokenized: bool) -> tuple[bool, list[Any]]:
    """Whether `given` is one sentence, and its sentences."""
    if isinstance(given, Mapping):
        raise error(None, "give a sentence or a list of them, not a dict")
    if not _is_many(given):
        return True, [given]
    items = _items(given)
    return (True, [items]) if tokenized and _are_tokens(items) else (False, items)


def rows_in(
    inputs: Sequence[Any], names: Sequence[str], tokenized: bool, is_word: Callable[[Any], bool]
) -> tuple[bool, list[object]]:
    """Whether the arguments of `predict` are one row, and their rows.

    A row is a dict, or a list with a sentence for each of `names`.
    """
    if len(inputs) != 1:
        return _from_columns(inputs, tokenized, is_word)
    (given,) = inputs
    if isinstance(given, Mapping) or set(names) <= _labels(given):
        if not all(name in given and _is_many(given[name]) for name in names):
            return True, [dict(given)]
        return _from_columns([given[name] for name in names], tokenized, is_word)
    if len(names) == 1:
        one, items = sentences_in(given, tokenized)
        return one, [item if isinstance(item, Mapping) else [item] for item in items]
    if not _is_many(given):
        return True, [given]
    items = _items(given)
    if isinstance(given, tuple) and [*map(type, items)] == [list, list]:
        return _from_columns(items, tokenized, is_word)
    one = any(isinstance(item, (str, Tree)) for item in items)
    return one, [items] if one else items


def place(number: int | None) -> str:
    return "the input" if number is None else f"the input, index {number}"


def error(number: int | None, cause: str) -> InputError:
    return InputError(place(number), None, cause)


def _from_columns(
    parts: Sequence[Any], tokenized: bool, is_word: Callable[[Any], bool]
) -> tuple[bool, list[object]]:
    """Each part is a sentence of one row, or a column with a sentence for each row."""
    parts = [_items(part) if _is_many(part) else part for part in parts]
    if not parts or not all(isinstance(part, list) for part in parts):
        if any(isinstance(part, list) and not all(map(_has_no_space, part)) for part in parts):
            raise error(None, "give a sentence for each argument, or a list of them for each")
        return True, [parts]
    lengths = [len(part) for part in parts]
    word = _has_no_space if tokenized or len(set(lengths)) > 1 else is_word
    if any(lengths) and all(word(item) for part in parts for item in part):
        if len(set(lengths)) == 1 and not tokenized:
            raise error(
                None,
                "these lists of single words could be one row's tokens, or a row for each word. "
                "For tokens, pass `tokenized=True`; for rows, give a list of them",
            )
        return True, [parts]
    if len(set(lengths)) > 1:
        raise error(None, f"the lists have {' and '.join(map(str, lengths))} sentences")
    return False, [list(row) for row in zip(*parts, strict=True)]


def _are_tokens(items: Sequence[object]) -> bool:
    """Whether a list holds one sentence's tokens. In some languages a token may hold spaces."""
    parts = [
        item.split() for item in items if isinstance(item, str) and not isinstance(item, Written)
    ]
    if not parts or len(parts) < len(items) or not all(parts):
        return False
    several = [words for words in parts if len(words) > 1]
    if not several:
        return True
    if len(several) == len(parts) or any(len(w) > 4 or is_mark(w[-1]) for w in several):
        return False
    if any(is_mark(words[0]) for words in parts):
        return True
    raise error(
        None,
        "these could be sentences, or one sentence's tokens of which some hold a space. Give "
        "each sentence as a list of its tokens, within another list",
    )


def _has_no_space(item: object) -> bool:
    return isinstance(item, str) and not isinstance(item, Written) and len(item.split()) <= 1


def _is_many(given: object) -> bool:
    return isinstance(given, (Iterable, DataFrame)) and not isinstance(given, (str, bytes, Tree))


def _labels(given: Any) -> set[object]:
    """The index of a pandas Series, which for a row of a table names its columns."""
    is_series = not isinstance(given, DataFrame) and callable(getattr(given, "keys", None))
    return set(given.keys()) if is_series else set()


def _items(given: Any) -> list[object]:
    if not isinstance(given, DataFrame):
        return list(map(_plain, given.tolist() if isinstance(given, np.ndarray) else given))
    names = list(given.columns)
    if len(set(names)) < len(names):
        raise error(None, "two columns of the table have the same name")
    rows = zip(*(_items(given[name]) for name in names), strict=True)
    if len(names) == 1:
        return [cell for (cell,) in rows]
    if names == list(range(len(names))):
        return list(map(list, rows))
    return [dict(zip(map(str, names), map(_cell, row), strict=True)) for row in rows]


def _plain(item: object) -> object:
    return item.tolist() if isinstance(item, (np.ndarray, np.generic)) else item


def _cell(value: object) -> Any:
    """pandas has NaN, NA or NaT for an empty cell."""
    missing = isinstance(value, float) and math.isnan(value)
    return None if missing or type(value).__name__ in ("NAType", "NaTType") else value
