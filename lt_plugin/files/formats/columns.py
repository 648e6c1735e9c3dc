"""Finding the columns that hold a row's sentences, label and id."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from lt_plugin.errors import SettingError
from lt_plugin.files.formats.numbers import readings
from lt_plugin.files.row import PlainText, Row, column_key, find_key

PAIR = ("premise", "hypothesis")
NLI_MARKS = ("-", "-1", "hidden")
"""The ways in which NLI corpora mark a row as having no label."""
_USUAL_NAMES = {
    "premise": "sentence1 premise sentence_A text1 text_a sent1 s1 question1 #1_String "
    "example.premise context question",
    "hypothesis": "sentence2 hypothesis sentence_B text2 text_b sent2 s2 question2 #2_String "
    "example.hypothesis sentence",
    "sentence": "sentence text review question utterance tweet comment content document",
    "label": "gold_label label entailment_judgment entailment_label similarity labels gold class "
    "is_duplicate Quality majority_label sentiment polarity category target",
    "label_text": "label_text label_name",
    "score": "relatedness_score score similarity_score similarity relatedness rating label target",
    "id": "pairID id uid idx index example_id",
    "genre": "genre",
    "premise_parse": "sentence1_binary_parse premise_binary_parse",
    "hypothesis_parse": "sentence2_binary_parse hypothesis_binary_parse",
    "sentence_parse": "sentence_binary_parse binary_parse",
}
USUAL_KEYS = {column_key(name) for names in _USUAL_NAMES.values() for name in names.split()}


class Columns:
    """Finds each part of a row under its name in `names`, or else the first of its usual names."""

    def __init__(self, names: Mapping[str, str] | None = None) -> None:
        self.names = given = dict(names or {})
        if unknown := ", ".join(sorted(set(given) - set(_USUAL_NAMES))):
            raise SettingError(f"columns takes {', '.join(_USUAL_NAMES)}, not {unknown}")
        self._keys = {part: [*map(column_key, text.split())] for part, text in _USUAL_NAMES.items()}
        for part, name in given.items():
            self._keys[part][:0] = name, column_key(name)

    def key(self, part: str, keys: Container[str]) -> str | None:
        for key in self._keys[part]:
            if key in keys:
                return key
        return None

    def get(self, part: str, fields: Mapping[str, Any]) -> Any:
        """The part's value, or `None` if it is absent or empty."""
        key = self.key(part, fields)
        return None if key is None or fields[key] == "" else fields[key]

    def tokens(self, part: str, fields: Mapping[str, Any]) -> list | None:
        """The sentence's list of tokens, as `parse` and `label` write it, if there is one."""
        if part in self.names:
            keys = [self.key(part, fields) or ""]
        else:
            keys = [f"{part}tokens", "tokens", "words"] if part == "sentence" else [f"{part}tokens"]
        return next((fields[key] for key in keys if isinstance(fields.get(key), list)), None)

    def is_header(self, keys: Container[str]) -> bool:
        """Whether the keys name both sentences of a pair."""
        return bool(self.key("premise", keys) and self.key("hypothesis", keys))

    def is_sentence_header(self, keys: Container[str]) -> bool:
        return bool(self.key("sentence", keys))

    def marks_unlabelled(self, fields: Mapping[str, Any]) -> bool:
        """Whether the row has an NLI corpus's columns and its mark for no label.

        A row with `probs` is a prediction, and so has a label, however that is spelled.
        """
        is_pair = self.is_header(fields) or self.key("premise_parse", fields)
        is_nli = is_pair and ("goldlabel" in fields or "premise" in fields)
        return bool(is_nli and "probs" not in fields and says_unlabelled(self.get("label", fields)))

    def missing(self, part: str) -> str:
        names = " or ".join(f"`{name}`" for name in _USUAL_NAMES[part].split()[:2])
        names = f"`{self.names[part]}`" if part in self.names else names
        return f"the row has no {part} ({names}; name another field in `columns`)"

    def check_rivals(self, part: str, row: Row) -> None:
        """Refuses a row in which several columns could hold the part, and no setting says which.

        A name such as `_label`, beside `label`, is some tool's own field, and no rival.
        """
        taken = self.key(part, row.fields) or ""
        fitting = [key for key in row.fields if column_key(key) in self._keys[part]]
        if part == "score":  # A `label` such as NEUTRAL is no score.
            fitting = [key for key in fitting if readings(row.fields[key])]
        rivals = [f"`{row.written(key)}`" for key in fitting if key != taken and key[0] != "_"]
        if rivals and part not in self.names:
            others = " or ".join(rivals)
            cause = f"`{row.written(taken)}` could be the {part}, but {others} could be too"
            raise row.error(f"{cause}. Name one in `columns`")

    def checked(self, rows: Iterable[Row], ignore: Container[str] = ()) -> Iterator[Row]:
        """A file's rows. No other column may stand in for one in `names`, and each must occur."""
        given = [part for part in self.names if part not in ignore]
        return self._checked(rows, given) if given else iter(rows)

    def _checked(self, rows: Iterable[Row], given: list[str]) -> Iterator[Row]:
        unseen, last = given, None
        for row in rows:
            if not row.problem and not isinstance(row.fields, PlainText):
                last = row
                absent = [part for part in given if not find_key(self.names[part], row.fields)]
                unseen = [part for part in unseen if part in absent]
                if replaced := next((part for part in absent if self.key(part, row.fields)), None):
                    row = row._replace(problem=self._unmatched(replaced, row))
                    if replaced in unseen:
                        row.checked()
            yield row
        if last and unseen:
            raise last.error(self._unmatched(unseen[0], last))

    def _unmatched(self, part: str, row: Row) -> str:
        return f"`columns` names the {part} `{self.names[part]}`, but {row.listing()}"


def is_from_parse(fields: Container[str]) -> bool:
    """Whether `parse` wrote the row, with the `file` and `line` of its sentence."""
    return all(key in fields for key in ("version", "file", "line"))


def says_unlabelled(value: object) -> bool:
    return label_spelling(value) in NLI_MARKS


def label_spelling(value: object) -> str:
    """A label without its case, and without what a spreadsheet adds to it.

    >>> [label_spelling(value) for value in (" Good", 1.0, "'-", "1,000")]
    ['good', '1', '-', '1,000']
    """
    text = str(value).strip().casefold().lstrip("'").replace("\u2212", "-").replace("\u2013", "-")
    return re.sub(r"(?<=\d)(\.0+|,00?)$", "", text)
