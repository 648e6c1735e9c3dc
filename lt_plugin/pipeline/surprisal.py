"""Each word's surprisal, from any parser that gives sentences a probability."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from lt_plugin.pipeline.sentence import Sentence
from lt_plugin.trees import Tree


class TokenSurprisal(NamedTuple):
    """What a parser says of one sentence, token by token.

    # Attributes

    bits :
        −log₂ P(token | the tokens before it). It does not depend on later tokens.
    unknown :
        Whether the token is outside the vocabulary, so that `bits` is that of its class.
    tree :
        The best parse of the whole sentence.
    """

    bits: Sequence[float]
    unknown: Sequence[bool]
    tree: Tree


@runtime_checkable
class GivesSurprisal(Protocol):
    """A `TrainedParser` that is also a language model."""

    def surprisal_batch(self, sentences: Sequence[Sentence]) -> list[TokenSurprisal]:
        """A result for each sentence of a batch that is within the parser's limits."""
        ...
