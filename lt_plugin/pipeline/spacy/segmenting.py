"""Gives a `Doc` the words and sentences that `parse` finds in its text."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby, pairwise

import regex
import spacy
from spacy.tokens import Doc, Token

from lt_plugin.text import scripts
from lt_plugin.text.paragraphs import paragraphs_in, sentences_of
from lt_plugin.text.segments import Segmenter
from lt_plugin.text.sentence_ends import Placed, sentences
from lt_plugin.text.wrapping import paragraph_spans
from lt_plugin.trees import Span
from lt_plugin.trees.spacing import UNSPACED_LETTER

Tokenizer = Callable[[str], Doc]

_LEADING_INVISIBLE = regex.compile(f"^{scripts.INVISIBLE.pattern}+")
_OF_TOKENS = ("TAG", "POS", "MORPH", "LEMMA", "ENT_IOB")


def visible_text(token: Token) -> str:
    """The token's text with composed accents, and without marks of direction."""
    return unicodedata.normalize("NFC", "".join(scripts.cut(token.text)) or token.text)


def segment(doc: Doc, tokenizer: Tokenizer | None, learnt: Segmenter | None) -> dict[int, str]:
    """Finds the words, if given the `tokenizer` that made the `Doc`, and marks the sentences.

    Sentences that are already marked stay. They are cut further only at a stop that lay inside a
    token, where whatever marked them could not see it. A dependency parse is left as it is.
    It gives the word that starts at each character, where the `learnt` segmenter found them.
    """
    if doc.has_annotation("DEP"):
        return {}
    has_sentences = len(doc) > 1 and doc.has_annotation("SENT_START")
    given = {token.idx for token in doc if token.is_sent_start}
    old_tokens = {(token.idx, len(token)) for token in doc}
    may_change = bool(learnt) or not doc.text.isascii()  # The rules leave ASCII tokens as they are.
    is_raw = may_change and tokenizer is not None and _is_by_rules(doc, tokenizer)
    words: dict[Span, str] = {}
    if learnt and is_raw and _is_untouched(doc):
        words, learnt_starts = _learnt(doc.text, learnt)
        _retokenize(doc, list(words), kept=given)
    elif is_raw and not doc.text.isascii():
        _find_words(doc, by_character=_is_by_character(tokenizer))
    new = {token.i for token in doc if (token.idx, len(token)) not in old_tokens}
    if new or not has_sentences:
        if learnt:
            places = learnt_starts if words else _learnt(doc.text, learnt)[1]
            firsts = [token.idx for token in doc]
            starts = {bisect_right(firsts, place) - 1 for place in places[1:]}
        else:
            starts = _sentence_starts(doc)
        if has_sentences:
            starts = {k for k in starts if k in new or k - 1 in new}
        for token in doc:
            token.is_sent_start = token.i == 0 or token.i in starts or token.idx in given
    return {t.idx: words[span] for t in doc if (span := (t.idx, t.idx + len(t))) in words}


def _is_by_character(tokenizer: Tokenizer | None) -> bool:
    return getattr(tokenizer, "segmenter", None) == "char"


def _is_by_rules(doc: Doc, tokenizer: Tokenizer) -> bool:
    """Whether spaCy's rules made the tokens, and not a real segmenter or the user."""
    has_rules = _is_by_character(tokenizer) or isinstance(tokenizer, spacy.tokenizer.Tokenizer)
    return has_rules and _texts(tokenizer(doc.text)) == _texts(doc)


def _is_untouched(doc: Doc) -> bool:
    """Whether the tokens are those of a blank pipeline, and nothing has been said about them."""
    if doc.spans or any(map(doc.has_annotation, _OF_TOKENS)):
        return False
    blank = _blank_tokenizer(doc.lang_)
    return blank is not None and _texts(blank(doc.text)) == _texts(doc)


@cache
def _blank_tokenizer(language: str) -> Tokenizer | None:
    try:
        return spacy.blank(language).tokenizer
    except ImportError:  # Its own segmenter is not installed, so the user chose another.
        return None


def _texts(doc: Doc) -> list[str]:
    return [token.text for token in doc]


def _learnt(text: str, segmenter: Segmenter) -> tuple[dict[Span, str], list[int]]:
    """The text's words by their places, and where its sentences start."""
    found = [sentence for _, sentence in sentences_of(paragraphs_in(text, None), segmenter)]
    words = {
        (each.start + start, each.start + end): word
        for each in found
        for (start, end), word in zip(each.offsets, each.tokens, strict=True)
    }
    return words, [each.start for each in found]


def _retokenize(doc: Doc, words: Sequence[Span], kept: set[int]) -> None:
    """Makes each word a token, unless one of the starts to be `kept` lies inside it."""
    starts = [start for start, _ in words]
    with doc.retokenize() as changes:
        for token in doc:
            hidden = len(token) - len(_LEADING_INVISIBLE.sub("", token.text))
            first, last = token.idx + hidden, token.idx + len(token)
            inside = starts[bisect_right(starts, first) : bisect_left(starts, last)]
            if edges := [start - token.idx for start in inside]:
                parts = [token.text[a:b] for a, b in pairwise([0, *edges, len(token)])]
                changes.split(token, parts, [(token, k) for k in range(len(parts))])
    spans = [doc.char_span(start, end, alignment_mode="expand") for start, end in words]
    with doc.retokenize() as changes:
        for span in spans:
            if span and len(span) > 1 and kept.isdisjoint(token.idx for token in span[1:]):
                changes.merge(span)


def _find_words(doc: Doc, by_character: bool) -> None:
    """Splits the tokens that hold a stop, or several words of a script without spaces."""
    if by_character:
        with doc.retokenize() as changes:
            for found in regex.finditer(rf"(?V1){UNSPACED_LETTER}+|[\p{{Latin}}\d]+", doc.text):
                changes.merge(doc.char_span(*found.span()))  # type: ignore[arg-type]
    emoji = (found.span() for found in scripts.EMOJI.finditer(doc.text))
    spans = (doc.char_span(start, end, alignment_mode="expand") for start, end in emoji)
    with doc.retokenize() as changes:
        for span in spacy.util.filter_spans(span for span in spans if span and len(span) > 1):
            changes.merge(span)
    with doc.retokenize() as changes:
        for token in doc:
            if len(parts := _parts(token.text)) > 1:
                changes.split(token, parts, [(token, k) for k in range(len(parts))])


def _sentence_starts(doc: Doc) -> set[int]:
    """The first token of each later sentence. White space stays with the sentence before it."""
    breaks = [start for start, _ in paragraph_spans(doc.text)]
    words = [
        Placed(
            visible_text(token),
            token.idx == 0 or doc[token.i - 1].text_with_ws[-1].isspace(),
            token,
        )
        for token in doc
        if not token.is_space
    ]
    paragraphs = groupby(words, lambda word: bisect_right(breaks, word.source.idx))
    starts = [found[0].source.i for _, each in paragraphs for found in sentences(each)]
    return set(starts[1:])


def _parts(text: str) -> list[str]:
    """`scripts.cut`, where what it leaves out stays with the part before."""
    edges, end = [], 0
    for part in scripts.cut(text):
        edges.append(text.index(part, end))
        end = edges[-1] + len(part)
    return [text[a:b] for a, b in pairwise([0, *edges[1:], len(text)])]
