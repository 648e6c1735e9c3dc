"""Which column of an NLI file holds what."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

from allennlp.common.checks import ConfigurationError

from lt_plugin.data.formats.row import column_key

_USUAL_NAMES = {
    "premise": "sentence1 premise sentence_A text1 text_a sent1 s1",
    "hypothesis": "sentence2 hypothesis sentence_B text2 text_b sent2 s2",
    "label": "gold_label label entailment_judgment entailment_label similarity labels gold class",
    "id": "pairID id uid idx index",
    "genre": "genre",
    "premise_parse": "sentence1_binary_parse premise_binary_parse",
    "hypothesis_parse": "sentence2_binary_parse hypothesis_binary_parse",
}


class Columns:
    """Finds each part of a pair under the first of its usual names, or under the one in `names`."""

    def __init__(self, names: Mapping[str, str] | None = None) -> None:
        names = names or {}
        if unknown := set(names) - set(_USUAL_NAMES):
            raise ConfigurationError(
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

    def is_header(self, keys: Sequence[str]) -> bool:
        return bool(self.key("premise", keys) and self.key("hypothesis", keys))

    def missing(self, part: str) -> str:
        first, second = self._names[part][:2]
        return f"the row has no {part} (`{first}` or `{second}`; name another field in `columns`)"
