"""Runs a trained segmenter on texts of any length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
import torch
from more_itertools import constrained_batches
from torch import Tensor

from lt_plugin.nn.segmenter import Characters, SegmenterNetwork
from lt_plugin.parsers.span.encoder.features import PretrainedFeatures
from lt_plugin.parsers.span.segmenter.boundaries import Boundaries, classes_of
from lt_plugin.pipeline.running import inference
from lt_plugin.text.scripts import INVISIBLE
from lt_plugin.text.segments import RuleSegmenter, Segmenter, Segments
from lt_plugin.text.words import WordTokenizer
from lt_plugin.trees.spacing import UNSPACED_LETTER

_WINDOW, _CONTEXT = 500, 40  # In characters. A window has context on both sides.
_CHARACTERS_IN_A_BATCH = 1500
_END_OF_ALPHABETS = 0x2000  # Chinese characters and Korean syllables come after this code.
_RARE, _MOST_RARE_LETTERS = 50, 0.05
_LONG_RUN = rf"[\S--{UNSPACED_LETTER}]{{{_WINDOW // 2},}}"  # Such as base64: no words.
_ONLY_LONG_RUN = regex.compile(_LONG_RUN, regex.V1)
_LETTER = regex.compile(r"[\p{L}\p{M}]")
_RULES = RuleSegmenter(WordTokenizer(any_script=True))


class SegmenterHead(torch.nn.Module):
    """What a span parser stores in order to segment text.

    # Parameters

    layer :
        The encoder's layer that the network reads, from 1.
    scripts :
        Unicode's names for the scripts that it learnt from. Others are left to the rules.

    # Attributes

    letter_counts :
        `count_letters` of the text that it learnt from.
    """

    letter_counts: Tensor

    def __init__(self, network: SegmenterNetwork, layer: int, scripts: Sequence[str]) -> None:
        super().__init__()
        self.network, self.layer, self.scripts = network, layer, scripts
        self.register_buffer("letter_counts", torch.zeros(_END_OF_ALPHABETS, dtype=torch.int32))

    def is_familiar(self, text: str) -> bool:
        """Whether it has seen nearly all of the text's letters, as of Hebrew but not Yiddish."""
        counts = self.letter_counts.cpu()[_letter_codes(text)]
        return bool((counts < _RARE).sum() <= _MOST_RARE_LETTERS * len(counts))


class _Window(NamedTuple):
    """A part of a text, from `start` on. Around its `own` characters it has some context."""

    number: int
    start: int
    text: str
    own: slice


class LearntSegmenter(Segmenter):
    """Finds words and sentences with a network that is told no language."""

    def __init__(self, features: PretrainedFeatures, head: SegmenterHead) -> None:
        self.features, self.head = features, head
        known = "".join(rf"\p{{{name}}}" for name in (*head.scripts, "Common", "Inherited"))
        self._unseen = regex.compile(rf"[^{known}]")
        self._for_rules = regex.compile(rf"(?V1)(?:[^{known}][^\s\p{{L}}]*)+|{_LONG_RUN}")

    def segment(self, texts: Sequence[str]) -> list[Segments]:
        visible = [INVISIBLE.sub("", text) for text in texts]
        learnt = {k: text for k, text in enumerate(visible) if self._can_read(text)}
        by_rules = {k: classes_by_rules(text) for k, text in learnt.items()}
        probabilities = self._probabilities(learnt, by_rules)
        found = []
        for k, (written, text) in enumerate(zip(texts, visible, strict=True)):
            if k not in learnt:
                found += _RULES.segment([written])
                continue
            is_familiar = self.head.is_familiar(text)
            boundaries = Boundaries.predicted(text, probabilities[k], by_rules[k], is_familiar)
            boundaries.take(by_rules[k], (part.span() for part in self._for_rules.finditer(text)))
            found.append(boundaries.segments(written))
        return found

    def is_compound(self, first: str, second: str) -> bool:
        """Whether the encoder finds the two commoner as words than as one word."""
        rarity = self.features.rarity
        return rarity(first) + rarity(second) < rarity(first + second)

    def characters(self, texts: Sequence[str], by_rules: Sequence[np.ndarray]) -> list[Characters]:
        """What the network reads. The treebanks have few curly apostrophes, so it is given none."""
        texts = [text.replace("’", "'") for text in texts]
        encoded = self.features.of_pieces(texts, self.head.layer)
        return [Characters.of(a, b, *c) for a, b, c in zip(texts, by_rules, encoded, strict=True)]

    def _can_read(self, text: str) -> bool:
        """Whether the text has anything to segment, and is mostly in scripts that were learnt."""
        unseen = len(self._unseen.findall(text))
        return 2 * unseen <= len(_LETTER.findall(text)) if unseen else bool(text.strip())

    @inference()
    def _probabilities(
        self, texts: dict[int, str], by_rules: dict[int, np.ndarray]
    ) -> dict[int, np.ndarray]:
        """For each text, those of each character's classes, (characters, 3)."""
        found = {number: np.zeros((len(text), 3), np.float32) for number, text in texts.items()}
        every = (window for each in texts.items() for window in _windows(*each))
        windows = (window for window in every if not _ONLY_LONG_RUN.fullmatch(window.text))
        for batch in constrained_batches(
            windows, _CHARACTERS_IN_A_BATCH, get_len=lambda window: len(window.text)
        ):
            hints = [by_rules[each.number][each.start :][: len(each.text)] for each in batch]
            logits = self.head.network(self.characters([each.text for each in batch], hints))
            parts = logits.float().softmax(1).cpu().split([len(window.text) for window in batch])
            for (number, start, text, own), part in zip(batch, parts, strict=True):
                found[number][start : start + len(text)][own] = part[own].numpy()
        return found


def classes_by_rules(text: str) -> np.ndarray:
    return classes_of(text, *_RULES.segment([text]))


def count_letters(text: str) -> Tensor:
    """How often the text has each letter of an alphabet, by its code in lower case."""
    return _letter_codes(text).bincount(minlength=_END_OF_ALPHABETS)


def _letter_codes(text: str) -> Tensor:
    codes = map(ord, _LETTER.findall(text.lower()))
    return torch.tensor([code for code in codes if code < _END_OF_ALPHABETS], dtype=torch.long)


def _windows(number: int, text: str) -> list[_Window]:
    windows, done = [], 0
    while done < len(text):
        start = max(0, done - _CONTEXT)
        end = start + _WINDOW
        own = slice(done - start, _WINDOW - _CONTEXT if end < len(text) else _WINDOW)
        windows.append(_Window(number, start, text[start:end], own))
        done = start + own.stop
    return windows
