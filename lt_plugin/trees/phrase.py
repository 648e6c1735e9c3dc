"""Defines `Phrase`: a constituent with its text, label, probability and vector."""

from typing import TYPE_CHECKING, Any, NamedTuple

from lt_plugin.trees.annotation import Span

if TYPE_CHECKING:
    import numpy as np


class _Parts(NamedTuple):
    span: Span
    text: str
    vector: "np.ndarray | None" = None


class Phrase(_Parts):
    """A constituent, which unpacks as its span, text and vector.

    # Attributes

    span :
        The start and end of its tokens, as in a slice.
    text :
        As it was written or, if only the tokens were given, those with spaces between.
    char_span :
        The start and end of `text` in the string that was parsed or split, if there was one.
    label :
        The labels of a unary chain are joined by spaces, top down.
    vector, label, probability :
        Each is `None` if the model gives none.
    """

    label: str | None = None
    probability: float | None = None
    char_span: Span | None = None

    def __repr__(self) -> str:
        fields = {"label": self.label, "probability": self.probability, **self._asdict()}
        return f"Phrase({', '.join(f'{k}={v!r}' for k, v in fields.items() if v is not None)})"

    def to_json(self) -> dict[str, Any]:
        start, end = self.span
        known = {"label": self.label, "probability": self.probability, "text": self.text}
        return {"start": start, "end": end, **known}
