"""Which column of a file holds what."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from lt_plugin.errors import SettingError
from lt_plugin.files.row import PlainText, Row, column_key

PAIR = ("premise", "hypothesis")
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


class Columns:
    """Finds each part of a row under its name in `names`, or else the first of its usual names."""

    def __init__(self, names: Mapping[str, str] | None = None) -> None:
        self._given = names = names or {}
        if unknown := set(names) - set(_USUAL_NAMES):
            raise SettingError(
                f"columns takes {', '.join(_USUAL_NAMES)}, not {', '.join(sorted(unknown))}"
            )
        self._names = {
            part: ([names[part]] if part in names else []) + usual.split()
            for part, usual in _USUAL_NAMES.items()
        }
        self._keys = {part: list(map(column_key, names)) for part, names in self._names.items()}

    def key(self, part: str, keys: Container[str]) -> str | None:
        return next((key for key in self._keys[part] if key in keys), None)

    def get(self, part: str, fields: Mapping[str, Any]) -> Any:
        """The part's value, or `None` if it is absent or empty."""
        value = fields.get(self.key(part, fields) or " ")
        return None if value == "" else value

    def is_header(self, keys: Container[str]) -> bool:
        """Whether the keys name both sentences of a pair."""
        return bool(self.key("premise", keys) and self.key("hypothesis", keys))

    def is_sentence_header(self, keys: Container[str]) -> bool:
        return bool(self.key("sentence", keys))

    def missing(self, part: str) -> str:
        names = " or ".join(f"`{name}`" for name in self._names[part][:2])
        return f"the row has no {part} ({names}; name another field in `columns`)"

    def checked(self, rows: Iterable[Row], ignore: Container[str] = ()) -> Iterator[Row]:
        """A file's rows. No other column may stand in for one in `names`, and each must occur."""
        given = {part: self._keys[part][0] for part in self._given if part not in ignore}
        found: set[str] = set()
        last = None
        for row in rows:
            if given and not row.problem and not isinstance(row.fields, PlainText):
                last = row
                found.update(part for part in given if given[part] in row.fields)
                for part in given:
                    if self.key(part, row.fields) not in (given[part], None):
                        row = row._replace(problem=self._unmatched(part, row))
                        if part not in found:
                            row.checked()
            yield row
        if last and (absent := sorted(set(given) - found)):
            raise last.error(self._unmatched(absent[0], last))

    def _unmatched(self, part: str, row: Row) -> str:
        return f"`columns` names the {part} `{self._given[part]}`, but {row.listing()}"


def says_unlabelled(value: Any) -> bool:
    return label_spelling(value) in ("-", "-1", "hidden")


def label_spelling(value: Any) -> str:
    """Spreadsheets turn 1 into 1.0, and guard a lone dash with an apostrophe."""
    text = str(value).strip().casefold().lstrip("'").replace("\u2212", "-").replace("\u2013", "-")
    return re.sub(r"(?<=\d)[.,]0+$", "", text)
