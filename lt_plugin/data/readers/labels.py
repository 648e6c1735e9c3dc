"""From the ways that files spell labels to the labels of a model."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.data.fields import LabelField

from lt_plugin.files.columns import label_spelling, says_unlabelled
from lt_plugin.files.errors import InputError
from lt_plugin.pipeline.sentence import Example

NLI_LABELS = ("entailment", "neutral", "contradiction")
NOT_ENTAILMENT = "not_entailment"
"""The second label of a two-way set, such as HANS or RTE."""
NO_LABEL_ID, NOT_ENTAILMENT_ID = -1, -2
"""What a label field holds for no label, and for any label of the model but entailment."""

_USUAL_SPELLINGS = {
    "entailment": "e entails entail entailed",
    "neutral": "n",
    "contradiction": "c contradictory contradicts contradict",
    NOT_ENTAILMENT: "non_entailment nonentailment no_entailment not_entailed not_entails",
}
_MEANINGS = {key: name for name, keys in _USUAL_SPELLINGS.items() for key in [name, *keys.split()]}


class LabelSet:
    """Labels in a fixed order or, with no `names`, whichever labels the training file has.

    # Parameters

    integers :
        `integers[k]` is the label that a file means by the number k.
    label_map :
        From a file's own spellings to labels, or to `-` for no label.
    two_way :
        Whether `not_entailment` may stand for neutral and contradiction together.
    """

    def __init__(
        self,
        names: Sequence[str] | None,
        integers: Sequence[str] | None = None,
        label_map: Mapping[str, str] | None = None,
        two_way: bool = False,
    ) -> None:
        self.names = tuple(names or ())
        self.integers = integers
        self.label_map = {_key(value): name for value, name in (label_map or {}).items()}
        self.two_way = two_way
        if names is None:
            return
        if len(names) < 2 or len(set(map(_key, names))) < len(names):
            raise ConfigurationError(f"labels must be two or more distinct names, not {names}")
        mapped = [name for name in self.label_map.values() if name != "-"]
        for setting, targets in {"integer_labels": integers or (), "label_map": mapped}.items():
            if not all(self.find(target, self.names) for target in targets):
                raise ConfigurationError(f"{setting} must be among the labels, {names}")

    def read(self, value: Any, usual_integers: Sequence[str] | None = None) -> str | None:
        """The label that `value` spells, or `None` if it says that there is none."""
        if self.says_none(value):
            return None
        value = self.label_map.get(_key(str(value)), value)
        if label := self.find(str(value), self.names):
            return label
        text = label_spelling(value)
        if text.isdecimal() and (integers := self.integers or usual_integers):
            if int(text) < len(integers):
                return self.find(integers[int(text)], self.names) or integers[int(text)]
            if not self.names:
                raise ValueError(f"the label {value} is past the end of `integer_labels`")
        elif not self.names:
            return _new_label(value)
        elif text.isdecimal():
            raise ValueError(
                f"the label {value} could mean any of {', '.join(self.names)}; "
                "list them in the order of their numbers in `integer_labels`"
            )
        raise ValueError(
            f"{_unknown(value, self.names)}. To train a new model on other labels, "
            "list them in `labels` or use the config `classifier`"
        )

    def says_none(self, value: Any) -> bool:
        """Whether `value` marks a row as having no label. A set may have -1 as a class."""
        value = self.label_map.get(_key(str(value)), value)
        return says_unlabelled(value) and not same_label(str(value), self.names)

    def is_position(self, value: Any) -> bool:
        """Whether `value` is a number that stands for a label, and is not a label itself."""
        known = _key(str(value)) in self.label_map or same_label(str(value), self.names)
        return label_spelling(value).isdecimal() and not known

    def find(self, value: str, names: tuple[str, ...]) -> str | None:
        """The one of `names` that `value` counts as, or `NOT_ENTAILMENT` for several."""
        if label := same_label(value, names):
            return label
        meaning = _MEANINGS.get(_key(value))
        if meaning in NLI_LABELS[1:]:
            return same_label(NOT_ENTAILMENT, names)
        if meaning == NOT_ENTAILMENT and self.two_way and same_label(NLI_LABELS[0], names):
            return NOT_ENTAILMENT
        return None

    def field(self, label: str | None, example: Example | None = None) -> LabelField:
        """A field that holds -1 for no label. Its errors name the line of `example`."""
        return _SetLabelField(label, self, example)


@lru_cache(maxsize=4096)
def same_label(value: str, names: tuple[str, ...]) -> str | None:
    """The one of `names` that `value` is another spelling of.

    >>> same_label("Contradictory", NLI_LABELS), same_label("maybe", NLI_LABELS)
    ('contradiction', None)
    """
    key = _key(value)
    by_key = {_key(name): name for name in names}
    by_meaning = {_MEANINGS.get(key, key): name for key, name in by_key.items()}
    return by_key.get(key) or by_meaning.get(_MEANINGS.get(key, key))


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return re.sub(r" |(?<=[a-z])-(?=[a-z])", "_", label_spelling(name))


def _new_label(value: Any) -> str:
    if isinstance(value, (list, dict)):
        raise ValueError(f"the label is a {type(value).__name__}, and a row takes one label")
    if re.fullmatch(r"-?\d+", label_spelling(value)):
        return label_spelling(value)
    if re.fullmatch(r"-?\d*[.,]\d+", label_spelling(value)):
        raise ValueError(
            f"the label {value} is not a whole number. Predict scores with the config "
            "`regression`, or if these are classes list them in `labels`"
        )
    return " ".join(str(value).split())


def _unknown(value: Any, names: Sequence[str]) -> str:
    return (
        f"unknown label {value!r}; the labels are {', '.join(names)}. Say which it means in the "
        f'reader\'s `label_map`, as in {{"{value}": "{names[0]}"}}, or map it to "-" for no label'
    )


class _SetLabelField(LabelField):
    """Puts its set's labels in a new vocabulary, and finds its own among a trained model's."""

    __slots__ = ["_example", "_set"]

    def __init__(self, label: str | None, label_set: LabelSet, example: Example | None) -> None:
        super().__init__(NO_LABEL_ID if label is None else label, skip_indexing=label is None)
        self._set, self._example = label_set, example

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        """Equal counts keep the labels in order: a fixed set's own, or else sorted."""
        counts, label = counter["labels"], self.label
        if self._set.names:
            for name in self._set.names:
                counts[name] += 1
        elif isinstance(label, str) and label not in counts:
            spellings = sorted([*counts, label], reverse=True)
            distinct = {_key(name): name for name in spellings}
            counts.clear()
            counts.update(dict.fromkeys(sorted(distinct.values(), key=_in_order), 1))

    def index(self, vocab: Vocabulary) -> None:
        if not isinstance(self.label, str):
            return
        ids = vocab.get_token_to_index_vocabulary("labels")
        label = self.label if self.label in ids else self._set.find(self.label, tuple(ids))
        if label is None:
            file, line = (self._example.file, self._example.line) if self._example else ("", None)
            raise InputError(file or "the input", line, _unknown(self.label, list(ids) or ["-"]))
        self._label_id = ids.get(label, NOT_ENTAILMENT_ID)


def _in_order(label: str) -> tuple[int, str]:
    return int(label) if re.fullmatch(r"-?\d+", label) else 0, label.casefold()
