"""Random ListOps expressions."""

import random
from collections.abc import Iterator

from lt_plugin.data.formats.listops_expressions import DIGITS, END, OPERATORS, evaluate, true_tree

__all__ = ["evaluate", "generate", "true_tree"]

_OPERATOR_PROBABILITY = 0.25
_ARGUMENTS = (2, 5)
_MAX_DEPTH = 20


def generate(rng: random.Random, max_length: int | None = None) -> Iterator[list[str]]:
    """Distinct expressions, without end."""
    seen = set()
    while True:
        tokens = _expression(rng, depth=1)
        if (text := " ".join(tokens)) not in seen and len(tokens) <= (max_length or len(tokens)):
            seen.add(text)
            yield tokens


def _expression(rng: random.Random, depth: int) -> list[str]:
    if depth == _MAX_DEPTH or rng.random() >= _OPERATOR_PROBABILITY:
        return [rng.choice(DIGITS)]
    tokens = [rng.choice(list(OPERATORS))]
    for _ in range(rng.randint(*_ARGUMENTS)):
        tokens += _expression(rng, depth + 1)
    return [*tokens, END]
