"""From the ways that files spell labels to a fixed label set."""

import re
from collections.abc import Sequence
from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data.fields import LabelField

NLI_LABELS = ("entailment", "neutral", "contradiction")
_NO_LABEL = ("-", "-1", "hidden")


class LabelSet:
    """Labels in a fixed order. `integers[k]` is the label that a file means by the number k."""

    def __init__(self, names: Sequence[str], integers: Sequence[str] | None = None) -> None:
        self.names = tuple(names)
        self.integers = integers
        self._by_key = {_key(name): name for name in names}
        if len(names) < 2 or len(self._by_key) < len(names):
            raise ConfigurationError(f"labels must be two or more distinct names, not {names}")
        if integers and not set(integers) <= set(names):
            raise ConfigurationError(f"integer_labels must be among the labels, {names}")

    def read(self, value: Any, usual_integers: Sequence[str] | None = None) -> str | None:
        """The label that `value` spells, or `None` if it says that there is none."""
        text = _spelling(value)
        if text in _NO_LABEL:
            return None
        if _key(text) in self._by_key:
            return self._by_key[_key(text)]
        if text.isdecimal():
            integers = self.integers or usual_integers
            if not integers:
                raise ValueError(
                    f"the label {value} could mean any of {', '.join(self.names)}; "
                    "list them in the order of their numbers in `integer_labels`"
                )
            if int(text) < len(integers):
                return integers[int(text)]
        raise ValueError(
            f"unknown label {value!r}; the labels are {', '.join(self.names)} "
            "(set others in `labels`)"
        )

    def field(self, label: str | None) -> LabelField:
        """A field that holds -1 for no label."""
        return _FixedLabelField(label, self.names)


def says_unlabelled(value: Any) -> bool:
    return _spelling(value) in _NO_LABEL


def _key(name: str) -> str:
    return name.casefold().replace(" ", "_")


def _spelling(value: Any) -> str:
    """Spreadsheets turn 1 into 1.0, and guard a lone dash with an apostrophe."""
    text = str(value).strip().casefold().lstrip("'").replace("\u2212", "-").replace("\u2013", "-")
    return re.sub(r"(?<=\d)[.,]0+$", "", text)


class _FixedLabelField(LabelField):
    """Counts every label of its set equally, so any vocabulary holds them all, in their order."""

    __slots__ = ["_names"]

    def __init__(self, label: str | None, names: tuple[str, ...]) -> None:
        super().__init__(-1 if label is None else label, skip_indexing=label is None)
        self._names = names

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        for name in self._names:
            counter["labels"][name] += 1
