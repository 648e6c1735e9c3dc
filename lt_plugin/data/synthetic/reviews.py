"""One-sentence film reviews, labelled by rule, for trying the tutorial.

"Not" and "never" turn a judgement round, and what follows "but" counts for more than what comes
before it. So a bag of words cannot get every label right.
"""

import random
from collections.abc import Iterator

_PARTS = ("film", "plot", "acting", "music", "ending", "script", "dialogue", "cast")
_QUALITIES = {
    True: ("warm", "funny", "clever", "moving", "lovely", "fresh"),
    False: ("dull", "silly", "weak", "slow", "tired", "clumsy"),
}


def generate(rng: random.Random) -> Iterator[tuple[str, str]]:
    """Distinct reviews, each with its label, good or bad."""
    seen = set()
    while True:
        good = rng.random() < 0.5
        text, form = _clause(rng, good), rng.random()
        if form < 0.4:
            text = f"{_clause(rng, not good)}, but {text}"
        elif form < 0.7:
            text = f"{_clause(rng, good)}, and {text}"
        if text not in seen:
            seen.add(text)
            yield f"{text.capitalize()}.", "good" if good else "bad"


def _clause(rng: random.Random, good: bool) -> str:
    negated = rng.random() < 0.3
    adverb = rng.choice(("not ", "never ") if negated else ("", "very ", "rather "))
    return f"the {rng.choice(_PARTS)} is {adverb}{rng.choice(_QUALITIES[good != negated])}"
