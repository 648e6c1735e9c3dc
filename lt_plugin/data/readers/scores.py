"""Scores, which are the labels of regression."""

import math
import re
from typing import Any

import torch
from allennlp.data import Field

from lt_plugin.files.columns import label_spelling


class ScoreField(Field[torch.Tensor]):
    """One number, or NaN for a row without a score."""

    __slots__ = ["score"]

    def __init__(self, score: float | None) -> None:
        self.score = math.nan if score is None else score

    def get_padding_lengths(self) -> dict[str, int]:
        return {}

    def as_tensor(self, padding_lengths: dict[str, int]) -> torch.Tensor:
        return torch.tensor(self.score)

    def empty_field(self) -> "ScoreField":
        return ScoreField(None)

    def human_readable_repr(self) -> float:
        return self.score

    def __len__(self) -> int:
        return 1


def read_score(value: Any) -> float | None:
    """The number that `value` spells, or `None` if it says that there is none.

    >>> read_score("4,5"), read_score(-1), read_score("-")
    (4.5, -1.0, None)
    """
    if re.fullmatch(r"\s*-?[1-9]\d{0,2},\d{3}\s*", str(value)):
        raise ValueError(f"the comma in the score {value} could mark decimals or thousands")
    text = label_spelling(value)
    if text in ("-", "hidden"):
        return None
    try:
        score = float(text.replace(",", "."))
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise ValueError(f"the score {value!r} is not a number; name another column in `columns`")
    return score
