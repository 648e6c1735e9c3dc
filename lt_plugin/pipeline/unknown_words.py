"""The warning for input that a model cannot read."""

import logging

import torch

logger = logging.getLogger(__name__)

PADDING, UNKNOWN = 0, 1  # Their ids in every AllenNLP vocabulary of words.


class UnknownWords:
    """Counts the words that a vocabulary lacks, and warns once if they are most of an input."""

    def __init__(self) -> None:
        self._unknown = self._words = 0
        self._warned = False

    def count(self, text: dict[str, dict[str, torch.Tensor]]) -> None:
        for tensors in text.values():
            if list(tensors) == ["tokens"]:  # Characters and word pieces are seldom unknown.
                ids = tensors["tokens"]
                unknown, words = torch.stack([ids == UNKNOWN, ids != PADDING]).sum((1, 2)).tolist()
                self._unknown += unknown
                self._words += words
                return

    def report(self) -> None:
        """Judges what was counted since the last report."""
        if 2 * self._unknown > self._words and not self._warned:
            self._warned = True
            logger.warning(
                "%d of %d words are unknown to the model. Is the input in the language that it was "
                "trained on, and split into words as that was? The setting for that is "
                "`validation_dataset_reader.tokenizer`",
                self._unknown,
                self._words,
            )
        self._unknown = self._words = 0
